/* Inserts. The log does not say where an index record goes, so the server's choice is made again
 * here. */
#include "innodb/record/page_directory.h"
#include "redo/logical/logical.h"

enum { INFIMUM_DATA_SIZE = 8 };

/* A new index record: the bytes of `shared`, then those of `literal`. */
struct new_rec {
    struct rec_size size;
    uint8_t bits; /* info bits, and on a compact page the status */
    struct bytes shared;
    struct bytes literal;
};

static uint8_t bits_of(const struct index_page *page, uint32_t rec)
{
    return (uint8_t)((*rec_flags(page, rec) & REC_INFO_MASK) | rec_low_bits(page, rec));
}

static uint32_t total(struct rec_size size)
{
    return size.header + size.data;
}

static bool resolve(const struct rec_editor *editor, uint32_t previous,
                    const struct rec_difference *difference, struct new_rec *out)
{
    const struct index_page *page = &editor->page;
    struct rec_size model = {page->infimum - INDEX_HEADER_END, INFIMUM_DATA_SIZE};
    if (previous != page->infimum && !size_of_rec(page, editor->layout, previous, &model))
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

/* Only the first free index record is tried. A compressed page also needs it to keep its origin. */
static bool place(struct rec_editor *editor, struct rec_size size, uint32_t *rec,
                  uint32_t *heap_number)
{
    struct index_page *page = &editor->page;
    uint32_t free_rec = index_get(page, INDEX_AT_FREE);
    if (free_rec != REC_NONE) {
        struct rec_size room;
        if (!size_of_rec(page, editor->layout, free_rec, &room))
            return false;
        if (editor->zip ? size.header <= room.header && size.data <= room.data
                        : total(size) <= total(room)) {
            *rec = editor->zip ? free_rec : free_rec - room.header + size.header;
            return index_take_free(page, size, heap_number);
        }
    }
    return index_take_heap(page, size, rec, heap_number);
}

/* Returns the origin of the new index record, or REC_NONE. */
static uint32_t insert_rec(struct rec_editor *editor, uint32_t previous, const struct new_rec *new)
{
    struct index_page *page = &editor->page;
    uint32_t next = rec_next(page, previous);
    uint32_t rec, heap_number;
    if (next == REC_NONE || !place(editor, new->size, &rec, &heap_number))
        return REC_NONE;

    uint8_t *start = page->bytes + rec - new->size.header;
    memmove(start, new->shared.at, new->shared.size);
    memcpy(start + new->shared.size, new->literal.at, new->literal.size);
    *rec_flags(page, rec) = new->bits &REC_INFO_MASK;
    rec_set_heap_number(page, rec, heap_number,
                        page->compact ? new->bits &REC_STATUS_MASK : rec_low_bits(page, rec));

    struct rec_size stated;
    bool done = size_of_rec(page, editor->layout, rec, &stated) &&
                stated.header == new->size.header &&stated.data ==
                    new->size.data &&index_link(page, previous, rec, next, true) &&
                (!editor->zip || zip_log_rec(editor->zip, rec));
    return done ? rec : REC_NONE;
}

bool legacy_insert(struct rec_editor *editor, const struct legacy_record *record)
{
    struct index_page *page = &editor->page;
    bool is_list = record->type->action == ACTION_INSERT_LIST;
    uint32_t previous = is_list ? directory_previous(page, page->supremum) : record->offset;

    struct record_parser in = parser_of(record->syntax, record->bytes.at, record->bytes.size);
    while (in.at < in.end && previous != REC_NONE) {
        struct rec_difference difference;
        struct new_rec new;
        if (!read_difference(&in, &difference) || !resolve(editor, previous, &difference, &new))
            return false;
        previous = insert_rec(editor, previous, &new);
    }
    if (is_list)
        index_reset_direction(page);
    return previous != REC_NONE;
}

/* The field is a secondary leaf's newest transaction, or in MariaDB a root's AUTO_INCREMENT. */
static bool keeps_max_transaction(const struct rec_editor *editor)
{
    return editor->dialect == DIALECT_MARIADB ||
           (index_get(&editor->page, INDEX_AT_LEVEL) == 0 && !layout_is_clustered(editor->layout));
}

bool legacy_reorganize(struct rec_editor *editor)
{
    struct index_page *page = &editor->page;
    struct index_page old = *page;
    old.bytes = memcpy(editor->spare, page->bytes, page->size);
    index_create(page->bytes, old.size, old.compact,
                 page_has_recs(old.bytes) ? page_type(old.bytes) : PAGE_TYPE_BTREE);
    index_open(page, page->bytes, old.size, old.compact);
    page->row_versions = old.row_versions;
    if (keeps_max_transaction(editor))
        put_be64(page->bytes + INDEX_AT_MAX_TRANSACTION,
                 get_be64(old.bytes + INDEX_AT_MAX_TRANSACTION));

    /* A list that runs in a circle ends when the page is full. */
    uint32_t previous = page->infimum;
    for (uint32_t rec = rec_next(&old, old.infimum); rec != old.supremum;
         rec = rec_next(&old, rec)) {
        struct new_rec new = {.shared.at = old.bytes};
        if (!size_of_rec(&old, editor->layout, rec, &new.size))
            return false;
        new.bits = bits_of(&old, rec);
        new.literal = (struct bytes){old.bytes + rec - new.size.header, total(new.size)};
        previous = insert_rec(editor, previous, &new);
        if (previous == REC_NONE)
            return false;
    }
    return true;
}
