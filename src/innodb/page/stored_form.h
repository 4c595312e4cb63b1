/* Where the parts of a compressed or encrypted page lie. For this folder only. */
#pragma once

#include "innodb/page/checksum.h"
#include "innodb/page/compress.h"
#include "innodb/page/format.h"

enum stored_type {
    STORED_MYSQL_COMPRESSED = 14,
    STORED_MYSQL_ENCRYPTED = 15,
    STORED_MYSQL_COMPRESSED_ENCRYPTED = 16,
    STORED_MYSQL_ENCRYPTED_RTREE = 17,
    STORED_OLD_COMPRESSED = 34354,
    STORED_OLD_COMPRESSED_ENCRYPTED = 37401,
    STORED_FULL_COMPRESSED = 1 << 15, /* the other bits hold the size, in FULL_SIZE_UNIT */
};

enum stored_offset {
    PAGE_AT_LSN_LOW = PAGE_AT_LSN + 4,

    FULL_AT_KEY_VERSION = 0,
    FULL_AT_PAYLOAD = 26,

    OLD_AT_CHECKSUM = 0,
    OLD_AT_KEY_VERSION = 26,
    OLD_AT_CRYPT_CHECKSUM = 30,
    OLD_AT_ALGORITHM = 26,
    OLD_AT_PAYLOAD_SIZE = 38,
    OLD_AT_PAYLOAD = 40,
    OLD_ENCRYPTED_AT_ALGORITHM = 40,
    OLD_ENCRYPTED_AT_PAYLOAD = 42,

    MYSQL_AT_VERSION = 26,
    MYSQL_AT_ALGORITHM = 27,
    MYSQL_AT_PLAIN_TYPE = 28,
    MYSQL_AT_PLAIN_SIZE = 30,
    MYSQL_AT_PAYLOAD_SIZE = 32,
};

enum { FULL_SIZE_UNIT = 256, FLUSH_LSN_SIZE = PAGE_AT_SPACE - PAGE_AT_FLUSH_LSN };

enum wrapping {
    WRAPPING_NONE,
    WRAPPING_FULL,  /* PAGE_COMPRESSED in the full_crc32 layout */
    WRAPPING_OLD,   /* PAGE_COMPRESSED in the older layout */
    WRAPPING_MYSQL, /* transparent compression, which leaves the header out */
};

/* What the clear part of a stored page says about the rest. */
struct stored_shape {
    enum wrapping wrapping;
    uint32_t size;        /* the leading bytes that matter */
    uint32_t start, end;  /* the compressed or encrypted bytes */
    uint64_t algorithm;   /* if it is wrapped; not yet checked */
    uint32_t key_version; /* 0 if it is clear */
};

/* False if the sizes in the page do not fit its slot. */
bool stored_shape_read(const struct space_format *format, uint32_t number, const uint8_t *stored,
                       struct stored_shape *out);

/* A server reads these pages before it has any key. */
static inline bool stored_always_plain(const struct space_format *format, uint32_t number)
{
    return number == 0 || (format->id == SPACE_SYSTEM && number == PAGE_TRX_SYS);
}

/* Where the trailer repeats the low half of the LSN. A zip page has no trailer. */
static inline uint32_t stored_lsn_copy_at(const struct space_format *format)
{
    return format->physical_size - (format->full_crc32 ? PAGE_TRAILER_SIZE : CHECKSUM_SIZE);
}
