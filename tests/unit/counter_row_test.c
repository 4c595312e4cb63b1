#include "innodb/record/index_page.h"
#include "redo/logical/counter_row.h"
#include "unit/records_support.h"

#define SYSTEM "ffffffffffff ffffffffffffff"

enum { SIZE = PAGE_SIZE_DEFAULT, FIRST_REC = COMPACT_HEAP_START + 6 };

static uint8_t *empty_leaf(uint8_t *page)
{
    index_create(memset(page, 0, SIZE), SIZE, true, PAGE_TYPE_BTREE);
    return page;
}

static bool raise_to(uint8_t *page, uint64_t table, uint64_t version, uint64_t value)
{
    uint8_t spare[2 * SIZE];
    struct log_note note = {NOTE_COUNTER, .table = table, .table_version = version, .value = value};
    return counter_page_raise(page, SIZE, &note, spare);
}

static const uint8_t *nth_row(uint8_t *bytes, unsigned n)
{
    struct index_page page;
    cr_assert(index_open(&page, bytes, SIZE, true));
    uint32_t rec = rec_next(&page, page.infimum);
    while (n--)
        rec = rec_next(&page, rec);
    return bytes + rec;
}

Test(counter_row, keeps_the_highest_counter_of_the_highest_version)
{
    uint8_t page[SIZE];
    cr_assert(raise_to(empty_leaf(page), 9, 1, 100));
    cr_assert(raise_to(page, 7, 0, 5));
    cr_expect_not(raise_to(page, 9, 1, 100));
    cr_expect_not(raise_to(page, 9, 0, 500));
    expect_bytes(nth_row(page, 1), "0000000000000009" SYSTEM "0000000000000001 02 64");

    cr_assert(raise_to(page, 9, 1, 20000000000));
    expect_bytes(nth_row(page, 1), "0000000000000009" SYSTEM "0000000000000001 02 ff04f0a817c800");
    cr_assert(raise_to(page, 9, 2, 3));
    expect_bytes(nth_row(page, 1), "0000000000000009" SYSTEM "0000000000000002 02 03");
    expect_bytes(nth_row(page, 0), "0000000000000007" SYSTEM "0000000000000000 02 05");
    cr_expect_eq(get_be16(page + INDEX_AT_REC_COUNT), 2);

    struct log_note read = {NOTE_COUNTER, .table = 9};
    cr_expect(counter_page_read(page, SIZE, &read) && read.table_version == 2 && read.value == 3);
    for (read.table = 6; read.table <= 10; read.table += 2)
        cr_expect_not(counter_page_read(page, SIZE, &read));
}

Test(counter_row, keeps_the_marks_of_corrupt_indexes)
{
    uint8_t page[SIZE];
    struct space_format format = plain_format();
    cr_assert(apply_log(records_mysql8(), &format, page,
                        hex("3b 09 04  25 09 04  26 09 04 0005 0001 8008 8006 8007 8008 ffff"
                            "0063 63 00 06 00  0e 0000000000 0000000000000009" SYSTEM
                            "0000000000000000  01 01 00000015 00000000000000e2")));
    cr_assert(raise_to(page, 9, 0, 4));
    cr_assert(raise_to(page, 9, 0, 200));
    expect_bytes(nth_row(page, 0), "0000000000000009" SYSTEM
                                   "0000000000000000 01 01 00000015 00000000000000e2 02 80c8");
}

Test(counter_row, leaves_a_full_or_strange_leaf_as_it_was)
{
    uint8_t page[SIZE];
    uint8_t before[SIZE];
    uint64_t tables = 0;
    for (empty_leaf(page); raise_to(page, tables, 0, 1);)
        tables++;
    cr_expect(tables > 400 && tables < SIZE / 37);
    memcpy(before, page, SIZE);
    cr_expect_not(raise_to(page, tables, 0, 1));
    cr_expect_arr_eq(page, before, SIZE);
    cr_expect(raise_to(page, tables / 2, 0, 2));

    page[FIRST_REC + 29] = 3; /* an unknown item */
    memcpy(before, page, SIZE);
    cr_expect_not(raise_to(page, 0, 0, 2));
    cr_expect_arr_eq(page, before, SIZE);
}
