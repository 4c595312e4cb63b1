/* Whether the keys of an index are in order from page to page, and the pages above the leaves lead
 * to the right ones. Pages pass in no order, so a few keys of each are kept until all have. */
#pragma once

#include "tables/rows/leaf.h"

/* What is kept of a page: the first and the last key of a leaf, and all of any other. */
struct page_keys {
    const struct stored_index *index;
    uint32_t previous;
    uint32_t last; /* where the last key starts */
    uint16_t level;
    uint16_t count;
    uint8_t keys[];
};

/* One thread's room, in which a `struct page_keys` is put together. A zeroed one is ready. */
struct key_packer {
    VEC(uint8_t) bytes;
    uint32_t field_count;
};

bool key_packer_begin(struct key_packer *packer, const struct stored_index *index,
                      const uint8_t *page, struct error *err);
/* The fields of a record. Above the leaves they end with the child's number. */
bool key_packer_add(struct key_packer *packer, const struct stored_value *fields,
                    struct error *err);

/* Tests one page against the page before it and its children. `all` is by page number, and has NULL
 * for a page that is of no index. Fails with CODE_ROWS_DAMAGED. */
bool page_keys_check(const struct page_keys *const *all, uint32_t page_count, uint32_t number,
                     struct error *err);
