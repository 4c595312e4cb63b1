#include "store/listing.h"

#include <stdio.h>

#include "store/tape.h"
#include "support/path.h"

struct store_content *listing_new_content(struct store *store, const char *path,
                                          enum content_place place)
{
    struct store_content *content = arena_alloc(&store->state->arena, sizeof *content);
    if (!content || !vec_push(&store->state->contents, content))
        return NULL;
    content->place = place;

    content->has_digest = place == CONTENT_SPOOL;
    struct store_state *state = store->state;
    content->tap = state->plan.tap;
    if (state->plan.tap && !(content->tap_path = arena_strdup(&state->arena, path)))
        return NULL;

    /* A packed file's size is known only once all of it is unpacked, so it has to be kept. */
    if (place == CONTENT_SPOOL && state->plan.head_size &&
        (state->plan.tap || !is_packed_name(path))) {
        content->head_max = state->plan.head_size(path);
        state->head_bytes += content->head_max;
        content->head_only = !content->head_max || state->head_bytes <= store->context->memory;
        store->has_heads |= content->head_only;
    }
    return content;
}

bool listing_place_content(struct store *store, const char *path, struct store_content *content,
                           struct tape *tape)
{
    struct landing *landing = store->state->plan.landing;
    const char *name = path_name(path);
    if (content->place != CONTENT_SPOOL || content->head_only || is_packed_name(name))
        return true;
    if (landing && landing_takes(landing, name)) {
        content->place = CONTENT_LANDED;
        content->landing = landing;
        return true;
    }
    return !tape || !tape_takes(store, name) || tape_add(tape, content, name);
}

static enum file_role role_in(const struct store *store, const char *path)
{
    enum file_role role = file_role(path);
    if (store->kind != STORE_FILE || role != ROLE_STRAY)
        return role;
    /* A file on its own may have come from a database's folder. */
    char inside[sizeof "db/" + PATH_IN_BACKUP_MAX];
    snprintf(inside, sizeof inside, "db/%s", path);
    return file_role(inside);
}

enum file_role listing_plain_role(const struct store *store, const char *path)
{
    size_t length = plain_name_length(path);
    if (path[length] == '\0')
        return role_in(store, path);
    char plain[PATH_IN_BACKUP_MAX];
    snprintf(plain, sizeof plain, "%.*s", (int)length, path);
    return role_in(store, plain);
}

bool listing_add(struct store *store, const char *path, struct store_content *content,
                 struct error *err)
{
    if (store->count == store->state->capacity &&
        !vec_grow(&store->entries, &store->state->capacity, store->count + 1,
                  sizeof *store->entries))
        return error_no_memory(err);
    enum file_role role = listing_plain_role(store, path);
    if (is_packed_name(path)) {
        store->has_packed |= role != ROLE_STRAY && role != ROLE_UNSURE;
        role = ROLE_STRAY;
    }
    store->entries[store->count++] = (struct store_entry){path, content, .role = role};
    return true;
}

void listing_sort(struct store *store)
{
    size_t kept = 0;
    for (size_t i = 0; i < store->count; i++)
        if (store->entries[i].path)
            store->entries[kept++] = store->entries[i];
    store->count = kept;
    if (kept)
        qsort(store->entries, kept, sizeof *store->entries, compare_texts);
}
