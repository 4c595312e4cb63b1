#include "view/kept_logs.h"

#include <inttypes.h>

#include "meta/text.h"
#include "support/path.h"
#include "view/view.h"

#define NAME_START "alter-log-v1-"

const char *kept_log_name(struct arena *arena, const struct backup *last, uint64_t last_lsn)
{
    return arena_printf(arena, STATE_FOLDER "/" NAME_START "%s-%" PRIu64, backup_key(last).text,
                        last_lsn);
}

static bool note_file(void *context, const char *file, enum entry_type type, struct error *err)
{
    struct view *view = context;
    const struct backup *base = view_base(view);
    struct kept_log log = {0};
    if (type != ENTRY_FILE || !starts_with(file, NAME_START) ||
        !text_to_u64(strrchr(file, '-') + 1, &log.last_lsn))
        return true;

    const char *name = arena_printf(&view->arena, STATE_FOLDER "/%s", file);
    log.entry.path = kept_log_name(&view->arena, base, log.last_lsn);
    return (name && log.entry.path && vec_push(&view->kept.names, name) &&
            (backup_is_unprepared(base) || !same_text(name, log.entry.path) ||
             vec_push(&view->kept.own, log))) ||
           error_no_memory(err);
}

static int compare_ages(const void *a, const void *b)
{
    return compare_u64(((const struct kept_log *)a)->last_lsn,
                       ((const struct kept_log *)b)->last_lsn);
}

/* Whether the first incremental's deltas begin beyond the end of a prepared base. */
static bool starts_late(const struct view *view)
{
    const struct backup *base = view_base(view);
    return !backup_is_unprepared(base) &&
           view->backups[1].backup->checkpoints.from_lsn > backup_end_lsn(base);
}

/* The kept log closes that gap for pages. A file that changed in it is in neither catalog. */
static bool bridge_gap(struct view *view, struct error *err)
{
    const struct kept_logs *kept = &view->kept;
    uint64_t end_lsn = view->backups[0].end_lsn;
    const char *why = kept->own.count ? NULL : "the base has not kept the log between the two";
    vec_each (log, &kept->own)
        for (size_t i = 0; i < log->summary.file_op_count; i++)
            if (log->summary.file_ops[i].lsn >= end_lsn)
                why = "DDL ran between the two";
    view->backups[0].floor_lsn = end_lsn;
    if (!why)
        return true;
    error_format(err, CODE_CHAIN_GAP, 0,
                 "it ends at LSN %" PRIu64 ", but %s has the changes since %" PRIu64 ", and %s",
                 end_lsn, view->backups[1].backup->name,
                 view->backups[1].backup->checkpoints.from_lsn, why);
    err->hint = "apply the whole chain at once, to an unprepared copy of the full backup";
    return false;
}

static bool read_log(struct view *view, struct kept_log *log, struct error *err)
{
    bool is_newest = log + 1 == view->kept.own.items + view->kept.own.count;
    struct source source = {0};
    const struct backup *next = view->backups[1].backup;
    struct log_input input = {&source, &log->header, log->last_lsn,
                              is_newest ? next->log.checkpoint_lsn : 0,
                              is_newest ? next->checkpoints.from_lsn : 0};
    bool ok = store_open_entry(&view_base(view)->store, &log->entry, &source, err) &&
              log_read_header(&source, &log->header, err) &&
              redo_index_add(view->redo, &input, &view->keys, &log->summary, err);
    source_close(&source);
    if (!ok && error_is_damage(err) && !starts_late(view))
        err->hint = "remove that file: only the table of an ALTER that was running needs it";
    return ok || error_wrap(err, "%s", log->entry.path);
}

bool kept_logs_read(struct view *view, struct error *err)
{
    struct kept_logs *kept = &view->kept;
    struct view_backup *base = &view->backups[0];
    struct path folder;
    if (base->backup->store.kind == STORE_FOLDER &&
        (!path_join(&folder, base->backup->store.path, STATE_FOLDER, err) ||
         (fs_is_folder(view->context->fs, folder.text) &&
          !fs_list(view->context->fs, folder.text, note_file, view, err))))
        return false;
    vec_sort(&kept->own, compare_ages);
    if (kept->own.count &&
        kept->own.items[kept->own.count - 1].last_lsn != base->backup->checkpoints.last_lsn)
        kept->own.count = 0;
    if (view->backup_count == 1 || !view->replayed)
        return true;
    if (!source_pages_read(view, err))
        return false;

    vec_each (log, &kept->own) {
        if (!read_log(view, log, err))
            return false;
        if (!kept->end_lsn || log->header.checkpoint_lsn > kept->end_lsn)
            base->unbroken_lsn = log->header.checkpoint_lsn;
        kept->end_lsn = max_u64(kept->end_lsn, log->summary.end_lsn);
        /* The base's own pages have these records already. */
        base->floor_lsn = view->backups[1].backup->log.checkpoint_lsn;
    }
    return !starts_late(view) || bridge_gap(view, err);
}
