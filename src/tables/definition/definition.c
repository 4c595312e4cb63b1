#include "tables/definition/definition.h"

#include <strings.h>

#include "findings/sql_name.h"
#include "tables/definition/building.h"
#include "tables/definition/sql_text.h"
#include "tables/rows/source.h"

static void put_names(struct builder *builder, struct text *out, const char **names, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        text_put(out, i ? ", " : " (");
        sql_put_name(out, build_name(builder, names[i], strlen(names[i])));
    }
    text_char(out, ')');
}

static struct constraint foreign_key_of(struct builder *builder, const struct stored_table *stored,
                                        const struct stored_foreign_key *key)
{
    static const struct {
        enum foreign_action bit;
        const char *sql;
    } actions[] = {
        {FOREIGN_DELETE_CASCADE, " ON DELETE CASCADE"},
        {FOREIGN_DELETE_SET_NULL, " ON DELETE SET NULL"},
        {FOREIGN_DELETE_NO_ACTION, " ON DELETE NO ACTION"},
        {FOREIGN_UPDATE_CASCADE, " ON UPDATE CASCADE"},
        {FOREIGN_UPDATE_SET_NULL, " ON UPDATE SET NULL"},
        {FOREIGN_UPDATE_NO_ACTION, " ON UPDATE NO ACTION"},
    };
    struct text sql = {0};
    text_put(&sql, "FOREIGN KEY");
    put_names(builder, &sql, key->columns, key->column_count);
    text_put(&sql, " REFERENCES ");
    struct sql_name parent = sql_name_quoted(
        path_same_folder(key->parent, stored->name) ? path_name(key->parent) : key->parent);
    text_put(&sql, build_sql(builder, parent.text, strlen(parent.text)));
    put_names(builder, &sql, key->parent_columns, key->column_count);
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (key->actions & actions[i].bit)
            text_put(&sql, actions[i].sql);

    /* The id is "db/name", or from MariaDB 12.1 on "db/table", a byte 0xFF and the name. */
    const char *before = strchr(key->id, '\xFF');
    before = before ? before : strchr(key->id, '/');
    const char *name = before ? before + 1 : key->id;
    return (struct constraint){build_name(builder, name, strlen(name)), build_keep(builder, &sql)};
}

bool definition_add_stored(struct definition *table, const struct stored_table *stored,
                           struct error *err)
{
    /* A table that MySQL made may since have moved to MariaDB. */
    table->for_mysql = !view_last(stored->source->view)->producer.has_mariadb_sql;
    for (uint32_t i = 0; i < table->column_count; i++)
        if (table->columns[i].auto_increment)
            table->auto_increment =
                max_u64(table->auto_increment, min_u64(stored->auto_increment, UINT64_MAX - 1) + 1);
    if (table->foreign_key_count || !stored->foreign_key_count)
        return true;

    struct builder builder = {.table = table, .err = err};
    table->foreign_keys =
        build_array(&builder, stored->foreign_key_count, sizeof *table->foreign_keys);
    for (uint32_t i = 0; i < stored->foreign_key_count && !builder.failed; i++)
        table->foreign_keys[table->foreign_key_count++] =
            foreign_key_of(&builder, stored, &stored->foreign_keys[i]);
    return !builder.failed;
}

void definition_free(struct definition *table)
{
    arena_free(&table->arena);
    *table = (struct definition){0};
}

const struct partition *definition_find_partition(const struct definition *table,
                                                  const char *stored_name)
{
    const char *mark = strrchr(path_name(stored_name), '#');
    if (!mark)
        return NULL;
    /* No two partitions or subpartitions have one name, and MySQL 8 stores it in small letters. */
    struct sql_name name = sql_name(mark + 1);
    for (uint32_t i = 0; i < table->partition_count; i++)
        if (strcasecmp(table->partitions[i].name, name.text) == 0)
            return &table->partitions[i];
    return NULL;
}
