/* Files that stand in for a backup's own. */
#include "store/folder.h"
#include "store/listing.h"
#include "support/path.h"

#define FIX_SUFFIX ".fix"
#define HIDE_SUFFIX ".hide"

struct change {
    const char *path;
    struct store_content *content; /* NULL hides the entry */
};

struct overlay {
    struct store *store;
    const char *folder;
    VEC(struct change) changes;
};

bool store_entry_is_fix(const struct store_entry *entry)
{
    return entry->content && entry->content->place == CONTENT_FILE;
}

/* A delta's list of pages follows four bytes of magic, and ends with all bits set. */
static bool lists_no_page(const struct source *delta)
{
    uint8_t first[4];
    struct error ignored; /* whoever reads the delta reports it */
    return source_read(delta, first, sizeof first, 4, &ignored) && get_be32(first) == UINT32_MAX;
}

/* Whether the backup was copied again since the fix was made. A repair that renames deltas hides
 * the one that was there. */
static bool is_outdated(const struct overlay *overlay, const struct change *fix)
{
    const struct fs *fs = overlay->store->context->fs;
    const struct store_entry *own = store_find(overlay->store, fix->path);
    struct source ours = {0};
    struct source theirs = {0};
    struct path hide;
    struct error ignored;
    bool outdated = own && own->role == ROLE_DELTA &&
                    path_format(&hide, &ignored, "%s/%s" HIDE_SUFFIX, overlay->folder, fix->path) &&
                    !fs_exists(fs, hide.text) &&
                    source_open_file(&ours, fs, fix->content->origin, FILE_INSIDE, &ignored) &&
                    store_open_entry(overlay->store, own, &theirs, &ignored) &&
                    theirs.size > ours.size && lists_no_page(&ours) && !lists_no_page(&theirs);
    source_close(&ours);
    source_close(&theirs);
    return outdated;
}

static bool note_change(void *context, const char *path, enum entry_type type, struct error *err)
{
    struct overlay *overlay = context;
    struct arena *arena = &overlay->store->state->arena;
    bool is_fix = ends_with(path, FIX_SUFFIX);
    if (!is_fix && !ends_with(path, HIDE_SUFFIX))
        return true;

    size_t length = strlen(path) - strlen(is_fix ? FIX_SUFFIX : HIDE_SUFFIX);
    struct change change = {.path = arena_strndup(arena, path, length)};
    if (!change.path)
        return error_no_memory(err);
    if (type != ENTRY_FILE || !path_is_safe(change.path))
        return error_set(err, CODE_UNSAFE_PATH, "%s/%s cannot stand in for a backup's file",
                         overlay->folder, path);
    if (is_fix) {
        change.content = listing_new_content(overlay->store, change.path, CONTENT_FILE);
        if (!change.content ||
            !(change.content->origin = arena_printf(arena, "%s/%s", overlay->folder, path)))
            return error_no_memory(err);
        if (is_outdated(overlay, &change)) {
            overlay->store->unused_fixes++;
            return true;
        }
    }
    return vec_push(&overlay->changes, change) || error_no_memory(err);
}

/* Takes out every entry that is named, then adds the fixes: so a fix wins over a hiding. */
static bool apply_changes(struct overlay *overlay, struct error *err)
{
    struct store *store = overlay->store;
    vec_sort(&overlay->changes, compare_texts);
    for (size_t i = 0; i < store->count; i++)
        if (vec_search(&overlay->changes, &store->entries[i].path, compare_texts))
            store->entries[i].path = NULL;

    bool ok = true;
    vec_each (change, &overlay->changes)
        if (ok && change->content)
            ok = listing_add(store, change->path, change->content, err);
    listing_sort(store);
    return ok;
}

bool store_overlay(struct store *store, const char *folder, struct error *err)
{
    const struct fs *fs = store->context->fs;
    struct stat status = {0};
    bool found;
    if (!fs_stat(fs, folder, &status, &found, err))
        return false;
    if (!found)
        return true;
    if (!S_ISDIR(status.st_mode))
        return error_set(err, CODE_UNSAFE_PATH, "%s is not a folder", folder);

    struct overlay overlay = {.store = store, .folder = folder};
    bool ok = folder_walk(fs, folder, note_change, &overlay, err) &&
              (overlay.changes.count == 0 || apply_changes(&overlay, err));
    vec_free(&overlay.changes);
    return ok;
}
