#include "tables/btree.h"

#include <inttypes.h>

#include "innodb/record/zip.h"
#include "view/page_fault.h"

enum { LEVELS_MAX = 64 };

/* Records */

/* The list must be as long as the page's header says, so a loop in it comes to an end too. */
bool record_next(struct record *record, struct error *err)
{
    const struct index_page *page = &record->page;
    uint32_t count = index_get(page, INDEX_AT_REC_COUNT);
    record->origin = rec_next(page, record->origin);
    if (record->number++ == count)
        return record_is_end(record) || error_set(err, CODE_DICTIONARY_DAMAGED,
                                                  "it has more than its %" PRIu32 " rows", count);
    if (!fields_of_rec(page, record->layout, record->origin, &record->fields))
        return error_set(err, CODE_DICTIONARY_DAMAGED,
                         "row %" PRIu32 " of %" PRIu32 " cannot be read", record->number, count);
    record->deleted = *rec_flags(page, record->origin) & REC_INFO_DELETED;
    return true;
}

bool record_first(struct record *record, uint8_t *page, uint32_t size,
                  const struct rec_layout *layout, struct error *err)
{
    /* The list of fields is too large to be cleared for each page. */
    record->layout = layout;
    record->number = record->fields.count = 0;
    record->deleted = false;
    bool opened = index_open(&record->page, page, size, layout && !layout->redundant);
    record->origin = record->page.infimum;
    record->page.row_versions = layout && layout->by_info_bits;
    if (!opened)
        return error_set(err, CODE_DICTIONARY_DAMAGED, "its header is not that of a page of rows");
    if (index_get(&record->page, INDEX_AT_REC_COUNT) > size / record->page.fixed_size)
        return error_set(err, CODE_DICTIONARY_DAMAGED, "it counts more rows than fit in it");
    return record_next(record, err);
}

struct record_field record_field(const struct record *record, unsigned field)
{
    if (field >= record->fields.count || record->fields.fields[field].null)
        return (struct record_field){record->page.bytes, 0};
    const struct field *found = &record->fields.fields[field];
    return (struct record_field){record->page.bytes + record->origin + found->start, found->size};
}

bool record_number(const struct record *record, unsigned field, uint32_t size, uint64_t *out)
{
    struct record_field number = record_field(record, field);
    *out = 0;
    for (uint32_t i = 0; number.size == size && i < size; i++)
        *out = *out << 8 | number.bytes[i];
    return number.size == size;
}

bool record_frame_of(struct record_frame *frame, const struct space_format *format,
                     const uint8_t *plain, uint8_t **out, struct error *err)
{
    *out = library_input(plain);
    if (!format->zip)
        return true;
    if (!frame->zip && !(frame->zip = calloc(1, sizeof *frame->zip)))
        return error_no_memory(err);
    *out = frame->zip->frame;
    if (zip_unpack(frame->zip, plain, format->physical_size, format->logical_size))
        return true;
    return frame->zip->out_of_memory
               ? error_no_memory(err)
               : error_set(err, CODE_DICTIONARY_DAMAGED, "its rows cannot be unpacked");
}

/* Trees */

bool btree_page_has_type(const uint8_t *page, uint64_t index)
{
    unsigned type = page_type(page);
    return index == SDI_INDEX
               ? type == PAGE_TYPE_SDI
               : type != PAGE_TYPE_SDI && page_is_index(page, get_be32(page + PAGE_AT_SPACE));
}

static bool wrap_page(const struct btree_cursor *cursor, struct error *err)
{
    return error_wrap(err, "page %" PRIu32, cursor->page->image.number);
}

/* Each page must point back to `previous`, and each level is one lower, so none comes twice. */
static bool enter_page(struct btree_cursor *cursor, uint32_t number, uint32_t previous,
                       struct error *err)
{
    bool is_root = !cursor->page;
    if (!view_need_page(cursor->reader, cursor->space, number, CODE_DICTIONARY_DAMAGED,
                        &cursor->page, err))
        return false;
    uint8_t *page = cursor->page->bytes;
    if (is_root) {
        cursor->level = get_be16(page + INDEX_AT_LEVEL);
        cursor->index = get_be64(page + INDEX_AT_ID);
    }
    if (!btree_page_has_type(page, cursor->index) || cursor->level >= LEVELS_MAX ||
        get_be16(page + INDEX_AT_LEVEL) != cursor->level ||
        get_be64(page + INDEX_AT_ID) != cursor->index ||
        get_be32(page + PAGE_AT_PREVIOUS) != previous)
        return error_set(err, CODE_DICTIONARY_DAMAGED,
                         "page %" PRIu32 " is not the next one of its tree", number);
    const struct space_format *format = &cursor->space->format;
    return (record_frame_of(&cursor->frame, format, page, &page, err) &&
            record_first(&cursor->record, page, format->logical_size, cursor->layout, err)) ||
           wrap_page(cursor, err);
}

/* The last field of a record above the leaves is the number of a page one level down. */
static bool enter_first_child(struct btree_cursor *cursor, struct error *err)
{
    struct record *record = &cursor->record;
    uint64_t child = PAGE_NONE;
    if (!record_is_end(record) && !record_number(record, record->fields.count - 1, 4, &child))
        return error_set(err, CODE_DICTIONARY_DAMAGED,
                         "page %" PRIu32 ": its first row names no page",
                         cursor->page->image.number);
    /* A server needs the other records too, so damage among them counts. */
    while (!record_is_end(record))
        if (!record_next(record, err))
            return wrap_page(cursor, err);
    if (child == PAGE_NONE)
        return error_set(err, CODE_DICTIONARY_DAMAGED, "page %" PRIu32 " has no child",
                         cursor->page->image.number);
    cursor->level--;
    return enter_page(cursor, (uint32_t)child, PAGE_NONE, err);
}

static bool leave_ended_leaves(struct btree_cursor *cursor, struct error *err)
{
    for (uint32_t next; record_is_end(&cursor->record) &&
                        (next = get_be32(cursor->page->plain + PAGE_AT_NEXT)) != PAGE_NONE;)
        if (!enter_page(cursor, next, cursor->page->image.number, err))
            return false;
    return true;
}

bool btree_open(struct btree_cursor *cursor, struct view_reader *reader, const struct space *space,
                uint32_t root, const struct rec_layout *layout, struct error *err)
{
    *cursor = (struct btree_cursor){.reader = reader, .space = space, .layout = layout};
    bool ok = enter_page(cursor, root, PAGE_NONE, err);
    while (ok && cursor->level)
        ok = enter_first_child(cursor, err);
    return ok && leave_ended_leaves(cursor, err);
}

bool btree_next(struct btree_cursor *cursor, struct error *err)
{
    return record_next(&cursor->record, err) ? leave_ended_leaves(cursor, err)
                                             : wrap_page(cursor, err);
}
