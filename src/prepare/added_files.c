#include "prepare/added_files.h"

#include "support/path.h"

static const struct store *store_of(const struct view *view, size_t backup)
{
    return &view->backups[backup].backup->store;
}

static bool has_files_below(const struct store *store, const char *folder)
{
    const struct store_entry *first;
    return store_find_below(store, folder, &first) > 0;
}

static bool has_folder(const struct store *store, const char *path)
{
    const struct store_extra *extra = vec_search(&store->extras, &path, compare_texts);
    return (extra && extra->type == ENTRY_FOLDER) || has_files_below(store, path);
}

static bool is_system_file(const struct view_backup *backup, const char *name)
{
    size_t count;
    const struct space_copy *copies = catalog_find(&backup->catalog, SPACE_SYSTEM, &count);
    for (size_t i = 0; i < count; i++)
        if (same_text(copies[i].name, name))
            return true;
    return false;
}

static bool is_added(const struct view *view, size_t backup, const struct store_entry *entry)
{
    switch (entry->role) {
    case ROLE_STRAY:
    case ROLE_UNSURE:
        return !is_system_file(&view->backups[backup], entry->path);
    case ROLE_ENGINE_FILE:
        return backup + 1 < view->backup_count && outlasts_its_backup(entry->path) &&
               !store_find(&view_last(view)->store, entry->path);
    case ROLE_DELTA:
    case ROLE_META:
        return view->backups[backup].backup->checkpoints.type != BACKUP_INCREMENTAL;
    default:
        return false;
    }
}

static bool collect(struct added_files *added, const struct view *view, size_t backup)
{
    const struct store *store = store_of(view, backup);
    bool ok = true;
    for (size_t i = 0; ok && i < store->count; i++) {
        const struct store_entry *entry = &store->entries[i];
        ok = !is_added(view, backup, entry) ||
             vec_push(&added->files,
                      (struct added_file){entry->path, backup, entry, .type = ENTRY_FILE});
    }
    vec_each (extra, &store->extras)
        if (ok && (extra->type != ENTRY_FOLDER || !has_files_below(store, extra->path)))
            ok = vec_push(&added->files,
                          (struct added_file){extra->path, backup, .type = extra->type});
    return ok;
}

static int compare_added(const void *left, const void *right)
{
    const struct added_file *a = left;
    const struct added_file *b = right;
    int order = strcmp(a->path, b->path);
    return order                    ? order
           : a->backup != b->backup ? compare_u64(b->backup, a->backup)
                                    : (int)b->type - (int)a->type;
}

/* Returns true, for `return applies && decide(...)`. */
static bool decide(struct added_file *file, enum added_fate fate, size_t length, const char *why)
{
    file->fate = fate;
    file->named_length = (int)length;
    file->why = why;
    return true;
}

static bool is_in_leftover_folder(struct added_file *file, const struct store *store)
{
    for (size_t length = 1; file->path[length - 1]; length++) {
        if (file->path[length] != '/' && (file->path[length] || file->type != ENTRY_FOLDER))
            continue;
        struct file_name folder = file_name_of(file->path, length, "");
        const char *why = leftover_reason(folder.text, true);
        if (store_find(store, file_name_of(file->path, length, "/" XTRABACKUP_CHECKPOINTS).text) ||
            store_find(store, file_name_of(file->path, length, "/" MARIADB_CHECKPOINTS).text))
            why = "it is another backup";
        if (why)
            return decide(file, ADDED_SKIPPED, length,
                          same_text(folder.text, STATE_FOLDER) ? NULL : why);
    }
    return false;
}

static bool is_unusable_file(struct added_file *file, const struct view *view)
{
    const char *path = file->path;
    size_t length = strlen(path);
    struct file_name plain = file_name_of(path, plain_name_length(path), "");
    enum file_role role = file_role(plain.text);
    bool packed = is_packed_name(path);

    /* --decompress leaves these, one for each file of the backup. */
    if (packed && ((role != ROLE_STRAY && role != ROLE_UNSURE) ||
                   store_find(store_of(view, file->backup), plain.text)))
        return decide(file, ADDED_SKIPPED, 0, "the packed originals of its files are not restored");
    if (ends_with(path, ".qp") || ends_with(path, ".xbcrypt"))
        return decide(file, ADDED_LEFT_OUT, length, "it is packed, and of no kind that is known");
    if (ends_with(path, ".delta") || role == ROLE_META || ends_with(path, ".ibd.meta"))
        return decide(file, ADDED_LEFT_OUT, length,
                      "it is part of a delta for no known tablespace");
    if (role == ROLE_UNSURE && starts_with(path, "ib_logfile") && !view_is_prepared(view))
        return decide(file, ADDED_SKIPPED, length, "it is part of an older log");
    const char *why = leftover_reason(path, false);
    return why && decide(file, ADDED_SKIPPED, length, why);
}

static bool is_in_the_way(struct added_file *file, const struct view *view)
{
    bool taken = is_system_file(&view->backups[view->backup_count - 1], file->path);
    for (size_t backup = 0; backup < view->backup_count; backup++)
        taken |= has_folder(store_of(view, backup), file->path);
    return taken && decide(file, ADDED_DISPLACED, strlen(file->path),
                           "a folder or a system tablespace file has its name");
}

/* To a server every folder is a database, so one that was dropped must go whole. A folder that has
 * only the user's files was never one. */
static bool was_dropped(const struct view *view, const char *folder)
{
    bool has_files = false;
    if (!folder_has_role(folder) || has_folder(&view_last(view)->store, folder))
        return false;
    for (size_t backup = 0; backup < view->backup_count; backup++) {
        const struct store_entry *first;
        size_t count = store_find_below(store_of(view, backup), folder, &first);
        for (size_t i = 0; i < count; i++)
            if (first[i].role != ROLE_STRAY)
                return true;
        has_files |= count > 0;
    }
    return !has_files;
}

bool added_files_list(struct added_files *added, const struct view *view)
{
    for (size_t backup = 0; backup < view->backup_count; backup++)
        if (!collect(added, view, backup))
            return false;
    vec_sort(&added->files, compare_added);

    struct file_name database = {""};
    bool dropped = false;
    const char *copied = "";
    vec_each (file, &added->files) {
        size_t length = strlen(file->path);
        size_t top = strcspn(file->path, "/");
        bool in_database = top < length || file->type == ENTRY_FOLDER;
        if (in_database && !same_text(database.text, file_name_of(file->path, top, "").text)) {
            database = file_name_of(file->path, top, "");
            dropped = was_dropped(view, database.text);
        }

        if (is_in_leftover_folder(file, store_of(view, file->backup)))
            continue;
        if (file->type == ENTRY_LINK)
            decide(file, ADDED_LEFT_OUT, length, "it is a symbolic link");
        else if (file->type == ENTRY_OTHER)
            decide(file, ADDED_LEFT_OUT, length,
                   "it is a socket, a pipe or a device, may not be read, or has too long a path");
        else if (in_database && dropped)
            decide(file, ADDED_DISPLACED, length, "the last backup no longer has its database");
        else if (file->entry && (is_unusable_file(file, view) || is_in_the_way(file, view)))
            continue;
        else if (same_text(file->path, copied))
            decide(file, ADDED_REPLACED, length, NULL);
        else
            copied = file->path;
    }
    return true;
}

void added_files_report(const struct added_files *added, const struct view *view, bool in_place)
{
    for (size_t backup = 0; backup < view->backup_count; backup++) {
        struct place place = {.backup = view->backups[backup].backup->name};
        struct file_name named = {""};
        bool told_of_backup = false;
        vec_each (file, &added->files) {
            if (file->backup != backup)
                continue;
            if (file->fate == ADDED_COPIED && file->entry && backup + 1 < view->backup_count) {
                place.file = file->path;
                report_add(view->report, CODE_FILE_CARRIED, &place,
                           "no later backup has it, so it is as old as this one");
            }
            bool in_base = in_place && backup == 0;
            struct file_name name = file_name_of(file->path, (size_t)file->named_length, "");
            if (!file->why || (in_base && file->fate != ADDED_DISPLACED) ||
                (*name.text ? same_text(name.text, named.text) : told_of_backup))
                continue;
            named = name;
            told_of_backup |= !*name.text;
            place.file = *name.text ? name.text : NULL;
            bool matters = file->fate != ADDED_SKIPPED && file->type != ENTRY_FOLDER;
            report_add(view->report, matters ? CODE_FILE_LEFT_OUT : CODE_FILE_SKIPPED, &place,
                       "%s%s", file->why,
                       in_base && file->entry ? "; it goes to " DISPLACED_FOLDER : "");
        }
    }
}

bool added_files_have_folder(const struct added_files *added, const char *path)
{
    const struct added_file *file = vec_search(&added->files, &path, compare_texts);
    return file && file->type == ENTRY_FOLDER &&
           (file->fate == ADDED_COPIED || file->fate == ADDED_REPLACED);
}
