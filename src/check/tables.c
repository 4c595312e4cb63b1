/* The dictionary against the tablespaces: each table has its file, and each file its table. */
#include <inttypes.h>
#include <strings.h>

#include "check/checking.h"
#include "findings/sql_name.h"
#include "support/path.h"
#include "view/lineage.h"

static const struct space_copy *copy_in(const struct view_backup *member, uint32_t space)
{
    size_t count;
    return catalog_find(&member->catalog, space, &count);
}

/* The first backup that should have had the space, and has not. */
static size_t find_hole(const struct view *view, uint32_t space)
{
    size_t hole = view->backup_count - 1;
    for (size_t index = view->backup_count; index-- && !copy_in(&view->backups[index], space);)
        if (view->backups[index].has_counters && space <= view->backups[index].highest_space)
            hole = index;
    return hole;
}

/* Whether any backup has the table's definition, or its tablespace under the name that it has now.
 */
static bool was_taken(const struct view *view, const struct dictionary_table *table,
                      const char *file)
{
    for (size_t index = 0; index < view->backup_count; index++) {
        const struct space_copy *copy = copy_in(&view->backups[index], table->space);
        if ((copy && copy->entry && same_text(copy->name, file)) ||
            backup_find_sibling(view->backups[index].backup, table->name,
                                table_stem_length(table->name), ".frm"))
            return true;
    }
    return false;
}

static void note_filtered(struct checking *checking, const struct dictionary_table *table)
{
    if (!checking->filtered.count++)
        checking->filtered.first = table->name;
}

static bool last_log_deletes(const struct view *view, uint32_t space)
{
    size_t count;
    const struct file_op *const *ops =
        catalog_file_ops(&view->backups[view->backup_count - 1].catalog, space, &count);
    return count && ops[count - 1]->kind == FILE_OP_DELETE;
}

/* A truncation deletes the file, builds one with the next lower id of its undo number, and then
 * commits that id to the dictionary. The server that is stopped midway leaves itself a marker file,
 * which no backup has. */
static bool is_being_truncated(const struct view *view, const struct dictionary_table *undo)
{
    return last_log_deletes(view, undo->space)
               ? !undo->deleted
               : undo->uncommitted && last_log_deletes(view, undo->space + UNDO_NUMBERS_8);
}

/* A server finds an undo tablespace by its number, whatever id the dictionary has for it. */
static bool has_undo_number(const struct view *view, uint32_t id)
{
    vec_each (space, &view->spaces)
        if (is_undo_space_8(space->id) && space->id % UNDO_NUMBERS_8 == id % UNDO_NUMBERS_8)
            return true;
    return false;
}

/* MySQL 8's general and undo tablespaces. A server finds their files by id, so any name will do. */
static void check_shared(const struct checking *checking, const struct dictionary_table *shared,
                         const struct space *space)
{
    const struct view *view = checking->view;
    const struct view_backup *last = &view->backups[view->backup_count - 1];
    struct place place = {last->backup->name, shared->shared_file, NULL, true,
                          .space = shared->space};
    bool is_undo = is_undo_space_8(shared->space);
    if (is_undo && is_being_truncated(view, shared)) {
        report_add(checking->report, CODE_UNSUPPORTED, &place,
                   "the backup ended while the undo tablespace %s was being truncated; apply up to "
                   "an earlier or a later backup, or run xtrabackup --prepare on a copy",
                   shared->shared_name);
        return;
    }
    if (space || shared->uncommitted ||
        catalog_find_nameless(&last->catalog, shared->shared_file) ||
        (is_undo && has_undo_number(view, shared->space)))
        return;
    if (shared->remote && !backup_has_checkpoints(last->backup)) {
        report_add(checking->report, CODE_NOT_CHECKED, &place,
                   "the tablespace %s is outside this folder", shared->shared_name);
        return;
    }
    struct hole hole = view_explain_hole(view, shared->space, view->backup_count - 1, NULL);
    hole_locate(&hole, shared->shared_file, &place);
    report_add(checking->report, hole.code, &place, "the dictionary has the tablespace %s, but %s",
               shared->shared_name, hole.why);
}

static bool report_absent(struct checking *checking, const struct dictionary_table *table,
                          struct error *err)
{
    const struct view *view = checking->view;
    const struct view_backup *last = &view->backups[view->backup_count - 1];
    struct file_name file = file_name_of(table->name, strlen(table->name), ".ibd");
    struct place place = {last->backup->name, file.text, table->name, true, .space = table->space};

    if (catalog_find_nameless(&last->catalog, file.text))
        return true;
    if (is_filtered_out(checking, file.text, was_taken(view, table, file.text))) {
        note_filtered(checking, table);
        return true;
    }
    if (table->remote && !backup_has_checkpoints(last->backup)) {
        report_add(checking->report, CODE_NOT_CHECKED, &place,
                   "it is in a DATA DIRECTORY, outside this folder");
        return true;
    }

    size_t index = find_hole(view, table->space);
    struct work_spaces *work_spaces = &checking->work_spaces[index];
    if (index + 1 < view->backup_count &&
        !dictionary_list_work_spaces(view, index, work_spaces, err))
        return false;
    struct hole hole = view_explain_hole(view, table->space, index, work_spaces);
    hole_locate(&hole, file.text, &place);
    report_add(checking->report, hole.code, &place, "the dictionary has this table, but %s",
               hole.why);
    return true;
}

/* IMPORT TABLESPACE keeps the space id and gives the table a new id. Its pages get LSN 0, so no
 * delta has them. Older servers give them a new LSN, and also change the id on TRUNCATE. */
static bool check_import(struct checking *checking, const struct dictionary_table *table,
                         const struct space *space, struct error *err)
{
    const struct view *view = checking->view;
    const struct view_backup *first = &view->backups[space->first_backup];
    if (space->first_backup + 1 == view->backup_count || space->state != SPACE_READABLE ||
        !first->has_counters || table->id <= first->highest_table)
        return true;

    size_t index = space->first_backup + 1;
    while (index + 1 < view->backup_count && table->id > view->backups[index].highest_table)
        index++;
    /* A TRUNCATE also explains the new id, but unlike an import it logs a change to page 0. */
    if (view_last(view)->log.format.truncates_in_place) {
        PINNED_PAGE(page);
        if (!page_get(&checking->reader, space, 0, &page, err))
            return false;
        if (page->plain && page_lsn(page->plain) > view->backups[index - 1].end_lsn)
            return true;
    }
    struct place place = view_place(view, space, NULL);
    place.backup = view->backups[index].backup->name;
    report_add(checking->report, CODE_TABLE_IMPORTED, &place,
               "its tablespace was replaced by IMPORT TABLESPACE after %s; the backups hold the "
               "old pages, not the imported ones",
               view->backups[index - 1].backup->name);
    return true;
}

/* A server that ignores case keeps its dictionary in lower case, and its .frm files as typed. */
static bool is_other_spelling(const struct view *view, const char *name, const char *wanted)
{
    /* MySQL 8 finds files by id, and its releases differ in the case of a partition's name. */
    if (!view_last(view)->producer.has_sys_tables)
        return strcasecmp(name, wanted) == 0;
    for (const char *at = wanted; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            return false;
    return strcasecmp(name, wanted) == 0 &&
           backup_find_sibling(view_last(view), name, table_stem_length(name), ".frm");
}

static bool check_space(struct checking *checking, const struct dictionary_table *table,
                        const struct space *space, struct error *err)
{
    const char *name = space->files[0].name;
    if (space->format.shared || !strchr(name, '/'))
        return true;
    if (space->state == SPACE_READABLE && space->size == 0) {
        struct place place = view_place(checking->view, space, &space->files[0].whole);
        report_add(checking->report, CODE_FILE_MISSING, &place,
                   "it is an empty stub, such as the vendor's prepare puts in place of a table");
    }
    struct file_name wanted = file_name_of(table->name, strlen(table->name), ".ibd");
    if (!same_text(name, wanted.text) && !is_other_spelling(checking->view, name, wanted.text) &&
        !dictionary_space_is_moving(&checking->dictionary, space->id)) {
        struct place place = view_place(checking->view, space, NULL);
        place.backup = view_last(checking->view)->name;
        place.table = table->name;
        report_add(checking->report, CODE_FILE_MISNAMED, &place,
                   "it has space id %" PRIu32 ", which the dictionary gives to %s", space->id,
                   wanted.text);
    }
    return check_import(checking, table, space, err);
}

static void need_file(struct checking *checking, const struct dictionary_table *table,
                      const struct space *space, const char *suffix)
{
    const struct backup *last = view_last(checking->view);
    size_t stem = table_stem_length(table->name);
    const char *name = space ? space->files[0].name : "";
    if (backup_find_sibling(last, table->name, stem, suffix) ||
        (strncasecmp(name, table->name, stem) == 0 && table_stem_length(name) == stem &&
         backup_find_sibling(last, name, stem, suffix)))
        return;

    /* A filter can take one partition without its table, and always takes the system tablespace. */
    struct file_name file = file_name_of(table->name, stem, suffix);
    bool own_file = space && !space->format.shared && space_is_table(space) && !table->name[stem];
    if (is_filtered_out(checking, file.text, own_file || was_taken(checking->view, table, "")))
        return;
    struct place place = {last->name, file.text, table->name, true, .space = table->space};
    report_add(checking->report, CODE_TABLE_FILE_MISSING, &place,
               "it is missing, though the dictionary has the table");
}

/* `previous` is the table that was checked before, so that partitions give one finding. */
static void check_definition(struct checking *checking, const struct dictionary_table *table,
                             const struct space *space, const char **previous)
{
    size_t stem = table_stem_length(table->name);
    bool repeated = table_stem_length(*previous) == stem && !strncmp(*previous, table->name, stem);
    *previous = table->name;
    if (repeated || !strchr(table->name, '/') || is_fulltext_table(table->name))
        return;
    need_file(checking, table, space, ".frm");
    if (view_last(checking->view)->producer.has_par_files && is_partition(table->name))
        need_file(checking, table, space, ".par");
}

static bool check_rows(struct checking *checking, bool *claimed, struct error *err)
{
    const struct view *view = checking->view;
    const char *previous = "";
    vec_each (table, &checking->dictionary.tables) {
        const struct space *space = view_find_space(view, table->space);
        if (space)
            claimed[space - view->spaces.items] = true;
        if (table->shared_name) {
            check_shared(checking, table, space);
            continue;
        }
        if (table->deleted && !space && !table->discarded && !is_work_table(table->name))
            report_add(checking->report, CODE_NOT_CHECKED, &(struct place){.table = table->name},
                       "an open transaction was dropping it; it has no file to come back to");
        bool leftover = leftovers_have_table(&checking->leftovers, table);
        if (leftover && !space && redo_index_next_page(view->redo, table->space, 0) != PAGE_NONE)
            checking->checked->keeps_logs = true;
        if (table->uncommitted || leftover)
            continue;
        if ((space || table->discarded) && view_last(view)->producer.has_sys_tables)
            check_definition(checking, table, space, &previous);
        if (!table->discarded && !(space ? check_space(checking, table, space, err)
                                         : report_absent(checking, table, err)))
            return false;
    }
    return true;
}

static void report_orphans(const struct checking *checking, const bool *claimed)
{
    const struct view *view = checking->view;
    vec_each (space, &view->spaces) {
        /* SYS_TABLES names a general tablespace only while it has a table. */
        bool has_row = view_last(view)->producer.has_sys_tables
                           ? strchr(space->files[0].name, '/') && !space->format.shared
                           : space_is_table(space);
        if (claimed[space - view->spaces.items] || !has_row ||
            dictionary_space_is_moving(&checking->dictionary, space->id))
            continue;
        struct place place = view_place(view, space, NULL);
        place.backup = view_last(view)->name;
        report_add(checking->report, CODE_ORPHAN_FILE, &place,
                   "no table in the dictionary has its space id, %" PRIu32, space->id);
    }
}

bool check_tables(struct checking *checking, struct error *err)
{
    const struct view *view = checking->view;
    if (!checking->has_dictionary)
        return true;

    bool *claimed = calloc(view->spaces.count, sizeof *claimed);
    checking->work_spaces = calloc(view->backup_count, sizeof *checking->work_spaces);
    bool ok = claimed && checking->work_spaces ? check_rows(checking, claimed, err)
                                               : error_no_memory(err);
    if (ok)
        report_orphans(checking, claimed);
    if (checking->filtered.count)
        report_add(checking->report, CODE_PARTIAL, &(struct place){.backup = view_last(view)->name},
                   "its filter left out %zu of InnoDB's tablespaces, such as that of %s",
                   checking->filtered.count, sql_name(checking->filtered.first).text);
    else if (view_last(view)->info.partial)
        report_add(checking->report, CODE_PARTIAL, &(struct place){.backup = view_last(view)->name},
                   "it was taken with a filter, which left out none of InnoDB's tablespaces");
    for (size_t i = 0; checking->work_spaces && i < view->backup_count; i++)
        vec_free(&checking->work_spaces[i].ids);
    free(checking->work_spaces);
    free(claimed);
    return ok;
}
