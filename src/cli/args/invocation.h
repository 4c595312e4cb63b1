/* A command line, parsed and checked. */
#pragma once

#include <stdint.h>

#include "cli/args/commands.h"
#include "findings/report.h"
#include "support/fs.h"

typedef VEC(const char *) word_list;

/* Its texts point into the arguments. */
struct invocation {
    enum command command;             /* a vendor's line that only unpacks stays COMMAND_VENDOR */
    bool vendor;                      /* it was written for mariadb-backup or xtrabackup */
    const char *values[OPTION_COUNT]; /* NULL if not given; "" for a flag */
    word_list paths;
    word_list donors;
    word_list allowed_folders;
    bool accepted[CODE_COUNT];
    VEC(struct acceptance) accepted_tables;
    unsigned threads; /* these two are 0 if not given */
    uint64_t memory;
    uint32_t space;
    uint32_t page;
};

/* Fails with CODE_USAGE, having read what it could: --json counts even then. The invocation must
 * be freed in any case. */
bool invocation_parse(struct invocation *invocation, int argc, const char *const *argv,
                      const struct fs *fs, struct error *err);
void invocation_free(struct invocation *invocation);

static inline bool given(const struct invocation *invocation, enum option option)
{
    return invocation->values[option] != NULL;
}
