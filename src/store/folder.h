/* A backup that is a folder. */
#pragma once

#include "store/store.h"

/* Visits what is in `root` and in those of its folders that can hold a backup's files, but not the
 * top-level folders themselves. The visitor gets paths like "ibdata1" and "shop/t.ibd". */
bool folder_walk(const struct fs *fs, const char *root, fs_visitor *visit, void *context,
                 struct error *err);

/* Adds the files under `store->path` to the store, in no order. */
bool folder_list(struct store *store, struct error *err);
