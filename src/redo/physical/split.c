/* Cuts an mtr of physical records into pieces and file records. */
#include "redo/physical/physical.h"
#include "redo/pieces.h"

enum file_record_type {
    FILE_RECORD_CREATE = 0x00,
    FILE_RECORD_DELETE = 0x10,
    FILE_RECORD_RENAME = 0x20,
    FILE_RECORD_MODIFY = 0x30,
    FILE_RECORD_CHECKPOINT = 0x70,
};

/* What a record's flag means depends on the records before it. */
enum flag_meaning { FLAG_FILE_RECORD, FLAG_SAME_PAGE, FLAG_INVALID };

struct splitter {
    struct mtr_builder builder;
    const uint8_t *mtr;
    enum flag_meaning flag;
    uint32_t space;
    uint32_t page;
    uint32_t cursor;
};

static bool decode_rename(struct mtr_file_op *op)
{
    const uint8_t *separator = memchr(op->path, 0, op->path_size);
    if (!separator)
        return false;
    size_t old_size = (size_t)(separator - op->path);
    op->new_path = separator + 1;
    op->new_path_size = op->path_size - old_size - 1;
    op->path_size = old_size;
    return is_tablespace_path(op->new_path, op->new_path_size);
}

static bool decode_file_record(unsigned type, struct unread body, struct mtr_file_op *op)
{
    uint32_t page;
    if (!read_varint(&body, &op->space) || !read_varint(&body, &page) || page != 0)
        return false;
    if (type == FILE_RECORD_CHECKPOINT) {
        if (op->space != SPACE_SYSTEM || span_size(body) != sizeof op->value)
            return false;
        op->kind = FILE_OP_CHECKPOINT;
        op->value = get_be64(body.at);
        return true;
    }

    op->path = body.at;
    op->path_size = span_size(body);
    if (type == FILE_RECORD_CREATE)
        op->kind = FILE_OP_CREATE;
    else if (type == FILE_RECORD_DELETE)
        op->kind = FILE_OP_DELETE;
    else if (type == FILE_RECORD_MODIFY)
        op->kind = FILE_OP_NAME;
    else if (type == FILE_RECORD_RENAME && decode_rename(op))
        op->kind = FILE_OP_RENAME;
    else
        return false;
    return op->space != SPACE_SYSTEM && is_tablespace_path(op->path, op->path_size);
}

static enum mtr_status add_file_record(struct mtr_parts *parts, const uint8_t *mtr,
                                       const uint8_t *record, struct unread body, struct error *err)
{
    unsigned type = *record & RECORD_TYPE_MASK;
    bool is_padding = type == FILE_RECORD_CHECKPOINT && all_zero(body.at, span_size(body));
    if (is_padding)
        return MTR_WHOLE;
    struct mtr_file_op op = {0};
    if (!decode_file_record(type, body, &op))
        return mtr_bad_record(err, mtr, record);
    return vec_push(&parts->file_ops, op) ? MTR_WHOLE : mtr_no_memory(err);
}

static enum mtr_status add_shrink(struct mtr_parts *parts, uint32_t space, uint32_t pages,
                                  struct error *err)
{
    struct mtr_file_op op = {.kind = FILE_OP_SHRINK, .space = space, .value = pages};
    return vec_push(&parts->file_ops, op) ? MTR_WHOLE : mtr_no_memory(err);
}

/* A piece can begin only at a record that names its page and so resets the cursor. That makes each
 * piece self-contained. */
ALWAYS_INLINE enum mtr_status add_page_record(struct splitter *splitter, const uint8_t *record,
                                              struct unread body, struct error *err)
{
    if (!(*record & RECORD_FLAG)) {
        if (!read_varint(&body, &splitter->space) || !read_varint(&body, &splitter->page))
            return mtr_bad_record(err, splitter->mtr, record);
        splitter->cursor = 0;
        splitter->flag = FLAG_SAME_PAGE;
    }
    struct page_record decoded;
    if (splitter->flag != FLAG_SAME_PAGE ||
        !decode_page_record(*record, body, PAGE_SIZE_MAX, &splitter->cursor, &decoded) ||
        (decoded.operation <= OP_TRIM_PAGES && splitter->page < EXTENDED_FIRST_PAGE))
        return mtr_bad_record(err, splitter->mtr, record);

    struct mtr_piece piece = {splitter->space, splitter->page, (uint32_t)(record - splitter->mtr),
                              (uint32_t)(body.end - record), PIECE_CHANGE};
    if (decoded.operation == OP_TRIM_PAGES) {
        splitter->flag = FLAG_INVALID;
        return add_shrink(splitter->builder.parts, splitter->space, splitter->page, err);
    }
    if (decoded.operation == OP_FREE_PAGE) {
        splitter->flag = FLAG_INVALID;
        piece.kind = PIECE_FREE;
    } else if (decoded.operation == OP_INIT_PAGE) {
        piece.kind = PIECE_INIT;
    }
    return mtr_builder_add(&splitter->builder, piece) ? MTR_WHOLE : mtr_no_memory(err);
}

ALWAYS_INLINE enum mtr_status add_record(struct splitter *splitter, struct unread *in,
                                         struct error *err)
{
    const uint8_t *record = in->at;
    struct unread body;
    enum mtr_status status = read_record(in, &body);
    if (status != MTR_WHOLE)
        return status == MTR_FAILED ? mtr_bad_record(err, splitter->mtr, record) : status;
    if (*record & RECORD_FLAG && splitter->flag == FLAG_FILE_RECORD)
        return add_file_record(splitter->builder.parts, splitter->mtr, record, body, err);
    return add_page_record(splitter, record, body, err);
}

enum mtr_status physical_split(const uint8_t *bytes, size_t available, struct mtr_parts *out,
                               size_t *size, struct error *err)
{
    if (available == 0)
        return MTR_INCOMPLETE;
    if (*bytes <= RECORD_TERMINATOR_MAX)
        return mtr_bad_record(err, bytes, bytes);

    struct splitter splitter = {.builder = mtr_builder_start(out), .mtr = bytes};
    struct unread in = {bytes, bytes + min_u64(available, UINT32_MAX)};
    enum mtr_status status;
    do {
        status = add_record(&splitter, &in, err);
        if (status == MTR_WHOLE && in.at == in.end)
            status = MTR_INCOMPLETE;
    } while (status == MTR_WHOLE && *in.at > RECORD_TERMINATOR_MAX);

    if (status == MTR_WHOLE)
        *size = (size_t)(in.at + 1 - bytes);
    return mtr_builder_finish(&splitter.builder, status);
}
