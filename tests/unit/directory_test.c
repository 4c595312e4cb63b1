/* Sorting the chunks of many runs by page, whatever the number of threads. */
#include <criterion/criterion.h>

#include "redo/index/sorted_run.h"

enum { RUNS = 60, ENTRIES_MAX = 6000, KEYS = 5000 };

/* Later runs bring pages that the earlier ones lack. */
static uint64_t key_of(uint64_t serial)
{
    uint64_t pick = mix_u64(serial) % min_u64(serial, KEYS);
    return page_key((uint32_t)(pick % 7), (uint32_t)(pick / 7));
}

/* A chunk's offset is its place among all, from 1. Returns how many there are. */
static size_t fill_runs(struct sorted_run *runs, struct run_entry *entries)
{
    size_t total = 0;
    for (size_t i = 0; i < RUNS; i++) {
        runs[i] = (struct sorted_run){entries + total, i % 10 == 9 ? 0 : mix_u64(i) % ENTRIES_MAX};
        for (size_t end = total + runs[i].count; total < end; total++)
            entries[total] = (struct run_entry){key_of(total + 1), {.offset = total + 1}};
    }
    return total;
}

static bool is_in_order(const struct page_map *page_map)
{
    for (size_t i = 0; i < page_map->page_count; i++) {
        const struct mapped_page *page = &page_map->pages[i];
        if (page[0].first_chunk >= page[1].first_chunk || (i > 0 && page[-1].key >= page->key))
            return false;
        uint64_t last = 0;
        for (size_t j = page[0].first_chunk; j < page[1].first_chunk; j++) {
            uint64_t serial = page_map->chunks[j].offset;
            if (serial <= last || key_of(serial) != page->key)
                return false;
            last = serial;
        }
    }
    return true;
}

Test(redo_page_map, keeps_the_chunks_of_a_page_in_the_order_of_their_runs)
{
    struct run_entry *entries = calloc((size_t)RUNS * ENTRIES_MAX, sizeof *entries);
    cr_assert(entries);
    struct sorted_run runs[RUNS];
    struct page_map page_map;
    size_t total = fill_runs(runs, entries);
    cr_assert(page_map_make(&page_map, runs, RUNS));
    cr_expect_eq(page_map.pages[0].first_chunk, 0);
    cr_expect_eq(page_map.pages[page_map.page_count].first_chunk, total);
    cr_expect(is_in_order(&page_map));
    page_map_free(&page_map);
    free(entries);
}
