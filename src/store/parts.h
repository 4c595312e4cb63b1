/* A file that `split` has cut into parts: NAME.aa, NAME.ab and so on, or NAME.00, NAME.01. */
#pragma once

#include "store/reader.h"
#include "store/store.h"

/* If the store's file is the first part of several, lists them all in `store->parts`. */
bool parts_find(struct store *store, struct error *err);

/* Whether `path` is named as a later part of `first`, which is split. Some between may be missing.
 */
bool parts_include(const struct context *context, const char *first, const char *path);

uint64_t parts_size(const struct store *store);

/* Reads `store->parts` as one file, with one of them open at a time. NULL if memory ran out. */
struct reader *reader_of_parts(const struct store *store);

/* For a stream that is cut or damaged: adds to `err` which part is missing or short, if one is. */
void parts_blame(const struct store *store, struct error *err);

/* For a file of no known kind: fails if it is a part, but not the first. */
bool parts_refuse_later(const struct store *store, struct error *err);
