/* Finds the fields of a record. A redundant record describes itself; a compact one needs a layout.
 */
#pragma once

#include "innodb/record/index_page.h"

/* A field's code in a layout: one flag, and a fixed length or one of two kinds of variable one. */
enum {
    FIELD_CODE_SIZE = 2,
    FIELD_NOT_NULL = 0x8000,
    FIELD_LENGTH_MASK = 0x7FFF,
    FIELD_SHORT = 0,
    FIELD_LONG = 0x7FFF,
};

enum {
    TRANSACTION_ID_SIZE = 6,
    ROLL_POINTER_SIZE = 7,
    SYSTEM_COLUMNS_SIZE = TRANSACTION_ID_SIZE + ROLL_POINTER_SIZE,
    CHILD_POINTER_SIZE = 4,
    BLOB_POINTER_SIZE = 20,
};

/* The row versions that have a field: `added` and those after it, up to but not with `dropped`. */
struct field_life {
    uint8_t added;
    uint8_t dropped; /* 0 if it never was */
};

/* The fields of an index, in the order in which records store them. Neither of the other counts is
 * above `count`. */
struct rec_layout {
    const uint8_t *codes; /* big-endian */
    unsigned count;       /* at most REC_FIELDS_MAX */
    unsigned core_count;  /* before the first instant ALTER */
    unsigned key_count;
    unsigned unlisted_nullable; /* fields that have a NULL bit, but no code here */
    bool redundant;             /* the records describe themselves */

    /* MySQL 8, whose instant ALTER is not MariaDB's: info bits say which fields a record has. */
    bool by_info_bits;
    const struct field_life *lives; /* of each field; NULL if every row version has them all */
};

struct field {
    uint16_t start; /* from the origin */
    uint16_t size;
    bool null;
    bool external; /* it ends in a BLOB pointer */
};

struct rec_fields {
    struct rec_size size;
    unsigned count;
    struct field fields[REC_FIELDS_MAX + 1]; /* a child pointer, too, counts as a field */
};

/* The variable header of a compact record. A page has it downwards, a modification log upwards. */
struct header_bytes {
    const uint8_t *first;
    int step;
    uint32_t size; /* that may be read */
};

static inline unsigned layout_code(const struct rec_layout *layout, unsigned field)
{
    return get_be16(layout->codes + (size_t)field * FIELD_CODE_SIZE);
}

static inline bool layout_is_clustered(const struct rec_layout *layout)
{
    return layout->key_count < layout->count;
}

/* How many of the first `count` fields may be NULL. */
unsigned layout_nullable(const struct rec_layout *layout, unsigned count);

/* Which of a record's stored fields is the one at `position` of the layout. False if the record's
 * row version lacks it. */
bool stored_field_of(const struct index_page *page, const struct rec_layout *layout, uint32_t rec,
                     unsigned position, unsigned *out);

/* For a compact record that has this status and these info bits. */
bool fields_from_header(const struct rec_layout *layout, unsigned status, unsigned info,
                        struct header_bytes header, struct rec_fields *out);

/* False unless a user record can be at `rec`, and all of it lies in the heap. */
bool fields_of_rec(const struct index_page *page, const struct rec_layout *layout, uint32_t rec,
                   struct rec_fields *out);

/* The same, for the size alone. */
bool size_of_rec(const struct index_page *page, const struct rec_layout *layout, uint32_t rec,
                 struct rec_size *out);
