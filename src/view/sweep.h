/* Reads many pages of the view on all threads. The work is split by page range, so that one huge
 * table uses every core, and a small one costs no more than a turn of a loop. */
#pragma once

#include "view/reader.h"

struct sweep {
    const char *phase; /* for the progress display */
    bool seals;
    enum read_scope (*scope)(void *context, const struct space *space,
                             const struct space_file *file);
    /* Gets the batches in no order. `worker` is that of workers_run(). */
    bool (*visit)(void *context, unsigned worker, struct view_reader *reader, struct batch *batch,
                  struct error *err);
    void *context;
    /* Picks the files; NULL for all. */
    bool (*takes)(void *context, const struct space *space, const struct space_file *file);
};

bool view_sweep(const struct view *view, const struct sweep *sweep, struct error *err);
