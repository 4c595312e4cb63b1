/* Two files of one backup with the same space id. */
#include <inttypes.h>

#include "check/duplicates.h"
#include "commands/repair/edit.h"

/* Between equals, the one that will not have to be renamed. */
static bool has_right_name(const struct repair_pass *pass, const struct space_copy *copy)
{
    const struct dictionary_table *table = pass_table_in(pass, copy->space);
    const char *path = copy->entry->path;
    if (table)
        return starts_with(path, table->name) && path[strlen(table->name)] == '.';
    return starts_with(path, copy->name) && parked_space(path) == SPACE_NONE;
}

static struct place place_of(const struct view_backup *member, const struct space_copy *copy,
                             const char *file)
{
    return (struct place){member->backup->name, file, is_ibd(copy->name) ? copy->name : NULL, true,
                          .space = copy->space};
}

static bool decide(struct repair_pass *pass, const struct view_backup *member,
                   const struct duplicate *a, const struct duplicate *b, struct error *err)
{
    int order = compare_u64(a->wrong != 0, b->wrong != 0);
    order = order ? order : compare_u64(a->behind, b->behind);
    order =
        order ? order : compare_u64(has_right_name(pass, b->copy), has_right_name(pass, a->copy));
    const struct duplicate *kept = order <= 0 ? a : b;
    const struct duplicate *lost = order <= 0 ? b : a;

    struct place place = place_of(member, lost->copy, lost->copy->entry->path);
    if (kept->wrong)
        return pass_refuse(pass, &place,
                           "%s has the same space id, and each has pages that are damaged, stale "
                           "or at odds with the other's",
                           kept->copy->entry->path);
    pass_fixed(pass, &place,
               "set it aside for %s, which has the same space id and lacks no change that is not "
               "in the log; this copy has %" PRIu64 " older pages, and %" PRIu64 " wrong ones",
               kept->copy->entry->path, lost->behind, lost->wrong);
    return edit_drop_copy(pass, member->backup, lost->copy, err);
}

static bool settle(struct repair_pass *pass, const struct view_backup *member,
                   const struct space_copy *copies, struct error *err)
{
    if (!copies[0].entry || !copies[1].entry) {
        const struct space_copy *lone = copies[0].entry ? &copies[1] : &copies[0];
        const struct space_copy *other = copies[0].entry ? &copies[0] : &copies[1];
        struct file_name file = copy_stem(lone, ".meta");
        struct place place = place_of(member, lone, file.text);
        if (!other->entry)
            return true;
        pass_fixed(pass, &place, "set it aside: it has no delta, and %s is of its tablespace",
                   other->entry->path);
        return edit_drop_copy(pass, member->backup, lone, err);
    }

    struct duplicate duplicates[2] = {{.copy = &copies[0]}, {.copy = &copies[1]}};
    return duplicate_compare(&pass->view, (size_t)(member - pass->view.backups), duplicates, err) &&
           decide(pass, member, &duplicates[0], &duplicates[1], err);
}

bool repair_duplicates(struct repair_pass *pass, struct error *err)
{
    const struct view *view = &pass->view;
    for (size_t index = 0; pass_is_traced(pass) && index < view->backup_count; index++) {
        vec_each (copy, &view->backups[index].catalog.copies) {
            size_t count;
            bool first = catalog_find(&view->backups[index].catalog, copy->space, &count) == copy;
            /* A .new may repeat an id on purpose. */
            if (first && count > 1 && copy->space != SPACE_SYSTEM && copy->space != SPACE_NONE &&
                (!copy[0].is_new_file || copy[1].is_new_file) &&
                !settle(pass, &view->backups[index], copy, err))
                return false;
        }
    }
    return true;
}
