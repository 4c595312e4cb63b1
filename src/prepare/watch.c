#include "prepare/watch.h"

#include <stdio.h>

#include "store/folder.h"
#include "support/bytes.h"
#include "support/path.h"

uint64_t watch_stamp(const struct stat *status)
{
    uint64_t time = mix_u64((uint64_t)status->st_mtim.tv_sec) ^ (uint64_t)status->st_mtim.tv_nsec;
    return mix_u64(mix_u64(time) ^ (uint64_t)status->st_size) | 1;
}

bool is_backup_file(const char *name, const struct stat *status)
{
    struct path plain;
    snprintf(plain.text, sizeof plain.text, "%.*s", (int)plain_name_length(name), name);
    enum file_role role = file_role(plain.text);
    /* A file of the system tablespace may have any name, but it has whole pages, and many. */
    if (role == ROLE_UNSURE && same_text(plain.text, name))
        return starts_with(name, "ibdata") ||
               (status->st_size >= (off_t)MIB && status->st_size % (off_t)(4 * KIB) == 0);
    return role != ROLE_STRAY;
}

/* `name` is NULL for a stream. */
static void add(struct watch *watch, const char *path, const char *name)
{
    struct stat status;
    struct error ignored;
    bool found;
    if (!fs_stat(watch->fs, path, &status, &found, &ignored) || !found ||
        !S_ISREG(status.st_mode) || (name && !is_backup_file(name, &status)))
        return;
    struct watched_file file = {arena_strdup(&watch->arena, path), watch_stamp(&status)};
    watch->out_of_memory |= !file.path || !vec_push(&watch->files, file);
}

struct listing {
    struct watch *watch;
    const char *folder;
};

static bool add_entry(void *context, const char *name, enum entry_type type, struct error *err)
{
    const struct listing *listing = context;
    struct path path;
    if (type == ENTRY_FILE && path_join(&path, listing->folder, name, err))
        add(listing->watch, path.text, name);
    return true;
}

void watch_begin(struct watch *watch, const struct fs *fs, const char *const *paths, size_t count)
{
    *watch = (struct watch){.fs = fs};
    for (size_t i = 0; i < count; i++) {
        struct path stream;
        struct error ignored;
        if (fs_is_folder(fs, paths[i]))
            folder_walk(fs, paths[i], add_entry, &(struct listing){watch, paths[i]}, &ignored);
        else if (!same_text(paths[i], "-") && fs_resolve(fs, paths[i], stream.text, &ignored))
            add(watch, stream.text, NULL);
    }
}

bool watch_check(const struct watch *watch, struct error *err)
{
    vec_each (file, &watch->files) {
        struct stat status;
        bool found;
        if (!fs_stat(watch->fs, file->path, &status, &found, err))
            return false;
        if (!found || watch_stamp(&status) != file->stamp)
            return error_set(err, CODE_INPUT_CHANGED, "%s was %s during the run", file->path,
                             found ? "changed" : "removed");
    }
    return !watch->out_of_memory || error_no_memory(err);
}

void watch_free(struct watch *watch)
{
    vec_free(&watch->files);
    arena_free(&watch->arena);
}
