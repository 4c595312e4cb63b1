/* Views and triggers from their files, in which each line is KEY=VALUE. */
#include "support/path.h"
#include "tables/definition/scripts.h"
#include "tables/engines/text_definition.h"

struct object_file {
    struct arena *arena;
    const char *text;
    bool no_memory;
};

/* The rest of the file from the key's value on. A line end if there is no such key. */
static const char *find_value(const struct object_file *file, const char *key)
{
    for (const char *line = file->text; (line = strchr(line, '\n')); line++)
        if (starts_with(line + 1, key) && line[1 + strlen(key)] == '=')
            return line + strlen(key) + 2;
    return "\n";
}

/* Takes the bytes up to `stop` or the line's end off the text. A NUL in them becomes a backslash at
 * the end of a line, which is refused later on. */
static const char *take_escaped(struct object_file *file, const char **at, char stop)
{
    struct text value = {0};
    for (; **at && **at != '\n' && **at != stop; (*at)++) {
        char character = **at;
        if (character == '\\' && (*at)[1] && (*at)[1] != '\n') {
            character = *++*at;
            if (character == '0')
                text_put(&value, " \\");
            if (character == 'n' || character == '0')
                character = '\n';
            else if (character == 'z')
                character = 26;
        }
        text_char(&value, character);
    }
    const char *kept = text_keep(&value, file->arena);
    file->no_memory |= !kept;
    return kept ? kept : "";
}

static const char *escaped_value(struct object_file *file, const char *key)
{
    const char *at = find_value(file, key);
    return take_escaped(file, &at, '\n');
}

static const char *plain_value(struct object_file *file, const char *key)
{
    const char *at = find_value(file, key);
    const char *kept = arena_strndup(file->arena, at, strcspn(at, "\n"));
    file->no_memory |= !kept;
    return kept ? kept : "";
}

static uint64_t number_value(struct object_file *file, const char *key)
{
    return strtoull(plain_value(file, key), NULL, 10);
}

/* The next of a line of quoted strings, or NULL. */
static const char *take_item(struct object_file *file, const char **at)
{
    *at += **at == ' ';
    if (**at != '\'')
        return NULL;
    (*at)++;
    const char *item = take_escaped(file, at, '\'');
    if (**at != '\'')
        return NULL;
    (*at)++;
    return item;
}

static bool open_file(struct object_file *file, struct schema_objects *objects,
                      bool (*check)(struct table_file *, struct error *), const uint8_t *bytes,
                      size_t size, struct error *err)
{
    struct table_file checked;
    table_file_over(&checked, bytes, size);
    if (!check(&checked, err))
        return false;
    *file = (struct object_file){.arena = &objects->arena,
                                 .text = arena_strndup(&objects->arena, (const char *)bytes, size)};
    return file->text || error_no_memory(err);
}

bool objects_add_view(struct schema_objects *objects, const char *name, const uint8_t *frm,
                      size_t size, struct error *err)
{
    struct object_file file;
    if (!open_file(&file, objects, view_definition_check, frm, size, err))
        return false;
    const char *charset = plain_value(&file, "client_cs_name");
    const char *collation = plain_value(&file, "connection_cl_name");
    struct view_parts view = {
        .name = name,
        .user = plain_value(&file, "definer_user"),
        .host = plain_value(&file, "definer_host"),
        .algorithm = number_value(&file, "algorithm"),
        .check = number_value(&file, "with_check_option"),
        .as_invoker = *find_value(&file, "suid") == '0',
        .query = escaped_value(&file, "query"),
        .creation = {.charset = *charset ? charset : NULL,
                     .collation = *collation ? collation : NULL},
    };
    /* MariaDB numbers these two the other way round. */
    if (number_value(&file, "mariadb-version") && view.algorithm &&
        view.algorithm <= ALGORITHM_MERGE)
        view.algorithm = ALGORITHM_TEMPTABLE + ALGORITHM_MERGE - view.algorithm;
    return file.no_memory ? error_no_memory(err) : script_add_view(objects, &view, err);
}

bool objects_add_triggers(struct schema_objects *objects, const char *table, const uint8_t *trg,
                          size_t size, struct error *err)
{
    struct object_file file;
    if (!open_file(&file, objects, triggers_check, trg, size, err))
        return false;
    const char *statements = find_value(&file, "triggers");
    const char *charsets = find_value(&file, "client_cs_names");
    const char *collations = find_value(&file, "connection_cl_names");
    const char *modes = plain_value(&file, "sql_modes");
    while (*statements != '\n') {
        const char *statement = take_item(&file, &statements);
        char *after_mode;
        struct creation creation = {.charset = take_item(&file, &charsets),
                                    .collation = take_item(&file, &collations),
                                    .sql_mode = strtoull(modes, &after_mode, 10)};
        if (file.no_memory)
            return error_no_memory(err);
        if (!statement || after_mode == modes)
            return table_file_damaged(err, "its lists of triggers and SQL modes cannot be read");
        modes = after_mode;
        if (!script_add_trigger(objects, table, NULL, statement, &creation, err))
            return false;
    }
    return true;
}
