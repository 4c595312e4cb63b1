/* Cuts the power at every change that a repair, or its undoing, makes to the disk. The same command
 * must then finish the job, and until then the base must say that it is unfinished. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "helpers/command.h"
#include "helpers/scratch.h"
#include "helpers/sim_disk.h"
#include "support/bytes.h"
#include "support/path.h"

#define CHAIN "@base @inc1 @inc2 --key-file @keys.txt --threads 1"
#define REPAIR "repair " CHAIN " --donor @donor"
#define UNDO "repair " CHAIN " --undo"

TestSuite(crash_repair, .fini = scratch_remove);

/* A patch, a longer file, a new file, a rename, and a fix to an incremental. */
static struct sim_tree *broken_chain(void)
{
    enum { PAGE = 16384 };
    const char *chain = scratch_copy_fixture("10.11/small");
    tree_copy(scratch_text("%s/base", chain), scratch_text("%s/donor", chain));
    disk_flip(scratch_text("%s/base/shop/untouched.ibd", chain), 3 * PAGE + 5000);
    disk_cut(scratch_text("%s/base/shop/b.ibd", chain), 3 * PAGE + 100);
    tree_remove(scratch_text("%s/base/shop/xa.ibd", chain));
    tree_copy(scratch_text("%s/base/shop/busy.ibd", chain),
              scratch_text("%s/base/shop/xtrabackup_tmp#6.ibd", chain));
    tree_remove(scratch_text("%s/base/shop/busy.ibd", chain));
    tree_remove(scratch_text("%s/inc1/shop/busy.ibd.meta", chain));
    return sim_tree_load(chain);
}

static struct sim_disk *run_on(const struct sim_tree *tree, const char *line, const char *excuse)
{
    struct sim_disk *disk = sim_disk_new(tree);
    struct command run = command_run(&disk->fs, SIM_ROOT, "%s", line);
    bool good =
        run.status == STATUS_GOOD || (excuse && command_finding(&run, "error", excuse, NULL));
    command_free(&run);
    cr_assert(good, "%s", run.summary);
    return disk;
}

static bool is_state_folder(const char *name, bool is_folder)
{
    return is_folder && same_text(name, ".xbprepare");
}

static bool has_files_of(const struct sim_tree *model, const struct sim_tree *tree)
{
    return !*sim_tree_compare(model, tree, "base", is_state_folder).text;
}

static void expect_fence(const struct sim_tree *tree, size_t count)
{
    cr_assert_eq(sim_tree_find(tree, "base/xtrabackup_checkpoints"), SIM_NONE,
                 "after change %zu, the vendor's tool would take a half repaired base", count);
    struct sim_disk *disk = sim_disk_new(tree);
    struct command run = command_run(&disk->fs, SIM_ROOT, "apply " CHAIN);
    bool said = command_finding(&run, "error", "unfinished", NULL);
    command_free(&run);
    sim_disk_free(disk);
    cr_assert(said, "after change %zu: %s", count, run.summary);
}

static void lose_power_everywhere(const struct sim_tree *origin, const char *line)
{
    size_t stride = number_from_environment("CRASH_STRIDE", UNDER_A_SANITIZER ? 11 : 1);
    struct sim_disk *clean = run_on(origin, line, NULL);
    cr_assert(!has_files_of(origin, clean->now));

    for (size_t count = 1; count <= clean->changes.count; count += stride) {
        for (enum sim_loss loss = 0; loss < SIM_LOSSES; loss++) {
            struct sim_tree *tree =
                sim_after_power_loss(clean, (struct sim_power_loss){count, loss, count, 0});
            bool is_done = has_files_of(clean->now, tree);
            if (!is_done && !has_files_of(origin, tree))
                expect_fence(tree, count);

            struct sim_disk *rerun = run_on(tree, line, is_done ? "undo-refused" : NULL);
            struct sim_difference difference = sim_tree_compare(clean->now, rerun->now, "", NULL);
            cr_assert(!*difference.text, "lost %s after change %zu (%s): %s", sim_loss_name(loss),
                      count, clean->changes.items[count - 1].text, difference.text);
            sim_disk_free(rerun);
            sim_tree_free(tree);
        }
    }
    printf("%s: %zu changes\n", criterion_current_test->name, clean->changes.count);
    fflush(stdout);
    sim_disk_free(clean);
}

Test(crash_repair, a_repair_survives_a_power_loss)
{
    struct sim_tree *broken = broken_chain();
    lose_power_everywhere(broken, REPAIR);
    sim_tree_free(broken);
}

Test(crash_repair, an_undo_survives_a_power_loss)
{
    struct sim_tree *broken = broken_chain();
    struct sim_disk *repaired = run_on(broken, REPAIR, NULL);
    struct sim_disk *undone = run_on(repaired->now, UNDO, NULL);
    cr_assert_str_empty(sim_tree_compare(broken, undone->now, "", NULL).text);
    lose_power_everywhere(repaired->now, UNDO);
    sim_disk_free(undone);
    sim_disk_free(repaired);
    sim_tree_free(broken);
}
