/* Cuts the power at every change that --export, or taking it back, makes to the disk. The base must
 * restore as before at any time, and the same command must finish the job. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "helpers/command.h"
#include "helpers/scratch.h"
#include "helpers/sim_disk.h"
#include "support/bytes.h"
#include "support/path.h"

#define OPTIONS " --key-file @keys.txt --threads 1"
#define PREPARE "--prepare --quick --no-defaults --target-dir @base" OPTIONS
#define EXPORT PREPARE " --export"
#define RESTORE "restore @base --quick --datadir @data" OPTIONS

/* An open transaction has changed it, so its file is replaced. */
#define REPLACED "base/shop/pending"

TestSuite(crash_export, .fini = scratch_remove);

static struct sim_tree *chain;
static struct sim_disk *prepared;
static struct sim_disk *exported;
static struct sim_disk *restored;

static struct sim_disk *run_on(const struct sim_tree *tree, const char *line)
{
    struct sim_disk *disk = sim_disk_new(tree);
    struct command run = command_run(&disk->fs, SIM_ROOT, "%s", line);
    command_free(&run);
    cr_assert_eq(run.status, STATUS_GOOD, "%s", run.summary);
    return disk;
}

static void make_models(void)
{
    chain = sim_tree_load(scratch_copy_fixture("10.11/small"));
    prepared = run_on(chain, "apply @base @inc1 @inc2" OPTIONS);
    exported = run_on(prepared->now, EXPORT);
    restored = run_on(prepared->now, RESTORE);
}

static void free_models(void)
{
    sim_disk_free(restored);
    sim_disk_free(exported);
    sim_disk_free(prepared);
    sim_tree_free(chain);
}

static bool has_file_of(const struct sim_disk *model, const struct sim_tree *tree, const char *path)
{
    return sim_tree_find(tree, path) != SIM_NONE &&
           !*sim_tree_compare(model->now, tree, path, NULL).text;
}

static void expect_safe(const struct sim_tree *tree, const char *when)
{
    if (sim_tree_find(tree, REPLACED ".cfg") != SIM_NONE)
        cr_assert(has_file_of(exported, tree, REPLACED ".cfg") &&
                      has_file_of(exported, tree, REPLACED ".ibd"),
                  "%s: IMPORT would take unfinished changes", when);
    if (!has_file_of(prepared, tree, REPLACED ".ibd"))
        cr_assert(has_file_of(exported, tree, "base/ib_logfile0") &&
                      has_file_of(exported, tree, "base/xtrabackup_checkpoints"),
                  "%s: a server or the vendor's program would take the base", when);

    struct sim_disk *disk = run_on(tree, RESTORE);
    struct sim_difference difference = sim_tree_compare(restored->now, disk->now, "data", NULL);
    cr_assert(!*difference.text, "%s: the restore differs: %s", when, difference.text);
    sim_disk_free(disk);
}

/* Each export encrypts it with a new salt. */
static bool is_encrypted(const char *name, bool is_folder)
{
    return !is_folder && same_text(name, "secret.ibd");
}

static void lose_power_everywhere(const struct sim_disk *from, const char *line,
                                  const struct sim_disk *to)
{
    size_t stride = number_from_environment("CRASH_STRIDE", UNDER_A_SANITIZER ? 23 : 1);
    struct sim_disk *clean = run_on(from->now, line);
    cr_assert(!has_file_of(from, clean->now, REPLACED ".ibd"));
    for (size_t count = 1; count <= clean->changes.count; count += stride) {
        /* What is not yet synced matters most just before a sync. */
        bool tries_all =
            count < clean->changes.count && clean->changes.items[count].kind == SIM_SYNC;
        for (enum sim_loss loss = 0; loss < SIM_LOSSES; loss++) {
            if (!tries_all && loss != count % SIM_LOSSES)
                continue;
            const char *when = scratch_text("lost %s after change %zu (%s)", sim_loss_name(loss),
                                            count, clean->changes.items[count - 1].text);
            struct sim_tree *tree =
                sim_after_power_loss(clean, (struct sim_power_loss){count, loss, count, 0});
            expect_safe(tree, when);
            struct sim_disk *rerun = run_on(tree, line);
            struct sim_difference difference =
                sim_tree_compare(to->now, rerun->now, "", to == exported ? is_encrypted : NULL);
            cr_assert(!*difference.text, "%s: %s", when, difference.text);
            sim_disk_free(rerun);
            sim_tree_free(tree);
        }
    }
    printf("%s: %zu changes\n", criterion_current_test->name, clean->changes.count);
    fflush(stdout);
    sim_disk_free(clean);
}

Test(crash_export, an_export_survives_a_power_loss)
{
    make_models();
    lose_power_everywhere(prepared, EXPORT, exported);
    free_models();
}

Test(crash_export, taking_it_back_survives_a_power_loss)
{
    make_models();
    lose_power_everywhere(exported, PREPARE, prepared);
    free_models();
}
