/* Ways of putting bytes into files that the executor, the stage and a copy all need. */
#pragma once

#include "store/store.h"

/* The smallest hole that file systems make. */
enum { HOLE_SIZE = 4096 };

/* Leaves out each `block` of zeros. Unless the range is `fresh`, a hole so far, it punches them. */
bool write_sparse(const struct file *file, const uint8_t *bytes, size_t size, uint64_t offset,
                  size_t block, bool fresh, struct error *err);

/* Starts the disk on a range that was just written, if it is long enough for that to pay. */
void write_early(const struct file *file, uint64_t size, uint64_t offset);

/* The size of the buffers below. */
enum { COPY_BUFFER_SIZE = 512 * 1024 };

/* Creates `path` with the content of `source`. `progress` may be NULL. */
bool write_copy(const struct fs *fs, const char *path, const struct owner *owner,
                const struct source *source, struct progress *progress, struct error *err);

bool sources_are_equal(const struct source *a, const struct source *b, uint8_t *buffer, bool *equal,
                       struct error *err);

/* As `status` has it, but so that the owner can read and write it. */
struct owner owner_like(const struct stat *status);
