/* The file interface on Linux system calls. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "support/bytes.h"
#include "support/fs.h"
#include "support/path.h"

static int64_t free_space(const char *path)
{
    enum { ZFS_MAGIC = 0x2fc12fc1 };
    struct statfs status;
    if (statfs(path, &status) != 0)
        return -1;
    /* Some network and FUSE file systems report no size, and one that compresses cannot tell. */
    if (!status.f_blocks || status.f_type == ZFS_MAGIC || status.f_type == BTRFS_SUPER_MAGIC)
        return INT64_MAX;
    return (int64_t)(status.f_bavail * (uint64_t)status.f_frsize);
}

static bool syncfs_reports_errors(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "5.8") >= 0;
}

/* The file systems that are known to be safe. Any other only costs time. */
static bool syncfs_reaches_disk(int fd)
{
    struct statfs status;
    if (fstatfs(fd, &status) != 0)
        return false;
    uint32_t type = (uint32_t)status.f_type;
    return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC ||
           type == F2FS_SUPER_MAGIC || type == TMPFS_MAGIC;
}

static int test_lock(int fd)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(fd, F_GETLK, &lock) != 0 ? -1 : lock.l_type != F_UNLCK;
}

/* The kernel grants a read lease only on a file that has no writer. One who came in the moment that
 * it is held would cause a signal, so that is one which is ignored by default. */
static int test_writer(int fd)
{
    if (fcntl(fd, F_SETSIG, SIGURG) != 0 || fcntl(fd, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN ? 1 : -1;
    return fcntl(fd, F_SETLEASE, F_UNLCK);
}

/* A new access time is a write for each file of a backup. Only its owner may ask for none. */
static int open_quietly(const char *path, int flags)
{
    int fd = open(path, flags | O_NOATIME);
    return fd < 0 && errno == EPERM ? open(path, flags) : fd;
}

#ifndef RWF_DONTCACHE
#define RWF_DONTCACHE 0x80 /* since Linux 6.14 */
#endif

static int64_t write_at(const struct fs_call *call)
{
    struct iovec part = {library_input(call->data), call->size};
    ssize_t result =
        call->flags ? pwritev2(call->fd, &part, 1, (off_t)call->offset, RWF_DONTCACHE) : -1;
    return result >= 0 || (call->flags && errno != EOPNOTSUPP && errno != EINVAL && errno != ENOSYS)
               ? result
               : pwrite(call->fd, call->data, call->size, (off_t)call->offset);
}

static int temporary(const char *folder)
{
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
        return fd;

    struct path path;
    snprintf(path.text, sizeof path.text, "%s/" TEMPORARY_PREFIX "XXXXXX", folder);
    fd = mkostemp(path.text, O_CLOEXEC);
    if (fd >= 0)
        unlink(path.text);
    return fd;
}

static int set_owner(int fd, const struct owner *owner)
{
    /* Even root may be unable to: on NFS, without CAP_CHOWN, or (EINVAL) in a user namespace. */
    if (fchown(fd, owner->user, owner->group) != 0 &&
        (owner->is_required || (errno != EPERM && errno != EINVAL))) {
        struct stat status;
        int cause = errno;
        if (fstat(fd, &status) != 0 || status.st_uid != owner->user) {
            errno = cause;
            return -1;
        }
    }
    return fchmod(fd, owner->mode & 0777);
}

static int64_t perform(const struct fs_call *call)
{
    off_t offset = (off_t)call->offset;
    off_t size = (off_t)call->size;

    switch (call->op) {
    case FS_OPEN:
        return open_quietly(call->path, call->flags | O_CLOEXEC);
    case FS_CLOSE:
        return close(call->fd);
    case FS_READ:
        return pread(call->fd, call->buffer, call->size, offset);
    case FS_READ_NEXT:
        return read(call->fd, call->buffer, call->size);
    case FS_STAT:
        return call->path ? fstatat(AT_FDCWD, call->path, call->buffer, call->flags)
                          : fstat(call->fd, call->buffer);
    case FS_LIST:
        /* glibc has a function for it only from 2.30 on. */
        return syscall(SYS_getdents64, call->fd, call->buffer, call->size);
    case FS_FREE_SPACE:
        return free_space(call->path);
    case FS_ACCESS:
        return faccessat(AT_FDCWD, call->path, call->flags, AT_EACCESS);
    case FS_RESOLVE:
        return realpath(call->path, call->buffer) ? 0 : -1;
    case FS_LOCK:
        return flock(call->fd, call->flags);
    case FS_TEST_LOCK:
        return test_lock(call->fd);
    case FS_TEST_WRITER:
        return test_writer(call->fd);
    case FS_WRITE_BACK:
        return sync_file_range(call->fd, offset, size, SYNC_FILE_RANGE_WRITE);
    case FS_TRUSTS_SYNC:
        return syncfs_reports_errors() && syncfs_reaches_disk(call->fd);
    case FS_TEMPORARY:
        return temporary(call->path);
    case FS_CREATE:
        return open(call->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, call->flags);
    case FS_WRITE:
        return write_at(call);
    case FS_RESIZE:
        return ftruncate(call->fd, size);
    case FS_PUNCH:
        return fallocate(call->fd, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE, offset, size);
    case FS_CLONE:
        return ioctl(call->fd, FICLONE, call->other_fd);
    case FS_SET_OWNER:
        return set_owner(call->fd, call->data);
    case FS_RENAME:
        return rename(call->path, call->other_path);
    case FS_LINK:
        return link(call->path, call->other_path);
    case FS_REMOVE:
        return unlink(call->path);
    case FS_MAKE_FOLDER:
        return mkdir(call->path, (mode_t)call->flags);
    case FS_REMOVE_FOLDER:
        return rmdir(call->path);
    case FS_SYNC_FILE:
        return fsync(call->fd);
    case FS_SYNC_ALL:
        return syncfs(call->fd);
    }
    errno = ENOSYS;
    return -1;
}

static int64_t system_call(const struct fs *fs, const struct fs_call *call)
{
    (void)fs;
    int64_t result;
    do
        result = perform(call);
    while (result < 0 && errno == EINTR && call->op != FS_CLOSE);
    return result < 0 ? -errno : result;
}

const struct fs *fs_system(void)
{
    static const struct fs system = {system_call};
    return &system;
}
