/* A number that stands for the content of a file.
 *
 * It is a sum over blocks, so pieces can be added in any order, and a range can be left out. Zeros
 * add nothing, so holes need not be written to count. To bound the reading, only every `stride`th
 * stretch of a file counts, beginning with the first. */
#pragma once

#include "prepare/journal/plan.h"
#include "support/source.h"

/* For files of this size in all: 1 up to 128 MiB, and beyond that so that about as much is read. */
uint32_t fingerprint_stride(uint64_t total_bytes);

/* `offset` is a multiple of the smallest page, as is `size` unless the file ends there. */
uint64_t fingerprint_bytes(const uint8_t *bytes, size_t size, uint64_t offset, uint32_t stride);

struct byte_range {
    uint64_t start;
    uint64_t end;
};

/* Sets the size and the two fingerprints of `file`, by its stride. `written` is sorted by start. */
bool fingerprint_source(const struct source *source, const struct byte_range *written, size_t count,
                        struct known_file *file, struct error *err);
