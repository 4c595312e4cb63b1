/* The clustered keys of the rows that open transactions have changed, as their undo logs name them.
 * A statement may be caught between a row and its index entries, so these rows prove nothing.
 *
 * It is a bitmap of hashes: it has each of those keys and a few others, in bounded memory. */
#pragma once

#include "tables/rows/entry_hash.h"

struct changed_keys {
    uint64_t *bits; /* for the caller to free */
    uint64_t mask;
};

/* The recipe for the key of the table with this id, or NULL to pass over its changes. */
typedef const struct entry_recipe *key_recipe_finder(void *context, uint64_t table);

/* Takes at most about `memory` bytes. Fails as transactions_read() does. */
bool changed_keys_read(struct changed_keys *keys, const struct transactions *transactions,
                       struct view_reader *reader, uint64_t memory, key_recipe_finder *find,
                       void *context, struct error *err);

static inline uint64_t changed_keys_bit(const struct changed_keys *keys, uint64_t table,
                                        uint64_t hash)
{
    return (hash + table * UINT64_C(0x9E3779B97F4A7C15)) & keys->mask;
}

static inline bool changed_keys_have(const struct changed_keys *keys, uint64_t table, uint64_t hash)
{
    uint64_t bit = changed_keys_bit(keys, table, hash);
    return keys->bits[bit / 64] >> bit % 64 & 1;
}
