/* Decodes one physical record. Splitting and applying share this, and each runs it on every record
 * of the log, which is why all of it is inline. */
#pragma once

#include "redo/records.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* The first byte of a record */
enum {
    RECORD_FLAG = 0x80, /* a file record, or after a page record: the same page again */
    RECORD_TYPE_MASK = 0x70,
    RECORD_LENGTH_MASK = 0x0F,
    RECORD_TERMINATOR_MAX = 1,
};

enum record_type {
    TYPE_FREE_PAGE = 0x00,
    TYPE_INIT_PAGE = 0x10,
    TYPE_EXTENDED = 0x20,
    TYPE_WRITE = 0x30,
    TYPE_MEMSET = 0x40,
    TYPE_MEMMOVE = 0x50,
    TYPE_OPTION = 0x70,
};

/* What a page record does. The first are the subtypes of EXTENDED, with their own numbers. */
enum operation {
    OP_INIT_REDUNDANT,
    OP_INIT_DYNAMIC,
    OP_UNDO_INIT,
    OP_UNDO_APPEND,
    OP_INSERT_HEAP_REDUNDANT,
    OP_INSERT_REUSE_REDUNDANT,
    OP_INSERT_HEAP_DYNAMIC,
    OP_INSERT_REUSE_DYNAMIC,
    OP_DELETE_REDUNDANT,
    OP_DELETE_DYNAMIC,
    OP_TRIM_PAGES,
    OP_FREE_PAGE,
    OP_INIT_PAGE,
    OP_WRITE,
    OP_MEMSET,
    OP_MEMMOVE,
    OP_OPTION,
};

enum {
    RECORD_SIZE_MAX = PAGE_SIZE_MAX + 64, /* a whole page, and the numbers before it */
    WRITABLE_START = 8,                   /* no record touches the checksum or the page number */
    EXTENDED_FIRST_PAGE = 3,              /* the pages before it are never index or undo pages */
    UNDO_RECORD_MIN = 3,
};

/* Bytes that are still to be read. */
struct unread {
    const uint8_t *at;
    const uint8_t *end;
};

/* The arguments of an insert or a delete. */
struct rec_change {
    uint32_t previous;      /* the predecessor's distance from the infimum */
    uint32_t shift;         /* of the origin, from that of the free index record that is reused */
    uint32_t encoded;       /* info bits, and the form of the header */
    uint32_t header_length; /* insert: shared with the predecessor; delete: the variable header */
    uint32_t data_length;   /* insert: shared with the predecessor; delete: all the data */
};

struct page_record {
    enum operation operation;
    uint32_t target; /* these three are of WRITE, MEMSET and MEMMOVE */
    uint32_t length;
    uint32_t source;
    struct rec_change rec;
    struct unread literal; /* what follows the arguments */
};

ALWAYS_INLINE size_t span_size(struct unread span)
{
    return (size_t)(span.end - span.at);
}

/* Each longer form of a number starts where the shorter one ends. */
enum {
    VARINT_2_MIN = 1 << 7,
    VARINT_3_MIN = VARINT_2_MIN + (1 << 14),
    VARINT_4_MIN = VARINT_3_MIN + (1 << 21),
    VARINT_5_MIN = VARINT_4_MIN + (1 << 28),
};

ALWAYS_INLINE bool read_varint(struct unread *in, uint32_t *out)
{
    const uint8_t *at = in->at;
    size_t left = span_size(*in);
    if (left >= 1 && at[0] < 0x80) {
        *out = at[0];
        in->at += 1;
    } else if (left >= 2 && at[0] < 0xC0) {
        *out = VARINT_2_MIN + (get_be16(at) & 0x3FFFu);
        in->at += 2;
    } else if (left >= 3 && at[0] < 0xE0) {
        *out = VARINT_3_MIN + ((at[0] & 0x1Fu) << 16 | get_be16(at + 1));
        in->at += 3;
    } else if (left >= 4 && at[0] < 0xF0) {
        *out = VARINT_4_MIN + (get_be32(at) & 0x0FFFFFFFu);
        in->at += 4;
    } else if (left >= 5 && at[0] == 0xF0 && get_be32(at + 1) <= UINT32_MAX - VARINT_5_MIN) {
        *out = VARINT_5_MIN + get_be32(at + 1);
        in->at += 5;
    } else {
        return false;
    }
    return true;
}

/* A number that no page could hold is refused at once, so that sums of them cannot overflow. */
ALWAYS_INLINE bool read_bounded(struct unread *in, uint32_t *out)
{
    return read_varint(in, out) && *out <= 2 * PAGE_SIZE_MAX;
}

/* `origin` moved by a distance whose lowest bit is its sign. Too far down wraps to a huge value. */
ALWAYS_INLINE uint32_t move_by(uint32_t origin, uint32_t distance, uint32_t bias)
{
    return distance & 1 ? origin - (distance >> 1) - bias : origin + (distance >> 1) + bias;
}

/* Steps over the record at the start of `in`, which is not empty. `body` follows its length. */
ALWAYS_INLINE enum mtr_status read_record(struct unread *in, struct unread *body)
{
    uint32_t length = *in->at & RECORD_LENGTH_MASK;
    struct unread rest = {in->at + 1, in->end};
    if (length == 0) {
        if (!read_varint(&rest, &length))
            return span_size(rest) == 0 || *rest.at < 0xE0 ? MTR_INCOMPLETE : MTR_FAILED;
        if (length > RECORD_SIZE_MAX)
            return MTR_FAILED;
        length += RECORD_LENGTH_MASK;
    }
    if (length >= span_size(*in))
        return MTR_INCOMPLETE;
    in->at += 1 + length;
    *body = (struct unread){rest.at, in->at};
    return MTR_WHOLE;
}

ALWAYS_INLINE bool decode_extended(struct unread *body, struct page_record *out)
{
    if (span_size(*body) == 0 || *body->at > OP_TRIM_PAGES)
        return false;
    out->operation = (enum operation)body->at[0];
    body->at++;

    struct rec_change *rec = &out->rec;
    switch (out->operation) {
    case OP_UNDO_APPEND:
        return span_size(*body) >= UNDO_RECORD_MIN;
    case OP_INSERT_HEAP_REDUNDANT:
    case OP_INSERT_REUSE_REDUNDANT:
    case OP_INSERT_HEAP_DYNAMIC:
    case OP_INSERT_REUSE_DYNAMIC:
        return read_bounded(body, &rec->previous) &&
               (out->operation != OP_INSERT_REUSE_DYNAMIC || read_bounded(body, &rec->shift)) &&
               read_bounded(body, &rec->encoded) && read_bounded(body, &rec->header_length) &&
               read_bounded(body, &rec->data_length);
    case OP_DELETE_REDUNDANT:
        return read_bounded(body, &rec->previous) && span_size(*body) == 0;
    case OP_DELETE_DYNAMIC:
        return read_bounded(body, &rec->previous) && read_bounded(body, &rec->header_length) &&
               read_bounded(body, &rec->data_length) && span_size(*body) == 0;
    default:
        return span_size(*body) == 0;
    }
}

ALWAYS_INLINE bool is_writable(uint32_t start, uint32_t length, uint32_t page_size)
{
    return start >= WRITABLE_START && length > 0 && (uint64_t)start + length <= page_size;
}

ALWAYS_INLINE bool decode_range(enum record_type type, struct unread *body, uint32_t page_size,
                                uint32_t *cursor, struct page_record *out)
{
    uint32_t distance;
    if (!read_bounded(body, &distance))
        return false;
    out->target = *cursor + distance;

    if (type == TYPE_WRITE) {
        out->operation = OP_WRITE;
        out->length = (uint32_t)span_size(*body);
    } else if (type == TYPE_MEMSET) {
        out->operation = OP_MEMSET;
        if (!read_bounded(body, &out->length) || span_size(*body) == 0 ||
            span_size(*body) > out->length)
            return false;
    } else {
        out->operation = OP_MEMMOVE;
        if (!read_bounded(body, &out->length) || !read_bounded(body, &distance))
            return false;
        out->source = move_by(out->target, distance, 1);
        if (span_size(*body) != 0 || !is_writable(out->source, out->length, page_size))
            return false;
    }
    *cursor = out->target + out->length;
    return is_writable(out->target, out->length, page_size);
}

/* Decodes what follows the page's identity. Targets are stored as distances from `*cursor`, which
 * the caller sets to 0 at each record that names its page. False if the record is invalid on a
 * page of this size. */
ALWAYS_INLINE bool decode_page_record(uint8_t first_byte, struct unread body, uint32_t page_size,
                                      uint32_t *cursor, struct page_record *out)
{
    enum record_type type = (enum record_type)(first_byte & RECORD_TYPE_MASK);
    bool valid;
    *out = (struct page_record){.operation = OP_OPTION};
    switch (type) {
    case TYPE_WRITE:
    case TYPE_MEMSET:
    case TYPE_MEMMOVE:
        valid = decode_range(type, &body, page_size, cursor, out);
        break;
    case TYPE_EXTENDED:
        *cursor = PAGE_AT_TYPE;
        valid = decode_extended(&body, out);
        break;
    case TYPE_FREE_PAGE:
    case TYPE_INIT_PAGE:
        *cursor = PAGE_AT_TYPE;
        out->operation = type == TYPE_FREE_PAGE ? OP_FREE_PAGE : OP_INIT_PAGE;
        valid = !(first_byte & RECORD_FLAG) && span_size(body) == 0;
        break;
    default:
        valid = type == TYPE_OPTION;
    }
    out->literal = body;
    return valid;
}
