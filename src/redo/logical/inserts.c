/* Inserts. The log does not say where a row goes, so the server's choice is made again here. */
#include "innodb/record/page_directory.h"
#include "redo/logical/logical.h"

enum { INFIMUM_DATA_SIZE = 8 };

/* A new row: the bytes of `shared`, then those of `literal`. */
struct new_row {
    struct row_size size;
    uint8_t bits; /* info bits, and on a compact page the status */
    struct bytes shared;
    struct bytes literal;
};

static uint8_t bits_of(const struct index_page *page, uint32_t row)
{
    return (uint8_t)((*row_flags(page, row) & ROW_INFO_MASK) | row_low_bits(page, row));
}

static uint32_t total(struct row_size size)
{
    return size.header + size.data;
}

static bool resolve(const struct row_editor *editor, uint32_t previous,
                    const struct row_difference *difference, struct new_row *out)
{
    const struct index_page *page = &editor->page;
    struct row_size model = {page->infimum - INDEX_HEADER_END, INFIMUM_DATA_SIZE};
    if (previous != page->infimum && !size_of_row(page, editor->layout, previous, &model))
        return false;

    uint32_t shared = difference->shared;
    out->size.header = difference->header_size;
    out->bits = difference->bits;
    if (difference->same_form) {
        shared = total(model) - difference->literal.size; /* if this wraps, it is refused below */
        out->size.header = model.header;
        out->bits = bits_of(page, previous);
    }
    if (shared > total(model) || out->size.header < page->fixed_size ||
        out->size.header > shared + difference->literal.size)
        return false;
    out->size.data = shared + difference->literal.size - out->size.header;
    out->shared = (struct bytes){page->bytes + previous - model.header, shared};
    out->literal = difference->literal;
    return true;
}

/* Only the first free row is tried. A compressed page also needs it to keep its origin. */
static bool place(struct row_editor *editor, struct row_size size, uint32_t *row,
                  uint32_t *heap_number)
{
    struct index_page *page = &editor->page;
    uint32_t free_row = index_get(page, INDEX_AT_FREE);
    if (free_row != ROW_NONE) {
        struct row_size room;
        if (!size_of_row(page, editor->layout, free_row, &room))
            return false;
        if (editor->zip ? size.header <= room.header && size.data <= room.data
                        : total(size) <= total(room)) {
            *row = editor->zip ? free_row : free_row - room.header + size.header;
            return index_take_free(page, size, heap_number);
        }
    }
    return index_take_heap(page, size, row, heap_number);
}

/* Returns the origin of the new row, or ROW_NONE. */
static uint32_t insert_row(struct row_editor *editor, uint32_t previous, const struct new_row *new)
{
    struct index_page *page = &editor->page;
    uint32_t next = row_next(page, previous);
    uint32_t row, heap_number;
    if (next == ROW_NONE || !place(editor, new->size, &row, &heap_number))
        return ROW_NONE;

    uint8_t *start = page->bytes + row - new->size.header;
    memmove(start, new->shared.at, new->shared.size);
    memcpy(start + new->shared.size, new->literal.at, new->literal.size);
    *row_flags(page, row) = new->bits &ROW_INFO_MASK;
    row_set_heap_number(page, row, heap_number,
                        page->compact ? new->bits &ROW_STATUS_MASK : row_low_bits(page, row));

    struct row_size stated;
    bool done = size_of_row(page, editor->layout, row, &stated) &&
                stated.header == new->size.header &&stated.data ==
                    new->size.data &&index_link(page, previous, row, next, true) &&
                (!editor->zip || zip_log_row(editor->zip, row));
    return done ? row : ROW_NONE;
}

bool legacy_insert(struct row_editor *editor, const struct legacy_record *record)
{
    struct index_page *page = &editor->page;
    bool is_list = record->type->action == ACTION_INSERT_LIST;
    uint32_t previous = is_list ? directory_previous(page, page->supremum) : record->offset;

    struct reader in = reader_of(record->bytes.at, record->bytes.size);
    while (in.at < in.end && previous != ROW_NONE) {
        struct row_difference difference;
        struct new_row new;
        if (!read_difference(&in, &difference) || !resolve(editor, previous, &difference, &new))
            return false;
        previous = insert_row(editor, previous, &new);
    }
    if (is_list)
        index_reset_direction(page);
    return previous != ROW_NONE;
}

/* The field is a secondary leaf's newest transaction, or in MariaDB a root's AUTO_INCREMENT. */
static bool keeps_max_transaction(const struct row_editor *editor)
{
    return editor->dialect == DIALECT_MARIADB ||
           (index_get(&editor->page, INDEX_AT_LEVEL) == 0 && !layout_is_clustered(editor->layout));
}

bool legacy_reorganize(struct row_editor *editor)
{
    struct index_page *page = &editor->page;
    struct index_page old = *page;
    old.bytes = memcpy(editor->spare, page->bytes, page->size);
    index_create(page->bytes, old.size, old.compact,
                 page_type(old.bytes) == PAGE_TYPE_RTREE ? PAGE_TYPE_RTREE : PAGE_TYPE_BTREE);
    index_open(page, page->bytes, old.size, old.compact);
    if (keeps_max_transaction(editor))
        put_be64(page->bytes + INDEX_AT_MAX_TRANSACTION,
                 get_be64(old.bytes + INDEX_AT_MAX_TRANSACTION));

    /* A list that runs in a circle ends when the page is full. */
    uint32_t previous = page->infimum;
    for (uint32_t row = row_next(&old, old.infimum); row != old.supremum;
         row = row_next(&old, row)) {
        struct new_row new = {.shared.at = old.bytes};
        if (!size_of_row(&old, editor->layout, row, &new.size))
            return false;
        new.bits = bits_of(&old, row);
        new.literal = (struct bytes){old.bytes + row - new.size.header, total(new.size)};
        previous = insert_row(editor, previous, &new);
        if (previous == ROW_NONE)
            return false;
    }
    return true;
}
