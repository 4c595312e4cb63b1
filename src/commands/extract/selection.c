#include "commands/extract/selection.h"

#include "findings/sql_name.h"

struct choosing {
    struct selection *selection;
    struct input *input;
    struct report *report;
};

static struct chosen_database *database_of(struct selection *selection, const char *path)
{
    struct file_name folder = file_name_of(path, strcspn(path, "/"), "");
    vec_each (database, &selection->databases)
        if (same_text(database->folder, folder.text))
            return database;
    struct chosen_database added = {
        .name = arena_strdup(&selection->arena, sql_name(folder.text).text),
        .folder = arena_strdup(&selection->arena, folder.text),
    };
    if (!added.name || !added.folder || !vec_push(&selection->databases, added))
        return NULL;
    return &selection->databases.items[selection->databases.count - 1];
}

static bool report_unread(const struct choosing *choosing, const char *path, const char *what,
                          const struct error *err)
{
    if (error_is_damage(err))
        report_add(choosing->report, CODE_NOT_EXTRACTED, &(struct place){.table = path},
                   "%s cannot be read: %s", what, err->text);
    return error_is_damage(err);
}

/* A .frm that cannot be read is left for table_open() to report. */
static bool add_table(const struct choosing *choosing, const struct table_name *name,
                      struct error *err)
{
    const struct view *view = &choosing->input->view;
    struct chosen_database *database = database_of(choosing->selection, name->path);
    if (!database)
        return error_no_memory(err);
    uint8_t *bytes;
    size_t size;
    bool is_view = table_read_file(view, name->path, ".frm", &bytes, &size, err) && bytes &&
                   frm_is_view(bytes, size);
    bool ok = !is_view || objects_add_view(&database->objects, name->name, bytes, size, err) ||
              report_unread(choosing, name->path, "this view", err);
    free(bytes);
    if (is_view)
        return ok;

    ok = (table_read_file(view, name->path, ".TRG", &bytes, &size, err) &&
          (!bytes || objects_add_triggers(&database->objects, name->name, bytes, size, err))) ||
         report_unread(choosing, name->path, "its triggers", err);
    free(bytes);
    return ok && (vec_push(&database->tables, name) || error_no_memory(err));
}

/* The folder of a database that has no table, or NULL. */
static const char *find_folder(const struct store *store, const char *name)
{
    for (size_t i = 0; i < store->count + store->extras.count; i++) {
        const struct store_extra *extra =
            i < store->count ? NULL : &store->extras.items[i - store->count];
        const char *path = extra ? extra->path : store->entries[i].path;
        if ((strchr(path, '/') || (extra && extra->type == ENTRY_FOLDER)) &&
            same_text(sql_name(file_name_of(path, strcspn(path, "/"), "").text).text, name))
            return path;
    }
    return NULL;
}

static bool add_database(const struct choosing *choosing, const char *wanted, struct error *err)
{
    struct input *input = choosing->input;
    vec_each (database, &choosing->selection->databases)
        if (same_text(database->name, wanted))
            return true;

    const char *path = NULL;
    vec_each (name, &input->names.list) {
        if (!same_text(name->database, wanted))
            continue;
        path = name->path;
        if (!add_table(choosing, name, err))
            return false;
    }
    path = path ? path : find_folder(&view_last(&input->view)->store, wanted);
    if (!path)
        return error_set(err, CODE_TABLE_UNKNOWN, "there is no database %s", wanted);
    struct chosen_database *database = database_of(choosing->selection, path);
    if (!database)
        return error_no_memory(err);
    if (input_is_lone_file(input) ||
        objects_add_from_system_tables(&database->objects, &input->committed.source, input->readers,
                                       wanted, err))
        return true;
    if (error_is_damage(err))
        report_add(choosing->report, CODE_NOT_EXTRACTED, NULL,
                   "the server's own tables may hold routines, events or other objects of %s: %s",
                   wanted, err->text);
    return error_is_damage(err);
}

static bool is_chosen(const struct chosen_database *database, const char *name)
{
    vec_each (table, &database->tables)
        if (same_text((*table)->name, name))
            return true;
    vec_each (object, &database->objects.list)
        if (object->kind == OBJECT_VIEW && same_text(object->name, name))
            return true;
    return false;
}

static bool add_named(const struct choosing *choosing, const char *word, struct error *err)
{
    const struct table_name *name;
    if (!table_names_find(&choosing->input->names, word, &name, err))
        return false;
    vec_each (database, &choosing->selection->databases)
        if (same_text(database->name, name->database) && is_chosen(database, name->name))
            return true;
    return add_table(choosing, name, err);
}

/* MySQL 8 has no file for a table's triggers. They are only to be named, so damage is no matter. */
static bool add_stored_triggers(struct input *input, struct chosen_database *database,
                                struct error *err)
{
    if (input_is_lone_file(input) || view_last(&input->view)->producer.has_sys_tables)
        return true;
    struct schema_objects *objects = &database->objects;
    if (!objects_add_from_system_tables(objects, &input->committed.source, input->readers,
                                        database->name, err) &&
        !error_is_damage(err))
        return false;
    size_t kept = 0;
    vec_each (object, &objects->list)
        if (object->kind == OBJECT_TRIGGER && object->table && is_chosen(database, object->table))
            objects->list.items[kept++] = *object;
    objects->list.count = kept;
    return true;
}

bool selection_make(struct selection *selection, struct input *input,
                    const struct extract_request *request, struct report *report, struct error *err)
{
    struct choosing choosing = {selection, input, report};
    bool ok = true;
    for (size_t i = 0; ok && i < request->database_count; i++)
        ok = add_database(&choosing, request->databases[i], err);
    for (size_t i = 0; ok && i < request->table_count; i++)
        ok = add_named(&choosing, request->tables[i], err);
    if (!request->database_count && !request->table_count) {
        if (!input_is_lone_file(input) || input->names.list.count != 1)
            return error_set(err, CODE_USAGE,
                             "say what to extract, with --table DB.TABLE or --database DB");
        ok = add_table(&choosing, input->names.list.items, err);
    }
    vec_each (database, &selection->databases)
        ok = ok && (request->database_count || add_stored_triggers(input, database, err)) &&
             objects_sort(&database->objects, err);
    return ok;
}

void selection_free(struct selection *selection)
{
    vec_each (database, &selection->databases) {
        vec_free(&database->tables);
        objects_free(&database->objects);
    }
    vec_free(&selection->databases);
    arena_free(&selection->arena);
}
