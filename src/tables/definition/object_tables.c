/* A database's objects from the server's own tables. */
#include <inttypes.h>

#include "tables/definition/formats.h"
#include "tables/definition/scripts.h"
#include "tables/definition/sql_text.h"
#include "tables/engines/routine_list.h"
#include "tables/rows/scan.h"
#include "tables/rows/source.h"

enum { WANTED_MAX = 12, OBJECT_TEXT_MAX = 64 * MIB };

struct known_table {
    uint64_t id;
    const char *name;
};

struct found_trigger {
    uint64_t order;
    const char *table, *name, *statement;
    struct creation creation;
};

struct search {
    struct schema_objects *objects;
    struct view_reader *reader;
    const char *database;
    uint64_t schema;                /* its id; 0 until it is found */
    VEC(struct known_table) tables; /* by id */
    VEC(struct found_trigger) triggers;

    /* The table that is being read. */
    const struct dictionary_part *part;
    const struct stored_table *stored;
    uint32_t places[WANTED_MAX];
    const struct stored_row *row;
    struct error failure;
    bool failed;
};

/* One of MySQL 8's dictionary tables. Its first two columns here are the schema's id and a name. */
struct dictionary_part {
    const char *name;
    bool (*add)(struct search *search, struct error *err);
    const char *columns[WANTED_MAX];
};

enum { SCHEMA, NAME, FIRST_OWN };

/* Values */

static uint64_t number_at(const struct search *search, unsigned column)
{
    const struct stored_value *value = &search->row->columns[search->places[column]];
    return value->null ? 0 : get_be_sized(value->bytes, min_u64(value->size, sizeof(uint64_t)));
}

static const char *keep(struct search *search, struct text *text)
{
    const char *kept = text_keep(text, &search->objects->arena);
    if (!kept && !search->failed)
        search->failed = !error_no_memory(&search->failure);
    return kept ? kept : "";
}

static const char *text_at(struct search *search, unsigned column)
{
    const struct stored_value *value = &search->row->columns[search->places[column]];
    uint64_t size = value->null ? 0 : stored_value_size(value);
    struct text text = {0};
    char *room = size && size <= OBJECT_TEXT_MAX && !search->failed ? text_room(&text, size) : NULL;
    if (room && stored_value_copy(search->reader, search->stored->space, value, (uint8_t *)room,
                                  size, &search->failure))
        text.size = size;
    else if (room)
        search->failed = true;
    if (!search->failed && (size > OBJECT_TEXT_MAX || (room && memchr(room, 0, size))))
        search->failed =
            !error_set(&search->failure, CODE_UNSUPPORTED, "a text is too long, or has a NUL");
    return keep(search, &text);
}

/* The two collations are at `column` and behind it. */
static struct creation creation_at(struct search *search, unsigned column)
{
    const struct charset *client = collation_charset((uint16_t)number_at(search, column));
    struct text name = {0};
    collation_put_name(&name, (uint16_t)number_at(search, column + 1), true);
    return (struct creation){.charset = client ? client->name : "?",
                             .collation = name.size || name.failed ? keep(search, &name) : "?"};
}

/* It is "user@host", and only the user may have another "@". */
static void definer_at(struct search *search, unsigned column, const char **user, const char **host)
{
    const char *definer = text_at(search, column);
    const char *at = strrchr(definer, '@');
    struct text before = {0};
    text_add(&before, definer, at ? (size_t)(at - definer) : strlen(definer));
    *user = keep(search, &before);
    *host = at ? at + 1 : "";
}

/* From "1=a;2=b;", in which a backslash protects the next character. */
static const char *column_list(struct search *search, const char *names)
{
    struct text list = {0};
    for (unsigned long number = 1;; number++) {
        const char *at = names;
        while (*at && strtoul(at, NULL, 10) != number)
            for (bool ended = false; *at && !ended; at += 1 + (*at == '\\' && at[1]))
                ended = *at == ';';
        if (!(at = strchr(at, '=')) || number > UINT16_MAX)
            break;
        struct text name = {0};
        for (at++; *at && *at != ';'; at++)
            text_char(&name, *(at += *at == '\\' && at[1]));
        text_put(&list, number == 1 ? " (" : ",");
        sql_put_name(&list, keep(search, &name));
    }
    text_put(&list, list.size ? ")" : "");
    return keep(search, &list);
}

/* Rows */

static bool add_schema(struct search *search, struct error *err)
{
    (void)err;
    if (same_text(text_at(search, NAME), search->database)) {
        search->schema = number_at(search, SCHEMA);
        search->objects->collation = (uint16_t)number_at(search, FIRST_OWN);
    }
    return true;
}

static bool add_table(struct search *search, struct error *err)
{
    enum { ID = FIRST_OWN, TYPE, QUERY, CHECK, ALGORITHM, SECURITY, DEFINER, COLUMNS, CLIENT };
    enum { BASE_TABLE = 1, INVOKER = 2 };
    struct known_table table = {number_at(search, ID), text_at(search, NAME)};
    if (number_at(search, TYPE) == BASE_TABLE)
        return vec_push(&search->tables, table) || error_no_memory(err);
    struct view_parts view = {
        .name = table.name,
        .algorithm = number_at(search, ALGORITHM) - 1,
        .check = number_at(search, CHECK) - 1,
        .as_invoker = number_at(search, SECURITY) == INVOKER,
        .columns = column_list(search, text_at(search, COLUMNS)),
        .query = text_at(search, QUERY),
        .creation = creation_at(search, CLIENT),
    };
    definer_at(search, DEFINER, &view.user, &view.host);
    return search->failed || script_add_view(search->objects, &view, err);
}

static int compare_tables(const void *a, const void *b)
{
    return compare_u64(((const struct known_table *)a)->id, ((const struct known_table *)b)->id);
}

static bool add_trigger(struct search *search, struct error *err)
{
    enum { TABLE = FIRST_OWN, EVENT, TIMING, ORDER, BODY, MODE, DEFINER, CLIENT };
    static const char *const events[] = {"INSERT", "UPDATE", "DELETE"};
    static const char *const timings[] = {"BEFORE", "AFTER"};
    const struct known_table *table = vec_search(
        &search->tables, &(struct known_table){.id = number_at(search, TABLE)}, compare_tables);
    uint64_t event = number_at(search, EVENT) - 1, timing = number_at(search, TIMING) - 1;
    if (!table || event >= COUNT_OF(events) || timing >= COUNT_OF(timings))
        return error_set(err, CODE_DICTIONARY_DAMAGED, "a trigger has no table or no event");
    struct found_trigger trigger = {.order = number_at(search, ORDER),
                                    .table = table->name,
                                    .name = text_at(search, NAME),
                                    .creation = creation_at(search, CLIENT)};
    trigger.creation.sql_mode = number_at(search, MODE);
    const char *user, *host;
    definer_at(search, DEFINER, &user, &host);
    struct text sql = {0};
    text_put(&sql, "CREATE ");
    script_put_definer(&sql, user, host);
    text_put(&sql, "TRIGGER ");
    sql_put_name(&sql, trigger.name);
    text_printf(&sql, " %s %s ON ", timings[timing], events[event]);
    sql_put_name(&sql, table->name);
    /* The names are in UTF-8, and the body is in its maker's character set. */
    bool names_are_ascii = true;
    for (size_t i = 0; i < sql.size; i++)
        names_are_ascii &= (uint8_t)sql.bytes[i] < 0x80;
    if (!names_are_ascii && !starts_with(trigger.creation.charset, "utf8"))
        trigger.creation.charset = "?";
    text_printf(&sql, " FOR EACH ROW %s", text_at(search, BODY));
    trigger.statement = keep(search, &sql);
    return vec_push(&search->triggers, trigger) || error_no_memory(err);
}

static bool add_routine(struct search *search, struct error *err)
{
    return script_add_name(search->objects, OBJECT_ROUTINE, text_at(search, NAME), err);
}

static bool add_event(struct search *search, struct error *err)
{
    return script_add_name(search->objects, OBJECT_EVENT, text_at(search, NAME), err);
}

/* Each needs the rows of those before it. */
static const struct dictionary_part parts[] = {
    {"mysql/schemata", add_schema, {"id", "name", "default_collation_id"}},
    {"mysql/tables",
     add_table,
     {"schema_id", "name", "id", "type", "view_definition", "view_check_option", "view_algorithm",
      "view_security_type", "view_definer", "view_column_names", "view_client_collation_id",
      "view_connection_collation_id"}},
    {"mysql/triggers",
     add_trigger,
     {"schema_id", "name", "table_id", "event_type", "action_timing", "action_order",
      "action_statement", "sql_mode", "definer", "client_collation_id", "connection_collation_id"}},
    {"mysql/routines", add_routine, {"schema_id", "name"}},
    {"mysql/events", add_event, {"schema_id", "name"}},
};

static bool visit_row(void *context, const struct stored_row *row, struct error *err)
{
    struct search *search = context;
    search->row = row;
    if (search->part != parts && number_at(search, SCHEMA) != search->schema)
        return true;
    bool ok = search->part->add(search, err);
    if (search->failed)
        *err = search->failure;
    return ok && !search->failed;
}

static bool find_columns(struct search *search, struct error *err)
{
    const struct stored_table *stored = search->stored;
    for (size_t i = 0; i < WANTED_MAX && search->part->columns[i]; i++) {
        uint32_t place = 0;
        while (place < stored->column_count &&
               !same_text(stored->columns[place].name, search->part->columns[i]))
            place++;
        if (place == stored->column_count)
            return error_set(err, CODE_UNSUPPORTED, "it has no column %s",
                             search->part->columns[i]);
        search->places[i] = place;
    }
    return true;
}

static bool read_part(struct search *search, const struct row_source *source, struct error *err)
{
    const struct listed_table *listed = row_source_find(source, search->part->name);
    if (!listed)
        return error_set(err, CODE_DICTIONARY_DAMAGED, "mysql.ibd does not describe it");
    struct stored_table stored;
    search->stored = &stored;
    bool ok = stored_table_open(&stored, source, search->reader, listed, err) &&
              find_columns(search, err) &&
              scan_table(&stored, search->reader,
                         &(struct row_visitor){.row = visit_row, .context = search}, err);
    stored_table_close(&stored);
    search->stored = NULL;
    return ok;
}

static int compare_triggers(const void *a, const void *b)
{
    const struct found_trigger *one = a, *other = b;
    int order = strcmp(one->table, other->table);
    order = order ? order : compare_u64(one->order, other->order);
    return order ? order : strcmp(one->name, other->name);
}

static bool read_dictionary(struct search *search, const struct row_source *source,
                            struct error *err)
{
    bool ok = true;
    for (search->part = parts; ok && search->part < parts + COUNT_OF(parts); search->part++)
        ok = read_part(search, source, err) || error_wrap(err, "%s", search->part->name);
    vec_sort(&search->triggers, compare_triggers);
    vec_each (trigger, &search->triggers)
        ok = ok && script_add_trigger(search->objects, trigger->table, trigger->name,
                                      trigger->statement, &trigger->creation, err);
    vec_free(&search->tables);
    vec_free(&search->triggers);
    return ok;
}

static bool add_listed(void *context, bool is_event, const char *database, const char *name,
                       struct error *err)
{
    struct search *search = context;
    return !same_text(database, search->database) ||
           script_add_name(search->objects, is_event ? OBJECT_EVENT : OBJECT_ROUTINE, name, err);
}

bool objects_add_from_system_tables(struct schema_objects *objects, const struct row_source *source,
                                    struct view_reader *reader, const char *database,
                                    struct error *err)
{
    struct search search = {.objects = objects, .reader = reader, .database = database};
    const struct backup *backup = view_last(source->view);
    return backup->producer.has_sys_tables ? routines_list(backup, add_listed, &search, err)
                                           : read_dictionary(&search, source, err);
}
