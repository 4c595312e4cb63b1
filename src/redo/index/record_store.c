#include "redo/index/record_store.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>

#include "crypto/cipher.h"
#include "support/workers.h"

enum {
    BATCH_SIZE = 256 * KIB,
    DIRECTORY_BYTES_PER_CHUNK = 32, /* its place there, and a share of its page's */
};

/* Chunks of the directory that go to the spool in one write, and the entries that they become. */
struct batch {
    size_t first_chunk;
    size_t end_chunk;
    size_t first_entry;
    size_t end_entry;
    size_t size;
};

struct batch_writer {
    VEC(uint8_t) bytes;
    struct cipher *cipher;
};

struct spill {
    struct shelf *shelf;
    struct directory directory;
    VEC(struct batch) batches;
    VEC(struct run_entry) entries;
    struct batch_writer writers[WORKERS_MAX];
};

void shelf_init(struct shelf *shelf, const struct context *context, uint64_t allowance)
{
    *shelf = (struct shelf){.context = context, .allowance = allowance};
    slabs_init(&shelf->slabs);
}

static void free_runs(struct shelf *shelf)
{
    for (size_t i = 0; i < shelf->spooled_runs; i++)
        free(shelf->runs.items[i].entries);
    shelf->spooled_runs = 0;
    vec_free(&shelf->runs);
}

void shelf_free(struct shelf *shelf)
{
    free_runs(shelf);
    slabs_free(&shelf->slabs, shelf->context->threads);
    OPENSSL_cleanse(shelf->key, sizeof shelf->key);
}

bool shelf_seal(struct shelf *shelf, struct error *err)
{
    if (shelf->first_sealed)
        return true;
    if (RAND_priv_bytes(shelf->key, sizeof shelf->key) != 1)
        return error_set(err, CODE_IO, "OpenSSL cannot make a random key");
    shelf->first_sealed = shelf->spooled_chunks + 1;
    return true;
}

/* Encrypts or decrypts a chunk, which in CTR mode are the same; or leaves it, if it is plain. */
static bool apply_seal(const struct shelf *shelf, const struct chunk *chunk, struct cipher **cipher,
                       uint8_t *bytes, struct error *err)
{
    if (!shelf->first_sealed || chunk->serial < shelf->first_sealed)
        return true;
    if (!*cipher && !(*cipher = cipher_new()))
        return error_no_memory(err);
    uint8_t iv[CIPHER_IV_SIZE] = {0};
    put_be32(iv, chunk->serial);
    return (cipher_set_key(*cipher, shelf->key, CIPHER_CTR) &&
            cipher_encrypt(*cipher, iv, bytes, chunk->size)) ||
           error_set(err, CODE_IO, "OpenSSL cannot encrypt temporary data");
}

bool shelf_add(struct shelf *shelf, struct run run)
{
    if (run.count && !vec_push(&shelf->runs, run))
        return false;
    shelf->chunks_in_memory += run.count;
    return true;
}

void shelf_drop(struct shelf *shelf, size_t position)
{
    while (shelf->runs.count > position)
        shelf->chunks_in_memory -= shelf->runs.items[--shelf->runs.count].count;
}

uint64_t shelf_room(const struct shelf *shelf)
{
    /* Runs always get a part of the allowance. Smaller spills would only make more entries. */
    uint64_t spooled =
        (uint64_t)shelf->spooled_chunks * (sizeof(struct run_entry) + sizeof(struct chunk));
    uint64_t allowance = shelf->allowance;
    uint64_t used = min_u64(spooled, allowance / 2) + shelf->slabs.used +
                    shelf->chunks_in_memory * DIRECTORY_BYTES_PER_CHUNK;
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
        if (spill->shelf->spooled_chunks == UINT32_MAX - 1)
            return false;
        struct chunk chunk = {.offset = batch->size, .serial = ++spill->shelf->spooled_chunks};
        if (!vec_push(&spill->entries, (struct run_entry){key, chunk}))
            return false;
    }
    uint32_t size = spill->directory.chunks[position].size;
    spill->entries.items[spill->entries.count - 1].chunk.size += size;
    batch->size += size;
    batch->end_chunk = position + 1;
    batch->end_entry = spill->entries.count;
    return true;
}

static bool plan_spill(struct spill *spill, unsigned threads)
{
    struct shelf *shelf = spill->shelf;
    if (!directory_make(&spill->directory, shelf->runs.items + shelf->spooled_runs,
                        shelf->runs.count - shelf->spooled_runs, threads))
        return false;
    const struct directory_page *pages = spill->directory.pages;
    size_t most_entries = spill->directory.page_count + shelf->slabs.used / BATCH_SIZE;
    if (!vec_reserve(&spill->entries, most_entries))
        return false;
    for (size_t i = 0; i < spill->directory.page_count; i++)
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
        next = mempcpy(next, spill->directory.chunks[i].bytes, spill->directory.chunks[i].size);
    for (size_t i = batch->first_entry; i < batch->end_entry; i++) {
        const struct chunk *chunk = &spill->entries.items[i].chunk;
        if (!apply_seal(spill->shelf, chunk, &writer->cipher, writer->bytes.items + chunk->offset,
                        err))
            return false;
    }

    uint64_t offset;
    if (!spool_append(spill->shelf->context->spool, writer->bytes.items, batch->size, &offset, err))
        return false;
    for (size_t i = batch->first_entry; i < batch->end_entry; i++)
        spill->entries.items[i].chunk.offset += offset;
    return true;
}

bool shelf_spill(struct shelf *shelf, unsigned threads, struct error *err)
{
    if (shelf->runs.count == shelf->spooled_runs) {
        slabs_reset(&shelf->slabs);
        return true;
    }
    struct spill spill = {.shelf = shelf};
    bool ok = (plan_spill(&spill, threads) || error_no_memory(err)) &&
              workers_run(threads, spill.batches.count, write_batch, &spill, err);

    shelf_drop(shelf, shelf->spooled_runs);
    slabs_reset(&shelf->slabs);
    if (ok) {
        shelf->runs.items[shelf->runs.count++] =
            (struct run){spill.entries.items, spill.entries.count};
        shelf->spooled_runs++;
    } else {
        vec_free(&spill.entries);
        shelf->lost_runs = true;
    }
    for (size_t i = 0; i < COUNT_OF(spill.writers); i++) {
        vec_free(&spill.writers[i].bytes);
        cipher_free(spill.writers[i].cipher);
    }
    vec_free(&spill.batches);
    directory_free(&spill.directory);
    return ok;
}

bool shelf_finish(struct shelf *shelf, struct directory *out, struct error *err)
{
    if (shelf->lost_runs)
        return error_set(err, CODE_IO, "log records could not be moved to temporary space");
    slabs_trim(&shelf->slabs);
    bool ok = directory_make(out, shelf->runs.items, shelf->runs.count, shelf->context->threads);
    free_runs(shelf);
    return ok || error_no_memory(err);
}

bool shelf_fetch(const struct shelf *shelf, const struct chunk *chunk, struct cipher **cipher,
                 uint8_t *out, struct error *err)
{
    return file_read(&shelf->context->spool->file, out, chunk->size, chunk->offset, err) &&
           apply_seal(shelf, chunk, cipher, out, err);
}
