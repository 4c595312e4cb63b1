#include "innodb/record/page_directory.h"

/* The infimum's slot, which no other record can have. */
enum { SLOT_NONE = 0 };

/* The owner of a record's group, or REC_NONE. `*distance` is the number of links to it. */
static uint32_t find_owner(const struct index_page *page, uint32_t rec, unsigned *distance)
{
    for (*distance = 0; *distance <= GROUP_MAX && rec != REC_NONE; ++*distance) {
        if (rec_owned(page, rec) != 0)
            return rec;
        rec = rec_next(page, rec);
    }
    return REC_NONE;
}

/* Searches from the last slot, since most inserts append. */
static uint32_t find_slot(const struct index_page *page, uint32_t owner)
{
    if (owner == REC_NONE)
        return SLOT_NONE;
    uint8_t wanted[SLOT_SIZE];
    put_be16(wanted, owner);
    uint32_t slot = page->slot_count - 1;
    const uint8_t *at = slot_address(page, slot);
    for (; slot != SLOT_NONE && memcmp(at, wanted, SLOT_SIZE) != 0; slot--)
        at += SLOT_SIZE;
    return slot;
}

static void set_slot_count(struct index_page *page, uint32_t count)
{
    page->slot_count = count;
    index_set(page, INDEX_AT_SLOT_COUNT, count);
}

static bool split_group(struct index_page *page, uint32_t owner)
{
    uint32_t slot = find_slot(page, owner);
    if (slot == SLOT_NONE || !index_has_room(page, SLOT_SIZE))
        return false;
    uint32_t middle = slot_rec(page, slot - 1);
    for (unsigned i = 0; i < GROUP_MIN && middle != REC_NONE; i++)
        middle = rec_next(page, middle);
    if (!index_has_user_rec(page, middle))
        return false;

    uint8_t *last = slot_address(page, page->slot_count - 1);
    memmove(last - SLOT_SIZE, last, (size_t)(page->slot_count - slot) * SLOT_SIZE);
    set_slot_count(page, page->slot_count + 1);
    slot_set(page, slot, middle);
    rec_set_owned(page, middle, GROUP_MIN);
    rec_set_owned(page, owner, GROUP_MAX + 1 - GROUP_MIN);
    return true;
}

bool directory_add(struct index_page *page, uint32_t next)
{
    unsigned distance;
    uint32_t owner = find_owner(page, next, &distance);
    if (owner == REC_NONE)
        return false;
    unsigned owned = rec_owned(page, owner);
    if (owned >= GROUP_MAX)
        return owned == GROUP_MAX && split_group(page, owner);
    rec_set_owned(page, owner, owned + 1);
    return true;
}

/* Merges a group that is too small with the next, or takes one record from that. */
static bool refill_group(struct index_page *page, uint32_t slot, uint32_t owner)
{
    uint32_t upper = slot + 1 < page->slot_count ? slot_rec(page, slot + 1) : REC_NONE;
    uint32_t successor = rec_next(page, owner);
    if (upper == REC_NONE || successor == REC_NONE)
        return false;
    unsigned owned = rec_owned(page, owner);
    unsigned upper_owned = rec_owned(page, upper);
    rec_set_owned(page, owner, 0);

    if (upper_owned > GROUP_MIN) {
        slot_set(page, slot, successor);
        rec_set_owned(page, successor, owned + 1);
        rec_set_owned(page, upper, upper_owned - 1);
        return true;
    }
    rec_set_owned(page, upper, upper_owned + owned);
    uint8_t *last = slot_address(page, page->slot_count - 1);
    memmove(last + SLOT_SIZE, last, (size_t)(page->slot_count - 1 - slot) * SLOT_SIZE);
    put_be16(last, 0);
    set_slot_count(page, page->slot_count - 1);
    return true;
}

bool directory_remove(struct index_page *page, uint32_t previous, uint32_t rec)
{
    unsigned distance;
    uint32_t owner = find_owner(page, rec, &distance);
    if (owner == REC_NONE || rec_owned(page, owner) < 2)
        return false;
    unsigned owned = rec_owned(page, owner) - 1;
    bool too_small = owned < GROUP_MIN && owner != page->supremum;
    if (owner != rec && !too_small) {
        rec_set_owned(page, owner, owned);
        return true;
    }

    uint32_t slot = find_slot(page, owner);
    if (slot == SLOT_NONE)
        return false;
    if (owner == rec) {
        owner = previous;
        slot_set(page, slot, owner);
    }
    rec_set_owned(page, owner, owned);
    return !too_small || refill_group(page, slot, owner);
}

uint32_t directory_previous(const struct index_page *page, uint32_t rec)
{
    unsigned distance;
    uint32_t slot = find_slot(page, find_owner(page, rec, &distance));
    if (slot == SLOT_NONE)
        return REC_NONE;
    uint32_t previous = slot_rec(page, slot - 1);
    for (unsigned i = 0; i < GROUP_MAX && previous != REC_NONE; i++) {
        uint32_t next = rec_next(page, previous);
        if (next == rec)
            return previous;
        previous = next;
    }
    return REC_NONE;
}

bool directory_cut(struct index_page *page, uint32_t rec)
{
    unsigned distance;
    uint32_t owner = find_owner(page, rec, &distance);
    uint32_t slot = find_slot(page, owner);
    if (slot == SLOT_NONE || rec_owned(page, owner) <= distance)
        return false;
    rec_set_owned(page, page->supremum, rec_owned(page, owner) - distance);
    slot_set(page, slot, page->supremum);
    set_slot_count(page, slot + 1);
    return true;
}
