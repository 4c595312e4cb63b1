#include "support/source.h"

#include <errno.h>
#include <inttypes.h>

#include "support/digest.h"

bool source_open_file(struct source *source, const struct fs *fs, const char *path,
                      enum file_access access, struct error *err)
{
    struct stat status = {0};
    *source = (struct source){0};
    if (!file_open(&source->file, fs, path, access, err) ||
        !file_stat(&source->file, &status, err)) {
        source_close(source);
        return false;
    }
    source->size = (uint64_t)status.st_size;
    source->owner = (struct owner){status.st_uid, status.st_gid, .mode = status.st_mode};
    return true;
}

/* The first piece that ends after `offset`. */
static size_t find_piece(const struct source *source, uint64_t offset)
{
    size_t low = 0;
    size_t high = source->piece_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (source->pieces[middle].start + source->pieces[middle].size <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A file system that keeps checksums of its own has other words for a bad sector. */
static bool read_file(const struct source *source, void *buffer, size_t size, uint64_t offset,
                      struct error *err)
{
    if (source->fetch)
        return source->fetch(source->fetch_context, buffer, size, offset, err);
    if (file_read(&source->file, buffer, size, offset, err))
        return true;
    err->bad_sector = !source->is_ours &&
                      (err->os_code == EIO || err->os_code == EBADMSG || err->os_code == EUCLEAN);
    return false;
}

static bool read_bytes(const struct source *source, void *buffer, size_t size, uint64_t offset,
                       struct error *err)
{
    if (offset > source->size || size > source->size - offset)
        return error_set(err, CODE_IO, "cannot read %zu bytes at %" PRIu64 " of %" PRIu64, size,
                         offset, source->size);
    if (source->head_only && size) {
        if (offset + size > source->head_size)
            return error_set(err, CODE_LIMIT, "only its first %zu bytes were kept",
                             source->head_size);
        memcpy(buffer, source->head + offset, size);
        return true;
    }
    if (!source->in_pieces)
        return read_file(source, buffer, size, offset, err);

    uint8_t *out = buffer;
    uint64_t end = offset + size;
    uint64_t done = offset;
    for (size_t i = find_piece(source, offset);
         i < source->piece_count && source->pieces[i].start < end; i++) {
        const struct source_piece *piece = &source->pieces[i];
        uint64_t from = max_u64(piece->start, done);
        uint64_t to = min_u64(piece->start + piece->size, end);
        memset(out + (done - offset), 0, from - done);
        if (!read_file(source, out + (from - offset), to - from, piece->at + (from - piece->start),
                       err))
            return false;
        done = to;
    }
    memset(out + (done - offset), 0, end - done);
    return true;
}

bool source_read(const struct source *source, void *buffer, size_t size, uint64_t offset,
                 struct error *err)
{
    bool ok = read_bytes(source, buffer, size, offset, err);
    if (ok && source->tally)
        digest_tally_add(source->tally, offset, buffer, size);
    return ok;
}

void source_close(struct source *source)
{
    if (!source->borrowed)
        file_close(&source->file);
    *source = (struct source){0};
}
