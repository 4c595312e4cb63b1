/* One temporary file for all that a run must unpack or cannot keep in memory. It has no name, so
 * nothing is left behind however the run ends, and it is made only when first needed. */
#pragma once

#include <pthread.h>

#include "support/fs.h"
#include "support/path.h"

struct spool {
    const struct fs *fs;
    const char *folder;
    bool may_move; /* the user did not choose the folder */
    struct path near_result;
    pthread_mutex_t lock;
    struct file file;
    uint64_t size;
};

void spool_init(struct spool *spool, const struct fs *fs, const char *folder);
void spool_close(struct spool *spool);

/* What is unpacked can be as large as the result, so it belongs on the result's disk. Moves a spool
 * that may move, and is not made yet, to `result` or the nearest folder above it, if that can be
 * written to. Not thread-safe. */
void spool_move_near(struct spool *spool, const char *result);

/* Adds bytes, and tells where in `spool->file` they are. Thread-safe. */
bool spool_append(struct spool *spool, const void *bytes, size_t size, uint64_t *offset,
                  struct error *err);
