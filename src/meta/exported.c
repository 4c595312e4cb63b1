#include "meta/exported.h"

#include "meta/names.h"
#include "support/bytes.h"
#include "support/path.h"

static const char *const checkpoints_names[] = {XTRABACKUP_CHECKPOINTS, MARIADB_CHECKPOINTS};

/* Closes the source. Whoever reads the file for its content reports a failure. */
static bool is_fence(struct source *source, bool is_open)
{
    char start[sizeof EXPORT_FENCE_TEXT - 1];
    struct error ignored;
    bool found = is_open && source->size >= sizeof start &&
                 source_read(source, start, sizeof start, 0, &ignored) &&
                 memcmp(start, EXPORT_FENCE_TEXT, sizeof start) == 0;
    source_close(source);
    return found;
}

bool export_is_fenced(const struct fs *fs, const char *folder)
{
    for (size_t i = 0; i < COUNT_OF(checkpoints_names); i++) {
        struct source source = {0};
        struct path path;
        struct error ignored;
        if (is_fence(&source, path_join(&path, folder, checkpoints_names[i], &ignored) &&
                                  source_open_file(&source, fs, path.text, FILE_INSIDE, &ignored)))
            return true;
    }
    return false;
}

static bool shows_fence(const struct store *store)
{
    for (size_t i = 0; i < COUNT_OF(checkpoints_names); i++) {
        const struct store_entry *entry = store_find(store, checkpoints_names[i]);
        struct source source = {0};
        struct error ignored;
        if (is_fence(&source, entry && store_open_entry(store, entry, &source, &ignored)))
            return true;
    }
    return false;
}

static bool lay_over(struct store *store, const char *folder, struct error *err)
{
    struct path path;
    return store->kind != STORE_FOLDER ||
           (path_join(&path, store->path, folder, err) && store_overlay(store, path.text, err));
}

bool export_see_through(struct store *store, struct error *err)
{
    if (!lay_over(store, EXPORT_CFGS, err))
        return false;
    if (!shows_fence(store))
        return true;
    if (!lay_over(store, EXPORT_ORIGINALS, err))
        return false;
    if (!shows_fence(store))
        return true;
    error_format(err, CODE_BASE_CHANGED, 0,
                 "--export replaced tablespaces here, and the originals in " EXPORT_FOLDER
                 " are not at hand");
    err->hint = "use the folder that was exported, or a copy of it with its " STATE_FOLDER;
    return false;
}
