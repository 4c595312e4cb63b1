/* Looking at the destination, before anything is written. */
#include "prepare/target/destination.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "redo/container/start_log.h"

#define DRAFT_SUFFIX ".xbprepare"
#define FIRST_FENCE FENCE "copy_of = not known yet\n"

bool destination_draft(const char *path, struct path *out, struct error *err)
{
    return path_format(out, err, "%s" DRAFT_SUFFIX, path);
}

/* `text` is "" unless the file is a fence. */
static void read_fence(const struct fs *fs, const char *path, char *text, size_t size)
{
    struct source source;
    struct error ignored;
    memset(text, 0, size);
    if (source_open_file(&source, fs, path, FILE_INSIDE, &ignored) && source.size < size &&
        !source_read(&source, text, source.size, 0, &ignored))
        *text = '\0';
    source_close(&source);
    if (!starts_with(text, FENCE_TEXT))
        *text = '\0';
}

static bool is_first_fence(const struct fs *fs, const char *path)
{
    char text[FENCE_SIZE_MAX] = "";
    if (same_text(path_name(path), LOG_FILE))
        read_fence(fs, path, text, sizeof text);
    return same_text(text, FIRST_FENCE);
}

static bool is_taken(const struct fs *fs, const char *path)
{
    return fs_exists(fs, path) && !is_first_fence(fs, path);
}

struct contents {
    const struct fs *fs;
    const char *root;
    const char *folder;
    const struct destination *filled; /* whose files may be there; NULL if none may */
};

static bool is_own_path(const struct destination *destination, const char *path)
{
    for (size_t i = 0; i < destination->fence_count; i++)
        if (same_text(path, destination->fences[i]))
            return true;
    return vec_search(&destination->paths, &path, compare_texts);
}

static bool refuse_entry(void *context, const char *name, enum entry_type type, struct error *err)
{
    struct contents contents = *(const struct contents *)context;
    struct path path;
    if (same_text(name, "lost+found") || ends_with(name, DRAFT_SUFFIX))
        return true;
    if (!path_join(&path, contents.folder, name, err))
        return false;
    if (is_first_fence(contents.fs, path.text))
        return true;
    contents.folder = path.text;
    if (contents.filled && type == ENTRY_FOLDER)
        return fs_list(contents.fs, path.text, refuse_entry, &contents, err);
    return (contents.filled && is_own_path(contents.filled, path.text)) ||
           error_set(err, CODE_DESTINATION, "%s is not empty: it has %s", contents.root,
                     path.text + strlen(contents.root) + 1);
}

static bool check_contents(const struct layout *layout, const struct fs *fs,
                           const struct destination *filled, struct error *err)
{
    const char *folder = layout_folder(layout);
    return !fs_exists(fs, folder) || (layout->restore && layout->restore->may_be_filled) ||
           fs_list(fs, folder, refuse_entry, &(struct contents){fs, folder, folder, filled}, err);
}

/* -1 if there is no such file. */
static int64_t size_at(const struct fs *fs, const char *path)
{
    struct stat status = {0};
    struct error ignored;
    bool found;
    return path && fs_stat(fs, path, &status, &found, &ignored) && found ? status.st_size : -1;
}

static bool is_start_log(const struct fs *fs, const char *path)
{
    struct source source;
    struct error ignored;
    bool is_ours =
        source_open_file(&source, fs, path, FILE_INSIDE, &ignored) && start_log_is_ours(&source);
    source_close(&source);
    return is_ours;
}

/* A server begins by making a log of full size. Only XtraBackup's own prepare leaves such a log. */
bool destination_may_be_finished(struct layout *layout, const struct run *run)
{
    const struct fs *fs = run->context->fs;
    char fence[FENCE_SIZE_MAX];
    struct path own_log;
    struct error ignored;
    int64_t log_size = size_at(fs, layout_path(layout, LOG_FILE));
    bool has_files =
        size_at(fs, server_folders_place(&layout->server, FOLDER_SYSTEM, "ibdata1")) >= 0 ||
        (!(layout->restore && layout->restore->may_be_filled) &&
         (size_at(fs, layout_path(layout, XTRABACKUP_INFO)) >= 0 ||
          size_at(fs, layout_path(layout, MARIADB_INFO)) >= 0));
    return has_files && destination_find_fence(layout, fs, fence, sizeof fence, &ignored) &&
           !*fence &&
           (log_size <= LOG_PREPARED_SIZE || is_start_log(fs, layout_path(layout, LOG_FILE)) ||
            (path_join(&own_log, run->request->paths[0], LOG_FILE, &ignored) &&
             log_size == size_at(fs, own_log.text)));
}

static bool check_unused(struct layout *layout, const struct fs *fs, struct error *err)
{
    const char *paths[] = {server_folders_place(&layout->server, FOLDER_SYSTEM, "ibdata1"),
                           layout_path(layout, LOG_FILE), layout_path(layout, ARIA_CONTROL)};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct file file;
        struct error ignored;
        if (!paths[i])
            return error_no_memory(err);
        bool locked =
            file_open(&file, fs, paths[i], FILE_INSIDE, &ignored) && file_is_locked(&file);
        file_close(&file);
        if (locked)
            return error_set(err, CODE_LOCKED, "a running server holds %s", paths[i]);
    }
    return true;
}

bool destination_find_fence(struct layout *layout, const struct fs *fs, char *text, size_t size,
                            struct error *err)
{
    static const char *const backup_names[] = {XTRABACKUP_CHECKPOINTS, MARIADB_CHECKPOINTS};
    *text = '\0';
    for (size_t i = 0; !*text && i < (layout->restore ? 1 : COUNT_OF(backup_names)); i++) {
        const char *path = layout_path(layout, layout->restore ? LOG_FILE : backup_names[i]);
        if (!path)
            return error_no_memory(err);
        read_fence(fs, path, text, size);
        if (same_text(text, FIRST_FENCE))
            *text = '\0';
    }
    return true;
}

bool destination_check_empty(struct layout *layout, const struct run *run, struct error *err)
{
    const struct fs *fs = run->context->fs;
    const char *folder = layout_folder(layout);
    char fence[FENCE_SIZE_MAX];
    if (fs_exists(fs, folder) && !fs_is_folder(fs, folder))
        return error_set(err, CODE_DESTINATION, "%s is not a folder", folder);
    return check_unused(layout, fs, err) &&
           destination_find_fence(layout, fs, fence, sizeof fence, err) &&
           (*fence || destination_may_be_finished(layout, run) ||
            check_contents(layout, fs, NULL, err));
}

bool destination_is_inside(const struct layout *layout, const struct fs *fs, const char *backup)
{
    return fs_is_inside(fs, layout_folder(layout), backup);
}

static bool check_outside_inputs(const struct destination *destination, const struct run *run,
                                 struct error *err)
{
    for (size_t i = 0; i < run->chain.count; i++) {
        const struct backup *backup = &run->chain.members[i].backup;
        if (backup->store.kind == STORE_FOLDER &&
            destination_is_inside(destination->layout, destination->fs, backup->name))
            return error_set(err, CODE_DESTINATION, "%s is inside the backup %s",
                             layout_folder(destination->layout), backup->name);
    }
    return true;
}

static bool list_paths(struct destination *destination, const struct run *run,
                       const struct result *result)
{
    struct layout *layout = destination->layout;
    bool ok = true;
    for (uint32_t i = 0; i < run->view.file_count; i++)
        ok = ok &&
             (!layout->space_paths[i] || vec_push(&destination->paths, layout->space_paths[i]));
    vec_each (file, &result->files) {
        if (!ok || file->kind == RESULT_LOG || !layout_takes(layout, file))
            continue;
        const char *path = layout_path(layout, file->name);
        if (file->kind == RESULT_CHECKPOINTS)
            ok = (destination->fences[destination->fence_count++] = path);
        else
            ok = path && vec_push(&destination->paths, path);
    }
    vec_sort(&destination->paths, compare_texts);
    return ok && (destination->fences[destination->fence_count++] = layout_path(layout, LOG_FILE));
}

/* Lists the folders that `path` needs, and one that is there on each file system. */
static bool survey_folder(struct destination *destination, const char *path, struct error *err)
{
    struct arena *arena = &destination->layout->server.arena;
    struct path folder;
    path_parent(&folder, path);
    while (!fs_exists(destination->fs, folder.text) && !same_text(folder.text, ".")) {
        const char *name = arena_strdup(arena, folder.text);
        if (!name || !vec_push(&destination->folders, name))
            return error_no_memory(err);
        path_parent(&folder, name);
    }

    struct file file;
    struct stat status = {0};
    if (!fs_is_folder(destination->fs, folder.text))
        return error_set(err, CODE_DESTINATION, "%s is in the way of a folder", folder.text);
    bool ok = fs_may_write(destination->fs, folder.text, err) &&
              file_open(&file, destination->fs, folder.text, FILE_FOLDER, err);
    if (!ok)
        return false;
    ok = file_stat(&file, &status, err);
    bool is_known = false;
    vec_each (known, &destination->to_sync)
        is_known |= known->device == status.st_dev;
    if (ok && !is_known && vec_push(&destination->to_sync, (struct mount){file, status.st_dev}))
        return true;
    file_close(&file);
    return ok && (is_known || error_no_memory(err));
}

static bool find_collisions(struct destination *destination, struct error *err)
{
    const char *first = NULL;
    size_t count = 0;
    bool folder_is_new = false;
    /* First, so that a folder which stays stands for this file system. */
    const char *inside = layout_path(destination->layout, "x");
    if (!inside)
        return error_no_memory(err);
    if (!survey_folder(destination, inside, err))
        return false;
    for (size_t i = 0; i < destination->paths.count + destination->fence_count; i++) {
        const char *const *paths = destination->paths.items;
        bool is_fence = i >= destination->paths.count;
        const char *path = is_fence ? destination->fences[i - destination->paths.count] : paths[i];
        if (!is_fence && i && same_text(path, paths[i - 1]))
            return error_set(err, CODE_DESTINATION, "two files would be put at %s", path);
        if (is_fence || i == 0 || !path_same_folder(path, paths[i - 1])) {
            size_t missing = destination->folders.count;
            if (!survey_folder(destination, path, err))
                return false;
            folder_is_new = destination->folders.count > missing;
        }
        if (!folder_is_new && !destination->was_begun && !destination->is_filled &&
            is_taken(destination->fs, path) && !count++)
            first = path;
    }
    return !count ||
           error_set(err, CODE_DESTINATION, "%s is in the way (%zu such in all)", first, count);
}

static bool survey_empty_folders(struct destination *destination, const struct result *result,
                                 struct error *err)
{
    vec_each (file, &result->added.files) {
        struct path name;
        if (file->type != ENTRY_FOLDER || file->fate != ADDED_COPIED)
            continue;
        if (!path_join(&name, file->path, ".", err))
            return false;
        const char *inside = layout_path(destination->layout, name.text);
        if (!inside || !vec_push(&destination->empty_folders, inside))
            return error_no_memory(err);
        if (!survey_folder(destination, inside, err))
            return false;
    }
    return true;
}

bool destination_open(struct destination *destination, struct layout *layout, const struct run *run,
                      const struct result *result, struct error *err)
{
    const struct fs *fs = run->context->fs;
    char found[FENCE_SIZE_MAX];
    *destination = (struct destination){.fs = fs, .layout = layout};
    snprintf(destination->fence_text, sizeof destination->fence_text, FENCE "copy_of = %s\n",
             backup_key(view_last(&run->view)).text);

    if (!destination_check_empty(layout, run, err) ||
        !destination_find_fence(layout, fs, found, sizeof found, err))
        return false;
    destination->was_begun = *found;
    if (*found && !same_text(found, destination->fence_text))
        return error_set(err, CODE_DESTINATION,
                         "%s holds what an interrupted run left of other backups",
                         layout_folder(layout));
    const struct space *system = run->view.spaces.items;
    destination->is_filled = destination_may_be_finished(layout, run) && run->view.spaces.count &&
                             system->state == SPACE_READABLE &&
                             size_at(fs, layout->space_paths[system->files->number]) ==
                                 (int64_t)file_bytes(system, system->files);
    bool ok =
        check_outside_inputs(destination, run, err) &&
        (list_paths(destination, run, result) || error_no_memory(err)) &&
        (*found || check_contents(layout, fs, destination->is_filled ? destination : NULL, err)) &&
        find_collisions(destination, err) && survey_empty_folders(destination, result, err) &&
        fs_check_case(fs, NULL, destination->paths.items, destination->paths.count, err);
    vec_sort(&destination->paths, compare_texts);
    vec_sort(&destination->folders, compare_texts);
    return ok;
}

bool destination_has_room(const struct destination *destination, uint64_t bytes, struct error *err)
{
    uint64_t total = 0;
    vec_each (mount, &destination->to_sync) {
        uint64_t free_bytes;
        if (!fs_free_space(destination->fs, mount->folder.path, &free_bytes, err))
            return false;
        total += min_u64(free_bytes, bytes);
    }
    return total >= bytes ||
           error_set(err, CODE_NO_SPACE, "%s needs %" PRIu64 " KiB, but only %" PRIu64 " are free",
                     layout_folder(destination->layout), bytes / KIB, total / KIB);
}

void destination_close(struct destination *destination)
{
    file_close(&destination->lock);
    vec_free(&destination->paths);
    vec_free(&destination->folders);
    vec_free(&destination->empty_folders);
    vec_each (mount, &destination->to_sync)
        file_close(&mount->folder);
    vec_free(&destination->to_sync);
}

/* Fencing the destination off, and then publishing or abandoning it. */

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
           (destination->is_claimed || file_lock(&destination->lock, true, err));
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

/* Those that lead to `on_path_of`, before there is a fence; or with NULL, all. Folders above the
 * destination are the caller's, and stay open to all. */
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
        if (i && same_text(folders[i], folders[i - 1]))
            continue;
        if (!on_path_of && !fs_make_folder(destination->fs, folders[i], &owner, err))
            return false;
        if (on_path_of && starts_with(on_path_of, folders[i]) && on_path_of[length] == '/' &&
            !make_folder_whole(destination, folders[i], &owner, err))
            return false;
    }
    return true;
}

/* To sync everything would be to wait for all that has landed, and for the spool. */
static bool sync_fence(const struct destination *destination, const char *fence, const char *path,
                       struct error *err)
{
    struct path folder;
    struct file file;
    path_parent(&folder, fence);
    if (!destination->is_claimed || !same_text(folder.text, layout_folder(destination->layout)))
        return destination_sync(destination, err);
    bool ok = file_open(&file, destination->fs, path, FILE_READ, err) && file_sync(&file, err);
    file_close(&file);
    return ok || ((err->os_code == EINVAL || err->os_code == EOPNOTSUPP) &&
                  destination_sync(destination, err));
}

static bool put_fence(const struct destination *destination, const char *path, struct error *err)
{
    const struct fs *fs = destination->fs;
    struct path draft;
    return make_folders(destination, path, err) && destination_draft(path, &draft, err) &&
           fs_remove(fs, draft.text, err) &&
           fs_write_file(fs, draft.text, destination->fence_text, strlen(destination->fence_text),
                         &destination->layout->file_owner, err) &&
           sync_fence(destination, path, draft.text, err) && fs_rename(fs, draft.text, path, err) &&
           sync_fence(destination, path, layout_folder(destination->layout), err);
}

bool destination_claim(struct destination *claim, struct layout *layout, const struct run *run,
                       struct error *err)
{
    const struct fs *fs = run->context->fs;
    struct path fence;
    struct path draft;
    *claim = (struct destination){.fs = fs, .layout = layout, .fence_text = FIRST_FENCE};
    if (!path_join(&fence, layout_folder(layout), LOG_FILE, err) ||
        !destination_draft(fence.text, &draft, err) || !survey_folder(claim, fence.text, err))
        return false;
    vec_sort(&claim->folders, compare_texts);
    /* A pipe may have kept this run waiting for long. */
    if (!make_folders(claim, fence.text, err) || !destination_lock(claim, err) ||
        !destination_check_empty(layout, run, err))
        return false;
    if (destination_may_be_finished(layout, run))
        return error_set(err, CODE_LOCKED, "another xbprepare has written to %s",
                         layout_folder(layout));

    bool is_free = !fs_exists(fs, fence.text);
    bool ok = is_free ? put_fence(claim, fence.text, err) : destination_sync(claim, err);
    struct error ignored;
    if (is_free && !ok)
        fs_remove(fs, draft.text, &ignored);
    claim->is_claimed = true;
    return ok;
}

bool destination_remove_first_fence(const struct layout *layout, const struct fs *fs,
                                    struct error *err)
{
    struct path fence;
    return path_join(&fence, layout_folder(layout), LOG_FILE, err) &&
           (!is_first_fence(fs, fence.text) || fs_remove(fs, fence.text, err));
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
    if (destination->was_begun ? !*found : is_taken(destination->fs, destination->fences[0]))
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
