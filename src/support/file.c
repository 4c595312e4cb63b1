/* Operations on an open file. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "support/fs.h"

static int64_t call_on(const struct file *file, struct fs_call call)
{
    call.fd = file->fd;
    call.name = file->path;
    return file->fs->call(file->fs, &call);
}

static bool checked(const struct file *file, const char *verb, int64_t result, struct error *err)
{
    return result >= 0 || error_os(err, (int)-result, "cannot %s %s", verb, file->path);
}

static bool acquire(struct file *file, const struct fs *fs, const char *verb, struct fs_call call,
                    struct error *err)
{
    *file = (struct file){0};
    int64_t fd = fs->call(fs, &call);
    if (fd < 0)
        return error_os(err, (int)-fd, "cannot %s %s", verb, call.path);
    *file = (struct file){fs, (int)fd, .path = strdup(call.path)};
    if (file->path)
        return true;
    file_close(file);
    return error_no_memory(err);
}

bool file_open(struct file *file, const struct fs *fs, const char *path, enum file_access access,
               struct error *err)
{
    /* O_NONBLOCK: a pipe put in a file's place must not hang the run. */
    static const int flags[] = {
        [FILE_READ] = O_RDONLY,
        [FILE_INSIDE] = O_RDONLY | O_NOFOLLOW | O_NONBLOCK,
        [FILE_WRITE] = O_RDWR | O_NOFOLLOW | O_NONBLOCK,
        [FILE_FOLDER] = O_RDONLY | O_DIRECTORY,
    };
    return acquire(file, fs, "open",
                   (struct fs_call){.op = FS_OPEN, .path = path, .flags = flags[access]}, err);
}

bool file_create(struct file *file, const struct fs *fs, const char *path,
                 const struct owner *owner, struct error *err)
{
    if (!acquire(file, fs, "create", (struct fs_call){.op = FS_CREATE, .path = path, .flags = 0600},
                 err))
        return false;
    if (!owner || file_set_owner(file, owner, err))
        return true;
    file_close(file);
    return false;
}

bool file_temporary(struct file *file, const struct fs *fs, const char *folder, struct error *err)
{
    return acquire(file, fs, "make a temporary file in",
                   (struct fs_call){.op = FS_TEMPORARY, .path = folder}, err);
}

void file_close(struct file *file)
{
    if (file->fs)
        call_on(file, (struct fs_call){.op = FS_CLOSE});
    free(file->path);
    *file = (struct file){0};
}

/* Repeats a read or write until it is whole or makes no more progress. */
static bool transfer(const struct file *file, struct fs_call call, size_t *done, struct error *err)
{
    for (*done = 0; call.size > 0;) {
        int64_t moved = call_on(file, call);
        if (moved <= 0)
            return checked(file, call.op == FS_WRITE ? "write" : "read", moved, err);
        if (call.op == FS_WRITE)
            call.data = (const uint8_t *)call.data + moved;
        else
            call.buffer = (uint8_t *)call.buffer + moved;
        call.size -= (uint64_t)moved;
        call.offset += (uint64_t)moved;
        *done += (size_t)moved;
    }
    return true;
}

bool file_read(const struct file *file, void *buffer, size_t size, uint64_t offset,
               struct error *err)
{
    size_t got;
    struct fs_call call = {.op = FS_READ, .buffer = buffer, .size = size, .offset = offset};
    return transfer(file, call, &got, err) &&
           (got == size || error_set(err, CODE_IO, "%s: read %zu of %zu bytes at %" PRIu64,
                                     file->path, got, size, offset));
}

bool file_read_next(const struct file *file, void *buffer, size_t size, size_t *got,
                    struct error *err)
{
    return transfer(file, (struct fs_call){.op = FS_READ_NEXT, .buffer = buffer, .size = size}, got,
                    err);
}

bool file_write(const struct file *file, const void *buffer, size_t size, uint64_t offset,
                struct error *err)
{
    size_t put;
    struct fs_call call = {
        .op = FS_WRITE, .flags = file->uncached, .data = buffer, .size = size, .offset = offset};
    return transfer(file, call, &put, err) && (put == size || checked(file, "write", -ENOSPC, err));
}

bool file_stat(const struct file *file, struct stat *out, struct error *err)
{
    return checked(file, "examine", call_on(file, (struct fs_call){.op = FS_STAT, .buffer = out}),
                   err);
}

bool file_resize(const struct file *file, uint64_t size, struct error *err)
{
    return checked(file, "resize", call_on(file, (struct fs_call){.op = FS_RESIZE, .size = size}),
                   err);
}

bool file_punch(const struct file *file, uint64_t size, uint64_t offset, struct error *err)
{
    if (size == 0)
        return true;
    int64_t result =
        call_on(file, (struct fs_call){.op = FS_PUNCH, .size = size, .offset = offset});
    return result == -EOPNOTSUPP || checked(file, "allocate space for", result, err);
}

void file_write_back(const struct file *file, uint64_t size, uint64_t offset)
{
    call_on(file, (struct fs_call){.op = FS_WRITE_BACK, .size = size, .offset = offset});
}

bool file_clone(const struct file *file, const struct file *from)
{
    return call_on(file, (struct fs_call){.op = FS_CLONE, .other_fd = from->fd}) == 0;
}

bool file_set_owner(const struct file *file, const struct owner *owner, struct error *err)
{
    return checked(file, "set the owner of",
                   call_on(file, (struct fs_call){.op = FS_SET_OWNER, .data = owner}), err);
}

bool file_sync(const struct file *file, struct error *err)
{
    return checked(file, "sync", call_on(file, (struct fs_call){.op = FS_SYNC_FILE}), err);
}

bool file_sync_file_system(const struct file *file, struct error *err)
{
    return checked(file, "sync", call_on(file, (struct fs_call){.op = FS_SYNC_ALL}), err);
}

bool file_lock(const struct file *file, bool exclusive, struct error *err)
{
    int flags = (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB;
    int64_t result = call_on(file, (struct fs_call){.op = FS_LOCK, .flags = flags});
    if (result == -EWOULDBLOCK)
        return error_set(err, CODE_LOCKED, "another xbprepare is working on %s", file->path);
    /* Where a file system has no locks, going on is better than refusing a restore. */
    return result == -ENOLCK || result == -EOPNOTSUPP || result == -EBADF ||
           checked(file, "lock", result, err);
}

bool file_is_locked(const struct file *file)
{
    return call_on(file, (struct fs_call){.op = FS_TEST_LOCK}) == 1;
}

bool file_may_have_writer(const struct file *file)
{
    return call_on(file, (struct fs_call){.op = FS_TEST_WRITER}) != 0;
}
