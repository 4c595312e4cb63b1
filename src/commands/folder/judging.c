#include "commands/folder/judging.h"

#include "prepare/run.h"

static void forget(struct judging *judging)
{
    settled_forget(&judging->settled);
    store_cache_free(&judging->stores);
    spool_close(&judging->spool);
}

void judging_begin(struct judging *judging, const struct context *context,
                   const struct verify_request *request)
{
    *judging = (struct judging){*context, .request = *request};
    judging->request.seeks_no_fallback = true;
    judging->context.listener = NULL;
    judging->context.stores = &judging->stores;
    judging->context.spool = &judging->spool;
    spool_init(&judging->spool, context->fs, context->spool->folder);
}

void judging_end(struct judging *judging)
{
    forget(judging);
    vec_free(&judging->paths);
}

bool judging_check(struct judging *judging, const struct found_backup *last, bool is_between,
                   struct report *report, struct check_summary *checked)
{
    const struct fs *fs = judging->context.fs;
    struct error err;
    *checked = (struct check_summary){0};
    if (!found_is_linked(last, report))
        return false;
    if (!chain_paths_to(last, &judging->paths, &err))
        return report_failure(report, NULL, &err);
    if (judging->root != found_root(last)) {
        const char *folder = judging->spool.folder;
        forget(judging);
        spool_init(&judging->spool, fs, folder);
        judging->root = found_root(last);
    }

    struct verify_request request = judging->request;
    struct file lock = {0};
    request.paths = judging->paths.items;
    request.count = judging->paths.count;
    judging->settled.all_but_last = is_between && !request.quick;
    request.settled = &judging->settled;
    request.quick |= is_between;
    if (lock_base(fs, request.paths[0], false, &lock, &err))
        verify_chain(&judging->context, &request, report, checked);
    else
        report_failure(report, &(struct place){.backup = request.paths[0]}, &err);
    file_close(&lock);
    return !report_count(report, SEVERITY_ERROR);
}
