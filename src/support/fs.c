/* Operations on paths. */
#include "support/fs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/bytes.h"

static int64_t call_counting(const struct fs *fs, const struct fs_call *call)
{
    const struct counting_fs *counting = (const struct counting_fs *)fs;
    int64_t result = counting->real->call(counting->real, call);
    if (result > 0 && (call->op == FS_READ || call->op == FS_READ_NEXT))
        *counting->bytes_read += (uint64_t)result;
    return result;
}

struct counting_fs fs_counting(const struct fs *real, atomic_uint_least64_t *bytes_read)
{
    return (struct counting_fs){{call_counting}, real, bytes_read};
}

static int64_t call_path(const struct fs *fs, enum fs_op op, const char *path, int flags,
                         void *buffer)
{
    return fs->call(fs,
                    &(struct fs_call){.op = op, .path = path, .flags = flags, .buffer = buffer});
}

static bool checked(const char *verb, const char *path, int64_t result, struct error *err)
{
    return result >= 0 || error_os(err, (int)-result, "cannot %s %s", verb, path);
}

bool fs_stat(const struct fs *fs, const char *path, struct stat *out, bool *found,
             struct error *err)
{
    int64_t result = call_path(fs, FS_STAT, path, AT_SYMLINK_NOFOLLOW, out);
    *found = result == 0;
    return result == -ENOENT || result == -ENOTDIR || checked("examine", path, result, err);
}

bool fs_exists(const struct fs *fs, const char *path)
{
    struct stat status;
    return call_path(fs, FS_STAT, path, AT_SYMLINK_NOFOLLOW, &status) == 0;
}

bool fs_is_folder(const struct fs *fs, const char *path)
{
    struct stat status = {0};
    return call_path(fs, FS_STAT, path, 0, &status) == 0 && S_ISDIR(status.st_mode);
}

struct path fs_nearest(const struct fs *fs, const char *path)
{
    struct path out;
    snprintf(out.text, sizeof out.text, "%s", path);
    while (!fs_exists(fs, out.text) && !same_text(out.text, ".") && !same_text(out.text, "/")) {
        struct path absent = out;
        path_parent(&out, absent.text);
    }
    return out;
}

bool fs_may_write(const struct fs *fs, const char *path, struct error *err)
{
    return checked("write to", path, call_path(fs, FS_ACCESS, path, W_OK, NULL), err);
}

bool fs_free_space(const struct fs *fs, const char *path, uint64_t *bytes, struct error *err)
{
    int64_t result = call_path(fs, FS_FREE_SPACE, path, 0, NULL);
    *bytes = (uint64_t)result;
    return checked("find the free space of", path, result, err);
}

bool fs_resolve(const struct fs *fs, const char *path, char *out, struct error *err)
{
    return checked("find", path, call_path(fs, FS_RESOLVE, path, 0, out), err);
}

bool fs_is_inside(const struct fs *fs, const char *path, const char *folder)
{
    struct path inner;
    struct path outer;
    struct error ignored;
    return fs_resolve(fs, fs_nearest(fs, path).text, inner.text, &ignored) &&
           fs_resolve(fs, folder, outer.text, &ignored) && starts_with(inner.text, outer.text) &&
           strchr("/", inner.text[strlen(outer.text)]);
}

bool fs_rename(const struct fs *fs, const char *from, const char *to, struct error *err)
{
    int64_t result =
        fs->call(fs, &(struct fs_call){.op = FS_RENAME, .path = from, .other_path = to});
    return result == 0 || error_os(err, (int)-result, "cannot rename %s to %s", from, to);
}

bool fs_link(const struct fs *fs, const char *from, const char *to, struct error *err)
{
    int64_t result = fs->call(fs, &(struct fs_call){.op = FS_LINK, .path = from, .other_path = to});
    return result == 0 || error_os(err, (int)-result, "cannot link %s to %s", from, to);
}

bool fs_remove(const struct fs *fs, const char *path, struct error *err)
{
    int64_t result = call_path(fs, FS_REMOVE, path, 0, NULL);
    return result == -ENOENT || checked("remove", path, result, err);
}

bool fs_remove_folder(const struct fs *fs, const char *path, struct error *err)
{
    int64_t result = call_path(fs, FS_REMOVE_FOLDER, path, 0, NULL);
    return result == -ENOENT || result == -ENOTEMPTY || checked("remove", path, result, err);
}

bool fs_make_folder(const struct fs *fs, const char *path, const struct owner *owner,
                    struct error *err)
{
    int64_t result = call_path(fs, FS_MAKE_FOLDER, path, 0700, NULL);
    if (result == -EEXIST && fs_is_folder(fs, path))
        result = 0;
    if (!checked("create", path, result, err))
        return false;
    if (!owner)
        return true;

    /* Also if it was there: an interrupted run may have got no further. */
    struct file folder;
    bool ok = file_open(&folder, fs, path, FILE_FOLDER, err) && file_set_owner(&folder, owner, err);
    file_close(&folder);
    return ok;
}

/* No call tells this for every kind of mount, so it is tried with an empty temporary file. */
static bool ignores_case(const struct fs *fs, const char *folder, bool *ignores, struct error *err)
{
    struct path lower;
    struct path upper;
    struct stat status;
    return path_join(&lower, folder, TEMPORARY_PREFIX "letter", err) &&
           path_join(&upper, folder, TEMPORARY_PREFIX "LETTER", err) &&
           fs_remove(fs, lower.text, err) && fs_write_file(fs, lower.text, "", 0, NULL, err) &&
           fs_stat(fs, upper.text, &status, ignores, err) && fs_remove(fs, lower.text, err);
}

/* The length up to the end of the first part in which two paths differ, if that is only in case.
 * Servers write file names in ASCII. */
static size_t case_twin_length(const char *a, const char *b)
{
    for (size_t i = 0;; i++) {
        if (strchr("/", a[i]) && strchr("/", b[i]) && memcmp(a, b, i) != 0)
            return i;
        if (!a[i] || tolower((uint8_t)a[i]) != tolower((uint8_t)b[i]))
            return 0;
    }
}

bool fs_check_case(const struct fs *fs, const char *root, const char **paths, size_t count,
                   struct error *err)
{
    struct path tried = {""};
    if (count)
        qsort(paths, count, sizeof *paths, compare_texts_caseless);
    for (size_t i = 1; i < count; i++) {
        int length = (int)case_twin_length(paths[i - 1], paths[i]);
        struct path folder;
        bool ignores = false;
        if (!length)
            continue;
        if (!path_format(&folder, err, "%s%s%.*s", root ? root : "", root ? "/" : "", length,
                         paths[i]))
            return false;
        do {
            struct path child = folder;
            path_parent(&folder, child.text);
        } while (!fs_exists(fs, folder.text) && !same_text(folder.text, ".") &&
                 !same_text(folder.text, "/"));
        if (!same_text(folder.text, tried.text) && !ignores_case(fs, folder.text, &ignores, err))
            return false;
        if (ignores)
            return error_set(err, CODE_DESTINATION,
                             "%s ignores letter case, so it cannot keep %.*s apart from %.*s; "
                             "write the result to another file system",
                             folder.text, length, paths[i - 1], length, paths[i]);
        tried = folder;
    }
    return true;
}

static bool entry_type(const struct file *folder, const struct dirent64 *entry,
                       enum entry_type *type, struct error *err)
{
    unsigned kind = entry->d_type;
    if (kind == DT_UNKNOWN) {
        struct path path;
        struct stat status = {0};
        bool found;
        if (!path_join(&path, folder->path, entry->d_name, err) ||
            !fs_stat(folder->fs, path.text, &status, &found, err))
            return false;
        kind = IFTODT(status.st_mode);
    }
    *type = kind == DT_REG   ? ENTRY_FILE
            : kind == DT_DIR ? ENTRY_FOLDER
            : kind == DT_LNK ? ENTRY_LINK
                             : ENTRY_OTHER;
    return true;
}

/* Where a file cannot be without a name, NFS, FUSE and SMB give a deleted one that is still open a
 * name of their own. Our temporary file is such a file. */
static bool is_temporary(const char *name)
{
    static const char *const prefixes[] = {".nfs", ".fuse_hidden", ".__smb"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!starts_with(name, prefixes[i]))
            continue;
        const char *number = name + strlen(prefixes[i]);
        return *number && !number[strspn(number, "0123456789abcdefABCDEF")];
    }
    return starts_with(name, TEMPORARY_PREFIX) && strlen(name) == strlen(TEMPORARY_PREFIX "XXXXXX");
}

static bool list_open(const struct file *folder, char *buffer, size_t size, fs_visitor *visit,
                      void *context, struct error *err)
{
    struct fs_call call = {.op = FS_LIST, .fd = folder->fd, .buffer = buffer, .size = size};
    int64_t filled;
    while ((filled = folder->fs->call(folder->fs, &call)) > 0) {
        for (int64_t at = 0; at < filled;) {
            const struct dirent64 *entry = (const void *)(buffer + at);
            at += entry->d_reclen;
            if (same_text(entry->d_name, ".") || same_text(entry->d_name, "..") ||
                is_temporary(entry->d_name))
                continue;
            enum entry_type type;
            if (!entry_type(folder, entry, &type, err) || !visit(context, entry->d_name, type, err))
                return false;
        }
    }
    return checked("list", folder->path, filled, err);
}

bool fs_list(const struct fs *fs, const char *path, fs_visitor *visit, void *context,
             struct error *err)
{
    enum { BUFFER_SIZE = 64 * 1024 };
    char *buffer = calloc(1, BUFFER_SIZE + sizeof(struct dirent64));
    if (!buffer)
        return error_no_memory(err);
    struct file folder;
    bool ok = file_open(&folder, fs, path, FILE_FOLDER, err) &&
              list_open(&folder, buffer, BUFFER_SIZE, visit, context, err);
    file_close(&folder);
    free(buffer);
    return ok;
}

struct removal {
    const struct fs *fs;
    const char *folder;
};

static bool remove_entry(void *context, const char *name, enum entry_type type, struct error *err)
{
    const struct removal *removal = context;
    struct path path;
    return path_join(&path, removal->folder, name, err) &&
           (type == ENTRY_FOLDER ? fs_remove_tree(removal->fs, path.text, err)
                                 : fs_remove(removal->fs, path.text, err));
}

bool fs_remove_tree(const struct fs *fs, const char *path, struct error *err)
{
    struct stat status = {0};
    bool found;
    if (!fs_stat(fs, path, &status, &found, err))
        return false;
    if (!found)
        return true;
    if (!S_ISDIR(status.st_mode))
        return fs_remove(fs, path, err);
    return fs_list(fs, path, remove_entry, &(struct removal){fs, path}, err) &&
           fs_remove_folder(fs, path, err);
}

static bool read_whole(const struct file *file, size_t limit, uint8_t **bytes, size_t *size,
                       struct error *err)
{
    struct stat status = {0};
    if (!file_stat(file, &status, err))
        return false;
    /* One buffer, never moved, so that a caller can wipe the only copy of a key. */
    bool sized = status.st_size > 0 && (uint64_t)status.st_size < limit;
    size_t room = sized ? (size_t)status.st_size : limit;
    *bytes = calloc(1, room + 2);
    if (!*bytes)
        return error_no_memory(err);
    return file_read_next(file, *bytes, room + 1, size, err) &&
           (*size <= limit ||
            error_set(err, CODE_LIMIT, "%s is longer than %zu bytes", file->path, limit));
}

bool fs_read_file(const struct fs *fs, const char *path, size_t limit, uint8_t **bytes,
                  size_t *size, struct error *err)
{
    struct file file;
    *bytes = NULL;
    bool ok =
        file_open(&file, fs, path, FILE_READ, err) && read_whole(&file, limit, bytes, size, err);
    file_close(&file);
    if (!ok) {
        free(*bytes);
        *bytes = NULL;
    }
    return ok;
}

bool fs_write_file(const struct fs *fs, const char *path, const void *bytes, size_t size,
                   const struct owner *owner, struct error *err)
{
    struct file file;
    bool ok = file_create(&file, fs, path, owner, err) && file_write(&file, bytes, size, 0, err);
    file_close(&file);
    return ok;
}

bool fs_replace_file(const struct fs *fs, const char *path, const void *bytes, size_t size,
                     const struct owner *owner, struct error *err)
{
    struct stat status = {0};
    struct path draft;
    bool found;
    if (!fs_stat(fs, path, &status, &found, err) ||
        !path_format(&draft, err, "%s.%ld.tmp", path, (long)getpid()))
        return false;
    /* A rename would replace /dev/stdout itself. */
    if (found && !S_ISREG(status.st_mode))
        return error_set(err, CODE_DESTINATION, "%s is not a regular file", path);

    struct file file = {0};
    struct error ignored;
    bool ok = fs_remove(fs, draft.text, err) && file_create(&file, fs, draft.text, owner, err) &&
              file_write(&file, bytes, size, 0, err) && file_sync(&file, err) &&
              fs_rename(fs, draft.text, path, err);
    file_close(&file);
    if (!ok)
        fs_remove(fs, draft.text, &ignored);
    return ok;
}
