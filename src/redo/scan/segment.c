#include "redo/scan/segment.h"

#include <inttypes.h>

#include "innodb/page/page.h"
#include "redo/scan/file_ops.h"
#include "support/crc.h"

enum {
    LOAD_AHEAD = 8 * KIB, /* beyond a segment, for the mtr that crosses its end */
    GUESSED_MTR_SIZE_MAX = 256 * KIB,
};

static bool check_pages(const struct log_reader *reader, uint64_t lsn, struct stop *stop)
{
    const struct log_format *format = &reader->log->header->format;
    const struct mtr_parts *parts = &reader->parts;
    for (size_t i = 0; i < parts->pieces.count; i++) {
        const struct mtr_piece *piece = &parts->pieces.items[i];
        if (piece->space >= format->first_reserved_space &&
            piece->space != format->dictionary_space) {
            stop->kind = STOP_ERROR;
            return error_set(&stop->why, CODE_UNSUPPORTED,
                             "has a record at LSN %" PRIu64 " for the reserved space id %" PRIu32
                             ", as MariaDB 12.3 and later write for a binary log kept in InnoDB",
                             lsn, piece->space);
        }
        if (piece->page == PAGE_NONE)
            return stop_damaged(stop, STOP_CONTENT,
                                "has a record at LSN %" PRIu64 " for no page at all", lsn);
    }
    return true;
}

static bool note_file_ops(const struct log_reader *reader, uint64_t lsn, struct segment *segment)
{
    for (size_t i = 0; i < reader->parts.file_ops.count; i++) {
        const struct mtr_file_op *record = &reader->parts.file_ops.items[i];
        struct file_op op;
        if (record->kind == FILE_OP_CHECKPOINT) {
            segment->tally.has_checkpoint |= record->value == reader->log->header->checkpoint_lsn;
        } else if (!file_op_from_record(record, lsn, &segment->paths, &op, &segment->stop.why)) {
            segment->stop.kind = STOP_ERROR;
            return false;
        } else if (!vec_push(&segment->file_ops, op)) {
            return stop_no_memory(&segment->stop);
        }
    }
    return true;
}

/* Takes in the mtr that the reader has just split, which is at `segment->next`. */
static bool note_mtr(struct segment_scanner *scanner, struct segment *segment, uint64_t start_lsn,
                     uint64_t end_lsn)
{
    const struct scan_filter *filter = scanner->filter;
    const struct log_reader *reader = &scanner->reader;
    size_t offset = segment->next - reader->start;
    if (!check_pages(reader, start_lsn, &segment->stop) ||
        (reader->parts.file_ops.count && !note_file_ops(reader, start_lsn, segment)))
        return false;
    vec_each (note, &reader->parts.notes)
        if (!note_list_add(&segment->notes, note))
            return stop_no_memory(&segment->stop);
    if (start_lsn >= filter->keep_from_lsn &&
        !run_builder_add(&scanner->builder, &reader->parts, offset, start_lsn, end_lsn))
        return stop_no_memory(&segment->stop);

    for (size_t i = 0; i < SHARED_PARTS; i++) {
        if (start_lsn < filter->shared[i].from_lsn || start_lsn >= filter->shared[i].end_lsn)
            continue;
        uint64_t crc = crc32c(0, reader->bytes.items + offset, reader->plain_size);
        segment->tally.digests[i] += mix_u64(mix_u64(start_lsn) + (end_lsn << 32 | crc));
    }
    segment->tally.mtr_count++;
    return true;
}

/* Loads more of an incomplete mtr: twice as much each time, as it is parsed anew each time. False
 * if the scan of this segment is over. */
static bool load_more(struct log_reader *reader, struct segment *segment, size_t size_max)
{
    const struct log_file *log = reader->log;
    uint64_t lsn = position_lsn(log, segment->next);
    uint64_t loaded = log_reader_end(reader) - min_u64(segment->next, log_reader_end(reader));
    if (reader->load_limit.kind != STOP_NONE) {
        segment->stop = reader->load_limit;
        segment->stop.lsn = log->payload ? reader->loaded_lsn : min_u64(lsn, reader->loaded_lsn);
        return false;
    }
    if (loaded >= MTR_SIZE_MAX)
        return stop_damaged(&segment->stop, STOP_CONTENT,
                            "has a mini-transaction of more than %d MiB at LSN %" PRIu64,
                            (int)(MTR_SIZE_MAX / MIB), lsn);
    if (loaded >= size_max)
        return false;
    log->container->load(reader, segment->next + min_u64(2 * loaded + LOAD_AHEAD, size_max));
    return true;
}

/* Splits the mtr at `segment->next`. False if the scan of this segment is over. */
static bool take_mtr(struct log_reader *reader, struct segment *segment, size_t size_max,
                     size_t *size)
{
    for (;;) {
        enum mtr_status status = MTR_INCOMPLETE;
        mtr_parts_clear(&reader->parts);
        if (segment->next < log_reader_end(reader))
            status = reader->log->container->take(reader, segment->next, size, &segment->stop);
        if (status != MTR_INCOMPLETE || !load_more(reader, segment, size_max))
            return status == MTR_WHOLE;
    }
}

static void scan_mtrs(struct segment_scanner *scanner, struct segment *segment, size_t size_max)
{
    struct log_reader *reader = &scanner->reader;
    const struct log_file *log = reader->log;
    segment->next = segment->first;
    segment->stop.lsn = position_lsn(log, segment->next);

    while (segment->next < segment->end) {
        if (segment->stop.lsn >= log->stop_lsn) {
            segment->stop.kind = STOP_FILE_END;
            break;
        }
        size_t size;
        if (!take_mtr(reader, segment, size_max, &size))
            break;
        uint64_t end_lsn = position_lsn(log, segment->next + size);
        if (!note_mtr(scanner, segment, segment->stop.lsn, end_lsn))
            break;
        segment->next += size;
        segment->stop.lsn = end_lsn;
    }
    segment->tally.unverified = reader->unverified;
    if (!run_builder_finish(&scanner->builder, reader->bytes.items, scanner->filter->slabs,
                            &segment->run))
        (void)stop_no_memory(&segment->stop);
}

static uint64_t load_end(const struct log_reader *reader, const struct segment *segment)
{
    return min_u64(segment->end, reader->log->end) + LOAD_AHEAD;
}

void segment_scan(struct segment_scanner *scanner, struct segment *segment)
{
    struct log_reader *reader = &scanner->reader;
    log_reader_seek(reader, segment->begin);
    reader->log->container->load(reader, load_end(reader, segment));
    segment->first = segment->begin;
    scan_mtrs(scanner, segment, MTR_SIZE_MAX);
}

void segment_scan_by_guess(struct segment_scanner *scanner, struct segment *segment)
{
    struct log_reader *reader = &scanner->reader;
    segment->first =
        reader->log->container->guess(reader, segment->begin, load_end(reader, segment));
    if (segment->first != POSITION_NONE)
        scan_mtrs(scanner, segment, GUESSED_MTR_SIZE_MAX);
}

bool segment_find_first_mtr(struct segment_scanner *scanner, uint64_t *position, struct stop *stop)
{
    struct log_reader *reader = &scanner->reader;
    const struct log_file *log = reader->log;
    struct segment walk = {.stop.lsn = log->header->checkpoint_lsn};

    /* The blocks in the middle of a long mtr point to no start. */
    log_reader_seek(reader, 0);
    bool ok = true;
    while (ok && reader->first_start == POSITION_NONE)
        ok = load_more(reader, &walk, MTR_SIZE_MAX);

    /* An mtr that starts before the checkpoint has all its pages on disk, even if it ends later. */
    size_t size;
    for (walk.next = reader->first_start; ok && walk.next < log->first; walk.next += size)
        if (!take_mtr(reader, &walk, MTR_SIZE_MAX, &size))
            break;
    *position = walk.next;
    *stop = walk.stop;
    return ok && walk.next >= log->first;
}

void segment_free(struct segment *segment)
{
    note_list_free(&segment->notes);
    vec_free(&segment->file_ops);
    arena_free(&segment->paths);
}
