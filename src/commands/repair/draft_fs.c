/* The file system that shows a draft. It passes on all that is not about the draft's paths. */
#include <dirent.h>
#include <errno.h>

#include "commands/repair/draft.h"
#include "support/bytes.h"
#include "support/path.h"

/* Above every real descriptor. */
enum { FIRST_HANDLE = 1 << 30 };

struct draft_handle {
    const struct draft_file *file;
    int real_fd;       /* of the backing or the folder; -1 if there is none */
    uint64_t position; /* for FS_READ_NEXT */
    const struct draft_file *unlisted;
};

static int64_t call_real(const struct draft *draft, struct fs_call call)
{
    return draft->real->fs->call(draft->real->fs, &call);
}

static const struct draft_file *file_at(const struct draft *draft, const char *path)
{
    size_t length = strlen(draft->base);
    if (strncmp(path, draft->base, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return draft_find(draft, path + length + strspn(path + length, "/"));
}

static int64_t open_backing(const struct draft *draft, const struct draft_file *file,
                            struct fs_call call, int *fd)
{
    const struct draft_content *content = &file->content;
    struct path home;
    struct error ignored;
    *fd = -1;
    if (content->backing == BACKING_SPOOL || (content->backing == BACKING_FOLDER && !file->existed))
        return 0;
    if (content->home && !path_join(&home, draft->base, content->home->path, &ignored))
        return -ENAMETOOLONG;
    call.path = content->home ? home.text : content->origin ? content->origin : call.path;
    int64_t result = call_real(draft, call);
    *fd = result < 0 ? -1 : (int)result;
    return result;
}

static int64_t open_handle(struct draft *draft, const struct draft_file *file,
                           const struct fs_call *call)
{
    struct draft_handle *handle = malloc(sizeof *handle);
    if (!handle)
        return -ENOMEM;
    *handle = (struct draft_handle){.file = file, .unlisted = file->first_child};
    int64_t result = open_backing(draft, file, *call, &handle->real_fd);

    size_t at = 0;
    pthread_mutex_lock(&draft->lock);
    while (at < draft->handles.count && draft->handles.items[at])
        at++;
    if (result >= 0 && at == draft->handles.count && !vec_push(&draft->handles, NULL))
        result = -ENOMEM;
    if (result >= 0)
        draft->handles.items[at] = handle;
    pthread_mutex_unlock(&draft->lock);
    if (result >= 0)
        return FIRST_HANDLE + (int64_t)at;

    if (handle->real_fd >= 0)
        call_real(draft, (struct fs_call){.op = FS_CLOSE, .fd = handle->real_fd});
    free(handle);
    return result;
}

static int64_t describe(const struct draft_file *file, struct stat *out)
{
    bool is_folder = file->content.backing == BACKING_FOLDER;
    *out = (struct stat){.st_mode = is_folder ? S_IFDIR | 0700 : S_IFREG | 0600,
                         .st_size = (off_t)file->content.size};
    return 0;
}

/* Reads up to the next change of source; the caller asks again for the rest. */
static int64_t read_part(const struct draft *draft, const struct draft_handle *handle, void *buffer,
                         uint64_t size, uint64_t offset)
{
    const struct draft_content *content = &handle->file->content;
    const struct file *spool = &draft->real->spool->file;
    struct fs_call call = {.op = FS_READ, .fd = spool->fd, .buffer = buffer};
    if (offset >= content->size)
        return 0;
    size = min_u64(size, content->size - offset);

    size_t first;
    const struct draft_patch *patches = content->patches.items;
    vec_lower_bound(first, &content->patches, at, patches[at].offset + patches[at].size <= offset);
    if (first < content->patches.count && patches[first].offset <= offset) {
        uint64_t skipped = offset - patches[first].offset;
        call.size = min_u64(size, patches[first].size - skipped);
        call.offset = patches[first].spool_offset + skipped;
        return spool->fs->call(spool->fs, &call);
    }
    if (first < content->patches.count)
        size = min_u64(size, patches[first].offset - offset);
    if (offset >= content->backing_size) {
        memset(buffer, 0, size);
        return (int64_t)size;
    }
    call.size = min_u64(size, content->backing_size - offset);
    call.offset = content->spool_offset + offset;
    if (content->backing == BACKING_SPOOL)
        return spool->fs->call(spool->fs, &call);
    call.fd = handle->real_fd;
    return call_real(draft, call);
}

/* A real entry that the draft knows is turned into ".", which no listing shows. */
static void mask_entries(const struct draft *draft, const char *folder, char *entries, int64_t size)
{
    for (int64_t at = 0; at < size;) {
        struct dirent64 *entry = (void *)(entries + at);
        struct path path;
        struct error ignored;
        if (path_format(&path, &ignored, "%s%s%s", folder, *folder ? "/" : "", entry->d_name) &&
            draft_find(draft, path.text))
            memcpy(entry->d_name, ".", sizeof ".");
        at += entry->d_reclen;
    }
}

static int64_t list_part(const struct draft *draft, struct draft_handle *handle,
                         struct fs_call call)
{
    call.fd = handle->real_fd;
    int64_t filled = call.fd < 0 ? 0 : call_real(draft, call);
    mask_entries(draft, handle->file->path, call.buffer, filled);
    if (filled)
        return filled;

    for (; handle->unlisted && (uint64_t)filled + sizeof(struct dirent64) <= call.size;
         handle->unlisted = handle->unlisted->next_sibling) {
        enum backing backing = handle->unlisted->content.backing;
        const char *name = path_name(handle->unlisted->path);
        struct dirent64 entry = {.d_reclen = sizeof entry,
                                 .d_type = backing == BACKING_FOLDER ? DT_DIR : DT_REG};
        if (backing == BACKING_GONE || strlen(name) >= sizeof entry.d_name)
            continue;
        memcpy(entry.d_name, name, strlen(name));
        memcpy((char *)call.buffer + filled, &entry, sizeof entry);
        filled += (int64_t)sizeof entry;
    }
    return filled;
}

static int64_t call_handle(struct draft *draft, const struct fs_call *call)
{
    pthread_mutex_lock(&draft->lock);
    struct draft_handle *handle = draft->handles.items[call->fd - FIRST_HANDLE];
    if (call->op == FS_CLOSE)
        draft->handles.items[call->fd - FIRST_HANDLE] = NULL;
    pthread_mutex_unlock(&draft->lock);

    int64_t result = 0;
    switch (call->op) {
    case FS_CLOSE:
        if (handle->real_fd >= 0)
            result = call_real(draft, (struct fs_call){.op = FS_CLOSE, .fd = handle->real_fd});
        free(handle);
        return result;
    case FS_READ:
        return read_part(draft, handle, call->buffer, call->size, call->offset);
    case FS_READ_NEXT:
        result = read_part(draft, handle, call->buffer, call->size, handle->position);
        handle->position += result > 0 ? (uint64_t)result : 0;
        return result;
    case FS_STAT:
        return describe(handle->file, call->buffer);
    case FS_LIST:
        return list_part(draft, handle, *call);
    case FS_TEST_LOCK:
        return handle->real_fd < 0
                   ? 0
                   : call_real(draft, (struct fs_call){.op = FS_TEST_LOCK, .fd = handle->real_fd});
    default:
        return -EROFS;
    }
}

int64_t draft_fs_call(const struct fs *fs, const struct fs_call *call)
{
    struct draft *draft = ((const struct draft *)fs)->self;
    if (!call->path && call->fd >= FIRST_HANDLE)
        return call_handle(draft, call);

    bool looks = call->op == FS_OPEN || call->op == FS_STAT;
    const struct draft_file *file = call->path && looks ? file_at(draft, call->path) : NULL;
    if (!file)
        return call_real(draft, *call);
    if (file->content.backing == BACKING_GONE)
        return -ENOENT;
    return call->op == FS_OPEN ? open_handle(draft, file, call) : describe(file, call->buffer);
}
