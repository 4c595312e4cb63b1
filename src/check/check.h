/* Judges a view. Whatever is wrong becomes a finding in the view's report. */
#pragma once

#include "check/summary.h"
#include "tables/dictionary.h"

/* Lets a writer share the check's one pass over the pages. */
struct page_sink {
    /* What it must be given of a file. The check may read more, and then gives that too. */
    enum read_scope (*scope)(void *context, const struct space *space,
                             const struct space_file *file);
    /* Gets each batch once, judged and sealed, on many threads. It may change the pages' bytes. */
    bool (*take)(void *context, unsigned worker, struct batch *batch, struct error *err);
    void *context;
};

struct check_options {
    bool full;           /* read every page, and check the B-trees */
    bool skips_replaced; /* but not those that a later backup replaces, if the verdict allows */
    bool salvage;        /* errors that leaving a table out would remove do not stop the sink */
    const struct page_sink
        *sink; /* may be NULL; gets nothing once the chain is sure to be refused */
    /* If not NULL, these get what the check could read. The caller frees them. */
    struct dictionary *dictionary;
    struct transactions *transactions;
    /* If not NULL, no page is read of a table whose file, as "db/t.ibd", this turns down. Trees and
     * the files of other engines are then not checked at all. */
    bool (*wants)(const void *wanted_by, const char *path);
    const void *wanted_by;
};

/* Fills all of `checked` but its fallback. False if the surroundings failed, which is reported. */
bool check_view(const struct view *view, const struct check_options *options,
                struct check_summary *checked);
