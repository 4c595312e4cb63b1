/* Drafts fixes pass by pass until a pass finds none, then makes them all in one run. */
#include "commands/repair/repair.h"

#include <stdio.h>

#include "check/verify.h"
#include "commands/repair/commit.h"
#include "commands/repair/pass.h"
#include "commands/repair/undo.h"
#include "prepare/export/export.h"
#include "store/cache.h"
#include "support/path.h"
#include "support/units.h"

/* Each pass is a whole check. Real repairs take two to five. */
enum { PASSES_MAX = 64 };

static bool run_kinds(struct repair_pass *pass, struct error *err)
{
    static bool (*const kinds[])(struct repair_pass * pass, struct error * err) = {
        repair_from_copies, repair_checkpoints, repair_vendor_end,    repair_metas,
        repair_duplicates,  repair_page_lists,  repair_vendor_deltas, repair_files,
        repair_pages,       repair_orphans,     repair_names,
    };
    const struct backup *base = &pass->chain.members[0].backup;
    if (base->server_ran || (base->sound && !backup_has_checkpoints(base)))
        return pass_refuse(pass, &(struct place){.backup = base->name},
                           "a server has run on it, and may still: repair changes only backups");

    size_t edits = pass->repair->draft.edits;
    for (size_t i = 0; i < COUNT_OF(kinds) && pass->repair->draft.edits == edits; i++) {
        if (kinds[i](pass, err))
            continue;
        /* A fix that broke off must not be made in part. */
        if (!error_is_damage(err) || pass->repair->draft.edits != edits)
            return false;
        pass_refuse(pass, NULL, "%s", err->text);
    }
    return true;
}

static bool is_of_surroundings(const struct fault *fault, const void *unused)
{
    (void)unused;
    enum code_kind kind = code_info(fault->code)->kind;
    return kind == KIND_SURROUNDINGS || kind == KIND_USAGE;
}

static bool is_barred(const struct fault *refusal, const void *repair)
{
    return repair_is_barred(repair, &refusal->place);
}

/* If there will be a fresh start, that repeats all refusals but those about what is now barred. */
static bool end_passes(struct repair_pass *pass, struct error *err)
{
    struct repair *repair = pass->repair;
    size_t barred = repair->barred.count;
    if (!pass_bar_failed_claims(pass, err))
        return false;
    bool starts_again = repair->barred.count != barred;
    report_merge(&repair->refusals, &pass->refusals, starts_again ? is_barred : NULL, repair);
    return true;
}

static bool run_passes(struct repair *repair, struct report *report)
{
    for (unsigned count = 0; count < PASSES_MAX; count++) {
        struct repair_pass pass;
        struct error err;
        size_t edits = repair->draft.edits;
        bool opened = pass_open(&pass, repair);
        bool ok = opened && run_kinds(&pass, &err);
        bool done = repair->draft.edits == edits;
        if (ok && done)
            ok = end_passes(&pass, &err);
        if (!opened)
            report_merge(report, &pass.found, is_of_surroundings, NULL);
        else if (!ok)
            report_failure(report, NULL, &err);
        pass_close(&pass);
        if (!ok || done)
            return ok;
    }
    report_add(report, CODE_LIMIT, NULL, "the repairs had not come to an end after %d rounds",
               PASSES_MAX);
    return false;
}

/* A fix that did not make its table whole is barred, and the draft begins again without it. */
static bool draft_fixes(struct repair *repair, struct report *report)
{
    const struct context *real = repair->draft.real;
    for (;;) {
        size_t barred = repair->barred.count;
        if (!run_passes(repair, report))
            return false;
        if (repair->barred.count == barred)
            return true;
        draft_free(&repair->draft);
        draft_init(&repair->draft, real, repair->paths[0]);
        report_free(&repair->fixes);
        report_init(&repair->fixes, report);
        repair->claims.count = 0;
    }
}

static bool open_donors(struct repair *repair, struct report *report)
{
    const struct repair_request *request = repair->request;
    struct backup_options options;
    struct error err;
    if (!(repair->donors = calloc(request->donor_count + 1, sizeof *repair->donors)))
        return error_no_memory(&err) || report_failure(report, NULL, &err);
    if (!chain_backup_options(repair->draft.real, &request->chain, &options, &err))
        return report_failure(report, NULL, &err);

    bool ok = true;
    while (ok && repair->donor_count < request->donor_count) {
        struct report faults;
        report_init(&faults, NULL);
        backup_open(&repair->donors[repair->donor_count], repair->draft.real,
                    request->donors[repair->donor_count], &options, &faults);
        repair->donor_count++;
        /* A donor need not be sound, as long as it is there. */
        ok = !report_has_error_of(&faults, KIND_SURROUNDINGS) &&
             !report_has(&faults, CODE_NOT_A_BACKUP);
        if (!ok)
            report_merge(report, &faults, NULL, NULL);
        report_free(&faults);
    }
    chain_backup_options_free(&options);
    return ok;
}

static void verify(const struct context *context, const struct repair *repair,
                   struct report *report, struct outcome *outcome)
{
    struct verify_request request = {repair->paths, repair->request->count, repair->request->chain,
                                     .without_keys = repair->request->without_keys};
    verify_chain(context, &request, report, &outcome->checked);
}

static bool finish(struct journal *journal, struct outcome *outcome, struct error *err)
{
    outcome->change = CHANGE_UNFINISHED;
    bool ok = journal_finish(journal, NULL, err);
    outcome->bytes_written = journal->bytes_written;
    if (ok)
        outcome->change = CHANGE_DONE;
    return ok;
}

static bool commit(struct repair *repair, struct journal *journal, struct outcome *outcome,
                   struct error *err)
{
    if (repair->request->dry_run)
        return commit_describe(&repair->draft, &outcome->plan, err);
    return commit_begin(&repair->draft, journal, err) && finish(journal, outcome, err);
}

static void fix(struct repair *repair, struct journal *journal, struct report *report,
                struct outcome *outcome)
{
    struct error err;
    watch_begin(&journal->watch, journal->context->fs, repair->paths, repair->request->count);
    if (!open_donors(repair, report) || !draft_fixes(repair, report))
        return;
    bool dry_run = repair->request->dry_run;
    if (repair->draft.edits && !commit(repair, journal, outcome, &err)) {
        report_failure(report, NULL, &err);
        return;
    }
    report_merge(report, &repair->fixes, NULL, NULL);
    verify(dry_run ? &repair->context : journal->context, repair, report, outcome);
    if (!report_count(report, SEVERITY_ERROR))
        return;
    report_merge(report, &repair->refusals, NULL, NULL);
    if (!report_fault_at(&repair->refusals, 0))
        report_add(report, CODE_NOT_REPAIRABLE, NULL,
                   "nothing in these backups%s makes up for what is wrong",
                   repair->donor_count ? " or donors" : "");
}

static bool undo(const struct repair *repair, struct journal *journal, struct outcome *outcome,
                 struct error *err)
{
    struct plan *plan = &outcome->plan;
    return undo_read(journal->context, journal->folder, plan, err) &&
           (repair->request->dry_run ||
            (journal_stage(journal, err) && journal_begin(journal, plan, UNDO_NOTE, err) &&
             finish(journal, outcome, err)));
}

/* A repair that was cut off is finished even by --undo, which then takes it back. */
static bool resume(const struct repair *repair, struct journal *journal, struct outcome *outcome,
                   struct error *err)
{
    if (!same_text(journal->note, REPAIR_NOTE) && !same_text(journal->note, UNDO_NOTE))
        return error_set(err, CODE_UNFINISHED,
                         "an apply or a restore began here and did not finish; repair cannot");
    if (repair->request->dry_run)
        return error_set(err, CODE_UNFINISHED,
                         "a repair began here and did not finish; run it without --dry-run");
    outcome->resumed = true;
    return finish(journal, outcome, err);
}

static void run(struct repair *repair, struct report *report, struct outcome *outcome)
{
    const struct repair_request *request = repair->request;
    const struct context *real = repair->draft.real;
    struct journal journal;
    struct error err;
    bool ok = journal_open(&journal, real, repair->paths[0], request->dry_run, &err) &&
              journal_review(&journal, report, &err) && export_take_back(&journal, report, &err);
    bool undone = ok && journal.begun && same_text(journal.note, UNDO_NOTE);
    ok = ok && (!journal.begun || resume(repair, &journal, outcome, &err));
    if (ok && outcome->resumed && !undone && !request->undo)
        report_add(report, CODE_REPAIRED, &(struct place){.backup = journal.folder},
                   "finished a repair that had been interrupted");

    if (!ok || (request->undo && !undone && !undo(repair, &journal, outcome, &err)))
        report_failure(report, &(struct place){.backup = repair->paths[0]}, &err);
    else if (!request->undo)
        fix(repair, &journal, report, outcome);
    journal_close(&journal);
}

static bool take_paths(struct repair *repair, const struct context *context, struct error *err)
{
    const struct repair_request *request = repair->request;
    if (!request->count)
        return error_set(err, CODE_USAGE, "name a backup");
    if (!(repair->paths = calloc(request->count, sizeof *repair->paths)))
        return error_no_memory(err);
    for (size_t i = 0; i < request->count; i++) {
        repair->paths[i] = request->paths[i];
        if (same_text(request->paths[i], "-"))
            return error_set(err, CODE_USAGE,
                             "repair reads each backup more than once, so it "
                             "cannot take one from standard input");
    }

    const char *base = request->paths[0];
    size_t length = strlen(base);
    while (length > 1 && base[length - 1] == '/')
        length--;
    if (!(repair->paths[0] = arena_strndup(&repair->texts, base, length)))
        return error_no_memory(err);
    if (store_is_folder(context, base))
        return true;
    return fs_exists(context->fs, base)
               ? error_set(err, CODE_USAGE,
                           "%s is not a folder, and repair keeps its fixes in the base: extract "
                           "it first",
                           base)
               : error_set(err, CODE_NOT_A_BACKUP, "%s does not exist", base);
}

static struct summary summarize(const struct repair_request *request, const struct report *report,
                                const struct outcome *outcome)
{
    struct summary summary = {.dry_run = request->dry_run};
    bool done = outcome->change == CHANGE_DONE;
    if (request->undo) {
        say(&summary.if_good, request->dry_run ? "Would undo the last repair"
                                               : "Undone: the files are as before the last repair");
        summary.if_damaged = done ? "Undone, but not restorable" : "Not undone";
        return summary;
    }
    size_t fixes = report_count_code(report, CODE_REPAIRED);
    if (done)
        summary.if_damaged = "Partly repaired, but not restorable";
    else if (fixes)
        summary.if_damaged = "Would repair a part, but not restorable";
    if (fixes)
        say(&summary.if_good, request->dry_run ? "Would repair %s" : "Repaired %s",
            phrase_counted(fixes, "fault").text);
    else
        say(&summary.if_good, "Nothing to repair");
    if (*outcome->checked.point.backup && !outcome->checked.lacked_keys &&
        !(request->dry_run && fixes)) {
        say(&summary.if_good, ": restorable");
        say_point(&summary.if_good, &outcome->checked.point);
    }
    return summary;
}

struct summary repair_chain(const struct context *context, const struct repair_request *request,
                            struct report *report, struct outcome *outcome)
{
    struct store_cache stores = {0};
    struct context real = *context;
    real.stores = &stores;
    struct repair repair = {.request = request, .context = real};
    struct error err;
    report_init(&repair.fixes, report);
    report_init(&repair.refusals, NULL);
    if (take_paths(&repair, context, &err)) {
        draft_init(&repair.draft, &real, repair.paths[0]);
        repair.context.fs = &repair.draft.fs;
        snprintf(outcome->destination, sizeof outcome->destination, "%s", repair.paths[0]);
        run(&repair, report, outcome);
    } else {
        report_failure(report, NULL, &err);
    }

    for (size_t i = 0; i < repair.donor_count; i++)
        backup_close(&repair.donors[i]);
    store_cache_free(&stores);
    free(repair.donors);
    free(repair.paths);
    draft_free(&repair.draft);
    report_free(&repair.fixes);
    report_free(&repair.refusals);
    vec_free(&repair.claims);
    vec_free(&repair.barred);
    arena_free(&repair.texts);
    return summarize(request, report, outcome);
}
