/* Logs that the index maps rather than copies. */
#include <errno.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#include "unit/index_support.h"

TestSuite(held_log, .fini = scratch_remove);

struct watch {
    struct fs fs;
    bool refuses_maps;
    const char *cut_when_mapped;
    atomic_uint maps;
    atomic_size_t bytes_read;
};

static int64_t call_watched(const struct fs *fs, const struct fs_call *call)
{
    struct watch *watch = (struct watch *)fs;
    if (call->op == FS_MAP && watch->refuses_maps)
        return -ENOMEM;
    int64_t result = fs_system()->call(fs_system(), call);
    watch->maps += call->op == FS_MAP && result == 0;
    watch->bytes_read += call->op == FS_READ ? call->size : 0;
    if (call->op == FS_MAP && watch->cut_when_mapped)
        require(truncate(watch->cut_when_mapped, SEGMENT) == 0);
    return result;
}

static void watch_files(struct watch *watch)
{
    struct rlimit limit;
    cr_assert_eq(getrlimit(RLIMIT_MEMLOCK, &limit), 0);
    if (limit.rlim_cur < 4 * MIB)
        cr_skip_test("too little memory may be locked");
    watch->fs.call = call_watched;
    scratch_context()->fs = &watch->fs;
}

Test(held_log, holds_a_plain_stream_if_it_may_and_else_copies_it)
{
    struct watch watch = {0};
    watch_files(&watch);
    struct history history = history_of(&forms[STREAM], 3 * SEGMENT);
    expect_read_back(&history, copy_all(&history));
    cr_expect_eq(watch.maps, 1);
    cr_expect_lt(watch.bytes_read, SEGMENT);

    watch.refuses_maps = true;
    history = history_of(&forms[STREAM], 3 * SEGMENT);
    expect_read_back(&history, copy_all(&history));
    cr_expect_gt(watch.bytes_read, 3 * SEGMENT);
}

Test(held_log, holds_no_more_than_its_share_and_spools_the_runs_of_held_logs_too)
{
    enum { LOGS = 8 };
    struct watch watch = {0};
    watch_files(&watch);
    scratch_context()->memory = 4 * MIB;
    struct history history = history_new(&forms[STREAM], CIPHER_CBC);
    struct reading reading = reading_new(NULL);
    for (int i = 0; i < LOGS; i++) {
        char name[] = {(char)('a' + i), '\0'};
        size_t from = history.data.count;
        add_checkpoint(&history);
        add_traffic(&history, SEGMENT);
        cr_assert(add_log(&reading, copy_part(&history, name, from, history.data.count), 0), "%s",
                  reading.err.text);
    }
    cr_expect_eq(watch.maps, 2);
    cr_expect_gt(scratch_context()->spool->size, 0);
    expect_pieces(&reading, &history);
    reading_free(&reading);
    history_free(&history);
}

Test(held_log, a_held_log_that_cannot_be_read_is_an_error_and_no_signal)
{
    struct watch watch = {0};
    watch_files(&watch);
    struct history history = history_of(&forms[STREAM], 3 * SEGMENT);
    struct made_log log = copy_all(&history);
    struct reading reading = reading_new(NULL);
    watch.cut_when_mapped = log.path;
    cr_assert_not(add_log(&reading, log, 0));
    cr_expect_eq(reading.err.code, CODE_IO, "%s", reading.err.text);
    reading_free(&reading);
    history_free(&history);
}

Test(held_log, is_not_read_beyond_its_end_if_it_was_longer_when_its_header_was_read)
{
    struct watch watch = {0};
    watch_files(&watch);
    struct history history = history_of(&forms[STREAM], 3 * SEGMENT);
    struct made_log log = copy_all(&history);
    struct reading reading = reading_new(NULL);
    struct source source;
    struct log_header header;
    cr_assert(source_open_file(&source, &watch.fs, log.path, FILE_READ, &reading.err));
    cr_assert(log_read_header(&source, &header, &reading.err));

    source.size = SEGMENT;
    struct log_input input = {&source, &header, log.last_lsn, 0};
    cr_assert_not(redo_index_add(reading.index, &input, NULL, &reading.summary, &reading.err));
    cr_expect(strstr(reading.err.text, " of 262144"), "%s", reading.err.text);
    source_close(&source);
    reading_free(&reading);
    history_free(&history);
}
