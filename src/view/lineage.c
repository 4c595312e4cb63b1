#include "view/lineage.h"

#include <inttypes.h>
#include <stdio.h>

#include "support/path.h"

static bool same_database(const char *a, const char *b)
{
    size_t length = strcspn(a, "/");
    return a[length] == '/' && strncmp(a, b, length + 1) == 0;
}

static bool backup_has_database(const struct backup *backup, const char *path)
{
    return backup_find_sibling(backup, path, strcspn(path, "/"), "/db.opt");
}

/* A database that was dropped and then created again has its db.opt, but none of InnoDB's files
 * and none of their .frm files. */
static bool database_was_emptied(const struct view_backup *member, const char *path)
{
    vec_each (copy, &member->catalog.copies)
        if (copy->path && same_database(path, copy->path))
            return false;
    return !backup_find_sibling(member->backup, path, strcspn(path, ".#"), ".frm");
}

/* The backup program deletes a dropped database's folder, with the copies that are in it. */
static bool database_was_dropped(const struct view_backup *member, const struct file_op *op)
{
    if (!member->backup->producer.has_markers || !strchr(op->path, '/'))
        return false;
    if (op->kind == FILE_OP_RENAME)
        return !same_database(op->path, op->new_path) &&
               !backup_has_database(member->backup, op->path);
    return op->kind == FILE_OP_CREATE && (!backup_has_database(member->backup, op->path) ||
                                          database_was_emptied(member, op->path));
}

static bool was_work_space(const struct work_spaces *work_spaces, uint32_t space)
{
    vec_each (id, &work_spaces->ids)
        if (*id == space)
            return true;
    return false;
}

static const struct space_copy *find_nameless(const struct view_backup *member, const char *name)
{
    const struct space_copy *copy = catalog_find_nameless(&member->catalog, name);
    return copy && copy->kind == COPY_WHOLE ? copy : NULL;
}

struct hole view_explain_hole(const struct view *view, uint32_t space, size_t index,
                              const struct work_spaces *work_spaces)
{
    const struct view_backup *member = &view->backups[index];
    bool incremental = member->backup->checkpoints.type == BACKUP_INCREMENTAL;
    struct hole hole = {.code = incremental ? CODE_DELTA_MISSING : CODE_FILE_MISSING,
                        .backup = member->backup};
    snprintf(hole.why, sizeof hole.why, "%s has no %s with space id %" PRIu32, member->backup->name,
             incremental ? ".delta and .meta" : "file", space);

    size_t count;
    const struct file_op *const *ops = catalog_file_ops(&member->catalog, space, &count);
    const char *name = catalog_logged_name(&member->catalog, space);
    work_spaces = work_spaces ? work_spaces : &member->work_spaces;
    if (name ? is_work_table(name) : was_work_space(work_spaces, space)) {
        hole.code = CODE_ALTER_SPANNED;
        snprintf(hole.why, sizeof hole.why,
                 "an ALTER TABLE was still building it as %s when %s ended, which left it out",
                 name ? name : "#sql...", member->backup->name);
        return hole;
    }
    const struct space *live = view_find_space(view, space);
    const struct space_copy *nameless = live ? find_nameless(member, live->files[0].name) : NULL;
    if (nameless) {
        hole.code = CODE_SPACE_UNKNOWN;
        snprintf(hole.why, sizeof hole.why, "page 0 of %s in %s gives no space id",
                 nameless->entry->path, member->backup->name);
        return hole;
    }
    for (size_t i = 0; i < count; i++) {
        /* Only IMPORT TABLESPACE brings a deleted space back. */
        if (ops[i]->kind == FILE_OP_DELETE) {
            hole.code = CODE_TABLE_IMPORTED;
            snprintf(hole.why, sizeof hole.why,
                     "the backup program left it out of %s: it took the DISCARD TABLESPACE before "
                     "an import for a DROP, as it does until the server's next checkpoint",
                     member->backup->name);
            return hole;
        }
        if (ops[i]->path && database_was_dropped(member, ops[i])) {
            hole.code = CODE_DATABASE_DROPPED;
            snprintf(hole.why, sizeof hole.why,
                     "it was copied as %s, and DROP DATABASE during %s removed that folder",
                     ops[i]->path, member->backup->name);
            return hole;
        }
    }
    if (member->has_counters && space > member->highest_space) {
        hole.code = CODE_TABLE_IMPORTED;
        snprintf(hole.why, sizeof hole.why,
                 "it was created after %s, yet later backups lack its pages, as they do after "
                 "IMPORT TABLESPACE",
                 member->backup->name);
    }
    return hole;
}

void hole_locate(struct hole *hole, const char *name, struct place *place)
{
    snprintf(hole->file, sizeof hole->file, "%s%s", name,
             hole->code == CODE_DELTA_MISSING ? ".delta" : "");
    place->backup = hole->backup->name;
    place->file = hole->file;
}

/* A copy of the space in one backup; for the system tablespace, of one of its files. */
static const struct space_copy *find_copy(struct view *view, const struct space *space,
                                          const struct space_file *file, size_t index)
{
    const struct view_backup *member = &view->backups[index];
    size_t count;
    const struct space_copy *copies = catalog_find(&member->catalog, space->id, &count);
    if (space->id == SPACE_SYSTEM) {
        while (count && !same_text(copies[count - 1].name, file->name))
            count--;
        return count ? &copies[count - 1] : NULL;
    }
    /* A .new may repeat an id on purpose, and then it counts. */
    if (count < 2 || (copies[0].is_new_file && !copies[1].is_new_file))
        return copies;

    struct place place =
        view_place(view, space, &(struct space_layer){&copies[1], (uint32_t)index, {0}});
    report_add(view->report, CODE_SPACE_DUPLICATE, &place, "%s has space id %" PRIu32 " too",
               copies[0].entry ? copies[0].entry->path : copies[0].name, space->id);
    return copies;
}

static void report_bad_pair(struct view *view, struct space *space, const struct space_layer *layer)
{
    const struct space_copy *copy = layer->copy;
    struct place place = view_place(view, space, layer);
    struct file_name file = with_extension(copy->path, copy->entry ? ".meta" : ".delta");
    place.file = file.text;
    if (!copy->entry)
        report_add(view->report, CODE_DELTA_MISSING, &place,
                   "it is missing, though its .meta is there");
    else
        report_add(view->report, CODE_META_MISSING, &place,
                   "it is missing, or does not give the page size and space id of its .delta");
    if (!copy->page_size)
        space->state = SPACE_BROKEN;
}

/* A backup between two that have the space lacks it. What changed in its time is then lost, unless
 * the space was a work table, and the logs saw it all. */
static void report_hole(struct view *view, const struct space *space, const struct space_file *file,
                        size_t index)
{
    struct hole hole = view_explain_hole(view, space->id, index, NULL);
    if (hole.code == CODE_ALTER_SPANNED &&
        view->backups[index].floor_lsn <= view->backups[index - 1].end_lsn)
        return;
    struct place place = view_place(view, space, NULL);
    hole_locate(&hole, file->name, &place);
    report_add(view->report, hole.code, &place, "%s", hole.why);
}

static bool trace_file(struct view *view, struct space *space, struct space_file *file,
                       struct error *err)
{
    size_t absent = SIZE_MAX; /* the newest backup that lacks it, if no older one has it */
    /* Even the first backup may have a delta, if it is nothing but that file. */
    if (!(file->deltas = arena_alloc(&view->arena, view->backup_count * sizeof *file->deltas)))
        return error_no_memory(err);

    for (size_t index = view->backup_count; index-- && !file->whole.copy;) {
        struct space_layer layer = {.copy = find_copy(view, space, file, index),
                                    .backup = (uint32_t)index};
        if (!layer.copy) {
            absent = absent == SIZE_MAX ? index : absent;
            continue;
        }
        if (absent != SIZE_MAX && view->replayed)
            report_hole(view, space, file, absent);
        absent = SIZE_MAX;
        space->first_backup = layer.backup;

        if (layer.copy->kind == COPY_WHOLE)
            file->whole = layer;
        else if (layer.copy->kind == COPY_LOG)
            break;
        else if (layer.copy->meta_missing || !layer.copy->entry)
            report_bad_pair(view, space, &layer);
        if (layer.copy->kind == COPY_DELTA && layer.copy->entry && layer.copy->page_size)
            file->deltas[file->delta_count++] = layer;
    }

    /* Across a gap in the logs only a delta shows what changed; see the example in view.h. */
    space->absent_lsn = file->whole.copy     ? view->backups[file->whole.backup].floor_lsn
                        : absent != SIZE_MAX ? view->backups[absent].unbroken_lsn
                                             : view->backups[space->first_backup].unbroken_lsn;
    file->number = view->file_count++;
    return true;
}

static void follow_file_records(struct view *view, const struct log_summary *log)
{
    for (size_t i = 0; i < log->file_op_count; i++) {
        const struct file_op *op = &log->file_ops[i];
        const struct space *live = view_find_space(view, op->space);
        if (!live)
            continue;
        struct space *space = &view->spaces.items[live - view->spaces.items];
        space->shrunk |= op->kind == FILE_OP_SHRINK;
        space->partly_unlogged |= op->kind == FILE_OP_INDEX_LOAD || op->kind == FILE_OP_TRUNCATE;
        if (op->kind == FILE_OP_TRUNCATE)
            space->floor_lsn = max_u64(space->floor_lsn, op->value);
        else if (op->kind == FILE_OP_DELETE ||
                 (op->kind == FILE_OP_SHRINK && space->id != SPACE_SYSTEM))
            space->floor_lsn = max_u64(space->floor_lsn, op->lsn);
    }
}

static bool add_space(struct view *view, uint32_t id, const char *const *names, size_t name_count,
                      struct error *err)
{
    struct space_file *files = arena_alloc(&view->arena, name_count * sizeof *files);
    if (!files || !vec_push(&view->spaces, (struct space){.id = id, .files = files}))
        return error_no_memory(err);

    struct space *space = &view->spaces.items[view->spaces.count - 1];
    for (; space->file_count < name_count; space->file_count++) {
        files[space->file_count].name = names[space->file_count];
        if (!trace_file(view, space, &files[space->file_count], err))
            return false;
    }
    return true;
}

static bool add_system_space(struct view *view, struct error *err)
{
    const struct backup *last = view_last(view);
    struct system_file files[SYSTEM_FILES_MAX];
    const char *names[SYSTEM_FILES_MAX];
    size_t count;
    if (!backup_system_files(last, files, &count, err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!(names[i] = arena_strdup(&view->arena, files[i].name)))
            return error_no_memory(err);
    if (!add_space(view, SPACE_SYSTEM, names, count, err))
        return false;

    struct space *space = &view->spaces.items[0];
    for (size_t i = 0; i < count; i++) {
        const struct space_file *file = &space->files[i];
        bool in_last = find_copy(view, space, file, view->backup_count - 1);
        if (in_last && (i || file->whole.copy))
            continue;
        const struct backup *backup = in_last ? view_base(view) : last;
        struct hole hole = {backup == view_base(view) ? CODE_FILE_MISSING : CODE_DELTA_MISSING,
                            .backup = backup};
        struct place place = {.has_space = true};
        hole_locate(&hole, names[i], &place);
        report_add(view->report, hole.code, &place,
                   "this file of the system tablespace is missing");
        space->state = SPACE_BROKEN;
    }
    return true;
}

/* A delta that names no space may be that of any live one. */
static void report_nameless_deltas(struct view *view)
{
    for (size_t index = 1; index < view->backup_count; index++) {
        size_t count;
        const struct space_copy *copies =
            catalog_find(&view->backups[index].catalog, SPACE_NONE, &count);
        for (const struct space_copy *copy = copies; count--; copy++)
            if (copy->kind == COPY_DELTA)
                report_add(view->report, CODE_META_MISSING,
                           &(struct place){.backup = view->backups[index].backup->name,
                                           .file = copy->entry ? copy->entry->path : copy->name,
                                           .table = is_ibd(copy->name) ? copy->name : NULL},
                           "its .meta is missing or has no space id, and its pages give none");
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(struct space *const *)a)->files[0].name,
                  (*(struct space *const *)b)->files[0].name);
}

static bool report_shared_names(struct view *view, struct error *err)
{
    VEC(struct space *) by_name = {0};
    if (!vec_reserve(&by_name, view->spaces.count))
        return error_no_memory(err);
    for (; by_name.count < view->spaces.count; by_name.count++)
        by_name.items[by_name.count] = &view->spaces.items[by_name.count];
    vec_sort(&by_name, compare_names);

    for (size_t i = 1; i < by_name.count; i++) {
        if (compare_names(&by_name.items[i - 1], &by_name.items[i]) != 0)
            continue;
        struct place place = view_place(view, by_name.items[i], NULL);
        place.backup = view_last(view)->name;
        report_add(view->report, CODE_SPACE_DUPLICATE, &place,
                   "spaces %" PRIu32 " and %" PRIu32 " both end under this name",
                   by_name.items[i - 1]->id, by_name.items[i]->id);
        by_name.items[i - 1]->state = by_name.items[i]->state = SPACE_BROKEN;
    }
    vec_free(&by_name);
    return true;
}

bool view_trace_spaces(struct view *view, struct error *err)
{
    const struct catalog *last = &view->backups[view->backup_count - 1].catalog;
    bool alone = last->backup->store.kind == STORE_FILE;
    if (!vec_reserve(&view->spaces, last->copies.count + 1))
        return error_no_memory(err);
    if (!alone && !add_system_space(view, err))
        return false;

    vec_each (copy, &last->copies) {
        bool known =
            view->spaces.count && view->spaces.items[view->spaces.count - 1].id == copy->space;
        if (!copy->dead && !known && copy->space != SPACE_NONE &&
            !add_space(view, copy->space, &copy->name, 1, err))
            return false;
    }
    if (alone && (!view->spaces.count || !view->spaces.items[0].files[0].whole.copy))
        return error_set(err, CODE_NOT_A_BACKUP,
                         "%s is not an xbstream, nor a tablespace whose page 0 gives its space id",
                         last->backup->name);
    vec_each (log, &view->kept.own)
        follow_file_records(view, &log->summary);
    for (size_t index = 0; index < view->backup_count; index++)
        follow_file_records(view, &view->backups[index].log);
    report_nameless_deltas(view);
    return report_shared_names(view, err);
}
