/* The directory at the end of an index page. The records form groups; the last record of each is
 * its owner, holds the group's size, and has a slot. Slot 0 is the infimum's, the last the
 * supremum's.
 */
#pragma once

#include "innodb/record/index_page.h"

enum { GROUP_MIN = 4, GROUP_MAX = 8 };

static inline uint8_t *slot_address(const struct index_page *page, uint32_t slot)
{
    return page->bytes + page->size - PAGE_TRAILER_SIZE - (size_t)(slot + 1) * SLOT_SIZE;
}

/* The record of a slot below the slot count, or REC_NONE if none can be there. */
static inline uint32_t slot_rec(const struct index_page *page, uint32_t slot)
{
    uint32_t rec = get_be16(slot_address(page, slot));
    return index_has_rec(page, rec) ? rec : REC_NONE;
}

static inline void slot_set(struct index_page *page, uint32_t slot, uint32_t rec)
{
    put_be16(slot_address(page, slot), rec);
}

/* Counts a record that was just linked in before `next`, and splits a group that grows too large.
 */
bool directory_add(struct index_page *page, uint32_t next);

/* Discounts a record that `previous` no longer links to, but whose own link is intact. */
bool directory_remove(struct index_page *page, uint32_t previous, uint32_t rec);

/* The record that links to a live record, or REC_NONE. */
uint32_t directory_previous(const struct index_page *page, uint32_t rec);

/* Makes the supremum take the place of a live user record and of all after it. Changes no link. */
bool directory_cut(struct index_page *page, uint32_t rec);
