/* One temporary file for all that a run must unpack or cannot keep in memory. It has no name, so
 * nothing is left behind however the run ends, and it is made only when first needed. */
#pragma once

#include <pthread.h>

#include "support/fs.h"

struct spool {
    const struct fs *fs;
    const char *folder;
    pthread_mutex_t lock;
    struct file file;
    uint64_t size;
};

void spool_init(struct spool *spool, const struct fs *fs, const char *folder);
void spool_close(struct spool *spool);

/* Adds bytes, and tells where in `spool->file` they are. Thread-safe. */
bool spool_append(struct spool *spool, const void *bytes, size_t size, uint64_t *offset,
                  struct error *err);
