#include "commands/extract/import_sql.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "tables/definition/create.h"
#include "tables/definition/sql_text.h"
#include "tables/fresh/shape.h"

enum { NAME_SHOWN_MAX = 30 };

struct staging_name staging_name(const struct table *table, uint64_t number)
{
    struct staging_name name;
    size_t length = (size_t)snprintf(name.text, sizeof name.text, "xbprepare_%" PRIu64 "_", number);
    const char *own = table->definition.name;
    for (size_t i = 0; own[i] && i < NAME_SHOWN_MAX; i++) {
        unsigned char letter = (unsigned char)own[i];
        name.text[length++] = (char)(letter < 0x80 && isalnum(letter) ? tolower(letter) : '_');
    }
    name.text[length] = '\0';
    return name;
}

/* A sequence has no tablespace to discard in MariaDB 10.5. */
bool import_is_possible(const struct table *table)
{
    const struct definition *definition = &table->definition;
    for (uint32_t i = 0; i < definition->column_count; i++)
        if (column_is_old_time(&definition->columns[i]) || definition->columns[i].old_uuid)
            return false;
    for (uint32_t i = 0; i < table->part_count; i++)
        if (table_crashes_import(&table->parts[i].stored))
            return false;
    return !definition->sequence;
}

/* One part on its way in. */
struct staging {
    const struct definition *whole;
    const struct stored_table *stored;
    struct staging_name name;
    const struct key_definition *clustered; /* NULL if InnoDB made its own */
    const struct column *late_counter;      /* AUTO_INCREMENT, if that needs another key */
    bool states_format;                     /* as the definition does not give the file's */
    bool is_partition;
};

static const struct column *counter_column(const struct definition *table)
{
    for (uint32_t i = 0; i < table->column_count; i++)
        if (table->columns[i].auto_increment)
            return &table->columns[i];
    return NULL;
}

static enum row_format stored_row_format(const struct stored_table *stored)
{
    if (!(stored->flags & TABLE_COMPACT))
        return ROW_FORMAT_REDUNDANT;
    if (!(stored->flags & TABLE_ATOMIC_BLOBS))
        return ROW_FORMAT_COMPACT;
    return table_zip_size(stored) ? ROW_FORMAT_COMPRESSED : ROW_FORMAT_DYNAMIC;
}

/* A table keeps its format when the server's default changes, and a server that is not strict
 * records options that it does not obey. */
static bool gives_stored_format(const struct definition *table, const struct stored_table *stored)
{
    enum row_format stated = table->row_format;
    if (stated == ROW_FORMAT_NOT_STATED)
        stated = table->key_block_size ? ROW_FORMAT_COMPRESSED : ROW_FORMAT_DYNAMIC;
    uint32_t zip_size = table->key_block_size ? table->key_block_size * (uint32_t)KIB
                                              : stored->space->format.logical_size / 2;
    return stated == stored_row_format(stored) &&
           (stated != ROW_FORMAT_COMPRESSED || zip_size == table_zip_size(stored));
}

static bool study(struct staging *staging, struct error *err)
{
    const struct definition *whole = staging->whole;
    const char *index = staging->stored->indexes[0].name;
    bool has_key = !table_lacks_key(staging->stored);
    for (uint32_t i = 0; i < whole->key_count && has_key; i++)
        if (strcasecmp(whole->keys[i].name, index) == 0 && whole->keys[i].part_count)
            staging->clustered = &whole->keys[i];
    if (has_key && !staging->clustered)
        return error_set(err, CODE_UNSUPPORTED, "its definition lacks the clustered key %s", index);

    const struct column *counter = counter_column(whole);
    if (!has_key || counter != &whole->columns[staging->clustered->parts[0].column])
        staging->late_counter = counter;
    staging->states_format = !gives_stored_format(whole, staging->stored);
    return true;
}

/* MySQL wants the name of a CHECK only once in a database. */
static bool put_bare_table(struct text *out, const struct staging *staging, struct error *err)
{
    const struct definition *whole = staging->whole;
    struct definition bare = *whole;
    struct key_definition key =
        staging->clustered ? *staging->clustered : (struct key_definition){0};
    if (!(bare.columns = calloc(whole->column_count + 1, sizeof *bare.columns)))
        return error_no_memory(err);
    for (uint32_t i = 0; i < whole->column_count; i++) {
        bare.columns[i] = whole->columns[i];
        bare.columns[i].auto_increment &= !staging->late_counter;
    }
    bare.name = staging->name.text;
    bare.keys = &key;
    bare.key_count = staging->clustered != NULL;
    bare.foreign_key_count = 0;
    bare.check_count = staging->is_partition ? 0 : whole->check_count;
    bare.auto_increment = 0;
    bare.engine_options = NULL;
    bare.partitioning = NULL;
    if (staging->states_format) {
        bare.row_format = stored_row_format(staging->stored);
        bare.key_block_size = table_zip_size(staging->stored) / KIB;
    }
    text_char(out, '\n');
    create_put_table(out, &bare);
    text_printf(out, ";\nALTER TABLE %s DISCARD TABLESPACE;\n", bare.name);
    free(bare.columns);
    return true;
}

/* One ALTER TABLE, which is left out if it gets no clause. */
struct alter {
    struct text *out;
    const char *table;
    bool has_begun;
};

static struct text *next_clause(struct alter *alter, const char *start)
{
    if (alter->has_begun)
        text_put(alter->out, ",\n  ");
    else
        text_printf(alter->out, "ALTER TABLE %s ", alter->table);
    alter->has_begun = true;
    text_put(alter->out, start);
    return alter->out;
}

static void end_alter(struct alter *alter)
{
    text_put(alter->out, alter->has_begun ? ";\n" : "");
    alter->has_begun = false;
}

/* An imported file stays in clear until it is rebuilt. Without a key of the user's, some servers
 * give the next row an id that is in use, unless the rows are copied. */
static void put_rebuild(struct alter *alter, const struct staging *staging)
{
    const struct definition *whole = staging->whole;
    const char *options = whole->engine_options;
    if (staging->states_format) {
        const char *format = create_row_format_name(whole->row_format);
        text_printf(next_clause(alter, "ROW_FORMAT="), "%s KEY_BLOCK_SIZE=%" PRIu32,
                    format ? format : "DEFAULT", whole->key_block_size);
    }
    if (options && *options)
        next_clause(alter, options + 1);
    if (alter->has_begun || !staging->clustered ||
        staging->stored->space->format.crypt != CRYPT_NONE)
        next_clause(alter, staging->clustered ? "FORCE" : "FORCE, ALGORITHM=COPY");
    end_alter(alter);
}

static bool is_added_alone(const struct key_definition *key)
{
    return key->kind == KEY_FULLTEXT || key->kind == KEY_VECTOR;
}

static void put_keys(struct alter *alter, const struct staging *staging)
{
    const struct definition *whole = staging->whole;
    for (const struct key_definition *key = whole->keys; key < whole->keys + whole->key_count;
         key++) {
        if (key == staging->clustered)
            continue;
        if (is_added_alone(key))
            end_alter(alter);
        create_put_key(next_clause(alter, "ADD "), whole, key);
        if (is_added_alone(key))
            end_alter(alter);
    }
    end_alter(alter);
    if (staging->late_counter)
        create_put_column(next_clause(alter, "MODIFY "), whole, staging->late_counter);
    end_alter(alter);
}

static void put_import(struct text *out, const struct staging *staging)
{
    struct alter alter = {out, staging->name.text, false};
    next_clause(&alter, "IMPORT TABLESPACE");
    end_alter(&alter);
    put_rebuild(&alter, staging);
    put_keys(&alter, staging);
}

/* MariaDB cannot discard a partition's tablespace. */
static void put_exchange(struct text *out, const char *table, const struct partition *partition,
                         const char *part)
{
    text_printf(out, "ALTER TABLE %s EXCHANGE PARTITION ", table);
    sql_put_name(out, partition->name);
    text_printf(out, " WITH TABLE %s;\nDROP TABLE %s;\n", part, part);
}

/* A server raises a counter that is too low to above the highest value. */
static void put_completion(struct text *out, const struct definition *whole, const char *name)
{
    struct alter alter = {out, name, false};
    if (counter_column(whole))
        text_number(next_clause(&alter, "AUTO_INCREMENT="), max_u64(whole->auto_increment, 1), 0);
    end_alter(&alter);
    for (uint32_t i = 0; i < whole->foreign_key_count; i++)
        create_put_constraint(next_clause(&alter, "ADD "), &whole->foreign_keys[i]);
    end_alter(&alter);
    /* Each ALTER of MySQL rounds the default of a FLOAT to six digits. */
    for (uint32_t i = 0; i < whole->column_count && whole->for_mysql; i++) {
        const struct column *column = &whole->columns[i];
        if (column->type != COLUMN_FLOAT || !column->default_sql || *column->default_sql == '(')
            continue;
        sql_put_name(next_clause(&alter, "ALTER COLUMN "), column->name);
        text_printf(out, " SET DEFAULT %s", column->default_sql);
    }
    end_alter(&alter);
    text_printf(out, "RENAME TABLE %s TO ", name);
    sql_put_name(out, whole->name);
    text_put(out, ";\n");
}

bool import_put_statements(struct text *before, struct text *after, const struct table *table,
                           uint64_t first, struct error *err)
{
    const struct definition *whole = &table->definition;
    bool is_partitioned = table->parts[0].partition;
    struct staging_name name =
        staging_name(table, first + (is_partitioned ? table->part_count : 0));
    text_char(after, '\n');
    if (is_partitioned) {
        struct definition renamed = *whole;
        renamed.name = name.text;
        create_put_table(after, &renamed);
        text_put(after, ";\n");
    }
    for (uint32_t i = 0; i < table->part_count; i++) {
        struct staging staging = {whole, &table->parts[i].stored, staging_name(table, first + i),
                                  .is_partition = is_partitioned};
        if (!study(&staging, err) || !put_bare_table(before, &staging, err))
            return false;
        put_import(after, &staging);
        if (is_partitioned)
            put_exchange(after, name.text, table->parts[i].partition, staging.name.text);
    }
    put_completion(after, whole, name.text);
    return text_ok(before, err) && text_ok(after, err);
}
