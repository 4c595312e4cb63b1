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
    return ((const struct zip_rec *)a)->origin - ((const struct zip_rec *)b)->origin;
}

/* Heap numbers are not stored: they follow the order of the origins. */
static bool number_recs(struct unpacker *unpacker)
{
    struct zip_page *zip = unpacker->zip;
    struct index_page *frame = &unpacker->frame;
    zip->rec_count = index_heap_count(frame) - HEAP_FIRST_REC;
    unpacker->live_count = index_get(frame, INDEX_AT_REC_COUNT);
    if (zip->rec_count > ZIP_RECS_MAX || unpacker->live_count > zip->rec_count ||
        INDEX_HEADER_END + zip->rec_count * ENTRY_SIZE > unpacker->size)
        return false;
    unpacker->body_limit = unpacker->size - INDEX_HEADER_END - zip->rec_count * ENTRY_SIZE;

    for (uint32_t i = 0; i < zip->rec_count; i++)
        zip->recs[i] = (struct zip_rec){(uint16_t)(entry_at(unpacker, i) & ENTRY_ORIGIN_MASK),
                                        i < unpacker->live_count};
    qsort(zip->recs, zip->rec_count, sizeof *zip->recs, compare_origins);

    unsigned status = index_get(frame, INDEX_AT_LEVEL) == 0 ? REC_LEAF : REC_NODE;
    uint32_t below = frame->heap_start;
    for (uint32_t i = 0; i < zip->rec_count; i++) {
        uint32_t rec = zip->recs[i].origin;
        if (rec < below + COMPACT_FIXED_SIZE || rec > frame->heap_top)
            return false;
        rec_set_heap_number(frame, rec, HEAP_FIRST_REC + i, status);
        below = rec;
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

static bool read_logged_rec(struct unpacker *unpacker, uint32_t rec, struct transfer *transfer)
{
    struct header_bytes header = {transfer->packed, 1, (uint32_t)transfer->left};
    struct rec_fields fields;
    struct cut_outs cut_outs;
    return fields_from_header(&unpacker->zip->layout, rec_low_bits(&unpacker->frame, rec), 0,
                              header, &fields) &&
           index_holds(&unpacker->frame, rec, fields.size) &&
           zip_cut_outs_of_fields(unpacker->zip, rec, &fields, &cut_outs) &&
           zip_transfer_rec(transfer, rec, &cut_outs);
}

static bool zero_rec(struct unpacker *unpacker, uint32_t rec)
{
    struct rec_size size;
    if (!size_of_rec(&unpacker->frame, &unpacker->zip->layout, rec, &size))
        return false;
    memset(unpacker->frame.bytes + rec, 0, size.data);
    return true;
}

/* An entry begins with twice its record's heap number less one. An odd number means: zero the
 * record. */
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
        uint32_t index = (number >> 1) + 1 - HEAP_FIRST_REC;
        if (size == 0 || index >= zip->rec_count)
            return false;
        log.packed += size;
        log.left -= size;
        uint32_t rec = zip->recs[index].origin;
        if (!(number & 1 ? zero_rec(unpacker, rec) : read_logged_rec(unpacker, rec, &log)))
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
    uint32_t used = zip->rec_count * zip->column_size;
    if (used > room)
        return false;

    for (uint32_t i = 0; i < zip->rec_count; i++) {
        struct cut_outs cut_outs;
        if (!zip_cut_outs(zip, &unpacker->frame, zip->recs[i].origin, &cut_outs))
            return false;
        memcpy(zip->frame + cut_outs.ranges[0].start, columns - (size_t)(i + 1) * zip->column_size,
               zip->column_size);
        for (unsigned blob = 1; blob < cut_outs.count; blob++) {
            uint8_t *pointer = zip->frame + cut_outs.ranges[blob].start;
            if (!zip->recs[i].live) {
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
    rec_set_owned(frame, owner, size);
    return true;
}

static bool link_live_recs(struct unpacker *unpacker)
{
    struct index_page *frame = &unpacker->frame;
    uint32_t previous = frame->infimum;
    uint32_t slot = 0;
    unsigned group_size = 0;
    slot_set(frame, slot++, previous);
    for (uint32_t i = 0; i < unpacker->live_count; i++) {
        unsigned entry = entry_at(unpacker, i);
        uint32_t rec = entry & ENTRY_ORIGIN_MASK;
        rec_set_link(frame, previous, rec);
        *rec_flags(frame, rec) = entry & ENTRY_DELETED ? REC_INFO_DELETED : 0;
        previous = rec;
        group_size++;
        if (entry & ENTRY_OWNER) {
            if (!close_group(frame, slot++, rec, group_size))
                return false;
            group_size = 0;
        }
    }
    rec_set_link(frame, previous, frame->supremum);
    return close_group(frame, slot, frame->supremum, group_size + 1) &&
           slot + 1 == frame->slot_count;
}

static bool link_free_recs(struct unpacker *unpacker)
{
    uint32_t next = REC_NONE;
    for (uint32_t i = unpacker->zip->rec_count; i-- > unpacker->live_count;) {
        uint32_t rec = entry_at(unpacker, i) & ENTRY_ORIGIN_MASK;
        rec_set_link(&unpacker->frame, rec, next);
        next = rec;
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
    index_write_end_recs(zip->frame, true);

    struct unpacker unpacker = {.zip = zip, .page = page, .size = size};
    zip->unpacked = zip_open_frame(zip, &unpacker.frame) && number_recs(&unpacker) &&
                    read_stream(&unpacker) && read_log(&unpacker) && read_cut_outs(&unpacker) &&
                    link_live_recs(&unpacker) && link_free_recs(&unpacker);
    return zip->unpacked;
}
