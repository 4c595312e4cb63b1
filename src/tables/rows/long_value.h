/* Values that are too long for their record, and lie on pages of their own. */
#pragma once

#include "tables/rows/schema.h"

enum { BLOB_POINTER_AT_LENGTH = 16 };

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
