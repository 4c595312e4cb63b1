/* Writing the bytes of a large file, with holes for its zeros. */
#pragma once

#include "support/fs.h"

/* The smallest hole that file systems make. */
enum { HOLE_SIZE = 4096 };

/* Leaves out each `block` of zeros. Unless the range is `fresh`, a hole so far, it punches them. */
bool write_sparse(const struct file *file, const uint8_t *bytes, size_t size, uint64_t offset,
                  size_t block, bool fresh, struct error *err);

/* Starts the disk on a range that was just written, if it is long enough for that to pay. */
void write_early(const struct file *file, uint64_t size, uint64_t offset);
