/* What the pages of each level of each index add up to. The sums do not depend on the order of the
 * pages, so threads can share the work, and a level takes the same memory however large it is. */
#pragma once

#include "innodb/page/page.h"
#include "support/vec.h"

enum { SEGMENT_HEADER_SIZE = 10 };

struct level {
    uint64_t index;
    uint32_t space;
    uint32_t height; /* 0 for the leaves */
    uint64_t rows;
    uint64_t links; /* 0 if each link forward is matched by one back */
    uint32_t pages;
    uint32_t heads;                           /* pages with none before them */
    uint32_t head;                            /* the number of one of them */
    uint8_t segments[2][SEGMENT_HEADER_SIZE]; /* of that page, if it is a root */
};

/* A zeroed one is empty. */
struct levels {
    VEC(struct level) all;
    size_t merged; /* how many there were after the last merge */
};

/* `head` is the start of a plain index page. These are false if memory ran out. */
bool levels_add_page(struct levels *levels, uint32_t space, const uint8_t *head);
/* Empties `from`. */
bool levels_take(struct levels *levels, struct levels *from);

/* Leaves each level once, by space, index and height. */
void levels_merge(struct levels *levels);
