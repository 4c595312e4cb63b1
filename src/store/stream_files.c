#include "store/stream_files.h"

#include <stdio.h>

#include "support/path.h"

enum {
    FILES_MAX = 8 * 1000 * 1000,
    PREFIX_DELETIONS_MAX = 10 * 1000, /* each one visits every file */
};

void stream_files_free(struct stream_files *files)
{
    vec_free(&files->files);
    name_tree_free(&files->by_path);
}

static struct stream_file *find(const struct stream_files *files, const char *path)
{
    return name_tree_find(&files->by_path, path);
}

static bool too_many_files(struct error *err)
{
    return error_set(err, CODE_LIMIT, "more than %d files", FILES_MAX);
}

static bool find_or_add(struct stream_files *files, const char *path, struct stream_file **out,
                        struct error *err)
{
    if ((*out = find(files, path)))
        return true;
    if (files->files.count == FILES_MAX)
        return too_many_files(err);
    struct arena *arena = &files->store->state->arena;
    struct stream_file *file = *out = arena_alloc(arena, sizeof *file);
    if (!file || !(file->path = arena_strdup(arena, path)) || !vec_push(&files->files, file) ||
        !name_tree_add(&files->by_path, file))
        return error_no_memory(err);
    return true;
}

static void drop_content(struct stream_file *file)
{
    if (file->content) {
        landing_drop(file->content);
        content_free(file->content);
    }
    file->content = NULL;
}

bool stream_files_open(struct stream_files *files, const char *path, bool may_replace,
                       enum content_place place, struct stream_file **out, struct error *err)
{
    if (!find_or_add(files, path, out, err))
        return false;
    struct stream_file *file = *out;
    if (file->is_open)
        return true;
    if (file->content && !may_replace && !file->is_replaceable)
        return error_set(err, CODE_STREAM_DAMAGED, "the stream has this file already");
    if (++files->opened > FILES_MAX)
        return too_many_files(err);

    drop_content(file);
    *file = (struct stream_file){.path = file->path,
                                 .content = listing_new_content(files->store, path, place)};
    file->is_open = file->content && listing_place_content(files->store, path, file->content,
                                                           files->store->state->own_tape);
    return file->is_open || error_no_memory(err);
}

static bool require_closed(const struct stream_file *file, struct error *err)
{
    return !file->is_open || error_set(err, CODE_STREAM_DAMAGED,
                                       "%s is renamed or deleted before its end", file->path);
}

bool stream_files_rename(struct stream_files *files, const char *from, const char *to,
                         struct error *err)
{
    /* The backup repeats every RENAME TABLE, also of a table that it copied under the new name. */
    struct stream_file *source = find(files, from);
    if (!source || !source->content)
        return true;

    struct stream_file *target = NULL;
    if (!require_closed(source, err) || !find_or_add(files, to, &target, err) ||
        !require_closed(target, err))
        return false;
    struct store_content *content = source->content;
    source->content = NULL;
    drop_content(target);
    target->content = content;
    return true;
}

/* A prefix stands for the partitions of a table of another engine. InnoDB files of the same name
 * are a later table's, or are dead by their markers. */
static bool delete_prefix(struct stream_files *files, const char *prefix, size_t length,
                          struct error *err)
{
    if (++files->prefix_deletions > PREFIX_DELETIONS_MAX)
        return error_set(err, CODE_LIMIT, "more than %d deletions by prefix", PREFIX_DELETIONS_MAX);
    for (size_t i = 0; i < files->files.count; i++) {
        struct stream_file *file = files->files.items[i];
        if (strncmp(file->path, prefix, length) != 0 || !file->content)
            continue;
        file->content->is_withdrawn = true;
        if (listing_plain_role(files->store, file->path) != ROLE_TABLE_FILE)
            continue;
        if (!require_closed(file, err))
            return false;
        drop_content(file);
    }
    return true;
}

bool stream_files_delete(struct stream_files *files, const char *path, struct error *err)
{
    if (ends_with(path, "*"))
        return delete_prefix(files, path, strlen(path) - 1, err);

    struct stream_file *file = NULL;
    if (!find_or_add(files, path, &file, err) || !require_closed(file, err))
        return false;
    /* .frm files are copied after all DDL, so this one is a living table's. The backup program
     * deletes it when it repeats the DROP of an earlier table of that name. If the table's data
     * went too, the .frm is all that shows the loss. */
    if (ends_with(path, ".frm")) {
        file->is_replaceable = true;
        if (file->content)
            file->content->is_withdrawn = true;
        return true;
    }
    /* A folder is not emptied: it may hold the only copy of a table that was renamed out of the
     * database before the drop, or the tables of a new database of the same name. */
    if (!file->content && !strchr(path, '/'))
        files->has_deleted_folders = file->is_deleted_folder = true;
    drop_content(file);
    return true;
}

const struct stream_file *stream_files_first_open(const struct stream_files *files)
{
    for (size_t i = 0; i < files->files.count; i++)
        if (files->files.items[i]->is_open)
            return files->files.items[i];
    return NULL;
}

static bool is_in_deleted_folder(const struct stream_files *files, const char *path)
{
    char name[PATH_IN_BACKUP_MAX];
    if (!files->has_deleted_folders || !strchr(path, '/'))
        return false;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(path, "/"), path);
    const struct stream_file *folder = find(files, name);
    return folder && folder->is_deleted_folder;
}

/* Whether the file is the data of a MyISAM, Aria or similar table that went with its database. No
 * marker says so; but .frm files are copied after all DDL, so a living table has one. */
static bool went_with_database(const struct stream_files *files, const char *path)
{
    if (!is_in_deleted_folder(files, path) || file_role(path) != ROLE_TABLE_FILE ||
        ends_with(path, ".opt") || ends_with(path, ".TRN") || ends_with(path, ".isl"))
        return false;
    char name[PATH_IN_BACKUP_MAX + sizeof ".frm"];
    const char *table = path_name(path);
    const char *partition = strcasestr(table, "#P#");
    const char *end = partition ? partition : strchr(table, '.');
    snprintf(name, sizeof name, "%.*s.frm", (int)(end - path), path);
    const struct stream_file *definition = find(files, name);
    return !definition || !definition->content;
}

bool stream_files_list(const struct stream_files *files, struct error *err)
{
    for (size_t i = 0; i < files->files.count; i++) {
        const struct stream_file *file = files->files.items[i];
        if (file->content && is_in_deleted_folder(files, file->path))
            file->content->is_withdrawn = true;
        if (file->content && !starts_with(file->path, STATE_FOLDER "/") &&
            !went_with_database(files, file->path) &&
            !listing_add(files->store, file->path, file->content, err))
            return false;
    }
    return true;
}
