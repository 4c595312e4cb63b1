/* Changes to undo pages that both record formats make. */
#pragma once

#include "innodb/page/page.h"

enum undo_offset {
    UNDO_AT_KIND = 38,
    UNDO_AT_START = 40, /* of the newest log's records */
    UNDO_AT_END = 42,   /* the first free byte */
    UNDO_AT_LIST_NODE = 44,
    UNDO_HEADER_END = 56,

    /* Only the first page of a segment has these. */
    UNDO_AT_STATE = 56,
    UNDO_AT_LAST_LOG = 58,
    UNDO_SEGMENT_HEADER_END = 86,
};

/* Makes the page an undo page with no records. Clears nothing. */
void undo_page_init(uint8_t *page, unsigned kind);

/* False if the page has no room, or no valid header. */
bool undo_page_append(uint8_t *page, uint32_t page_size, const uint8_t *record, size_t size);
