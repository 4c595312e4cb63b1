/* Values that are too long for their record, and lie on pages of their own. */
#pragma once

#include "tables/btree.h"
#include "tables/rows/schema.h"

enum { BLOB_POINTER_AT_PAGE = 4, BLOB_POINTER_AT_VERSION = 8, BLOB_POINTER_AT_LENGTH = 16 };

/* Bytes that a small update of MySQL 8's JSON overwrote in place. The newest comes first. */
struct value_patch {
    struct value_patch *next;
    uint32_t version; /* that the value had at the time */
    uint32_t offset;
    uint32_t size;
    uint8_t bytes[];
};

/* False if the record lacks the field, or it is too short for the pointer that it claims. */
static inline bool stored_value_of_field(const struct record *record, unsigned number,
                                         struct stored_value *out)
{
    if (number >= record->fields.count)
        return false;
    struct field field = record->fields.fields[number];
    const uint8_t *bytes = record->page.bytes + record->origin + field.start;
    *out = (struct stored_value){bytes, field.null ? 0 : field.size, field.null, NULL, NULL};
    if (!field.external)
        return true;
    if (out->size < BLOB_POINTER_SIZE)
        return false;
    out->size -= BLOB_POINTER_SIZE;
    out->pointer = bytes + out->size;
    return true;
}

/* The length of the whole value, long or not. */
static inline uint64_t stored_value_size(const struct stored_value *value)
{
    return (uint64_t)value->size +
           (value->pointer ? get_be32(value->pointer + BLOB_POINTER_AT_LENGTH) : 0);
}

/* A piece is never empty, has at most PAGE_SIZE_MAX bytes, and may end within a character. */
typedef bool value_piece_visit(void *context, const uint8_t *bytes, size_t size, struct error *err);

/* Gives any value in pieces, which add up to stored_value_size(). It may be called again for the
 * same value. `visit` may be NULL, to test the pages only. Fails with CODE_ROWS_DAMAGED or
 * CODE_KEY_MISSING, perhaps after some pieces. */
bool stored_value_read(struct view_reader *reader, const struct space *space,
                       const struct stored_value *value, value_piece_visit *visit, void *context,
                       struct error *err);

/* Copies the first `size` bytes, which must not be more than the value has. */
bool stored_value_copy(struct view_reader *reader, const struct space *space,
                       const struct stored_value *value, uint8_t *out, size_t size,
                       struct error *err);

/* What the test of a value needs of a page that has only plain bytes of it. */
struct long_part {
    uint32_t next;
    uint16_t size;
    uint16_t type; /* 0 if it is no such page */
};

/* From the head of any page in use. `needs_page` is set if a test would have to read all of it. */
struct long_part long_part_of(const struct space_format *format, const uint8_t *head,
                              bool *needs_page);

/* Tests the pages behind a pointer. It reads none that `parts` describes, which may be NULL or else
 * has an entry for each page of the space. */
bool long_value_test(struct view_reader *reader, const struct space *space, const uint8_t *pointer,
                     const struct long_part *parts, struct error *err);
