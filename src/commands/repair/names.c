/* Files under the wrong name. The space id in a file says which table it is. */
#include <inttypes.h>
#include <stdio.h>

#include "commands/repair/edit.h"

struct renaming {
    const char *from; /* the file's path */
    const char *to;
    const struct space_copy *copy;
    bool by_dictionary;
    bool moves; /* the file itself is renamed */
};

struct naming {
    struct repair_pass *pass;
    const struct backup *backup;
    VEC(struct renaming) renamings; /* by `from` */
    struct arena names;
};

static bool add(struct naming *naming, const struct space_copy *copy, const char *stem,
                const char *suffix, bool by_dictionary, struct error *err)
{
    const char *to = arena_printf(&naming->names, "%s%s", stem, suffix);
    if (!to)
        return error_no_memory(err);
    if (!copy->entry || !path_is_safe(to) || file_role(to) != ROLE_TABLESPACE || !strchr(to, '/'))
        return true;
    bool moves = naming->backup == view_base(&naming->pass->view) &&
                 store_entry_is_plain(&naming->backup->store, copy->entry) &&
                 (same_text(copy->path, copy->name) || (parked_space(copy->path) != SPACE_NONE &&
                                                        parked_space(copy->name) != SPACE_NONE));
    return vec_push(&naming->renamings,
                    (struct renaming){copy->entry->path, to, copy, by_dictionary, moves}) ||
           error_no_memory(err);
}

/* A file can move only to a name that is free, or that another one moves away from. */
static void settle_moves(struct naming *naming)
{
    vec_sort(&naming->renamings, compare_texts);
    for (bool again = true; again;) {
        again = false;
        vec_each (renaming, &naming->renamings) {
            const struct renaming *other =
                vec_search(&naming->renamings, &renaming->to, compare_texts);
            const struct store_entry *leaving = other && other->moves ? other->copy->entry : NULL;
            if (renaming->moves && backup_uses_name(naming->backup, renaming->to, leaving)) {
                renaming->moves = false;
                again = true;
            }
        }
    }
}

static struct file_name passing_name(const struct renaming *renaming)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, STATE_FOLDER "/moving-%" PRIu32, renaming->copy->space);
    return name;
}

/* A file that stays gets the marker that a backup writes for a rename. */
static bool carry_out(struct naming *naming, const struct renaming *renaming, struct error *err)
{
    struct repair_pass *pass = naming->pass;
    struct file_name marker = table_file(renaming->from, ".ren");
    struct file_name table = table_file(renaming->to, "");
    struct place place = {naming->backup->name, renaming->from, renaming->to, true,
                          .space = renaming->copy->space};
    if (!renaming->moves && !renaming->by_dictionary)
        return true;
    if (!renaming->moves &&
        (!backup_is_unprepared(naming->backup) || renaming->copy->is_new_file ||
         !strchr(renaming->from, '.') || edit_was_made(pass, naming->backup, marker.text)))
        return pass_refuse(pass, &place, "it should be %s, but cannot be given that name",
                           renaming->to);

    pass_fixed(pass, &place, "renamed it to %s: %s has its space id, %" PRIu32 ", under that name",
               renaming->to, renaming->by_dictionary ? "the dictionary" : "the next incremental",
               place.space);
    if (renaming->by_dictionary && !repair_claim(pass->repair, &place, err))
        return false;
    if (renaming->moves)
        return draft_move(&pass->repair->draft, passing_name(renaming).text, renaming->to, err);
    return edit_write(pass, naming->backup, marker.text, table.text, strlen(table.text), err);
}

static bool rename_all(struct naming *naming, struct error *err)
{
    bool ok = true;
    settle_moves(naming);
    vec_each (renaming, &naming->renamings)
        if (ok && renaming->moves)
            ok = draft_move(&naming->pass->repair->draft, renaming->from,
                            passing_name(renaming).text, err);
    vec_each (renaming, &naming->renamings)
        ok = ok && carry_out(naming, renaming, err);
    naming->renamings.count = 0;
    return ok;
}

static bool list_misnamed(struct naming *naming, struct error *err)
{
    struct repair_pass *pass = naming->pass;
    const struct catalog *last = &pass->view.backups[pass->view.backup_count - 1].catalog;
    naming->backup = last->backup;
    fault_each (fault, &pass->found) {
        if (fault->code != CODE_FILE_MISNAMED || repair_is_barred(pass->repair, &fault->place))
            continue;
        size_t count;
        const struct dictionary_table *table = pass_table_in(pass, fault->place.space);
        const struct space_copy *copy = catalog_find(last, fault->place.space, &count);
        if (table && copy && !add(naming, copy, table->name, ".ibd", true, err))
            return false;
    }
    return true;
}

static bool list_parked(struct naming *naming, struct error *err)
{
    const struct view_backup *base = naming->pass->view.backups;
    naming->backup = base->backup;
    vec_each (copy, &base->catalog.copies) {
        size_t count;
        if (copy->dead || copy->space == SPACE_NONE || parked_space(copy->name) == SPACE_NONE)
            continue;
        const struct space_copy *next = catalog_find(&base[1].catalog, copy->space, &count);
        if (count == 1 && !same_text(next->name, copy->name) &&
            !add(naming, copy, next->name, "", false, err))
            return false;
    }
    return true;
}

bool repair_names(struct repair_pass *pass, struct error *err)
{
    struct naming naming = {.pass = pass};
    bool ok =
        !pass->checked ||
        (list_misnamed(&naming, err) && rename_all(&naming, err) &&
         (pass->view.backup_count < 2 || (list_parked(&naming, err) && rename_all(&naming, err))));
    vec_free(&naming.renamings);
    arena_free(&naming.names);
    return ok;
}
