/* What guards an unfinished run, and what a run checks before it begins. */
#include <criterion/criterion.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>

#include "helpers/command.h"
#include "helpers/scratch.h"
#include "helpers/sim_disk.h"
#include "support/bytes.h"
#include "support/crc.h"
#include "support/path.h"

#define KEYS " --key-file @keys.txt"
#define CHAIN " @base @inc1 @inc2" KEYS
#define JOURNAL "base/.xbprepare/journal"

TestSuite(crash_journal, .fini = scratch_remove);

static void expect(const struct fs *fs, const char *folder, const char *line, int status,
                   const char *code)
{
    struct command run = command_run(fs, folder, "%s", line);
    cr_expect(run.status == status && (!code || command_finding(&run, "error", code, NULL)),
              "expected exit %d with %s, but %s", status, code ? code : "no error", run.summary);
    command_free(&run);
}

static void expect_refusal(const char *folder, const char *line, int status, const char *code)
{
    struct digest before = tree_digest(folder);
    expect(fs_system(), folder, line, status, code);
    cr_expect(digest_equal(before, tree_digest(folder)), "`%s` changed the files", line);
}

/* The real file system, with something done at the first rename of a tablespace file. */
struct trap {
    struct fs fs;
    const char *folder;
    int64_t (*spring)(const char *folder);
    atomic_bool sprung;
};

static int64_t call_trap(const struct fs *fs, const struct fs_call *call)
{
    struct trap *trap = (struct trap *)fs;
    int64_t result = 0;
    if (call->op == FS_RENAME && ends_with(call->path, ".ibd") &&
        !atomic_exchange(&trap->sprung, true))
        result = trap->spring(trap->folder);
    return result < 0 ? result : fs_system()->call(fs_system(), call);
}

static int64_t fail(const char *folder)
{
    (void)folder;
    return -EIO;
}

static const char *unfinished_chain(void)
{
    struct trap trap = {{call_trap}, scratch_copy_fixture("10.11/small"), fail, false};
    expect(&trap.fs, trap.folder, "apply" CHAIN, STATUS_SURROUNDINGS, "io");
    return trap.folder;
}

static int64_t start_others(const char *folder)
{
    expect(fs_system(), folder, "apply" CHAIN, STATUS_SURROUNDINGS, "locked");
    expect(fs_system(), folder, "repair" CHAIN, STATUS_SURROUNDINGS, "locked");
    expect(fs_system(), folder, "apply --output @out" CHAIN, STATUS_SURROUNDINGS, "locked");
    return 0;
}

Test(crash_journal, a_second_run_at_the_same_time_is_refused)
{
    struct trap trap = {{call_trap}, scratch_copy_fixture("10.11/small"), start_others, false};
    expect(&trap.fs, trap.folder, "apply --threads 1" CHAIN, STATUS_GOOD, NULL);
    cr_expect(trap.sprung);
    expect(fs_system(), trap.folder, "verify @base" KEYS, STATUS_GOOD, NULL);
}

Test(crash_journal, every_other_command_says_that_the_run_is_unfinished)
{
    const char *folder = unfinished_chain();
    expect_refusal(folder, "verify @base" KEYS, STATUS_DAMAGED, "unfinished");
    expect_refusal(folder, "verify" CHAIN, STATUS_DAMAGED, "unfinished");
    expect_refusal(folder, "repair" CHAIN, STATUS_DAMAGED, "unfinished");
    expect_refusal(folder, "apply --output @out" CHAIN, STATUS_DAMAGED, "unfinished");
    expect_refusal(folder, "restore --datadir @out" CHAIN, STATUS_DAMAGED, "unfinished");

    struct command run = command_run(fs_system(), folder, "inspect @base");
    cr_expect(command_finding(&run, NULL, "unfinished", NULL), "%s", run.summary);
    command_free(&run);
}

Test(crash_journal, a_rerun_with_another_chain_is_refused_and_names_the_first)
{
    const char *folder = unfinished_chain();
    tree_copy(scratch_text("%s/inc2", fixture_path("11.8/small")),
              scratch_text("%s/foreign", folder));
    expect_refusal(folder, "apply @base" KEYS, STATUS_DAMAGED, "other-chain");
    expect_refusal(folder, "apply @base @inc1 @foreign" KEYS, STATUS_DAMAGED, "other-chain");
    expect_refusal(folder, "apply @base @inc1 @inc2 @foreign" KEYS, STATUS_DAMAGED, "other-chain");

    struct command run = command_run(fs_system(), folder, "apply @base @inc1" KEYS);
    cr_expect(command_finding(&run, "error", "other-chain", NULL) &&
                  strstr(run.summary, scratch_text("%s/inc2", folder)),
              "%s", run.summary);
    command_free(&run);
    expect(fs_system(), folder, "apply" CHAIN, STATUS_GOOD, NULL);
}

Test(crash_journal, a_rerun_finds_the_same_sets_under_other_names)
{
    const char *clean = scratch_copy_fixture("10.11/small");
    expect(fs_system(), clean, "apply" CHAIN, STATUS_GOOD, NULL);

    const char *folder = unfinished_chain();
    const char *names[] = {"base", "inc1", "inc2"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        cr_assert_eq(
            rename(scratch_text("%s/%s", folder, names[i]), scratch_text("%s/moved%zu", folder, i)),
            0);
    expect(fs_system(), folder, "apply @moved0 @moved2 @moved1" KEYS, STATUS_GOOD, NULL);
    cr_expect(digest_equal(tree_digest(scratch_text("%s/base", clean)),
                           tree_digest(scratch_text("%s/moved0", folder))));
}

/* The rerun checks nothing again, so what it copies must still be what the first run checked. */
Test(crash_journal, a_rerun_does_not_take_pages_that_were_damaged_meanwhile)
{
    const char *folder = unfinished_chain();
    const char *delta = scratch_text("%s/inc1/shop/busy.ibd.delta", folder);
    for (int round = 0; round < 2; round++) {
        for (uint64_t at = 16384 + 900; at < disk_size(delta); at += 16384)
            disk_flip(delta, at);
        struct command run = command_run(fs_system(), folder, "apply" CHAIN);
        cr_expect_eq(run.status == STATUS_GOOD, round == 1, "%s", run.summary);
        command_free(&run);
    }
    expect(fs_system(), folder, "verify @base" KEYS, STATUS_GOOD, NULL);
}

/* The vendor's prepare refuses an unfinished base, but only after it has moved the incremental's
 * .new over the base's file of that name, which here is a table that lives on. */
Test(crash_journal, a_rerun_notices_a_file_that_the_vendors_prepare_has_replaced)
{
    struct trap trap = {{call_trap}, scratch_copy_fixture("10.11/optimize_during"), fail, false};
    const char *line = "apply @base @inc1" KEYS;
    expect(&trap.fs, trap.folder, line, STATUS_SURROUNDINGS, "io");
    cr_assert_eq(rename(scratch_text("%s/inc1/shop/t.new", trap.folder),
                        scratch_text("%s/base/shop/t.ibd", trap.folder)),
                 0);
    struct command run = command_run(fs_system(), trap.folder, "%s", line);
    cr_expect_neq(run.status, STATUS_GOOD, "%s", run.summary);
    command_free(&run);
}

Test(crash_journal, a_damaged_or_newer_journal_is_refused)
{
    enum { AT_VERSION = 8, PLACES = 16 };
    const char *folder = unfinished_chain();
    const char *path = scratch_text("%s/" JOURNAL, folder);
    size_t size;
    uint8_t *good = disk_read(path, &size);

    for (size_t i = 0; i <= PLACES; i++) {
        disk_flip(path, (size - 1) * i / PLACES);
        expect(fs_system(), folder, "apply" CHAIN, STATUS_DAMAGED, "journal-damaged");
        disk_write(path, good, size);
    }
    disk_cut(path, size / 2);
    expect_refusal(folder, "apply" CHAIN, STATUS_DAMAGED, "journal-damaged");
    good[AT_VERSION]++;
    disk_write(path, good, size);
    expect_refusal(folder, "apply" CHAIN, STATUS_DAMAGED, "journal-damaged");
    good[AT_VERSION]--;
    disk_write(path, good, size);
    expect(fs_system(), folder, "apply" CHAIN, STATUS_GOOD, NULL);
}

Test(crash_journal, without_its_journal_an_unfinished_base_is_never_taken_for_a_good_one)
{
    const char *folder = unfinished_chain();
    tree_remove(scratch_text("%s/base/.xbprepare", folder));
    expect_refusal(folder, "apply" CHAIN, STATUS_DAMAGED, NULL);
    expect_refusal(folder, "verify @base" KEYS, STATUS_DAMAGED, "unfinished");
}

/* A journal as the first release wrote it, with each kind of step. Never change these bytes: a run
 * that an upgrade interrupts must still be finished. */
static const uint8_t version_1[] =
    "XBPLAN\r\n\1\0\0\0"
    "CRC."
    "LENGTH.."
    "{\"command\":\"apply\",\"lsn\":77}\0"
    "\1\0\0\0"
    "inc2\0"
    "9d7d68eda72e0824\0"
    "\x08\0\0\0\0\0\0\0"
    "\2never\0done-again\0"
    "\0"
    "\1made\0"
    "\2.xbprepare/staged/1\0made/file\0"
    "\3made/file\0\x10\0\0\0\0\0\0\0"
    "\4made/file\0\0SUM.\3\0\0\0"
    "\xFF\xFF\xFF\xFF.xbprepare/staged/2\0\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\2\0\0\0"
    "\xFE\xFF\xFF\xFF\0\0\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0\2\0\0\0"
    "\0\0\0\0shop/a.ibd.delta\0\0\0\0\0\0\0\0\0\4\0\0\0\0\0\0\0\4\0\0\0"
    "\5old/file\0"
    "\6old\0";

Test(crash_journal, a_journal_of_format_version_1_is_finished)
{
    enum { AT_CHECKSUM = 12, AT_LENGTH = 16, LENGTH = (sizeof version_1 - 1 + 7) / 8 * 8 };
    uint8_t bytes[LENGTH + 8] = {0};
    memcpy(bytes, version_1, sizeof version_1 - 1);
    put_le32(memmem(bytes, LENGTH, "SUM.", 4), crc32c(0, "bc\0\0XTRA", 8));
    put_le64(bytes + AT_LENGTH, LENGTH);
    put_le32(bytes + AT_CHECKSUM, crc32c(0, bytes + AT_LENGTH, LENGTH - AT_LENGTH));
    put_le32(bytes + LENGTH, 1); /* the first phase is done */
    put_le32(bytes + LENGTH + 4, crc32c(0, bytes + LENGTH, 4));

    const char *folder = scratch_copy_fixture("10.11/small");
    disk_write(scratch_text("%s/" JOURNAL, folder), bytes, sizeof bytes);
    disk_write_text(scratch_text("%s/base/.xbprepare/staged/1", folder), "0123456789");
    disk_write_text(scratch_text("%s/base/.xbprepare/staged/2", folder), "abcd");
    disk_write_text(scratch_text("%s/base/old/file", folder), "old");
    disk_write_text(scratch_text("%s/base/never", folder), "stays");

    expect(fs_system(), folder, "apply @base @inc2", STATUS_GOOD, NULL);
    size_t size;
    const uint8_t *made = disk_read(scratch_text("%s/base/made/file", folder), &size);
    cr_assert_eq(size, 16);
    cr_expect_arr_eq(made, "bc\0\0XTRA89\0\0\0\0\0\0", size);
    cr_expect(disk_exists(scratch_text("%s/base/never", folder)));
    cr_expect_not(disk_exists(scratch_text("%s/base/old", folder)));
    cr_expect_not(disk_exists(scratch_text("%s/base/.xbprepare", folder)));
}

static bool has_change(const struct sim_disk *disk, const char *start)
{
    vec_each (change, &disk->changes)
        if (starts_with(change->text, start))
            return true;
    return false;
}

/* The crash test is worth little unless its chain takes the ways in which data could be lost. */
Test(crash_journal, the_chain_has_a_swap_a_new_file_and_redo_on_base_pages)
{
    enum { PAGE = 16384, CHANGED_BY_LOG = 16 };
    struct sim_tree *origin = sim_tree_load(fixture_path("10.11/small"));
    struct sim_disk *disk = sim_disk_new(origin);
    expect(&disk->fs, SIM_ROOT, "apply" CHAIN, STATUS_GOOD, NULL);

    const struct sim_tree *result = disk->now;
    cr_expect_eq(sim_tree_find(origin, "base/shop/a.ibd"),
                 sim_tree_find(result, "base/shop/b.ibd"));
    cr_expect_eq(sim_tree_find(origin, "base/shop/b.ibd"),
                 sim_tree_find(result, "base/shop/a.ibd"));
    cr_expect_neq(sim_tree_find(origin, "inc2/shop/rebuilt.new"), SIM_NONE);
    cr_expect_neq(sim_tree_find(origin, "base/shop/rebuilt.ibd"),
                  sim_tree_find(result, "base/shop/rebuilt.ibd"));

    /* The page is in no delta, and is overwritten in the only file that has it. */
    uint32_t busy = sim_tree_find(origin, "base/shop/busy.ibd");
    uint8_t before[PAGE], after[PAGE];
    cr_assert_eq(busy, sim_tree_find(result, "base/shop/busy.ibd"));
    cr_expect(has_change(disk, "write /base/shop/busy.ibd"));
    sim_tree_read(origin, busy, before, PAGE, CHANGED_BY_LOG * PAGE);
    sim_tree_read(result, busy, after, PAGE, CHANGED_BY_LOG * PAGE);
    cr_expect_arr_neq(before, after, PAGE);
    sim_disk_free(disk);
    sim_tree_free(origin);
}

Test(crash_journal, no_clear_row_of_an_encrypted_table_and_no_key_is_ever_written)
{
    static const char row[] = "CANARY-IN-CLEAR";
    static const char *const lines[] = {"apply --keep-displaced", "apply --output @out",
                                        "restore --datadir @out"};
    static const char *const fixtures[] = {"10.5/small", "10.11/small", "11.8/small"};
    uint8_t key[16];
    memset(key, 0xA1, sizeof key);

    for (size_t i = 0; i < COUNT_OF(fixtures); i++) {
        /* The rows do pass through the program: the log has them in clear. */
        size_t size;
        const uint8_t *log =
            disk_read(scratch_text("%s/inc2/ib_logfile0", fixture_path(fixtures[i])), &size);
        cr_assert(memmem(log, size, row, strlen(row)));

        struct sim_tree *origin = sim_tree_load(fixture_path(fixtures[i]));
        for (size_t k = 0; k < COUNT_OF(lines); k++) {
            struct sim_disk *disk = sim_disk_new(origin);
            expect(&disk->fs, SIM_ROOT, scratch_text("%s" CHAIN, lines[k]), STATUS_GOOD, NULL);
            const struct sim_change *leak = sim_find_written(disk, row, strlen(row));
            leak = leak ? leak : sim_find_written(disk, key, sizeof key);
            leak = leak ? leak : sim_find_written(disk, "a1a1a1a1a1a1a1a1", sizeof key);
            cr_expect_null(leak, "%s, %s: %s", fixtures[i], lines[k], leak ? leak->text : "");
            cr_expect(sim_find_written(disk, "infimum", strlen("infimum")));
            sim_disk_free(disk);
        }
        sim_tree_free(origin);
    }
}

Test(crash_journal, too_little_room_is_noticed_before_anything_changes)
{
    static const char *const lines[] = {"apply", "apply --output @out", "restore --datadir @out"};
    struct sim_tree *origin = sim_tree_load(fixture_path("10.11/small"));
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct sim_disk *disk = sim_disk_new(origin);
        disk->free_space = 100 * KIB;
        expect(&disk->fs, SIM_ROOT, scratch_text("%s" CHAIN, lines[i]), STATUS_SURROUNDINGS,
               "no-space");
        struct sim_difference difference = sim_tree_compare(origin, disk->now, "", NULL);
        cr_expect_str_empty(difference.text, "%s: %s", lines[i], difference.text);
        sim_disk_free(disk);
    }
    sim_tree_free(origin);
}

Test(crash_journal, verify_and_a_dry_run_make_no_call_that_changes_the_disk)
{
    static const char *const lines[] = {"verify", "inspect", "apply --dry-run",
                                        "restore --dry-run --datadir @out"};
    struct sim_tree *origin = sim_tree_load(fixture_path("10.11/small"));
    struct sim_disk *disk = sim_disk_new(origin);
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        expect(&disk->fs, SIM_ROOT, scratch_text("%s" CHAIN, lines[i]), STATUS_GOOD, NULL);
        cr_assert_eq(disk->calls, 0, "%s", lines[i]);
    }
    sim_disk_free(disk);
    sim_tree_free(origin);
}
