/* From a frame to its compressed page. */
#include <zlib.h>

#include "innodb/record/zip_parts.h"

enum { SERVER_MEMORY_LEVEL = 9, ZIP_NUMBER_MAX_SIZE = 2 };

bool zip_log_rec(struct zip_page *zip, uint32_t rec)
{
    struct index_page frame;
    struct cut_outs cut_outs;
    if (!zip_open_frame(zip, &frame) || !zip_cut_outs(zip, &frame, rec, &cut_outs) ||
        rec_heap_number(&frame, rec) < HEAP_FIRST_REC ||
        zip->body_size + ZIP_NUMBER_MAX_SIZE > sizeof zip->body)
        return false;

    unsigned number = (rec_heap_number(&frame, rec) - 1) << 1;
    zip->body_size += zip_write_number(zip->body + zip->body_size, number, false);
    struct transfer log = {.frame = zip->frame,
                           .packed = zip->body + zip->body_size,
                           .left = sizeof zip->body - zip->body_size};
    if (!zip_transfer_rec(&log, rec, &cut_outs))
        return false;
    zip->body_size = (uint32_t)(log.packed - zip->body);
    return true;
}

bool zip_clear_rec(struct zip_page *zip, uint32_t rec)
{
    struct index_page frame;
    struct cut_outs cut_outs;
    if (!zip_open_frame(zip, &frame) || !zip_cut_outs(zip, &frame, rec, &cut_outs))
        return false;
    *rec_flags(&frame, rec) = 0;
    for (unsigned i = 0; i < cut_outs.count; i++)
        memset(zip->frame + cut_outs.ranges[i].start, 0, cut_outs.ranges[i].size);
    return true;
}

/* Fails at a record that was met before, so no list can run in a circle. */
static bool collect_list(struct zip_page *zip, const struct index_page *frame, uint32_t rec,
                         bool live, uint32_t *count)
{
    uint32_t end = live ? frame->supremum : REC_NONE;
    for (*count = 0; rec != end; rec = rec_link(frame, rec), ++*count) {
        if (!index_has_user_rec(frame, rec))
            return false;
        uint32_t index = rec_heap_number(frame, rec) - HEAP_FIRST_REC;
        if (index >= zip->rec_count || zip->recs[index].origin != REC_NONE)
            return false;
        zip->recs[index] = (struct zip_rec){(uint16_t)rec, live};
    }
    return true;
}

/* Opens the frame, and checks that its two lists hold each record of the heap once. */
static bool collect_recs(struct zip_page *zip, struct index_page *frame)
{
    if (!zip_open_frame(zip, frame))
        return false;
    zip->rec_count = index_heap_count(frame) - HEAP_FIRST_REC;
    if (zip->rec_count > ZIP_RECS_MAX)
        return false;
    memset(zip->recs, 0, zip->rec_count * sizeof *zip->recs);
    uint32_t live_count, free_count;
    return collect_list(zip, frame, rec_link(frame, frame->infimum), true, &live_count) &&
           collect_list(zip, frame, index_get(frame, INDEX_AT_FREE), false, &free_count) &&
           live_count == index_get(frame, INDEX_AT_REC_COUNT) &&
           live_count + free_count == zip->rec_count;
}

static int deflate_part(z_stream *stream, uint8_t *bytes, size_t size, int flush)
{
    stream->next_in = bytes;
    stream->avail_in = (uInt)size;
    return deflate(stream, flush);
}

bool zip_compress(struct zip_page *zip, int level)
{
    struct index_page frame;
    struct transfer heap = {.frame = zip->frame, .packed = zip->heap, .left = sizeof zip->heap};
    if (!collect_recs(zip, &frame) || !zip_transfer_heap(zip, &frame, &heap))
        return false;

    z_stream stream = {.next_out = zip->body, .avail_out = sizeof zip->body};
    int window_bits = __builtin_ctz(zip->frame_size);
    int status = deflateInit2(&stream, level, Z_DEFLATED, window_bits, SERVER_MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY);
    if (status == Z_OK)
        status = deflate_part(&stream, zip->description, zip->description_size, Z_FULL_FLUSH);
    if (status == Z_OK)
        status = deflate_part(&stream, zip->heap, sizeof zip->heap - heap.left, Z_FINISH);
    zip->body_size = (uint32_t)stream.total_out;
    deflateEnd(&stream);
    zip->out_of_memory = status == Z_MEM_ERROR;
    return status == Z_STREAM_END;
}

/* Grows downwards from the end of the page. */
struct trailer {
    uint8_t *page;
    uint32_t start;
};

static bool push(struct trailer *trailer, const uint8_t *bytes, uint32_t size)
{
    if (trailer->start < INDEX_HEADER_END + size)
        return false;
    trailer->start -= size;
    memcpy(trailer->page + trailer->start, bytes, size);
    return true;
}

static bool push_entries(struct trailer *trailer, const struct index_page *frame, uint32_t rec,
                         bool live)
{
    for (; rec != frame->supremum && rec != REC_NONE; rec = rec_link(frame, rec)) {
        uint32_t entry = rec;
        if (live && rec_owned(frame, rec) != 0)
            entry |= ENTRY_OWNER;
        if (live && *rec_flags(frame, rec) & REC_INFO_DELETED)
            entry |= ENTRY_DELETED;
        uint8_t bytes[ENTRY_SIZE];
        put_be16(bytes, entry);
        if (rec > ENTRY_ORIGIN_MASK || !push(trailer, bytes, sizeof bytes))
            return false;
    }
    return true;
}

/* Either the columns of all records, or the BLOB pointers of the live ones. */
static bool push_cut_outs(struct trailer *trailer, const struct zip_page *zip,
                          const struct index_page *frame, bool blobs)
{
    for (uint32_t i = 0; i < zip->rec_count && zip->column_size != 0; i++) {
        if (blobs && !zip->recs[i].live)
            continue;
        struct cut_outs cut_outs;
        if (!zip_cut_outs(zip, frame, zip->recs[i].origin, &cut_outs))
            return false;
        for (unsigned k = blobs ? 1 : 0; k < (blobs ? cut_outs.count : 1); k++) {
            if (!push(trailer, zip->frame + cut_outs.ranges[k].start, cut_outs.ranges[k].size))
                return false;
        }
    }
    return true;
}

bool zip_pack(struct zip_page *zip, uint8_t *page, uint32_t size)
{
    zip->unpacked = false;
    struct index_page frame;
    struct trailer trailer = {page, size};
    if (!collect_recs(zip, &frame) ||
        !push_entries(&trailer, &frame, rec_link(&frame, frame.infimum), true) ||
        !push_entries(&trailer, &frame, index_get(&frame, INDEX_AT_FREE), false) ||
        !push_cut_outs(&trailer, zip, &frame, false) || !push_cut_outs(&trailer, zip, &frame, true))
        return false;

    /* What fitted with the server's zlib may need a fresh start with this one. */
    uint32_t room = trailer.start - INDEX_HEADER_END;
    if (zip->body_size >= room &&
        (!zip_compress(zip, Z_BEST_COMPRESSION) || zip->body_size >= room))
        return false;
    memcpy(page, zip->frame, INDEX_HEADER_END);
    memcpy(page + INDEX_HEADER_END, zip->body, zip->body_size);
    memset(page + INDEX_HEADER_END + zip->body_size, 0, room - zip->body_size);
    return true;
}
