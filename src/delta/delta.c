#include "delta/delta.h"

#include <inttypes.h>
#include <stdlib.h>

#include "innodb/page/page.h"

/* Adds the list of a cluster after which the file has `left` more pages. */
static bool parse_cluster(const uint8_t *list, uint32_t page_size, uint64_t left,
                          struct delta_index *index, struct error *err)
{
    uint32_t full = delta_cluster_pages(page_size);
    uint32_t stored = (uint32_t)min_u64(left, full);
    uint32_t magic = get_be32(list);

    if (magic != DELTA_MORE && magic != DELTA_LAST)
        return error_set(err, CODE_DELTA_DAMAGED, "it does not begin with a page list");
    if (magic == DELTA_MORE && left <= full)
        return error_set(err, CODE_DELTA_DAMAGED, "more clusters should follow: the file is cut");
    if (magic == DELTA_LAST && left > full)
        return error_set(err, CODE_DELTA_DAMAGED, "it is marked as the last, but the file goes on");

    for (uint32_t i = 1; i <= stored; i++) {
        uint32_t page = get_be32(list + (size_t)4 * i);
        if (page == PAGE_NONE)
            return error_set(err, CODE_DELTA_DAMAGED,
                             "it lists %" PRIu32 " pages, but %" PRIu32 " are stored", i - 1,
                             stored);
        if (index->count && page <= index->pages[index->count - 1])
            return error_set(err, CODE_DELTA_DAMAGED,
                             "it lists page %" PRIu32 " after page %" PRIu32, page,
                             index->pages[index->count - 1]);
        index->pages[index->count++] = page;
    }
    if (stored < full && get_be32(list + (size_t)4 * (stored + 1)) != PAGE_NONE)
        return error_set(
            err, CODE_DELTA_DAMAGED,
            "it lists more than the %" PRIu32 " pages that are stored: the file is cut", stored);
    return true;
}

static bool read_clusters(const struct source *source, uint32_t page_size,
                          struct delta_index *index, struct error *err)
{
    uint8_t list[PAGE_SIZE_MAX];
    uint64_t total = source->size / page_size;

    for (uint64_t at = 0; at < total; at += delta_cluster_pages(page_size) + 1) {
        uint64_t left = total - at - 1;
        if (!source_read(source, list, min_u64(page_size, 4 * (left + 2)), at * page_size, err))
            return false;
        if (!parse_cluster(list, page_size, left, index, err))
            return error_wrap(err, "cluster at byte %" PRIu64, at * page_size);
    }
    return true;
}

bool delta_read_index(const struct source *source, uint32_t page_size, struct delta_index *out,
                      struct error *err)
{
    *out = (struct delta_index){0};
    uint64_t total = source->size / page_size;
    if (total == 0 || total > UINT32_MAX || source->size % page_size)
        return error_set(err, CODE_DELTA_DAMAGED,
                         "its %" PRIu64 " bytes are not a list and whole pages of %" PRIu32
                         ": the file is cut",
                         source->size, page_size);

    if (total > 1 && !(out->pages = malloc(total * sizeof *out->pages)))
        return error_no_memory(err);
    if (read_clusters(source, page_size, out, err))
        return true;
    delta_index_free(out);
    return false;
}

void delta_index_free(struct delta_index *index)
{
    free(index->pages);
    *index = (struct delta_index){0};
}

uint32_t delta_seek(const struct delta_index *index, uint32_t page)
{
    uint32_t low = 0;
    uint32_t high = index->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (index->pages[middle] < page)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
