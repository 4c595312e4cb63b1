#include "prepare/run.h"

#include <inttypes.h>

#include "check/verify.h"
#include "prepare/salvage.h"
#include "tables/dictionary.h"

static bool refuse(struct run *run)
{
    verify_find_fallback(&run->chain, run->report, !run->request->quick, REPLAY_NEEDED,
                         &run->outcome->checked);
    return false;
}

bool run_open(struct run *run)
{
    const struct prepare_request *request = run->request;
    if (!chain_open(&run->chain, run->context, request->paths, request->count, &request->chain,
                    run->report))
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

/* Unless the log carries its start LSN, a server takes it from the first page. */
static bool stamps(const struct view *view, const struct space *space)
{
    return space->id == SPACE_SYSTEM && !view_is_prepared(view) &&
           !view_last(view)->log.format.carries_start_lsn;
}

bool run_changes_file(const struct run *run, const struct space *space,
                      const struct space_file *file)
{
    return !file->whole.copy || file->whole.copy->size != file_bytes(space, file) ||
           view_next_changed(&run->view, space, file, file->first_page) - file->first_page <
               file->page_count ||
           (stamps(&run->view, space) && file == space->files);
}

static enum read_scope sink_scope(void *context, const struct space *space,
                                  const struct space_file *file)
{
    const struct run *run = context;
    return run->sink->scope(run->sink->context, space, file);
}

static bool settle(const struct batch *batch, struct page *page, struct error *err)
{
    const struct space_format *format = &batch->space->format;
    if (page->needs_key)
        return error_set(err, CODE_KEY_MISSING,
                         "%s: the log changes page %" PRIu32 ", which needs key id %" PRIu32,
                         batch->file->name, page->image.number, format->key_id);
    if (page->discard || page->state == PAGE_ABSENT || (!page->replayed && !page->image.layer))
        memset(page->bytes, 0, format->physical_size);
    return true;
}

static bool sink_take(void *context, unsigned worker, struct batch *batch, struct error *err)
{
    const struct run *run = context;
    if (batch->first == 0 && stamps(&run->view, batch->space))
        batch->pages[0].state = PAGE_UNREAD;
    for (struct page *page = batch->pages; page < batch->pages + batch->count; page++)
        if (page->state != PAGE_UNREAD && !settle(batch, page, err))
            return false;
    return run->sink->take(run->sink->context, worker, batch, err);
}

static bool give_stamped_page(const struct run *run, struct error *err)
{
    const struct view *view = &run->view;
    const struct space *system = &view->spaces.items[0];
    struct batch batch = {system, system->files, READ_ALL, .count = 1};
    struct view_reader reader;
    if (!stamps(view, system))
        return true;

    bool ok = view_reader_init(&reader, view, err);
    reader.seals = true;
    ok = ok && view_read_batch(&reader, &batch, err);
    if (ok) {
        page_stamp_flush_lsn(&system->format, batch.pages->bytes,
                             view->backups[view->backup_count - 1].end_lsn);
        batch.pages->replayed = true;
        ok = run->sink->take(run->sink->context, 0, &batch, err);
    }
    view_reader_free(&reader);
    return ok;
}

bool run_check(struct run *run, const struct page_sink *sink)
{
    const struct prepare_request *request = run->request;
    struct page_sink settling = {sink_scope, sink_take, run};
    struct check_options options = {
        .full = !request->quick,
        .salvage = request->salvage,
        .sink = sink ? &settling : NULL,
    };
    struct error err;

    run->sink = sink;
    if (!check_view(&run->view, &options, &run->outcome->checked))
        return false;
    if (!salvage_tables(run, &err))
        return run_fail(run, &err);
    if (report_count(run->report, SEVERITY_ERROR))
        return refuse(run);
    return !sink || give_stamped_page(run, &err) || run_fail(run, &err);
}
