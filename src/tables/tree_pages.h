/* Which pages some trees own, by their file segments. It holds for a page that cannot be read. */
#pragma once

#include "tables/dictionary.h"

/* A segment's id or a page's number, with its space. */
struct tree_part {
    uint32_t space;
    uint64_t number;
};

/* A zeroed one is empty. */
struct tree_pages {
    VEC(struct tree_part) segments;
    VEC(struct tree_part) fragments; /* the single pages of those segments, but for the roots */
};

/* A root or an inode that cannot be read adds nothing. These fail only if the surroundings do. */
bool tree_pages_add(struct tree_pages *pages, struct view_reader *reader, const struct space *space,
                    uint64_t index, uint32_t root, struct error *err);
void tree_pages_sort(struct tree_pages *pages);
void tree_pages_free(struct tree_pages *pages);

/* For a page in use, after tree_pages_sort(). A root itself never counts. */
bool tree_pages_have(const struct tree_pages *pages, struct view_reader *reader,
                     const struct space *space, uint32_t number, bool *out, struct error *err);
