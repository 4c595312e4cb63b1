#include "innodb/record/index_page.h"

#include "innodb/record/page_directory.h"

enum direction { DIRECTION_LEFT = 1, DIRECTION_RIGHT = 2, DIRECTION_NONE = 5, DIRECTION_MASK = 7 };

bool redundant_rec_size(const struct index_page *page, uint32_t rec, struct rec_size *out)
{
    if (!index_has_user_rec(page, rec))
        return false;
    unsigned fields = redundant_field_count(page->bytes + rec);
    *out = (struct rec_size){.header = redundant_list_gap(page, rec) +
                                       fields * redundant_entry_size(page->bytes + rec)};
    if (fields == 0 || !index_holds(page, rec, *out))
        return false;
    out->data = redundant_field_end(page, rec, fields - 1);
    return index_holds(page, rec, *out);
}

void index_write_end_recs(uint8_t *bytes, bool compact)
{
    static const char redundant_recs[] = "\x08\x01\x00\x00\x03\x00\x74infimum\0"
                                         "\x09\x01\x00\x08\x03\x00\x00supremum\0";
    static const char compact_recs[] = "\x01\x00\x02\x00\x0dinfimum\0"
                                       "\x01\x00\x0b\x00\x00supremum";
    if (compact)
        memcpy(bytes + INDEX_HEADER_END, compact_recs, COMPACT_HEAP_START - INDEX_HEADER_END);
    else
        memcpy(bytes + INDEX_HEADER_END, redundant_recs, REDUNDANT_HEAP_START - INDEX_HEADER_END);
}

void index_create(uint8_t *bytes, uint32_t size, bool compact, enum page_type type)
{
    memset(bytes + PAGE_AT_BODY, 0, INDEX_AT_LEVEL - PAGE_AT_BODY);
    memset(bytes + INDEX_HEADER_END, 0, size - PAGE_TRAILER_SIZE - INDEX_HEADER_END);
    put_be16(bytes + PAGE_AT_TYPE, type);
    put_be16(bytes + INDEX_AT_SLOT_COUNT, 2);
    put_be16(bytes + INDEX_AT_HEAP_TOP, compact ? COMPACT_HEAP_START : REDUNDANT_HEAP_START);
    put_be16(bytes + INDEX_AT_HEAP_COUNT, HEAP_FIRST_REC | (compact ? HEAP_COUNT_COMPACT : 0));
    bytes[INDEX_AT_DIRECTION] = DIRECTION_NONE;
    index_write_end_recs(bytes, compact);

    struct index_page page;
    index_open(&page, bytes, size, compact);
    slot_set(&page, 0, page.infimum);
    slot_set(&page, 1, page.supremum);
}

bool index_take_heap(struct index_page *page, struct rec_size size, uint32_t *rec,
                     uint32_t *heap_number)
{
    *heap_number = index_heap_count(page);
    if (!index_has_room(page, size.header + size.data) || *heap_number < HEAP_FIRST_REC ||
        *heap_number > HEAP_NUMBER_MAX)
        return false;

    *rec = page->heap_top + size.header;
    page->heap_top = *rec + size.data;
    index_set(page, INDEX_AT_HEAP_TOP, page->heap_top);
    index_set(page, INDEX_AT_HEAP_COUNT, index_get(page, INDEX_AT_HEAP_COUNT) + 1);
    return true;
}

bool index_take_free(struct index_page *page, struct rec_size size, uint32_t *heap_number)
{
    uint32_t rec = index_get(page, INDEX_AT_FREE);
    uint32_t garbage = index_get(page, INDEX_AT_GARBAGE);
    if (!index_has_user_rec(page, rec) || garbage < size.header + size.data)
        return false;
    uint32_t next = rec_link(page, rec);
    if (next != REC_NONE && !index_has_user_rec(page, next))
        return false;

    *heap_number = rec_heap_number(page, rec);
    index_set(page, INDEX_AT_FREE, next);
    index_set(page, INDEX_AT_GARBAGE, garbage - size.header - size.data);
    return true;
}

/* The other bits of the direction's byte belong to instant ALTER. */
static void set_direction(struct index_page *page, enum direction direction, uint32_t count)
{
    uint8_t *byte = page->bytes + INDEX_AT_DIRECTION;
    *byte = (uint8_t)((*byte & ~DIRECTION_MASK) | direction);
    index_set(page, INDEX_AT_DIRECTION_COUNT, count);
}

static void note_direction(struct index_page *page, uint32_t previous, uint32_t next)
{
    uint32_t last = index_get(page, INDEX_AT_LAST_INSERT);
    unsigned direction = page->bytes[INDEX_AT_DIRECTION] & DIRECTION_MASK;
    uint32_t count = index_get(page, INDEX_AT_DIRECTION_COUNT);
    if (last == previous && direction != DIRECTION_LEFT)
        set_direction(page, DIRECTION_RIGHT, count + 1);
    else if (last == next && direction != DIRECTION_RIGHT)
        set_direction(page, DIRECTION_LEFT, count + 1);
    else
        set_direction(page, DIRECTION_NONE, 0);
}

void index_reset_direction(struct index_page *page)
{
    index_set(page, INDEX_AT_LAST_INSERT, REC_NONE);
    set_direction(page, DIRECTION_NONE, 0);
}

bool index_link(struct index_page *page, uint32_t previous, uint32_t rec, uint32_t next,
                bool track_direction)
{
    if (rec == previous || rec == next)
        return false;
    rec_set_link(page, rec, next);
    rec_set_link(page, previous, rec);
    if (track_direction)
        note_direction(page, previous, next);
    index_set(page, INDEX_AT_LAST_INSERT, rec);
    index_set(page, INDEX_AT_REC_COUNT, index_get(page, INDEX_AT_REC_COUNT) + 1);
    return directory_add(page, next);
}

bool index_unlink(struct index_page *page, uint32_t previous, uint32_t rec)
{
    uint32_t next = rec_next(page, rec);
    uint32_t count = index_get(page, INDEX_AT_REC_COUNT);
    if (next == REC_NONE || count == 0)
        return false;
    rec_set_link(page, previous, next);
    index_set(page, INDEX_AT_LAST_INSERT, REC_NONE);
    index_set(page, INDEX_AT_REC_COUNT, count - 1);
    return directory_remove(page, previous, rec);
}

void index_release(struct index_page *page, uint32_t first, uint32_t last, uint32_t size)
{
    rec_set_link(page, last, index_get(page, INDEX_AT_FREE));
    index_set(page, INDEX_AT_FREE, first);
    index_set(page, INDEX_AT_GARBAGE, index_get(page, INDEX_AT_GARBAGE) + size);
}
