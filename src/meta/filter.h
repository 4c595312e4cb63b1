/* Which tables a partial backup was told to take. All that records it is the command line in the
 * info file, so a list in a file or an option file is not known. */
#pragma once

#include "meta/info.h"
#include "support/arena.h"
#include "support/vec.h"

enum filtering {
    FILTER_KEEPS,
    FILTER_LEAVES_OUT,
    FILTER_UNKNOWN, /* other evidence must decide */
};

struct filter_side {
    VEC(const char *) names;                  /* "db" or "db.table", in the encoding of files */
    VEC(struct pcre2_real_code_8 *) patterns; /* for "db.table" */
    bool open;                                /* there are more than these */
};

/* A zeroed one keeps every table. */
struct filter {
    struct filter_side include;
    struct filter_side exclude;
    struct arena arena;
};

/* The filter must be freed in any case. */
bool filter_read(struct filter *filter, const struct info *info, struct error *err);
void filter_free(struct filter *filter);

/* `path` is "db/table", with or without a partition and a suffix. Thread-safe. */
enum filtering filter_judge(const struct filter *filter, const char *path);

/* Whether the two backups were taken with the same options that select tables. */
bool filter_is_same(const struct info *a, const struct info *b);
