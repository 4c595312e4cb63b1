/* From a compressed page to its frame. */
#define ZLIB_CONST
#include <stdlib.h>
#include <zlib.h>

#include "innodb/record/page_directory.h"
#include "innodb/record/zip_parts.h"

struct unpacker {
    struct zip_page *zip;
    struct index_page frame;
    const uint8_t *page;
    uint32_t size;
    uint32_t live_count;
    uint32_t body_limit; /* of the stream and the log with its zero, as the entries leave room */
};

static unsigned entry_at(const struct unpacker *unpacker, uint32_t index)
{
    return get_be16(unpacker->page + unpacker->size - (size_t)(index + 1) * ENTRY_SIZE);
}

static int compare_origins(const void *a, const void *b)
{
    return ((const struct zip_row *)a)->origin - ((const struct zip_row *)b)->origin;
}

/* Heap numbers are not stored: they follow the order of the origins. */
static bool number_rows(struct unpacker *unpacker)
{
    struct zip_page *zip = unpacker->zip;
    struct index_page *frame = &unpacker->frame;
    zip->row_count = index_heap_count(frame) - HEAP_FIRST_ROW;
    unpacker->live_count = index_get(frame, INDEX_AT_ROW_COUNT);
    if (zip->row_count > ZIP_ROWS_MAX || unpacker->live_count > zip->row_count ||
        INDEX_HEADER_END + zip->row_count * ENTRY_SIZE > unpacker->size)
        return false;
    unpacker->body_limit = unpacker->size - INDEX_HEADER_END - zip->row_count * ENTRY_SIZE;

    for (uint32_t i = 0; i < zip->row_count; i++)
        zip->rows[i] = (struct zip_row){(uint16_t)(entry_at(unpacker, i) & ENTRY_ORIGIN_MASK),
                                        i < unpacker->live_count};
    qsort(zip->rows, zip->row_count, sizeof *zip->rows, compare_origins);

    unsigned status = index_get(frame, INDEX_AT_LEVEL) == 0 ? ROW_LEAF : ROW_NODE;
    uint32_t below = frame->heap_start;
    for (uint32_t i = 0; i < zip->row_count; i++) {
        uint32_t row = zip->rows[i].origin;
        if (row < below + COMPACT_FIXED_SIZE || row > frame->heap_top)
            return false;
        row_set_heap_number(frame, row, HEAP_FIRST_ROW + i, status);
        below = row;
    }
    return true;
}

static bool inflate_parts(struct zip_page *zip, z_stream *stream, size_t *heap_size, int *status)
{
    /* The first call stops after zlib's header, the second after the description's one block. */
    stream->next_out = zip->description;
    stream->avail_out = sizeof zip->description;
    for (int call = 0; call < 2; call++) {
        *status = inflate(stream, Z_BLOCK);
        if (*status != Z_OK)
            return false;
    }
    zip->description_size = (uint32_t)stream->total_out;

    stream->next_out = zip->heap;
    stream->avail_out = sizeof zip->heap;
    *status = inflate(stream, Z_FINISH);
    *heap_size = stream->total_out - zip->description_size;
    zip->body_size = (uint32_t)stream->total_in;
    return *status == Z_STREAM_END;
}

static bool read_stream(struct unpacker *unpacker)
{
    struct zip_page *zip = unpacker->zip;
    memcpy(zip->body, unpacker->page + INDEX_HEADER_END, unpacker->body_limit);
    z_stream stream = {.next_in = zip->body, .avail_in = unpacker->body_limit};
    struct transfer transfer = {.frame = zip->frame, .packed = zip->heap, .to_frame = true};
    int status = inflateInit(&stream);
    bool inflated = status == Z_OK && inflate_parts(zip, &stream, &transfer.left, &status);
    inflateEnd(&stream);
    zip->out_of_memory = status == Z_MEM_ERROR;
    return inflated && zip_read_description(zip) &&
           zip_transfer_heap(zip, &unpacker->frame, &transfer);
}

static bool read_logged_row(struct unpacker *unpacker, uint32_t row, struct transfer *transfer)
{
    struct header_bytes header = {transfer->packed, 1, (uint32_t)transfer->left};
    struct row_fields fields;
    struct cut_outs cut_outs;
    return fields_from_header(&unpacker->zip->layout, row_low_bits(&unpacker->frame, row), 0,
                              header, &fields) &&
           index_holds(&unpacker->frame, row, fields.size) &&
           zip_cut_outs_of_fields(unpacker->zip, row, &fields, &cut_outs) &&
           zip_transfer_row(transfer, row, &cut_outs);
}

static bool zero_row(struct unpacker *unpacker, uint32_t row)
{
    struct row_size size;
    if (!size_of_row(&unpacker->frame, &unpacker->zip->layout, row, &size))
        return false;
    memset(unpacker->frame.bytes + row, 0, size.data);
    return true;
}

/* An entry begins with twice its row's heap number less one. An odd number means: zero the row. */
static bool read_log(struct unpacker *unpacker)
{
    struct zip_page *zip = unpacker->zip;
    struct transfer log = {.frame = zip->frame,
                           .packed = zip->body + zip->body_size,
                           .left = unpacker->body_limit - zip->body_size,
                           .to_frame = true};
    while (log.left > 0 && *log.packed != 0) {
        unsigned number = 0;
        unsigned size = zip_read_number(log.packed, log.left, &number);
        uint32_t index = (number >> 1) + 1 - HEAP_FIRST_ROW;
        if (size == 0 || index >= zip->row_count)
            return false;
        log.packed += size;
        log.left -= size;
        uint32_t row = zip->rows[index].origin;
        if (!(number & 1 ? zero_row(unpacker, row) : read_logged_row(unpacker, row, &log)))
            return false;
    }
    zip->body_size = (uint32_t)(log.packed - zip->body);
    return log.left > 0;
}

static bool read_cut_outs(struct unpacker *unpacker)
{
    struct zip_page *zip = unpacker->zip;
    if (zip->column_size == 0)
        return true;
    const uint8_t *columns = unpacker->page + INDEX_HEADER_END + unpacker->body_limit;
    uint32_t room = unpacker->body_limit - zip->body_size - 1;
    uint32_t used = zip->row_count * zip->column_size;
    if (used > room)
        return false;

    for (uint32_t i = 0; i < zip->row_count; i++) {
        struct cut_outs cut_outs;
        if (!zip_cut_outs(zip, &unpacker->frame, zip->rows[i].origin, &cut_outs))
            return false;
        memcpy(zip->frame + cut_outs.ranges[0].start, columns - (size_t)(i + 1) * zip->column_size,
               zip->column_size);
        for (unsigned blob = 1; blob < cut_outs.count; blob++) {
            uint8_t *pointer = zip->frame + cut_outs.ranges[blob].start;
            if (!zip->rows[i].live) {
                memset(pointer, 0, BLOB_POINTER_SIZE);
                continue;
            }
            used += BLOB_POINTER_SIZE;
            if (used > room)
                return false;
            memcpy(pointer, columns - used, BLOB_POINTER_SIZE);
        }
    }
    return true;
}

static bool close_group(struct index_page *frame, uint32_t slot, uint32_t owner, unsigned size)
{
    if (slot >= frame->slot_count || size > GROUP_MAX)
        return false;
    slot_set(frame, slot, owner);
    row_set_owned(frame, owner, size);
    return true;
}

static bool link_live_rows(struct unpacker *unpacker)
{
    struct index_page *frame = &unpacker->frame;
    uint32_t previous = frame->infimum;
    uint32_t slot = 0;
    unsigned group_size = 0;
    slot_set(frame, slot++, previous);
    for (uint32_t i = 0; i < unpacker->live_count; i++) {
        unsigned entry = entry_at(unpacker, i);
        uint32_t row = entry & ENTRY_ORIGIN_MASK;
        row_set_link(frame, previous, row);
        *row_flags(frame, row) = entry & ENTRY_DELETED ? ROW_INFO_DELETED : 0;
        previous = row;
        group_size++;
        if (entry & ENTRY_OWNER) {
            if (!close_group(frame, slot++, row, group_size))
                return false;
            group_size = 0;
        }
    }
    row_set_link(frame, previous, frame->supremum);
    return close_group(frame, slot, frame->supremum, group_size + 1) &&
           slot + 1 == frame->slot_count;
}

static bool link_free_rows(struct unpacker *unpacker)
{
    uint32_t next = ROW_NONE;
    for (uint32_t i = unpacker->zip->row_count; i-- > unpacker->live_count;) {
        uint32_t row = entry_at(unpacker, i) & ENTRY_ORIGIN_MASK;
        row_set_link(&unpacker->frame, row, next);
        next = row;
    }
    return next == index_get(&unpacker->frame, INDEX_AT_FREE);
}

bool zip_unpack(struct zip_page *zip, const uint8_t *page, uint32_t size, uint32_t frame_size)
{
    zip->out_of_memory = false;
    if (frame_size > ZIP_FRAME_MAX || size > frame_size)
        return false;
    zip->frame_size = frame_size;
    memcpy(zip->frame, page, INDEX_HEADER_END);
    memset(zip->frame + INDEX_HEADER_END, 0, frame_size - INDEX_HEADER_END);
    index_write_end_rows(zip->frame, true);

    struct unpacker unpacker = {.zip = zip, .page = page, .size = size};
    zip->unpacked = zip_open_frame(zip, &unpacker.frame) && number_rows(&unpacker) &&
                    read_stream(&unpacker) && read_log(&unpacker) && read_cut_outs(&unpacker) &&
                    link_live_rows(&unpacker) && link_free_rows(&unpacker);
    return zip->unpacked;
}
