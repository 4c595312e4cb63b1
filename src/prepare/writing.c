#include "prepare/writing.h"

#include "support/bytes.h"

enum { EARLY_SIZE_MIN = 256 * 1024 };

bool write_sparse(const struct file *file, const uint8_t *bytes, size_t size, uint64_t offset,
                  size_t block, bool fresh, struct error *err)
{
    for (size_t at = 0, end; at < size; at = end) {
        bool hole = all_zero(bytes + at, min_u64(block, size - at));
        for (end = min_u64(at + block, size);
             end < size && all_zero(bytes + end, min_u64(block, size - end)) == hole;)
            end = min_u64(end + block, size);
        /* Zeros are written before they are punched, for a file system that makes no holes. */
        if ((!hole || !fresh) && !file_write(file, bytes + at, end - at, offset + at, err))
            return false;
        if (hole && !fresh && !file_punch(file, end - at, offset + at, err))
            return false;
    }
    return true;
}

void write_early(const struct file *file, uint64_t size, uint64_t offset)
{
    if (size >= EARLY_SIZE_MIN)
        file_write_back(file, size, offset);
}

bool write_copy(const struct fs *fs, const char *path, const struct owner *owner,
                const struct source *source, struct progress *progress, struct error *err)
{
    struct file file;
    uint8_t *buffer = malloc(min_u64(COPY_BUFFER_SIZE, source->size) + 1);
    if (!buffer)
        return error_no_memory(err);
    bool ok = file_create(&file, fs, path, owner, err);
    for (uint64_t at = 0; ok && at < source->size; at += COPY_BUFFER_SIZE) {
        size_t size = min_u64(COPY_BUFFER_SIZE, source->size - at);
        ok = source_read(source, buffer, size, at, err) && file_write(&file, buffer, size, at, err);
        write_early(&file, size, at);
        if (progress)
            progress->advance(progress, size);
    }
    file_close(&file);
    free(buffer);
    return ok;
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
