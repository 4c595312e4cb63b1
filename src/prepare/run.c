#include "prepare/run.h"

#include "check/verify.h"
#include "prepare/salvage.h"
#include "tables/dictionary.h"

void outcome_free(struct outcome *outcome)
{
    vec_free(&outcome->other_folders);
    arena_free(&outcome->texts);
    plan_free(&outcome->plan);
}

static bool refuse(struct run *run)
{
    verify_find_fallback(&run->chain, run->report, !run->request->quick, REPLAY_NEEDED,
                         &run->outcome->checked);
    return false;
}

bool run_open_chain(struct run *run)
{
    const struct prepare_request *request = run->request;
    struct chain_options options = request->chain;
    options.landing = run->landing;
    options.unpacks_all = !run->is_copy;
    return chain_open(&run->chain, run->context, request->paths, request->count, &options,
                      run->report);
}

bool run_open(struct run *run)
{
    if (!run_open_chain(run))
        return false;

    const struct member *base = &run->chain.members[0];
    if (base->backup.sound && !backup_has_checkpoints(&base->backup)) {
        report_add(run->report, CODE_NOT_A_BACKUP, &(struct place){.backup = base->backup.name},
                   "it has no checkpoints file, so it is not a backup that can be prepared");
        return false;
    }
    return view_open(&run->view, &run->chain,
                     &(struct view_options){.need = REPLAY_NEEDED,
                                            .list_work_spaces = dictionary_list_work_spaces},
                     run->report) ||
           refuse(run);
}

void run_close(struct run *run)
{
    view_close(&run->view);
    chain_close(&run->chain);
    vec_free(&run->lost);
}

bool lock_base(const struct fs *fs, const char *base, bool exclusive, struct file *lock,
               struct error *err)
{
    return !fs_is_folder(fs, base) ||
           (file_open(lock, fs, base, FILE_FOLDER, err) && file_lock(lock, exclusive, err));
}

bool run_check(struct run *run, const struct page_sink *sink)
{
    const struct prepare_request *request = run->request;
    struct check_options options = {
        .full = !request->quick,
        .skips_replaced = !request->checks_replaced,
        .salvage = request->salvage,
        .sink = sink,
    };
    struct error err;

    if (!check_view(&run->view, &options, &run->outcome->checked))
        return false;
    if (request->refuse_xa && report_has(run->report, CODE_XA_PREPARED)) {
        report_add(run->report, CODE_USAGE, NULL,
                   "this backup has prepared XA transactions, which only a server can roll back: "
                   "prepare it without that flag, restore, and run XA RECOVER and XA ROLLBACK");
        return false;
    }
    const struct backup *last = view_last(&run->view);
    if (request->log_only && last->producer.needs_start_log &&
        (!view_is_prepared(&run->view) || last->start_log == START_LOG_HELD))
        report_add(run->report, CODE_LOG_ONLY, NULL,
                   "either program can apply further incrementals, but no server may start yet");
    if (!salvage_tables(run, &err))
        return run_fail(run, &err);
    return !report_count(run->report, SEVERITY_ERROR) || refuse(run);
}
