#include <criterion/criterion.h>

#include "redo/container/start_log.h"
#include "support/bytes.h"

static const struct log_header format_3 = {.code = 3};
static const struct log_header format_6 = {.code = 6};

/* MySQL 8.4.2 took its counter from a log with these bytes. */
Test(start_log, is_the_one_that_a_server_accepted)
{
    static const uint8_t block[] = {0, 1,    0xCC, 0x0D, 0,    0x18, 0,    0x0C,
                                    0, 0,    0,    1,    0xBE, 0x84, 0x58, 0,
                                    2, 0xFF, 0x04, 0xF0, 0xA8, 0x17, 0xC8, 0};
    struct log_note counter = {NOTE_COUNTER, .table = 1112, .value = 20000000000};
    size_t size;
    uint8_t *log =
        start_log_make(&(struct start_log){&format_6, 60298901, &counter, 1, NULL, 0}, &size);
    cr_assert(log);
    cr_expect_eq(size, 1 << 20);
    cr_expect_eq(get_be32(log + 508), 0xC610FDA3);
    cr_expect_eq(get_be32(log + 1020), 0x369D6030);
    cr_expect_arr_eq(log + 2048, block, sizeof block);
    cr_expect_eq(get_be32(log + 2556), 0x1A123FFE);
    free(log);
}

Test(start_log, marks_a_corrupt_index_as_the_server_does)
{
    static const uint8_t record[] = {0xBE, 0x84, 0x3C, 0, 1, 1, 0, 0, 0,
                                     0x15, 0,    0,    0, 0, 0, 0, 0, 0xE2};
    struct log_note mark = {NOTE_CORRUPT_INDEX, .space = 21, .table = 1084, .value = 226};
    size_t size;
    uint8_t *log =
        start_log_make(&(struct start_log){&format_3, 1 << 24, NULL, 0, &mark, 1}, &size);
    cr_assert(log);
    cr_expect_arr_eq(log + 2060, record, sizeof record);
    free(log);
}

/* 62 records of 8 bytes fill a block exactly. */
Test(start_log, ends_in_a_block_that_is_not_full)
{
    struct log_note counters[62];
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        counters[i] = (struct log_note){NOTE_COUNTER, .table = 1000 + i, .value = 20000};
    size_t size;
    uint8_t *log = start_log_make(
        &(struct start_log){&format_6, 1 << 24, counters, COUNT_OF(counters), NULL, 0}, &size);
    cr_assert(log);
    cr_expect_eq(get_be16(log + 2048 + 4), 512);
    cr_expect_eq(get_be16(log + 2560 + 4), 12);
    cr_expect_eq(get_be16(log + 2560 + 6), 12);
    free(log);
}
