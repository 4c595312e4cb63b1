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

static bool read_log(struct view *view, struct kept_log *log, struct error *err)
{
    bool is_newest = log + 1 == view->kept.own.items + view->kept.own.count;
    struct source source = {0};
    struct log_input input = {&source, &log->header, log->last_lsn,
                              is_newest ? view->backups[1].backup->log.checkpoint_lsn : 0};
    bool ok = store_open_entry(&view_base(view)->store, &log->entry, &source, err) &&
              log_read_header(&source, &log->header, err) &&
              redo_index_add(view->redo, &input, &view->keys, &log->summary, err);
    source_close(&source);
    if (!ok && error_is_damage(err))
        err->hint = "remove that file: only the table of an ALTER that was running needs it";
    return ok || error_wrap(err, "%s", log->entry.path);
}

bool kept_logs_read(struct view *view, struct error *err)
{
    struct kept_logs *kept = &view->kept;
    struct view_backup *base = &view->backups[0];
    struct path folder;
    if (base->backup->store.kind != STORE_FOLDER)
        return true;
    if (!path_join(&folder, base->backup->store.path, STATE_FOLDER, err) ||
        (fs_is_folder(view->context->fs, folder.text) &&
         !fs_list(view->context->fs, folder.text, note_file, view, err)))
        return false;
    vec_sort(&kept->own, compare_ages);
    if (kept->own.count &&
        kept->own.items[kept->own.count - 1].last_lsn != base->backup->checkpoints.last_lsn)
        kept->own.count = 0;
    if (view->backup_count == 1 || !view->replayed)
        return true;

    vec_each (log, &kept->own) {
        if (!read_log(view, log, err))
            return false;
        if (!kept->end_lsn || log->header.checkpoint_lsn > kept->end_lsn)
            base->unbroken_lsn = log->header.checkpoint_lsn;
        kept->end_lsn = max_u64(kept->end_lsn, log->summary.end_lsn);
        /* The base's own pages have these records already. */
        base->floor_lsn = view->backups[1].backup->log.checkpoint_lsn;
    }
    return true;
}
