#include "innodb/page/checksum.h"

#include <zlib.h>

#include "support/crc.h"

enum { FOLD_INNER_MASK = 1653893711, FOLD_OUTER_MASK = 1463735687 };

/* A sum of the bytes from `start` up to `end`. */
typedef uint32_t range_sum(const uint8_t *page, uint32_t start, uint32_t end);

static uint32_t range_crc(const uint8_t *page, uint32_t start, uint32_t end)
{
    return crc32c(0, page + start, end - start);
}

/* MySQL 5.6 on a big-endian host read each aligned word backwards. */
static uint32_t range_crc_big_endian(const uint8_t *page, uint32_t start, uint32_t end)
{
    uint8_t word[sizeof(uint64_t)];
    uint32_t crc = 0;
    while (start < end) {
        if (start % sizeof word == 0 && end - start >= sizeof word) {
            put_le64(word, get_be64(page + start));
            crc = crc32c(crc, word, sizeof word);
            start += sizeof word;
        } else {
            crc = crc32c(crc, page + start++, 1);
        }
    }
    return crc;
}

static uint32_t range_fold(const uint8_t *page, uint32_t start, uint32_t end)
{
    uint32_t fold = 0;
    for (uint32_t i = start; i < end; i++)
        fold = ((((fold ^ page[i] ^ FOLD_INNER_MASK) << 8) + fold) ^ FOLD_OUTER_MASK) + page[i];
    return fold;
}

static uint32_t combine_crcs(range_sum *sum, const uint8_t *page, uint32_t size, bool zip)
{
    if (zip)
        return sum(page, PAGE_AT_NUMBER, PAGE_AT_LSN) ^ sum(page, PAGE_AT_TYPE, PAGE_AT_FLUSH_LSN) ^
               sum(page, PAGE_AT_SPACE, size);
    return sum(page, PAGE_AT_NUMBER, PAGE_AT_FLUSH_LSN) ^
           sum(page, PAGE_AT_BODY, size - PAGE_TRAILER_SIZE);
}

uint32_t checksum_full(const uint8_t *page, uint32_t size)
{
    return range_crc(page, 0, size - CHECKSUM_SIZE);
}

uint32_t checksum_crc32(const uint8_t *page, uint32_t size, bool zip)
{
    return combine_crcs(range_crc, page, size, zip);
}

uint32_t checksum_crc32_big_endian(const uint8_t *page, uint32_t size, bool zip)
{
    return combine_crcs(range_crc_big_endian, page, size, zip);
}

uint32_t checksum_innodb(const uint8_t *page, uint32_t size, bool zip)
{
    if (!zip)
        return range_fold(page, PAGE_AT_NUMBER, PAGE_AT_FLUSH_LSN) +
               range_fold(page, PAGE_AT_BODY, size - PAGE_TRAILER_SIZE);
    uLong adler = adler32(0, page + PAGE_AT_NUMBER, PAGE_AT_LSN - PAGE_AT_NUMBER);
    adler = adler32(adler, page + PAGE_AT_TYPE, PAGE_AT_FLUSH_LSN - PAGE_AT_TYPE);
    return (uint32_t)adler32(adler, page + PAGE_AT_SPACE, size - PAGE_AT_SPACE);
}

uint32_t checksum_innodb_trailer(const uint8_t *page)
{
    return range_fold(page, 0, PAGE_AT_FLUSH_LSN);
}
