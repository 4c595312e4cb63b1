#include "redo/logical/counter_row.h"

#include "innodb/record/page_directory.h"
#include "redo/container/start_log.h"
#include "redo/logical/logical.h"

enum {
    FIELD_ITEMS = 4,
    FIELDS,

    ROW_HEADER_SIZE = 1 + COMPACT_FIXED_SIZE, /* with the length of the items */
    ROW_AT_SYSTEM_COLUMNS = 8,
    ROW_AT_VERSION = ROW_AT_SYSTEM_COLUMNS + SYSTEM_COLUMNS_SIZE,
    ROW_AT_ITEMS = ROW_AT_VERSION + 8,
    ITEMS_SIZE_MAX = 127, /* a longer one would need two bytes for its length */
};

static const uint8_t codes[] = {0x80, 8, 0x80, 6, 0x80, 7, 0x80, 8, 0xFF, 0xFF};
static const struct rec_layout layout = {
    .codes = codes, .count = FIELDS, .core_count = FIELDS, .key_count = 1};

struct row {
    uint8_t data[ROW_AT_ITEMS + ITEMS_SIZE_MAX];
    struct rec_size size;
};

bool counter_page_level(const uint8_t *page, unsigned *level)
{
    *level = get_be16(page + INDEX_AT_LEVEL);
    return page_type(page) == PAGE_TYPE_BTREE && get_be64(page + INDEX_AT_ID) == COUNTERS_INDEX;
}

/* The last record whose key is not above `table`, or the infimum. Above the leaves, the first
 * record stands for all lower keys. */
static uint32_t seek(const struct index_page *page, uint64_t table)
{
    uint32_t found = page->infimum;
    for (uint32_t left = index_get(page, INDEX_AT_REC_COUNT);; left--) {
        struct rec_size size;
        uint32_t next = rec_next(page, found);
        if (next == page->supremum)
            return found;
        if (!left || !size_of_rec(page, &layout, next, &size))
            return REC_NONE;
        bool is_lowest = found == page->infimum && index_get(page, INDEX_AT_LEVEL);
        if (!is_lowest && get_be64(page->bytes + next) > table)
            return found;
        found = next;
    }
}

uint32_t counter_page_child(uint8_t *page, uint32_t size, uint64_t table)
{
    struct index_page node;
    uint32_t rec = index_open(&node, page, size, true) ? seek(&node, table) : REC_NONE;
    return index_has_user_rec(&node, rec) && rec_low_bits(&node, rec) == REC_NODE
               ? get_be32(page + rec + sizeof table)
               : PAGE_NONE;
}

/* What a row holds. `marks` is the item with the table's corrupt indexes, which comes first. */
struct stored_row {
    struct rec_size size;
    struct table_metadata metadata;
    struct bytes marks;
    bool ends_with_counter; /* or has none, as in each row that a server writes */
};

static bool read_row(const struct index_page *page, uint32_t rec, struct stored_row *out)
{
    const uint8_t *items = page->bytes + rec + ROW_AT_ITEMS;
    *out = (struct stored_row){.marks = {items, 0}, .ends_with_counter = true};
    if (*rec_flags(page, rec) & REC_INFO_MASK || !size_of_rec(page, &layout, rec, &out->size) ||
        out->size.data < ROW_AT_ITEMS)
        return false;
    out->metadata.version = get_be64(page->bytes + rec + ROW_AT_VERSION);
    for (struct record_parser in = parser_of(SYNTAX_8, items, out->size.data - ROW_AT_ITEMS);
         in.at < in.end;) {
        out->ends_with_counter &= !out->metadata.counter;
        if (!read_metadata_item(&in, &out->metadata))
            return false;
        if (!out->metadata.counter && out->metadata.corrupt_indexes.at && !out->marks.size)
            out->marks.size = (uint32_t)(in.at - items);
    }
    return true;
}

bool counter_page_read(uint8_t *page, uint32_t size, struct log_note *counter)
{
    struct index_page leaf;
    struct stored_row row;
    uint32_t rec = index_open(&leaf, page, size, true) ? seek(&leaf, counter->table) : REC_NONE;
    if (rec == REC_NONE || rec == leaf.infimum || get_be64(page + rec) != counter->table ||
        !read_row(&leaf, rec, &row))
        return false;
    counter->table_version = row.metadata.version;
    counter->value = row.metadata.counter;
    return true;
}

static bool make_row(const struct log_note *counter, struct bytes marks, struct row *out)
{
    if (marks.size > ITEMS_SIZE_MAX - COUNTER_ITEM_SIZE_MAX)
        return false;
    put_be64(out->data, counter->table);
    memset(out->data + ROW_AT_SYSTEM_COLUMNS, 0xFF, SYSTEM_COLUMNS_SIZE);
    put_be64(out->data + ROW_AT_VERSION, counter->table_version);
    memcpy(out->data + ROW_AT_ITEMS, marks.at, marks.size);
    const uint8_t *end = put_counter_item(out->data + ROW_AT_ITEMS + marks.size, counter->value);
    out->size = (struct rec_size){ROW_HEADER_SIZE, (uint32_t)(end - out->data)};
    return true;
}

static bool is_newer(const struct log_note *counter, const struct table_metadata *stored)
{
    return counter->table_version == stored->version ? counter->value > stored->counter
                                                     : counter->table_version > stored->version;
}

/* A server counts on room for a slot for every fourth record, whatever the directory has now. */
static bool has_room(const struct index_page *page, struct rec_size size)
{
    uint32_t slots = 2 + (index_heap_count(page) + GROUP_MIN) / GROUP_MIN;
    return page->heap_top + size.header + size.data + slots * SLOT_SIZE + PAGE_TRAILER_SIZE <=
           page->size;
}

static bool insert_row(struct rec_editor *editor, uint64_t table, const struct row *row)
{
    struct index_page *page = &editor->page;
    if (!has_room(page, row->size) && !(legacy_reorganize(editor) && has_room(page, row->size)))
        return false;

    uint32_t previous = seek(page, table);
    uint32_t rec, heap_number;
    if (previous == REC_NONE || !index_take_heap(page, row->size, &rec, &heap_number))
        return false;
    memset(page->bytes + rec - ROW_HEADER_SIZE, 0, ROW_HEADER_SIZE);
    page->bytes[rec - ROW_HEADER_SIZE] = (uint8_t)(row->size.data - ROW_AT_ITEMS);
    memcpy(page->bytes + rec, row->data, row->size.data);
    rec_set_heap_number(page, rec, heap_number, REC_LEAF);
    return index_link(page, previous, rec, rec_next(page, previous), true);
}

static bool raise_counter(struct rec_editor *editor, const struct log_note *counter)
{
    struct index_page *page = &editor->page;
    struct row row;
    uint32_t rec = seek(page, counter->table);
    if (rec == REC_NONE)
        return false;
    if (rec == page->infimum || get_be64(page->bytes + rec) != counter->table)
        return make_row(counter, (struct bytes){page->bytes, 0}, &row) &&
               insert_row(editor, counter->table, &row);

    struct stored_row old;
    if (!read_row(page, rec, &old) || old.size.header != ROW_HEADER_SIZE ||
        !old.ends_with_counter || !is_newer(counter, &old.metadata) ||
        !make_row(counter, old.marks, &row))
        return false;
    if (old.size.data == row.size.data) {
        memcpy(page->bytes + rec, row.data, row.size.data);
        return true;
    }
    const struct legacy_type type = {.action = ACTION_DELETE};
    return legacy_delete(editor, &(struct legacy_record){.type = &type, .offset = rec}) &&
           insert_row(editor, counter->table, &row);
}

bool counter_page_raise(uint8_t *page, uint32_t size, const struct log_note *counter,
                        uint8_t *spare)
{
    struct rec_editor editor = {.layout = &layout, .dialect = DIALECT_MYSQL, .spare = spare + size};
    if (!index_open(&editor.page, memcpy(spare, page, size), size, true) ||
        !raise_counter(&editor, counter))
        return false;
    memcpy(page, spare, size);
    return true;
}
