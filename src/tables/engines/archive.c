#include "tables/engines/archive.h"

#include <inttypes.h>
#define ZLIB_CONST
#include <zlib.h>

#include "support/crc.h"

enum {
    AT_START = 21,
    AT_END = 45,
    AT_OPEN = 77,
    HEADER_SIZE = 78,
    GZIP_FIRST_BYTE = 0x1F, /* MySQL 5.0 wrote a plain gzip file */
    TRAILER_SIZE = 8,
};

static bool check_stream(struct table_file *file, z_stream *stream, uint64_t *at, struct error *err)
{
    uint8_t rows[16 * KIB];
    uint64_t start = *at;
    uint32_t crc = 0;
    int status = inflateReset(stream);
    for (stream->avail_in = 0; status == Z_OK;) {
        size_t size = stream->avail_in;
        if (size == 0 && !(stream->next_in = table_file_from(file, *at, &size, err)))
            return false;
        stream->avail_in = (uInt)size;
        stream->next_out = rows;
        stream->avail_out = sizeof rows;
        status = inflate(stream, Z_NO_FLUSH);
        *at += size - stream->avail_in;
        crc = crc32_zlib(crc, rows, sizeof rows - stream->avail_out);
    }
    if (status == Z_MEM_ERROR)
        return error_no_memory(err);
    if (status != Z_STREAM_END)
        return table_file_damaged(err, "the rows from byte %" PRIu64 " on do not unpack", start);

    const uint8_t *trailer = table_file_at(file, *at, TRAILER_SIZE, err);
    *at += TRAILER_SIZE;
    return trailer && (get_le32(trailer) == crc ||
                       table_file_damaged(
                           err, "the rows from byte %" PRIu64 " on fail their checksum", start));
}

bool archive_check(struct table_file *file, struct error *err)
{
    const uint8_t *head = table_file_at(file, 0, 1, err);
    if (head && head[0] == GZIP_FIRST_BYTE)
        return true;
    if (!(head = table_file_head(file, "\xFE\x03", HEADER_SIZE, err)))
        return false;
    uint64_t at = get_le64(head + AT_START);
    uint64_t end = head[AT_OPEN] ? at : get_le64(head + AT_END);
    if (!table_file_need_size(file, max_u64(at, end), err))
        return false;
    if (!file->full)
        return true;

    /* Each time that the server closes the table, it ends a stream. */
    z_stream stream = {0};
    bool ok = inflateInit2(&stream, -MAX_WBITS) == Z_OK || error_no_memory(err);
    while (ok && at < end)
        ok = check_stream(file, &stream, &at, err);
    inflateEnd(&stream);
    return ok;
}
