/* A counting sort: there are far fewer pages than chunks, so only the pages are compared. */
#include "redo/index/sorted_run.h"

struct page_counts {
    struct key_set pages;
    VEC(size_t) places; /* by page number: first how many chunks it has, then where the next goes */
};

/* Counts a chunk of the page with this key, and replaces the key by the page's number. */
static bool count_chunk(struct page_counts *counts, uint64_t *key)
{
    uint32_t number;
    if (!key_set_number(&counts->pages, *key, &number) ||
        (number == counts->places.count && !vec_push(&counts->places, 0)))
        return false;
    counts->places.items[number]++;
    *key = number;
    return true;
}

static int compare_pages(const void *a, const void *b)
{
    return compare_u64(((const struct mapped_page *)a)->key, ((const struct mapped_page *)b)->key);
}

static bool sort_pages(struct page_counts *counts, struct page_map *out)
{
    size_t count = counts->places.count;
    out->pages = calloc(count + 1, sizeof *out->pages);
    if (!out->pages)
        return false;
    out->page_count = count;

    /* Until the pages are in order, `first_chunk` holds the page's number. */
    for (size_t i = 0; i < count; i++)
        out->pages[i] = (struct mapped_page){counts->pages.keys.items[i], i};
    key_set_free(&counts->pages);
    qsort(out->pages, count, sizeof *out->pages, compare_pages);

    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        size_t *place = &counts->places.items[out->pages[i].first_chunk];
        size_t chunk_count = *place;
        *place = out->pages[i].first_chunk = next;
        next += chunk_count;
    }
    out->pages[count].first_chunk = next;
    return true;
}

bool page_map_make(struct page_map *out, const struct sorted_run *runs, size_t run_count)
{
    struct page_counts counts = {0};
    size_t chunk_count = 0;
    bool ok = true;
    for (size_t run = 0; run < run_count; run++)
        for (size_t i = 0; ok && i < runs[run].count; i++, chunk_count++)
            ok = count_chunk(&counts, &runs[run].entries[i].key);

    *out = (struct page_map){.chunks = calloc(chunk_count + 1, sizeof *out->chunks)};
    ok = ok && out->chunks && sort_pages(&counts, out);
    for (size_t run = 0; ok && run < run_count; run++)
        for (size_t i = 0; i < runs[run].count; i++)
            out->chunks[counts.places.items[runs[run].entries[i].key]++] =
                runs[run].entries[i].chunk;
    if (!ok)
        page_map_free(out);
    key_set_free(&counts.pages);
    vec_free(&counts.places);
    return ok;
}

size_t page_map_find(const struct page_map *page_map, uint64_t key)
{
    size_t low = 0;
    size_t high = page_map->page_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (page_map->pages[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void page_map_free(struct page_map *page_map)
{
    free(page_map->pages);
    free(page_map->chunks);
    *page_map = (struct page_map){0};
}
