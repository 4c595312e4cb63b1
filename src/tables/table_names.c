/* The names of all tables, and which of them a user's word means. */
#include <strings.h>

#include "findings/sql_name.h"
#include "tables/table.h"

static bool add_name(struct table_names *names, const char *file, size_t length, const char *name,
                     const char *engine)
{
    struct file_name path = file_name_of(file, length, "");
    const char *slash = strchr(path.text, '/');
    /* No server gives a table any other name. */
    if (!slash || strchr(slash + 1, '/') || !path_is_safe(path.text) || is_work_table(path.text))
        return true;
    struct file_name folder = file_name_of(path.text, (size_t)(slash - path.text), "");
    struct table_name item = {
        .path = arena_strdup(&names->arena, path.text),
        .database = arena_strdup(&names->arena, sql_name(folder.text).text),
        .name = arena_strdup(&names->arena, name ? name : sql_name(slash + 1).text),
        .engine = engine ? arena_strdup(&names->arena, engine) : NULL,
    };
    return item.path && item.database && item.name && (item.engine || !engine) &&
           vec_push(&names->list, item);
}

/* MySQL 8 describes another engine's table in "db/NAME_ID.sdi", where a long name is cut. */
static bool add_described(struct table_names *names, const struct store *store,
                          const struct store_entry *entry, struct error *err)
{
    uint8_t *bytes = NULL;
    size_t size = 0;
    if (!store_read_entry(store, entry, DEFINITION_FILE_MAX, &bytes, &size, err) &&
        !error_is_damage(err))
        return false;
    json_t *document = bytes ? json_loadb((const char *)bytes, size, 0, NULL) : NULL;
    const json_t *table = json_object_get(document, "dd_object");
    const char *engine = json_string_value(json_object_get(table, "engine"));
    const char *id = strrchr(path_name(entry->path), '_');
    bool ok = add_name(
        names, entry->path, id ? (size_t)(id - entry->path) : table_name_length(entry->path),
        json_string_value(json_object_get(table, "name")), engine ? engine : "not known");
    json_decref(document);
    free(bytes);
    return ok || error_no_memory(err);
}

static int compare_names(const void *left, const void *right)
{
    const struct table_name *a = left;
    const struct table_name *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : strcmp(a->name, b->name);
}

/* The names with a .frm come first, so that a dictionary in lower case adds no second one. */
static bool add_listed(struct table_names *names, const struct row_source *source)
{
    vec_sort(&names->list, compare_texts_caseless);
    size_t defined = source->dictionary && view_last(source->view)->producer.has_sys_tables
                         ? names->list.count
                         : 0;
    vec_each (listed, &source->tables) {
        struct file_name path = file_name_of(listed->name, table_stem_length(listed->name), "");
        struct table_name key = {.path = path.text};
        if (listed->internal || (defined && bsearch(&key, names->list.items, defined, sizeof key,
                                                    compare_texts_caseless)))
            continue;
        if (!add_name(names, path.text, strlen(path.text), NULL, NULL))
            return false;
    }
    return true;
}

bool table_names_read(struct table_names *names, const struct row_source *source, struct error *err)
{
    const struct store *store = &view_last(source->view)->store;
    for (const struct store_entry *entry = store->entries; entry < store->entries + store->count;
         entry++) {
        if (entry->role != ROLE_TABLE_FILE)
            continue;
        if (ends_with(entry->path, ".sdi") && !add_described(names, store, entry, err))
            return false;
        if (ends_with(entry->path, ".frm") &&
            !add_name(names, entry->path, table_name_length(entry->path), NULL, NULL))
            return error_no_memory(err);
    }
    if (!add_listed(names, source))
        return error_no_memory(err);
    vec_sort_unique(&names->list, compare_names);
    return true;
}

void table_names_free(struct table_names *names)
{
    vec_free(&names->list);
    arena_free(&names->arena);
}

bool table_is_called(const char *path, const char *word)
{
    size_t length = table_stem_length(path);
    struct file_name stem = file_name_of(path, length, "");
    return same_text(sql_name(stem.text).text, word) ||
           same_text(sql_name_quoted(stem.text).text, word) ||
           (strchr(word, '/') && table_stem_length(word) == length && starts_with(word, stem.text));
}

bool table_names_find(const struct table_names *names, const char *word,
                      const struct table_name **found, struct error *err)
{
    const struct table_name *similar = NULL;
    *found = NULL;
    vec_each (name, &names->list) {
        if (!table_is_called(name->path, word)) {
            if (!strcasecmp(sql_name(name->path).text, word) || !strcasecmp(name->name, word))
                similar = name;
        } else if (*found) {
            return error_set(err, CODE_USAGE, "%s can mean %s or %s: name it with the backticks",
                             word, sql_name_quoted((*found)->path).text,
                             sql_name_quoted(name->path).text);
        } else {
            *found = name;
        }
    }
    if (*found)
        return true;
    error_format(err, CODE_TABLE_UNKNOWN, 0, "there is no table %s", word);
    if (similar)
        error_append(err, "; did you mean %s?", sql_name(similar->path).text);
    return false;
}
