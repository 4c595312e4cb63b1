/* Building a store's list of entries. For the files of this folder only. */
#pragma once

#include "store/content.h"
#include "store/store.h"
#include "support/arena.h"

struct store_state {
    struct arena arena;
    size_t capacity; /* of the store's entries */
    VEC(struct store_content *) contents;
    struct store_plan plan;
    VEC(struct tape *) tapes;
    struct tape *own_tape; /* of the stream, if that can be read again */
    uint64_t head_bytes;   /* the most that the heads so far can take */
    const char *cached_as; /* the path by which the context's cache knows it, or NULL */
    bool is_loan;          /* of the cache, which owns its extras and parts */
};

/* An empty content for the file `path`, which lasts as long as the store. NULL if memory ran out.
 */
struct store_content *listing_new_content(struct store *store, const char *path,
                                          enum content_place place);

/* Lets a new content land, if the plan has it so, or else stay on `tape`, which may be NULL. False
 * if memory ran out. */
bool listing_place_content(struct store *store, const char *path, struct store_content *content,
                           struct tape *tape);

/* The role of the file that `path` is, or that it holds in packed form. */
enum file_role listing_plain_role(const struct store *store, const char *path);

/* `path` must last as long as the store. A packed file is a stray until it is unpacked. */
bool listing_add(struct store *store, const char *path, struct store_content *content,
                 struct error *err);

/* Drops the entries whose path was set to NULL, and puts the rest in order. */
void listing_sort(struct store *store);
