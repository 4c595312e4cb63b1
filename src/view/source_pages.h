/* The pages of mysql.ibd that a prepare wrote AUTO_INCREMENT counters into, as the source had them.
 *
 * The log of a further incremental fits only the source's pages. So a prepared base keeps those in
 * its xtrabackup_logfile, which is used up anyway, and a view with incrementals reads them in place
 * of the file's. docs/stored-formats.md has the format. */
#pragma once

#include "meta/backup.h"

struct view;
struct image;

struct source_pages {
    uint8_t *bytes; /* as stored, so each has its number in its header */
    uint32_t count;
    uint32_t page_size;
};

/* The file for a base that ends at `end_lsn`. The caller frees it. NULL if memory ran out. */
uint8_t *source_pages_format(const struct source_pages *pages, uint64_t end_lsn, size_t *size);

/* Fails with CODE_REDO_DAMAGED unless it is that file. The pages are copied to `arena`. */
bool source_pages_parse(const uint8_t *file, size_t size, uint64_t end_lsn, struct arena *arena,
                        struct source_pages *out, struct error *err);

/* Reads the base's, for a view in which incrementals follow. */
bool source_pages_read(struct view *view, struct error *err);

/* Puts them over `size` bytes that were read from `image` on, where they belong there. */
void source_pages_lay_over(const struct view *view, const struct image *image, uint8_t *bytes,
                           size_t size);

/* NULL if that page is not among them. */
const uint8_t *source_pages_find(const struct source_pages *pages, uint32_t number);
