#include "view/sys_rows.h"

#include <inttypes.h>

#include "view/page_fault.h"

enum {
    INFIMUM = 101,
    SUPREMUM = 116,
    HEAP_START = 125,
    ROW_HEADER_SIZE = 6,
    DELETE_MARK = 0x20,
    LEVELS_MAX = 64,
};

bool sys_row_number(const struct sys_row *row, unsigned field, uint32_t size, uint64_t *out)
{
    *out = 0;
    if (row->fields[field].size != size)
        return false;
    for (uint32_t i = 0; i < size; i++)
        *out = *out << 8 | row->fields[field].bytes[i];
    return true;
}

static bool parse_row(const uint8_t *page, uint32_t size, uint32_t origin, struct sys_row *out)
{
    if (origin < HEAP_START + ROW_HEADER_SIZE || origin >= size)
        return false;
    const uint8_t *header = page + origin - ROW_HEADER_SIZE;
    uint32_t width = header[3] & 1 ? 1 : 2;
    *out = (struct sys_row){
        .count = get_be16(header + 2) >> 1 & 0x3FF,
        .deleted = header[0] & DELETE_MARK,
    };
    if (out->count == 0 || out->count > SYS_FIELDS_MAX)
        return false;

    /* The ends of the fields run backwards from the header, with a NULL flag on top. */
    for (uint32_t i = 0, start = 0; i < out->count; i++) {
        const uint8_t *at = header - (size_t)width * (i + 1);
        uint32_t end = width == 1 ? *at & 0x7Fu : get_be16(at) & 0x3FFFu;
        if (end < start || end > size - origin)
            return false;
        out->fields[i] = (struct sys_field){page + origin + start, *at & 0x80 ? 0 : end - start};
        start = end;
    }
    return true;
}

bool sys_page_rows(const uint8_t *page, uint32_t size, sys_row_visit *visit, void *context,
                   struct error *err)
{
    uint32_t count = get_be16(page + INDEX_AT_REC_COUNT);
    uint32_t origin = get_be16(page + INFIMUM - 2);
    if (count > size / ROW_HEADER_SIZE)
        return error_set(err, CODE_DICTIONARY_DAMAGED, "it counts more rows than fit in it");

    for (uint32_t i = 0; i < count; i++) {
        struct sys_row row;
        if (!parse_row(page, size, origin, &row))
            return error_set(err, CODE_DICTIONARY_DAMAGED,
                             "row %" PRIu32 " of %" PRIu32 " cannot be read", i + 1, count);
        if (!visit(context, &row, err))
            return false;
        origin = get_be16(page + origin - 2);
    }
    return origin == SUPREMUM ||
           error_set(err, CODE_DICTIONARY_DAMAGED, "it has more than its %" PRIu32 " rows", count);
}

static bool take_first_child(void *context, const struct sys_row *row, struct error *err)
{
    uint64_t *child = context;
    return *child != UINT64_MAX || sys_row_number(row, row->count - 1, 4, child) ||
           error_set(err, CODE_DICTIONARY_DAMAGED, "its first row names no page");
}

/* Down the left edge, then along the leaves. Each page must point back, so none comes twice. */
static bool walk(struct view_reader *reader, uint32_t number, sys_row_visit *visit, void *context,
                 struct error *err)
{
    const struct view *view = reader->view;
    uint32_t previous = PAGE_NONE;
    uint64_t index_id = 0;
    for (unsigned level = LEVELS_MAX; number != PAGE_NONE;) {
        PINNED_PAGE(page);
        if (!view_need_page(reader, view->spaces.items, number, CODE_DICTIONARY_DAMAGED, &page,
                            err))
            return false;
        unsigned found = get_be16(page->plain + INDEX_AT_LEVEL);
        if (level == LEVELS_MAX && found < level) {
            level = found;
            index_id = get_be64(page->plain + INDEX_AT_ID);
        }
        if (page_type(page->plain) != PAGE_TYPE_BTREE || found != level || level == LEVELS_MAX ||
            get_be64(page->plain + INDEX_AT_ID) != index_id ||
            get_be32(page->plain + PAGE_AT_PREVIOUS) != previous)
            return error_set(err, CODE_DICTIONARY_DAMAGED,
                             "page %" PRIu32 " is not the next one of its tree", number);

        uint64_t child = UINT64_MAX;
        if (!sys_page_rows(page->plain, view->page_size, level ? take_first_child : visit,
                           level ? &child : context, err))
            return error_wrap(err, "page %" PRIu32, number);
        if (level && child >= PAGE_NONE)
            return error_set(err, CODE_DICTIONARY_DAMAGED, "page %" PRIu32 " has no child", number);
        previous = level ? PAGE_NONE : number;
        number = level ? (uint32_t)child : get_be32(page->plain + PAGE_AT_NEXT);
        level -= level > 0;
    }
    return true;
}

bool sys_table_rows(struct view_reader *reader, enum sys_table table, sys_row_visit *visit,
                    void *context, struct error *err)
{
    PINNED_PAGE(header);
    return (view_need_page(reader, reader->view->spaces.items, PAGE_DICTIONARY,
                           CODE_DICTIONARY_DAMAGED, &header, err) &&
            walk(reader, get_be32(header->plain + table), visit, context, err)) ||
           error_wrap(err, table == SYS_TABLES ? "SYS_TABLES" : "SYS_INDEXES");
}
