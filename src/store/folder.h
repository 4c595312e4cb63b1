/* A backup that is a folder. */
#pragma once

#include "store/store.h"

/* Visits all that is below `root`, with paths like "ibdata1", "shop" and "shop/t.ibd". It follows
 * no link, and enters no folder that is a leftover. A path that is too long for a backup comes as
 * ENTRY_OTHER, and so, once more, does a folder that is no database and cannot be listed. */
bool folder_walk(const struct fs *fs, const char *root, fs_visitor *visit, void *context,
                 struct error *err);

/* Adds the files under `store->path` to the store, in no order. */
bool folder_list(struct store *store, struct error *err);
