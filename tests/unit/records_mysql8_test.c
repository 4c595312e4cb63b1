/* Where the records of MySQL 8 differ from those of 5.7. */
#include "innodb/record/index_page.h"
#include "tables/sdi.h"
#include "unit/records_support.h"

#define SYSTEM "000000000001 00000000000002"
#define NEW_SYSTEM "00 01 00000000000002 00 00000001"

/* The table was (id, a, b). Row version 1 added y before b, and version 2 dropped a. */
#define HISTORY "0002  0003 8005 01  0005 4003 02"
#define VERSIONED "01 03 0006 0001 8004 8006 8007 0002 8002 0001" HISTORY
#define VERSIONED_REDUNDANT "01 02 0006" HISTORY
#define TWO_VERSIONS                                                                \
    "3b 09 04  25 09 04"                                                            \
    "43 09 04" VERSIONED "0063 35 00 06 00  00 0000000000 'key1'" SYSTEM "'a' 'bb'" \
    "43 09 04" VERSIONED "007e 39 40 07 00  00 02 0000000000 'key2'" SYSTEM "'bb' 'yy'"

enum { OLD_REC = 126, NEW_REC = 153, AFTER_SYSTEM = 17 };

static bool apply(uint8_t *page, const char *text)
{
    struct space_format format = plain_format();
    format.dialect = DIALECT_MYSQL;
    return apply_log(records_mysql8(), &format, page, hex(text));
}

static struct mtr_parts split(const struct log_bytes *log)
{
    return split_whole(records_mysql8(), log);
}

Test(records_mysql8, reads_the_short_forms_of_high_numbers)
{
    struct log_bytes log = hex("3b fbfe 01  3b fdabcd 02  3b feabcdef 03  3b f0ffffffef 04  1f");
    struct mtr_parts parts = split(&log);
    static const uint32_t spaces[] = {0xFFFFFFFE, 0xFFFFABCD, 0xFFABCDEF, 0xFFFFFFEF};
    cr_assert_eq(parts.pieces.count, COUNT_OF(spaces));
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        cr_expect_eq(parts.pieces.items[i].space, spaces[i]);
    mtr_parts_free(&parts);
    expect_refused(records_legacy(), "bb fbfe 01");
}

Test(records_mysql8, reads_file_records_and_padding)
{
    struct log_bytes log = hex("21 09 00 00004021 000a './d/a.ibd' 00"
                               "41 09 00 0000000000000000 000000000001c000"
                               "22 09 00 000a './d/a.ibd' 00 000a './d/b.ibd' 00"
                               "23 fbef 00 000b './undo_001' 00  1f");
    struct mtr_parts parts = split(&log);
    cr_assert_eq(parts.file_ops.count, 3);
    const struct mtr_file_op *ops = parts.file_ops.items;
    cr_expect(ops[0].kind == FILE_OP_CREATE && ops[0].value == 0x4021);
    expect_path(ops[1].new_path, ops[1].new_path_size, "./d/b.ibd");
    cr_expect(ops[2].kind == FILE_OP_DELETE && ops[2].space == 0xFFFFFFEF);
    mtr_parts_free(&parts);

    log = hex("1f");
    cr_expect_eq(split(&log).pieces.count, 0);
}

Test(records_mysql8, notes_counters_corrupt_indexes_and_keys)
{
    struct log_bytes log = hex("3e 8458 03 02 ff 04 f0a817c800"
                               "3e 843c 00 01 01 00000015 00000000000000e2"
                               "1e 09 00 2896 006f 'lCC'");
    log.size += KEY_INFO_SIZE - 3;
    add_byte(&log, 0x1F);
    struct mtr_parts parts = split(&log);
    cr_assert_eq(parts.notes.count, 3);
    const struct log_note *notes = parts.notes.items;
    cr_expect(notes[0].kind == NOTE_COUNTER && notes[0].table == 1112 &&
              notes[0].table_version == 3);
    cr_expect_eq(notes[0].value, 20000000000);
    cr_expect(notes[1].kind == NOTE_CORRUPT_INDEX && notes[1].table == 1084);
    cr_expect(notes[1].space == 21 && notes[1].value == 226);
    cr_expect(notes[2].kind == NOTE_KEY_INFO && notes[2].space == 9);
    expect_bytes(notes[2].bytes, "'lCC'");
    cr_expect_eq(parts.pieces.count, 1);
    mtr_parts_free(&parts);
}

Test(records_mysql8, notes_layouts_that_may_say_too_little)
{
    static const struct {
        const char *text;
        enum note_kind kind;
    } cases[] = {
        {"c8 09 04" VERSIONED, NOTE_FIELDS_UNMOVED},
        {"c8 09 04 00 02 0006 0001 8005 01", NOTE_FIELDS_UNNUMBERED},
        {"c8 09 04 01 02 0006 0002 0005 8005 01  0003 0004", NOTE_KINDS},
        {"c8 09 04 01 00", NOTE_KINDS},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct log_bytes log = hex(cases[i].text);
        struct mtr_parts parts = split(&log);
        cr_expect_eq(parts.notes.count ? parts.notes.items->kind : NOTE_KINDS, cases[i].kind, "%zu",
                     i);
        mtr_parts_free(&parts);
    }
}

Test(records_mysql8, refuses_bad_records)
{
    static const char *const bad[] = {
        "38 0000000000000102",                   /* a checkpoint, which only 5.7 logs */
        "c2 09 04",                              /* the type of debugging builds */
        "bb ff 00000000 04",                     /* an unknown form of number */
        "be 01 00 03 00",                        /* an unknown kind of metadata */
        "c8 09 04 02 00",                        /* an unknown version of layout */
        "c8 09 04 01 08",                        /* an unknown flag */
        "c8 09 04 01 02 0004 0001 0004 8003 01", /* an entry for no field */
        "c8 09 04 01 02 0004 0001 0003 8004 01", /* a position beyond the last */
        "c8 09 04 01 02 0400 0000",              /* too many fields */
        "a1 09 01 00000000 000a './d/a.ibd' 00", /* MariaDB's way to shrink a file */
        "a3 09 00 000b './undo_001' 00",         /* a table with the name of an undo file */
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        expect_refused(records_mysql8(), bad[i]);
}

Test(records_mysql8, finds_a_field_in_each_row_version)
{
    uint8_t page[PAGE_SIZE_DEFAULT];
    cr_assert(apply(page, TWO_VERSIONS));
    cr_assert(apply(page, "46 09 04" VERSIONED NEW_SYSTEM "007e 40 01  04 02 'BB'"
                          "46 09 04" VERSIONED NEW_SYSTEM "0099 20 02  03 02 'YY'  04 02 'CC'"));
    expect_bytes(page + OLD_REC + AFTER_SYSTEM, "'a' 'BB'");
    expect_bytes(page + NEW_REC + AFTER_SYSTEM, "'CC' 'YY'");
    /* Whatever the log says, each keeps the bit that tells its shape. */
    cr_expect_eq(page[OLD_REC - COMPACT_FIXED_SIZE], 0);
    cr_expect_eq(page[NEW_REC - COMPACT_FIXED_SIZE], REC_INFO_VERSIONED | REC_INFO_DELETED);
}

Test(records_mysql8, never_guesses_where_a_field_is)
{
    static const char *const unfit[] = {
        "46 09 04" VERSIONED NEW_SYSTEM "007e 00 01  03 02 'YY'", /* added after the row */
        "46 09 04" VERSIONED NEW_SYSTEM "0099 00 01  05 01 'A'",  /* dropped before it */
        "46 09 04" VERSIONED NEW_SYSTEM "0099 00 01  06 01 'A'",  /* no such field */
        "48 09 04 00 03 0006 0001 8004 8006 8007 0002 8002 0001 0002 8005 01 4003 02", /* 8.0.29 */
        /* two fields in one position */
        "48 09 04 01 03 0006 0001 8004 8006 8007 0002 8002 0001 0002 0003 8005 01 0005 4005 02",
        /* a row with both a version and a count */
        "43 09 04" VERSIONED "0099 39 c0 07 00  00 02 0000000000 'key3'" SYSTEM "'bb' 'yy'",
    };
    for (size_t i = 0; i < COUNT_OF(unfit); i++) {
        uint8_t page[PAGE_SIZE_DEFAULT];
        cr_assert(apply(page, TWO_VERSIONS));
        cr_expect_not(apply(page, unfit[i]), "%zu", i);
    }
}

Test(records_mysql8, a_redundant_row_has_its_version_above_its_list_of_fields)
{
    uint8_t page[PAGE_SIZE_DEFAULT];
    cr_assert(apply(page, "3b 09 04  13 09 04  43 09 04" VERSIONED_REDUNDANT
                          "0065 43 40 0c 00  1513110a04 02 0000000b0000 'key1'" SYSTEM "'bb' 'yy'"
                          "48 09 04" VERSIONED_REDUNDANT "46 09 04" VERSIONED_REDUNDANT NEW_SYSTEM
                          "0089 00 01  03 fbff"));
    expect_bytes(page + REDUNDANT_HEAP_START,
                 "9513110a04 02 40 00100b 0074 'key1'" SYSTEM "'bb' 0000");
}

#define COUNTED "8004 0005 0001 8004 8006 8007 0004 0004"

Test(records_mysql8, measures_rows_with_and_without_a_count_of_fields)
{
    uint8_t page[PAGE_SIZE_DEFAULT];
    cr_assert(apply(
        page, "3b 09 04  25 09 04"
              "26 09 04" COUNTED "0063 37 00 06 00  00 0000000000 'key1'" SYSTEM "'aaaa'"
              "26 09 04" COUNTED "007e 41 80 07 00  00 05 0000000000 'key2'" SYSTEM "'aaaabbbb'"
              "2a 09 04" COUNTED "009a"));
    cr_expect_eq(get_be16(page + INDEX_AT_GARBAGE), 32);
}

Test(records_mysql8, an_sdi_page_stays_one)
{
    uint8_t page[PAGE_SIZE_DEFAULT];
    cr_assert(apply(page, "3b 09 04  40 09 04  48 09 04 01 01 0002 0001 8004 8004"));
    cr_expect_eq(page_type(page), PAGE_TYPE_SDI);
}

#define SECONDARY "01 01 0002 0002 8003 8004"

Test(records_mysql8, updates_a_virtual_column_in_a_secondary_index)
{
    uint8_t page[PAGE_SIZE_DEFAULT];
    cr_assert(apply(
        page, "3b 09 04  25 09 04  43 09 04" SECONDARY "0063 19 00 05 00 0000000000 'abckey1'"
              "46 09 04" SECONDARY "07 00 00000000000000 00 00000000 007d 00 01  83ff 03 'ABC'"));
    expect_bytes(page + COMPACT_HEAP_START + COMPACT_FIXED_SIZE, "'ABCkey1'");
}

/* `columns` are the se_private_data of four columns; `order` lists them as the first index does. */
static bool has_moved(const char *const columns[4], const char *order)
{
    json_t *described = json_array(), *elements = json_array();
    for (size_t i = 0; i < 4; i++)
        json_array_append_new(described, json_pack("{ss}", "se_private_data", columns[i]));
    for (const char *at = order; *at; at++)
        json_array_append_new(elements,
                              json_pack("{si sb}", "column_opx", *at - '0', "hidden", at > order));
    json_t *table =
        json_pack("{so s[{so}]}", "columns", described, "indexes", "elements", elements);
    bool moved = sdi_has_moved_column(table);
    json_decref(table);
    return moved;
}

Test(records_mysql8, only_the_description_of_a_table_shows_a_moved_column)
{
    const char *plain[] = {"physical_pos=0;", "physical_pos=3;", "physical_pos=4;",
                           "physical_pos=5;version_added=1;"};
    cr_expect_not(has_moved(plain, "0123"));
    cr_expect_not(has_moved(plain, "0312"), "an added column can be anywhere");
    cr_expect(has_moved(plain, "0213"));

    const char *prefixed[] = {"physical_pos=32772;", "physical_pos=3;", "physical_pos=5;", ""};
    cr_expect_not(has_moved(prefixed, "0102"), "the key has a prefix of column 0");
    cr_expect(has_moved(prefixed, "0201"));
}
