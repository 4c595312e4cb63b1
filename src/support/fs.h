/* The one way to the file system. Every access becomes a `struct fs_call`, so that a test can
 * stand in between: to fail a call, or to forget the writes that no sync has covered. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "support/path.h"

enum fs_op {
    /* These leave the disk as it is. */
    FS_OPEN,        /* path, flags (open(2)'s, without O_CREAT) -> fd */
    FS_CLOSE,       /* fd */
    FS_READ,        /* fd, buffer, size, offset -> bytes read */
    FS_READ_NEXT,   /* fd, buffer, size -> bytes read; for pipes */
    FS_STAT,        /* fd, or path and flags (fstatat(2)'s), buffer: struct stat */
    FS_LIST,        /* fd, buffer, size -> bytes of struct dirent64 */
    FS_FREE_SPACE,  /* path -> bytes */
    FS_ACCESS,      /* path, flags (access(2)'s) */
    FS_RESOLVE,     /* path, buffer of PATH_MAX */
    FS_LOCK,        /* fd, flags (flock(2)'s) */
    FS_TEST_LOCK,   /* fd -> 1 if some process holds a record lock on it */
    FS_TEST_WRITER, /* fd -> 1 if some process has it open for writing */
    FS_WRITE_BACK,  /* fd, size, offset; starts the writing, and promises nothing */
    FS_TRUSTS_SYNC, /* fd -> 1 if FS_SYNC_ALL keeps its promise there; see durable.h */
    FS_TEMPORARY,   /* path of a folder -> fd of a file with no name */
    /* These change it. */
    FS_CREATE,      /* path, flags: the mode -> fd; the file must not exist */
    FS_WRITE,       /* fd, data, size, offset, flags: 1 for uncached -> bytes written */
    FS_RESIZE,      /* fd, size */
    FS_PUNCH,       /* fd, size, offset */
    FS_CLONE,       /* fd, other_fd: the file to share blocks with */
    FS_SET_OWNER,   /* fd, data: struct owner */
    FS_RENAME,      /* path, other_path */
    FS_LINK,        /* path, other_path: the new name */
    FS_REMOVE,      /* path */
    FS_MAKE_FOLDER, /* path, flags: the mode */
    FS_REMOVE_FOLDER,
    FS_SYNC_FILE, /* fd: its content and owner, or a folder's names, are durable afterwards */
    FS_SYNC_ALL,  /* fd: everything on its file system is durable afterwards */
};

struct fs_call {
    enum fs_op op;
    int fd;
    int other_fd;
    int flags;
    const char *path;
    const char *other_path;
    const char *name; /* of the file that `fd` is, for messages */
    void *buffer;
    const void *data;
    uint64_t size;
    uint64_t offset;
};

struct fs {
    /* Returns the result, or minus an errno value. Called from many threads at once. */
    int64_t (*call)(const struct fs *fs, const struct fs_call *call);
};

const struct fs *fs_system(void);

/* Passes each call on to `real`, and adds up what is read, from temporary files too. */
struct counting_fs {
    struct fs fs;
    const struct fs *real;
    atomic_uint_least64_t *bytes_read;
};

struct counting_fs fs_counting(const struct fs *real, atomic_uint_least64_t *bytes_read);

/* How a temporary file's name begins, for the moment that it has one. */
#define TEMPORARY_PREFIX ".xbprepare-"

struct owner {
    uid_t user;
    gid_t group;
    mode_t mode;
    bool is_required; /* otherwise a file stays our own if we may not give it away */
};

/* An open file. A zeroed one is closed, and closing it again is harmless. */
struct file {
    const struct fs *fs;
    int fd;
    char *path;
    bool uncached; /* what is written will not be read soon, so it need not fill the page cache */
};

enum file_access {
    FILE_READ,   /* follows a symbolic link: for paths from the command line */
    FILE_INSIDE, /* reads, but refuses a link: for files inside a backup */
    FILE_WRITE,  /* reads and writes, and refuses a link */
    FILE_FOLDER,
};

bool file_open(struct file *file, const struct fs *fs, const char *path, enum file_access access,
               struct error *err);
/* Fails if the path exists. With a NULL `owner`, the file is the caller's, with mode 0600. */
bool file_create(struct file *file, const struct fs *fs, const char *path,
                 const struct owner *owner, struct error *err);
/* A file with no name, which vanishes when it is closed or the process dies. */
bool file_temporary(struct file *file, const struct fs *fs, const char *folder, struct error *err);
/* A failure here shows at the next sync or change; see durable.h. */
void file_close(struct file *file);

/* Reads exactly `size` bytes, or fails. */
bool file_read(const struct file *file, void *buffer, size_t size, uint64_t offset,
               struct error *err);
/* Reads on from the current position, as a pipe needs. `*got` is short only at the end. */
bool file_read_next(const struct file *file, void *buffer, size_t size, size_t *got,
                    struct error *err);
bool file_write(const struct file *file, const void *buffer, size_t size, uint64_t offset,
                struct error *err);
bool file_stat(const struct file *file, struct stat *out, struct error *err);
bool file_resize(const struct file *file, uint64_t size, struct error *err);
/* Does nothing where the file system cannot. */
bool file_punch(const struct file *file, uint64_t size, uint64_t offset, struct error *err);
/* Asks the disk to start on a range now, so that a later sync has less to wait for. */
void file_write_back(const struct file *file, uint64_t size, uint64_t offset);
/* False if the file system cannot share blocks between the two. */
bool file_clone(const struct file *file, const struct file *from);
bool file_set_owner(const struct file *file, const struct owner *owner, struct error *err);
bool file_sync(const struct file *file, struct error *err);
/* Keep the file open from before the first write: Linux reports only the failures since then. */
bool file_sync_file_system(const struct file *file, struct error *err);
/* Held until the file is closed. Fails with CODE_LOCKED rather than wait. */
bool file_lock(const struct file *file, bool exclusive, struct error *err);
/* Whether a process holds a record lock on the file, as a running server does. */
bool file_is_locked(const struct file *file);
/* False only if it is sure that no process has the file open for writing. */
bool file_may_have_writer(const struct file *file);

/* Sets `*found` to false if nothing is at `path`. Does not follow a link. */
bool fs_stat(const struct fs *fs, const char *path, struct stat *out, bool *found,
             struct error *err);
bool fs_exists(const struct fs *fs, const char *path);
/* Follows links. */
bool fs_is_folder(const struct fs *fs, const char *path);
/* The path itself if something is there, or else the nearest of its parents that is. */
struct path fs_nearest(const struct fs *fs, const char *path);
bool fs_may_write(const struct fs *fs, const char *path, struct error *err);
bool fs_free_space(const struct fs *fs, const char *path, uint64_t *bytes, struct error *err);
/* The absolute path with no links in it. `out` has room for PATH_MAX bytes. */
bool fs_resolve(const struct fs *fs, const char *path, char *out, struct error *err);
/* Whether `path`, which need not exist, is `folder` or lies below it. */
bool fs_is_inside(const struct fs *fs, const char *path, const char *folder);
bool fs_rename(const struct fs *fs, const char *from, const char *to, struct error *err);
bool fs_link(const struct fs *fs, const char *from, const char *to, struct error *err);
/* These three succeed if there is nothing to do. A folder that is not empty stays. */
bool fs_remove(const struct fs *fs, const char *path, struct error *err);
bool fs_remove_folder(const struct fs *fs, const char *path, struct error *err);
bool fs_make_folder(const struct fs *fs, const char *path, const struct owner *owner,
                    struct error *err);

/* Fails if two of the paths differ only in letter case, in any part, and their folder takes them
 * for one. They are relative to `root`, unless that is NULL, and need not exist. Sorts them. */
bool fs_check_case(const struct fs *fs, const char *root, const char **paths, size_t count,
                   struct error *err);

enum entry_type { ENTRY_FILE, ENTRY_FOLDER, ENTRY_LINK, ENTRY_OTHER };
typedef bool fs_visitor(void *context, const char *name, enum entry_type type, struct error *err);

/* Visits each name in a folder, in no order, but not those of temporary or deleted files. */
bool fs_list(const struct fs *fs, const char *path, fs_visitor *visit, void *context,
             struct error *err);
/* Removes a folder and all below it. Follows no links. */
bool fs_remove_tree(const struct fs *fs, const char *path, struct error *err);

/* Reads a whole file or pipe of at most `limit` bytes. The caller frees `*bytes`, which has a NUL
 * after its end. */
bool fs_read_file(const struct fs *fs, const char *path, size_t limit, uint8_t **bytes,
                  size_t *size, struct error *err);
/* Creates a file with this content. Does not sync. */
bool fs_write_file(const struct fs *fs, const char *path, const void *bytes, size_t size,
                   const struct owner *owner, struct error *err);
/* The same for a report: it replaces a regular file, and a reader sees all of it or none. */
bool fs_replace_file(const struct fs *fs, const char *path, const void *bytes, size_t size,
                     const struct owner *owner, struct error *err);
