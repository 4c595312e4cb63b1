#include "unit/records_support.h"

static bool apply(uint8_t *page, const char *text)
{
    struct space_format format = plain_format();
    return apply_log(records_physical(), &format, page, hex(text));
}

Test(records_physical, keeps_the_records_of_one_page_in_one_piece)
{
    const char *real = "34 09 04 3f 4f  ad 07 a1 19 00 08 00 03 00 af 80 00 04 92";
    struct log_bytes log = hex(real);
    add_byte(&log, 1);
    struct mtr_parts parts = split_whole(records_physical(), &log);
    cr_assert_eq(parts.pieces.count, 1);
    expect_piece(parts.pieces.items, (struct mtr_piece){9, 4, 0, 19, PIECE_CHANGE});
    expect_names(records_physical(), real, "WRITE, INSERT_REUSE_DYNAMIC");
    parts_free(&parts);
}

Test(records_physical, begins_a_piece_at_another_page_and_at_init_and_free)
{
    struct log_bytes log =
        hex("34 09 04 3f 4f  12 09 04  34 09 04 3f 4f  02 09 04  38 f0 efdfbf70 05 3f 4f  00");
    struct mtr_parts parts = split_whole(records_physical(), &log);
    cr_assert_eq(parts.pieces.count, 4);
    expect_piece(&parts.pieces.items[0], (struct mtr_piece){9, 4, 0, 5, PIECE_CHANGE});
    expect_piece(&parts.pieces.items[1], (struct mtr_piece){9, 4, 5, 8, PIECE_INIT});
    expect_piece(&parts.pieces.items[2], (struct mtr_piece){9, 4, 13, 3, PIECE_FREE});
    expect_piece(&parts.pieces.items[3], (struct mtr_piece){0xFFFFFFF0, 5, 16, 9, PIECE_CHANGE});
    parts_free(&parts);
}

Test(records_physical, reads_file_records)
{
    struct log_bytes log = hex("8b 09 00 './d/a.ibd'  a0 07 09 00 './d/a.ibd' 00 './d/b.ibd'"
                               "f1 00  fa 00 00 0000000000000102  24 02 8200 0a  01");
    struct mtr_parts parts = split_whole(records_physical(), &log);
    cr_assert_eq(parts.pieces.count, 0);
    cr_assert_eq(parts.file_ops.count, 4);
    const struct mtr_file_op *ops = parts.file_ops.items;
    cr_expect(ops[0].kind == FILE_OP_CREATE && ops[0].space == 9);
    expect_path(ops[0].path, ops[0].path_size, "./d/a.ibd");
    cr_expect_eq(ops[1].kind, FILE_OP_RENAME);
    expect_path(ops[1].path, ops[1].path_size, "./d/a.ibd");
    expect_path(ops[1].new_path, ops[1].new_path_size, "./d/b.ibd");
    cr_expect(ops[2].kind == FILE_OP_CHECKPOINT && ops[2].value == 0x102);
    cr_expect(ops[3].kind == FILE_OP_SHRINK && ops[3].space == 2 && ops[3].value == 640);
    parts_free(&parts);
}

Test(records_physical, refuses_bad_records)
{
    static const char *const bad[] = {
        "01",                               /* an empty mtr */
        "63 09 04 00 01",                   /* the reserved type */
        "34 09 04 07 4f 01",                /* a write below offset 8 */
        "33 09 04 3f 01",                   /* a write of nothing */
        "37 09 04 c0bf7f 4f 4f 01",         /* a write beyond the largest page */
        "30 e0000000 01",                   /* a length of four bytes */
        "13 09 04 00 01",                   /* INIT_PAGE with a payload */
        "02 09 04 b2 3f 4f 01",             /* the same page again, after FREE_PAGE */
        "23 09 04 0b 01",                   /* an unknown subtype */
        "23 09 02 01 01",                   /* EXTENDED on an inode page */
        "25 09 04 08 00 00 01",             /* a delete with a byte too many */
        "46 09 04 3f 01 4f 4f 01",          /* a pattern longer than its range */
        "55 09 04 10 01 7f 01",             /* a move from before the page */
        "38 f0 ffffffff 04 3f 4f 01",       /* a number above 32 bits */
        "bb 09 00 './d/a.frm' 01",          /* not a tablespace */
        "ab 09 00 './d/a.ibd' 01",          /* a rename with one name */
        "bb 09 00 './d/a.ibd' 63 000000 01" /* and what came before is taken back */
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        expect_refused(records_physical(), bad[i]);
}

Test(records_physical, writes_relative_to_the_cursor)
{
    uint8_t page[PAGE_SIZE_DEFAULT] = {0};
    memcpy(page + 132, "hello world", 11);
    cr_assert(apply(page, "35 0a 1d 81 12 20  d4 08 0b 81 ad  b3 00 02 39  c4 01 05 aa bb"));
    expect_bytes(page + 402, "20 0000000000000000 'hello world' 02 39 00 aa bb aa bb aa 00");
}

Test(records_physical, init_page_leaves_nothing_of_the_buffer)
{
    uint8_t page[PAGE_SIZE_DEFAULT];
    memset(page, 0xA5, sizeof page);
    cr_assert(apply(page, "12 09 04  a1 02  a4 03 'abc'"));
    expect_bytes(page, "00000000 00000004 ffffffff ffffffff 00000000000007d0 0002 0000000000000000"
                       "00000009 0000 0038 003f ffffffff 0000 ffffffff 0000 003f 'abc' 0038");
    cr_expect(all_zero(page + 63, sizeof page - 63));
}

Test(records_physical, refuses_a_record_that_does_not_fit_its_page)
{
    static const char *const misfits[] = {
        "36 09 04 bf7f 4f 4f",             /* over the end of the page */
        "a6 03 'abcde'",                   /* an undo record on an index page */
        "a7 04 00 04 00 00 01 'x'",        /* the other row format */
        "a7 06 30 00 00 00 'xy'",          /* after a row that is not there */
        "a7 06 0d 00 00 00 'xy'",          /* after the supremum */
        "a8 07 00 00 00 00 00 'xy'",       /* into a free row, when there is none */
        "a8 06 00 00 00 bf00 'xy'",        /* more than there is room for */
        "a4 09 00 00 08",                  /* deleting the supremum */
        "35 09 04 26 7fff  a5 06 00000000" /* more slots than the page can hold */
    };
    for (size_t i = 0; i < COUNT_OF(misfits); i++) {
        uint8_t page[PAGE_SIZE_DEFAULT];
        cr_assert(apply(page, "12 09 04  a1 01"));
        cr_expect_not(apply(page, misfits[i]), "%s", misfits[i]);
    }
}

Test(records_physical, refuses_rec_records_on_a_compressed_page)
{
    uint8_t page[PAGE_SIZE_DEFAULT];
    struct space_format format = plain_format();
    format.zip = true;
    cr_expect(apply_log(records_physical(), &format, page, hex("12 09 04")));
    cr_expect_not(apply_log(records_physical(), &format, page, hex("23 09 04 01")));
}

Test(records_physical, selects_by_lsn_unless_the_page_is_initialised_or_freed)
{
    struct redo_piece pieces[] = {{.start_lsn = 10}, {.start_lsn = 20}, {.start_lsn = 30}};
    const struct record_format *records = records_physical();
    cr_expect_eq(records->select(pieces, 3, 20).pieces, &pieces[1]);
    cr_expect_eq(records->select(pieces, 3, 21).count, 1);
    cr_expect_eq(records->select(pieces, 3, 31).count, 0);

    pieces[0].kind = PIECE_FREE;
    pieces[1].kind = PIECE_INIT;
    cr_expect_eq(records->select(pieces, 3, 99).count, 2);
    pieces[2].kind = PIECE_FREE;
    cr_expect_eq(records->select(pieces, 3, 0).count, 0);
}
