/* Changes of which a log of MySQL 8 says too little. Replay would go through, and give wrong rows.
 */
#include "check/checking.h"
#include "meta/names.h"
#include "redo/index/key_set.h"
#include "tables/sdi.h"

/* The last releases of 8.0 do too. Their logs then show the move, and so raise no doubt. */
enum { FIRST_TO_LOG_MOVES = 80400 };

static void report_unsafe(const struct view *view, const struct view_backup *member,
                          const struct space *space, const char *why)
{
    struct place place = view_place(view, space, NULL);
    place.backup = member->backup->name;
    report_add(view->report, CODE_REDO_INSUFFICIENT, &place, "%s", why);
}

/* NULL if the result does not need what this backup's log says of the space. */
static const struct space *space_replayed_from(const struct view *view, size_t backup, uint32_t id)
{
    const struct space *space = view_find_space(view, id);
    bool is_needed = space && space->state == SPACE_READABLE && space->first_backup <= backup &&
                     !is_work_table(space->files[0].name);
    return is_needed ? space : NULL;
}

/* An index build writes its pages to the file, and then logs only that it did. They are in the copy
 * if that was before the backup locked out DDL, before the backup before it ended, or before the
 * file was copied a second time. */
static void check_index_builds(const struct view *view, size_t backup)
{
    const struct view_backup *member = &view->backups[backup];
    uint64_t copied_after = member->backup->checkpoints.extras[EXTRA_FLUSHED_LSN].value;
    if (backup > 0)
        copied_after = max_u64(copied_after, member[-1].end_lsn);

    struct key_set reported = {0};
    for (size_t i = 0; i < member->log.file_op_count; i++) {
        const struct file_op *op = &member->log.file_ops[i];
        if (op->kind != FILE_OP_INDEX_LOAD || op->lsn < copied_after)
            continue;
        const struct space *space = space_replayed_from(view, backup, op->space);
        size_t count;
        const struct space_copy *copy = catalog_find(&member->catalog, op->space, &count);
        /* check_copies() reports a space of which there is no copy at all. */
        if (!space || !copy || copy->is_new_file || copy->kind == COPY_LOG)
            continue;
        size_t known = reported.keys.count;
        uint32_t number;
        if (!key_set_number(&reported, op->space, &number) || number == known)
            report_unsafe(
                view, member, space,
                "an index in it was built without logging while DDL was not locked out, so "
                "the copy may lack its pages");
    }
    key_set_free(&reported);
}

/* The length of a partition's name up to and with "#p#"; 0 for any other file. */
static size_t partition_prefix(const char *name)
{
    const char *mark = strcasestr(name, "#p#");
    return mark ? (size_t)(mark - name) + strlen("#p#") : 0;
}

static bool count_tables(struct checking *checking, const struct space *space, size_t *described,
                         size_t *moved, struct error *err)
{
    json_t *tables;
    bool ok = sdi_read_tables(&checking->reader, space, &tables, err);
    *described = json_array_size(tables);
    for (size_t i = 0; i < *described; i++)
        *moved += sdi_has_moved_column(json_array_get(tables, i));
    json_decref(tables);
    return ok;
}

/* Only one of the partitions of a table has its description. */
static bool find_moved_column(struct checking *checking, const struct space *space, size_t *moved,
                              struct error *err)
{
    size_t described = 0;
    const char *name = space->files[0].name;
    size_t prefix = partition_prefix(name);
    if (!count_tables(checking, space, &described, moved, err))
        return false;
    vec_each (other, &checking->view->spaces) {
        if (described || !prefix)
            break;
        if (other != space && other->state == SPACE_READABLE &&
            strncmp(other->files[0].name, name, prefix) == 0 &&
            !count_tables(checking, other, &described, moved, err))
            return false;
    }
    return described || !prefix ||
           error_set(err, CODE_DICTIONARY_DAMAGED, "no partition describes the table");
}

/* Where the log is silent about a move, an update would land in another column. */
static bool check_moves(struct checking *checking, const struct view_backup *member,
                        const struct space *space, struct error *err)
{
    size_t moved = 0;
    if (find_moved_column(checking, space, &moved, err)) {
        if (moved)
            report_unsafe(checking->view, member, space,
                          "an instant ALTER TABLE moved one of its columns, and the log does not "
                          "say where that is stored");
        return true;
    }
    if (err->code == CODE_KEY_MISSING)
        return true; /* the pass over the pages reports that it cannot replay them */
    if (!error_is_damage(err))
        return false;
    error_prefix(err, "whether an instant ALTER TABLE moved one of its columns is not known");
    report_unsafe(checking->view, member, space, err->text);
    return true;
}

static bool check_instant_alters(struct checking *checking, size_t backup, struct error *err)
{
    const struct view *view = checking->view;
    const struct view_backup *member = &view->backups[backup];
    struct log_notes notes = member->log.notes[NOTE_FIELDS_UNNUMBERED];
    for (size_t i = 0; i < notes.count; i++) {
        const struct space *space = space_replayed_from(view, backup, notes.items[i].space);
        if (space)
            report_unsafe(view, member, space,
                          "it had an instant ALTER TABLE, and MySQL 8.0.29 does not log which "
                          "columns that added or dropped");
    }
    if (info_server_version(&member->backup->info) >= FIRST_TO_LOG_MOVES)
        return true;
    notes = member->log.notes[NOTE_FIELDS_UNMOVED];
    for (size_t i = 0; i < notes.count; i++) {
        const struct space *space = space_replayed_from(view, backup, notes.items[i].space);
        if (space && !check_moves(checking, member, space, err))
            return false;
    }
    return true;
}

/* Each truncation gives an undo tablespace the next lower of the ids that belong to its number. */
static bool is_undo_gone(const struct view *view, uint32_t id)
{
    vec_each (space, &view->spaces)
        if (space->id >= SPACE_FIRST_UNDO_8 && space->id < id &&
            (id - space->id) % UNDO_NUMBERS_8 == 0)
            return true;
    for (size_t i = 0; i < view->backup_count; i++) {
        size_t count;
        const struct file_op *const *ops = catalog_file_ops(&view->backups[i].catalog, id, &count);
        if (count && ops[count - 1]->kind == FILE_OP_DELETE)
            return true;
    }
    return false;
}

/* CREATE UNDO TABLESPACE logs no name, and 8.0.19 does not log a truncation. If the backup missed
 * the file, the transactions in it could not be rolled back. */
static bool check_undo_spaces(struct checking *checking, struct error *err)
{
    const struct view *view = checking->view;
    const struct backup *last = view_last(view);
    struct redo_cursor *cursor = &checking->reader.replayer.cursor;
    for (uint32_t id = redo_index_next_space(view->redo, SPACE_FIRST_UNDO_8);
         id < last->log.format.first_reserved_space;
         id = redo_index_next_space(view->redo, id + 1)) {
        if (view_find_space(view, id) || is_undo_gone(view, id))
            continue;
        /* Without records in the last log, it was dropped between two backups. */
        cursor->pieces.count = 0;
        for (uint32_t page = redo_index_next_page(view->redo, id, 0);
             page != PAGE_NONE && !cursor->pieces.count;
             page = redo_index_next_page(view->redo, id, page + 1))
            if (!redo_index_read(view->redo, cursor, id, page, last->log.checkpoint_lsn, UINT64_MAX,
                                 err))
                return false;
        if (cursor->pieces.count)
            report_add(view->report, CODE_REDO_INSUFFICIENT,
                       &(struct place){.backup = last->name, .has_space = true, .space = id},
                       "the log changes an undo tablespace that the backup has no file of, and "
                       "does not name it");
    }
    return true;
}

bool check_unsafe_replay(struct checking *checking, struct error *err)
{
    const struct view *view = checking->view;
    if (!view->replayed || view->records != records_mysql8())
        return true;
    for (size_t backup = 0; backup < view->backup_count; backup++) {
        check_index_builds(view, backup);
        if (!check_instant_alters(checking, backup, err))
            return false;
    }
    return check_undo_spaces(checking, err);
}
