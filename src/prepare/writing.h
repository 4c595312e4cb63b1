/* Ways of putting bytes into files that the executor, the stage and a copy all need. */
#pragma once

#include "store/store.h"
#include "support/sparse.h"

/* The size of the buffers below. */
enum { COPY_BUFFER_SIZE = 512 * 1024 };

/* Creates `path` with the content of `source`. `progress` may be NULL. */
bool write_copy(const struct fs *fs, const char *path, const struct owner *owner,
                const struct source *source, struct progress *progress, struct error *err);

/* The same with holes for its blocks of zeros. */
bool write_sparse_copy(const struct fs *fs, const char *path, const struct owner *owner,
                       const struct source *source, struct error *err);

bool sources_are_equal(const struct source *a, const struct source *b, uint8_t *buffer, bool *equal,
                       struct error *err);

/* As `status` has it, but so that the owner can read and write it. */
struct owner owner_like(const struct stat *status);
