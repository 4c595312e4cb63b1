/* Keeps the runs of a chain, in log order. When memory is full, all the runs in it are merged into
 * one and moved to the spool: a page then costs one read for each such move, and not one for each
 * stretch of log. The entries of spooled runs stay in memory. */
#pragma once

#include "redo/index/sorted_run.h"

struct shelf {
    const struct context *context;
    uint64_t allowance;
    struct slabs slabs;
    VEC(struct run) runs;
    size_t spooled_runs; /* they come first, and own their entries */
    uint32_t spooled_chunks;
    uint64_t chunks_in_memory;
    bool lost_runs;        /* a spill failed */
    uint32_t first_sealed; /* the serial from which on chunks are encrypted; 0 if none is */
    uint8_t key[DERIVED_KEY_SIZE];
};

void shelf_init(struct shelf *shelf, const struct context *context, uint64_t allowance);
void shelf_free(struct shelf *shelf);

/* From now on, encrypts what goes to the spool, with a random key that only the shelf has. */
bool shelf_seal(struct shelf *shelf, struct error *err);

/* Takes a run that lies in the shelf's slabs. False if memory ran out. */
bool shelf_add(struct shelf *shelf, struct run run);
/* Forgets the runs from this position on, none of which may be in the spool. */
void shelf_drop(struct shelf *shelf, size_t position);

/* How many more bytes of runs fit in memory. */
uint64_t shelf_room(const struct shelf *shelf);
/* Moves the runs in memory to the spool. */
bool shelf_spill(struct shelf *shelf, unsigned threads, struct error *err);

/* Ends the adding. The directory points into the shelf. */
bool shelf_finish(struct shelf *shelf, struct directory *out, struct error *err);

/* Reads a chunk from the spool. Makes `*cipher` if it is needed and NULL. Thread-safe. */
bool shelf_fetch(const struct shelf *shelf, const struct chunk *chunk, struct cipher **cipher,
                 uint8_t *out, struct error *err);
