/* Two files of one set with the same space id. */
#include <inttypes.h>

#include "check/duplicates.h"
#include "commands/repair/edit.h"

/* Between equals, the one that will not have to be renamed. */
static bool has_right_name(const struct round *round, const struct copy *copy)
{
    const struct dictionary_table *table = round_table_in(round, copy->space);
    const char *path = copy->entry->path;
    if (table)
        return starts_with(path, table->name) && path[strlen(table->name)] == '.';
    return starts_with(path, copy->name) && parked_space(path) == SPACE_NONE;
}

static struct place place_of(const struct view_set *member, const struct copy *copy,
                             const char *file)
{
    return (struct place){member->set->name, file,
                          ends_with(copy->name, ".ibd") ? copy->name : NULL, true,
                          .space = copy->space};
}

static bool decide(struct round *round, const struct view_set *member, const struct rival *a,
                   const struct rival *b, struct error *err)
{
    int order = compare_u64(a->wrong != 0, b->wrong != 0);
    order = order ? order : compare_u64(a->behind, b->behind);
    order =
        order ? order : compare_u64(has_right_name(round, b->copy), has_right_name(round, a->copy));
    const struct rival *kept = order <= 0 ? a : b;
    const struct rival *lost = order <= 0 ? b : a;

    struct place place = place_of(member, lost->copy, lost->copy->entry->path);
    if (kept->wrong)
        return round_refuse(round, &place,
                            "%s has the same space id, and each has pages that are damaged, stale "
                            "or at odds with the other's",
                            kept->copy->entry->path);
    round_fixed(round, &place,
                "set it aside for %s, which has the same space id and lacks no change that is not "
                "in the log; this copy has %" PRIu64 " older pages, and %" PRIu64 " wrong ones",
                kept->copy->entry->path, lost->behind, lost->wrong);
    return edit_drop_copy(round, member->set, lost->copy, err);
}

static bool settle(struct round *round, const struct view_set *member, const struct copy *copies,
                   struct error *err)
{
    if (!copies[0].entry || !copies[1].entry) {
        const struct copy *lone = copies[0].entry ? &copies[1] : &copies[0];
        const struct copy *other = copies[0].entry ? &copies[0] : &copies[1];
        struct stem file = copy_stem(lone, ".meta");
        struct place place = place_of(member, lone, file.text);
        if (!other->entry)
            return true;
        round_fixed(round, &place, "set it aside: it has no delta, and %s is of its tablespace",
                    other->entry->path);
        return edit_drop_copy(round, member->set, lone, err);
    }

    struct rival rivals[2] = {{.copy = &copies[0]}, {.copy = &copies[1]}};
    return round_read_dictionary(round, err) &&
           rivals_compare(&round->view, (size_t)(member - round->view.sets), rivals, err) &&
           decide(round, member, &rivals[0], &rivals[1], err);
}

bool repair_duplicates(struct round *round, struct error *err)
{
    const struct view *view = &round->view;
    for (size_t index = 0; round_is_traced(round) && index < view->set_count; index++) {
        vec_each (copy, &view->sets[index].catalog.copies) {
            size_t count;
            bool first = catalog_find(&view->sets[index].catalog, copy->space, &count) == copy;
            /* A .new may repeat an id on purpose. */
            if (first && count > 1 && copy->space != SPACE_SYSTEM && copy->space != SPACE_NONE &&
                (!copy[0].late || copy[1].late) && !settle(round, &view->sets[index], copy, err))
                return false;
        }
    }
    return true;
}
