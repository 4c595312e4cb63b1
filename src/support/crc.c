#include "support/crc.h"

#include "support/bytes.h"

#ifdef __x86_64__
/* Below this, ISA-L spends more on setting up than on the bytes. */
enum { SHORT_MAX = 256 };

__attribute__((target("sse4.2"))) static uint32_t sum_words(const uint8_t *bytes, size_t size)
{
    uint64_t wide = UINT32_MAX;
    for (; size >= 8; bytes += 8, size -= 8)
        wide = __builtin_ia32_crc32di(wide, get_le64(bytes));
    uint32_t crc = (uint32_t)wide;
    if (size & 4)
        crc = __builtin_ia32_crc32si(crc, get_le32(bytes));
    if (size & 2)
        crc = __builtin_ia32_crc32hi(crc, get_le16(bytes + (size & 4)));
    if (size & 1)
        crc = __builtin_ia32_crc32qi(crc, bytes[size - 1]);
    return ~crc;
}
#endif

uint32_t crc32c_short(const uint8_t *bytes, size_t size)
{
#ifdef __x86_64__
    if (size <= SHORT_MAX && __builtin_cpu_supports("sse4.2"))
        return sum_words(bytes, size);
#endif
    return crc32c(0, bytes, size);
}
