#include "prepare/writing.h"

#include "support/bytes.h"

static bool copy(const struct fs *fs, const char *path, const struct owner *owner,
                 const struct source *source, struct progress *progress, bool makes_holes,
                 struct error *err)
{
    struct file file;
    uint8_t *buffer = malloc(min_u64(COPY_BUFFER_SIZE, source->size) + 1);
    if (!buffer)
        return error_no_memory(err);
    bool ok = file_create(&file, fs, path, owner, err) &&
              (!makes_holes || file_resize(&file, source->size, err));
    for (uint64_t at = 0; ok && at < source->size; at += COPY_BUFFER_SIZE) {
        size_t size = min_u64(COPY_BUFFER_SIZE, source->size - at);
        ok = source_read(source, buffer, size, at, err) &&
             (makes_holes ? write_sparse(&file, buffer, size, at, HOLE_SIZE, true, err)
                          : file_write(&file, buffer, size, at, err));
        write_early(&file, size, at);
        if (progress)
            progress->advance(progress, size);
    }
    file_close(&file);
    free(buffer);
    return ok;
}

bool write_copy(const struct fs *fs, const char *path, const struct owner *owner,
                const struct source *source, struct progress *progress, struct error *err)
{
    return copy(fs, path, owner, source, progress, false, err);
}

bool write_sparse_copy(const struct fs *fs, const char *path, const struct owner *owner,
                       const struct source *source, struct error *err)
{
    return copy(fs, path, owner, source, NULL, true, err);
}

bool sources_are_equal(const struct source *a, const struct source *b, uint8_t *buffer, bool *equal,
                       struct error *err)
{
    enum { HALF = COPY_BUFFER_SIZE / 2 };
    *equal = a->size == b->size;
    for (uint64_t at = 0; *equal && at < a->size; at += HALF) {
        size_t size = min_u64(HALF, a->size - at);
        if (!source_read(a, buffer, size, at, err) || !source_read(b, buffer + HALF, size, at, err))
            return false;
        *equal = memcmp(buffer, buffer + HALF, size) == 0;
    }
    return true;
}

struct owner owner_like(const struct stat *status)
{
    mode_t needed = S_ISDIR(status->st_mode) ? S_IRWXU : S_IRUSR | S_IWUSR;
    return (struct owner){status->st_uid, status->st_gid, .mode = status->st_mode | needed};
}
