/* Applies the physical records of MariaDB 10.5 and later to a page. */
#include "innodb/record/index_page.h"
#include "innodb/undo/undo_changes.h"
#include "redo/physical/physical.h"
#include "redo/pieces.h"

enum { FILE_ADDRESS_SIZE = 6 }; /* a page number and an offset */
enum { PREFETCH_AHEAD = 16 };

static const char *const operation_names[] = {
    [OP_INIT_REDUNDANT] = "INIT_ROW_FORMAT_REDUNDANT",
    [OP_INIT_DYNAMIC] = "INIT_ROW_FORMAT_DYNAMIC",
    [OP_UNDO_INIT] = "UNDO_INIT",
    [OP_UNDO_APPEND] = "UNDO_APPEND",
    [OP_INSERT_HEAP_REDUNDANT] = "INSERT_HEAP_REDUNDANT",
    [OP_INSERT_REUSE_REDUNDANT] = "INSERT_REUSE_REDUNDANT",
    [OP_INSERT_HEAP_DYNAMIC] = "INSERT_HEAP_DYNAMIC",
    [OP_INSERT_REUSE_DYNAMIC] = "INSERT_REUSE_DYNAMIC",
    [OP_DELETE_REDUNDANT] = "DELETE_ROW_FORMAT_REDUNDANT",
    [OP_DELETE_DYNAMIC] = "DELETE_ROW_FORMAT_DYNAMIC",
    [OP_TRIM_PAGES] = "TRIM_PAGES",
    [OP_FREE_PAGE] = "FREE_PAGE",
    [OP_INIT_PAGE] = "INIT_PAGE",
    [OP_WRITE] = "WRITE",
    [OP_MEMSET] = "MEMSET",
    [OP_MEMMOVE] = "MEMMOVE",
    [OP_OPTION] = "OPTION",
};

/* Decodes the next record of a piece. If it is invalid, only its operation is of use. */
ALWAYS_INLINE bool next_record(struct unread *in, uint32_t page_size, uint32_t *cursor,
                               struct page_record *out)
{
    uint8_t first_byte = *in->at;
    struct unread body;
    out->operation = OP_OPTION;
    if (read_record(in, &body) != MTR_WHOLE)
        return false;
    if (!(first_byte & RECORD_FLAG)) {
        uint32_t space, page;
        if (!read_varint(&body, &space) || !read_varint(&body, &page))
            return false;
        *cursor = 0;
    }
    return decode_page_record(first_byte, body, page_size, cursor, out);
}

static void fill(uint8_t *target, size_t length, struct unread pattern)
{
    size_t step = span_size(pattern);
    if (step == 1) {
        memset(target, *pattern.at, length);
        return;
    }
    for (size_t done = 0; done < length; done += step)
        memcpy(target + done, pattern.at, min_u64(step, length - done));
}

static void create_undo_page(uint8_t *page, uint32_t size)
{
    undo_page_init(page, 0);
    for (unsigned at = UNDO_AT_PREVIOUS; at < UNDO_HEADER_END; at += FILE_ADDRESS_SIZE) {
        put_be32(page + at, PAGE_NONE);
        put_be16(page + at + sizeof(uint32_t), 0);
    }
    memset(page + UNDO_SEGMENT_HEADER_END, 0, size - PAGE_TRAILER_SIZE - UNDO_SEGMENT_HEADER_END);
}

ALWAYS_INLINE bool apply_record(const struct space_format *format, uint32_t number, uint8_t *page,
                                const struct page_record *record)
{
    uint32_t size = format->physical_size;
    if (format->zip && record->operation <= OP_TRIM_PAGES)
        return false;

    switch (record->operation) {
    case OP_WRITE:
        memcpy(page + record->target, record->literal.at, record->length);
        return true;
    case OP_MEMSET:
        fill(page + record->target, record->length, record->literal);
        return true;
    case OP_MEMMOVE:
        memmove(page + record->target, page + record->source, record->length);
        return true;
    case OP_INIT_PAGE:
        page_reset(page, size, format->id, number);
        put_be32(page + PAGE_AT_PREVIOUS, PAGE_NONE);
        put_be32(page + PAGE_AT_NEXT, PAGE_NONE);
        return true;
    case OP_INIT_REDUNDANT:
    case OP_INIT_DYNAMIC:
        index_create(page, size, record->operation == OP_INIT_DYNAMIC, PAGE_TYPE_BTREE);
        return true;
    case OP_UNDO_INIT:
        create_undo_page(page, size);
        return true;
    case OP_UNDO_APPEND:
        return undo_page_append(page, size, record->literal.at, span_size(record->literal));
    case OP_INSERT_HEAP_REDUNDANT:
    case OP_INSERT_REUSE_REDUNDANT:
    case OP_INSERT_HEAP_DYNAMIC:
    case OP_INSERT_REUSE_DYNAMIC:
        return physical_insert(page, size, record);
    case OP_DELETE_REDUNDANT:
    case OP_DELETE_DYNAMIC:
        return physical_delete(page, size, record);
    case OP_OPTION:
        return true;
    case OP_FREE_PAGE:
    case OP_TRIM_PAGES:
        break; /* never selected */
    }
    return false;
}

/* In a log that is held in memory, a page's pieces lie too far apart for the processor to guess. */
static void prefetch(const struct redo_piece *piece)
{
    __builtin_prefetch(piece->bytes);
    __builtin_prefetch(piece->bytes + piece->size - 1);
}

static bool apply(struct replay_scratch *scratch, const struct space_format *format,
                  uint32_t number, struct redo_selection selection, uint8_t *page,
                  struct error *err)
{
    (void)scratch;
    for (size_t i = 0; i < selection.count; i++) {
        const struct redo_piece *piece = &selection.pieces[i];
        if (i + PREFETCH_AHEAD < selection.count)
            prefetch(piece + PREFETCH_AHEAD);
        struct unread in = {piece->bytes, piece->bytes + piece->size};
        uint32_t cursor = 0;
        while (in.at < in.end) {
            struct page_record record;
            if (!next_record(&in, format->physical_size, &cursor, &record) ||
                !apply_record(format, number, page, &record))
                return piece_mismatch(err, piece, operation_names[record.operation]);
        }
    }
    put_be64(page + PAGE_AT_LSN, selection.pieces[selection.count - 1].end_lsn);
    return true;
}

/* Every change is logged, so an INIT_PAGE overrides even an image that is newer. */
static struct redo_selection select_pieces(const struct redo_piece *pieces, size_t count,
                                           uint64_t image_lsn)
{
    struct redo_selection selection = selection_since_init((struct redo_selection){pieces, count});
    if (selection.count > 0 && selection.pieces->kind == PIECE_INIT)
        return selection;
    return selection_after(selection, image_lsn);
}

static void describe(const struct redo_piece *piece, char *text, size_t size)
{
    if (size == 0)
        return;
    *text = '\0';
    struct unread in = {piece->bytes, piece->bytes + piece->size};
    uint32_t cursor = 0;
    struct page_record record;
    while (in.at < in.end && next_record(&in, PAGE_SIZE_MAX, &cursor, &record))
        describe_append(text, size, operation_names[record.operation]);
}

const struct record_format *records_physical(void)
{
    static const struct record_format format = {physical_split, select_pieces, apply, describe};
    return &format;
}
