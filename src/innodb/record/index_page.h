/* The records of an index page: its heap, its list of records and its free list.
 *
 * A record is named by its origin: its header lies below, its data from there up. Nothing in the
 * page is trusted. Opening it checks that the heap and the directory lie apart and inside the page,
 * and every origin passes index_has_rec() before it is used. A function that returns false or
 * REC_NONE has met a contradiction, and may have left the page half changed. */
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
    REC_NONE = 0,
    REC_LINK_SIZE = 2,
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
    HEAP_FIRST_REC = 2, /* after the infimum and the supremum */
    HEAP_NUMBER_MAX = 8191,
    HEAP_NUMBER_SHIFT = 3,

    /* The first byte of the fixed header */
    REC_OWNED_MASK = 0x0F,
    REC_INFO_MASK = 0xF0,
    REC_INFO_MINIMUM = 0x10,
    REC_INFO_DELETED = 0x20,
    REC_INFO_VERSIONED = 0x40, /* MySQL 8: the byte below the fixed header is a row version */
    REC_INFO_COUNTED = 0x80,   /* MySQL 8: a count of fields is there */

    REC_FIELDS_MAX = 1023,
    REDUNDANT_NULL = 0x80, /* in the first byte of an entry of either size */
    REDUNDANT_SHORT_END_MASK = 0x7F,
    REDUNDANT_LONG_END_MASK = 0x3FFF,
};

/* Of a compact record */
enum rec_status { REC_LEAF, REC_NODE, REC_INFIMUM, REC_SUPREMUM, REC_INSTANT, REC_STATUS_MASK = 7 };

struct index_page {
    uint8_t *bytes;
    uint32_t size;
    bool compact;
    bool row_versions;   /* REC_INFO_VERSIONED has its meaning; set this after opening */
    uint32_t fixed_size; /* of the part of a record's header that is next to its origin */
    uint32_t infimum;
    uint32_t supremum;
    uint32_t heap_start;
    uint32_t heap_top;   /* as in the page's header */
    uint32_t slot_count; /* likewise */
};

/* The bytes of a record below its origin, and from there up. */
struct rec_size {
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

/* False unless the page has this record format and a possible header. */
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

/* Whether a record other than the infimum and the supremum can be at this origin. */
static inline bool index_has_user_rec(const struct index_page *page, uint32_t rec)
{
    return rec >= page->heap_start + page->fixed_size && rec <= page->heap_top;
}

static inline bool index_has_rec(const struct index_page *page, uint32_t rec)
{
    return index_has_user_rec(page, rec) || rec == page->supremum || rec == page->infimum;
}

/* Whether the whole of a record lies in the heap. */
static inline bool index_holds(const struct index_page *page, uint32_t rec, struct rec_size size)
{
    return (uint64_t)page->heap_start + size.header <= rec &&
           (uint64_t)rec + size.data <= page->heap_top;
}

/* The byte with a record's info bits, and the number of records that it owns. */
static inline uint8_t *rec_flags(const struct index_page *page, uint32_t rec)
{
    return page->bytes + rec - page->fixed_size;
}

static inline unsigned rec_owned(const struct index_page *page, uint32_t rec)
{
    return *rec_flags(page, rec) & REC_OWNED_MASK;
}

static inline void rec_set_owned(struct index_page *page, uint32_t rec, unsigned count)
{
    uint8_t *flags = rec_flags(page, rec);
    *flags = (uint8_t)((*flags & REC_INFO_MASK) | count);
}

static inline uint32_t rec_heap_number(const struct index_page *page, uint32_t rec)
{
    return get_be16(rec_flags(page, rec) + 1) >> HEAP_NUMBER_SHIFT;
}

/* `low_bits` share its bytes: a compact record's status, or the top of a redundant record's field
 * count.
 */
static inline void rec_set_heap_number(struct index_page *page, uint32_t rec, uint32_t number,
                                       unsigned low_bits)
{
    put_be16(rec_flags(page, rec) + 1, number << HEAP_NUMBER_SHIFT | low_bits);
}

static inline unsigned rec_low_bits(const struct index_page *page, uint32_t rec)
{
    return rec_flags(page, rec)[2] & REC_STATUS_MASK;
}

/* Where a record's link leads, unchecked; REC_NONE at the end of a list. */
static inline uint32_t rec_link(const struct index_page *page, uint32_t rec)
{
    uint32_t link = get_be16(page->bytes + rec - REC_LINK_SIZE);
    return page->compact && link ? (uint16_t)(rec + link) : link;
}

static inline void rec_set_link(struct index_page *page, uint32_t rec, uint32_t to)
{
    put_be16(page->bytes + rec - REC_LINK_SIZE, page->compact && to ? to - rec : to);
}

/* The successor of a live record: a user record or the supremum; else REC_NONE. */
static inline uint32_t rec_next(const struct index_page *page, uint32_t rec)
{
    uint32_t next = rec_link(page, rec);
    return index_has_user_rec(page, next) || next == page->supremum ? next : REC_NONE;
}

/* A redundant record has a list of its fields' ends, with entries of one or two bytes. */
static inline unsigned redundant_field_count(const uint8_t *origin)
{
    return get_be16(origin - 4) >> 1 & REC_FIELDS_MAX;
}

static inline unsigned redundant_entry_size(const uint8_t *origin)
{
    return origin[-3] & 1 ? 1 : 2;
}

/* The bytes between a redundant record's list and its origin. */
static inline uint32_t redundant_list_gap(const struct index_page *page, uint32_t rec)
{
    return REDUNDANT_FIXED_SIZE +
           (page->row_versions && *rec_flags(page, rec) & REC_INFO_VERSIONED);
}

/* The offset in the page of a field's entry. */
static inline uint32_t redundant_entry(const struct index_page *page, uint32_t rec, unsigned field)
{
    return rec - redundant_list_gap(page, rec) -
           (field + 1) * redundant_entry_size(page->bytes + rec);
}

static inline uint32_t redundant_field_end(const struct index_page *page, uint32_t rec,
                                           unsigned field)
{
    const uint8_t *entry = page->bytes + redundant_entry(page, rec, field);
    return redundant_entry_size(page->bytes + rec) == 1 ? *entry & REDUNDANT_SHORT_END_MASK
                                                        : get_be16(entry) & REDUNDANT_LONG_END_MASK;
}

/* The size that a redundant user record states. False unless all of it lies in the heap. */
bool redundant_rec_size(const struct index_page *page, uint32_t rec, struct rec_size *out);

/* Makes an empty page. Keeps its level, index id and segment headers. */
void index_create(uint8_t *bytes, uint32_t size, bool compact, enum page_type type);

/* Writes the infimum and the supremum, as they are on an empty page. */
void index_write_end_recs(uint8_t *bytes, bool compact);

/* The two ways to find room for a record. The first yields its origin. The second takes the head of
 * the free list, and leaves it to the caller to place the record. Neither changes any record. */
bool index_take_heap(struct index_page *page, struct rec_size size, uint32_t *rec,
                     uint32_t *heap_number);
bool index_take_free(struct index_page *page, struct rec_size size, uint32_t *heap_number);

/* Puts a finished record, which owns none, into the list and the directory. `next` was the
 * successor of `previous` before the record was written. */
bool index_link(struct index_page *page, uint32_t previous, uint32_t rec, uint32_t next,
                bool track_direction);

/* Takes the user record after `previous` out of the list and the directory. */
bool index_unlink(struct index_page *page, uint32_t previous, uint32_t rec);

/* Puts unlinked records, `first` to `last` and of `size` bytes in all, on the free list. */
void index_release(struct index_page *page, uint32_t first, uint32_t last, uint32_t size);

/* Forgets where the last inserts went. */
void index_reset_direction(struct index_page *page);
