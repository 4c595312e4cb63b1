/* The two CRCs that backups use, on the processor's fastest instructions. */
#pragma once

#include <isa-l/crc.h>

#include "support/bytes.h"

/* CRC-32C (Castagnoli). Start with 0, or continue from an earlier result. `size` < 2 GiB. */
static inline uint32_t crc32c(uint32_t crc, const void *bytes, size_t size)
{
    return ~crc32_iscsi(library_input(bytes), (int)size, ~crc);
}

/* The same from 0, for the many short mini-transactions of a log. */
uint32_t crc32c_short(const uint8_t *bytes, size_t size);

/* The CRC-32 of zlib, used the same way. */
static inline uint32_t crc32_zlib(uint32_t crc, const void *bytes, size_t size)
{
    return crc32_gzip_refl(crc, bytes, size);
}
