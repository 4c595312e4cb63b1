/* The parsers of dictionary and undo pages, and the sums over index pages. */
#include <criterion/criterion.h>

#include "check/levels.h"
#include "helpers/scratch.h"
#include "innodb/undo/undo_log.h"
#include "tables/btree.h"

enum { SIZE = PAGE_SIZE_DEFAULT, FIRST_ROW_AT = 99, AFTER_SLOTS = 72 + SIZE / 4 };

TestSuite(check_pages, .fini = scratch_remove);

static void read_sys_tables(uint8_t page[SIZE])
{
    const char *path = scratch_text("%s/base/ibdata1", fixture_path("10.11/small"));
    disk_read_at(path, (uint64_t)PAGE_DICTIONARY * SIZE, page, SIZE);
    disk_read_at(path, (uint64_t)get_be32(page + DICTIONARY_AT_SYS_TABLES) * SIZE, page, SIZE);
}

static bool find_untouched(uint8_t page[SIZE], uint64_t *space, struct error *err)
{
    enum { NAME = 0, SPACE = 9 };
    struct record row;
    bool ok = record_first(&row, page, SIZE, NULL, err);
    for (; ok && !record_is_end(&row); ok = record_next(&row, err)) {
        struct record_field name = record_field(&row, NAME);
        if (name.size == strlen("shop/untouched") &&
            !memcmp(name.bytes, "shop/untouched", name.size))
            cr_assert(record_number(&row, SPACE, 4, space));
    }
    return ok;
}

Test(check_pages, a_dictionary_row_has_the_space_id_of_its_file)
{
    uint8_t page[SIZE];
    uint64_t space = 0;
    struct error err;
    read_sys_tables(page);
    cr_assert(find_untouched(page, &space, &err), "%s", err.text);
    disk_read_at(scratch_text("%s/base/shop/untouched.ibd", fixture_path("10.11/small")), 0, page,
                 SIZE);
    cr_expect_eq(space, get_be32(page + FSP_AT_SPACE));
}

Test(check_pages, rows_that_loop_or_leave_the_page_are_refused)
{
    for (int harm = 0; harm < 4; harm++) {
        uint8_t page[SIZE];
        uint64_t space;
        struct error err;
        read_sys_tables(page);
        uint32_t first = get_be16(page + FIRST_ROW_AT);
        const uint32_t next[] = {first, SIZE + 5, 3, 116};
        put_be16(page + first - 2, next[harm]);
        cr_expect(!find_untouched(page, &space, &err) && err.code == CODE_DICTIONARY_DAMAGED,
                  "harm %d", harm);
    }
}

static void search_binlog(struct commit_search *search, const char *name, uint64_t position)
{
    uint8_t page[SIZE] = {0};
    put_be64(page + AFTER_SLOTS + 8, position);
    memcpy(page + AFTER_SLOTS + 16, name, strlen(name) + 1);
    commit_search_segment(search, page, SIZE);
}

Test(check_pages, the_greatest_binlog_position_wins)
{
    struct commit_search search = {0};
    search_binlog(&search, "./bl.999999", 9000);
    search_binlog(&search, "./bl.1000000", 20);
    search_binlog(&search, "./bl.1000000", 10);
    search_binlog(&search, "", 99999);
    cr_expect_str_eq(search.position.binlog_file, "./bl.1000000");
    cr_expect_eq(search.position.binlog_position, 20);
}

Test(check_pages, a_galera_position_is_spelled_as_in_its_info_file)
{
    uint8_t page[SIZE] = {0};
    uint8_t *xid = page + AFTER_SLOTS + 528;
    struct commit_search search = {0};
    put_be32(xid, 1);
    memcpy(xid + 12, "WSREPXif", sizeof "WSREPXif");
    for (uint8_t i = 0; i < 16; i++)
        xid[20 + i] = i;
    put_le64(xid + 36, 77);
    put_le32(xid + 44, 5);
    commit_search_segment(&search, page, SIZE);
    cr_expect_str_eq(search.position.galera, "00010203-0405-0607-0809-0a0b0c0d0e0f:77");
    cr_expect_str_eq(search.position.galera_domain, "5");
}

Test(check_pages, an_undo_log_gives_its_transaction_only_from_inside_the_page)
{
    uint8_t page[SIZE] = {0};
    uint64_t id = 0;
    put_be16(page + PAGE_AT_TYPE, PAGE_TYPE_UNDO);
    put_be16(page + 56, 5);
    put_be16(page + 58, 86);
    put_be64(page + 86, 1234);
    cr_expect(undo_log_state(page, SIZE, &id) == UNDO_PREPARED && id == 1234);
    put_be16(page + 58, SIZE - 4);
    cr_expect_eq(undo_log_state(page, SIZE, &id), UNDO_INVALID);
}

static bool keep_change(void *context, struct undo_record *record, struct error *err)
{
    (void)err;
    struct undo_change **next = context;
    *(*next)++ = (struct undo_change){record->table, record->type == UNDO_EMPTY};
    return true;
}

Test(check_pages, undo_records_give_their_tables_and_must_stay_inside_the_page)
{
    /* An update of table 39, and a load into table 2^32 + 0x4000. */
    static const uint8_t records[] = {0,  62, 12,   0x82, 0x5C, 39,   0, 71,
                                      15, 0,  0xFF, 1,    0xC0, 0x40, 0};
    uint8_t page[SIZE] = {0};
    struct undo_change changes[6];
    struct undo_change *out = changes;
    struct error err;
    uint32_t next;
    put_be16(page + PAGE_AT_TYPE, PAGE_TYPE_UNDO);
    put_be16(page + 42, 71);
    put_be32(page + 44, 8);
    put_be32(page + 50, 9);
    memcpy(page + 56, records, sizeof records);
    cr_assert(undo_page_records(page, SIZE, 8, &next, keep_change, &out, &err));
    cr_expect(out == changes + 2 && next == 9);
    cr_expect(changes[0].table == 39 && !changes[0].empties);
    cr_expect(changes[1].table == UINT64_C(0x100004000) && changes[1].empties);

    cr_expect_not(undo_page_records(page, SIZE, 7, &next, keep_change, &out, &err));
    page[63] = 70; /* the second record ends inside its table id */
    cr_expect_not(undo_page_records(page, SIZE, 8, &next, keep_change, &out, &err));
    page[63] = 56; /* it leads back to the first */
    cr_expect_not(undo_page_records(page, SIZE, 8, &next, keep_change, &out, &err));
    cr_expect_eq(err.code, CODE_UNDO_DAMAGED);
}

Test(check_pages, undo_records_of_mysql_8_have_a_byte_of_flags_and_short_high_numbers)
{
    /* Updates of the tables 2^64 - 2, and of one with the longer two forms for its halves. */
    static const uint8_t records[] = {0,    66,   0x4C, 0,    1,    0xFF, 0xFB, 0xFF,
                                      0xFB, 0xFE, 0,    79,   0x4C, 0,    2,    0xFF,
                                      0xFC, 0x12, 0x34, 0xFE, 0x12, 0x34, 0x56};
    uint8_t page[SIZE] = {0};
    struct undo_change changes[4];
    struct undo_change *out = changes;
    struct error err;
    uint32_t next;
    put_be16(page + PAGE_AT_TYPE, PAGE_TYPE_UNDO);
    put_be16(page + 42, 79);
    memcpy(page + 56, records, sizeof records);
    cr_assert(undo_page_records(page, SIZE, 0, &next, keep_change, &out, &err));
    cr_assert_eq(out, changes + 2);
    cr_expect_eq(changes[0].table, UINT64_MAX - 1);
    cr_expect_eq(changes[1].table, UINT64_C(0xFFFE1234FF123456));
    page[67] = 78; /* the second record ends inside its last number */
    cr_expect_not(undo_page_records(page, SIZE, 0, &next, keep_change, &out, &err));
}

static void add_leaf(struct levels *levels, uint64_t index, uint32_t previous, uint32_t number,
                     uint32_t next)
{
    uint8_t head[PAGE_HEAD_SIZE] = {0};
    put_be32(head + PAGE_AT_NUMBER, number);
    put_be32(head + PAGE_AT_PREVIOUS, previous);
    put_be32(head + PAGE_AT_NEXT, next);
    put_be64(head + INDEX_AT_ID, index);
    cr_assert(levels_add_page(levels, 5, head));
}

Test(check_pages, interleaved_levels_add_up_in_bounded_memory)
{
    enum { INDEXES = 50, PAGES = 2000, BROKEN = 7 };
    struct levels levels = {0};
    for (uint32_t page = PAGES; page--;)
        for (uint64_t index = 0; index < INDEXES; index++)
            add_leaf(&levels, index, page ? page - 1 : PAGE_NONE, page,
                     page + 1 == PAGES ? PAGE_NONE : page + 1 + (index == BROKEN && page == 9));
    cr_expect_lt(levels.all.capacity, INDEXES * PAGES / 10);
    levels_merge(&levels);
    cr_assert_eq(levels.all.count, INDEXES);
    vec_each (level, &levels.all) {
        cr_expect(level->pages == PAGES && level->heads == 1 && level->head == 0);
        cr_expect_eq(level->links != 0, level->index == BROKEN);
    }
    vec_free(&levels.all);
}
