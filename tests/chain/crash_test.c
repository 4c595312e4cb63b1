/* Stops or fails a run at every call that changes the disk. The same command must then finish the
 * job, with the result of a run that nothing disturbed. Meanwhile nobody may take the folder for a
 * good one.
 *
 * Under a sanitizer, for --move, streams, --salvage, XtraBackup 8 and on a network mount, only
 * every Nth call is tried. CRASH_STRIDE sets N, CRASH_SEED changes what is left to chance, and
 * CRASH_SAVE names a new folder to receive a disk that fails the test. */
#include <criterion/criterion.h>
#include <errno.h>
#include <stdio.h>
#include <zstd.h>

#include "helpers/command.h"
#include "helpers/scratch.h"
#include "helpers/sim_disk.h"
#include "support/bytes.h"
#include "support/path.h"

struct job {
    const char *fixture;
    const char *line;
    const char *target; /* the folder that holds the result */
    struct sim_mount mount;
};

#define CHAIN " @base @inc1 @inc2 "
#define KEYS "--key-file @keys.txt "

static const struct job in_place = {"10.11/small", "apply" CHAIN KEYS, "base", {0}};
static const struct job older = {"mariadb-10.4/rotate_during_inc", "apply" CHAIN, "base", {0}};
static const struct job output = {
    "10.11/small", "apply" CHAIN KEYS "--output @out", "out", {.can_clone = true}};
static const struct job restore = {
    "10.11/small", "restore" CHAIN KEYS "--datadir @out", "out", {0}};

static const struct job percona = {
    "pxb-2.4/ddl_during_inc", "apply" CHAIN "--keep-displaced", "base", {0}};
static const struct job percona_8 = {"pxb-8.0/tablespaces", "apply" CHAIN, "base", {0}};
static const struct job moving = {
    "10.5/small", "restore" CHAIN KEYS "--move --datadir @out", "out", {0}};

/* On a network mount, where only the syncs of single files and folders count. */
#define REMOTE                                       \
    {                                                \
        .ignores_sync_all = true, .fails_late = true \
    }
static const struct job remote = {"10.11/small", "apply" CHAIN KEYS, "base", REMOTE};
static const struct job remote_moving = {"10.5/small", "restore" CHAIN KEYS "--move --datadir @out",
                                         "out", REMOTE};

static const struct job added = {"10.5/small", "apply" CHAIN KEYS, "base", {0}};
static const struct job added_restore = {
    "10.5/small", "restore" CHAIN KEYS "--datadir @out", "out", {0}};

/* The base lands in the destination, one stream is read in place, and one is kept. */
static const struct job streams = {"10.11/small_streams",
                                   "restore @base.zst @inc1.xbstream @inc2.zst " KEYS
                                   "--datadir @out",
                                   "out",
                                   {0}};

static const struct job packed_output = {"mariadb-10.4/compress", "apply @base @inc1 --output @out",
                                         "out", REMOTE};

static const struct job salvage = {"10.5/small", "apply" CHAIN KEYS "--salvage", "base", {0}};
static const struct job salvage_restore = {
    "10.5/small", "restore" CHAIN KEYS "--salvage --datadir @out", "out", {0}};

static struct trial {
    const struct job *job;
    struct sim_tree *origin;
    struct sim_disk *clean; /* after a run that nothing disturbed */
    size_t stride;
    uint64_t seed;
    size_t reruns;
    char fault[4000];
} trial;

static struct command run_job(struct sim_disk *disk, unsigned threads)
{
    disk->mount = trial.job->mount;
    return command_run(&disk->fs, SIM_ROOT, "%s --threads %u", trial.job->line, threads);
}

static bool moves(const struct job *job)
{
    return strstr(job->line, "--move");
}

static bool salvages(const struct job *job)
{
    return strstr(job->line, "--salvage");
}

/* A rerun must tell of the lost tables too. */
static bool succeeded(const struct command *run)
{
    return run->status == (salvages(trial.job) ? STATUS_SALVAGED : STATUS_GOOD);
}

/* Files of the user's that are kept, replaced, new, deep down, and in a dropped database. */
static const char *with_added_files(const char *fixture)
{
    static const char *const files[] = {"base/key.pem",      "base/grastate.dat",
                                        "inc1/grastate.dat", "inc1/certs/old/ca.pem",
                                        "base/gone/db.opt",  "base/gone/deep/notes.txt"};
    const char *folder = scratch_copy_fixture(fixture);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        disk_write_text(scratch_text("%s/%s", folder, files[i]), files[i]);
    cr_assert_eq(mkdir(scratch_text("%s/inc2/empty", folder), 0700), 0);
    return folder;
}

static const char *with_compressed_streams(const char *fixture)
{
    static const char *const names[] = {"base", "inc2"};
    const char *folder = scratch_copy_fixture(fixture);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t size;
        const char *path = scratch_text("%s/%s.xbstream", folder, names[i]);
        const uint8_t *stream = disk_read(path, &size);
        uint8_t *packed = malloc(ZSTD_compressBound(size));
        size = ZSTD_compress(packed, ZSTD_compressBound(size), stream, size, 1);
        cr_assert_not(ZSTD_isError(size));
        disk_write(scratch_text("%s/%s.zst", folder, names[i]), packed, size);
        free(packed);
        tree_remove(path);
    }
    return folder;
}

/* One table has a bad page, and another has no file. */
static const char *with_lost_tables(const char *fixture)
{
    const char *folder = scratch_copy_fixture(fixture);
    disk_flip(scratch_text("%s/base/shop/untouched.ibd", folder), 20 * 16 * KIB + 1000);
    tree_remove(scratch_text("%s/base/shop/a.ibd", folder));
    return folder;
}

static const char *folder_of(const struct job *job)
{
    if (job == &added || job == &added_restore)
        return with_added_files(job->fixture);
    if (job == &streams)
        return with_compressed_streams(job->fixture);
    return salvages(job) ? with_lost_tables(job->fixture) : fixture_path(job->fixture);
}

/* What is only tried in part shares most of its calls with a job that is tried in full: a move, for
 * one, is an apply and then a copy. */
static size_t stride_of(const struct job *job)
{
    if (UNDER_A_SANITIZER)
        return 59;
    if (job == &streams || job == &packed_output)
        return 89;
    if (salvages(job) || job == &percona_8)
        return 29;
    return moves(job) || job->mount.ignores_sync_all ? 5 : 1;
}

static void begin(const struct job *job)
{
    trial = (struct trial){.job = job, .origin = sim_tree_load(folder_of(job))};
    trial.stride = number_from_environment("CRASH_STRIDE", stride_of(job));
    trial.seed = number_from_environment("CRASH_SEED", 1);
    trial.clean = sim_disk_new(trial.origin);
    struct command run = run_job(trial.clean, 1);
    command_free(&run);
    cr_assert(succeeded(&run), "%s", run.summary);
}

static void end(void)
{
    if (trial.clean) {
        sim_disk_free(trial.clean);
        sim_tree_free(trial.origin);
    }
    scratch_remove();
}

TestSuite(crash, .fini = end);

static uint64_t chance(void)
{
    return mix_u64(trial.seed += UINT64_C(0x9e3779b97f4a7c15));
}

#define FAULT(...) (snprintf(trial.fault, sizeof trial.fault, __VA_ARGS__) < 0)

static bool is_state_folder(const char *name, bool is_folder)
{
    return is_folder && same_text(name, ".xbprepare");
}

static bool is_state_or_fence(const char *name, bool is_folder)
{
    return is_state_folder(name, is_folder) || ends_with(name, "_checkpoints") ||
           strstr(name, "_logfile") || same_text(name, "backup-my.cnf") ||
           same_text(name, "aria_log_control");
}

static bool is_like(const struct sim_tree *model, const struct sim_tree *tree, const char *path,
                    sim_filter *skip)
{
    return !*sim_tree_compare(model, tree, path, skip).text;
}

static bool is_old_or_new(const struct sim_tree *tree, const char *path, sim_filter *skip)
{
    return is_like(trial.origin, tree, path, skip) || is_like(trial.clean->now, tree, path, skip);
}

static bool is_result(const struct sim_tree *tree, sim_filter *skip, const char *when)
{
    /* A move that is cut off may leave another receipt, or none. */
    struct sim_difference difference =
        sim_tree_compare(trial.clean->now, tree, "", moves(trial.job) ? is_state_folder : skip);
    return !*difference.text || FAULT("%s, %s", when, difference.text);
}

/* A server looks only at the log, and makes a new one if it finds none or an empty one. The
 * vendor's prepare looks at the checkpoints file. */
static bool is_fenced(const struct sim_tree *tree)
{
    uint32_t log = sim_tree_find(tree, "base/ib_logfile0");
    if (log == SIM_NONE || tree->nodes.items[log].size == 0 ||
        is_old_or_new(tree, "base/ib_logfile0", NULL))
        return FAULT("the base is half changed, and its log would not stop a server");
    return !is_old_or_new(tree, "base/xtrabackup_checkpoints", NULL) ||
           FAULT("the base is half changed, and its checkpoints file does not say so");
}

static bool cannot_be_mistaken(const struct sim_tree *tree)
{
    const char *target = trial.job->target;
    bool is_base = same_text(target, "base");
    if (is_old_or_new(tree, target, is_state_folder))
        return true;
    if (is_base && !is_old_or_new(tree, target, is_state_or_fence) && !is_fenced(tree))
        return false;

    struct sim_disk *disk = sim_disk_new(tree);
    struct command run = command_run(&disk->fs, SIM_ROOT, "verify @%s --threads 1 %s", target,
                                     strstr(trial.job->line, KEYS) ? KEYS : "");
    bool said = run.status == STATUS_DAMAGED &&
                (!is_base || command_finding(&run, "error", "unfinished", NULL));
    command_free(&run);
    sim_disk_free(disk);
    return said || FAULT("%s is half changed, but %s", target, run.summary);
}

/* Exit 0 promises that the result is on the disk, and not just in memory. */
static bool is_durable(const struct sim_disk *disk, size_t swallowed)
{
    struct sim_tree *tree = sim_after_power_loss(
        disk, (struct sim_power_loss){disk->changes.count, SIM_LOSE_ALL, 0, swallowed});
    bool ok = is_result(tree, is_state_folder, "with a power loss after exit 0");
    sim_tree_free(tree);
    return ok;
}

static bool survives_power_loss(const struct sim_disk *disk, struct sim_power_loss how,
                                unsigned more_stops);

/* Runs the command again, and then stops that run too, somewhere. */
static bool rerun_finishes(struct sim_disk *disk, unsigned more_stops)
{
    size_t first = disk->changes.count;
    struct command run = run_job(disk, 1 + trial.reruns++ % 2);
    command_free(&run);
    if (!succeeded(&run))
        return FAULT("the rerun failed: %s", run.summary);
    if (!is_result(disk->now, NULL, "after the rerun") || !is_durable(disk, 0))
        return false;
    if (!more_stops || disk->changes.count == first)
        return true;

    struct sim_power_loss how = {.count = first + 1 + chance() % (disk->changes.count - first)};
    how.loss = chance() % SIM_LOSSES;
    how.seed = chance();
    if (survives_power_loss(disk, how, more_stops - 1))
        return true;
    size_t length = strlen(trial.fault);
    snprintf(trial.fault + length, sizeof trial.fault - length,
             "\n(the rerun before it had lost %s after its change %zu: %s)",
             sim_loss_name(how.loss), how.count - first, disk->changes.items[how.count - 1].text);
    return false;
}

static bool saved(const struct sim_tree *tree)
{
    const char *folder = getenv("CRASH_SAVE");
    if (folder && !disk_exists(folder))
        sim_tree_save(tree, folder);
    return false;
}

static bool recovers(const struct sim_tree *tree, unsigned more_stops)
{
    struct sim_disk *disk = sim_disk_new(tree);
    bool ok = (cannot_be_mistaken(tree) && rerun_finishes(disk, more_stops)) || saved(tree);
    sim_disk_free(disk);
    return ok;
}

static bool survives_power_loss(const struct sim_disk *disk, struct sim_power_loss how,
                                unsigned more_stops)
{
    struct sim_tree *tree = sim_after_power_loss(disk, how);
    bool ok = recovers(tree, more_stops);
    sim_tree_free(tree);
    return ok;
}

static bool survives_kill(const struct sim_disk *disk, size_t count)
{
    struct sim_disk *next = sim_after_kill(disk, count);
    bool ok = (cannot_be_mistaken(next->now) || saved(next->now)) && rerun_finishes(next, 1);
    sim_disk_free(next);
    return ok;
}

static void print_figures(const char *what, size_t points)
{
    printf("%s: %s at %zu points, %zu reruns\n", criterion_current_test->name, what, points,
           trial.reruns);
    fflush(stdout);
}

static bool syncs_all(const struct sim_change *change)
{
    return change->kind == SIM_SYNC && change->node == SIM_NONE;
}

/* The moment before a sync is always tried: that is where most can be lost. */
static bool is_tried(size_t count)
{
    const struct sim_change *changes = trial.clean->changes.items;
    return count % trial.stride == 0 || count == trial.clean->changes.count ||
           syncs_all(&changes[count]);
}

static void kill_everywhere(const struct job *job)
{
    begin(job);
    size_t points = 0;
    for (size_t count = 1; count <= trial.clean->changes.count; count++) {
        points += is_tried(count);
        if (is_tried(count) && !survives_kill(trial.clean, count))
            cr_assert_fail("killed after change %zu (%s): %s", count,
                           trial.clean->changes.items[count - 1].text, trial.fault);
    }
    print_figures("killed", points);
}

static void lose_power_everywhere(const struct job *job)
{
    begin(job);
    size_t points = 0;
    for (enum sim_loss loss = 0; loss < SIM_LOSSES; loss++) {
        struct sim_tree *before = sim_tree_copy(trial.origin);
        points = 0;
        for (size_t count = 1; count <= trial.clean->changes.count; count++) {
            if (!is_tried(count))
                continue;
            points++;
            struct sim_tree *tree = sim_after_power_loss(
                trial.clean, (struct sim_power_loss){count, loss, chance(), 0});
            if (!is_like(before, tree, "", NULL) && !recovers(tree, chance() % 8 == 0))
                cr_assert_fail("lost %s after change %zu (%s): %s", sim_loss_name(loss), count,
                               trial.clean->changes.items[count - 1].text, trial.fault);
            sim_tree_free(before);
            before = tree;
        }
        sim_tree_free(before);
    }
    print_figures("lost power in 5 ways", points);
}

/* A run may get past a call that it can do without, such as a clone, but never past a sync. */
static bool reports_failure(struct sim_disk *disk, bool *has_ended)
{
    struct command run = run_job(disk, 1);
    *has_ended = run.status == STATUS_GOOD && moves(trial.job);
    bool said = command_finding(&run, "error", disk->failure == EIO ? "io" : "no-space", NULL);
    command_free(&run);
    if (disk->went_on)
        return FAULT("it wrote on after a sync had failed");
    if (succeeded(&run) && !disk->sync_failed)
        return is_result(disk->now, is_state_folder, "after exit 0") && is_durable(disk, 0);
    /* A salvage that stops early still reports the damage, which outranks a fault of the disk. */
    bool has_failed =
        run.status == STATUS_SURROUNDINGS || (salvages(trial.job) && run.status == STATUS_DAMAGED);
    return (has_failed && said) || FAULT("%s", run.summary);
}

static void fail_everywhere(const struct job *job, int failure)
{
    begin(job);
    size_t points = 0;
    for (size_t call = 0; call < trial.clean->calls; call += trial.stride, points++) {
        struct sim_disk *disk = sim_disk_new(trial.origin);
        disk->failing_call = call;
        disk->failure = failure;
        bool has_ended; /* a move does without its receipt on a full disk, and is then over */
        if (!reports_failure(disk, &has_ended) ||
            (!has_ended && !survives_kill(disk, disk->changes.count)))
            cr_assert_fail("%s at call %zu (%s): %s", strerror(failure), call, disk->failed,
                           trial.fault);
        if (!disk->failed)
            cr_assert_fail("the run did not reach call %zu", call);
        sim_disk_free(disk);
    }
    print_figures(strerror(failure), points);
}

#define TESTS_OF(job)                        \
    Test(crash, job##_survives_a_kill)       \
    {                                        \
        kill_everywhere(&(job));             \
    }                                        \
    Test(crash, job##_survives_a_power_loss) \
    {                                        \
        lose_power_everywhere(&(job));       \
    }                                        \
    Test(crash, job##_survives_an_io_error)  \
    {                                        \
        fail_everywhere(&(job), EIO);        \
    }                                        \
    Test(crash, job##_survives_a_full_disk)  \
    {                                        \
        fail_everywhere(&(job), ENOSPC);     \
    }

TESTS_OF(in_place)
TESTS_OF(older)
TESTS_OF(output)
TESTS_OF(restore)
TESTS_OF(percona)
TESTS_OF(percona_8)
TESTS_OF(moving)
TESTS_OF(remote)
TESTS_OF(remote_moving)
TESTS_OF(streams)
TESTS_OF(salvage)

Test(crash, packed_files_survive_a_power_loss_on_a_network_mount)
{
    lose_power_everywhere(&packed_output);
}

Test(crash, salvage_survives_a_killed_restore)
{
    kill_everywhere(&salvage_restore);
}

Test(crash, added_files_survive_a_power_loss)
{
    lose_power_everywhere(&added);
}

Test(crash, added_files_survive_a_killed_restore)
{
    kill_everywhere(&added_restore);
}

/* Whether some power loss does harm if this sync did nothing. */
static bool is_missed(size_t sync)
{
    enum { TRIES = 40 };
    size_t next = sync + 1;
    while (next < trial.clean->changes.count && !syncs_all(&trial.clean->changes.items[next]))
        next++;
    for (unsigned i = 0; i < TRIES; i++) {
        struct sim_power_loss how = {
            .count = next, .loss = i, .seed = chance(), .swallowed = sync + 1};
        if (i >= SIM_LOSSES) {
            how.loss = SIM_LOSE_SOME;
            how.count -= i % 2 ? chance() % (next - sync) : 0;
        }
        if (!survives_power_loss(trial.clean, how, 0))
            return true;
    }
    return false;
}

/* Not every sync guards the result: the last one only makes the tidying up durable, and a record of
 * a phase that is lost may just cause some work to be done twice. */
Test(crash, the_test_fails_if_a_sync_is_taken_away)
{
    begin(&in_place);
    size_t syncs = 0;
    for (size_t i = 0; i < trial.clean->changes.count; i++) {
        const struct sim_change *change = &trial.clean->changes.items[i];
        bool must_matter = syncs_all(change) && i + 1 < trial.clean->changes.count;
        syncs += change->kind == SIM_SYNC;
        if (change->kind != SIM_SYNC || (UNDER_A_SANITIZER && !must_matter))
            continue;
        const char *harm = is_missed(i) ? trial.fault : NULL;
        cr_expect(harm || !must_matter, "nothing fails without the sync after %s", change[-1].text);
        harm = harm ? harm : "no harm";
        printf("without sync %zu (%s): %.*s\n", syncs, change->text, (int)strcspn(harm, "\n"),
               harm);
    }
    fflush(stdout);
    cr_expect_gt(syncs, 0);
}
