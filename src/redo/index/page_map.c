/* A counting sort: there are far fewer pages than chunks, so only the pages are compared. The runs
 * are cut into shares, and each thread counts, and later places, the chunks of one. */
#include "redo/index/sorted_run.h"
#include "support/workers.h"

enum {
    SHARES_MAX = 8, /* one thread joins the pages of them all */
    SHARE_CHUNKS_MIN = 16384,
};

struct page_counts {
    struct key_set pages;
    VEC(size_t) places; /* by page number: first how many chunks it has, then where the next goes */
};

struct share {
    const struct sorted_run *runs;
    size_t run_count;
    struct page_counts counts;
};

struct sorter {
    struct share shares[SHARES_MAX];
    size_t share_count;
    struct page_counts whole;
    struct page_map *out;
};

/* Returns the number of chunks. */
static size_t cut_shares(struct sorter *sorter, const struct sorted_run *runs, size_t run_count,
                         unsigned threads)
{
    size_t total = 0;
    for (size_t i = 0; i < run_count; i++)
        total += runs[i].count;
    size_t wanted = min_u64(max_u64(threads, 1), SHARES_MAX);
    size_t quota = max_u64(total / wanted, SHARE_CHUNKS_MIN);

    for (size_t i = 0; i < run_count;) {
        struct share *share = &sorter->shares[sorter->share_count++];
        share->runs = runs + i;
        for (size_t chunks = 0; i < run_count && chunks <= quota; share->run_count++)
            chunks += runs[i++].count;
    }
    return total;
}

/* Adds to the chunks of the page with this key, and replaces the key by the page's number. */
static inline bool page_counts_add(struct page_counts *counts, uint64_t *key, size_t chunks)
{
    uint32_t number;
    if (!key_set_number(&counts->pages, *key, &number) ||
        (number == counts->places.count && !vec_push(&counts->places, 0)))
        return false;
    counts->places.items[number] += chunks;
    *key = number;
    return true;
}

static void page_counts_free(struct page_counts *counts)
{
    key_set_free(&counts->pages);
    vec_free(&counts->places);
}

static bool count_share(void *context, unsigned worker, size_t index, struct error *err)
{
    struct share *share = &((struct sorter *)context)->shares[index];
    (void)worker;
    for (const struct sorted_run *run = share->runs; run < share->runs + share->run_count; run++)
        for (size_t i = 0; i < run->count; i++)
            if (!page_counts_add(&share->counts, &run->entries[i].key, 1))
                return error_no_memory(err);
    return true;
}

/* Leaves a share with each page's number in the whole, and a place behind the earlier shares'. */
static bool join_shares(struct sorter *sorter)
{
    for (struct share *share = sorter->shares; share < sorter->shares + sorter->share_count;
         share++) {
        for (size_t i = 0; i < share->counts.places.count; i++) {
            uint64_t *key = &share->counts.pages.keys.items[i];
            size_t *place = &share->counts.places.items[i];
            if (!page_counts_add(&sorter->whole, key, *place))
                return false;
            *place = sorter->whole.places.items[*key] - *place;
        }
    }
    return true;
}

static int compare_pages(const void *a, const void *b)
{
    return compare_u64(((const struct mapped_page *)a)->key, ((const struct mapped_page *)b)->key);
}

static bool sort_pages(struct page_counts *whole, struct page_map *out)
{
    size_t count = whole->places.count;
    out->pages = calloc(count + 1, sizeof *out->pages);
    if (!out->pages)
        return false;
    out->page_count = count;

    /* Until the pages are in order, `first_chunk` holds the page's number. */
    for (size_t i = 0; i < count; i++)
        out->pages[i] = (struct mapped_page){whole->pages.keys.items[i], i};
    key_set_free(&whole->pages);
    qsort(out->pages, count, sizeof *out->pages, compare_pages);

    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        size_t *place = &whole->places.items[out->pages[i].first_chunk];
        size_t chunk_count = *place;
        *place = out->pages[i].first_chunk = next;
        next += chunk_count;
    }
    out->pages[count].first_chunk = next;
    return true;
}

static bool place_share(void *context, unsigned worker, size_t index, struct error *err)
{
    const struct sorter *sorter = context;
    const struct share *share = &sorter->shares[index];
    size_t *places = share->counts.places.items;
    (void)worker;
    (void)err;
    for (size_t i = 0; i < share->counts.places.count; i++)
        places[i] += sorter->whole.places.items[share->counts.pages.keys.items[i]];
    for (const struct sorted_run *run = share->runs; run < share->runs + share->run_count; run++)
        for (size_t i = 0; i < run->count; i++)
            sorter->out->chunks[places[run->entries[i].key]++] = run->entries[i].chunk;
    return true;
}

bool page_map_make(struct page_map *out, const struct sorted_run *runs, size_t run_count,
                   unsigned threads)
{
    struct sorter sorter = {.out = out};
    struct error err;
    size_t chunk_count = cut_shares(&sorter, runs, run_count, threads);
    *out = (struct page_map){.chunks = calloc(chunk_count + 1, sizeof *out->chunks)};

    bool ok = out->chunks && workers_run(threads, sorter.share_count, count_share, &sorter, &err) &&
              join_shares(&sorter) && sort_pages(&sorter.whole, out) &&
              workers_run(threads, sorter.share_count, place_share, &sorter, &err);
    if (!ok)
        page_map_free(out);
    for (size_t i = 0; i < sorter.share_count; i++)
        page_counts_free(&sorter.shares[i].counts);
    page_counts_free(&sorter.whole);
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
