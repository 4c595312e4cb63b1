/* A command line, parsed and checked. */
#pragma once

#include <stdint.h>

#include "cli/args/commands.h"
#include "meta/settings.h"

typedef VEC(const char *) word_list;

/* Its texts point into the arguments. */
struct invocation {
    enum command command;             /* a vendor's line that only unpacks stays COMMAND_VENDOR */
    bool vendor;                      /* it was written for mariadb-backup or xtrabackup */
    const char *values[OPTION_COUNT]; /* NULL if not given; "" for a flag */
    word_list paths;
    word_list donors;
    word_list tables;
    word_list databases;
    word_list allowed_folders;
    bool accepted[CODE_COUNT];
    VEC(struct acceptance) accepted_tables;
    struct settings settings; /* of the option files, and of a vendor's line */
    struct config server_keys;
    unsigned threads; /* these two are 0 if not given */
    uint64_t memory;
    uint32_t space;
    uint32_t page;
};

/* Fails with CODE_USAGE, having read what it could: --json counts even then. The invocation must
 * be freed in any case. It reads the option files, and reports what is passed over in them. */
bool invocation_parse(struct invocation *invocation, int argc, const char *const *argv,
                      const struct fs *fs, struct report *report, struct error *err);
void invocation_free(struct invocation *invocation);

/* The parts of parsing that a vendor's line shares. */
bool invocation_set(struct invocation *invocation, enum option option, const char *value,
                    struct error *err);
bool invocation_refuse_option(enum command command, const char *name, struct error *err);
bool invocation_check_options(const struct invocation *invocation, struct error *err);

static inline bool given(const struct invocation *invocation, enum option option)
{
    return invocation->values[option] != NULL;
}

/* Whether the report must go to standard error, since standard output has another use. */
static inline bool writes_to_stream(const struct invocation *invocation)
{
    if (invocation->command == COMMAND_SEAL)
        return invocation->paths.count && same_text(invocation->paths.items[0], "-");
    return invocation->command == COMMAND_EXTRACT && !given(invocation, OPTION_OUTPUT);
}
