#include "prepare/journal/fingerprint.h"

#include "support/bytes.h"
#include "support/crc.h"

/* The first two are part of the journal's format. */
enum { BLOCK = KIB, STRETCH = 64 * KIB, READ_BUDGET = 128 * MIB };

uint32_t fingerprint_stride(uint64_t total_bytes)
{
    return (uint32_t)min_u64(total_bytes / READ_BUDGET + 1, UINT32_MAX);
}

uint64_t fingerprint_bytes(const uint8_t *bytes, size_t size, uint64_t offset, uint32_t stride)
{
    uint64_t sum = 0;
    for (size_t at = 0; at < size; at += BLOCK) {
        size_t length = min_u64(BLOCK, size - at);
        if ((offset + at) / STRETCH % stride == 0 && !all_zero(bytes + at, length))
            sum += mix_u64(mix_u64(offset + at) ^ crc32c(0, bytes + at, length));
    }
    return sum;
}

bool fingerprint_source(const struct source *source, const struct byte_range *written, size_t count,
                        struct known_file *file, struct error *err)
{
    uint8_t bytes[STRETCH];
    size_t next = 0;
    file->size = source->size;
    file->whole = file->unwritten = 0;
    for (uint64_t start = 0; start < source->size; start += (uint64_t)STRETCH * file->stride) {
        size_t size = min_u64(STRETCH, source->size - start);
        if (!source_read(source, bytes, size, start, err))
            return false;
        for (size_t at = 0; at < size; at += BLOCK) {
            uint64_t part = fingerprint_bytes(bytes + at, min_u64(BLOCK, size - at), start + at, 1);
            while (next < count && written[next].end <= start + at)
                next++;
            file->whole += part;
            if (next == count || written[next].start >= start + at + BLOCK)
                file->unwritten += part;
        }
    }
    return true;
}
