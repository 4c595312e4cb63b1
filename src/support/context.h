/* What every part of one run shares. */
#pragma once

#include <stdint.h>

#include "support/fs.h"
#include "support/spool.h"

struct report;
struct store_cache;

struct progress {
    void (*begin)(struct progress *progress, const char *phase, uint64_t total_bytes);
    void (*advance)(struct progress *progress, uint64_t bytes); /* thread-safe */
};

/* Hears that a run is refused, before the long search for a backup to fall back on. */
struct listener {
    void (*refused)(struct listener *listener, const struct report *report);
};

struct context {
    const struct fs *fs;
    unsigned threads; /* each may hold three files open */
    uint64_t memory;  /* the budget, in bytes */
    struct spool *spool;
    struct progress *progress; /* these three may be NULL */
    struct listener *listener;
    struct store_cache *stores;
};

static inline void progress_begin(const struct context *context, const char *phase, uint64_t total)
{
    if (context->progress)
        context->progress->begin(context->progress, phase, total);
}

static inline void progress_advance(const struct context *context, uint64_t bytes)
{
    if (context->progress)
        context->progress->advance(context->progress, bytes);
}
