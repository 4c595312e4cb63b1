#include "redo/scan/scan.h"

#include <inttypes.h>

#include "support/workers.h"

enum {
    SEGMENT_SIZE = 256 * KIB,            /* so that a thread works within its cache */
    BYTES_PER_THREAD = 4 * SEGMENT_SIZE, /* its window, and its notes on the pieces there */
    RUN_GROWTH = 2,                      /* how much larger than its segment a run may well be */
    WAVE_SEGMENTS_PER_THREAD = 32,       /* threads wait for each other once in a wave */
    WAVE_SEGMENTS_MIN = 512,
};

struct waves {
    struct scan *scan;
    struct segment_scanner *scanners;
    unsigned threads;
    uint64_t segment_size;
    VEC(struct segment) segments; /* of the current wave */
    uint64_t position;            /* where the joined mtrs end */
    struct stop stop;
};

/* Their buffers get a quarter of the index's memory, or enough for two. */
static unsigned thread_count(const struct context *context)
{
    uint64_t affordable = max_u64(context->memory / 2 / 4 / BYTES_PER_THREAD, 2);
    return (unsigned)min_u64(min_u64(max_u64(context->threads, 1), affordable), WORKERS_MAX);
}

uint64_t scan_run_allowance(const struct context *context)
{
    uint64_t share = context->memory / 2;
    return share - min_u64((uint64_t)thread_count(context) * BYTES_PER_THREAD, share / 4);
}

void scan_restart(struct scan *scan)
{
    file_op_list_free(&scan->file_ops);
    scan->tally = (struct scan_tally){0};
    scan->end_lsn = scan->scanned_lsn = scan->log.header->checkpoint_lsn;
    scan->doubts_key = false;
}

void scan_report(struct scan *scan, uint64_t bytes)
{
    if (bytes > scan->reported) {
        progress_advance(scan->context, bytes - scan->reported);
        scan->reported = bytes;
    }
}

bool scan_make_room(struct scan *scan, uint64_t position, struct error *err)
{
    unsigned threads = thread_count(scan->context);
    uint64_t rest = scan->log.end - min_u64(position, scan->log.end);
    uint64_t wanted = RUN_GROWTH * min_u64(rest, (uint64_t)threads * SEGMENT_SIZE);
    return !scan->store || record_store_room(scan->store) >= wanted ||
           record_store_spill(scan->store, threads, err);
}

/* The last segment of a log has no end, so that it goes on until it finds out why to stop. */
static bool plan_wave(struct waves *waves)
{
    const struct scan *scan = waves->scan;
    uint64_t count =
        max_u64((uint64_t)WAVE_SEGMENTS_PER_THREAD * waves->threads, WAVE_SEGMENTS_MIN);
    if (scan->store)
        count = min_u64(count, record_store_room(scan->store) / RUN_GROWTH / SEGMENT_SIZE);
    count = max_u64(count, waves->threads);

    for (uint64_t begin = waves->position; begin != POSITION_NONE && count > 0; count--) {
        uint64_t end = (begin / waves->segment_size + 1) * waves->segment_size;
        if (end >= scan->log.end)
            end = POSITION_NONE;
        if (!vec_push(&waves->segments, (struct segment){.begin = begin, .end = end}))
            return false;
        begin = end;
    }
    return true;
}

static bool scan_segment(void *context, unsigned worker, size_t index, struct error *err)
{
    (void)err; /* a segment's failure counts only once the segment is joined */
    struct waves *waves = context;
    if (index == 0)
        segment_scan(&waves->scanners[worker], &waves->segments.items[index]);
    else
        segment_scan_by_guess(&waves->scanners[worker], &waves->segments.items[index]);
    return true;
}

static bool accept_segment(struct waves *waves, const struct segment *segment)
{
    struct scan *scan = waves->scan;
    if (scan->store && !record_store_add(scan->store, segment->run))
        return false;
    for (size_t i = 0; i < segment->file_ops.count; i++)
        if (!file_op_list_add(&scan->file_ops, &segment->file_ops.items[i]))
            return false;
    if (!note_list_append(&scan->file_ops.notes, &segment->notes))
        return false;

    scan->tally.mtr_count += segment->tally.mtr_count;
    for (size_t i = 0; i < SHARED_PARTS; i++)
        scan->tally.digests[i] += segment->tally.digests[i];
    scan->tally.has_checkpoint |= segment->tally.has_checkpoint;
    scan->tally.unverified |= segment->tally.unverified;
    if (segment->tally.mtr_count)
        scan->end_lsn = position_lsn(&scan->log, segment->next);
    scan->scanned_lsn = segment->stop.lsn;
    waves->position = segment->next;
    waves->stop = segment->stop;
    return true;
}

static bool join_segment(struct waves *waves, const struct segment *segment)
{
    if (waves->stop.kind == STOP_NONE && segment->first == waves->position &&
        !accept_segment(waves, segment))
        return false;
    if (waves->stop.kind != STOP_NONE || waves->position >= segment->end)
        return true;

    struct segment rest = {.begin = waves->position, .end = segment->end};
    segment_scan(&waves->scanners[0], &rest);
    bool ok = accept_segment(waves, &rest);
    segment_free(&rest);
    return ok;
}

static bool scan_wave(struct waves *waves, struct error *err)
{
    bool ok = scan_make_room(waves->scan, waves->position, err) &&
              (plan_wave(waves) || error_no_memory(err)) &&
              workers_run(waves->threads, waves->segments.count, scan_segment, waves, err);
    vec_each (segment, &waves->segments) {
        ok = ok && (join_segment(waves, segment) || error_no_memory(err));
        segment_free(segment);
    }
    waves->segments.count = 0;
    scan_report(waves->scan, min_u64(waves->position, waves->scan->log.end));
    return ok;
}

static bool ends_early(const struct scan *scan, struct error *err)
{
    /* A stream has no padding, so a file that is long enough has a wrong length in a record. */
    if (!scan->log.payload && scan->log.header->size_lsn >= scan->last_lsn)
        return error_set(err, CODE_REDO_DAMAGED,
                         "has a mini-transaction at LSN %" PRIu64 " that runs past its end",
                         scan->scanned_lsn);
    return error_set(err, CODE_REDO_CUT, "ends at LSN %" PRIu64 ", but the backup ran to %" PRIu64,
                     scan->scanned_lsn, scan->last_lsn);
}

/* Nothing in a log marks its true end, so only `last_lsn` can tell a stop from a fault. */
static bool judge(struct scan *scan, const struct stop *stop, struct error *err)
{
    bool decrypted =
        scan->log.header->encrypted && !scan->log.locked && !scan->log.header->format.uses_keyring;
    bool early = stop->lsn < scan->last_lsn;
    bool lacks_checkpoint = scan->log.header->format.has_checkpoint_record &&
                            !scan->tally.has_checkpoint && !scan->log.locked;
    if (early && stop->kind == STOP_FILE_END)
        return ends_early(scan, err);

    bool at_fault = early || stop->kind == STOP_ERROR;
    if (scan->last_lsn == 0)
        at_fault |= stop->kind == STOP_CONTENT ? decrypted || lacks_checkpoint
                                               : stop->kind == STOP_CHECKSUM && lacks_checkpoint;
    if (at_fault) {
        scan->doubts_key =
            decrypted && (stop->kind == STOP_CONTENT || stop->kind == STOP_SHORT_BLOCK);
        *err = stop->why;
        return false;
    }
    if (scan->log.stop_lsn != UINT64_MAX && scan->end_lsn != scan->log.stop_lsn &&
        !scan->may_end_inside_mtr)
        return error_set(err, CODE_REDO_DAMAGED,
                         "has no mini-transaction that ends at last_lsn %" PRIu64, scan->last_lsn);
    scan->doubts_key = decrypted && lacks_checkpoint;
    return !lacks_checkpoint ||
           error_set(err, CODE_REDO_DAMAGED, "has no record of its checkpoint at LSN %" PRIu64,
                     scan->log.header->checkpoint_lsn);
}

/* If the log fails before its first mtr, this sets the stop, and no wave follows. */
static void skip_to_first_mtr(struct waves *waves)
{
    struct scan *scan = waves->scan;
    if (segment_find_first_mtr(&waves->scanners[0], &waves->position, &waves->stop))
        scan->end_lsn = scan->scanned_lsn = position_lsn(&scan->log, waves->position);
    else
        scan->scanned_lsn = waves->stop.lsn;
}

bool scan_log(struct scan *scan, struct error *err)
{
    struct log_file *log = &scan->log;
    if (log->header->format.runs_past_last_lsn && scan->last_lsn && !log->locked)
        log->stop_lsn = scan->last_lsn;
    struct waves waves = {
        .scan = scan,
        .threads = (unsigned)min_u64(thread_count(scan->context), log->end / SEGMENT_SIZE + 1),
        .segment_size = log->payload ? SEGMENT_SIZE / BLOCK_SIZE * log->payload : SEGMENT_SIZE,
        .position = log->first,
    };
    waves.scanners =
        aligned_alloc(alignof(struct segment_scanner), waves.threads * sizeof *waves.scanners);
    if (!waves.scanners)
        return error_no_memory(err);
    for (unsigned i = 0; i < waves.threads; i++)
        waves.scanners[i] = (struct segment_scanner){&scan->filter, .reader.log = log};
    if (log->header->format.starts_inside_mtr && !log->locked)
        skip_to_first_mtr(&waves);
    bool ok = true;
    while (ok && waves.stop.kind == STOP_NONE)
        ok = scan_wave(&waves, err);

    for (unsigned i = 0; i < waves.threads; i++) {
        log_reader_free(&waves.scanners[i].reader);
        run_builder_free(&waves.scanners[i].builder);
    }
    free(waves.scanners);
    vec_free(&waves.segments);
    return ok && judge(scan, &waves.stop, err);
}
