#include "meta/producer/space_paths.h"

#include <jansson.h>

enum { LIST_SIZE_MAX = 256 * 1024 * 1024 };

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool add_entry(struct space_paths *paths, const json_t *entry)
{
    const char *path = arena_strdup(&paths->texts, text_of(entry, "file_name"));
    if (!path || !is_ibd(path))
        return path;

    /* A table's own tablespace is named "db/t", and its file keeps the database's folder. */
    const char *name = path_name(path);
    if (strchr(text_of(entry, "tablespace_name"), '/') && name > path)
        for (name--; name > path && name[-1] != '/';)
            name--;
    return vec_push(&paths->list, (struct space_path){name, path});
}

bool space_paths_parse(struct space_paths *paths, const uint8_t *bytes, size_t size)
{
    json_t *root = json_loadb((const char *)bytes, size, 0, NULL);
    const json_t *entries = json_object_get(root, "external_tablespaces");
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(entries); i++)
        ok = add_entry(paths, json_array_get(entries, i));
    json_decref(root);
    vec_sort(&paths->list, compare_texts);
    return ok;
}

bool space_paths_read(struct space_paths *paths, const struct backup *backup, struct error *err)
{
    const struct store_entry *file = backup_find_metadata(backup, "tablespaces");
    uint8_t *bytes = NULL;
    size_t size;
    if (!file)
        return true;
    if (!store_read_entry(&backup->store, file, LIST_SIZE_MAX, &bytes, &size, err))
        return false;
    bool ok = space_paths_parse(paths, bytes, size);
    free(bytes);
    return ok || error_no_memory(err);
}

void space_paths_free(struct space_paths *paths)
{
    vec_free(&paths->list);
    arena_free(&paths->texts);
}

const char *space_paths_find(const struct space_paths *paths, const char *name)
{
    const struct space_path *found = vec_search(&paths->list, &name, compare_texts);
    return found ? found->path : NULL;
}
