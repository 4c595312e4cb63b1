#include "check/stand_ins.h"

#include <string.h>

#include "check/stored.h"

/* An idle server's LSN moves by less between two backups: only by the records of checkpoints. */
enum { IDLE_GAP_MAX = 128 };

static bool is_marked(const struct backup *backup, const struct space_layer *delta, bool *marked,
                      struct error *err)
{
    char mark[sizeof STAND_IN_MARK];
    struct source source;
    bool ok = store_open_entry(&backup->store, delta->copy->entry, &source, err) &&
              source_read(&source, mark, sizeof mark, STAND_IN_MARK_AT, err);
    *marked = ok && memcmp(mark, STAND_IN_MARK, sizeof mark) == 0;
    source_close(&source);
    return ok;
}

/* Sets `*found` if the whole file has a page that only the backup `index` can have put there. */
static bool find_trace(const struct view *view, const struct space *space,
                       const struct space_file *file, size_t index, bool *found, struct error *err)
{
    struct stored stored = {0};
    uint8_t page[PAGE_SIZE_MAX];
    bool ok = stored_open(&stored, view->backups[file->whole.backup].backup, file->whole.copy,
                          space->format.physical_size, err);
    for (uint32_t at = 0; ok && !*found && at < stored_end(&stored); at++) {
        ok = stored_read(&stored, at, page, err);
        *found = ok && page_lsn(page) > view->backups[index - 1].end_lsn &&
                 page_lsn(page) <= view->backups[index].end_lsn;
    }
    stored_close(&stored);
    return ok;
}

static void report_lack(const struct view *view, const struct space *space,
                        const struct space_layer *delta)
{
    struct place place = view_place(view, space, delta);
    report_add(view->report, CODE_DELTA_MISSING, &place,
               "a repair found its pages in the base, but this is another copy of the base, "
               "which lacks them");
}

static const struct space_layer *delta_of(const struct space_file *file, size_t index)
{
    for (uint32_t i = 0; i < file->delta_count; i++)
        if (file->deltas[i].backup == index && file->deltas[i].copy->entry)
            return &file->deltas[i];
    return NULL;
}

static bool is_stand_in(const struct space_layer *delta)
{
    return delta && !delta->index.count && store_entry_is_fix(delta->copy->entry);
}

static bool check_marked(const struct view *view, size_t index, bool *lacks, struct error *err)
{
    vec_each (space, &view->spaces) {
        for (uint32_t i = 0; i < space->file_count && space->state == SPACE_READABLE; i++) {
            const struct space_layer *delta = delta_of(&space->files[i], index);
            bool marked = false;
            bool found = false;
            if ((is_stand_in(delta) &&
                 !is_marked(view->backups[index].backup, delta, &marked, err)) ||
                (marked && !find_trace(view, space, &space->files[i], index, &found, err)))
                return false;
            if (marked && !found) {
                report_lack(view, space, delta);
                *lacks = true;
            }
        }
    }
    return true;
}

/* The first release set no mark. But every change touches the system or an undo tablespace, and the
 * vendor begins with those: if their deltas have no page, the base must. */
static bool check_unmarked(const struct view *view, size_t index, struct error *err)
{
    const struct space *suspect = NULL;
    const struct space_layer *stand_in = NULL;
    bool found = view->backups[index].floor_lsn <= view->backups[index - 1].end_lsn + IDLE_GAP_MAX;
    vec_each (space, &view->spaces) {
        bool counts = !space_is_table(space) && space->state == SPACE_READABLE;
        for (uint32_t i = 0; i < space->file_count && counts && !found; i++) {
            const struct space_layer *delta = delta_of(&space->files[i], index);
            found = delta && delta->index.count;
            if (!is_stand_in(delta))
                continue;
            suspect = space;
            stand_in = delta;
            if (!find_trace(view, space, &space->files[i], index, &found, err))
                return false;
        }
    }
    if (suspect && !found)
        report_lack(view, suspect, stand_in);
    return true;
}

bool check_stand_ins(const struct view *view, struct error *err)
{
    for (size_t index = 1; index < view->backup_count; index++) {
        const struct backup *backup = view->backups[index].backup;
        if (backup->store.unused_fixes)
            report_add(view->report, CODE_STATE_DROPPED, &(struct place){.backup = backup->name},
                       "it has its deltas again, so the empty ones of an earlier repair are not "
                       "used");
        if (!view->replayed)
            continue;
        bool lacks = false;
        if (!check_marked(view, index, &lacks, err) ||
            (!lacks && !check_unmarked(view, index, err)))
            return false;
    }
    return true;
}
