/* The rows of an index page: its heap, its list of rows and its free list.
 *
 * A row is named by its origin: its header lies below, its data from there up. Nothing in the page
 * is trusted. Opening it checks that the heap and the directory lie apart and inside the page, and
 * every origin passes index_has_row() before it is used. A function that returns false or ROW_NONE
 * has met a contradiction, and may have left the page half changed. */
#pragma once

#include "innodb/page/page.h"

enum index_offset {
    INDEX_AT_SLOT_COUNT = 38,
    INDEX_AT_HEAP_TOP = 40,
    INDEX_AT_HEAP_COUNT = 42,
    INDEX_AT_FREE = 44,
    INDEX_AT_GARBAGE = 46,
    INDEX_AT_LAST_INSERT = 48,
    INDEX_AT_DIRECTION = 51,
    INDEX_AT_DIRECTION_COUNT = 52,
    INDEX_AT_MAX_TRANSACTION = 56,
    INDEX_HEADER_END = 94,
};

enum {
    ROW_NONE = 0,
    ROW_LINK_SIZE = 2,
    SLOT_SIZE = 2,

    REDUNDANT_FIXED_SIZE = 6,
    REDUNDANT_INFIMUM = 101,
    REDUNDANT_SUPREMUM = 116,
    REDUNDANT_HEAP_START = 125,
    COMPACT_FIXED_SIZE = 5,
    COMPACT_INFIMUM = 99,
    COMPACT_SUPREMUM = 112,
    COMPACT_HEAP_START = 120,

    HEAP_COUNT_COMPACT = 0x8000,
    HEAP_FIRST_ROW = 2, /* after the infimum and the supremum */
    HEAP_NUMBER_MAX = 8191,
    HEAP_NUMBER_SHIFT = 3,

    /* The first byte of the fixed header */
    ROW_OWNED_MASK = 0x0F,
    ROW_INFO_MASK = 0xF0,
    ROW_INFO_MINIMUM = 0x10,
    ROW_INFO_DELETED = 0x20,

    ROW_FIELDS_MAX = 1023,
    REDUNDANT_NULL = 0x80, /* in the first byte of an entry of either size */
    REDUNDANT_SHORT_END_MASK = 0x7F,
    REDUNDANT_LONG_END_MASK = 0x3FFF,
};

/* Of a compact row */
enum row_status { ROW_LEAF, ROW_NODE, ROW_INFIMUM, ROW_SUPREMUM, ROW_INSTANT, ROW_STATUS_MASK = 7 };

struct index_page {
    uint8_t *bytes;
    uint32_t size;
    bool compact;
    uint32_t fixed_size; /* of the part of a row's header that is next to its origin */
    uint32_t infimum;
    uint32_t supremum;
    uint32_t heap_start;
    uint32_t heap_top;   /* as in the page's header */
    uint32_t slot_count; /* likewise */
};

/* The bytes of a row below its origin, and from there up. */
struct row_size {
    uint32_t header;
    uint32_t data;
};

static inline uint32_t index_get(const struct index_page *page, unsigned offset)
{
    return get_be16(page->bytes + offset);
}

static inline void index_set(struct index_page *page, unsigned offset, uint32_t value)
{
    put_be16(page->bytes + offset, value);
}

static inline bool index_is_compact(const uint8_t *bytes)
{
    return get_be16(bytes + INDEX_AT_HEAP_COUNT) & HEAP_COUNT_COMPACT;
}

static inline uint32_t index_heap_count(const struct index_page *page)
{
    return index_get(page, INDEX_AT_HEAP_COUNT) & (HEAP_COUNT_COMPACT - 1);
}

/* Whether `more` bytes still fit between the heap and the directory. */
static inline bool index_has_room(const struct index_page *page, uint32_t more)
{
    return page->heap_top + more + page->slot_count * SLOT_SIZE + PAGE_TRAILER_SIZE <= page->size;
}

/* False unless the page has this row format and a possible header. */
static inline bool index_open(struct index_page *page, uint8_t *bytes, uint32_t size, bool compact)
{
    *page = (struct index_page){
        .bytes = bytes,
        .size = size,
        .compact = compact,
        .fixed_size = compact ? COMPACT_FIXED_SIZE : REDUNDANT_FIXED_SIZE,
        .infimum = compact ? COMPACT_INFIMUM : REDUNDANT_INFIMUM,
        .supremum = compact ? COMPACT_SUPREMUM : REDUNDANT_SUPREMUM,
        .heap_start = compact ? COMPACT_HEAP_START : REDUNDANT_HEAP_START,
        .heap_top = get_be16(bytes + INDEX_AT_HEAP_TOP),
        .slot_count = get_be16(bytes + INDEX_AT_SLOT_COUNT),
    };
    return index_is_compact(bytes) == compact && page->slot_count >= 2 &&
           page->heap_top >= page->heap_start && index_has_room(page, 0);
}

/* Whether a row other than the infimum and the supremum can be at this origin. */
static inline bool index_has_user_row(const struct index_page *page, uint32_t row)
{
    return row >= page->heap_start + page->fixed_size && row <= page->heap_top;
}

static inline bool index_has_row(const struct index_page *page, uint32_t row)
{
    return index_has_user_row(page, row) || row == page->supremum || row == page->infimum;
}

/* Whether the whole of a row lies in the heap. */
static inline bool index_holds(const struct index_page *page, uint32_t row, struct row_size size)
{
    return (uint64_t)page->heap_start + size.header <= row &&
           (uint64_t)row + size.data <= page->heap_top;
}

/* The byte with a row's info bits, and the number of rows that it owns. */
static inline uint8_t *row_flags(const struct index_page *page, uint32_t row)
{
    return page->bytes + row - page->fixed_size;
}

static inline unsigned row_owned(const struct index_page *page, uint32_t row)
{
    return *row_flags(page, row) & ROW_OWNED_MASK;
}

static inline void row_set_owned(struct index_page *page, uint32_t row, unsigned count)
{
    uint8_t *flags = row_flags(page, row);
    *flags = (uint8_t)((*flags & ROW_INFO_MASK) | count);
}

static inline uint32_t row_heap_number(const struct index_page *page, uint32_t row)
{
    return get_be16(row_flags(page, row) + 1) >> HEAP_NUMBER_SHIFT;
}

/* `low_bits` share its bytes: a compact row's status, or the top of a redundant row's field count.
 */
static inline void row_set_heap_number(struct index_page *page, uint32_t row, uint32_t number,
                                       unsigned low_bits)
{
    put_be16(row_flags(page, row) + 1, number << HEAP_NUMBER_SHIFT | low_bits);
}

static inline unsigned row_low_bits(const struct index_page *page, uint32_t row)
{
    return row_flags(page, row)[2] & ROW_STATUS_MASK;
}

/* Where a row's link leads, unchecked; ROW_NONE at the end of a list. */
static inline uint32_t row_link(const struct index_page *page, uint32_t row)
{
    uint32_t link = get_be16(page->bytes + row - ROW_LINK_SIZE);
    return page->compact && link ? (uint16_t)(row + link) : link;
}

static inline void row_set_link(struct index_page *page, uint32_t row, uint32_t to)
{
    put_be16(page->bytes + row - ROW_LINK_SIZE, page->compact && to ? to - row : to);
}

/* The successor of a live row: a user row or the supremum; else ROW_NONE. */
static inline uint32_t row_next(const struct index_page *page, uint32_t row)
{
    uint32_t next = row_link(page, row);
    return index_has_user_row(page, next) || next == page->supremum ? next : ROW_NONE;
}

/* A redundant row has a list of its fields' ends, with entries of one or two bytes. */
static inline unsigned redundant_field_count(const uint8_t *origin)
{
    return get_be16(origin - 4) >> 1 & ROW_FIELDS_MAX;
}

static inline unsigned redundant_entry_size(const uint8_t *origin)
{
    return origin[-3] & 1 ? 1 : 2;
}

/* The offset in the page of a field's entry. */
static inline uint32_t redundant_entry(const struct index_page *page, uint32_t row, unsigned field)
{
    return row - REDUNDANT_FIXED_SIZE - (field + 1) * redundant_entry_size(page->bytes + row);
}

static inline uint32_t redundant_field_end(const struct index_page *page, uint32_t row,
                                           unsigned field)
{
    const uint8_t *entry = page->bytes + redundant_entry(page, row, field);
    return redundant_entry_size(page->bytes + row) == 1 ? *entry & REDUNDANT_SHORT_END_MASK
                                                        : get_be16(entry) & REDUNDANT_LONG_END_MASK;
}

/* The size that a redundant user row states. False unless all of it lies in the heap. */
bool redundant_row_size(const struct index_page *page, uint32_t row, struct row_size *out);

/* Makes an empty page. Keeps its level, index id and segment headers. */
void index_create(uint8_t *bytes, uint32_t size, bool compact, enum page_type type);

/* Writes the infimum and the supremum, as they are on an empty page. */
void index_write_end_rows(uint8_t *bytes, bool compact);

/* The two ways to find room for a row. The first yields its origin. The second takes the head of
 * the free list, and leaves it to the caller to place the row. Neither changes any row. */
bool index_take_heap(struct index_page *page, struct row_size size, uint32_t *row,
                     uint32_t *heap_number);
bool index_take_free(struct index_page *page, struct row_size size, uint32_t *heap_number);

/* Puts a finished row, which owns none, into the list and the directory. `next` was the successor
 * of `previous` before the row was written. */
bool index_link(struct index_page *page, uint32_t previous, uint32_t row, uint32_t next,
                bool track_direction);

/* Takes the user row after `previous` out of the list and the directory. */
bool index_unlink(struct index_page *page, uint32_t previous, uint32_t row);

/* Puts unlinked rows, `first` to `last` and of `size` bytes in all, on the free list. */
void index_release(struct index_page *page, uint32_t first, uint32_t last, uint32_t size);

/* Forgets where the last inserts went. */
void index_reset_direction(struct index_page *page);
