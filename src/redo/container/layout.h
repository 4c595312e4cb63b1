/* Where things are in the two log containers. */
#pragma once

#include "redo/container/log.h"

enum {
    HEADER_FIRST_LSN = 8,
    HEADER_CREATOR = 16,
    HEADER_KEY_ID = 48, /* these three in a stream only */
    HEADER_KEY_VERSION = 52,
    HEADER_KEY_SEED = 56,
    HEADER_FLAGS = 48, /* MySQL 8 only */
    HEADER_SIZE = 512,
    HEADER_KEY_INFO = 1072, /* MySQL 8 only: zeros, unless the log has been encrypted */

    HEADER_FLAGS_UNLOGGED =
        7, /* logging is off, a crash would lose data, or the file is not ready */

    LOG_CRC_SIZE = 4,
};

/* Up to MariaDB 10.7 */
enum {
    BLOCKS_SLOT_1 = 512,
    BLOCKS_SLOT_2 = 1536,
    BLOCKS_START = 2048,

    BLOCKS_SLOT_LSN = 8,
    BLOCKS_SLOT_KEY_VERSION = 32,
    BLOCKS_SLOT_NONCE = 36,
    BLOCKS_SLOT_KEY_SEED = 40,

    BLOCK_USED = 4,
    BLOCK_FIRST_MTR = 6,
    BLOCK_PAYLOAD = 12,
    BLOCK_KEY_VERSION = 504,
    BLOCK_CRC = 508,
    BLOCK_SIZE = 512,
};

/* MariaDB 10.8 and later */
enum {
    STREAM_SLOT_1 = 4096,
    STREAM_SLOT_2 = 8192,
    STREAM_START = 12288,

    STREAM_SLOT_RECORD_LSN = 8,
    STREAM_SLOT_SIZE = 64,

    STREAM_TERMINATOR = 1,
    STREAM_NONCE_SIZE = 8,
};

#define FORMAT_ENCRYPTED UINT32_C(0x80000000) /* a flag in the codes of the block container */
#define FORMAT_5_7 UINT32_C(1)
#define FORMAT_10_3 UINT32_C(103)
#define FORMAT_10_4 UINT32_C(104)
#define FORMAT_10_5 UINT32_C(0x50485953)
#define FORMAT_10_8 UINT32_C(0x50687973)
#define FORMAT_10_8_SEALED UINT32_C(0xF09F979D) /* each mtr is one encrypted message */

static inline bool blocks_have_key_version(const struct log_header *header)
{
    return header->code == (FORMAT_10_4 | FORMAT_ENCRYPTED) ||
           header->code == (FORMAT_10_5 | FORMAT_ENCRYPTED);
}

static inline unsigned block_payload_end(const struct log_header *header)
{
    return blocks_have_key_version(header) ? BLOCK_KEY_VERSION : BLOCK_CRC;
}
