/* With a cache in its context, a run that opens a backup many times unpacks it once. Streams and
 * packed files are taken to stay as they are; a folder is listed anew. Not thread-safe. */
#pragma once

#include "store/store.h"

/* A zeroed one is empty. */
struct store_cache {
    VEC(struct kept_store) kept;
};

/* Only after the stores that used it are closed. */
void store_cache_free(struct store_cache *cache);

/* As store_open(), through the context's cache if it has one. `path` must outlast that. */
bool store_reopen(struct store *store, const struct context *context, const char *path,
                  struct error *err);

/* For store_unpack(): the newest store of this backup that was kept, or NULL; and to keep one. */
const struct store *store_find_kept(const struct store *store);
bool store_keep(struct store *store, struct error *err);
