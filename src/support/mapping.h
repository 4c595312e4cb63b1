/* A file's own pages in the page cache, read-only and locked there once they are fetched. So they
 * are never read from the disk again, where they could fail, or come back different. */
#pragma once

#include "support/fs.h"

/* A zeroed one is closed. It does not need its file to stay open. */
struct mapping {
    const uint8_t *bytes;
    size_t size;
};

/* False if it cannot be had, as when the process may not lock that much memory. */
bool mapping_open(struct mapping *mapping, const struct file *file, uint64_t size);
/* Reads a range in. No byte may be touched before that. Thread-safe. */
bool mapping_fetch(const struct mapping *mapping, size_t size, size_t offset, struct error *err);
void mapping_close(struct mapping *mapping);

/* The same for memory that is about to be written: one call in place of a fault for each page. */
void memory_populate(void *bytes, size_t size);
/* Gives the whole pages of memory that is about to be freed back to the system. Unlike free(), it
 * can do so on many threads at once. */
void memory_release(void *bytes, size_t size);
