/* A folder on the result's disk, in which the large files of a base are unpacked. Whoever writes
 * the result finishes them there and gives them their names, so they are written only once and need
 * no room beside the result. Until then each is known by a number. */
#pragma once

#include <pthread.h>

#include "support/fs.h"

/* The caller fills in the first four fields. It removes the folder in the end. */
struct landing {
    /* Called before the first file lands, and until it succeeds. Sets `folder` and `owner`. */
    bool (*begin)(struct landing *landing, struct error *err);
    const struct fs *fs;
    bool takes_all; /* no incremental will replace the files of the other engines */
    pthread_mutex_t lock;

    struct path folder; /* "" until it is made */
    struct owner owner;
    atomic_size_t files;
};

/* One thread's writing to landed files, of which it holds one open. A zeroed one is idle. */
struct lander {
    struct store_content *content;
    struct file file;
    uint8_t *buffer; /* gathers whole blocks, since a stream brings its bytes in any portions */
    uint64_t start;  /* in the file */
    size_t size;
};

/* Whether a file of this name is worth a place. */
bool landing_takes(const struct landing *landing, const char *name);

/* The path of a landed content. */
bool landing_path(const struct store_content *content, struct path *out, struct error *err);

/* Blocks of zeros become holes. */
bool lander_write(struct lander *lander, struct store_content *content, uint64_t start,
                  const uint8_t *bytes, size_t size, struct error *err);
/* After its last byte, and before it is read. */
bool lander_finish(struct lander *lander, struct store_content *content, struct error *err);
void lander_close(struct lander *lander);

/* Frees the room of a file that its stream has deleted or replaced. */
void landing_drop(const struct store_content *content);
