#include "innodb/record/zip.h"
#include "unit/records_support.h"

/* A clustered index: a key of 4 bytes, the system columns, and 2 bytes that may be NULL. */
#define LAYOUT "0004 0001 8004 8006 8007 0002"
#define ROW "00 0000000000 'key1' 000000000001 00000000000002 'ab'"
#define CREATE_WITH_REC "3b 09 04  25 09 04  26 09 04" LAYOUT "0063 33 00 06 00" ROW

enum { FIRST_REC = 126 };

static bool apply(uint8_t *page, const char *text)
{
    struct space_format format = plain_format();
    return apply_log(records_legacy(), &format, page, hex(text));
}

Test(records_legacy, splits_real_mtrs)
{
    static const struct {
        const char *text;
        struct mtr_piece piece;
    } cases[] = {
        {"08 00 09 00 38 00 00 00 07 0c  0b 00 09 01 05 cf  1f", {0, 9, 0, 16, PIECE_CHANGE}},
        {"a6 21 04 0002 0002 0004 8004 007e 0b 00 06 09 0280000000", {33, 4, 0, 22, PIECE_CHANGE}},
        {"a6 25 15 0002 0002 ffff 8004 2ca3 02 70", {37, 21, 0, 15, PIECE_CHANGE}},
        {"a9 0d 03 0008 0002 8000 8000 8006 8007 8004 8008 8008 8008 00 02 2500000139043c"
         "00 00000705 03f4 00 02 04 04 6b2e50b4 05 08 0000000000000078",
         {13, 3, 0, 57, PIECE_CHANGE}},
        {"bb 09 04", {9, 4, 0, 3, PIECE_INIT}},
        {"c0 09 04", {9, 4, 0, 3, PIECE_FREE}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct log_bytes log = hex(cases[i].text);
        struct mtr_parts parts = split_whole(records_legacy(), &log);
        cr_assert_eq(parts.pieces.count, 1);
        expect_piece(parts.pieces.items, cases[i].piece);
        parts_free(&parts);
    }
    expect_names(records_legacy(), "08 00 09 0038 00 0000070c  0b 00 09 01 05cf",
                 "8BYTES, REC_SEC_DELETE_MARK");
}

Test(records_legacy, reads_file_records)
{
    struct log_bytes log = hex("2f 09 00 00000021 000a './d/a.ibd' 00"
                               "36 09 00 000a './d/a.ibd' 00 0008 './b.ibd' 00"
                               "2f 02 8280 00000000 000a './undo002' 00"
                               "3c 09 00 0000000000000102  1f");
    struct mtr_parts parts = split_whole(records_legacy(), &log);
    cr_assert_eq(parts.pieces.count, 0);
    cr_assert_eq(parts.file_ops.count, 4);
    const struct mtr_file_op *ops = parts.file_ops.items;
    cr_expect(ops[0].kind == FILE_OP_CREATE && ops[0].space == 9 && ops[0].value == 0x21);
    expect_path(ops[0].path, ops[0].path_size, "./d/a.ibd");
    cr_expect_eq(ops[1].kind, FILE_OP_RENAME);
    expect_path(ops[1].new_path, ops[1].new_path_size, "./b.ibd");
    cr_expect(ops[2].kind == FILE_OP_SHRINK && ops[2].space == 2 && ops[2].value == 640);
    cr_expect(ops[3].kind == FILE_OP_TRUNCATE && ops[3].value == 0x102);
    parts_free(&parts);
}

Test(records_legacy, a_checkpoint_and_padding_stand_alone)
{
    struct log_bytes log = hex("38 0000000000000102");
    struct mtr_parts parts = split_whole(records_legacy(), &log);
    cr_assert_eq(parts.file_ops.count, 1);
    cr_expect(parts.file_ops.items->kind == FILE_OP_CHECKPOINT);
    cr_expect_eq(parts.file_ops.items->value, 0x102);
    parts_free(&parts);

    log = hex("20");
    parts = split_whole(records_legacy(), &log);
    cr_expect_eq(parts.pieces.count + parts.file_ops.count, 0);
}

Test(records_legacy, refuses_bad_records)
{
    static const char *const bad[] = {
        "83 09 04",                     /* an unknown type */
        "1f",                           /* an empty mtr */
        "3b 09 04 bb 09 05 1f",         /* a single record among others */
        "3b 09 04 20 1f",               /* padding inside an mtr */
        "bb f1 00000000 04",            /* an unknown form of number */
        "81 09 04 0040 8100",           /* a value too large for one byte */
        "84 09 04 fffe 01",             /* beyond the largest page */
        "ae 09 04 0001 0002 8004",      /* more key fields than fields */
        "b4 09 04 0001 0001 8004 0a",   /* zlib level 10 */
        "91 09 04 00000002 04 'x'",     /* a list whose last row is cut */
        "b7 09 00 0009 './d/a.ibd'",    /* a path with no NUL */
        "b7 09 00 000a './d/a.frm' 00", /* not a tablespace */
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        expect_refused(records_legacy(), bad[i]);
}

Test(records_legacy, only_the_oldest_kind_of_init_overrides_the_image)
{
    uint8_t init = 59;
    struct redo_piece pieces[] = {{.start_lsn = 10},
                                  {.start_lsn = 20, .bytes = &init, .kind = PIECE_INIT},
                                  {.start_lsn = 30}};
    const struct record_format *records = records_legacy();
    cr_expect_eq(records->select(pieces, 3, 0).pieces, &pieces[1]);
    cr_expect_eq(records->select(pieces, 3, 21).count, 1);
    cr_expect_eq(records->select(pieces, 3, 31).count, 0);
    init = 29;
    cr_expect_eq(records->select(pieces, 3, 31).count, 2);
    pieces[2].kind = PIECE_FREE;
    cr_expect_eq(records->select(pieces, 3, 0).count, 0);
}

Test(records_legacy, updates_a_virtual_column_in_a_secondary_index)
{
    uint8_t page[PAGE_SIZE_DEFAULT];
    cr_assert(apply(page, "3b 09 04  25 09 04"
                          "26 09 04 0002 0002 8003 8004  0063 19 00 05 00 0000000000 'abckey1'"
                          "29 09 04 0002 0002 8003 8004  07 00 00000000000000 00 00000000 007d 00"
                          "01  83ff 03 'ABC'"));
    expect_bytes(page + COMPACT_HEAP_START + COMPACT_FIXED_SIZE, "'ABCkey1'");
}

Test(records_legacy, updates_a_rec_in_place_and_skips_virtual_columns)
{
    uint8_t page[PAGE_SIZE_DEFAULT];
    cr_assert(apply(page, CREATE_WITH_REC));
    cr_assert(apply(page, "29 09 04" LAYOUT "00 01 2500000139043c 00 00000705 007e 20"
                          "02  03 02 'yz'  83ff 01 'v'"));
    expect_bytes(page + FIRST_REC - 5, "20 0010 fff2 'key1' 000000000705 2500000139043c 'yz'");
}

Test(records_legacy, refuses_a_record_that_does_not_fit_its_page)
{
    static const char *const misfits[] = {
        "04 09 04 3ffe 01",                        /* over the end of the page */
        "0e 09 04 007e",                           /* the other row format */
        "2a 09 04" LAYOUT "0070",                  /* deleting the supremum */
        "2a 09 04" LAYOUT "0400",                  /* deleting beyond the heap */
        "26 09 04" LAYOUT "007e 05 00 06 06 'ab'", /* a row shorter than its fields */
        "02 09 04 007c 00  2e 09 04" LAYOUT,       /* a list that ends too soon */
        "33 09 04 0000 0000 ffffffffffffffff",     /* an image, though not compressed */
        "29 09 04" LAYOUT "04 00 00000000000000 0000000000 007e 00 01 03 01 'y'", /* a new size */
    };
    for (size_t i = 0; i < COUNT_OF(misfits); i++) {
        uint8_t page[PAGE_SIZE_DEFAULT];
        cr_assert(apply(page, CREATE_WITH_REC));
        cr_expect_not(apply(page, misfits[i]), "%s", misfits[i]);
    }
}

Test(records_legacy, reorganizing_a_clustered_leaf_depends_on_the_dialect)
{
    for (enum dialect dialect = DIALECT_MARIADB; dialect <= DIALECT_MYSQL; dialect++) {
        uint8_t page[PAGE_SIZE_DEFAULT];
        struct space_format format = plain_format();
        format.dialect = dialect;
        cr_assert(apply_log(records_legacy(), &format, page,
                            hex(CREATE_WITH_REC "08 09 04 0038 00 00000007  2e 09 04" LAYOUT)));
        cr_expect_eq(get_be64(page + INDEX_AT_MAX_TRANSACTION), dialect == DIALECT_MYSQL ? 0 : 7);
        expect_bytes(page + FIRST_REC, "'key1'");
    }
}

Test(records_legacy, chains_undo_logs_and_takes_the_last_back)
{
    uint8_t page[PAGE_SIZE_DEFAULT];
    cr_assert(apply(page, "3b 09 04  16 09 04 02  02 09 04 002a 56"
                          "19 09 04 00 00000007  14 09 04 0003 'abc'  19 09 04 00 00000008"));
    expect_bytes(page + 38, "0002 00b9 00b9");
    expect_bytes(page + 86 + 30, "008b 0000");
    expect_bytes(page + 139, "0000000000000008");
    expect_bytes(page + 139 + 30, "0000 0056");

    cr_assert(apply(page, "17 09 04"));
    expect_bytes(page + 38, "0002 0084 008b");
    expect_bytes(page + 56, "0002 0056");
    expect_bytes(page + 86 + 30, "0000");
}

Test(records_legacy, describes_the_fields_of_a_compressed_page_as_the_server_does)
{
    struct log_bytes codes = hex("8004 ffff 8006 8007 0004 0008 0000 7fff");
    struct rec_layout layout = {.codes = codes.at, .count = 8, .core_count = 8, .key_count = 2};
    struct zip_page *zip = calloc(1, sizeof *zip);
    cr_assert(zip);
    zip->frame_size = PAGE_SIZE_DEFAULT;
    index_create(zip->frame, zip->frame_size, true, PAGE_TYPE_BTREE);

    cr_assert(zip_describe(zip, &layout));
    cr_expect_eq(zip->description_size, 8);
    expect_bytes(zip->description, "09 7f 1b 08 10 00 7e 02");
    cr_assert(zip_compress(zip, 6));
    expect_bytes(zip->body, "68 81");
    free(zip);
}
