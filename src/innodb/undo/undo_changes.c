#include "innodb/undo/undo_changes.h"

/* A record lies between the offset of its end and that of its start. */
enum { LINK_SIZE = 2 };

void undo_page_init(uint8_t *page, unsigned kind)
{
    put_be16(page + PAGE_AT_TYPE, PAGE_TYPE_UNDO);
    put_be16(page + UNDO_AT_KIND, kind);
    put_be16(page + UNDO_AT_START, UNDO_HEADER_END);
    put_be16(page + UNDO_AT_END, UNDO_HEADER_END);
}

bool undo_page_append(uint8_t *page, uint32_t page_size, const uint8_t *record, size_t size)
{
    size_t start = get_be16(page + UNDO_AT_END);
    size_t end = start + LINK_SIZE + size + LINK_SIZE;
    if (start < UNDO_HEADER_END || end > page_size - PAGE_TRAILER_SIZE)
        return false;

    put_be16(page + start, end);
    memcpy(page + start + LINK_SIZE, record, size);
    put_be16(page + end - LINK_SIZE, start);
    put_be16(page + UNDO_AT_END, end);
    return true;
}
