/* Files that belong to no table: what an ALTER or a prepare has left, or one that has the name of
 * another. Any other orphan stays, as someone may have put it there to import it. */
#include "commands/repair/edit.h"

static const char *why_in_the_way(const struct round *round, const char *name)
{
    const struct dictionary_table *table =
        dictionary_find_table(&round->dictionary, name, strcspn(name, "."));
    if (table)
        return view_find_space(&round->view, table->space) ? "another file must have its name"
                                                           : NULL;
    if (is_work_table(name))
        return "an ALTER TABLE has left it behind";
    return parked_space(name) != SPACE_NONE ? "a prepare has left it behind" : NULL;
}

static bool set_aside(struct round *round, const struct finding *finding, struct error *err)
{
    const struct catalog *last = &round->view.sets[round->view.set_count - 1].catalog;
    size_t count;
    const struct copy *copy = finding->code == CODE_ORPHAN_FILE
                                  ? catalog_find(last, finding->place.space, &count)
                                  : catalog_find_nameless(last, finding->place.file);
    const char *why = copy && copy->entry ? why_in_the_way(round, copy->name) : NULL;
    if (!why)
        return true;

    const struct store_entry *frm =
        is_work_table(copy->name)
            ? set_find_sibling(last->set, copy->name, strcspn(copy->name, "."), ".frm")
            : NULL;
    struct place place = finding->place;
    place.file = copy->entry->path;
    round_fixed(round, &place,
                "set it aside: no table in the dictionary has this tablespace, and %s", why);
    return edit_drop_copy(round, last->set, copy, err) &&
           (!frm || edit_set_aside(round, last->set, frm, err));
}

bool repair_orphans(struct round *round, struct error *err)
{
    vec_each (finding, &round->found.findings)
        if ((finding->code == CODE_ORPHAN_FILE || finding->code == CODE_FILE_UNIDENTIFIED) &&
            (!round_read_dictionary(round, err) ||
             (round->tables.count && !set_aside(round, finding, err))))
            return false;
    return true;
}
