/* Bytes to read at any offset: a whole file, or pieces of a larger one. */
#pragma once

#include "support/fs.h"

/* `size` bytes from `start` of the source are at `at` in the file. */
struct source_piece {
    uint64_t start;
    uint64_t at;
    uint64_t size;
};

struct digest_tally;

/* Reading is thread-safe. A zeroed source is closed. */
struct source {
    struct file file;
    bool borrowed; /* `file` belongs to someone else, and stays open */
    bool is_ours;  /* a file that we wrote, so a bad sector in it is no damage of a backup */
    /* If not NULL, this reads the pieces in place of `file`. */
    bool (*fetch)(void *context, void *buffer, size_t size, uint64_t at, struct error *err);
    void *fetch_context;
    const struct source_piece *pieces; /* sorted, not overlapping; gaps read as zeros */
    size_t piece_count;
    bool in_pieces; /* if not, the source is the file itself */
    bool head_only; /* no more can be read than `head`, the first `head_size` bytes */
    const uint8_t *head;
    size_t head_size;
    uint64_t size;
    struct owner owner;         /* of the file, unless it is in pieces */
    struct digest_tally *tally; /* gets all that is read; may be NULL */
};

bool source_open_file(struct source *source, const struct fs *fs, const char *path,
                      enum file_access access, struct error *err);

/* Reads exactly `size` bytes, which must lie within the source. */
bool source_read(const struct source *source, void *buffer, size_t size, uint64_t offset,
                 struct error *err);

void source_close(struct source *source);
