/* The inserts and deletes of the physical format. */
#include "innodb/record/index_page.h"
#include "redo/physical/physical.h"

/* The parts of `row_change.encoded` */
enum {
    ENCODED_INFO_MASK = 3,
    ENCODED_INFO_SHIFT = 4, /* to where a row has these bits */
    ENCODED_INSTANT = 4,    /* compact */
    ENCODED_SHORT = 4,      /* redundant: the entries for its fields have one byte */
    ENCODED_COUNT_SHIFT = 3,
};

/* A new row is stored as its difference from its predecessor. */
struct new_row {
    struct row_size size;
    uint32_t literal_header; /* how many of the literal bytes belong to the header */
    uint32_t origin;
    uint32_t heap_number;
};

static uint32_t redundant_fields(const struct row_change *change)
{
    return (change->encoded >> ENCODED_COUNT_SHIFT) + 1;
}

static bool measure(const struct index_page *page, const struct page_record *record,
                    struct new_row *row)
{
    const struct row_change *change = &record->row;
    if (page->compact) {
        row->literal_header = change->encoded >> ENCODED_COUNT_SHIFT;
    } else {
        uint32_t entries = redundant_fields(change) * (change->encoded & ENCODED_SHORT ? 1 : 2);
        if (redundant_fields(change) > ROW_FIELDS_MAX || change->header_length > entries)
            return false;
        row->literal_header = entries - change->header_length;
    }
    uint32_t literals = (uint32_t)span_size(record->literal);
    if (row->literal_header > literals)
        return false;
    row->size.header = row->literal_header + change->header_length + page->fixed_size;
    row->size.data = change->data_length + literals - row->literal_header;
    return true;
}

static bool place(struct index_page *page, const struct page_record *record, struct new_row *row)
{
    uint32_t free_row = index_get(page, INDEX_AT_FREE);
    if (record->operation == OP_INSERT_REUSE_DYNAMIC) {
        row->origin = move_by(free_row, record->row.shift, 0);
    } else if (record->operation == OP_INSERT_REUSE_REDUNDANT) {
        struct row_size room;
        if (!redundant_row_size(page, free_row, &room) ||
            room.header + room.data < row->size.header + row->size.data)
            return false;
        row->origin = free_row - room.header + row->size.header;
    } else {
        return index_take_heap(page, row->size, &row->origin, &row->heap_number);
    }
    return index_holds(page, row->origin, row->size) &&
           index_take_free(page, row->size, &row->heap_number);
}

static bool copy_bytes(struct index_page *page, uint32_t previous, const struct page_record *record,
                       const struct new_row *row)
{
    const struct row_change *change = &record->row;
    uint32_t below = change->header_length + page->fixed_size;
    if (previous < INDEX_HEADER_END + below ||
        previous + change->data_length > page->size - PAGE_TRAILER_SIZE)
        return false;

    /* The shared bytes may reach beyond the predecessor, into the place of the new row. So they go
     * first, and in one move, with the fixed header between them. */
    uint8_t *origin = page->bytes + row->origin;
    memmove(origin - below, page->bytes + previous - below, below + change->data_length);
    memcpy(origin - row->size.header, record->literal.at, row->literal_header);
    memcpy(origin + change->data_length, record->literal.at + row->literal_header,
           row->size.data - change->data_length);
    return true;
}

static bool write_fixed_header(struct index_page *page, const struct row_change *change,
                               const struct new_row *row)
{
    uint8_t *header = row_flags(page, row->origin);
    header[0] = (uint8_t)((change->encoded & ENCODED_INFO_MASK) << ENCODED_INFO_SHIFT);
    if (page->compact) {
        bool is_leaf = index_get(page, INDEX_AT_LEVEL) == 0;
        unsigned leaf_status = change->encoded & ENCODED_INSTANT ? ROW_INSTANT : ROW_LEAF;
        row_set_heap_number(page, row->origin, row->heap_number, is_leaf ? leaf_status : ROW_NODE);
        return true;
    }
    uint32_t fields = redundant_fields(change);
    uint32_t form = fields << 1 | (change->encoded & ENCODED_SHORT ? 1 : 0);
    row_set_heap_number(page, row->origin, row->heap_number, form >> 8);
    header[3] = (uint8_t)form;
    return redundant_field_end(page, row->origin, fields - 1) == row->size.data;
}

/* The record's predecessor, if it is a row that has a successor. */
static bool find_neighbours(const struct index_page *page, const struct row_change *change,
                            uint32_t *previous, uint32_t *next)
{
    *previous = page->infimum + change->previous;
    if (*previous != page->infimum && !index_has_user_row(page, *previous))
        return false;
    *next = row_next(page, *previous);
    return *next != ROW_NONE;
}

bool physical_insert(uint8_t *bytes, uint32_t size, const struct page_record *record)
{
    bool compact = record->operation >= OP_INSERT_HEAP_DYNAMIC;
    struct index_page page;
    struct new_row row;
    uint32_t previous, next;
    return index_open(&page, bytes, size, compact) &&
           find_neighbours(&page, &record->row, &previous, &next) && measure(&page, record, &row) &&
           place(&page, record, &row) && copy_bytes(&page, previous, record, &row) &&
           write_fixed_header(&page, &record->row, &row) &&
           index_link(&page, previous, row.origin, next, page_type(bytes) != PAGE_TYPE_RTREE);
}

/* Gives back the top of the heap, with any gap that an earlier, longer row left above this one. */
static bool shrink_heap(struct index_page *page, uint32_t row, struct row_size size)
{
    uint32_t gap = page->heap_top - (row + size.data);
    uint32_t garbage = index_get(page, INDEX_AT_GARBAGE);
    if (garbage < gap)
        return false;
    page->heap_top = row - size.header;
    index_set(page, INDEX_AT_GARBAGE, garbage - gap);
    index_set(page, INDEX_AT_HEAP_TOP, page->heap_top);
    index_set(page, INDEX_AT_HEAP_COUNT, index_get(page, INDEX_AT_HEAP_COUNT) - 1);
    memset(page->bytes + page->heap_top, 0, size.header + size.data);
    return true;
}

bool physical_delete(uint8_t *bytes, uint32_t size, const struct page_record *record)
{
    struct index_page page;
    uint32_t previous, row;
    if (!index_open(&page, bytes, size, record->operation == OP_DELETE_DYNAMIC) ||
        !find_neighbours(&page, &record->row, &previous, &row))
        return false;

    struct row_size victim = {record->row.header_length + page.fixed_size, record->row.data_length};
    bool fits =
        page.compact ? index_holds(&page, row, victim) : redundant_row_size(&page, row, &victim);
    if (!fits || !index_unlink(&page, previous, row))
        return false;

    if (row_heap_number(&page, row) + 1 == index_heap_count(&page))
        return shrink_heap(&page, row, victim);
    index_release(&page, row, row, victim.header + victim.data);
    memset(bytes + row, 0, victim.data);
    return true;
}
