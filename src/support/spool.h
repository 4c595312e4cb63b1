/* One temporary file for all that a run must unpack or cannot keep in memory. It has no name, so
 * nothing is left behind however the run ends, and it is made only when first needed. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "support/fs.h"
#include "support/path.h"

/* It must not move. */
struct spool {
    struct fs sealing; /* what `file` goes through, so that no reader need know of the seal */
    const struct fs *fs;
    const char *folder;
    bool may_move; /* the user did not choose the folder */
    struct path near_result;
    pthread_mutex_t lock;
    struct file file;
    _Atomic uint64_t size;
    _Atomic uint64_t landed;   /* was unpacked into the destination instead */
    _Atomic uint64_t unpacked; /* in all, whether it was kept or not */
    uint8_t *memory;           /* see spool_hold() */
    size_t memory_size;
    size_t memory_used;
    struct evp_cipher_ctx_st *cipher; /* holds the key; each read and write works on a copy */
    _Atomic uint64_t sealed_from;     /* the offset; UINT64_MAX if nothing is sealed */
};

void spool_init(struct spool *spool, const struct fs *fs, const char *folder);
void spool_close(struct spool *spool);

/* What is unpacked can be as large as the result, so it belongs on the result's disk. Moves a spool
 * that may move, and is not made yet, to `result` or the nearest folder above it, if that can be
 * written to. Not thread-safe. */
void spool_move_near(struct spool *spool, const char *result);

/* From now on, encrypts what is added, under a random key that ends with the run. For when an input
 * was encrypted, or may have been. Thread-safe. */
bool spool_seal(struct spool *spool, struct error *err);

/* Room for bytes that need not go to the file, as long as a small share of the budget `memory`
 * lasts; else NULL. It is in `spool->memory`, and stays until the spool is closed. Thread-safe. */
uint8_t *spool_hold(struct spool *spool, size_t size, uint64_t memory);

/* Adds bytes, and tells where in `spool->file` they are. Thread-safe. */
bool spool_append(struct spool *spool, const void *bytes, size_t size, uint64_t *offset,
                  struct error *err);
