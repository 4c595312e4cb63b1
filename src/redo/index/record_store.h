/* Keeps the runs of a chain, in log order. When memory is full, all the runs in it are merged into
 * one and moved to the spool: a page then costs one read for each such move, and not one for each
 * stretch of log. The entries of spooled runs stay in memory. */
#pragma once

#include "redo/index/sorted_run.h"

struct record_store {
    const struct context *context;
    uint64_t allowance;
    struct slabs slabs;
    VEC(struct sorted_run) runs;
    size_t spooled_runs; /* they come first, and own their entries */
    uint32_t spooled_chunks;
    uint64_t chunks_in_memory;
    bool lost_runs; /* a spill failed */
};

void record_store_init(struct record_store *store, const struct context *context,
                       uint64_t allowance);
void record_store_free(struct record_store *store);

/* Takes a run that lies in the record store's slabs. False if memory ran out. */
bool record_store_add(struct record_store *store, struct sorted_run run);
/* Forgets the runs from this position on, none of which may be in the spool. */
void record_store_drop(struct record_store *store, size_t position);

/* How many more bytes of runs fit in memory. */
uint64_t record_store_room(const struct record_store *store);
/* Moves the runs in memory to the spool. */
bool record_store_spill(struct record_store *store, unsigned threads, struct error *err);

/* Ends the adding. The page map points into the record store. */
bool record_store_finish(struct record_store *store, struct page_map *out, struct error *err);
