/* A backup that is not a folder: a stream in any wrapping, or some other single file. */
#pragma once

#include "store/store.h"

/* Tells the kind and form of `store->path`, and adds its files to the store, in no order. */
bool single_list(struct store *store, struct error *err);
