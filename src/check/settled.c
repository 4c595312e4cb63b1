#include "check/settled.h"

#include "check/checking.h"

/* A shared tablespace is left out: which tables it holds is the dictionary's to say. */
static bool is_unchanged_table(const struct view *view, const struct space *space)
{
    const struct space_file *file = space->files;
    return space->state == SPACE_READABLE && space_is_table(space) && !space->format.shared &&
           file->whole.copy && file->whole.backup == 0 &&
           view_next_changed(view, space, file, 0) >= file->page_count;
}

void settled_mark(const struct settled *settled, struct view *view)
{
    vec_each (space, &view->spaces)
        if (vec_search(&settled->tables, &space->id, compare_ids) &&
            is_unchanged_table(view, space))
            space->state = SPACE_SETTLED;
    if (settled->all_but_last)
        view->settled_backups = view->backup_count - 1;
}

void settled_note(struct settled *settled, const struct view *view)
{
    if (settled->has_tables)
        return;
    settled->has_tables = true;
    /* Without the memory for it, a table is only read again. */
    vec_each (space, &view->spaces)
        if (is_unchanged_table(view, space) && !vec_push(&settled->tables, space->id))
            break;
}

void settled_forget(struct settled *settled)
{
    vec_free(&settled->tables);
    *settled = (struct settled){0};
}
