/* Opens and judges what tables are extracted from. For this folder only. */
#pragma once

#include "commands/extract/extract.h"
#include "prepare/watch.h"
#include "tables/table.h"

struct input {
    struct watch watch;
    struct file lock;
    struct chain chain;
    struct view view;
    struct view_reader *readers;
    struct report judged;              /* all that the check found, of any table */
    struct committed_tables committed; /* of a lone file, only the source */
    struct table_names names;
};

/* Reports what is wrong with the input as a whole. False if no table can be taken from it. It must
 * be closed in any case. */
bool input_open(struct input *input, const struct context *context,
                const struct extract_request *request, struct report *report,
                struct check_summary *checked);
void input_close(struct input *input);

/* Whether a fault of `judged` bears on the rows of the table or partition "db/t#P#p0", which is in
 * the tablespace `space`. That may be NULL. */
bool input_fault_is_about(const struct fault *fault, const char *name, const struct space *space);

static inline bool input_is_lone_file(const struct input *input)
{
    return view_last(&input->view)->store.kind == STORE_FILE;
}
