#include "tables/engines/myisam.h"

#include <inttypes.h>

enum {
    AT_OPTIONS = 4,
    AT_BASE = 12,
    AT_OPEN_COUNT = 24,
    AT_STATE = 26,
    AT_ROW_COUNT = 28,
    AT_INDEX_SIZE = 60,
    AT_DATA_SIZE = 68,
    HEADER_SIZE = 128,
    BASE_ROW_SIZE = 48,

    OPTION_DYNAMIC = 1,
    OPTION_COMPRESSED = 4,
    STATE_CRASHED = 2 | 4,

    BLOCK_ALIGNMENT = 4,
};

/* A dynamic row is a chain of blocks. The first byte of each is its index here. */
static const struct block_kind {
    uint8_t header_size; /* what the length leaves out */
    uint8_t length_at;
    uint8_t length_size;
    bool padded; /* a byte after the length counts unused bytes */
    bool starts_row;
} block_kinds[] = {
    {0, 1, 3, false, false},                            /* free */
    {3, 1, 2, false, true},   {4, 1, 3, false, true},   /* a whole row */
    {4, 1, 2, true, true},    {5, 1, 3, true, true},    /* the same, with room left */
    {13, 3, 2, false, true},  {15, 4, 3, false, true},  /* the first part of a row */
    {3, 1, 2, false, false},  {4, 1, 3, false, false},  /* the last part */
    {4, 1, 2, true, false},   {5, 1, 3, true, false},   /* the same, with room left */
    {11, 1, 2, false, false}, {12, 1, 3, false, false}, /* a part in the middle */
    {16, 5, 3, false, true},                            /* the first part of a huge row */
};

bool myisam_read_header(struct table_file *index, struct myisam_header *out, struct error *err)
{
    const uint8_t *head = table_file_head(index, "\xFE\xFE\x07", HEADER_SIZE, err);
    if (!head)
        return false;
    uint16_t options = get_be16(head + AT_OPTIONS);
    *out = (struct myisam_header){
        .current = !get_be16(head + AT_OPEN_COUNT) && !(head[AT_STATE] & STATE_CRASHED),
        .index_size = get_be64(head + AT_INDEX_SIZE),
        .rows.format = options & OPTION_COMPRESSED ? ROWS_COMPRESSED
                       : options & OPTION_DYNAMIC  ? ROWS_DYNAMIC
                                                   : ROWS_FIXED,
        .rows.count = get_be64(head + AT_ROW_COUNT),
        .rows.file_size = get_be64(head + AT_DATA_SIZE),
    };
    const uint8_t *row_size =
        table_file_at(index, get_be16(head + AT_BASE) + BASE_ROW_SIZE, 4, err);
    out->rows.row_size = row_size ? get_be32(row_size) : 0;
    return row_size != NULL;
}

struct myisam_block myisam_block_at(const uint8_t *bytes)
{
    if (bytes[0] >= COUNT_OF(block_kinds))
        return (struct myisam_block){0};
    const struct block_kind *kind = &block_kinds[bytes[0]];
    const uint8_t *length = bytes + kind->length_at;
    struct myisam_block block = {
        .header_size = kind->header_size,
        .data_size = get_be32(length) >> (32 - 8 * kind->length_size),
        .starts_row = kind->starts_row,
        .goes_on = kind->header_size > sizeof block.next,
    };
    if (block.goes_on)
        block.next = get_be64(bytes + kind->header_size - sizeof block.next);
    uint64_t size = (uint64_t)block.header_size + block.data_size +
                    (kind->padded ? length[kind->length_size] : 0U);
    block.size = size >= MYISAM_BLOCK_SIZE_MIN && size % BLOCK_ALIGNMENT == 0 ? size : 0;
    return block;
}

bool myisam_check_rows(struct table_file *data, const struct stated_rows *rows, struct error *err)
{
    if (!table_file_need_size(data, rows->file_size, err))
        return false;
    bool fixed = rows->format == ROWS_FIXED;
    if (!data->full || (!fixed && rows->format != ROWS_DYNAMIC))
        return true;

    uint64_t count = 0;
    for (uint64_t at = 0, size; at < rows->file_size; at += size) {
        const uint8_t *bytes = table_file_at(data, at, fixed ? 1 : MYISAM_BLOCK_SIZE_MIN, err);
        if (!bytes)
            return false;
        /* A deleted fixed row begins with 0. */
        struct myisam_block block = {.size = rows->row_size, .starts_row = bytes[0] != 0};
        if (!fixed)
            block = myisam_block_at(bytes);
        size = block.size;
        if (size == 0 || size > rows->file_size - at)
            return table_file_damaged(err, "what is at byte %" PRIu64 " is not a row", at);
        count += block.starts_row;
    }
    return count == rows->count ||
           table_file_damaged(err, "it holds %" PRIu64 " rows, but its index file counts %" PRIu64,
                              count, rows->count);
}
