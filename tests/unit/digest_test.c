#include <criterion/criterion.h>

#include "support/crc.h"
#include "support/digest.h"

enum { SIZE = 5 * DIGEST_BLOCK + 123 };

static uint64_t next_random(uint64_t *state)
{
    return mix_u64(++*state);
}

static uint64_t sum_of(const uint8_t *bytes, size_t size)
{
    struct running_digest digest = {0};
    digest_add(&digest, 0, bytes, size);
    digest_end(&digest, size);
    return digest.first + digest.rest;
}

Test(digest, is_the_same_in_any_pieces_in_any_order_and_with_holes)
{
    static uint8_t bytes[SIZE];
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t state = seed << 32;
        struct running_digest digest = {0};
        memset(bytes, 0, sizeof bytes);
        for (size_t at = 0, part; at < SIZE; at += part) {
            part = min_u64(SIZE - at, next_random(&state) % (2 * DIGEST_BLOCK) + 1);
            if (next_random(&state) % 3 == 0)
                continue;
            for (size_t i = 0; i < part; i++)
                bytes[at + i] = (uint8_t)next_random(&state);
            digest_add(&digest, at, bytes + at, part);
        }
        digest_end(&digest, SIZE);
        cr_assert_eq(digest.first + digest.rest, sum_of(bytes, SIZE));

        atomic_uchar taken[1] = {0};
        struct digest_tally tally = {.size = SIZE, .taken = taken};
        for (int i = 0; i < 3; i++) {
            size_t at = next_random(&state) % SIZE;
            digest_tally_add(&tally, at, bytes + at, next_random(&state) % (SIZE - at + 1));
        }
        digest_tally_add(&tally, 0, bytes, SIZE);
        cr_assert_eq(tally.sum, sum_of(bytes, SIZE));
    }
}

/* Stored manifests depend on this value. */
Test(digest, is_that_of_format_1)
{
    static uint8_t bytes[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        bytes[i] = (uint8_t)(i % 251);
    cr_assert_eq(sum_of(bytes, SIZE), UINT64_C(0xd972aaa8c68e946b));
}

Test(digest, tells_swapped_blocks_apart)
{
    static uint8_t bytes[2 * DIGEST_BLOCK];
    bytes[9] = 1;
    uint64_t before = sum_of(bytes, sizeof bytes);
    bytes[9] = 0;
    bytes[DIGEST_BLOCK + 9] = 1;
    cr_assert_neq(sum_of(bytes, sizeof bytes), before);
}

Test(digest, tells_apart_pages_that_end_in_their_own_crc32)
{
    uint8_t page[8192] = {0};
    uint64_t sums[2];
    for (uint8_t version = 0; version < 2; version++) {
        page[100] = version;
        put_le32(page + sizeof page - 4, crc32_zlib(0, page, sizeof page - 4));
        sums[version] = sum_of(page, sizeof page);
    }
    cr_assert_neq(sums[0], sums[1]);
}

Test(digest, knows_what_a_patch_spoils)
{
    static const uint8_t bytes[SIZE] = {1};
    struct running_digest digest = {0};
    digest_add(&digest, 0, bytes, SIZE);
    digest_add(&digest, 30, bytes, 7);
    cr_assert(digest.first_is_stale && !digest.is_void);
    digest_add(&digest, DIGEST_BLOCK - 1, bytes, 2);
    cr_assert(digest.is_void);
}
