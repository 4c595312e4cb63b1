/* Changes to undo pages that both record formats make. */
#pragma once

#include "innodb/undo/undo_page.h"

/* Makes the page an undo page with no records. Clears nothing. */
void undo_page_init(uint8_t *page, unsigned kind);

/* False if the page has no room, or no valid header. */
bool undo_page_append(uint8_t *page, uint32_t page_size, const uint8_t *record, size_t size);
