/* A definition from MySQL 8's description of a table. Members that end in "_utf8" are mostly for
 * display, and are escaped or lossy; the server itself goes by the others. */
#include <inttypes.h>
#include <openssl/evp.h>

#include "support/path.h"
#include "tables/definition/formats.h"
#include "tables/definition/sdi_reading.h"
#include "tables/definition/sql_text.h"

enum hiding { SHOWN = 1, HIDDEN_BY_ENGINE, HIDDEN_BY_SERVER, HIDDEN_BY_USER };
enum { NOT_IN_TABLE = UINT32_MAX };

struct sdi_reading {
    struct builder builder;
    const json_t *description;
    uint32_t *numbers; /* of our columns, by position in the description */
    size_t listed_count;
};

/* Members */

const char *sdi_name(struct builder *builder, const json_t *object, const char *key)
{
    return build_name(builder, sdi_text(object, key),
                      json_string_length(json_object_get(object, key)));
}

const char *sdi_sql(struct builder *builder, const json_t *object, const char *key)
{
    return build_sql(builder, sdi_text(object, key),
                     json_string_length(json_object_get(object, key)));
}

void sdi_put_string(struct text *out, const char *before, const json_t *object, const char *key)
{
    size_t size = json_string_length(json_object_get(object, key));
    if (size) {
        text_put(out, before);
        sql_put_string(out, sdi_text(object, key), size);
    }
}

static const char *read_comment(struct builder *builder, const json_t *object)
{
    struct text sql = {0};
    sdi_put_string(&sql, "", object, "comment");
    return build_keep(builder, &sql);
}

static void put_engine_attributes(struct text *out, const json_t *object)
{
    sdi_put_string(out, " ENGINE_ATTRIBUTE=", object, "engine_attribute");
    sdi_put_string(out, " SECONDARY_ENGINE_ATTRIBUTE=", object, "secondary_engine_attribute");
}

static struct column_item read_base64(struct builder *builder, const json_t *object,
                                      const char *key)
{
    const char *text = sdi_text(object, key);
    size_t length = strlen(text);
    uint8_t *bytes = build_array(builder, length + 3, 1);
    EVP_ENCODE_CTX *decoder = bytes ? EVP_ENCODE_CTX_new() : NULL;
    int size = 0, last = 0;
    if (!decoder) {
        build_fail(builder, CODE_NO_MEMORY, "out of memory");
        return (struct column_item){(const uint8_t *)"", 0};
    }
    EVP_DecodeInit(decoder);
    if (length > DEFINITION_FILE_MAX ||
        EVP_DecodeUpdate(decoder, bytes, &size, (const uint8_t *)text, (int)length) < 0 ||
        EVP_DecodeFinal(decoder, bytes + size, &last) < 0) {
        build_damaged(builder, "its %s is not base64", key);
        size = last = 0;
    }
    EVP_ENCODE_CTX_free(decoder);
    return (struct column_item){bytes, (uint32_t)(size + last)};
}

static uint32_t small_number(const json_t *object, const char *key)
{
    return (uint32_t)min_u64(sdi_number(object, key), UINT32_MAX);
}

/* Columns */

/* The dictionary counts the server's types without their gaps. 0 for one that is not known. */
static enum column_type type_of(uint32_t number)
{
    enum { LAST_LOW = 20, LAST_HIGH = 30, JSON, VECTOR };
    if (number == JSON || number == VECTOR)
        return number == JSON ? COLUMN_JSON : COLUMN_VECTOR;
    if (number == 0 || number > LAST_HIGH)
        return 0;
    return number <= LAST_LOW ? number - 1 : number - LAST_HIGH + COLUMN_GEOMETRY;
}

static void read_type(struct builder *builder, struct column *column, const json_t *from)
{
    column->type = type_of(small_number(from, "type"));
    bool has_items = column->type == COLUMN_ENUM || column->type == COLUMN_SET;
    bool has_digits = column->type == COLUMN_DECIMAL || column->type == COLUMN_BIT;
    column->length = small_number(from, has_digits ? "numeric_precision" : "char_length");
    column->decimals =
        small_number(from, column_is_time(column) ? "datetime_precision" : "numeric_scale");
    column->is_unsigned = column_is_number(column) ? sdi_flag(from, "is_unsigned")
                                                   : column_type_is_unsigned(column->type);
    column->states_collation = sdi_flag(from, "is_explicit_collation");
    build_collation(builder, column,
                    has_items || column_is_string(column) ? small_number(from, "collation_id")
                                                          : COLLATION_BINARY);
    const json_t *elements = has_items ? json_object_get(from, "elements") : NULL;
    struct column_item *items = build_array(builder, json_array_size(elements), sizeof *items);
    for (column->items = items; items && column->item_count < json_array_size(elements);
         column->item_count++)
        items[column->item_count] =
            read_base64(builder, json_array_get(elements, column->item_count), "name");
    if (!builder->failed)
        build_column_shape(builder, column);

    struct text sql = {0};
    if (has_items && !builder->failed)
        build_put_items(&sql, column);
    else
        text_put(&sql, sdi_sql(builder, from, "column_type_utf8"));
    column->type_sql = build_keep(builder, &sql);
}

static void read_default(struct builder *builder, struct column *column, const json_t *from)
{
    const char *option = sdi_text(from, "default_option");
    bool is_long = column_is_blob(column) || column->type == COLUMN_GEOMETRY ||
                   column->type == COLUMN_JSON || column->type == COLUMN_VECTOR;
    if (*option) {
        struct text sql = {0};
        text_printf(&sql, starts_with(option, "CURRENT_TIMESTAMP") ? "%s" : "(%s)",
                    sdi_sql(builder, from, "default_option"));
        column->default_sql = build_keep(builder, &sql);
    }
    if (is_long || column->expression || sdi_flag(from, "default_value_null") || builder->failed)
        return;
    struct column_item row = read_base64(builder, from, "default_value");
    bool is_value = !*option && !column->auto_increment && !sdi_flag(from, "has_no_default");
    if (is_value || row.size)
        build_default(builder, column, row.bytes, row.size, is_value);
}

static const char *read_attributes(struct builder *builder, const json_t *from)
{
    struct text sql = {0};
    if (*sdi_text(from, "update_option"))
        text_printf(&sql, " ON UPDATE %s", sdi_sql(builder, from, "update_option"));
    if (json_is_false(json_object_get(from, "srs_id_null")))
        text_printf(&sql, " SRID %" PRIu64, sdi_number(from, "srs_id"));
    uint64_t storage = sdi_option_number(from, "storage");
    if (storage)
        text_put(&sql, storage == 1 ? " STORAGE DISK" : " STORAGE MEMORY");
    uint64_t format = sdi_option_number(from, "column_format");
    if (format >= COLUMN_FORMAT_PERCONA)
        build_unknown(builder, "Percona Server's compressed columns are not read");
    if (format)
        text_put(&sql, format == 1 ? " COLUMN_FORMAT FIXED" : " COLUMN_FORMAT DYNAMIC");
    if (sdi_option_number(from, "not_secondary"))
        text_put(&sql, " NOT SECONDARY");
    put_engine_attributes(&sql, from);
    return build_keep(builder, &sql);
}

static void read_column(struct builder *builder, struct column *column, const json_t *from)
{
    uint64_t hiding = sdi_number(from, "hidden");
    builder->column = column->name = sdi_name(builder, from, "name");
    column->nullable = sdi_flag(from, "is_nullable");
    column->auto_increment = sdi_flag(from, "is_auto_increment");
    if (hiding != SHOWN)
        column->visibility = hiding == HIDDEN_BY_USER ? COLUMN_INVISIBLE : COLUMN_IMPLICIT;
    if (*sdi_text(from, "generation_expression")) {
        column->expression = sdi_sql(builder, from, "generation_expression");
        column->generation = sdi_flag(from, "is_virtual") ? GENERATED_VIRTUAL : GENERATED_STORED;
    }
    if (hiding < SHOWN || hiding > HIDDEN_BY_USER ||
        (hiding == HIDDEN_BY_SERVER && column->generation != GENERATED_VIRTUAL))
        build_unknown(builder, "it is hidden in a way that is not known");
    read_type(builder, column, from);
    read_default(builder, column, from);
    column->attributes = read_attributes(builder, from);
    column->comment = read_comment(builder, from);
    builder->column = NULL;
}

static void read_columns(struct sdi_reading *sdi)
{
    struct builder *builder = &sdi->builder;
    struct definition *table = builder->table;
    const json_t *columns = json_object_get(sdi->description, "columns");
    sdi->listed_count = json_array_size(columns);
    if (sdi->listed_count > COLUMNS_MAX) {
        build_damaged(builder, "it has more columns than a table can have");
        return;
    }
    sdi->numbers = build_array(builder, sdi->listed_count, sizeof *sdi->numbers);
    table->columns = build_array(builder, sdi->listed_count, sizeof *table->columns);
    for (size_t i = 0; i < sdi->listed_count && !builder->failed; i++) {
        const json_t *from = json_array_get(columns, i);
        bool is_ours = sdi_number(from, "hidden") != HIDDEN_BY_ENGINE;
        sdi->numbers[i] = is_ours ? table->column_count : NOT_IN_TABLE;
        if (is_ours)
            read_column(builder, &table->columns[table->column_count++], from);
    }
    if (!table->column_count)
        build_damaged(builder, "it defines no column");
}

/* The column that an element of a key names. */
static uint32_t column_of(struct sdi_reading *sdi, const json_t *element)
{
    uint64_t position = sdi_number(element, "column_opx");
    if (position < sdi->listed_count && sdi->numbers[position] != NOT_IN_TABLE)
        return sdi->numbers[position];
    build_damaged(&sdi->builder, "a key is on a column that it lacks");
    return 0;
}

/* Keys and constraints */

static const char *read_key_options(struct builder *builder, const json_t *from)
{
    enum { BTREE = 2, HASH = 4 };
    struct text sql = {0};
    uint64_t algorithm =
        sdi_flag(from, "is_algorithm_explicit") ? sdi_number(from, "algorithm") : 0;
    if (algorithm == BTREE || algorithm == HASH)
        text_put(&sql, algorithm == BTREE ? " USING BTREE" : " USING HASH");
    build_option(&sql, "KEY_BLOCK_SIZE", sdi_option_number(from, "block_size"));
    struct record_field parser = sdi_option(from, "parser_name");
    if (parser.size)
        text_printf(&sql, " WITH PARSER `%s`", build_word(builder, parser.bytes, parser.size));
    sdi_put_string(&sql, " COMMENT ", from, "comment");
    if (!sdi_flag(from, "is_visible"))
        text_put(&sql, " INVISIBLE");
    put_engine_attributes(&sql, from);
    return build_keep(builder, &sql);
}

static void read_key(struct sdi_reading *sdi, struct key_definition *key, const json_t *from)
{
    enum { DESCENDING = 3 };
    struct builder *builder = &sdi->builder;
    uint64_t type = sdi_number(from, "type");
    if (type == 0 || type - 1 > KEY_SPATIAL)
        build_unknown(builder, "indexes of type %" PRIu64 " are not known", type);
    else
        key->kind = (enum key_kind)(type - 1);
    key->name = sdi_name(builder, from, "name");
    key->options = read_key_options(builder, from);

    const json_t *elements = json_object_get(from, "elements");
    struct key_part *parts = build_array(builder, json_array_size(elements), sizeof *parts);
    for (size_t i = 0; parts && i < json_array_size(elements); i++) {
        const json_t *element = json_array_get(elements, i);
        if (sdi_flag(element, "hidden"))
            continue;
        struct key_part *part = &parts[key->part_count++];
        part->column = column_of(sdi, element);
        const struct column *column = &builder->table->columns[part->column];
        if (column->visibility != COLUMN_IMPLICIT)
            part->prefix = build_prefix(column, key->kind, small_number(element, "length"));
        part->descending = sdi_number(element, "order") == DESCENDING;
    }
    key->parts = parts;
}

static void put_rule(struct builder *builder, struct text *out, const char *event, uint64_t rule)
{
    enum { NO_ACTION = 1 };
    static const char *const rules[] = {"", "", "RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT"};
    if (rule == 0 || rule >= COUNT_OF(rules))
        build_unknown(builder, "rule %" PRIu64 " of foreign keys is not known", rule);
    else if (rule != NO_ACTION)
        text_printf(out, " ON %s %s", event, rules[rule]);
}

static struct constraint read_foreign_key(struct sdi_reading *sdi, const json_t *from)
{
    struct builder *builder = &sdi->builder;
    const json_t *elements = json_object_get(from, "elements");
    struct text sql = {0};
    text_put(&sql, "FOREIGN KEY (");
    for (size_t i = 0; i < json_array_size(elements); i++) {
        text_put(&sql, i ? ", " : "");
        sql_put_name(&sql,
                     builder->table->columns[column_of(sdi, json_array_get(elements, i))].name);
    }
    text_put(&sql, ") REFERENCES ");
    const char *database = sdi_name(builder, from, "referenced_table_schema_name");
    if (!same_text(database, sdi_text(sdi->description, "schema_ref"))) {
        sql_put_name(&sql, database);
        text_char(&sql, '.');
    }
    sql_put_name(&sql, sdi_name(builder, from, "referenced_table_name"));
    text_put(&sql, " (");
    for (size_t i = 0; i < json_array_size(elements); i++) {
        text_put(&sql, i ? ", " : "");
        sql_put_name(&sql,
                     sdi_name(builder, json_array_get(elements, i), "referenced_column_name"));
    }
    text_char(&sql, ')');
    put_rule(builder, &sql, "DELETE", sdi_number(from, "delete_rule"));
    put_rule(builder, &sql, "UPDATE", sdi_number(from, "update_rule"));
    return (struct constraint){sdi_name(builder, from, "name"), build_keep(builder, &sql)};
}

static struct constraint read_check(struct builder *builder, const json_t *from)
{
    enum { NOT_ENFORCED = 1 };
    struct column_item clause = read_base64(builder, from, "check_clause");
    struct text sql = {0};
    text_printf(&sql, "CHECK (%s)%s", build_sql(builder, clause.bytes, clause.size),
                sdi_number(from, "state") == NOT_ENFORCED ? " NOT ENFORCED" : "");
    return (struct constraint){sdi_name(builder, from, "name"), build_keep(builder, &sql)};
}

static void read_keys_and_constraints(struct sdi_reading *sdi)
{
    struct builder *builder = &sdi->builder;
    struct definition *table = builder->table;
    const json_t *list = json_object_get(sdi->description, "indexes");
    table->keys = build_array(builder, json_array_size(list), sizeof *table->keys);
    for (size_t i = 0; i < json_array_size(list) && !builder->failed; i++)
        if (!sdi_flag(json_array_get(list, i), "hidden"))
            read_key(sdi, &table->keys[table->key_count++], json_array_get(list, i));

    list = json_object_get(sdi->description, "foreign_keys");
    table->foreign_keys = build_array(builder, json_array_size(list), sizeof *table->foreign_keys);
    for (size_t i = 0; i < json_array_size(list) && !builder->failed; i++)
        table->foreign_keys[table->foreign_key_count++] =
            read_foreign_key(sdi, json_array_get(list, i));

    list = json_object_get(sdi->description, "check_constraints");
    table->checks = build_array(builder, json_array_size(list), sizeof *table->checks);
    for (size_t i = 0; i < json_array_size(list) && !builder->failed; i++)
        table->checks[table->check_count++] = read_check(builder, json_array_get(list, i));
}

/* The table */

static void read_options(struct builder *builder, const json_t *from)
{
    static const struct {
        const char *key;
        const char *name;
        bool zero_counts;
        bool is_flag; /* it is stored as the bit that it has in a .frm */
    } numbers[] = {
        {"min_rows", "MIN_ROWS", false, false},
        {"max_rows", "MAX_ROWS", false, false},
        {"avg_row_length", "AVG_ROW_LENGTH", false, false},
        {"pack_keys", "PACK_KEYS", true, true},
        {"stats_persistent", "STATS_PERSISTENT", true, true},
        {"stats_sample_pages", "STATS_SAMPLE_PAGES", false, false},
        {"checksum", "CHECKSUM", false, true},
        {"delay_key_write", "DELAY_KEY_WRITE", false, true},
    };
    struct definition *table = builder->table;
    struct text sql = {0};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uint64_t number = sdi_option_number(from, numbers[i].key);
        if (number || (numbers[i].zero_counts && sdi_option(from, numbers[i].key).size))
            text_printf(&sql, " %s=%" PRIu64, numbers[i].name,
                        numbers[i].is_flag ? number != 0 : number);
    }
    uint64_t recalculation = sdi_option_number(from, "stats_auto_recalc");
    if (recalculation)
        text_printf(&sql, " STATS_AUTO_RECALC=%d", recalculation == 1);
    put_engine_attributes(&sql, from);
    table->options = build_keep(builder, &sql);

    if (sdi_option_number(from, "explicit_tablespace")) {
        const char *name = sdi_text(from, "tablespace_ref");
        build_put_tablespace(&sql, !*name || strchr(name, '/') ? "innodb_file_per_table" : name);
    }
    struct record_field value = sdi_option(from, "compress");
    if (value.size)
        text_printf(&sql, " COMPRESSION='%s'", build_word(builder, value.bytes, value.size));
    value = sdi_option(from, "encrypt_type");
    if (value.size && (value.bytes[0] | 32) != 'n')
        text_printf(&sql, " ENCRYPTION='%s'", build_word(builder, value.bytes, value.size));
    table->engine_options = build_keep(builder, &sql);

    table->packed_rows = sdi_option_number(from, "pack_record");
    table->key_block_size = (uint16_t)sdi_option_number(from, "key_block_size");
    uint64_t format = sdi_option_number(from, "row_type");
    if (format > ROW_FORMAT_COMPACT)
        build_unknown(builder, "row format %" PRIu64 " is not known", format);
    else
        table->row_format = (enum row_format)format;
}

bool definition_from_sdi(struct definition *table, const json_t *description, struct error *err)
{
    *table = (struct definition){.for_mysql = true};
    struct sdi_reading sdi = {.builder = {.table = table, .err = err}, .description = description};
    struct builder *builder = &sdi.builder;
    table->name = sdi_name(builder, description, "name");
    const char *engine = sdi_text(description, "engine");
    table->engine = build_word(builder, engine, strlen(engine));
    table->server_version = small_number(description, "mysql_version_id");
    table->comment = read_comment(builder, description);
    build_collation(builder, NULL, small_number(description, "collation_id"));
    uint64_t counter;
    if (sdi_private_number(description, "autoinc", &counter))
        table->auto_increment = min_u64(counter, UINT64_MAX - 1) + 1;
    read_options(builder, description);
    read_columns(&sdi);
    read_keys_and_constraints(&sdi);
    sdi_read_partitions(builder, description);
    return !builder->failed;
}
