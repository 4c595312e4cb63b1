#include "support/digest.h"

#include <isa-l/crc64.h>

/* Without the usual inversions at both ends, so that zeros give 0. */
static uint64_t crc64(uint64_t crc, const uint8_t *bytes, size_t size)
{
    return ~crc64_ecma_refl(~crc, bytes, size);
}

static uint64_t block_value(uint64_t number, uint64_t crc)
{
    return crc ? mix_u64(crc ^ mix_u64(number + 1)) : 0;
}

uint64_t digest_block(uint64_t number, const uint8_t *bytes, size_t size)
{
    return block_value(number, crc64(0, bytes, size));
}

static void finish_block(struct running_digest *digest, uint64_t number)
{
    *(number ? &digest->rest : &digest->first) += block_value(number, digest->crc);
    digest->crc = 0;
}

static void add_in_order(struct running_digest *digest, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        uint64_t number = digest->position / DIGEST_BLOCK;
        size_t part = min_u64(size - done, DIGEST_BLOCK - digest->position % DIGEST_BLOCK);
        digest->crc = crc64(digest->crc, bytes + done, part);
        digest->position += part;
        done += part;
        if (digest->position % DIGEST_BLOCK == 0)
            finish_block(digest, number);
    }
}

/* Zeros change only a CRC that is under way. */
static void skip_to(struct running_digest *digest, uint64_t position)
{
    static const uint8_t zeros[KIB];
    while (digest->crc && digest->position < position)
        add_in_order(digest, zeros, min_u64(position - digest->position, sizeof zeros));
    digest->position = max_u64(digest->position, position);
}

void digest_add(struct running_digest *digest, uint64_t start, const uint8_t *bytes, size_t size)
{
    size_t again = start < digest->position ? min_u64(digest->position - start, size) : 0;
    if (again) {
        digest->first_is_stale = true;
        digest->is_void |= start + again > DIGEST_BLOCK;
    }
    skip_to(digest, start);
    add_in_order(digest, bytes + again, size - again);
}

void digest_end(struct running_digest *digest, uint64_t size)
{
    skip_to(digest, size);
    finish_block(digest, digest->position / DIGEST_BLOCK);
}

void digest_tally_add(struct digest_tally *tally, uint64_t start, const uint8_t *bytes, size_t size)
{
    uint64_t end = min_u64(start + size, tally->size);
    uint64_t end_block = end == tally->size ? digest_blocks(end) : end / DIGEST_BLOCK;
    uint64_t sum = 0;
    for (uint64_t block = digest_blocks(start); block < end_block; block++) {
        unsigned char bit = 1U << block % 8;
        uint64_t at = block * DIGEST_BLOCK;
        if (!(atomic_fetch_or(&tally->taken[block / 8], bit) & bit))
            sum += digest_block(block, bytes + (at - start), min_u64(end - at, DIGEST_BLOCK));
    }
    tally->sum += sum;
}
