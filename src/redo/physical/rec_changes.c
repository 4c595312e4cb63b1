/* The inserts and deletes of the physical format. */
#include "innodb/record/index_page.h"
#include "redo/physical/physical.h"

/* The parts of `rec_change.encoded` */
enum {
    ENCODED_INFO_MASK = 3,
    ENCODED_INFO_SHIFT = 4, /* to where an index record has these bits */
    ENCODED_INSTANT = 4,    /* compact */
    ENCODED_SHORT = 4,      /* redundant: the entries for its fields have one byte */
    ENCODED_COUNT_SHIFT = 3,
};

/* A new index record is stored as its difference from its predecessor. */
struct new_rec {
    struct rec_size size;
    uint32_t literal_header; /* how many of the literal bytes belong to the header */
    uint32_t origin;
    uint32_t heap_number;
};

static uint32_t redundant_fields(const struct rec_change *change)
{
    return (change->encoded >> ENCODED_COUNT_SHIFT) + 1;
}

static bool measure(const struct index_page *page, const struct page_record *record,
                    struct new_rec *rec)
{
    const struct rec_change *change = &record->rec;
    if (page->compact) {
        rec->literal_header = change->encoded >> ENCODED_COUNT_SHIFT;
    } else {
        uint32_t entries = redundant_fields(change) * (change->encoded & ENCODED_SHORT ? 1 : 2);
        if (redundant_fields(change) > REC_FIELDS_MAX || change->header_length > entries)
            return false;
        rec->literal_header = entries - change->header_length;
    }
    uint32_t literals = (uint32_t)span_size(record->literal);
    if (rec->literal_header > literals)
        return false;
    rec->size.header = rec->literal_header + change->header_length + page->fixed_size;
    rec->size.data = change->data_length + literals - rec->literal_header;
    return true;
}

static bool place(struct index_page *page, const struct page_record *record, struct new_rec *rec)
{
    uint32_t free_rec = index_get(page, INDEX_AT_FREE);
    if (record->operation == OP_INSERT_REUSE_DYNAMIC) {
        rec->origin = move_by(free_rec, record->rec.shift, 0);
    } else if (record->operation == OP_INSERT_REUSE_REDUNDANT) {
        struct rec_size room;
        if (!redundant_rec_size(page, free_rec, &room) ||
            room.header + room.data < rec->size.header + rec->size.data)
            return false;
        rec->origin = free_rec - room.header + rec->size.header;
    } else {
        return index_take_heap(page, rec->size, &rec->origin, &rec->heap_number);
    }
    return index_holds(page, rec->origin, rec->size) &&
           index_take_free(page, rec->size, &rec->heap_number);
}

static bool copy_bytes(struct index_page *page, uint32_t previous, const struct page_record *record,
                       const struct new_rec *rec)
{
    const struct rec_change *change = &record->rec;
    uint32_t below = change->header_length + page->fixed_size;
    if (previous < INDEX_HEADER_END + below ||
        previous + change->data_length > page->size - PAGE_TRAILER_SIZE)
        return false;

    /* The shared bytes may reach beyond the predecessor, into the place of the new index record. So
     * they go first, and in one move, with the fixed header between them. */
    uint8_t *origin = page->bytes + rec->origin;
    memmove(origin - below, page->bytes + previous - below, below + change->data_length);
    memcpy(origin - rec->size.header, record->literal.at, rec->literal_header);
    memcpy(origin + change->data_length, record->literal.at + rec->literal_header,
           rec->size.data - change->data_length);
    return true;
}

static bool write_fixed_header(struct index_page *page, const struct rec_change *change,
                               const struct new_rec *rec)
{
    uint8_t *header = rec_flags(page, rec->origin);
    header[0] = (uint8_t)((change->encoded & ENCODED_INFO_MASK) << ENCODED_INFO_SHIFT);
    if (page->compact) {
        bool is_leaf = index_get(page, INDEX_AT_LEVEL) == 0;
        unsigned leaf_status = change->encoded & ENCODED_INSTANT ? REC_INSTANT : REC_LEAF;
        rec_set_heap_number(page, rec->origin, rec->heap_number, is_leaf ? leaf_status : REC_NODE);
        return true;
    }
    uint32_t fields = redundant_fields(change);
    uint32_t form = fields << 1 | (change->encoded & ENCODED_SHORT ? 1 : 0);
    rec_set_heap_number(page, rec->origin, rec->heap_number, form >> 8);
    header[3] = (uint8_t)form;
    return redundant_field_end(page, rec->origin, fields - 1) == rec->size.data;
}

/* The record's predecessor, if it is an index record that has a successor. */
static bool find_neighbours(const struct index_page *page, const struct rec_change *change,
                            uint32_t *previous, uint32_t *next)
{
    *previous = page->infimum + change->previous;
    if (*previous != page->infimum && !index_has_user_rec(page, *previous))
        return false;
    *next = rec_next(page, *previous);
    return *next != REC_NONE;
}

bool physical_insert(uint8_t *bytes, uint32_t size, const struct page_record *record)
{
    bool compact = record->operation >= OP_INSERT_HEAP_DYNAMIC;
    struct index_page page;
    struct new_rec rec;
    uint32_t previous, next;
    return index_open(&page, bytes, size, compact) &&
           find_neighbours(&page, &record->rec, &previous, &next) && measure(&page, record, &rec) &&
           place(&page, record, &rec) && copy_bytes(&page, previous, record, &rec) &&
           write_fixed_header(&page, &record->rec, &rec) &&
           index_link(&page, previous, rec.origin, next, page_type(bytes) != PAGE_TYPE_RTREE);
}

/* Gives back the top of the heap, with any gap that an earlier, longer index record left above this
 * one. */
static bool shrink_heap(struct index_page *page, uint32_t rec, struct rec_size size)
{
    uint32_t gap = page->heap_top - (rec + size.data);
    uint32_t garbage = index_get(page, INDEX_AT_GARBAGE);
    if (garbage < gap)
        return false;
    page->heap_top = rec - size.header;
    index_set(page, INDEX_AT_GARBAGE, garbage - gap);
    index_set(page, INDEX_AT_HEAP_TOP, page->heap_top);
    index_set(page, INDEX_AT_HEAP_COUNT, index_get(page, INDEX_AT_HEAP_COUNT) - 1);
    memset(page->bytes + page->heap_top, 0, size.header + size.data);
    return true;
}

bool physical_delete(uint8_t *bytes, uint32_t size, const struct page_record *record)
{
    struct index_page page;
    uint32_t previous, rec;
    if (!index_open(&page, bytes, size, record->operation == OP_DELETE_DYNAMIC) ||
        !find_neighbours(&page, &record->rec, &previous, &rec))
        return false;

    struct rec_size victim = {record->rec.header_length + page.fixed_size, record->rec.data_length};
    bool fits =
        page.compact ? index_holds(&page, rec, victim) : redundant_rec_size(&page, rec, &victim);
    if (!fits || !index_unlink(&page, previous, rec))
        return false;

    if (rec_heap_number(&page, rec) + 1 == index_heap_count(&page))
        return shrink_heap(&page, rec, victim);
    index_release(&page, rec, rec, victim.header + victim.data);
    memset(bytes + rec, 0, victim.data);
    return true;
}
