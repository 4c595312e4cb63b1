#include "tables/fresh/long_value.h"

#include <zlib.h>

enum { BLOB_AT_SIZE = 38, BLOB_AT_NEXT = 42, BLOB_AT_DATA = 46 };
enum { POINTER_AT_PAGE = 4, POINTER_AT_OFFSET = 8, POINTER_AT_SIZE = 12 };

static void start_page(struct blob_writer *blob, uint32_t number)
{
    const struct space_format *format = &blob->space->format;
    unsigned zip_type = number == blob->first ? PAGE_TYPE_ZIP_BLOB_FIRST : PAGE_TYPE_ZIP_BLOB;
    memset(blob->page, 0, format->physical_size);
    put_be16(blob->page + PAGE_AT_TYPE, format->zip ? zip_type : PAGE_TYPE_BLOB);
    put_be32(blob->page + PAGE_AT_PREVIOUS, PAGE_NONE);
    put_be32(blob->page + PAGE_AT_NEXT, PAGE_NONE);
    blob->number = number;
    blob->end = format->zip ? PAGE_AT_BODY : BLOB_AT_DATA;
}

static bool write_page(struct blob_writer *blob, uint32_t next, struct error *err)
{
    if (blob->space->format.zip) {
        put_be32(blob->page + PAGE_AT_NEXT, next);
    } else {
        put_be32(blob->page + BLOB_AT_SIZE, blob->end - BLOB_AT_DATA);
        put_be32(blob->page + BLOB_AT_NEXT, next);
    }
    return fresh_page_write(blob->space, blob->number, blob->page, err);
}

static uint32_t room_left(const struct blob_writer *blob)
{
    const struct space_format *format = &blob->space->format;
    return format->physical_size - (format->zip ? 0 : PAGE_TRAILER_SIZE) - blob->end;
}

/* Only when there is more to write, so that no chain ends in an empty page. */
static bool make_room(struct blob_writer *blob, struct error *err)
{
    uint32_t next;
    if (room_left(blob))
        return true;
    if (!fresh_page_take(blob->space, leaf_segment(0), &next, err) || !write_page(blob, next, err))
        return false;
    start_page(blob, next);
    return true;
}

static bool start_stream(struct blob_writer *blob)
{
    if (blob->stream)
        return deflateReset(blob->stream) == Z_OK;
    blob->stream = calloc(1, sizeof *blob->stream);
    return blob->stream && deflateInit(blob->stream, Z_DEFAULT_COMPRESSION) == Z_OK;
}

bool blob_begin(struct blob_writer *blob, struct error *err)
{
    const struct space_format *format = &blob->space->format;
    if (!blob->page)
        blob->page = malloc(format->physical_size);
    if (!blob->page || (format->zip && !start_stream(blob)))
        return error_no_memory(err);
    if (!fresh_page_take(blob->space, leaf_segment(0), &blob->first, err))
        return false;
    blob->size = 0;
    start_page(blob, blob->first);
    return true;
}

static bool add_deflated(struct blob_writer *blob, const uint8_t *bytes, uint32_t size, int flush,
                         struct error *err)
{
    z_stream *stream = blob->stream;
    stream->next_in = library_input(bytes);
    stream->avail_in = size;
    int status = Z_OK;
    while (status == Z_OK && (stream->avail_in || flush == Z_FINISH)) {
        if (!make_room(blob, err))
            return false;
        stream->next_out = blob->page + blob->end;
        stream->avail_out = room_left(blob);
        status = deflate(stream, flush);
        blob->end = (uint32_t)(stream->next_out - blob->page);
    }
    return status == Z_OK || status == Z_STREAM_END ||
           error_set(err, CODE_IO, "zlib failed with status %d", status);
}

bool blob_add(struct blob_writer *blob, const uint8_t *bytes, uint32_t size, struct error *err)
{
    blob->size += size;
    if (blob->space->format.zip)
        return add_deflated(blob, bytes, size, Z_NO_FLUSH, err);
    while (size) {
        if (!make_room(blob, err))
            return false;
        uint32_t part = (uint32_t)min_u64(size, room_left(blob));
        memcpy(blob->page + blob->end, bytes, part);
        blob->end += part;
        bytes += part;
        size -= part;
    }
    return true;
}

bool blob_end(struct blob_writer *blob, uint8_t pointer[BLOB_POINTER_SIZE], struct error *err)
{
    const struct space_format *format = &blob->space->format;
    put_be32(pointer, format->id);
    put_be32(pointer + POINTER_AT_PAGE, blob->first);
    put_be32(pointer + POINTER_AT_OFFSET, format->zip ? PAGE_AT_NEXT : BLOB_AT_SIZE);
    put_be64(pointer + POINTER_AT_SIZE, blob->size);
    return (!format->zip || add_deflated(blob, NULL, 0, Z_FINISH, err)) &&
           write_page(blob, PAGE_NONE, err);
}

void blob_close(struct blob_writer *blob)
{
    if (blob->stream)
        deflateEnd(blob->stream);
    free(blob->stream);
    free(blob->page);
    *blob = (struct blob_writer){0};
}
