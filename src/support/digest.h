/* The hash of a file in a manifest. It shows accidents, and is no proof against a forger.
 *
 * It is the sum of a value for each block, made from the block's CRC-64 and its number. So the
 * blocks can be taken in any order, by whoever happens to read them, and a block of zeros adds
 * nothing. CRC-32 would not do: Aria's pages end in their own, so all sound pages have the same. */
#pragma once

#include <stdatomic.h>

#include "support/bytes.h"

enum { DIGEST_BLOCK = 16 * KIB };

/* For a file whose bytes pass by once, in order. A zeroed one is ready. */
struct running_digest {
    uint64_t first; /* the value of block 0, which a backup program may write again */
    uint64_t rest;  /* the sum of the other finished blocks */
    uint64_t crc;   /* of the block that `position` is in */
    uint64_t position;
    bool first_is_stale;
    bool is_void; /* a later block was written again */
};

/* Bytes that were skipped are zeros. */
void digest_add(struct running_digest *digest, uint64_t start, const uint8_t *bytes, size_t size);
/* Takes the zeros up to the end of a file of `size` bytes, and its last block. */
void digest_end(struct running_digest *digest, uint64_t size);

/* For a file that is read at random, on many threads. */
struct digest_tally {
    atomic_uint_least64_t sum;
    uint64_t size;
    atomic_uchar *taken; /* a bit for each block */
};

static inline uint64_t digest_blocks(uint64_t size)
{
    return (size + DIGEST_BLOCK - 1) / DIGEST_BLOCK;
}

/* Takes the blocks that lie wholly in these bytes, and that it does not have yet. */
void digest_tally_add(struct digest_tally *tally, uint64_t start, const uint8_t *bytes,
                      size_t size);

static inline bool digest_tally_has(const struct digest_tally *tally, uint64_t block)
{
    return tally->taken[block / 8] >> block % 8 & 1;
}

/* What the first `size` bytes of block `number` add to the sum. */
uint64_t digest_block(uint64_t number, const uint8_t *bytes, size_t size);
