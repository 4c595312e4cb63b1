#include "tables/definition/create.h"

#include <inttypes.h>

#include "tables/definition/sql_text.h"

static void put_between(struct text *out, const char *before, const char *sql, const char *after)
{
    if (!sql)
        return;
    text_put(out, before);
    text_put(out, sql);
    text_put(out, after);
}

static void put_collation(struct text *out, const struct definition *table,
                          const struct column *column)
{
    bool has_items = column->type == COLUMN_ENUM || column->type == COLUMN_SET;
    bool is_text = column_is_string(column) && column->collation != COLLATION_BINARY;
    if (!(has_items || is_text) ||
        (column->collation == table->collation && !column->states_collation))
        return;
    put_between(out, " CHARACTER SET ", column->charset->name, "");
    if (column->collation != COLLATION_BINARY) {
        text_put(out, " COLLATE ");
        collation_put_name(out, column->collation, table->for_mysql);
    }
}

/* By name, since the column may be a copy. */
static bool is_column(const struct definition *table, uint32_t number, const struct column *column)
{
    return strcmp(table->columns[number].name, column->name) == 0;
}

void create_put_column(struct text *out, const struct definition *table,
                       const struct column *column)
{
    sql_put_name(out, column->name);
    put_between(out, " ", column->type_sql, "");
    put_collation(out, table, column);
    put_between(out, " GENERATED ALWAYS AS (", column->expression,
                column->generation == GENERATED_STORED ? ") STORED" : ") VIRTUAL");

    const struct period *system_time = &table->system_time;
    if (system_time->name && is_column(table, system_time->start, column))
        text_put(out, " GENERATED ALWAYS AS ROW START");
    else if (system_time->name && is_column(table, system_time->end, column))
        text_put(out, " GENERATED ALWAYS AS ROW END");
    else if (!column->expression || table->for_mysql)
        text_put(out, column->nullable ? " NULL" : " NOT NULL");

    put_between(out, " DEFAULT ", column->default_sql, "");
    put_between(out, "", column->attributes, "");
    if (column->auto_increment)
        text_put(out, " AUTO_INCREMENT");
    if (column->visibility == COLUMN_INVISIBLE)
        text_put(out, " INVISIBLE");
    put_between(out, " COMMENT ", column->comment, "");
    put_between(out, " CHECK (", column->check, ")");
}

static void put_key_part(struct text *out, const struct column *column, const struct key_part *part)
{
    if (column->visibility == COLUMN_IMPLICIT)
        put_between(out, "(", column->expression, ")");
    else
        sql_put_name(out, column->name);
    if (part->prefix)
        text_printf(out, "(%" PRIu32 ")", part->prefix);
    if (part->descending)
        text_put(out, " DESC");
}

void create_put_key(struct text *out, const struct definition *table,
                    const struct key_definition *key)
{
    static const char *const words[] = {
        [KEY_PRIMARY] = "PRIMARY KEY",  [KEY_UNIQUE] = "UNIQUE KEY ",
        [KEY_PLAIN] = "KEY ",           [KEY_FULLTEXT] = "FULLTEXT KEY ",
        [KEY_SPATIAL] = "SPATIAL KEY ", [KEY_VECTOR] = "VECTOR KEY ",
    };
    text_put(out, words[key->kind]);
    if (key->kind != KEY_PRIMARY)
        sql_put_name(out, key->name);
    text_put(out, " (");
    const char *comma = "";
    for (uint32_t i = 0; i + (key->without_overlaps ? 2 : 0) < key->part_count; i++) {
        const struct column *column = &table->columns[key->parts[i].column];
        if (column->visibility == COLUMN_IMPLICIT && !column->expression)
            continue;
        text_put(out, comma);
        put_key_part(out, column, &key->parts[i]);
        comma = ",";
    }
    if (key->without_overlaps && table->period.name) {
        text_put(out, comma);
        sql_put_name(out, table->period.name);
        text_put(out, " WITHOUT OVERLAPS");
    }
    text_char(out, ')');
    put_between(out, "", key->options, "");
}

void create_put_constraint(struct text *out, const struct constraint *constraint)
{
    text_put(out, "CONSTRAINT ");
    sql_put_name(out, constraint->name);
    put_between(out, " ", constraint->sql, "");
}

static void put_period_columns(struct text *out, const struct definition *table,
                               const struct period *period)
{
    text_put(out, " (");
    sql_put_name(out, table->columns[period->start].name);
    text_put(out, ", ");
    sql_put_name(out, table->columns[period->end].name);
    text_char(out, ')');
}

static void put_members(struct text *out, const struct definition *table)
{
    static const char next[] = ",\n  ";
    const char *before = "\n  ";
    for (uint32_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].visibility == COLUMN_IMPLICIT)
            continue;
        text_put(out, before);
        create_put_column(out, table, &table->columns[i]);
        before = next;
    }
    if (table->period.name) {
        put_between(out, next, "PERIOD FOR ", "");
        sql_put_name(out, table->period.name);
        put_period_columns(out, table, &table->period);
    }
    for (uint32_t i = 0; i < table->key_count; i++) {
        text_put(out, next);
        create_put_key(out, table, &table->keys[i]);
    }
    if (table->system_time.name &&
        table->columns[table->system_time.start].visibility != COLUMN_IMPLICIT) {
        put_between(out, next, "PERIOD FOR SYSTEM_TIME", "");
        put_period_columns(out, table, &table->system_time);
    }
    for (uint32_t i = 0; i < table->foreign_key_count; i++) {
        text_put(out, next);
        create_put_constraint(out, &table->foreign_keys[i]);
    }
    for (uint32_t i = 0; i < table->check_count; i++) {
        text_put(out, next);
        create_put_constraint(out, &table->checks[i]);
    }
}

const char *create_row_format_name(enum row_format format)
{
    static const char *const row_formats[] = {
        [ROW_FORMAT_FIXED] = "FIXED",           [ROW_FORMAT_DYNAMIC] = "DYNAMIC",
        [ROW_FORMAT_COMPRESSED] = "COMPRESSED", [ROW_FORMAT_REDUNDANT] = "REDUNDANT",
        [ROW_FORMAT_COMPACT] = "COMPACT",       [ROW_FORMAT_PAGE] = "PAGE",
    };
    return row_formats[format];
}

void create_put_table(struct text *out, const struct definition *table)
{
    text_put(out, "CREATE TABLE ");
    sql_put_name(out, table->name);
    text_put(out, " (");
    put_members(out, table);
    put_between(out, "\n) ENGINE=", table->engine, "");
    if (table->auto_increment > 1)
        text_printf(out, " AUTO_INCREMENT=%" PRIu64, table->auto_increment);
    put_between(out, " DEFAULT CHARSET=", collation_charset(table->collation)->name, "");
    if (table->collation != COLLATION_BINARY) {
        text_put(out, " COLLATE=");
        collation_put_name(out, table->collation, table->for_mysql);
    }
    put_between(out, "", table->options, "");
    put_between(out, " ROW_FORMAT=", create_row_format_name(table->row_format), "");
    if (table->key_block_size)
        text_printf(out, " KEY_BLOCK_SIZE=%" PRIu32, table->key_block_size);
    if (table->sequence)
        text_put(out, " SEQUENCE=1");
    put_between(out, " COMMENT=", table->comment, "");
    put_between(out, "", table->engine_options, "");
    if (table->system_time.name)
        text_put(out, " WITH SYSTEM VERSIONING");
    put_between(out, "\n", table->partitioning, "");
}
