/* Scanning and indexing, in every container. */
#include <inttypes.h>

#include "unit/index_support.h"

TestSuite(redo_index, .fini = scratch_remove);

/* One log */

Test(redo_index, gives_back_every_piece_in_every_container)
{
    scratch_context()->threads = 3;
    EACH_FORM(form)
    {
        struct history history = history_of(form, 3 * SEGMENT);
        expect_read_back(&history, copy_all(&history));
    }
}

Test(redo_index, takes_mtrs_that_span_several_segments)
{
    EACH_FORM(form)
    {
        struct history history = history_of(form, SEGMENT + 5000);
        add_mtr(&history, 180, 16000);
        add_traffic(&history, SEGMENT);
        add_mtr(&history, 40, 16000);
        expect_read_back(&history, copy_all(&history));
    }
}

Test(redo_index, keeps_the_lsns_of_pieces_that_are_far_apart)
{
    struct history history = history_of(&forms[STREAM], 1000);
    add_write(&history, 1, 0, "first", 5);
    commit(&history);
    add_write(&history, 1, 0, "second", 6);
    add_mtr(&history, 2400, 16000);
    add_write(&history, 1, 0, "third", 5);
    commit(&history);
    expect_read_back(&history, copy_all(&history));
}

Test(redo_index, is_not_misled_by_a_log_that_is_stored_in_a_table)
{
    struct history inner = history_of(&forms[STREAM], 12000);
    struct history history = history_of(&forms[STREAM], SEGMENT - 3000);
    for (int i = 0; i < 60; i++) {
        add_write(&history, 1, 3, inner.data.items, inner.data.count);
        commit(&history);
    }
    history_free(&inner);
    expect_read_back(&history, copy_all(&history));
}

Test(redo_index, ends_at_any_byte_of_a_block)
{
    for (size_t size = 440; size < 500; size++) {
        struct history history = history_of(&forms[BLOCKS], 0);
        add_write(&history, 1, 3, (uint8_t[500]){0}, size);
        commit(&history);
        expect_read_back(&history, copy_all(&history));
    }
}

Test(redo_index, drops_the_unfinished_mtr_at_the_end_of_blocks)
{
    struct history history = history_of(&forms[BLOCKS], 2000);
    append(&history, "\x3f\x01\x03", 3);
    expect_read_back(&history, copy_all(&history));
}

Test(redo_index, takes_the_empty_mtr_that_follows_a_rename_in_10_5)
{
    struct history history = history_of(&forms[BLOCKS], 100);
    commit(&history);
    add_traffic(&history, 100);
    expect_read_back(&history, copy_all(&history));
}

Test(redo_index, keeps_mtrs_beyond_the_backups_end_and_ignores_garbage_there)
{
    EACH_FORM(form)
    {
        struct history history = history_of(form, 3000);
        uint64_t last_lsn = lsn_now(&history);
        add_traffic(&history, 3000);
        struct made_log log = copy_all(&history);
        log.last_lsn = last_lsn;
        disk_write_at(log.path, disk_size(log.path) + 2 * SEGMENT, MARK, sizeof MARK);
        expect_read_back(&history, log);
    }
}

static void expect_piece(const struct reading *reading, uint32_t space, uint32_t page,
                         const char *bytes, size_t size, uint64_t length)
{
    struct redo_cursor cursor = {0};
    struct error err;
    cr_assert(redo_index_read(reading->index, &cursor, space, page, 0, UINT64_MAX, &err));
    cr_assert_eq(cursor.pieces.count, 1);
    cr_assert_eq(cursor.pieces.items->size, size);
    cr_expect_arr_eq(cursor.pieces.items->bytes, bytes, size);
    cr_expect_eq(cursor.pieces.items->end_lsn - cursor.pieces.items->start_lsn, length);
    redo_cursor_free(&cursor);
}

Test(redo_index, reads_mtrs_that_servers_wrote)
{
#define PLAIN "\x34\x09\x04\x3f\x4f\xad\x07\xa1\x19\x00\x08\x00\x03\x00\xaf\x80\x00\x04\x92"
    static const struct {
        int form;
        const char *stored;
        size_t stored_size;
        uint32_t space;
        uint32_t page;
        const char *plain;
        size_t plain_size;
    } cases[] = {
        {STREAM, PLAIN "\x01\xab\x30\x76\x75", 24, 9, 4, PLAIN, 19},
        {STREAM_JOINED,
         "\x34\x35\x47\x04\xb7\xa0\x06\xd8\x76\x24\x4a\xa2\xe4\x7a\x17\x5e\x6e\xfd\x1d\xc3"
         "\x82\xc4\x50\x8f\x3a\x96\x7b\x01\x00\x00\x00\x00\x00\xf8\x0f\xbf\x8b\x5d\xaa\x36",
         40, 5, 19,
         "\x34\x05\x13\x3f\x60\xa0\x06\x04\x8c\xd8\x0c\x00\x20\x2c\x28\x35\x61\x30\x31\x66"
         "\x30\x35\x39\x80\x00\x0b\xc4",
         27},
        {BLOCKS, "\x25\x0b\x0e\x08\xb3\xa8\x00", 7, 11, 14, "\x25\x0b\x0e\x08\xb3\xa8", 6},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct history history = history_of(&forms[cases[i].form], 0);
        /* Empty mtrs put the one in blocks at byte 507, so that it crosses the framing. */
        size_t framing = history.form->payload ? 16 : 0;
        while (framing && lsn_now(&history) % 512 != 507)
            commit(&history);
        append(&history, cases[i].stored, cases[i].stored_size);

        struct reading reading = reading_new(KEY_FILE);
        cr_assert(add_log(&reading, copy_all(&history), 0), "%s", reading.err.text);
        cr_assert(redo_index_finish(reading.index, &reading.err));
        expect_piece(&reading, cases[i].space, cases[i].page, cases[i].plain, cases[i].plain_size,
                     cases[i].stored_size + framing);
        reading_free(&reading);
        history_free(&history);
    }
}

Test(redo_index, finds_pages_and_selects_by_lsn)
{
    struct history history = history_of(&forms[STREAM], 0);
    uint64_t lsns[4];
    for (size_t i = 0; i < 4; i++) {
        lsns[i] = lsn_now(&history);
        add_write(&history, 2, 7, "x", 1);
        add_write(&history, 2 + i % 2 * 2, 20 + i, "y", 1);
        commit(&history);
    }
    append(&history, "\x12\x05\x09\x02\x05\x0a", 6);
    commit(&history);
    struct reading reading = reading_new(NULL);
    cr_assert(add_log(&reading, copy_all(&history), 0), "%s", reading.err.text);
    cr_assert(redo_index_finish(reading.index, &reading.err));

    const struct redo_index *index = reading.index;
    cr_expect_eq(redo_index_next_page(index, 2, 8), 20);
    cr_expect_eq(redo_index_next_page(index, 2, 23), PAGE_NONE);
    cr_expect_eq(redo_index_next_page(index, 3, 0), PAGE_NONE);
    cr_expect_eq(redo_index_count_pages(index, 2, 0, PAGE_NONE), 3);
    cr_expect_eq(redo_index_count_pages(index, 2, 7, 22), 2);
    cr_expect_eq(redo_index_count_pages(index, 2, 22, 7), 0);

    struct redo_cursor cursor = {0};
    cr_assert(redo_index_read(index, &cursor, 2, 7, lsns[1], lsns[3], &reading.err));
    cr_assert_eq(cursor.pieces.count, 2);
    cr_expect_eq(cursor.pieces.items[0].start_lsn, lsns[1]);
    cr_assert(redo_index_read(index, &cursor, 5, 9, 0, UINT64_MAX, &reading.err));
    cr_expect(cursor.pieces.count == 1 && cursor.pieces.items[0].kind == PIECE_INIT);
    cr_assert(redo_index_read(index, &cursor, 5, 10, 0, UINT64_MAX, &reading.err));
    cr_expect(cursor.pieces.count == 1 && cursor.pieces.items[0].kind == PIECE_FREE);
    cr_assert(redo_index_read(index, &cursor, 2, 8, 0, UINT64_MAX, &reading.err));
    cr_expect_eq(cursor.pieces.count, 0);
    redo_cursor_free(&cursor);
    reading_free(&reading);
    history_free(&history);
}

Test(redo_index, spools_what_does_not_fit_and_never_in_the_clear)
{
    struct context *context = scratch_context();
    context->memory = 4 * MIB;
    EACH_FORM(form)
    {
        uint64_t before = context->spool->size;
        struct history history = history_of(form, 6 * SEGMENT);
        expect_read_back(&history, copy_all(&history));

        uint8_t spooled[SEGMENT];
        struct error err;
        cr_assert_gt(context->spool->size, before + sizeof spooled, "%s", form->name);
        struct file on_disk = context->spool->file;
        on_disk.fs = context->spool->fs;
        cr_assert(file_read(&on_disk, spooled, sizeof spooled, before, &err));
        bool readable = memmem(spooled, sizeof spooled, MARK, sizeof MARK - 1);
        cr_expect_eq(readable, !form->encrypted, "%s", form->name);
        spool_close(context->spool); /* it stays sealed for the rest of a run */
        spool_init(context->spool, context->fs, scratch_folder());
    }
}

/* Faults */

Test(redo_index, tells_where_a_cut_log_ends)
{
    EACH_FORM(form)
    {
        struct history history = history_of(form, 2 * SEGMENT);
        uint64_t whole_lsn = lsn_now(&history);
        add_mtr(&history, 20, 1000);
        struct made_log log = copy_all(&history);
        disk_cut(log.path, disk_size(log.path) - 1);

        uint64_t scanned_lsn = form->payload ? log.last_lsn / 512 * 512 : whole_lsn;
        const char *text = scratch_text("ends at LSN %" PRIu64 ", but the backup ran to %" PRIu64,
                                        scanned_lsn, log.last_lsn);
        cr_expect_eq(expect_refusal(log, KEY_FILE, CODE_REDO_CUT, text), whole_lsn);
        struct reading locked = {0};
        cr_expect(!add_log(&locked, log, 0) && locked.err.code == CODE_REDO_CUT, "%s", form->name);

        struct reading lenient = reading_new(KEY_FILE);
        log.last_lsn = 0;
        cr_expect(add_log(&lenient, log, 0) && lenient.summary.end_lsn == whole_lsn);
        reading_free(&lenient);
        history_free(&history);
    }
}

Test(redo_index, tells_where_a_log_is_damaged_with_or_without_its_key)
{
    EACH_FORM(form)
    {
        struct history history = history_of(form, SEGMENT + 9000);
        uint64_t lsn = lsn_now(&history);
        add_write(&history, 1, 3, MARK, sizeof MARK);
        commit(&history);
        add_traffic(&history, SEGMENT);
        struct made_log log = copy_all(&history);
        struct reading locked = {0};
        cr_expect(add_log(&locked, log, 0), "%s: %s", form->name, locked.err.text);

        disk_flip(log.path, lsn - FIRST_LSN + (form->payload ? 2048 + 12 : 12288 + 20));
        const char *text = scratch_text("fails a checksum in the %s at LSN %" PRIu64,
                                        form->payload ? "block" : "mini-transaction",
                                        form->payload ? lsn / 512 * 512 : lsn);
        uint64_t end_lsn = expect_refusal(log, KEY_FILE, CODE_REDO_DAMAGED, text);
        cr_expect(end_lsn <= lsn && end_lsn > lsn - 2000);
        cr_assert_not(add_log(&locked, log, 0));
        cr_expect_str_eq(locked.err.text, text);
        history_free(&history);
    }
}

Test(redo_index, notices_a_change_to_any_byte_of_a_stream)
{
    struct history history = history_of(&forms[STREAM], 300);
    struct made_log log = copy_all(&history);
    for (size_t at = 12288; at < 12288 + history.data.count; at++) {
        struct reading reading = reading_new(NULL);
        disk_flip(log.path, at);
        cr_expect(!add_log(&reading, log, 0) && reading.err.code == CODE_REDO_DAMAGED, "%zu", at);
        disk_flip(log.path, at);
        reading_free(&reading);
    }
    history_free(&history);
}

Test(redo_index, refuses_a_sound_block_in_the_wrong_place)
{
    struct history history = history_of(&forms[BLOCKS], 3000);
    struct made_log log = copy_all(&history);
    uint8_t block[512];
    disk_read_at(log.path, 2048 + 512, block, sizeof block);
    disk_write_at(log.path, 2048 + 1024, block, sizeof block);
    expect_refusal(log, NULL, CODE_REDO_DAMAGED, "has a block from another place at LSN 525312");
    history_free(&history);
}

Test(redo_index, accepts_blocks_without_checksums_only_from_older_servers)
{
    for (int form = BLOCKS; form <= LEGACY; form += LEGACY - BLOCKS) {
        struct history history = history_of(&forms[form], 3000);
        struct made_log log = copy_all(&history);
        disk_write_at(log.path, 2048 + 1020, "\xde\xad\xbe\xef", 4);
        struct reading reading = reading_new(NULL);
        cr_expect_eq(add_log(&reading, log, 0), form == LEGACY);
        cr_expect_eq(reading.summary.unverified, form == LEGACY);
        reading_free(&reading);
        history_free(&history);
    }
}

Test(redo_index, needs_the_record_of_its_own_checkpoint)
{
    struct history history = history_of(&forms[STREAM], 1000);
    add_checkpoint(&history);
    expect_refusal(copy_part(&history, "log", 16, history.data.count), NULL, CODE_REDO_DAMAGED,
                   "has no record of its checkpoint at LSN 524316");
    history_free(&history);
}

Test(redo_index, refuses_bad_records_under_a_good_checksum)
{
    struct history history = history_of(&forms[STREAM], 0);
    append(&history, "\x63\x01\x03\x00", 4);
    commit(&history);
    expect_refusal(copy_all(&history), NULL, CODE_REDO_DAMAGED,
                   "has a bad record in the mini-transaction at LSN 524316: "
                   "invalid record at byte 0 of a mini-transaction");
    history_free(&history);
}

Test(redo_index, names_the_records_of_a_binary_log_in_innodb)
{
    struct history history = history_of(&forms[STREAM], 0);
    append(&history, "\x38\xf0", 2);
    uint8_t space[4];
    put_be32(space, 0xFFFFFFF1 - 270549120);
    append(&history, space, sizeof space);
    append(&history, "\x03\x40x", 3);
    commit(&history);
    expect_refusal(copy_all(&history), NULL, CODE_UNSUPPORTED,
                   "has a record at LSN 524316 for the reserved space id 4294967281, as MariaDB "
                   "12.3 and later write for a binary log kept in InnoDB");
    history_free(&history);
}

Test(redo_index, finds_the_cipher_mode_and_tells_a_wrong_key_from_a_missing_one)
{
    EACH_FORM(form)
    {
        if (!form->encrypted)
            continue;
        struct history history = history_new(form, CIPHER_CTR);
        add_checkpoint(&history);
        add_traffic(&history, 2 * SEGMENT);
        struct made_log log = copy_all(&history);

        struct reading reading = reading_new(KEY_FILE);
        cr_assert(add_log(&reading, log, 0), "%s: %s", form->name, reading.err.text);
        cr_expect_eq(reading.keys.mode, CIPHER_CTR);
        expect_pieces(&reading, &history);
        reading_free(&reading);

        expect_refusal(
            log, OTHER_KEY_FILE, CODE_KEY_WRONG,
            "has good checksums, but key 1 decrypts it to nonsense in both cipher modes");
        expect_refusal(log, "2;ff0102030405060708090a0b0c0d0e0f", CODE_KEY_MISSING,
                       "is encrypted with version 1 of key 1, which was not given");
        expect_refusal(log, NULL, CODE_KEY_MISSING,
                       "is encrypted with key 1, and no keys were given");
        history_free(&history);
    }
}

/* File records */

#define TEXT(text) (text), sizeof(text) - 1

Test(redo_index, lists_file_records_with_paths_inside_the_backup)
{
    struct history history = history_of(&forms[STREAM], 0);
    add_file_record(&history, 0x80, 7, TEXT("/mnt/fast/shop/t.ibd"));
    add_file_record(&history, 0xB0, 7, TEXT("./shop/t.ibd"));
    add_file_record(&history, 0xB0, 8, TEXT("./general.ibd"));
    uint64_t rename_lsn = lsn_now(&history);
    add_file_record(&history, 0xA0, 7, TEXT("./shop/t.ibd\0.\\shop\\u.ibd"));
    add_file_record(&history, 0xB0, 7, TEXT("./shop/u.ibd"));
    add_file_record(&history, 0x90, 7, TEXT("./shop/u.ibd"));

    struct reading reading = reading_new(NULL);
    cr_assert(add_log(&reading, copy_all(&history), 0), "%s", reading.err.text);
    const struct file_op *ops = reading.summary.file_ops;
    cr_assert_eq(reading.summary.file_op_count, 4);
    cr_expect(ops[0].kind == FILE_OP_CREATE && ops[0].space == 7);
    cr_expect_str_eq(ops[0].path, "shop/t.ibd");
    cr_expect_str_eq(ops[1].path, "general.ibd");
    cr_expect(ops[2].kind == FILE_OP_RENAME && ops[2].lsn == rename_lsn);
    cr_expect_str_eq(ops[2].new_path, "shop/u.ibd");
    cr_expect_eq(ops[3].kind, FILE_OP_DELETE);
    reading_free(&reading);
    history_free(&history);
}

Test(redo_index, refuses_a_path_that_leaves_the_backup)
{
    struct history history = history_of(&forms[STREAM], 0);
    add_file_record(&history, 0x80, 7, TEXT("./../t.ibd"));
    expect_refusal(copy_all(&history), NULL, CODE_UNSAFE_PATH,
                   "names a file at LSN 524316 that cannot be inside a backup");
    history_free(&history);
}

/* Chains */

enum { MARKS = 5 };

/* Checkpoints at marks 0 to 3, and the end at mark 4. Two salts give histories that differ in one
 * byte, between marks 1 and 2. */
static struct history marked_history(const struct form *form, uint8_t salt, size_t marks[MARKS])
{
    struct history history = history_new(form, CIPHER_CBC);
    for (size_t i = 0; i + 1 < MARKS; i++) {
        marks[i] = add_checkpoint(&history);
        add_write(&history, 1, 3, &(uint8_t){i == 1 ? salt : 0}, 1);
        commit(&history);
        add_traffic(&history, i == 1 ? SEGMENT + 5000 : 5000);
    }
    marks[MARKS - 1] = history.data.count;
    return history;
}

static void add_pair(struct reading *reading, struct made_log first, struct made_log second)
{
    cr_assert(add_log(reading, first, second.checkpoint_lsn), "%s", reading->err.text);
    cr_assert(add_log(reading, second, 0), "%s", reading->err.text);
}

Test(redo_index, takes_each_lsn_of_overlapping_logs_once)
{
    static const struct {
        int from[2];
        int to[2];
        bool overlaps;
    } cases[] = {
        {{0, 1}, {3, 4}, true},  {{0, 0}, {2, 4}, true},  {{0, 1}, {4, 4}, true},
        {{0, 2}, {2, 4}, false}, {{0, 1}, {4, 3}, false},
    };
    EACH_FORM(form)
    {
        size_t marks[MARKS];
        struct history history = marked_history(form, 0, marks);
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            struct reading reading = reading_new(KEY_FILE);
            add_pair(&reading,
                     copy_part(&history, "a", marks[cases[i].from[0]], marks[cases[i].to[0]]),
                     copy_part(&history, "b", marks[cases[i].from[1]], marks[cases[i].to[1]]));
            cr_expect_eq(reading.summary.overlaps, cases[i].overlaps, "%s, %zu", form->name, i);
            cr_expect_not(reading.summary.diverges, "%s, %zu", form->name, i);
            expect_pieces(&reading, &history);
            reading_free(&reading);
        }
        history_free(&history);
    }
}

Test(redo_index, sees_logs_diverge_only_in_the_range_that_both_have)
{
    EACH_FORM(form)
    {
        size_t marks[MARKS];
        struct history ours = marked_history(form, 0, marks);
        struct history theirs = marked_history(form, 1, marks);
        for (size_t first = 0; first <= 2; first++) {
            for (size_t second = 0; second <= 2; second++) {
                struct reading reading = reading_new(KEY_FILE);
                add_pair(&reading, copy_part(&ours, "a", marks[first], marks[3]),
                         copy_part(&theirs, "b", marks[second], marks[4]));
                cr_expect(reading.summary.overlaps);
                cr_expect_eq(reading.summary.diverges, first < 2 && second < 2, "%s", form->name);
                reading_free(&reading);
            }
        }
        history_free(&ours);
        history_free(&theirs);
    }
}

Test(redo_index, the_log_of_a_prepared_base_does_not_diverge_from_the_next)
{
    size_t marks[MARKS];
    struct history history = marked_history(&forms[STREAM], 0, marks);
    struct made_log base = {scratch_path("base"), .last_lsn = lsn_at(&history, marks[2])};
    uint8_t bytes[LOG_PREPARED_SIZE];
    log_make_prepared(bytes, "Backup 10.11.18", base.last_lsn);
    disk_write(base.path, bytes, sizeof bytes);

    struct reading reading = reading_new(NULL);
    add_pair(&reading, base, copy_all(&history));
    cr_expect_not(reading.summary.diverges);
    reading_free(&reading);
    history_free(&history);
}
