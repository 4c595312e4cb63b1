/* One file of a table that is not InnoDB's, read through a window of fixed size.
 *
 * The checks in this folder fail with CODE_TABLE_FILE_MISSING for a file that is cut, and with
 * CODE_TABLE_FILE_DAMAGED for wrong content. They fail only on proof: a file that was open for
 * writing, or is in a variant that they do not know, passes.
 */
#pragma once

#include "support/bytes.h"
#include "support/source.h"

enum { TABLE_WINDOW_SIZE = 64 * KIB };

struct table_file {
    struct source source;
    bool full; /* check all of it, and not only its header and length */
    uint64_t window_start;
    size_t window_size;
    uint8_t window[TABLE_WINDOW_SIZE];
};

/* Leaves the source closed, for the caller to open and close. */
void table_file_init(struct table_file *file, bool full);

/* For a file that is in memory. It needs no closing. */
void table_file_over(struct table_file *file, const uint8_t *bytes, size_t size);

/* `size` bytes, at most TABLE_WINDOW_SIZE, which are valid until the next call. NULL on failure. */
const uint8_t *table_file_at(struct table_file *file, uint64_t offset, size_t size,
                             struct error *err);

/* The same for as much as one window holds of the rest of the file. */
const uint8_t *table_file_from(struct table_file *file, uint64_t offset, size_t *size,
                               struct error *err);

/* The first `size` bytes, which must begin with `magic`. */
const uint8_t *table_file_head(struct table_file *file, const char *magic, size_t size,
                               struct error *err);

bool table_file_need_size(const struct table_file *file, uint64_t size, struct error *err);

#define table_file_damaged(err, ...) error_set(err, CODE_TABLE_FILE_DAMAGED, __VA_ARGS__)
