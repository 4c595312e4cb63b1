/* The fields that every InnoDB page has, and those of page 0. */
#pragma once

#include "support/bytes.h"

enum { PAGE_SIZE_MIN = 1024, PAGE_SIZE_DEFAULT = 16384, PAGE_SIZE_MAX = 65536 };

#define PAGE_NONE UINT32_C(0xFFFFFFFF)
#define SPACE_NONE UINT32_C(0xFFFFFFFF)
#define SPACE_SYSTEM UINT32_C(0)

/* MySQL 8 has this many undo tablespaces at most, and 400,000 ids for each. */
enum { UNDO_NUMBERS_8 = 127 };
#define SPACE_UNDO_END_8 UINT32_C(0xFFFFFFF0)
#define SPACE_FIRST_UNDO_8 (SPACE_UNDO_END_8 - UNDO_NUMBERS_8 * 400000)
#define SPACE_TEMPORARY_8 UINT32_C(0xFFFFFFFD)
#define SPACE_DICTIONARY_8 UINT32_C(0xFFFFFFFE)

static inline bool is_undo_space_8(uint32_t id)
{
    return id >= SPACE_FIRST_UNDO_8 && id < SPACE_UNDO_END_8;
}

enum page_offset {
    PAGE_AT_NUMBER = 4,
    PAGE_AT_PREVIOUS = 8,
    PAGE_AT_NEXT = 12,
    PAGE_AT_LSN = 16,
    PAGE_AT_TYPE = 24,
    PAGE_AT_FLUSH_LSN = 26,
    PAGE_AT_SPACE = 34,
    PAGE_AT_BODY = 38,
    PAGE_TRAILER_SIZE = 8,

    /* Page 0 */
    FSP_AT_SPACE = 38,
    FSP_AT_SIZE = 46,
    FSP_AT_FREE_LIMIT = 50,
    FSP_AT_FLAGS = 54,

    /* PAGE_DICTIONARY: the server's counters, and the roots of the SYS_ tables */
    DICTIONARY_AT_HIGHEST_TABLE = 46,
    DICTIONARY_AT_HIGHEST_SPACE = 62,
    DICTIONARY_AT_SYS_TABLES = 70,
    DICTIONARY_AT_SYS_INDEXES = 82,

    /* Index pages */
    INDEX_AT_REC_COUNT = 54,
    INDEX_AT_LEVEL = 64,
    INDEX_AT_ID = 66,
    INDEX_AT_LEAF_SEGMENT = 74,
    INDEX_AT_TOP_SEGMENT = 84,
};

enum page_type {
    PAGE_TYPE_ALLOCATED = 0,
    PAGE_TYPE_UNDO = 2,
    PAGE_TYPE_INODES = 3,
    PAGE_TYPE_BITMAP = 5,
    PAGE_TYPE_SYSTEM = 6,
    PAGE_TYPE_TRX_SYS = 7,
    PAGE_TYPE_HEADER = 8,
    PAGE_TYPE_DESCRIPTORS = 9,
    PAGE_TYPE_BLOB = 10,
    PAGE_TYPE_ZIP_BLOB_FIRST = 11,
    PAGE_TYPE_ZIP_BLOB = 12,
    PAGE_TYPE_INSTANT_ROOT = 18, /* MariaDB only */
    PAGE_TYPE_SDI = 17853,
    PAGE_TYPE_RTREE = 17854,
    PAGE_TYPE_BTREE = 17855,
};

/* Fixed pages. All but the first are those of the system tablespace. */
enum { PAGE_FIRST_INODES = 2, PAGE_TRX_SYS = 5, PAGE_DICTIONARY = 7 };

/* The two lines of servers give some bytes different meanings. */
enum dialect { DIALECT_MARIADB, DIALECT_MYSQL };

static inline uint32_t page_number(const uint8_t *page)
{
    return get_be32(page + PAGE_AT_NUMBER);
}

static inline uint64_t page_lsn(const uint8_t *page)
{
    return get_be64(page + PAGE_AT_LSN);
}

static inline unsigned page_type(const uint8_t *page)
{
    return get_be16(page + PAGE_AT_TYPE);
}

static inline bool page_is_index(const uint8_t *page, uint32_t space)
{
    unsigned type = page_type(page);
    /* MySQL 8 has the number of MariaDB's instant root for a blob, which names no segments. */
    return type == PAGE_TYPE_BTREE || type == PAGE_TYPE_RTREE || type == PAGE_TYPE_SDI ||
           (type == PAGE_TYPE_INSTANT_ROOT && get_be32(page + INDEX_AT_LEAF_SEGMENT) == space);
}

static inline bool page_size_is_valid(uint64_t size)
{
    return size >= PAGE_SIZE_MIN && size <= PAGE_SIZE_MAX && (size & (size - 1)) == 0;
}
