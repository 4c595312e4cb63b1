/* MySQL 8 keeps no PARTITION BY clause, only its parts. */
#include <inttypes.h>

#include "tables/definition/sdi_reading.h"
#include "tables/definition/sql_text.h"

enum method { METHOD_RANGE = 7, METHOD_LIST, METHOD_RANGE_COLUMNS, METHOD_LIST_COLUMNS };

/* How the partitions came to be. */
enum origin { ORIGIN_LISTED = 1, ORIGIN_DEFAULT, ORIGIN_COUNTED };

static void put_method(struct builder *builder, struct text *out, const json_t *table,
                       const char *type_key, const char *expression_key)
{
    static const char *const methods[] = {
        NULL,
        "HASH",
        "KEY ALGORITHM=1",
        "KEY",
        "LINEAR HASH",
        "LINEAR KEY ALGORITHM=1",
        "LINEAR KEY",
        "RANGE",
        "LIST",
        "RANGE COLUMNS",
        "LIST COLUMNS",
    };
    uint64_t method = sdi_number(table, type_key);
    if (method == 0 || method >= COUNT_OF(methods)) {
        build_unknown(builder, "partitioning of type %" PRIu64 " is not known", method);
        return;
    }
    /* A list of columns is SQL only in the member that is for display. */
    bool has_columns = method > METHOD_LIST || strstr(methods[method], "KEY");
    const char *key =
        arena_printf(&builder->table->arena, "%s%s", expression_key, has_columns ? "_utf8" : "");
    out->failed |= !key;
    text_printf(out, "%s (%s)", methods[method],
                key && *sdi_text(table, key) ? sdi_sql(builder, table, key) : "");
}

/* They come by tuple, and within a tuple by column. */
static void put_values(struct builder *builder, struct text *out, const json_t *partition,
                       uint64_t method)
{
    const json_t *values = json_object_get(partition, "values");
    size_t count = json_array_size(values);
    bool is_list = method == METHOD_LIST || method == METHOD_LIST_COLUMNS;
    bool in_tuples = is_list && sdi_number(json_array_get(values, count - 1), "column_num") > 0;
    text_put(out, is_list ? " VALUES IN (" : " VALUES LESS THAN (");
    text_put(out, in_tuples ? "(" : "");
    for (size_t i = 0; i < count; i++) {
        const json_t *value = json_array_get(values, i);
        if (i)
            text_put(out, in_tuples && sdi_number(value, "column_num") == 0 ? "),(" : ",");
        if (sdi_flag(value, "max_value"))
            text_put(out, "MAXVALUE");
        else
            text_put(out, sdi_flag(value, "null_value") ? "NULL"
                                                        : sdi_sql(builder, value, "value_utf8"));
    }
    text_put(out, in_tuples ? "))" : ")");
}

static void put_options(struct text *out, const json_t *partition)
{
    build_option(out, "MAX_ROWS", sdi_option_number(partition, "max_rows"));
    build_option(out, "MIN_ROWS", sdi_option_number(partition, "min_rows"));
    sdi_put_string(out, " COMMENT=", partition, "comment");
}

static void put_partition(struct builder *builder, struct text *out, const json_t *table,
                          const json_t *partition)
{
    uint64_t method = sdi_number(table, "partition_type");
    text_put(out, "PARTITION ");
    sql_put_name(out, sdi_name(builder, partition, "name"));
    if (method >= METHOD_RANGE)
        put_values(builder, out, partition, method);
    put_options(out, partition);
    const json_t *inner = json_object_get(partition, "subpartitions");
    if (!json_array_size(inner) || sdi_number(table, "default_subpartitioning") != ORIGIN_LISTED)
        return;
    for (size_t i = 0; i < json_array_size(inner); i++) {
        text_put(out, i ? ",\n  SUBPARTITION " : "\n (SUBPARTITION ");
        sql_put_name(out, sdi_name(builder, json_array_get(inner, i), "name"));
        put_options(out, json_array_get(inner, i));
    }
    text_char(out, ')');
}

static void list_partitions(struct builder *builder, const json_t *partitions, size_t each)
{
    struct definition *table = builder->table;
    size_t count = json_array_size(partitions) * (each ? each : 1);
    if (count == 0 || count > PARTITIONS_MAX) {
        build_damaged(builder, "it lists %zu partitions", count);
        return;
    }
    table->partitions = build_array(builder, count, sizeof *table->partitions);
    for (size_t i = 0; i < count && !builder->failed; i++) {
        const json_t *outer = json_array_get(partitions, each ? i / each : i);
        struct partition *partition = &table->partitions[table->partition_count++];
        partition->name = sdi_name(builder, outer, "name");
        if (each) {
            partition->parent = partition->name;
            partition->name = sdi_name(
                builder, json_array_get(json_object_get(outer, "subpartitions"), i % each), "name");
        }
    }
}

void sdi_read_partitions(struct builder *builder, const json_t *description)
{
    const json_t *partitions = json_object_get(description, "partitions");
    if (!sdi_number(description, "partition_type") && !json_array_size(partitions))
        return;
    size_t each = json_array_size(json_object_get(json_array_get(partitions, 0), "subpartitions"));
    list_partitions(builder, partitions, each);

    struct text sql = {0};
    text_put(&sql, " PARTITION BY ");
    put_method(builder, &sql, description, "partition_type", "partition_expression");
    uint64_t origin = sdi_number(description, "default_partitioning");
    if (origin == ORIGIN_COUNTED || (origin != ORIGIN_LISTED && json_array_size(partitions) > 1))
        text_printf(&sql, "\nPARTITIONS %zu", json_array_size(partitions));
    if (each) {
        text_put(&sql, "\nSUBPARTITION BY ");
        put_method(builder, &sql, description, "subpartition_type", "subpartition_expression");
        uint64_t inner = sdi_number(description, "default_subpartitioning");
        if (inner == ORIGIN_COUNTED || (inner != ORIGIN_LISTED && each > 1))
            text_printf(&sql, "\nSUBPARTITIONS %zu", each);
    }
    for (size_t i = 0; origin == ORIGIN_LISTED && i < json_array_size(partitions); i++) {
        text_put(&sql, i ? ",\n " : "\n(");
        put_partition(builder, &sql, description, json_array_get(partitions, i));
    }
    text_put(&sql, origin == ORIGIN_LISTED ? ")" : "");
    builder->table->partitioning = build_keep(builder, &sql);
}
