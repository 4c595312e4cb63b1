#include "store/hash.h"

#include "store/listing.h"

enum { READ_BLOCKS = 16 };

static bool has_passed_by(const struct store_entry *entry)
{
    return entry->content && entry->content->has_digest && !entry->content->digest.is_void;
}

bool store_watch_entry(struct store *store, const struct store_entry *entry, uint64_t size,
                       struct error *err)
{
    if (has_passed_by(entry))
        return true;
    struct arena *arena = &store->state->arena;
    struct digest_tally *tally = arena_alloc(arena, sizeof *tally);
    if (!tally || !(tally->taken = arena_alloc(arena, digest_blocks(size) / 8 + 1)))
        return error_no_memory(err);
    tally->size = size;
    store->entries[entry - store->entries].tally = tally;
    return true;
}

static bool finish_digest(const struct store *store, const struct store_entry *entry,
                          struct file_hash *out, struct error *err)
{
    struct running_digest digest = entry->content->digest;
    struct source source = {0};
    uint8_t first[DIGEST_BLOCK];
    size_t size = min_u64(entry->content->size, sizeof first);
    digest_end(&digest, entry->content->size);
    bool ok = !digest.first_is_stale || (store_open_entry(store, entry, &source, err) &&
                                         source_read(&source, first, size, 0, err));
    source_close(&source);
    if (ok && digest.first_is_stale)
        digest.first = digest_block(0, first, size);
    *out = (struct file_hash){entry->content->size, digest.first + digest.rest, true};
    return ok;
}

/* The first block from `block` on that the tally has, or that it lacks. */
static uint64_t next_block(const struct digest_tally *tally, uint64_t block, uint64_t end, bool has)
{
    while (block < end && digest_tally_has(tally, block) != has)
        block++;
    return block;
}

/* The source adds what is read to its tally. */
static bool read_lacking(const struct source *source, struct error *err)
{
    uint64_t blocks = digest_blocks(source->size);
    uint8_t *buffer = NULL;
    bool ok = true;
    for (uint64_t first = 0;
         ok && (first = next_block(source->tally, first, blocks, false)) < blocks;) {
        uint64_t end = next_block(source->tally, first, min_u64(blocks, first + READ_BLOCKS), true);
        uint64_t at = first * DIGEST_BLOCK;
        if (!buffer && !(buffer = malloc(min_u64(source->size, READ_BLOCKS * DIGEST_BLOCK))))
            return error_no_memory(err);
        ok = source_read(source, buffer, min_u64(end * DIGEST_BLOCK, source->size) - at, at, err);
        first = end;
    }
    free(buffer);
    return ok;
}

static bool read_unwatched(const struct source *source, uint64_t *sum, struct error *err)
{
    size_t step = min_u64(source->size + 1, READ_BLOCKS * DIGEST_BLOCK);
    uint8_t *buffer = malloc(step);
    struct running_digest digest = {0};
    bool ok = buffer || error_no_memory(err);
    for (uint64_t at = 0; ok && at < source->size; at += step) {
        size_t size = min_u64(source->size - at, step);
        if ((ok = source_read(source, buffer, size, at, err)))
            digest_add(&digest, at, buffer, size);
    }
    free(buffer);
    digest_end(&digest, source->size);
    *sum = digest.first + digest.rest;
    return ok;
}

static bool is_complete(const struct digest_tally *tally)
{
    uint64_t blocks = digest_blocks(tally->size);
    return next_block(tally, 0, blocks, false) == blocks;
}

bool store_hash_entry(const struct store *store, const struct store_entry *entry, bool may_read,
                      struct file_hash *out, struct error *err)
{
    if (has_passed_by(entry))
        return finish_digest(store, entry, out, err);
    /* Only a source of the watched size adds to a tally, so that size is then proven. */
    const struct digest_tally *tally = entry->tally;
    if (tally && tally->size && is_complete(tally)) {
        *out = (struct file_hash){tally->size, tally->sum, true};
        return true;
    }

    struct source source;
    bool ok = store_open_entry(store, entry, &source, err);
    *out = (struct file_hash){source.size, .has_sum = may_read && (!tally || source.tally)};
    if (ok && out->has_sum && tally) {
        ok = read_lacking(&source, err);
        out->sum = tally->sum;
    } else if (ok && out->has_sum) {
        ok = read_unwatched(&source, &out->sum, err);
    }
    source_close(&source);
    return ok;
}

bool store_entry_is_withdrawn(const struct store_entry *entry)
{
    return entry->content && entry->content->is_withdrawn;
}
