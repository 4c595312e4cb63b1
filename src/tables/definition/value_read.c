/* Stored values in the server's form. */
#define ZLIB_CONST
#include <zlib.h>

#include "tables/definition/formats.h"

enum {
    METHOD_ZLIB = 8, /* in the high half of a COMPRESSED value's first byte */
    HEADER_RAW = 8,
    HEADER_LENGTH_SIZE = 7,
    EXPANDED_PIECE_SIZE = 16 * KIB,
};

struct expansion {
    value_piece_visit *visit;
    void *context;
    uint8_t header[1 + HEADER_LENGTH_SIZE];
    size_t header_size; /* so far */
    bool begun;
    bool ended;
    uint64_t left; /* of the plain value */
    z_stream stream;
};

static bool cannot_expand(struct error *err)
{
    return error_set(err, CODE_ROWS_DAMAGED, "a COMPRESSED value cannot be expanded");
}

static bool begin_stream(struct expansion *expansion, struct error *err)
{
    if (expansion->header[0] >> 4 != METHOD_ZLIB)
        return error_set(err, CODE_UNSUPPORTED, "compression method %d is not known",
                         expansion->header[0] >> 4);
    expansion->left = get_be_sized(expansion->header + 1, expansion->header_size - 1);
    int window = expansion->header[0] & HEADER_RAW ? -MAX_WBITS : MAX_WBITS;
    expansion->begun = inflateInit2(&expansion->stream, window) == Z_OK;
    return expansion->begun || error_no_memory(err);
}

static bool expand_piece(void *context, const uint8_t *bytes, size_t size, struct error *err)
{
    struct expansion *expansion = context;
    for (; size && expansion->header_size <= (expansion->header[0] & HEADER_LENGTH_SIZE); size--)
        expansion->header[expansion->header_size++] = *bytes++;
    if (size == 0)
        return true;
    if (expansion->header[0] == 0)
        return expansion->visit(expansion->context, bytes, size, err);
    if (!expansion->begun && !begin_stream(expansion, err))
        return false;

    z_stream *stream = &expansion->stream;
    stream->next_in = bytes;
    stream->avail_in = (uInt)size;
    while (!expansion->ended && (stream->avail_in || !stream->avail_out)) {
        uint8_t plain[EXPANDED_PIECE_SIZE];
        stream->next_out = plain;
        stream->avail_out = sizeof plain;
        int result = inflate(stream, Z_NO_FLUSH);
        size_t made = sizeof plain - stream->avail_out;
        stream->next_out = NULL;
        expansion->ended = result == Z_STREAM_END;
        if ((result != Z_OK && result != Z_BUF_ERROR && !expansion->ended) ||
            made > expansion->left)
            return cannot_expand(err);
        expansion->left -= made;
        if (made && !expansion->visit(expansion->context, plain, made, err))
            return false;
    }
    return !stream->avail_in || cannot_expand(err);
}

/* A column's default comes with no reader. */
static bool read_stored(struct view_reader *reader, const struct space *space,
                        const struct stored_value *value, value_piece_visit *visit, void *context,
                        struct error *err)
{
    if (value->pointer || value->patches)
        return stored_value_read(reader, space, value, visit, context, err);
    return !value->size || visit(context, value->bytes, value->size, err);
}

bool value_read(struct view_reader *reader, const struct space *space, const struct column *column,
                const struct stored_value *value, value_piece_visit *visit, void *context,
                struct error *err)
{
    if (column->size && stored_value_size(value) != column->size)
        return error_set(err, CODE_ROWS_DAMAGED, "a value does not have the size of its type");
    if (column_is_stored_as_integer(column) && !value->pointer) {
        uint8_t turned[sizeof(uint64_t)];
        put_le64(turned, get_be_sized(value->bytes, value->size));
        turned[value->size - 1] ^= column->is_unsigned ? 0 : 0x80;
        return visit(context, turned, value->size, err);
    }
    if (!column->compressed)
        return read_stored(reader, space, value, visit, context, err);

    struct expansion expansion = {.visit = visit, .context = context};
    bool ok = read_stored(reader, space, value, expand_piece, &expansion, err);
    if (expansion.begun)
        inflateEnd(&expansion.stream);
    return ok &&
           (!expansion.header[0] || (expansion.ended && !expansion.left) || cannot_expand(err));
}
