#include "redo/index/record_store.h"

#include "support/workers.h"

enum {
    BATCH_SIZE = 256 * KIB,
    PAGE_MAP_BYTES_PER_CHUNK = 32, /* its place there, and a share of its page's */
};

/* Chunks of the page map that go to the spool in one write, and the entries that they become. */
struct batch {
    size_t first_chunk;
    size_t end_chunk;
    size_t first_entry;
    size_t end_entry;
    size_t size;
};

struct batch_writer {
    VEC(uint8_t) bytes;
};

struct spill {
    struct record_store *store;
    struct page_map page_map;
    VEC(struct batch) batches;
    VEC(struct run_entry) entries;
    struct batch_writer writers[WORKERS_MAX];
};

void record_store_init(struct record_store *store, const struct context *context,
                       uint64_t allowance)
{
    *store = (struct record_store){.context = context, .allowance = allowance};
    slabs_init(&store->slabs);
}

static void free_runs(struct record_store *store)
{
    for (size_t i = 0; i < store->spooled_runs; i++)
        free(store->runs.items[i].entries);
    store->spooled_runs = 0;
    vec_free(&store->runs);
}

void record_store_free(struct record_store *store)
{
    free_runs(store);
    slabs_free(&store->slabs);
}

bool record_store_add(struct record_store *store, struct sorted_run run)
{
    if (run.count && !vec_push(&store->runs, run))
        return false;
    store->chunks_in_memory += run.count;
    return true;
}

void record_store_drop(struct record_store *store, size_t position)
{
    while (store->runs.count > position)
        store->chunks_in_memory -= store->runs.items[--store->runs.count].count;
}

uint64_t record_store_room(const struct record_store *store)
{
    /* Runs always get a part of the allowance. Smaller spills would only make more entries. */
    uint64_t spooled =
        (uint64_t)store->spooled_chunks * (sizeof(struct run_entry) + sizeof(struct record_chunk));
    uint64_t allowance = store->allowance;
    uint64_t used = min_u64(spooled, allowance / 2) + store->slabs.used +
                    store->chunks_in_memory * PAGE_MAP_BYTES_PER_CHUNK;
    return allowance - min_u64(used, allowance);
}

/* Joins the chunk to the last entry if that is for the same page and in the same batch. */
static bool plan_chunk(struct spill *spill, uint64_t key, size_t position)
{
    size_t entries = spill->entries.count;
    bool new_batch = !entries || spill->batches.items[spill->batches.count - 1].size >= BATCH_SIZE;
    if (new_batch &&
        !vec_push(&spill->batches, (struct batch){.first_chunk = position, .first_entry = entries}))
        return false;
    struct batch *batch = &spill->batches.items[spill->batches.count - 1];

    if (new_batch || spill->entries.items[entries - 1].key != key) {
        if (spill->store->spooled_chunks == UINT32_MAX - 1)
            return false;
        struct record_chunk chunk = {.offset = batch->size, .is_spooled = true};
        spill->store->spooled_chunks++;
        if (!vec_push(&spill->entries, (struct run_entry){key, chunk}))
            return false;
    }
    uint32_t size = spill->page_map.chunks[position].size;
    spill->entries.items[spill->entries.count - 1].chunk.size += size;
    batch->size += size;
    batch->end_chunk = position + 1;
    batch->end_entry = spill->entries.count;
    return true;
}

static bool plan_spill(struct spill *spill)
{
    struct record_store *store = spill->store;
    if (!page_map_make(&spill->page_map, store->runs.items + store->spooled_runs,
                       store->runs.count - store->spooled_runs))
        return false;
    const struct mapped_page *pages = spill->page_map.pages;
    size_t most_entries = spill->page_map.page_count + store->slabs.used / BATCH_SIZE;
    if (!vec_reserve(&spill->entries, most_entries))
        return false;
    for (size_t i = 0; i < spill->page_map.page_count; i++)
        for (size_t j = pages[i].first_chunk; j < pages[i + 1].first_chunk; j++)
            if (!plan_chunk(spill, pages[i].key, j))
                return false;
    return true;
}

static bool write_batch(void *context, unsigned worker, size_t index, struct error *err)
{
    struct spill *spill = context;
    const struct batch *batch = &spill->batches.items[index];
    struct batch_writer *writer = &spill->writers[worker];
    if (!vec_reserve(&writer->bytes, batch->size))
        return error_no_memory(err);

    uint8_t *next = writer->bytes.items;
    for (size_t i = batch->first_chunk; i < batch->end_chunk; i++)
        next = mempcpy(next, spill->page_map.chunks[i].bytes, spill->page_map.chunks[i].size);

    uint64_t offset;
    if (!spool_append(spill->store->context->spool, writer->bytes.items, batch->size, &offset, err))
        return false;
    for (size_t i = batch->first_entry; i < batch->end_entry; i++)
        spill->entries.items[i].chunk.offset += offset;
    return true;
}

bool record_store_spill(struct record_store *store, unsigned threads, struct error *err)
{
    if (store->runs.count == store->spooled_runs) {
        slabs_reset(&store->slabs);
        return true;
    }
    struct spill spill = {.store = store};
    bool ok = (plan_spill(&spill) || error_no_memory(err)) &&
              workers_run(threads, spill.batches.count, write_batch, &spill, err);

    record_store_drop(store, store->spooled_runs);
    slabs_reset(&store->slabs);
    if (ok) {
        store->runs.items[store->runs.count++] =
            (struct sorted_run){spill.entries.items, spill.entries.count};
        store->spooled_runs++;
    } else {
        vec_free(&spill.entries);
        store->lost_runs = true;
    }
    for (size_t i = 0; i < COUNT_OF(spill.writers); i++)
        vec_free(&spill.writers[i].bytes);
    vec_free(&spill.batches);
    page_map_free(&spill.page_map);
    return ok;
}

bool record_store_finish(struct record_store *store, struct page_map *out, struct error *err)
{
    if (store->lost_runs)
        return error_set(err, CODE_IO, "log records could not be moved to temporary space");
    slabs_trim(&store->slabs);
    bool ok = page_map_make(out, store->runs.items, store->runs.count);
    free_runs(store);
    return ok || error_no_memory(err);
}
