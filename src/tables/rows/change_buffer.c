#include "tables/rows/change_buffer.h"

#include <inttypes.h>

#include "tables/rows/leaf.h"

enum { PAGE_CHANGE_BUFFER_ROOT = 4 };
enum buffer_field { BUFFER_SPACE, BUFFER_PAGE = 2, BUFFER_DESCRIPTION, BUFFER_ENTRY };
enum buffer_action { BUFFER_INSERT, BUFFER_DELETE_MARK, BUFFER_PURGE };

enum {
    /* The description has six bytes for each field. Since MySQL 5.5 four more come first. */
    DESCRIPTION_FIELD_SIZE = 6,
    DESCRIPTION_HEAD_SIZE = 4,
    DESCRIPTION_AT_ACTION = 2,

    /* The page after each descriptor page has four bits for each page. */
    BITMAP_AT_BITS = 94,
    BITMAP_BUFFERED = 4,
};

static int compare_pages(const void *left, const void *right)
{
    const struct buffered_page *a = left;
    const struct buffered_page *b = right;
    return a->space != b->space ? compare_u64(a->space, b->space) : compare_u64(a->page, b->page);
}

static bool page_of_record(const struct record *record, struct buffered_page *out,
                           struct error *err)
{
    uint64_t space, page;
    if (!record_number(record, BUFFER_SPACE, 4, &space) ||
        !record_number(record, BUFFER_PAGE, 4, &page))
        return error_set(err, CODE_DICTIONARY_DAMAGED, "a buffered change names no page");
    *out = (struct buffered_page){(uint32_t)space, (uint32_t)page, page_number(record->page.bytes)};
    return true;
}

static bool note_record(struct change_buffer *buffer, const struct record *record,
                        struct error *err)
{
    struct buffered_page found;
    if (!page_of_record(record, &found, err))
        return false;
    size_t count = buffer->changes.count;
    int order = count ? compare_pages(&buffer->changes.items[count - 1], &found) : -1;
    if (order > 0)
        return error_set(err, CODE_DICTIONARY_DAMAGED, "the buffered changes are out of order");
    return record->deleted || order == 0 || vec_push(&buffer->changes, found) ||
           error_no_memory(err);
}

/* Servers that have no change buffer keep its root, with no records, or leave the page unused. */
bool change_buffer_read(struct change_buffer *buffer, struct view_reader *reader, struct error *err)
{
    const struct space *system = reader->view->spaces.items;
    PINNED_PAGE(root);
    if (!page_get(reader, system, PAGE_CHANGE_BUFFER_ROOT, &root, err))
        return false;
    buffer->unknown = !root->plain;
    if (!root->plain || page_type(root->plain) != PAGE_TYPE_BTREE ||
        !get_be16(root->plain + INDEX_AT_REC_COUNT))
        return true;
    struct btree_cursor cursor;
    bool ok = btree_open(&cursor, reader, system, PAGE_CHANGE_BUFFER_ROOT, NULL, err);
    while (ok && !record_is_end(&cursor.record))
        ok = note_record(buffer, &cursor.record, err) && btree_next(&cursor, err);
    btree_close(&cursor);
    buffer->unknown = !ok;
    return ok || error_is_unreadable(err);
}

bool change_buffer_has_space(const struct change_buffer *buffer, uint32_t space)
{
    size_t first;
    vec_lower_bound(first, &buffer->changes, at, buffer->changes.items[at].space < space);
    return buffer->unknown ||
           (first < buffer->changes.count && buffer->changes.items[first].space == space);
}

bool change_buffer_has_page(const struct change_buffer *buffer, uint32_t space, uint32_t page)
{
    struct buffered_page key = {space, page, 0};
    return vec_search(&buffer->changes, &key, compare_pages);
}

/* Changes to a page that was freed since may still be there, but its bit is not. */
bool change_buffer_find(const struct change_buffer *buffer, struct view_reader *reader,
                        const struct space *space, uint32_t page, const struct buffered_page **out,
                        struct error *err)
{
    struct buffered_page key = {space->id, page, 0};
    if (!(*out = vec_search(&buffer->changes, &key, compare_pages)))
        return true;
    uint32_t descriptors = space_descriptor_page(&space->format, page);
    PINNED_PAGE(bitmap);
    if (!rows_need_page(reader, space, descriptors + 1, &bitmap, err))
        return false;
    if (!(bitmap->plain[BITMAP_AT_BITS + (page - descriptors) / 2] >> page % 2 * 4 &
          BITMAP_BUFFERED))
        *out = NULL;
    return true;
}

static bool visit_record(const struct record *record, const struct stored_index *index,
                         buffered_visit *visit, void *context, struct error *err)
{
    struct stored_value fields[REC_FIELDS_MAX];
    struct record_field description = record_field(record, BUFFER_DESCRIPTION);
    unsigned action = description.size % DESCRIPTION_FIELD_SIZE == DESCRIPTION_HEAD_SIZE
                          ? description.bytes[DESCRIPTION_AT_ACTION]
                          : BUFFER_INSERT;
    bool fits = record->fields.count == BUFFER_ENTRY + index->field_count && action <= BUFFER_PURGE;
    for (uint32_t i = 0; fits && i < index->field_count; i++)
        fits = stored_value_of_field(record, BUFFER_ENTRY + i, &fields[i]) && !fields[i].pointer;
    if (!fits)
        return error_set(err, CODE_ROWS_DAMAGED, "one is not of this index");
    return action == BUFFER_PURGE || visit(context, fields, action == BUFFER_INSERT, err);
}

/* The leaves were walked when the buffer was read, so their links are sound. */
bool change_buffer_each(const struct buffered_page *page, const struct stored_index *index,
                        struct view_reader *reader, buffered_visit *visit, void *context,
                        struct error *err)
{
    const struct space *system = reader->view->spaces.items;
    struct record record;
    struct buffered_page found = {0};
    PINNED_PAGE(leaf);
    bool ok = true;
    for (uint32_t number = page->leaf;
         ok && number != PAGE_NONE && compare_pages(&found, page) <= 0;) {
        ok = rows_need_page(reader, system, number, &leaf, err) &&
             record_first(&record, leaf->bytes, system->format.logical_size, NULL, err);
        while (ok && !record_is_end(&record))
            ok = page_of_record(&record, &found, err) &&
                 (record.deleted || compare_pages(&found, page) != 0 ||
                  visit_record(&record, index, visit, context, err)) &&
                 record_next(&record, err);
        number = ok ? get_be32(leaf->plain + PAGE_AT_NEXT) : PAGE_NONE;
    }
    return ok || error_wrap(err, "the buffered changes to page %" PRIu32, page->page);
}
