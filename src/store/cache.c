#include "store/cache.h"

#include "store/listing.h"
#include "support/path.h"

struct kept_store {
    struct store store;
    bool failed; /* to be listed to its end */
    struct error failure;
};

void store_cache_free(struct store_cache *cache)
{
    vec_each (kept, &cache->kept)
        store_close(&kept->store);
    vec_free(&cache->kept);
}

static const struct kept_store *find(const struct store_cache *cache, const char *path)
{
    for (size_t i = cache && path ? cache->kept.count : 0; i--;)
        if (same_text(cache->kept.items[i].store.state->cached_as, path))
            return &cache->kept.items[i];
    return NULL;
}

const struct store *store_find_kept(const struct store *store)
{
    const struct kept_store *kept = find(store->context->stores, store->state->cached_as);
    return kept ? &kept->store : NULL;
}

/* The entries are copied, since unpacking and fixes change them. All else is shared. */
static bool lend(const struct kept_store *kept, const struct context *context, struct store *out,
                 struct error *err)
{
    const struct store *store = &kept->store;
    struct store_state *state = calloc(1, sizeof *state);
    struct store_entry *entries = NULL;
    *out = (struct store){.context = context};
    if (!state || !vec_grow(&entries, &state->capacity, store->count + 1, sizeof *entries)) {
        free(state);
        return error_no_memory(err);
    }
    for (size_t i = 0; i < store->count; i++)
        entries[i] = store->entries[i];
    state->cached_as = store->state->cached_as;
    state->is_loan = true;
    *out = *store;
    out->context = context;
    out->entries = entries;
    out->state = state;
    if (kept->failed)
        *err = kept->failure;
    return !kept->failed;
}

static bool keep(struct store *store, const struct kept_store *kept, struct error *err)
{
    if (!vec_push(&store->context->stores->kept, *kept))
        return error_no_memory(err);
    return lend(kept, store->context, store, err);
}

bool store_keep(struct store *store, struct error *err)
{
    return !store->state->cached_as || keep(store, &(struct kept_store){.store = *store}, err);
}

bool store_reopen(struct store *store, const struct context *context, const char *path,
                  struct error *err)
{
    const struct kept_store *kept = find(context->stores, path);
    if (kept && kept->store.kind != STORE_FOLDER)
        return lend(kept, context, store, err);
    bool ok = store_open(store, context, path, err);
    if (!context->stores || !store->state)
        return ok;
    store->state->cached_as = path;
    if (store->kind == STORE_FOLDER)
        return ok;
    return keep(store, &(struct kept_store){*store, !ok, ok ? (struct error){0} : *err}, err);
}
