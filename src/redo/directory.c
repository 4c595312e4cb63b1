/* A counting sort: there are far fewer pages than chunks, so only the pages are compared. */
#include "redo/run.h"

struct sorter {
    struct key_set pages;
    VEC(size_t) places; /* by page number: first how many chunks it has, then where the next goes */
    size_t chunk_count;
};

/* Replaces each entry's key by its number, to save looking it up twice. */
static bool count_chunks(struct sorter *sorter, const struct run *run)
{
    for (size_t i = 0; i < run->count; i++) {
        uint32_t number;
        if (!key_set_number(&sorter->pages, run->entries[i].key, &number) ||
            (number == sorter->places.count && !vec_push(&sorter->places, 0)))
            return false;
        sorter->places.items[number]++;
        run->entries[i].key = number;
    }
    sorter->chunk_count += run->count;
    return true;
}

static int compare_pages(const void *a, const void *b)
{
    return compare_u64(((const struct directory_page *)a)->key,
                       ((const struct directory_page *)b)->key);
}

static bool sort_pages(struct sorter *sorter, struct directory *out)
{
    size_t count = sorter->places.count;
    out->pages = calloc(count + 1, sizeof *out->pages);
    if (!out->pages)
        return false;
    out->page_count = count;

    /* Until the pages are in order, `first_chunk` holds the page's number. */
    for (size_t i = 0; i < count; i++)
        out->pages[i] = (struct directory_page){sorter->pages.keys.items[i], i};
    key_set_free(&sorter->pages);
    qsort(out->pages, count, sizeof *out->pages, compare_pages);

    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        size_t *place = &sorter->places.items[out->pages[i].first_chunk];
        size_t chunk_count = *place;
        *place = out->pages[i].first_chunk = next;
        next += chunk_count;
    }
    out->pages[count].first_chunk = next;
    return true;
}

static bool place_chunks(struct sorter *sorter, const struct run *runs, size_t run_count,
                         struct directory *out)
{
    out->chunks = calloc(sorter->chunk_count + 1, sizeof *out->chunks);
    if (!out->chunks)
        return false;
    for (size_t i = 0; i < run_count; i++)
        for (size_t j = 0; j < runs[i].count; j++) {
            const struct run_entry *entry = &runs[i].entries[j];
            out->chunks[sorter->places.items[entry->key]++] = entry->chunk;
        }
    return true;
}

bool directory_make(struct directory *out, const struct run *runs, size_t run_count)
{
    struct sorter sorter = {0};
    bool ok = true;
    *out = (struct directory){0};
    for (size_t i = 0; ok && i < run_count; i++)
        ok = count_chunks(&sorter, &runs[i]);
    ok = ok && sort_pages(&sorter, out) && place_chunks(&sorter, runs, run_count, out);
    if (!ok)
        directory_free(out);
    key_set_free(&sorter.pages);
    vec_free(&sorter.places);
    return ok;
}

size_t directory_find(const struct directory *directory, uint64_t key)
{
    size_t low = 0;
    size_t high = directory->page_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (directory->pages[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void directory_free(struct directory *directory)
{
    free(directory->pages);
    free(directory->chunks);
    *directory = (struct directory){0};
}
