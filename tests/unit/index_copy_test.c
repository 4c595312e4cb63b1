/* The index replays the bytes that it checked, whatever becomes of the log's file. */
#include <stdio.h>
#include <unistd.h>

#include "unit/index_support.h"

TestSuite(log_copy, .fini = scratch_remove);

static void expect_pieces_after(void (*change)(const char *path), uint64_t memory)
{
    scratch_context()->memory = memory;
    struct history history = history_of(&forms[STREAM], 12 * SEGMENT);
    struct made_log log = copy_all(&history);
    struct reading reading = reading_new(NULL);
    cr_assert(add_log(&reading, log, 0), "%s", reading.err.text);
    change(log.path);
    expect_pieces(&reading, &history);
    reading_free(&reading);
    history_free(&history);
}

static void overwrite(const char *path)
{
    size_t size = disk_size(path);
    FILE *file = fopen(path, "r+");
    cr_assert(file);
    for (size_t i = 0; i < size; i++)
        fputc(0x55, file);
    cr_assert_eq(fclose(file), 0);
}

static void cut(const char *path)
{
    cr_assert_eq(truncate(path, 0), 0);
}

Test(log_copy, a_log_that_is_overwritten_after_its_scan_changes_no_record)
{
    expect_pieces_after(overwrite, GIB);
    cr_expect_eq(scratch_context()->spool->size, 0);
    expect_pieces_after(overwrite, 4 * MIB);
    cr_expect_gt(scratch_context()->spool->size, 0);
}

Test(log_copy, a_log_that_is_cut_after_its_scan_loses_no_record)
{
    expect_pieces_after(cut, GIB);
}

Test(log_copy, a_log_that_is_cut_before_its_scan_is_an_error)
{
    struct history history = history_of(&forms[STREAM], 3 * SEGMENT);
    struct made_log log = copy_all(&history);
    struct reading reading = reading_new(NULL);
    struct source source;
    struct log_header header;
    cr_assert(source_open_file(&source, fs_system(), log.path, FILE_READ, &reading.err));
    cr_assert(log_read_header(&source, &header, &reading.err));

    cr_assert_eq(truncate(log.path, SEGMENT), 0);
    struct log_input input = {&source, &header, log.last_lsn, 0, 0};
    cr_assert_not(redo_index_add(reading.index, &input, NULL, &reading.summary, &reading.err));
    cr_expect_eq(reading.err.code, CODE_IO, "%s", reading.err.text);
    source_close(&source);
    reading_free(&reading);
    history_free(&history);
}
