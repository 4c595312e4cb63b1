/* The hash of a backup's file, at the least cost: what has passed by, or was read for another
 * purpose, is not read again. */
#pragma once

#include "store/store.h"
#include "support/digest.h"

/* From now on, whatever is read of the entry counts toward its hash, if it has `size` bytes. */
bool store_watch_entry(struct store *store, const struct store_entry *entry, uint64_t size,
                       struct error *err);

struct file_hash {
    uint64_t size;
    uint64_t sum;
    bool has_sum;
};

/* Reads what is lacking for the sum only if `may_read`, and then only if the entry is watched with
 * its true size or not at all. Thread-safe. */
bool store_hash_entry(const struct store *store, const struct store_entry *entry, bool may_read,
                      struct file_hash *out, struct error *err);

/* Whether the stream deletes the file again, or its folder. We keep such a file, since it may be
 * the only copy of a table, but the vendors' tools do not. */
bool store_entry_is_withdrawn(const struct store_entry *entry);
