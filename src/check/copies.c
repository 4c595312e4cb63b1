/* Tablespaces whose pages cannot be found or judged, for the way that they were copied. */
#include <inttypes.h>

#include "check/checking.h"
#include "view/lineage.h"

/* MySQL 8 gives the ids from here on to its undo and dictionary tablespaces. */
#define RESERVED_SPACES UINT32_C(0xF0000000)

static void report_nameless(const struct checking *checking, const struct space_copy *copy)
{
    const struct view *view = checking->view;
    bool is_table = strchr(copy->name, '/');
    const struct dictionary_table *table =
        dictionary_find_table(&checking->dictionary, copy->name, table_name_length(copy->name));
    struct place place = {
        .backup = view_last(view)->name,
        .file = copy->entry->path,
        .table = is_table ? copy->name : NULL,
        .has_space = table,
        .space = table ? table->space : 0,
    };
    bool needed = table && !table->uncommitted && !table->discarded && !is_work_table(table->name);

    if (!view->replayed)
        report_add(checking->report, CODE_NOT_CHECKED, &place,
                   "its page 0 gives no space id; the log may");
    else if (needed || !is_table || !checking->has_dictionary)
        report_add(checking->report, CODE_SPACE_UNKNOWN, &place,
                   "its page 0 is missing, empty or damaged, and the log does not name the file");
    else
        report_add(checking->report, CODE_FILE_UNIDENTIFIED, &place,
                   "its page 0 gives no space id, and no table needs a file of this name");
}

/* XtraBackup copies no file that was created after it began, and relies on the log for all of it.
 */
static void check_unlogged(const struct checking *checking, const struct space *space)
{
    const struct view_backup *first = &checking->view->backups[space->first_backup];
    size_t count;
    const struct space_copy *copy =
        space->partly_unlogged ? catalog_find(&first->catalog, space->id, &count) : NULL;
    if (!copy || copy->kind != COPY_LOG)
        return;
    const struct file_op *const *ops = catalog_file_ops(&first->catalog, space->id, &count);
    while (count && ops[count - 1]->kind != FILE_OP_INDEX_LOAD)
        count--;
    struct place place = view_place(checking->view, space, NULL);
    place.backup = first->backup->name;
    if (count)
        report_add(checking->report, CODE_FILE_MISSING, &place,
                   "it was created during the backup, which did not copy it, and an index in it "
                   "was built without logging");
}

/* Space ids rise, and XtraBackup copies each file that is there when it begins. */
static bool is_older_than_its_copies(const struct view *view, const struct space *space)
{
    if (!view_last(view)->producer.copies_all_first_files || !space->first_backup ||
        space->files[0].whole.copy || space->state == SPACE_BROKEN ||
        view_has_first_pages(view, space))
        return false;
    const struct catalog *before = &view->backups[space->first_backup - 1].catalog;
    size_t end;
    vec_lower_bound(end, &before->copies, at, before->copies.items[at].space < RESERVED_SPACES);
    return end && before->copies.items[end - 1].space > space->id;
}

/* Without the log, only a part of a page shows that a file was cut. */
static void check_unreplayed(const struct view *view, const struct space *space)
{
    const struct space_layer *whole = &space->files[space->file_count - 1].whole;
    struct place place = view_place(view, space, whole);
    if (is_older_than_its_copies(view, space)) {
        struct hole hole = view_explain_hole(view, space->id, space->first_backup - 1, NULL);
        hole_locate(&hole, space->files[0].name, &place);
        report_add(view->report, hole.code, &place, "%s, though it has newer tablespaces",
                   hole.why);
    } else if (space->state == SPACE_PENDING)
        report_add(view->report, CODE_NOT_CHECKED, &place, "no backup has its page 0; the log may");
    else if (space->state == SPACE_READABLE && whole->copy && !space->format.page_compressed &&
             whole->copy->size % space->format.physical_size)
        report_add(view->report, CODE_FILE_SHORT, &place,
                   "the file ends inside a page, after %" PRIu64 " bytes", whole->copy->size);
}

void check_copies(const struct checking *checking)
{
    const struct view *view = checking->view;
    size_t count;
    const struct space_copy *copies =
        catalog_find(&view->backups[view->backup_count - 1].catalog, SPACE_NONE, &count);
    for (size_t i = 0; i < count; i++)
        if (copies[i].kind == COPY_WHOLE)
            report_nameless(checking, &copies[i]);
    vec_each (space, &view->spaces) {
        check_unlogged(checking, space);
        if (!view->replayed)
            check_unreplayed(view, space);
    }
}
