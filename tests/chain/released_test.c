/* What the first release stored in a base must open, whole, in every later one. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "helpers/command.h"
#include "helpers/scratch.h"

#define KEYS " --key-file @keys.txt"
#define CHAIN " @base @inc1 @inc2" KEYS

enum { PAGE = 16384 };

TestSuite(released, .fini = scratch_remove);

static void expect(const char *folder, const char *line, int status, const char *code)
{
    struct command run = command_run(fs_system(), folder, "%s", line);
    cr_expect(run.status == status && (!code || command_finding(&run, NULL, code, NULL)),
              "expected exit %d with %s, but %s", status, code ? code : "no error", run.summary);
    command_free(&run);
}

/* A copy of a chain, with the base as the release left it. */
static const char *chain_with(const char *chain, const char *state)
{
    const char *folder = scratch_copy_fixture(chain);
    tree_remove(scratch_text("%s/base", folder));
    tree_copy(scratch_text("%s/base", fixture_path(scratch_text("released/%s", state))),
              scratch_text("%s/base", folder));
    return folder;
}

static void expect_same(const char *one, const char *other, const char *name)
{
    cr_expect(digest_equal(tree_digest(scratch_text("%s/%s", one, name)),
                           tree_digest(scratch_text("%s/%s", other, name))),
              "%s differs", name);
}

static void expect_clean_result(const char *folder)
{
    const char *clean = scratch_copy_fixture("10.11/small");
    expect(clean, "apply" CHAIN, STATUS_GOOD, NULL);
    expect(folder, "verify @base" KEYS, STATUS_GOOD, NULL);
    expect_same(clean, folder, "base/shop");
    expect_same(clean, folder, "base/ib_logfile0");
    expect_same(clean, folder, "base/xtrabackup_checkpoints");
}

Test(released, a_prepared_base_takes_a_further_incremental)
{
    const char *folder = chain_with("10.11/small", "prepared");
    expect(folder, "verify @base" KEYS, STATUS_GOOD, NULL);
    expect(folder, "apply @base @inc2" KEYS, STATUS_GOOD, NULL);
    expect_clean_result(folder);
}

Test(released, an_interrupted_apply_is_finished)
{
    const char *folder = chain_with("10.11/small", "interrupted");
    expect(folder, "verify @base" KEYS, STATUS_DAMAGED, "unfinished");
    expect(folder, "apply" CHAIN, STATUS_GOOD, NULL);
    expect_clean_result(folder);
}

Test(released, the_fixes_of_a_repair_stand_in_and_hide)
{
    const char *folder = chain_with("10.11/small", "repaired");
    tree_remove(scratch_text("%s/inc1/shop/busy.ibd.meta", folder));
    tree_copy(scratch_text("%s/inc2/shop/busy.ibd.delta", folder),
              scratch_text("%s/inc2/shop/spare.ibd.delta", folder));
    tree_copy(scratch_text("%s/inc2/shop/busy.ibd.meta", folder),
              scratch_text("%s/inc2/shop/spare.ibd.meta", folder));
    tree_remove(scratch_text("%s/base/shop/busy.cfg", folder));
    expect(folder, "verify" CHAIN, STATUS_GOOD, NULL);
    expect(folder, "apply @base @inc1" KEYS, STATUS_GOOD, NULL);
    expect(folder, "apply @base @inc2" KEYS, STATUS_GOOD, NULL);
    expect_clean_result(folder);
}

/* The record's digest of the base left out the files that the release did not know, so the base
 * has some: it must not matter what later releases make of them. */
Test(released, an_undo_record_takes_its_repair_back)
{
    static const char *const unknown[] = {"grastate.dat", "server-cert.pem", "binlog.index",
                                          "backup.log", "shop/busy.cfg"};
    const char *broken = scratch_copy_fixture("10.11/small");
    for (size_t i = 0; i < sizeof unknown / sizeof *unknown; i++)
        disk_write_text(scratch_text("%s/base/%s", broken, unknown[i]),
                        scratch_text("%s\n", unknown[i]));
    disk_write_at(scratch_text("%s/base/shop/untouched.ibd", broken), 3 * PAGE + 5000, "X", 1);
    disk_cut(scratch_text("%s/base/shop/b.ibd", broken), 3 * PAGE + 100);
    cr_assert_eq(rename(scratch_text("%s/base/shop/busy.ibd", broken),
                        scratch_text("%s/base/shop/xtrabackup_tmp#6.ibd", broken)),
                 0);

    const char *folder = chain_with("10.11/small", "repaired");
    expect(folder, "repair --undo" CHAIN, STATUS_GOOD, NULL);
    expect_same(broken, folder, "base");
}

Test(released, an_oddities_file_excuses_the_file_that_it_names)
{
    const char *folder = chain_with("10.11/oddity", "oddity");
    expect(folder, "verify @base", STATUS_GOOD, NULL);
    expect(folder, "restore @base --datadir @out", STATUS_GOOD, NULL);
    tree_remove(scratch_text("%s/base/.xbprepare/oddities", folder));
    expect(folder, "verify @base", STATUS_DAMAGED, NULL);
}
