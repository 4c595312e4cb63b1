/* The algorithms of PAGE_COMPRESSED behind one interface. */
#pragma once

#include "innodb/page/page.h"
#include "support/error.h"

/* As MariaDB numbers them. MySQL has the first two. */
enum compression {
    COMPRESSION_NONE,
    COMPRESSION_ZLIB,
    COMPRESSION_LZ4,
    COMPRESSION_LZO,
    COMPRESSION_LZMA,
    COMPRESSION_BZIP2,
    COMPRESSION_SNAPPY,
    COMPRESSION_LAST = COMPRESSION_SNAPPY,
};

/* Enough for the worst that any of them makes of a page. */
enum { COMPRESS_ROOM = 2 * PAGE_SIZE_MAX };

/* Every function takes an `algorithm` from 1 to COMPRESSION_LAST. */
const char *compression_name(enum compression algorithm);
bool compression_is_built_in(enum compression algorithm);

/* Whether the decoder must be told where the payload ends. The others stop by themselves. */
bool compression_needs_length(enum compression algorithm);

/* Returns the size of what it wrote to `out`, which has COMPRESS_ROOM bytes, or 0 if it cannot
 * compress. That is no error, since a page can always be stored as it is. */
size_t compression_pack(enum compression algorithm, const uint8_t *page, size_t size, uint8_t *out);

/* `*intact` tells whether the payload yields exactly `out_size` bytes. Fails only for lack of the
 * library or of memory. */
bool compression_unpack(enum compression algorithm, const uint8_t *payload, size_t size,
                        uint8_t *out, size_t out_size, bool *intact, struct error *err);
