/* Scans one whole log on many threads.
 *
 * The log is cut into segments, and a wave of them is scanned at once, each from a guess of where
 * its first mtr starts. They are then joined in order. A guess is proven when the mtrs before it
 * end exactly there; otherwise the segment is scanned again from the true position. So the result
 * is always that of a scan from start to end. */
#pragma once

#include "redo/index/record_store.h"
#include "redo/scan/file_ops.h"
#include "redo/scan/segment.h"

struct scan {
    const struct context *context;
    struct log_file log;
    struct scan_filter filter;
    struct record_store *store; /* gets the runs; NULL if no index is built */
    uint64_t last_lsn;          /* as in struct log_input */
    bool may_end_inside_mtr;    /* `last_lsn` is a checkpoint, and so can be at any byte */

    /* The results, which after a failure are those of the part before the fault. */
    struct scan_tally tally;
    struct file_op_list file_ops; /* the caller frees them */
    uint64_t end_lsn;
    uint64_t scanned_lsn;
    bool doubts_key; /* it failed as it would with a wrong key or cipher mode */

    uint64_t reported; /* the bytes of progress so far */
};

/* The part of the memory budget that is left for runs, beside the buffers of a scan. */
uint64_t scan_run_allowance(const struct context *context);

/* Sets the results to those of a scan that has not begun. */
void scan_restart(struct scan *scan);

/* Spills the record store if it has no room for the next wave, which starts at `position`. */
bool scan_make_room(struct scan *scan, uint64_t position, struct error *err);

/* Fails unless the log is sound up to `last_lsn`, and has its checkpoint record. */
bool scan_log(struct scan *scan, struct error *err);

/* Advances the progress to this many bytes of the file. */
void scan_report(struct scan *scan, uint64_t bytes);
