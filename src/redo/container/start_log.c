#include "redo/container/start_log.h"

#include <stdlib.h>

#include "redo/container/layout.h"
#include "support/bytes.h"
#include "support/crc.h"

/* A server takes a creator that begins otherwise for another program's, and may skip records. */
#define CREATOR "MySQL xbprepare"

enum {
    FORMAT_8_0_30 = 6,

    HEADER_LOG_ID = 4,
    SLOT_FILE_OFFSET = 16, /* these two before 8.0.30 only */
    SLOT_BUFFER_SIZE = 24,
    BLOCK_EPOCH = 8,
    PAYLOAD_SIZE = BLOCK_CRC - BLOCK_PAYLOAD,

    RECORD_DUMMY = 32,
    RECORD_TABLE_METADATA = 0x80 | 62, /* with the flag of an mtr that has one record */
    ITEM_CORRUPT_INDEXES = 1,
    ITEM_COUNTER = 2,
    RECORD_SIZE_MAX = 40,

    SIZE_UNIT = 1 << 20,
    /* The server logs its own writing of the counters before it can take a checkpoint. */
    ROOM_PER_BYTE = 32,
};

static bool is_one_file(uint32_t code)
{
    return code >= FORMAT_8_0_30;
}

bool start_log_is_one_file(const uint8_t *bytes)
{
    return is_one_file(get_be32(bytes));
}

/* The log begins in the block after the one in which the backup ended. */
static uint64_t first_block_lsn(uint64_t end_lsn)
{
    return end_lsn - end_lsn % BLOCK_SIZE + BLOCK_SIZE;
}

/* InnoDB's compressed number: each further byte is announced by a leading 1 bit. */
static uint8_t *put_compressed(uint8_t *at, uint32_t value)
{
    unsigned more = 0;
    while (more < 4 && value >> (7 * (more + 1)))
        more++;
    *at++ = (uint8_t)((0xFF00U >> more) | ((uint64_t)value >> (8 * more)));
    while (more--)
        *at++ = (uint8_t)(value >> (8 * more));
    return at;
}

static uint8_t *put_much_compressed(uint8_t *at, uint64_t value)
{
    if (value >> 32) {
        *at++ = 0xFF;
        at = put_compressed(at, (uint32_t)(value >> 32));
    }
    return put_compressed(at, (uint32_t)value);
}

uint8_t *put_counter_item(uint8_t *at, uint64_t counter)
{
    *at++ = ITEM_COUNTER;
    return put_much_compressed(at, counter);
}

static uint8_t *put_record(uint8_t *at, const struct log_note *note)
{
    *at++ = RECORD_TABLE_METADATA;
    at = put_much_compressed(at, note->table);
    at = put_much_compressed(at, note->table_version);
    if (note->kind == NOTE_COUNTER)
        return put_counter_item(at, note->value);
    *at++ = ITEM_CORRUPT_INDEXES;
    *at++ = 1;
    put_be32(at, note->space);
    put_be64(at + sizeof note->space, note->value);
    return at + sizeof note->space + sizeof note->value;
}

/* Blocks that are being filled. Each record is an mtr of its own. */
struct blocks {
    uint8_t *first;
    size_t used; /* bytes of payload, in all of them */
};

static uint8_t *open_block(const struct blocks *blocks)
{
    return blocks->first + blocks->used / PAYLOAD_SIZE * BLOCK_SIZE;
}

static void mark_mtr_boundary(struct blocks *blocks)
{
    uint8_t *field = open_block(blocks) + BLOCK_FIRST_MTR;
    if (!get_be16(field))
        put_be16(field, (uint16_t)(BLOCK_PAYLOAD + blocks->used % PAYLOAD_SIZE));
}

static void append_mtr(struct blocks *blocks, const uint8_t *bytes, const uint8_t *end)
{
    mark_mtr_boundary(blocks);
    for (; bytes < end; bytes++, blocks->used++)
        open_block(blocks)[BLOCK_PAYLOAD + blocks->used % PAYLOAD_SIZE] = *bytes;
    mark_mtr_boundary(blocks);
}

static void append_notes(struct blocks *blocks, const struct log_note *notes, size_t count)
{
    uint8_t record[RECORD_SIZE_MAX];
    for (size_t i = 0; i < count; i++)
        append_mtr(blocks, record, put_record(record, &notes[i]));
}

static void seal(uint8_t *block)
{
    put_be32(block + BLOCK_CRC, crc32c(0, block, BLOCK_CRC));
}

static bool is_sealed(const uint8_t *block)
{
    return get_be32(block + BLOCK_CRC) == crc32c(0, block, BLOCK_CRC);
}

/* The last block is never full: that is how a log ends. */
static void seal_blocks(const struct blocks *blocks, uint32_t code, uint64_t lsn)
{
    const uint8_t *last = open_block(blocks);
    for (uint8_t *block = blocks->first; block <= last; block += BLOCK_SIZE, lsn += BLOCK_SIZE) {
        size_t used = block < last ? BLOCK_SIZE : BLOCK_PAYLOAD + blocks->used % PAYLOAD_SIZE;
        put_be32(block, (uint32_t)(lsn / BLOCK_SIZE % (1U << 30)) + 1);
        put_be16(block + BLOCK_USED, (uint16_t)used);
        put_be32(block + BLOCK_EPOCH, is_one_file(code) ? (uint32_t)(lsn >> 39) + 1 : 1);
        seal(block);
    }
}

static void put_header(uint8_t *out, uint32_t code, uint64_t lsn)
{
    put_be32(out, code);
    put_be32(out + HEADER_LOG_ID, is_one_file(code));
    put_be64(out + HEADER_FIRST_LSN, lsn);
    memcpy(out + HEADER_CREATOR, CREATOR, sizeof CREATOR);
    seal(out);

    uint8_t *slot = out + BLOCKS_SLOT_1;
    put_be64(slot + BLOCKS_SLOT_LSN, lsn + BLOCK_PAYLOAD);
    if (!is_one_file(code)) {
        put_be64(slot, 1);
        put_be64(slot + SLOT_FILE_OFFSET, BLOCKS_START + BLOCK_PAYLOAD);
        put_be64(slot + SLOT_BUFFER_SIZE, UINT64_C(1) << 24);
    }
    seal(slot);
    memcpy(out + BLOCKS_SLOT_2, slot, BLOCK_SIZE);
}

uint8_t *start_log_make(const struct start_log *log, size_t *size)
{
    static const uint8_t dummy = RECORD_DUMMY;
    size_t room = (log->counter_count + log->corrupt_index_count) * RECORD_SIZE_MAX * ROOM_PER_BYTE;
    *size = (room / SIZE_UNIT + (is_one_file(log->source->code) ? 1 : 4)) * SIZE_UNIT;
    uint8_t *out = *size <= UINT32_MAX ? calloc(1, *size) : NULL;
    if (!out)
        return NULL;

    struct blocks blocks = {out + BLOCKS_START, 0};
    append_notes(&blocks, log->corrupt_indexes, log->corrupt_index_count);
    append_notes(&blocks, log->counters, log->counter_count);
    if (!blocks.used)
        append_mtr(&blocks, &dummy, &dummy + 1);
    seal_blocks(&blocks, log->source->code, first_block_lsn(log->end_lsn));
    put_header(out, log->source->code, first_block_lsn(log->end_lsn));
    return out;
}

bool start_log_is_ours(const struct source *source)
{
    char creator[sizeof CREATOR];
    struct error ignored;
    return source->size >= HEADER_SIZE &&
           source_read(source, creator, sizeof creator, HEADER_CREATOR, &ignored) &&
           memcmp(creator, CREATOR, sizeof creator) == 0;
}

void start_log_label(uint8_t *bytes, size_t size, uint64_t end_lsn)
{
    if (size >= SIZE_UNIT)
        put_be64(bytes + size - sizeof end_lsn, end_lsn);
}

bool start_log_has_label(const struct source *source, uint64_t end_lsn)
{
    uint8_t lsn[sizeof end_lsn];
    struct error ignored;
    return start_log_is_ours(source) &&
           source_read(source, lsn, sizeof lsn, source->size - sizeof lsn, &ignored) &&
           get_be64(lsn) == end_lsn;
}

static bool damaged(struct error *err)
{
    return error_set(err, CODE_REDO_DAMAGED,
                     "the log that the prepare left, with the AUTO_INCREMENT counters, is damaged");
}

bool start_log_check(const struct source *source, uint64_t end_lsn, bool *is_unused,
                     struct error *err)
{
    uint8_t header[BLOCKS_START];
    uint8_t expected[BLOCKS_START] = {0};
    if (source->size < SIZE_UNIT || source->size % BLOCK_SIZE)
        return damaged(err);
    if (!source_read(source, header, sizeof header, 0, err))
        return false;
    put_header(expected, get_be32(header), first_block_lsn(end_lsn));
    *is_unused = memcmp(header, expected, sizeof header) == 0;
    if (!*is_unused) {
        /* A server's new file has only one checkpoint at first. */
        const uint8_t *slots[] = {header + BLOCKS_SLOT_1, header + BLOCKS_SLOT_2};
        bool has_later = false;
        for (size_t i = 0; i < COUNT_OF(slots); i++)
            has_later |= is_sealed(slots[i]) && get_be64(slots[i] + BLOCKS_SLOT_LSN) >
                                                    first_block_lsn(end_lsn) + BLOCK_PAYLOAD;
        return (is_sealed(header) && has_later) || damaged(err);
    }

    uint8_t block[BLOCK_SIZE];
    for (uint64_t at = BLOCKS_START; at < source->size; at += BLOCK_SIZE) {
        if (!source_read(source, block, sizeof block, at, err))
            return false;
        if (!is_sealed(block))
            break;
        if (get_be16(block + BLOCK_USED) < BLOCK_SIZE)
            return true;
    }
    return damaged(err);
}

bool start_log_split(uint8_t *bytes, size_t size, struct mtr_parts *out, struct error *err)
{
    size_t length = 0;
    size_t used = BLOCK_SIZE;
    for (size_t at = BLOCKS_START; used == BLOCK_SIZE; at += BLOCK_SIZE) {
        if (at + BLOCK_SIZE > size || !is_sealed(bytes + at))
            return damaged(err);
        used = get_be16(bytes + at + BLOCK_USED);
        if (used < BLOCK_PAYLOAD)
            return damaged(err);
        size_t payload = min_u64(used - BLOCK_PAYLOAD, PAYLOAD_SIZE);
        memmove(bytes + length, bytes + at + BLOCK_PAYLOAD, payload);
        length += payload;
    }
    for (size_t at = 0, mtr = 0; at < length; at += mtr) {
        enum mtr_status status = records_mysql8()->split(bytes + at, length - at, out, &mtr, err);
        if (status != MTR_WHOLE)
            return status == MTR_INCOMPLETE && damaged(err);
    }
    return true;
}
