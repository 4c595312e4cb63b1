/* The sums that pages carry. `size` is the size of the page as it is stored. */
#pragma once

#include "innodb/page/page.h"

/* What a server with innodb_checksum_algorithm=none writes. */
#define CHECKSUM_NONE UINT32_C(0xDEADBEEF)

enum { CHECKSUM_SIZE = 4 };

uint32_t checksum_full(const uint8_t *page, uint32_t size);

/* The older layout has a choice of sums, and other ones for ROW_FORMAT=COMPRESSED (`zip`). */
uint32_t checksum_crc32(const uint8_t *page, uint32_t size, bool zip);
uint32_t checksum_crc32_big_endian(const uint8_t *page, uint32_t size, bool zip);
uint32_t checksum_innodb(const uint8_t *page, uint32_t size, bool zip);
/* Goes with checksum_innodb(), and covers only the header. */
uint32_t checksum_innodb_trailer(const uint8_t *page);
