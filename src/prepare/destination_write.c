/* Fencing the destination off, and then publishing or abandoning it. */
#include "prepare/destination.h"

bool destination_sync(const struct destination *destination, struct error *err)
{
    vec_each (mount, &destination->to_sync)
        if (!file_sync_file_system(&mount->folder, err))
            return false;
    return true;
}

bool destination_lock(struct destination *destination, struct error *err)
{
    return file_open(&destination->lock, destination->fs, layout_folder(destination->layout),
                     FILE_FOLDER, err) &&
           file_lock(&destination->lock, true, err);
}

/* A rerun takes a folder that it finds for the user's own, so it must never find one half made. */
static bool make_folder_whole(const struct destination *destination, const char *folder,
                              const struct owner *owner, struct error *err)
{
    struct path draft;
    return fs_exists(destination->fs, folder) ||
           (destination_draft(folder, &draft, err) &&
            fs_make_folder(destination->fs, draft.text, owner, err) &&
            destination_sync(destination, err) &&
            fs_rename(destination->fs, draft.text, folder, err));
}

/* Folders above the destination are the caller's, and stay open to all. */
static bool make_folders(const struct destination *destination, const char *on_path_of,
                         struct error *err)
{
    const struct layout *layout = destination->layout;
    const char *const *folders = destination->folders.items;
    for (size_t i = 0; i < destination->folders.count; i++) {
        size_t length = strlen(folders[i]);
        struct owner owner = layout->folder_owner;
        if (starts_with(layout_folder(layout), folders[i]) && layout_folder(layout)[length] == '/')
            owner.mode = 0755;
        if ((i == 0 || !same_text(folders[i], folders[i - 1])) &&
            (!on_path_of || (starts_with(on_path_of, folders[i]) && on_path_of[length] == '/')) &&
            !(on_path_of ? make_folder_whole(destination, folders[i], &owner, err)
                         : fs_make_folder(destination->fs, folders[i], &owner, err)))
            return false;
    }
    return true;
}

static bool put_fence(const struct destination *destination, const char *path, struct error *err)
{
    const struct fs *fs = destination->fs;
    struct path draft;
    return make_folders(destination, path, err) && destination_draft(path, &draft, err) &&
           fs_remove(fs, draft.text, err) &&
           fs_write_file(fs, draft.text, destination->fence_text, strlen(destination->fence_text),
                         &destination->layout->file_owner, err) &&
           destination_sync(destination, err) && fs_rename(fs, draft.text, path, err) &&
           destination_sync(destination, err);
}

static bool remove_files(const struct destination *destination, struct error *err)
{
    vec_each (path, &destination->paths)
        if (fs_exists(destination->fs, *path) && !fs_remove(destination->fs, *path, err))
            return false;
    return true;
}

static bool own_folders_above(const struct destination *destination, const char *path,
                              struct error *err)
{
    const char *data = layout_folder(destination->layout);
    size_t length = strlen(data);
    if (!starts_with(path, data) || path[length] != '/' || strstr(path + length, "/../"))
        return true;
    for (const char *slash = path + length; (slash = strchr(slash + 1, '/'));) {
        struct path folder;
        if (!path_format(&folder, err, "%.*s", (int)(slash - path), path) ||
            !fs_make_folder(destination->fs, folder.text, &destination->layout->folder_owner, err))
            return false;
    }
    return true;
}

/* An earlier run may have made a folder, and got no further. */
static bool own_folders(const struct destination *destination, struct error *err)
{
    const char *const *paths = destination->paths.items;
    for (size_t i = 0; i < destination->paths.count; i++)
        if ((i == 0 || !path_same_folder(paths[i], paths[i - 1])) &&
            !own_folders_above(destination, paths[i], err))
            return false;
    vec_each (folder, &destination->empty_folders)
        if (!own_folders_above(destination, *folder, err))
            return false;
    return true;
}

bool destination_begin(struct destination *destination, struct error *err)
{
    struct layout *layout = destination->layout;
    const char *inside = layout_path(layout, "x");
    char found[FENCE_SIZE_MAX];
    if (!inside)
        return error_no_memory(err);
    /* Another run may have come and gone since destination_open(). */
    if (!make_folders(destination, inside, err) || !destination_lock(destination, err) ||
        !destination_find_fence(layout, destination->fs, found, sizeof found, err))
        return false;
    if (destination->was_begun ? !*found : fs_exists(destination->fs, destination->fences[0]))
        return error_set(err, CODE_LOCKED, "another xbprepare has written to %s",
                         layout_folder(layout));
    destination->is_ours = true;

    /* A power loss can bring back both the folder and an empty draft of it. */
    struct path draft;
    if (destination_draft(layout_folder(layout), &draft, err) &&
        fs_is_folder(destination->fs, draft.text) &&
        !fs_remove_folder(destination->fs, draft.text, err))
        return false;

    for (size_t i = 0; i < destination->fence_count; i++)
        if (!put_fence(destination, destination->fences[i], err))
            return false;
    if (layout->restore && layout->restore->owner) {
        struct stat status = {0};
        struct owner owner = layout->folder_owner;
        if (!file_stat(&destination->lock, &status, err))
            return false;
        owner.mode = status.st_mode;
        if (!file_set_owner(&destination->lock, &owner, err))
            return false;
    }
    return make_folders(destination, NULL, err) &&
           (!destination->was_begun ||
            (remove_files(destination, err) && own_folders(destination, err)));
}

bool destination_publish(struct destination *destination, bool *published, struct error *err)
{
    *published = false;
    for (size_t i = destination->fence_count; i--;) {
        const char *path = destination->fences[i];
        struct path draft;
        if (!destination_draft(path, &draft, err) || !destination_sync(destination, err) ||
            !(fs_exists(destination->fs, draft.text)
                  ? fs_rename(destination->fs, draft.text, path, err)
                  : fs_remove(destination->fs, path, err)))
            return false;
        *published = true;
    }
    return destination_sync(destination, err);
}

bool destination_abandon(struct destination *destination, struct error *err)
{
    const struct fs *fs = destination->fs;
    if (destination->is_ours) {
        if (!remove_files(destination, err))
            return false;
        for (size_t i = destination->folders.count; i--;)
            if (starts_with(destination->folders.items[i], layout_folder(destination->layout)) &&
                !same_text(destination->folders.items[i], layout_folder(destination->layout)) &&
                !fs_remove_folder(fs, destination->folders.items[i], err))
                return false;
        /* What an earlier run left may be more than is known here, so its fence stays. */
        if (destination->was_begun)
            return false;
        for (size_t i = destination->fence_count; i--;) {
            struct path draft;
            if (!destination_draft(destination->fences[i], &draft, err) ||
                !fs_remove(fs, draft.text, err) || !destination_sync(destination, err) ||
                !fs_remove(fs, destination->fences[i], err))
                return false;
        }
    }
    for (size_t i = destination->folders.count; i--;) {
        struct path draft;
        if (!destination_draft(destination->folders.items[i], &draft, err) ||
            !fs_remove_folder(fs, draft.text, err) ||
            !fs_remove_folder(fs, destination->folders.items[i], err))
            return false;
    }
    return true;
}
