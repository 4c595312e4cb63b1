/* Scans one stretch of a log, on one thread. */
#pragma once

#include <stdalign.h>

#include "redo/container/reader.h"
#include "redo/index/sorted_run.h"
#include "redo/scan/notes.h"

/* Mtrs that start in [from_lsn, end_lsn). */
struct lsn_range {
    uint64_t from_lsn;
    uint64_t end_lsn;
};

/* The parts of a log that it may have in common with its neighbours in the chain. */
enum shared_part { SHARED_WITH_PREVIOUS, SHARED_WITH_NEXT, SHARED_PARTS };

/* What to take from a log. */
struct scan_filter {
    struct slabs *slabs;
    uint64_t keep_from_lsn; /* the pieces of earlier mtrs are left out */
    struct lsn_range shared[SHARED_PARTS];
};

/* What adds up from segment to segment. */
struct scan_tally {
    uint64_t mtr_count;
    uint64_t digests[SHARED_PARTS];
    bool has_checkpoint; /* the record for the header's checkpoint */
    bool unverified;
};

/* The mtrs that start in [begin, end). */
struct segment {
    uint64_t begin;
    uint64_t end;

    uint64_t first; /* the position of its first mtr, or POSITION_NONE */
    uint64_t next;  /* the position after its last */
    struct stop stop;
    struct scan_tally tally;
    struct sorted_run run;
    VEC(struct file_op) file_ops;
    struct note_list notes;
    struct arena paths;
};

/* One thread's. It is written for every mtr, so no two share a cache line. */
struct segment_scanner {
    alignas(128) const struct scan_filter *filter;
    struct log_reader reader;
    struct run_builder builder;
};

/* Scans a segment that has only its bounds set, and at whose `begin` an mtr starts. Unless it
 * stops, it gets to its `end`. */
void segment_scan(struct segment_scanner *scanner, struct segment *segment);

/* Scans from where the first mtr seems to be. The result counts only if the mtrs before it end at
 * its `first`. So that a wrong guess is cheap, it gives up before a very long last mtr. */
void segment_scan_by_guess(struct segment_scanner *scanner, struct segment *segment);

/* For a log whose checkpoint can be inside an mtr: the position of the first that starts there or
 * later. False, with the reason in `stop`, if the log ends or fails before. */
bool segment_find_first_mtr(struct segment_scanner *scanner, uint64_t *position, struct stop *stop);

void segment_free(struct segment *segment);
