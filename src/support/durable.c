#include "support/durable.h"

#include <errno.h>
#include <fcntl.h>

#include "support/path.h"

static int64_t call_real(const struct durable_fs *durable, struct fs_call call)
{
    return durable->real->call(durable->real, &call);
}

static bool trusts_sync(const struct durable_fs *durable, int fd)
{
    return call_real(durable, (struct fs_call){.op = FS_TRUSTS_SYNC, .fd = fd}) == 1;
}

static int64_t sync_one(const struct durable_fs *durable, int fd)
{
    struct stat status = {0};
    int64_t result = call_real(durable, (struct fs_call){.op = FS_SYNC_FILE, .fd = fd});
    /* Some mounts, such as SMB, change a folder at once and have no call to sync one. */
    if ((result == -EINVAL || result == -EOPNOTSUPP) &&
        call_real(durable, (struct fs_call){.op = FS_STAT, .fd = fd, .buffer = &status}) == 0 &&
        S_ISDIR(status.st_mode))
        return 0;
    return result;
}

/* Keeping track. These are called with the lock held. */

static void note_result(struct durable_fs *durable, int64_t result, const char *name)
{
    if (result < 0 && !durable->failure.os_code)
        (void)error_os(&durable->failure, (int)-result, "cannot finish writing %s", name);
}

static struct written_file *find_file(const struct durable_fs *durable, int fd)
{
    vec_each (file, &durable->files)
        if (file->fd == fd)
            return file;
    return NULL;
}

static void note_file(struct durable_fs *durable, int fd, const char *name, bool is_temporary)
{
    struct written_file *known = find_file(durable, fd);
    if (known) {
        known->is_synced = false;
        return;
    }
    char *copy = strdup(name);
    if (!copy || !vec_push(&durable->files, (struct written_file){fd, copy, is_temporary, false})) {
        free(copy);
        note_result(durable, -ENOMEM, name);
    }
}

static void note_folder_of(struct durable_fs *durable, const char *path, bool changes)
{
    struct path parent;
    size_t count = durable->folders.count;
    size_t at;
    path_parent(&parent, path);
    vec_lower_bound(at, &durable->folders, i,
                    strcmp(durable->folders.items[i].path, parent.text) < 0);
    if (at == count || !same_text(durable->folders.items[at].path, parent.text)) {
        struct used_folder folder = {.path = arena_strdup(&durable->arena, parent.text)};
        if (!folder.path || !vec_push(&durable->folders, folder)) {
            note_result(durable, -ENOMEM, path);
            return;
        }
        struct used_folder *place = &durable->folders.items[at];
        memmove(place + 1, place, (count - at) * sizeof *place);
        *place = folder;
    }
    if (changes) {
        durable->folders.items[at].was_changed = true;
        durable->folders.items[at].is_synced = false;
    }
}

/* A run that finishes another's work skips a rename that it finds done, though that may not be
 * durable yet. So a folder that is only looked into is synced too, once. */
static void note_call(struct durable_fs *durable, const struct fs_call *call, int64_t result)
{
    if (!call->path) {
        note_file(durable, call->fd, call->name, false);
        return;
    }
    if (call->op == FS_TEMPORARY && result >= 0)
        note_file(durable, (int)result, "the temporary file", true);
    if (call->op == FS_CREATE && result >= 0)
        note_file(durable, (int)result, call->path, false);
    if (call->op != FS_TEMPORARY && call->op != FS_LINK)
        note_folder_of(durable, call->path, call->op != FS_STAT);
    if (call->other_path)
        note_folder_of(durable, call->other_path, true);
}

/* Syncing */

static void sync_folder(struct durable_fs *durable, struct used_folder *folder, dev_t device)
{
    struct stat status = {0};
    int64_t result = call_real(
        durable, (struct fs_call){.op = FS_STAT, .path = folder->path, .buffer = &status});
    if (result == 0 && status.st_dev != device)
        return;
    int64_t fd = call_real(
        durable,
        (struct fs_call){.op = FS_OPEN, .path = folder->path, .flags = O_RDONLY | O_DIRECTORY});
    folder->is_synced = true;
    if (fd >= 0) {
        note_result(durable, sync_one(durable, (int)fd), folder->path);
        call_real(durable, (struct fs_call){.op = FS_CLOSE, .fd = (int)fd});
    } else if (folder->was_changed && fd != -ENOENT && fd != -ENOTDIR) {
        note_result(durable, fd, folder->path);
    }
}

/* A file that is open may be on another file system, as the temporary one often is. */
static int64_t sync_all(struct durable_fs *durable, const struct fs_call *call)
{
    struct stat status = {0};
    int64_t result = call_real(durable, *call);
    bool syncs_folders = result == 0 && !trusts_sync(durable, call->fd);
    if (syncs_folders)
        result =
            call_real(durable, (struct fs_call){.op = FS_STAT, .fd = call->fd, .buffer = &status});
    if (result < 0)
        return result;

    pthread_mutex_lock(&durable->lock);
    vec_each (file, &durable->files) {
        if (!file->is_synced && !trusts_sync(durable, file->fd)) {
            note_result(durable, sync_one(durable, file->fd), file->name);
            file->is_synced = true;
        }
    }
    vec_each (folder, &durable->folders)
        if (syncs_folders && !folder->is_synced && !durable->failure.os_code)
            sync_folder(durable, folder, status.st_dev);
    result = -durable->failure.os_code;
    pthread_mutex_unlock(&durable->lock);
    return result;
}

/* Only the descriptor that wrote is sure to hear of a failure, so the sync cannot wait. */
static int64_t close_file(struct durable_fs *durable, const struct fs_call *call)
{
    struct written_file file = {0};
    pthread_mutex_lock(&durable->lock);
    struct written_file *known = find_file(durable, call->fd);
    if (known) {
        file = *known;
        *known = durable->files.items[--durable->files.count];
    }
    pthread_mutex_unlock(&durable->lock);
    if (!file.name)
        return call_real(durable, *call);

    bool needs_sync = !file.is_synced && !file.is_temporary && !trusts_sync(durable, file.fd);
    int64_t synced = needs_sync ? sync_one(durable, file.fd) : 0;
    int64_t closed = call_real(durable, *call);
    pthread_mutex_lock(&durable->lock);
    note_result(durable, synced < 0 ? synced : closed, file.name);
    pthread_mutex_unlock(&durable->lock);
    free(file.name);
    return closed;
}

static int late_failure(struct durable_fs *durable)
{
    pthread_mutex_lock(&durable->lock);
    int os_code = durable->failure.os_code;
    pthread_mutex_unlock(&durable->lock);
    return os_code;
}

static int64_t call_durable(const struct fs *fs, const struct fs_call *call)
{
    struct durable_fs *durable = ((const struct durable_fs *)fs)->self;
    bool changes = call->op >= FS_CREATE;
    bool removes = call->op == FS_REMOVE || call->op == FS_REMOVE_FOLDER;
    if (call->op == FS_CLOSE)
        return close_file(durable, call);

    /* A run that has failed may still clear away what it made. */
    int failure = changes && !removes ? late_failure(durable) : 0;
    if (failure)
        return -failure;
    if (call->op == FS_SYNC_ALL)
        return sync_all(durable, call);

    int64_t result = call_real(durable, *call);
    if ((changes && call->op != FS_SYNC_FILE) || call->op == FS_TEMPORARY ||
        (call->op == FS_STAT && call->path)) {
        pthread_mutex_lock(&durable->lock);
        note_call(durable, call, result);
        pthread_mutex_unlock(&durable->lock);
    }
    return result;
}

void durable_fs_open(struct durable_fs *durable, const struct fs *real)
{
    *durable =
        (struct durable_fs){{call_durable}, durable, real, .lock = PTHREAD_MUTEX_INITIALIZER};
}

bool durable_fs_close(struct durable_fs *durable, struct error *err)
{
    vec_each (file, &durable->files)
        free(file->name);
    vec_free(&durable->files);
    vec_free(&durable->folders);
    arena_free(&durable->arena);
    *err = durable->failure;
    return !err->os_code;
}
