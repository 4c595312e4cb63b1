/* Files that belong to no table: what an ALTER or a prepare has left, or one that has the name of
 * another. Any other orphan stays, as someone may have put it there to import it. */
#include "commands/repair/edit.h"

static const char *why_in_the_way(const struct repair_pass *pass, const char *name)
{
    const struct dictionary_table *table =
        dictionary_find_table(&pass->dictionary, name, table_name_length(name));
    if (table)
        return view_find_space(&pass->view, table->space) ? "another file must have its name"
                                                          : NULL;
    if (is_work_table(name))
        return "an ALTER TABLE has left it behind";
    return parked_space(name) != SPACE_NONE ? "a prepare has left it behind" : NULL;
}

static bool set_aside(struct repair_pass *pass, const struct fault *fault, struct error *err)
{
    const struct catalog *last = &pass->view.backups[pass->view.backup_count - 1].catalog;
    size_t count;
    const struct space_copy *copy = fault->code == CODE_ORPHAN_FILE
                                        ? catalog_find(last, fault->place.space, &count)
                                        : catalog_find_nameless(last, fault->place.file);
    const char *why = copy && copy->entry ? why_in_the_way(pass, copy->name) : NULL;
    if (!why)
        return true;

    const struct store_entry *frm =
        is_work_table(copy->name)
            ? store_find(&last->backup->store, table_file(copy->name, ".frm").text)
            : NULL;
    struct place place = fault->place;
    place.file = copy->entry->path;
    pass_fixed(pass, &place, "set it aside: no table in the dictionary has this tablespace, and %s",
               why);
    return edit_drop_copy(pass, last->backup, copy, err) &&
           (!frm || edit_set_aside(pass, last->backup, frm, err));
}

bool repair_orphans(struct repair_pass *pass, struct error *err)
{
    fault_each (fault, &pass->found)
        if ((fault->code == CODE_ORPHAN_FILE || fault->code == CODE_FILE_UNIDENTIFIED) &&
            pass->tables.count && !set_aside(pass, fault, err))
            return false;
    return true;
}
