/* Memory for runs, which is used again after a reset. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "support/vec.h"

struct slab {
    uint8_t *bytes;
    size_t size;
    size_t used;
};

struct slabs {
    pthread_mutex_t lock;
    VEC(struct slab) all;
    size_t current; /* those before it are full */
    uint64_t used;  /* the bytes handed out or skipped since the last reset */
};

void slabs_init(struct slabs *slabs);
/* Aligned for 64-bit numbers, and not zeroed. NULL if memory ran out. Thread-safe. */
void *slabs_take(struct slabs *slabs, size_t size);
/* Takes back all that was handed out. */
void slabs_reset(struct slabs *slabs);
/* Frees the slabs that are not in use. */
void slabs_trim(struct slabs *slabs);
void slabs_free(struct slabs *slabs);
