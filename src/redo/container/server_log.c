#include "redo/container/server_log.h"

#include <stdlib.h>

#include "redo/container/layout.h"
#include "redo/container/start_log.h"
#include "support/crc.h"

enum {
    SLOT_FILE_OFFSET = 16,
    BLOCK_USED_MASK = 0x7FFF,
    /* What follows the last checkpoint at a shutdown: the record that confirms it. */
    CHECKPOINT_RECORD_MAX = 12,
    MTR_SIZE_MAX = 1 * MIB,
};

static bool read_round(const struct source *source, uint64_t position, uint8_t *out, size_t size,
                       struct error *err)
{
    uint64_t capacity = source->size - STREAM_START;
    uint64_t start = position % capacity;
    size_t first = min_u64(size, capacity - start);
    return source_read(source, out, first, STREAM_START + start, err) &&
           (first == size || source_read(source, out + first, size - first, STREAM_START, err));
}

/* The size of the mtr at `bytes`, or 0 if there is none of this lap. Its terminator is 1 on the
 * first lap and then alternates. The checksum finds it, so the records need not be understood. */
static size_t measure_mtr(const struct log_header *header, const uint8_t *bytes, size_t size,
                          uint64_t position, uint64_t capacity)
{
    size_t nonce = header->encrypted ? STREAM_NONCE_SIZE : 0;
    uint32_t crc = 0;
    size_t summed = 0;
    for (size_t at = 1; bytes[0] > STREAM_TERMINATOR && at + 1 + nonce + LOG_CRC_SIZE <= size;
         at++) {
        if (bytes[at] != !((position + at) / capacity & 1))
            continue;
        crc = crc32c(crc, bytes + summed, at - summed);
        summed = at;
        if (crc32c(crc, bytes + at + 1, nonce) == get_be32(bytes + at + 1 + nonce))
            return at + 1 + nonce + LOG_CRC_SIZE;
    }
    return 0;
}

static bool stream_is_clean(const struct source *source, const struct log_header *header,
                            bool *is_clean, struct error *err)
{
    uint64_t capacity = source->size - STREAM_START;
    uint64_t position = header->checkpoint_lsn - header->first_lsn;
    size_t size = min_u64(capacity, 2 * MTR_SIZE_MAX);
    uint8_t *bytes = size ? calloc(size + 1, 1) : NULL;
    if (!bytes)
        return size ? error_no_memory(err) : error_set(err, CODE_REDO_CUT, "has only a header");
    bool ok = read_round(source, position, bytes, size, err);
    size_t first = ok ? measure_mtr(header, bytes, size, position, capacity) : 0;
    *is_clean = first && first <= CHECKPOINT_RECORD_MAX + STREAM_NONCE_SIZE + LOG_CRC_SIZE &&
                !measure_mtr(header, bytes + first, size - first, position + first, capacity);
    free(bytes);
    return ok;
}

/* A file of blocks, and where the checkpoint is if that is the newest. */
struct ring_file {
    struct log_header header;
    uint64_t size;
    uint64_t first_lsn;
    uint64_t checkpoint_offset; /* in all the files, laid end to end; 0 if they are no ring */
};

static bool read_ring_file(const struct source *source, struct ring_file *out, struct error *err)
{
    uint8_t start[BLOCKS_START];
    if (!source_read(source, start, sizeof start, 0, err))
        return false;
    const uint8_t *slot = start + BLOCKS_SLOT_1;
    if (get_be64(slot + BLOCKS_SLOT_LSN) != out->header.checkpoint_lsn)
        slot = start + BLOCKS_SLOT_2;
    out->size = source->size;
    out->first_lsn = get_be64(start + HEADER_FIRST_LSN);
    out->checkpoint_offset = get_be64(slot + SLOT_FILE_OFFSET);
    return true;
}

static bool read_block(const struct server_log *log, size_t file, uint64_t offset,
                       uint8_t block[BLOCK_SIZE], struct error *err)
{
    struct source source = {0};
    bool ok = log->open(log->context, file, &source, err) &&
              (offset + BLOCK_SIZE <= source.size || error_set(err, CODE_REDO_CUT, "is cut")) &&
              source_read(&source, block, BLOCK_SIZE, offset, err);
    source_close(&source);
    return ok;
}

/* The block `ahead` blocks after that of the checkpoint. */
static bool find_block(const struct server_log *log, const struct ring_file *files, size_t newest,
                       unsigned ahead, uint8_t block[BLOCK_SIZE], struct error *err)
{
    const struct ring_file *home = &files[newest];
    uint64_t lsn =
        home->header.checkpoint_lsn / BLOCK_SIZE * BLOCK_SIZE + (uint64_t)ahead * BLOCK_SIZE;
    if (home->checkpoint_offset && home->size) {
        uint64_t offset =
            home->checkpoint_offset / BLOCK_SIZE * BLOCK_SIZE + (uint64_t)ahead * BLOCK_SIZE;
        return read_block(log, offset / home->size % log->file_count,
                          max_u64(offset % home->size, BLOCKS_START), block, err);
    }
    for (size_t i = 0; i < log->file_count; i++)
        if (files[i].size && lsn - files[i].first_lsn < files[i].size - BLOCKS_START)
            return read_block(log, i, BLOCKS_START + lsn - files[i].first_lsn, block, err);
    return error_set(err, CODE_REDO_CUT, "lacks the file with its checkpoint");
}

static bool blocks_are_clean(const struct server_log *log, const struct ring_file *files,
                             size_t newest, bool *is_clean, struct error *err)
{
    const struct log_header *header = &files[newest].header;
    if (header->encrypted && !header->format.uses_keyring)
        return error_set(err, CODE_REDO_FORMAT, "is encrypted");

    uint64_t from = max_u64(header->checkpoint_lsn % BLOCK_SIZE, BLOCK_PAYLOAD);
    uint64_t logged = 0;
    uint64_t used = BLOCK_SIZE;
    for (unsigned ahead = 0; ahead < 2 && used == BLOCK_SIZE; ahead++, from = BLOCK_PAYLOAD) {
        uint8_t block[BLOCK_SIZE];
        if (!find_block(log, files, newest, ahead, block, err))
            return false;
        uint64_t number = (header->checkpoint_lsn / BLOCK_SIZE + ahead) % (1U << 30) + 1;
        used = get_be16(block + BLOCK_USED) & BLOCK_USED_MASK;
        if ((get_be32(block) & INT32_MAX) != number || used < from || used > BLOCK_SIZE)
            return error_set(err, CODE_REDO_DAMAGED, "has another block at its checkpoint");
        logged += min_u64(used, BLOCK_CRC) - from;
    }
    *is_clean = logged <= (header->format.has_checkpoint_record ? CHECKPOINT_RECORD_MAX : 0);
    return true;
}

/* Sets `*is_decided` if the first file tells all. */
static bool judge_first_file(const struct source *source, const struct log_header *header,
                             bool *is_decided, bool *is_clean, struct error *err)
{
    *is_decided = true;
    *is_clean = log_is_emptied(header);
    if (*is_clean)
        return true;
    if (header->state != LOG_READABLE)
        return error_set(err, CODE_REDO_FORMAT, "is of %s", header->description);
    if (header->from_backup)
        return true;
    if (!header->format.in_blocks)
        return stream_is_clean(source, header, is_clean, err);
    struct error ignored;
    *is_decided =
        start_log_is_ours(source) &&
        start_log_check(source, header->checkpoint_lsn - BLOCK_SIZE, is_clean, &ignored) &&
        *is_clean;
    return true;
}

bool server_log_is_clean(const struct server_log *log, bool *is_clean, struct error *err)
{
    struct ring_file *files = calloc(log->file_count, sizeof *files);
    bool ok = files || error_no_memory(err);
    bool is_decided = false;
    size_t newest = 0;
    *is_clean = false;
    /* Only the first file of a ring has checkpoints. */
    for (size_t i = 0; ok && !is_decided && i < log->file_count && !files->checkpoint_offset; i++) {
        struct source source = {0};
        struct log_header *header = &files[i].header;
        ok = log->open(log->context, i, &source, err) && log_read_header(&source, header, err) &&
             (i || judge_first_file(&source, header, &is_decided, is_clean, err)) &&
             (is_decided || !header->format.in_blocks || read_ring_file(&source, &files[i], err));
        source_close(&source);
        if (files[i].size && header->checkpoint_lsn > files[newest].header.checkpoint_lsn)
            newest = i;
    }
    ok = ok && (is_decided || blocks_are_clean(log, files, newest, is_clean, err));
    free(files);
    return ok;
}
