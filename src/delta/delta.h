/* A .delta file: the pages of one file that changed since the parent backup.
 *
 * It is a series of clusters. Each begins with a page that lists the numbers of those after it. */
#pragma once

#include "support/source.h"

#define DELTA_MORE UINT32_C(0x78747261) /* "xtra" */
#define DELTA_LAST UINT32_C(0x58545241) /* "XTRA" */

struct delta_index {
    uint32_t *pages; /* strictly rising, and counted from the start of the file that they are for */
    uint32_t count;
};

/* Reads the page lists, and checks them against the file's length. Fails with CODE_DELTA_DAMAGED.
 */
bool delta_read_index(const struct source *source, uint32_t page_size, struct delta_index *out,
                      struct error *err);
void delta_index_free(struct delta_index *index);

/* The first position whose page is `page` or above; `count` if there is none. */
uint32_t delta_seek(const struct delta_index *index, uint32_t page);

/* How many pages a full cluster stores. */
static inline uint32_t delta_cluster_pages(uint32_t page_size)
{
    return page_size / 4 - 1;
}

/* The first position whose page is stored at `offset` or later. */
static inline uint64_t delta_position(uint32_t page_size, uint64_t offset)
{
    uint64_t slot = (offset + page_size - 1) / page_size;
    uint64_t cluster = delta_cluster_pages(page_size) + 1;
    return slot - (slot + cluster - 1) / cluster;
}

/* Where the page at a position of the index is stored. */
static inline uint64_t delta_offset(uint32_t page_size, uint32_t position)
{
    return ((uint64_t)position + position / delta_cluster_pages(page_size) + 1) * page_size;
}
