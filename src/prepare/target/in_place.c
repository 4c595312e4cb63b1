#include "prepare/target/in_place.h"

#include <inttypes.h>
#include <stdio.h>

#include "check/verify.h"
#include "prepare/export/export.h"
#include "prepare/journal/execute.h"
#include "prepare/journal/note.h"
#include "prepare/target/planner.h"
#include "support/path.h"
#include "view/accepted.h"

/* For the journal, folders, and the file system's own records. */
#define SPARE_ROOM (2 * MIB)

static bool fail(const struct run *run, const struct error *err)
{
    return report_failure(run->report, &(struct place){.backup = run->request->paths[0]}, err);
}

static bool refuse_other_chain(const struct plan *plan, struct error *err)
{
    char names[700] = "";
    size_t length = 0;
    vec_each (backup, &plan->backups)
        if (length < sizeof names)
            length += (size_t)snprintf(names + length, sizeof names - length, " %s", backup->name);
    return error_set(err, CODE_OTHER_CHAIN, "an interrupted apply was begun with %s%s",
                     length ? "exactly these backups:" : "no incremental", names);
}

/* Finds each of the plan's backups among the chain's, whatever they are called now. */
static bool match_backups(const struct chain *chain, const struct plan *plan,
                          const struct store **stores, struct error *err)
{
    /* Backwards: of two copies of a backup, the first in the chain is the one that is read. */
    for (size_t i = chain->count; i--;) {
        const struct backup *backup = &chain->members[i].backup;
        struct backup_key key = backup_key(backup);
        bool listed = !is_plan_backup(chain, i);
        for (size_t k = 0; k < plan->backups.count && is_plan_backup(chain, i); k++) {
            if (!starts_with(plan->backups.items[k].key, key.text))
                continue;
            if (!starts_with(plan_key(backup).text, plan->backups.items[k].key))
                return error_set(err, CODE_JOURNAL_DAMAGED,
                                 "%s has lost a .new, .ren or .del file since the run was "
                                 "interrupted: the vendor's prepare has been tried on the two, and "
                                 "has spoiled both",
                                 backup->name);
            listed = true;
            stores[k] = &backup->store;
        }
        if (!listed)
            return refuse_other_chain(plan, err);
    }
    for (size_t k = 0; k < plan->backups.count; k++)
        if (!stores[k])
            return refuse_other_chain(plan, err);
    return true;
}

static bool finish(struct run *run, struct journal *journal, struct error *err)
{
    struct outcome *outcome = run->outcome;
    const struct store **stores = calloc(journal->plan.backups.count + 1, sizeof(struct store *));
    bool ok = (stores || error_no_memory(err)) &&
              match_backups(&run->chain, &journal->plan, stores, err) &&
              (run->request->dry_run || journal_finish(journal, stores, err));
    free(stores);
    outcome->change = ok && !run->request->dry_run ? CHANGE_DONE : CHANGE_UNFINISHED;
    outcome->bytes_written += journal->bytes_written;
    return ok;
}

static bool is_error(const struct fault *fault, const void *unused)
{
    (void)unused;
    return fault->is_error;
}

/* The folder was out of sight in between, and the journal has only samples of large files. Damage
 * that the first run went past would show again. */
static bool check_resumed(const struct run *run)
{
    fault_each (fault, run->report)
        if (code_info(fault->code)->severity == SEVERITY_ERROR)
            return true;
    struct verify_request request = {run->request->paths, 1, run->request->chain,
                                     .quick = run->request->quick, .without_keys = true};
    struct report report;
    struct check_summary checked;
    report_init(&report, run->report);
    verify_chain(run->context, &request, &report, &checked);
    report_merge(run->report, &report, is_error, NULL);
    report_free(&report);
    const struct restore_point *point = &run->outcome->checked.point;
    if (!report_count(run->report, SEVERITY_ERROR) && *point->backup &&
        checked.point.lsn != point->lsn)
        report_add(run->report, CODE_BASE_CHANGED,
                   &(struct place){.backup = run->request->paths[0]},
                   "it is at LSN %" PRIu64 ", but the interrupted run was to bring it to %" PRIu64,
                   checked.point.lsn, point->lsn);
    return !report_count(run->report, SEVERITY_ERROR);
}

static bool resume(struct run *run, struct journal *journal)
{
    const struct prepare_request *request = run->request;
    struct error err;
    run->outcome->change = CHANGE_UNFINISHED;
    if (!run_open_chain(run))
        return false;
    for (size_t i = 1; i < run->chain.count; i++)
        if (report_has_error_of(&run->chain.members[i].faults, KIND_SURROUNDINGS))
            report_merge(run->report, &run->chain.members[i].faults, NULL, NULL);
    if (report_count(run->report, SEVERITY_ERROR))
        return false;

    if (!note_read(journal->note, &run->outcome->checked, run->report, &err) ||
        !finish(run, journal, &err))
        return fail(run, &err);
    run->outcome->resumed = true;
    if (request->dry_run) {
        run->outcome->plan = journal->plan;
        journal->plan = (struct plan){0};
    }
    return request->dry_run || check_resumed(run);
}

/* What is staged has its blocks already; a patch needs new ones where it meets a hole. */
static bool check_room(const struct stage *stage, struct error *err)
{
    const struct journal *journal = stage->journal;
    uint64_t needed = SPARE_ROOM;
    uint64_t free_bytes;
    for (uint32_t i = 0; i < stage->run->view.file_count; i++)
        needed += min_u64(stage->files[i].room, stage->files[i].patched);
    return fs_free_space(journal->context->fs, journal->folder, &free_bytes, err) &&
           (free_bytes >= needed ||
            error_set(err, CODE_NO_SPACE,
                      "its files would grow by %" PRIu64 " KiB, but only %" PRIu64
                      " KiB are free beside the %" PRIu64 " KiB that are staged meanwhile",
                      needed / KIB, free_bytes / KIB, stage->writer.bytes_written / KIB));
}

/* A list of accepted faults that the result does not renew is of an earlier state of the base, or
 * of another base that was here before. */
static void plan_forgetting(struct stage *stage)
{
    struct path path;
    struct error ignored;
    if (!result_find(&stage->writer.result, ACCEPTED_FILE) &&
        path_join(&path, stage->journal->folder, ACCEPTED_FILE, &ignored) &&
        fs_exists(stage->run->context->fs, path.text))
        plan_path(&stage->plan, STEP_REMOVE, ACCEPTED_FILE);
}

static bool make_plan(struct stage *stage, struct plan *out, struct error *err)
{
    if (!plan_in_place(stage, err) || !check_room(stage, err))
        return false;
    plan_forgetting(stage);
    *out = stage->plan;
    stage->plan = (struct plan){0};
    if (!stage->pretend)
        stage->run->outcome->bytes_written += stage->writer.bytes_written;
    return true;
}

static bool carry_out(struct run *run, struct journal *journal, struct error *err)
{
    struct outcome *outcome = run->outcome;
    if (run->request->dry_run)
        return execute_check(journal, &outcome->plan, err);
    char *note = note_make(&outcome->checked, run->report);
    bool ok = note ? journal_begin(journal, &outcome->plan, note, err) : error_no_memory(err);
    free(note);
    return ok && finish(run, journal, err);
}

static bool start(struct run *run, struct journal *journal)
{
    watch_begin(&journal->watch, run->context->fs, run->request->paths, run->request->count);
    bool accepts_tables = run->report->tables.count; /* before the base adds what it remembers */
    if (!run_open(run))
        return false;
    struct error err;
    bool prepared = view_is_prepared(&run->view) && !result_releases_start_log(run);
    if (prepared && !run->request->salvage && !accepts_tables)
        return run_check(run, NULL) && (watch_check(&journal->watch, &err) || fail(run, &err));

    struct stage stage = {.run = run, .journal = journal, .pretend = run->request->dry_run};
    bool ok = stage_chain(&stage);
    bool has_work =
        !prepared || run->lost.count || (accepts_tables && !accepted_is_stored(&run->view));
    ok = ok && (!has_work || make_plan(&stage, &run->outcome->plan, &err) || fail(run, &err));
    /* The journal lists every file, and takes the memory that these give back. */
    stage_free(&stage);
    view_close(&run->view);
    return ok && (!has_work || carry_out(run, journal, &err) || fail(run, &err));
}

bool apply_in_place(struct run *run)
{
    const char *base = run->request->paths[0];
    struct journal journal = {0};
    struct error err;
    bool ok = false;

    if (!store_is_folder(run->context, base)) {
        if (run_open(run))
            report_add(run->report, CODE_USAGE, &(struct place){.backup = base},
                       "a stream cannot change in place; use apply --output DIR, or restore");
    } else if (journal_open(&journal, run->context, base, run->request->dry_run, &err) &&
               journal_review(&journal, run->report, &err)) {
        ok = export_make_way(run, &journal) && (journal.begun ? resume : start)(run, &journal);
    } else {
        fail(run, &err);
    }
    run_close(run);
    journal_close(&journal);
    return ok;
}
