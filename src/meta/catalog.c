#include "meta/catalog.h"

#include "meta/identify.h"
#include "meta/text.h"
#include "support/path.h"
#include "support/workers.h"

enum { FLAG_GENERAL = 1 << 11 }; /* in MySQL's tablespace flags: made by CREATE TABLESPACE */

/* The log's file records */

static int compare_ops(const void *left, const void *right)
{
    const struct file_op *a = *(const struct file_op *const *)left;
    const struct file_op *b = *(const struct file_op *const *)right;
    return a->space != b->space ? compare_u64(a->space, b->space) : (a > b) - (a < b);
}

static bool read_file_ops(struct catalog *catalog, const struct log_summary *log, struct error *err)
{
    for (size_t i = 0; log && i < log->file_op_count; i++)
        if (!vec_push(&catalog->file_ops, &log->file_ops[i]))
            return error_no_memory(err);
    vec_sort(&catalog->file_ops, compare_ops);
    return true;
}

const struct file_op *const *catalog_file_ops(const struct catalog *catalog, uint32_t space,
                                              size_t *count)
{
    size_t first;
    vec_lower_bound(first, &catalog->file_ops, at, catalog->file_ops.items[at]->space < space);
    *count = 0;
    while (first + *count < catalog->file_ops.count &&
           catalog->file_ops.items[first + *count]->space == space)
        ++*count;
    return *count ? &catalog->file_ops.items[first] : NULL;
}

const char *catalog_logged_name(const struct catalog *catalog, uint32_t space)
{
    size_t count;
    const struct file_op *const *ops = catalog_file_ops(catalog, space, &count);
    while (count--) {
        if (ops[count]->kind == FILE_OP_DELETE)
            return NULL;
        if (ops[count]->path && ops[count]->kind != FILE_OP_SHRINK)
            return ops[count]->new_path ? ops[count]->new_path : ops[count]->path;
    }
    return NULL;
}

/* The files, and the markers beside them */

static bool is_system_file(const struct system_file *files, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (same_text(files[i].name, name))
            return true;
    return false;
}

/* Makes a copy of an entry that holds pages, or is a .meta left without its .delta. */
static bool copy_of_entry(struct catalog *catalog, const struct store_entry *entry,
                          struct space_copy *out)
{
    const char *path = entry->path;
    size_t length = strlen(path);
    bool is_pair = entry->role == ROLE_DELTA || entry->role == ROLE_META;
    if (is_pair)
        length = (size_t)(strrchr(path, '.') - path);

    *out = (struct space_copy){
        .name = path,
        .path = path,
        .entry = entry->role == ROLE_META ? NULL : entry,
        .space = SPACE_NONE,
        .kind = is_pair ? COPY_DELTA : COPY_WHOLE,
        .is_new_file = length > 4 && memcmp(path + length - 4, ".new", 4) == 0,
    };
    if (!is_pair && parked_space(path) != SPACE_NONE && !strchr(path_name(path), '.'))
        return (out->name = arena_printf(&catalog->names, "%s.ibd", path));
    if (!is_pair && !out->is_new_file)
        return true;
    char *name = arena_strndup(&catalog->names, path, length);
    if (name && out->is_new_file && catalog->backup->producer.copies_again)
        name[length - 4] = '\0';
    else if (name && out->is_new_file)
        memcpy(name + length - 3, "ibd", sizeof "ibd");
    out->name = name;
    return name;
}

static bool holds_pages(const struct backup *backup, const struct store_entry *entry)
{
    bool incremental = backup->checkpoints.type == BACKUP_INCREMENTAL;
    switch (entry->role) {
    case ROLE_TABLESPACE:
    case ROLE_NEW:
        return true;
    case ROLE_UNSURE:
        return !incremental;
    case ROLE_DELTA:
        return incremental;
    case ROLE_META:
        return incremental && !backup_find_twin(backup, entry->path, ".delta");
    default:
        return false;
    }
}

static bool list_copies(struct catalog *catalog, struct error *err)
{
    const struct store *store = &catalog->backup->store;
    struct system_file system[SYSTEM_FILES_MAX];
    size_t system_count;
    if (!backup_system_files(catalog->backup, system, &system_count, err))
        return false;

    for (const struct store_entry *entry = store->entries; entry < store->entries + store->count;
         entry++) {
        bool alone = store->kind == STORE_FILE;
        bool top_level = !strchr(entry->path, '/');
        struct space_copy copy;
        if (!alone && !holds_pages(catalog->backup, entry) &&
            !(top_level && is_system_file(system, system_count, entry->path)))
            continue;
        if (!copy_of_entry(catalog, entry, &copy))
            return error_no_memory(err);
        if (!alone && top_level && is_system_file(system, system_count, copy.name))
            copy.space = SPACE_SYSTEM;
        else if (!alone && file_role(copy.name) != ROLE_TABLESPACE)
            continue;
        if (!vec_push(&catalog->copies, copy))
            return error_no_memory(err);
    }
    return true;
}

static bool read_new_name(struct catalog *catalog, const struct store_entry *marker,
                          struct space_copy *copy, struct error *err)
{
    char *text;
    if (!backup_read_text(catalog->backup, marker, &text, err))
        return false;
    char *cursor = text;
    const char *line = text_next_line(&cursor);
    const char *name = arena_printf(&catalog->names, "%s.ibd", line ? line : "");
    free(text);
    if (!name)
        return error_no_memory(err);
    if (!path_is_safe(name) || !strchr(name, '/') || file_role(name) != ROLE_TABLESPACE) {
        catalog->faulty = marker->path;
        return error_set(err, CODE_MARKER_DAMAGED, "it does not hold a name like db/table");
    }
    copy->name = name;
    return true;
}

/* .del and .ren name the file as it was copied; .new and the content of .ren are final names. */
static bool follow_markers(struct catalog *catalog, struct error *err)
{
    const struct backup *backup = catalog->backup;
    if (backup->producer.copies_again)
        return true;
    bool any = false;
    for (size_t i = 0; i < backup->store.count && !any; i++)
        any = backup->store.entries[i].role == ROLE_RENAMED ||
              backup->store.entries[i].role == ROLE_DELETED;
    vec_each (copy, &catalog->copies)
        any |= copy->is_new_file;

    vec_each (copy, &catalog->copies) {
        if (!any || copy->is_new_file || !is_ibd(copy->name))
            continue;
        const struct store_entry *renamed = backup_find_twin(backup, copy->name, ".ren");
        if (backup_find_twin(backup, copy->name, ".del"))
            copy->dead = true;
        else if (!renamed)
            copy->dead = backup_find_twin(backup, copy->name, ".new") ||
                         backup_find_twin(backup, copy->name, ".new.meta") ||
                         backup_find_twin(backup, copy->name, ".new.delta");
        else if (!read_new_name(catalog, renamed, copy, err))
            return false;
    }
    return true;
}

/* Space ids */

static bool identify_job(void *context, unsigned worker, size_t index, struct error *err)
{
    (void)worker;
    struct catalog *catalog = context;
    return identify_copy(catalog->backup, &catalog->copies.items[index], err);
}

struct logged_name {
    const char *name;
    uint32_t space;
};

static int compare_logged_names(const void *left, const void *right)
{
    const struct logged_name *a = left;
    const struct logged_name *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : compare_u64(b->space, a->space);
}

/* A file copied before its page 0 was ever written belongs to the newest space that the log leaves
 * under its name. Without markers its name is not final yet: there the log's creation names it. */
static bool identify_by_log(struct catalog *catalog, struct error *err)
{
    VEC(struct logged_name) names = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < catalog->file_ops.count; i++) {
        const struct file_op *op = catalog->file_ops.items[i];
        if (i && catalog->file_ops.items[i - 1]->space == op->space)
            continue;
        const char *name = catalog->backup->producer.has_markers
                               ? catalog_logged_name(catalog, op->space)
                           : op->kind == FILE_OP_CREATE ? op->path
                                                        : NULL;
        ok = !name || vec_push(&names, (struct logged_name){name, op->space});
    }
    vec_sort(&names, compare_logged_names);

    vec_each (copy, &catalog->copies) {
        if (copy->space != SPACE_NONE || copy->dead || copy->kind != COPY_WHOLE)
            continue;
        size_t first;
        vec_lower_bound(first, &names, at, strcmp(names.items[at].name, copy->name) < 0);
        if (first < names.count && same_text(names.items[first].name, copy->name))
            copy->space = names.items[first].space;
    }
    vec_free(&names);
    return ok || error_no_memory(err);
}

static int compare_copies(const void *left, const void *right)
{
    const struct space_copy *a = left;
    const struct space_copy *b = right;
    int order = compare_u64(a->space, b->space);
    order = order ? order : compare_u64(a->dead, b->dead);
    order = order ? order : compare_u64(b->is_new_file, a->is_new_file);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : (a->entry > b->entry) - (a->entry < b->entry);
}

const struct space_copy *catalog_find(const struct catalog *catalog, uint32_t space, size_t *count)
{
    size_t first;
    vec_lower_bound(first, &catalog->copies, at, catalog->copies.items[at].space < space);
    *count = 0;
    while (first + *count < catalog->copies.count &&
           catalog->copies.items[first + *count].space == space &&
           !catalog->copies.items[first + *count].dead)
        ++*count;
    return *count ? &catalog->copies.items[first] : NULL;
}

const struct space_copy *catalog_find_nameless(const struct catalog *catalog, const char *name)
{
    for (int is_new_file = 0; is_new_file < 2; is_new_file++) {
        struct space_copy key = {.name = name, .space = SPACE_NONE, .is_new_file = is_new_file};
        size_t first;
        vec_lower_bound(first, &catalog->copies, at,
                        compare_copies(&catalog->copies.items[at], &key) < 0);
        const struct space_copy *copy =
            first < catalog->copies.count ? &catalog->copies.items[first] : NULL;
        if (copy && !copy->dead && same_text(copy->name, name))
            return copy;
    }
    return NULL;
}

/* With --lock-ddl=REDUCED, a space whose first copy will not do is copied again at the end. That
 * mode's .ren and .del files say nothing that the log does not. The copies are sorted on entry. */
static void drop_first_copies(struct catalog *catalog)
{
    const struct space_copy *first = catalog->copies.items; /* of the space at hand */
    vec_each (copy, &catalog->copies) {
        if (copy->space != first->space)
            first = copy;
        if (copy->is_new_file)
            continue;
        if (copy->space == SPACE_NONE) {
            copy->dead = backup_find_sibling(catalog->backup, copy->name, SIZE_MAX, ".crpt");
            continue;
        }
        for (const struct space_copy *again = first; again->is_new_file; again++)
            copy->dead |= copy->space != SPACE_SYSTEM || same_text(again->name, copy->name);
    }
    vec_sort(&catalog->copies, compare_copies);
}

/* A producer without markers copies files under their early names, and leaves the rest to its
 * log. The copies are sorted on entry. */
static bool follow_log(struct catalog *catalog, struct error *err)
{
    VEC(struct space_copy) created = {0};
    bool ok = true;
    for (size_t i = 0, op_count; ok && i < catalog->file_ops.count; i += op_count) {
        uint32_t space = catalog->file_ops.items[i]->space;
        const struct file_op *const *ops = catalog_file_ops(catalog, space, &op_count);
        const char *name = NULL;
        bool is_created = false;
        bool is_deleted = false;
        bool is_general = false;
        for (size_t k = 0; k < op_count; k++) {
            is_created |= ops[k]->kind == FILE_OP_CREATE;
            is_general |= ops[k]->kind == FILE_OP_CREATE && (ops[k]->value & FLAG_GENERAL);
            if (ops[k]->kind == FILE_OP_CREATE || ops[k]->kind == FILE_OP_DELETE)
                is_deleted = ops[k]->kind == FILE_OP_DELETE;
            if (ops[k]->kind == FILE_OP_CREATE || ops[k]->kind == FILE_OP_RENAME)
                name = ops[k]->new_path ? ops[k]->new_path : ops[k]->path;
        }
        if (name && file_role(name) != ROLE_TABLESPACE) {
            vec_free(&created);
            return error_set(err, CODE_UNSAFE_PATH, "the log names a tablespace %s", name);
        }

        size_t count;
        const struct space_copy *found = catalog_find(catalog, space, &count);
        /* A general tablespace is at the backup's top level, wherever the server had it. */
        is_general |= count && !strchr(found->name, '/');
        if (name && is_general && catalog->backup->producer.lists_space_paths)
            name = path_name(name);
        for (size_t k = 0; k < count && space != SPACE_SYSTEM; k++) {
            struct space_copy *copy = &catalog->copies.items[found + k - catalog->copies.items];
            copy->dead = is_deleted;
            copy->name = name ? name : copy->name;
        }
        if (!count && is_created && !is_deleted)
            ok = vec_push(&created,
                          (struct space_copy){.name = name, .space = space, .kind = COPY_LOG});
    }
    vec_each (copy, &created)
        ok = ok && vec_push(&catalog->copies, *copy);
    vec_free(&created);
    vec_sort(&catalog->copies, compare_copies);
    return ok || error_no_memory(err);
}

bool catalog_read(struct catalog *catalog, const struct backup *backup,
                  const struct log_summary *log, struct error *err)
{
    *catalog = (struct catalog){.backup = backup};
    if (!read_file_ops(catalog, log, err) || !list_copies(catalog, err) ||
        !workers_run(backup->store.context->threads, catalog->copies.count, identify_job, catalog,
                     err) ||
        !follow_markers(catalog, err) || !identify_by_log(catalog, err))
        return false;
    vec_sort(&catalog->copies, compare_copies);
    if (backup->producer.copies_again)
        drop_first_copies(catalog);
    return backup->producer.has_markers || follow_log(catalog, err);
}

void catalog_free(struct catalog *catalog)
{
    vec_free(&catalog->copies);
    vec_free(&catalog->file_ops);
    arena_free(&catalog->names);
}
