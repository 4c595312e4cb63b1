/* Mounts that are no local disk. crash_test.c stops and fails runs on one at every call. */
#include <criterion/criterion.h>
#include <errno.h>
#include <stdio.h>

#include "helpers/command.h"
#include "helpers/scratch.h"
#include "helpers/sim_disk.h"
#include "support/path.h"

#define CHAIN " @base @inc1 @inc2 --key-file @keys.txt --threads 1"

static struct {
    struct sim_tree *origin;
    struct sim_disk *disk;
} trial;

static void unmount(void)
{
    if (trial.disk) {
        sim_disk_free(trial.disk);
        sim_tree_free(trial.origin);
    }
    trial.disk = NULL;
}

static void end(void)
{
    unmount();
    scratch_remove();
}

TestSuite(mount, .fini = end);

static void mount(const char *folder, struct sim_mount how)
{
    unmount();
    trial.origin = sim_tree_load(folder);
    trial.disk = sim_disk_new(trial.origin);
    trial.disk->mount = how;
}

static void expect(const char *line, int status, const char *said)
{
    struct command run = command_run(&trial.disk->fs, SIM_ROOT, "%s", line);
    command_free(&run);
    cr_assert(run.status == status && strstr(run.summary, said), "%s", run.summary);
}

static void expect_same(const struct sim_tree *expected, const struct sim_tree *found,
                        const char *path)
{
    struct sim_difference difference = sim_tree_compare(expected, found, path, NULL);
    cr_expect_str_empty(difference.text, "%s", difference.text);
}

static size_t count_file_syncs(void)
{
    size_t count = 0;
    vec_each (change, &trial.disk->changes)
        count += change->kind == SIM_SYNC && change->node != SIM_NONE;
    return count;
}

/* The number of the first call whose description starts so. */
static size_t find_call(const char *folder, struct sim_mount how, const char *line,
                        const char *text)
{
    for (size_t call = 0;; call++) {
        mount(folder, how);
        trial.disk->failing_call = call;
        trial.disk->failure = EDQUOT;
        struct command run = command_run(&trial.disk->fs, SIM_ROOT, "%s", line);
        command_free(&run);
        cr_assert(trial.disk->failed, "no call is \"%s\"", text);
        if (starts_with(trial.disk->failed, text))
            return call;
    }
}

static void lose_write(const char *folder, struct sim_mount how, const char *line, const char *path)
{
    size_t call = find_call(folder, how, line, scratch_text("write %s", path));
    mount(folder, how);
    trial.disk->failing_call = call;
    trial.disk->failure = EDQUOT;
    expect(line, STATUS_SURROUNDINGS, "cannot finish writing");
}

Test(mount, a_local_disk_gets_no_sync_for_each_file)
{
    mount(fixture_path("10.11/small"), (struct sim_mount){0});
    expect("restore --datadir @out" CHAIN, STATUS_GOOD, "");
    cr_expect_eq(count_file_syncs(), 0);
}

Test(mount, a_move_keeps_the_base_if_only_a_close_fails)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    struct command run = command_run(fs_system(), folder, "apply" CHAIN);
    command_free(&run);
    cr_assert_eq(run.status, STATUS_GOOD, "%s", run.summary);

    lose_write(folder, (struct sim_mount){.fails_late = true},
               "restore @base --move --datadir @out --key-file @keys.txt --threads 1",
               "/out/ib_logfile0");
    expect_same(trial.origin, trial.disk->now, "base/shop");
    expect("verify @base --key-file @keys.txt", STATUS_GOOD, "");
}

static const char *packed_backup(void)
{
    /* One raw block in a Zstandard frame. */
    static const uint8_t frame[] = {0x28, 0xB5, 0x2F, 0xFD, 0x20, 2, 0x11, 0, 0, 'a', '\n'};
    disk_write(scratch_path("packed/base/shop/db.opt.zst"), frame, sizeof frame);
    return scratch_path("packed");
}

#define DECOMPRESS "--decompress --remove-original --target-dir @base --parallel 1"

Test(mount, a_packed_file_stays_if_its_plain_one_was_not_stored)
{
    lose_write(packed_backup(), (struct sim_mount){.fails_late = true}, DECOMPRESS,
               "/base/.xbprepare/staged/");
    expect_same(trial.origin, trial.disk->now, "");
}

Test(mount, a_packed_file_goes_only_when_its_plain_one_is_durable)
{
    mount(packed_backup(), (struct sim_mount){.ignores_sync_all = true});
    expect(DECOMPRESS, STATUS_GOOD, "");
    cr_expect_eq(sim_tree_find(trial.disk->now, "base/shop/db.opt.zst"), SIM_NONE);
    struct sim_tree *tree = sim_after_power_loss(
        trial.disk, (struct sim_power_loss){.count = trial.disk->changes.count, SIM_LOSE_ALL});
    expect_same(trial.disk->now, tree, "base/shop/db.opt");
    sim_tree_free(tree);
}

Test(mount, a_temporary_file_that_loses_a_write_fails_the_run)
{
    lose_write(packed_backup(), (struct sim_mount){.ignores_sync_all = true, .fails_late = true},
               DECOMPRESS, "a temporary file");
    expect_same(trial.origin, trial.disk->now, "");
}

Test(mount, a_temporary_file_with_a_name_is_in_nobodys_way)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    const char *packed = scratch_text("%s/inc2/shop/db.opt", folder);
    cr_assert_eq(rename(scratch_text("%s/base/shop/db.opt.zst", packed_backup()),
                        scratch_text("%s.zst", packed)),
                 0);
    tree_remove(packed);
    disk_write_text(scratch_text("%s/out/.xbprepare-a1B2c3", folder), "");
    mount(folder, (struct sim_mount){.names_temporaries = true});
    expect("restore --datadir @out" CHAIN, STATUS_GOOD, "");
    cr_expect_str_eq(trial.disk->changes.items[0].text, "make a temporary");

    disk_write_text(scratch_text("%s/out/.nfs-notes", folder), "the user's own");
    mount(folder, (struct sim_mount){0});
    expect("restore --datadir @out" CHAIN, STATUS_SURROUNDINGS, "not empty");
}

Test(mount, a_table_is_renamed_to_another_case)
{
    static const char *const names[][2] = {{"untouched.ibd", "Untouched.ibd"},
                                           {"untouched.frm", "Untouched.frm"},
                                           {"myisam.MYD", "MyISAM.MYD"},
                                           {"myisam.MYI", "MyISAM.MYI"},
                                           {"myisam.frm", "MyISAM.frm"}};
    const char *folder = scratch_copy_fixture("10.11/small");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        cr_assert_eq(rename(scratch_text("%s/base/shop/%s", folder, names[i][0]),
                            scratch_text("%s/base/shop/%s", folder, names[i][1])),
                     0);
    mount(folder, (struct sim_mount){.ignores_case = true});
    expect("apply" CHAIN, STATUS_GOOD, "");

    struct sim_tree *origin = sim_tree_load(fixture_path("10.11/small"));
    struct sim_disk *local = sim_disk_new(origin);
    struct command run = command_run(&local->fs, SIM_ROOT, "apply" CHAIN);
    command_free(&run);
    expect_same(local->now, trial.disk->now, "base");
    sim_disk_free(local);
    sim_tree_free(origin);
}

Test(mount, names_that_differ_only_in_case_are_refused_where_they_are_one)
{
    static const char *const twins[] = {"inc2/Shop/db.opt", "inc2/shop/DB.opt"};
    static const char *const lines[] = {"apply" CHAIN, "apply --output @out" CHAIN,
                                        "restore --datadir @out" CHAIN};
    for (size_t i = 0; i < sizeof twins / sizeof *twins; i++) {
        const char *folder = scratch_copy_fixture("10.11/small");
        disk_write_text(scratch_text("%s/%s", folder, twins[i]), "default-character-set=latin1\n");
        for (size_t k = 0; k < sizeof lines / sizeof *lines; k++) {
            mount(folder, (struct sim_mount){.ignores_case = true});
            expect(lines[k], STATUS_SURROUNDINGS, "ignores letter case");
            expect_same(trial.origin, trial.disk->now, "");
            trial.disk->mount.ignores_case = false;
            expect(lines[k], STATUS_GOOD, "");
        }
    }
}
