/* The files of a prepared chain that are not tablespaces. */
#pragma once

#include "check/summary.h"
#include "prepare/added_files.h"
#include "prepare/run.h"

enum result_kind {
    RESULT_OTHER,
    RESULT_LOG,          /* a server starts only once this is in place */
    RESULT_ARIA_CONTROL, /* with it, a server recovers Aria's tables even if it cannot start */
    RESULT_CONFIG,       /* this and those below are of use to a backup only */
    RESULT_CHECKPOINTS,  /* says that the folder is prepared */
    RESULT_REMNANT,      /* XtraBackup's spent log, or a note for a later check */
};

struct result_file {
    const char *name;
    const struct store *store;
    const struct store_entry *entry; /* NULL if the content is `bytes` */
    const void *bytes;
    uint32_t size;
    enum result_kind kind;
};

/* A zeroed one is empty. */
struct result {
    VEC(struct result_file) files; /* by name */
    struct added_files added;      /* those that are copied are among `files` too */
    struct arena arena;
};

/* `checked` may be NULL for the names alone: then every file that it could give rise to is listed.
 */
bool result_list(struct result *result, const struct run *run, const struct check_summary *checked,
                 struct error *err);
void result_free(struct result *result);

/* Whether the run ends what an earlier --apply-log-only began, and so has work to do on a base that
 * is prepared already. */
bool result_releases_start_log(const struct run *run);

/* Whether it makes or releases a start log for a server, and so also writes the counters. */
bool result_places_start_log(const struct run *run);

/* NULL if there is none. */
const struct result_file *result_find(const struct result *result, const char *name);
