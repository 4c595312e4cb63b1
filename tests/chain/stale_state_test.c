/* What is in .xbprepare holds only for the files that it was made for, and a run notices when
 * something else changes its files. */
#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "helpers/command.h"
#include "helpers/scratch.h"
#include "support/path.h"

#define KEYS " --threads 1 --key-file @keys.txt"
#define CHAIN " @base @inc1 @inc2" KEYS
#define SMALL "10.11/small"

enum { PAGE = 16384 };

TestSuite(stale_state, .fini = scratch_remove);

static void expect(const char *folder, const char *line, int status, const char *code)
{
    struct command run = command_run(fs_system(), folder, "%s", line);
    cr_assert(run.status == status && (!code || command_finding(&run, NULL, code, NULL)),
              "expected exit %d with %s, but %s", status, code ? code : "no error", run.summary);
    command_free(&run);
}

static const char *in(const char *folder, const char *name)
{
    return scratch_text("%s/%s", folder, name);
}

static struct digest clean_result(void)
{
    const char *clean = scratch_copy_fixture(SMALL);
    expect(clean, "apply" CHAIN, STATUS_GOOD, NULL);
    return tree_digest(in(clean, "base"));
}

/* The real file system, where something happens before the `at`th call of one kind. */
struct trap {
    struct fs fs;
    enum fs_op op;
    unsigned at;
    const char *folder;
    void (*spring)(const char *folder); /* if NULL, that call and all later ones fail */
    unsigned calls;
};

static int64_t call_trap(const struct fs *fs, const struct fs_call *call)
{
    struct trap *trap = (struct trap *)fs;
    if (call->op == trap->op && ++trap->calls == trap->at && trap->spring)
        trap->spring(trap->folder);
    if (!trap->spring && trap->calls >= trap->at && call->op >= FS_CREATE)
        return -EIO;
    return fs_system()->call(fs_system(), call);
}

static int run_trapped(struct trap *trap, const char *line)
{
    trap->fs.call = call_trap;
    struct command run = command_run(&trap->fs, trap->folder, "%s", line);
    command_free(&run);
    return run.status;
}

/* False if the run has fewer renames. The first stores the journal. */
static bool stop_at_rename(const char *folder, const char *line, unsigned at)
{
    return run_trapped(&(struct trap){.op = FS_RENAME, .at = at, .folder = folder}, line);
}

/* Stops a run in its last phase, when all pages are written. */
static const char *nearly_applied(void)
{
    struct trap counting = {.op = FS_RENAME, .at = UINT_MAX, .folder = scratch_copy_fixture(SMALL)};
    cr_assert_eq(run_trapped(&counting, "apply" CHAIN), STATUS_GOOD);
    const char *folder = scratch_copy_fixture(SMALL);
    cr_assert(stop_at_rename(folder, "apply" CHAIN, counting.calls - 1));
    return folder;
}

static void copy_back(const char *folder, const char *name)
{
    tree_copy(in(fixture_path(SMALL), name), in(folder, name));
}

Test(stale_state, a_whole_copy_over_an_interrupted_apply_starts_it_again)
{
    struct digest clean = clean_result();
    unsigned at = 3;
    for (const char *folder;
         stop_at_rename(folder = scratch_copy_fixture(SMALL), "apply" CHAIN, at); at += 3) {
        if (at % 2) { /* as rsync --delete does if it is told to spare our folder */
            cr_assert_eq(rename(in(folder, "base/.xbprepare"), in(folder, "state")), 0);
            tree_remove(in(folder, "base"));
            copy_back(folder, "base");
            cr_assert_eq(rename(in(folder, "state"), in(folder, "base/.xbprepare")), 0);
        }
        copy_back(folder, "base");
        expect(folder, "apply" CHAIN, STATUS_GOOD, "state-dropped");
        cr_assert(digest_equal(clean, tree_digest(in(folder, "base"))), "rename %u", at);
        tree_remove(folder);
    }
    cr_expect_gt(at, 12);
}

Test(stale_state, part_of_a_copy_is_refused_and_nothing_is_changed)
{
    static const char *const names[] = {"base/shop/busy.ibd",
                                        "base/shop/a.ibd",
                                        "base/shop/rebuilt.ibd",
                                        "base/shop/dropped.ibd",
                                        "base/shop/myisam.MYD",
                                        "base/ibdata1",
                                        "base/shop"};
    const char *stopped = nearly_applied();
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *folder = scratch_path("copy");
        tree_copy(stopped, folder);
        copy_back(folder, names[i]);
        struct digest before = tree_digest(folder);
        expect(folder, "apply" CHAIN, STATUS_DAMAGED, "base-changed");
        cr_expect(digest_equal(before, tree_digest(folder)), "%s", names[i]);
        tree_remove(folder);
    }
}

/* A large file makes the journal keep samples only, which may miss every page that was written. */
Test(stale_state, in_a_large_base_one_table_that_is_not_copied_is_noticed)
{
    const char *folder = scratch_copy_fixture(SMALL);
    disk_write_text(in(folder, "base/binlog.000001"), "");
    cr_assert_eq(truncate(in(folder, "base/binlog.000001"), 20 * (off_t)1e9), 0);
    cr_assert(
        run_trapped(&(struct trap){.op = FS_REMOVE, .at = 1, .folder = folder}, "apply" CHAIN));
    tree_copy(in(folder, "base/shop/busy.ibd"), in(folder, "written"));

    copy_back(folder, "base/shop/busy.ibd");
    expect(folder, "apply" CHAIN, STATUS_DAMAGED, "base-changed");
    copy_back(folder, "base");
    tree_copy(in(folder, "written"), in(folder, "base/shop/busy.ibd"));
    expect(folder, "apply" CHAIN, STATUS_DAMAGED, "base-changed");
}

Test(stale_state, another_backup_over_an_interrupted_apply_is_refused)
{
    const char *folder = nearly_applied();
    tree_copy(in(fixture_path("10.11/oddity"), "base"), in(folder, "base"));
    expect(folder, "apply" CHAIN, STATUS_DAMAGED, "base-changed");
}

Test(stale_state, a_journal_of_version_1_is_not_finished_on_a_copy_of_the_backup)
{
    const char *folder = scratch_copy_fixture(SMALL);
    tree_remove(in(folder, "base"));
    tree_copy(in(fixture_path("released/interrupted"), "base"), in(folder, "base"));
    copy_back(folder, "base");
    expect(folder, "apply" CHAIN, STATUS_DAMAGED, "base-changed");
}

Test(stale_state, a_whole_copy_over_an_interrupted_repair_starts_it_again)
{
    const char *line = "repair --donor @donor" CHAIN;
    const char *folder = scratch_copy_fixture(SMALL);
    tree_copy(in(folder, "base"), in(folder, "donor"));
    disk_flip(in(folder, "base/shop/untouched.ibd"), 3 * PAGE + 5000);
    tree_copy(in(folder, "base"), in(folder, "broken"));
    cr_assert(stop_at_rename(folder, line, 5));
    tree_copy(in(folder, "broken"), in(folder, "base"));
    expect(folder, line, STATUS_GOOD, "state-dropped");
    expect(folder, "repair --undo" CHAIN, STATUS_GOOD, NULL);
    cr_expect(digest_equal(tree_digest(in(folder, "broken")), tree_digest(in(folder, "base"))));
}

/* Files that change under a run */

static void flip_idle_table(const char *folder)
{
    disk_flip(in(folder, "base/shop/untouched.ibd"), 7 * PAGE + 900);
}

static void cut_patched_table(const char *folder)
{
    disk_cut(in(folder, "base/shop/busy.ibd"), 4 * PAGE);
}

static void put_back_patched_table(const char *folder)
{
    copy_back(folder, "base/shop/busy.ibd");
}

static void remove_definition(const char *folder)
{
    tree_remove(in(folder, "base/shop/untouched.frm"));
}

static void flip_staged(const char *folder, const char *pattern)
{
    glob_t found;
    if (glob(in(folder, pattern), 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (disk_size(found.gl_pathv[i]) > 100)
            disk_flip(found.gl_pathv[i], 100);
        /* The clock may not have moved since the file was written. */
        cr_assert_eq(utimensat(AT_FDCWD, found.gl_pathv[i], (struct timespec[2]){0}, 0), 0);
    }
    globfree(&found);
}

static void flip_staged_tables(const char *folder)
{
    flip_staged(folder, "base/.xbprepare/staged/space-*");
}

static void flip_staged_files(const char *folder)
{
    flip_staged(folder, "base/.xbprepare/staged/file-*");
}

static void remove_staged(const char *folder)
{
    tree_remove(in(folder, "base/.xbprepare/staged"));
}

static void (*const harms[])(const char *folder) = {flip_idle_table,   cut_patched_table,
                                                    remove_definition, flip_staged_tables,
                                                    flip_staged_files, remove_staged};

Test(stale_state, a_file_that_changes_under_an_apply_never_ends_in_exit_0)
{
    struct trap counting = {.op = FS_CREATE, .at = UINT_MAX, .folder = scratch_copy_fixture(SMALL)};
    cr_assert_eq(run_trapped(&counting, "apply" CHAIN), STATUS_GOOD);
    /* After the check but before the journal, as the journal is stored, and behind the fence. */
    const struct trap moments[] = {{.op = FS_CREATE, .at = counting.calls - 2},
                                   {.op = FS_RENAME, .at = 1},
                                   {.op = FS_RENAME, .at = 4}};
    for (size_t i = 0; i < sizeof harms / sizeof *harms; i++) {
        for (size_t k = 0; k < sizeof moments / sizeof *moments; k++) {
            struct trap trap = moments[k];
            trap.folder = scratch_copy_fixture(SMALL);
            trap.spring = harms[i];
            cr_expect_neq(run_trapped(&trap, "apply" CHAIN), STATUS_GOOD, "harm %zu at %zu", i, k);
            cr_expect_geq(trap.calls, trap.at);
            tree_remove(trap.folder);
        }
    }
}

Test(stale_state, an_input_that_changes_under_a_copy_never_ends_in_exit_0)
{
    static const char *const lines[] = {"restore --datadir @out" CHAIN,
                                        "apply --output @out" CHAIN};
    void (*const springs[])(const char *) = {flip_idle_table, cut_patched_table, remove_definition};
    for (size_t i = 0; i < sizeof springs / sizeof *springs; i++) {
        struct trap trap = {
            .op = FS_CREATE, .at = 40, .folder = scratch_copy_fixture(SMALL), .spring = springs[i]};
        cr_expect_eq(run_trapped(&trap, lines[i % 2]), STATUS_SURROUNDINGS, "harm %zu", i);
        tree_remove(trap.folder);
    }
}

Test(stale_state, a_table_that_is_put_back_after_its_pages_were_written_is_noticed)
{
    struct trap trap = {.op = FS_REMOVE,
                        .at = 1,
                        .folder = scratch_copy_fixture(SMALL),
                        .spring = put_back_patched_table};
    cr_expect_eq(run_trapped(&trap, "apply" CHAIN), STATUS_DAMAGED);
}

Test(stale_state, a_file_that_changes_before_the_rerun_never_ends_in_exit_0)
{
    for (size_t i = 0; i < sizeof harms / sizeof *harms; i++) {
        const char *folder = scratch_copy_fixture(SMALL);
        cr_assert(stop_at_rename(folder, "apply" CHAIN, 5));
        harms[i](folder);
        expect(folder, "apply" CHAIN, STATUS_DAMAGED, "base-changed");
        tree_remove(folder);
    }
}

Test(stale_state, a_half_applied_base_that_is_copied_whole_is_finished)
{
    const char *folder = scratch_path("copy");
    tree_copy(nearly_applied(), folder);
    disk_write_text(in(folder, "base/apply.log"), "the output of the first run");
    expect(folder, "apply" CHAIN, STATUS_GOOD, NULL);
    tree_remove(in(folder, "base/apply.log"));
    cr_expect(digest_equal(clean_result(), tree_digest(in(folder, "base"))));
}

/* Hard links */

/* As `cp -al base snapshot` does, but into one folder. */
static struct digest link_snapshot(const char *folder)
{
    static const char *const patterns[] = {"base/*", "base/*/*", "base/.xbprepare/*",
                                           "base/.xbprepare/*/*"};
    disk_write_text(in(folder, "snapshot/name"), "");
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        glob_t found = {0};
        glob(in(folder, patterns[i]), GLOB_MARK, NULL, &found);
        for (size_t k = 0; k < found.gl_pathc; k++)
            cr_assert(ends_with(found.gl_pathv[k], "/") ||
                      !link(found.gl_pathv[k], scratch_text("%s/snapshot/%zu-%zu", folder, i, k)));
        globfree(&found);
    }
    return tree_digest(in(folder, "snapshot"));
}

static void expect_snapshot_stays(const char *folder, const char *line)
{
    struct digest before = link_snapshot(folder);
    expect(folder, line, STATUS_GOOD, NULL);
    cr_expect(digest_equal(before, tree_digest(in(folder, "snapshot"))), "%s", line);
    tree_remove(in(folder, "snapshot"));
}

Test(stale_state, a_repair_and_its_undo_write_through_no_hard_link)
{
    const char *folder = scratch_copy_fixture(SMALL);
    tree_copy(in(folder, "base"), in(folder, "donor"));
    flip_idle_table(folder);
    disk_cut(in(folder, "base/shop/b.ibd"), 3 * PAGE + 100);
    struct digest broken = tree_digest(in(folder, "base"));
    expect_snapshot_stays(folder, "repair --donor @donor" CHAIN);
    expect_snapshot_stays(folder, "repair --undo" CHAIN);
    cr_expect(digest_equal(broken, tree_digest(in(folder, "base"))));
}

Test(stale_state, a_rerun_writes_through_no_hard_link)
{
    const char *folder = scratch_copy_fixture(SMALL);
    cr_assert(stop_at_rename(folder, "apply" CHAIN, 5));
    expect_snapshot_stays(folder, "apply" CHAIN);
    cr_expect(digest_equal(clean_result(), tree_digest(in(folder, "base"))));
}

/* The server writes to the files next, so they must not be the snapshot's. */
Test(stale_state, a_moving_restore_gives_the_server_no_file_of_a_snapshot)
{
    const char *folder = scratch_copy_fixture(SMALL);
    struct digest before = link_snapshot(folder);
    expect(folder, "restore --move --datadir @out" CHAIN, STATUS_GOOD, NULL);
    disk_flip(in(folder, "out/shop/untouched.ibd"), 900);
    disk_flip(in(folder, "out/shop/untouched.frm"), 9);
    cr_expect(digest_equal(before, tree_digest(in(folder, "snapshot"))));
}

/* Lists of accepted faults */

Test(stale_state, a_list_of_oddities_does_not_outlive_its_base)
{
    const char *folder = scratch_copy_fixture(SMALL);
    disk_write_text(in(folder, "base/.xbprepare/oddities"),
                    "# xbprepare oddities, format 1\nshop/untouched.ibd\n");
    expect(folder, "apply" CHAIN, STATUS_GOOD, NULL);
    tree_remove(in(folder, "base/shop/untouched.ibd"));
    expect(folder, "verify @base" KEYS, STATUS_DAMAGED, "file-missing");
}
