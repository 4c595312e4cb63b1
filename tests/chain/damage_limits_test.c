/* Sizes and counts that no real backup has are refused at once, without filling memory or disk. */
#include <criterion/criterion.h>
#include <sys/resource.h>

#include "helpers/command.h"
#include "helpers/harm.h"
#include "helpers/scratch.h"
#include "support/bytes.h"

#define WORDS " @base @inc1 @inc2 --key-file @keys.txt --use-memory 64M"

TestSuite(limits, .fini = scratch_remove);

/* The files are huge and sparse. Reading one through, or building on its size, would break these.
 */
static void expect_quick_refusal(const char *folder, const char *what, const char *code)
{
    enum { SECONDS_MAX = 10, MEMORY_MAX_KIB = 1 << 20 };
    const char *commands[] = {"verify", "apply", "apply --output @out"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct rusage before, after;
        getrusage(RUSAGE_SELF, &before);
        struct command run = command_run(fs_system(), folder, "%s" WORDS, commands[i]);
        getrusage(RUSAGE_SELF, &after);
        cr_expect(run.status != STATUS_GOOD && command_finding(&run, "error", code, NULL),
                  "%s: expected %s, but %s", what, code ? code : "an error", run.summary);
        cr_expect_null(command_finding(&run, NULL, "no-memory", NULL), "%s: %s", what, run.summary);
        cr_expect_lt(after.ru_utime.tv_sec + after.ru_stime.tv_sec - before.ru_utime.tv_sec -
                         before.ru_stime.tv_sec,
                     SECONDS_MAX, "%s: %s", what, run.summary);
        cr_expect_lt(after.ru_maxrss, MEMORY_MAX_KIB, "%s: %s", what, run.summary);
        command_free(&run);
    }
}

static void expect_too_long(const char *file, uint64_t size, const char *code)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    disk_cut(scratch_text("%s/%s", folder, file), size);
    expect_quick_refusal(folder, file, code);
    tree_remove(folder);
}

Test(limits, a_huge_text_file_is_refused)
{
    const char *files[] = {"inc1/xtrabackup_checkpoints", "inc1/xtrabackup_info",
                           "base/backup-my.cnf", "inc1/shop/a.ren", "inc1/shop/a.ibd.meta"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        expect_too_long(files[i], 100 * GIB, "limit");
    expect_too_long("keys.txt", 100 * GIB, NULL);
    expect_too_long("inc2/aria_log_control", 100 * GIB, "aria-log");
}

Test(limits, a_huge_delta_is_refused)
{
    expect_too_long("inc1/shop/busy.ibd.delta", 1024 * GIB, "delta-damaged");
}

static void expect_refusal_of(const char *what, const struct harm *harms, size_t count,
                              const char *code)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    harm_all(folder, harms, count);
    expect_quick_refusal(folder, what, code);
}

Test(limits, a_huge_size_in_a_sound_page_is_refused)
{
    enum { AT_SIZE = 46 };
    const struct harm harms[] = {PUT("base/shop/untouched.ibd", AT_SIZE, 0xFFFFFFF0),
                                 SEAL("base/shop/untouched.ibd", 0)};
    expect_refusal_of("a table of 64 TiB", harms, COUNT_OF(harms), NULL);
}

Test(limits, a_huge_lsn_is_refused)
{
    const struct harm harm = EDIT("inc2/xtrabackup_checkpoints", "1739313", "18446744073709551615");
    expect_refusal_of("the last LSN of all", &harm, 1, "redo-cut");
}

Test(limits, a_long_name_in_a_marker_is_refused)
{
    const struct harm harm = WRITE("inc1/shop/a.ren", scratch_text("shop/%05000d", 0));
    expect_refusal_of("a name of 5,000 bytes", &harm, 1, NULL);
}

Test(limits, a_thousand_system_files_are_refused)
{
    const char *list = "=ibdata1:3M";
    for (int i = 2; i <= 1000; i++)
        list = scratch_text("%s;ibdata%d:3M", list, i);
    const struct harm harm = EDIT("base/backup-my.cnf", "=ibdata1:3M", list);
    expect_refusal_of("1,000 system files", &harm, 1, "config");
}
