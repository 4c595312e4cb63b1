#include "tables/fresh/shape.h"

#include "tables/rows/source.h"

enum { TABLE_SHARED_SPACE = 0x80 }; /* MySQL's; MariaDB has no general tablespaces */
enum { SERVER_TYPE_BIGINT = 8 };

/* InnoDB adds this column for a FULLTEXT index. One that a user declared is a BIGINT. */
static bool has_hidden_document_id(const struct stored_table *table)
{
    const struct stored_column *last = &table->columns[table->column_count - 1];
    return same_text(last->name, "FTS_DOC_ID") && last->length == sizeof(uint64_t) &&
           (last->prtype & PRTYPE_SERVER_TYPE) != SERVER_TYPE_BIGINT;
}

bool table_is_of_mysql_5(const struct stored_table *table)
{
    return !table->description && !view_last(table->source->view)->producer.has_mariadb_sql;
}

bool table_crashes_import(const struct stored_table *table)
{
    return !(table->flags & TABLE_COMPACT) && table_is_of_mysql_5(table);
}

bool table_has_index(const struct stored_table *table, uint32_t type)
{
    for (uint32_t i = 0; i < table->index_count; i++)
        if (table->indexes[i].type & type)
            return true;
    return false;
}

static void add_field(struct table_shape *shape, uint32_t source)
{
    const struct stored_index *from = &shape->table->indexes[0];
    uint32_t field = shape->clustered.field_count++;
    shape->fields[field] = from->fields[source];
    shape->sources[field] = (uint16_t)source;
    put_be16(shape->codes + (size_t)field * FIELD_CODE_SIZE, layout_code(&from->layout, source));
}

/* The key and the system columns, then each column that is not yet there in full. */
static bool lay_out_clustered(struct table_shape *shape, struct error *err)
{
    const struct stored_index *from = &shape->table->indexes[0];
    struct stored_index *index = &shape->clustered;
    uint32_t head = from->key_count + 2;
    *index = *from;
    if (table_lacks_key(shape->table))
        index->name = "GEN_CLUST_INDEX"; /* MySQL 8's description calls it PRIMARY */
    index->fields = shape->fields;
    index->field_count = 0;
    for (uint32_t i = 0; i < head; i++)
        add_field(shape, i);
    for (uint32_t number = 0; number < shape->column_count; number++) {
        const struct stored_column *column = &shape->table->columns[number];
        uint32_t i = 0;
        while (i < from->field_count &&
               (from->fields[i].column != column || from->fields[i].prefix))
            i++;
        if (i == from->field_count)
            return error_set(err, CODE_DICTIONARY_DAMAGED, "no field holds the column %s",
                             column->name);
        if (i >= head)
            add_field(shape, i);
    }
    index->layout =
        (struct rec_layout){shape->codes, index->field_count, index->field_count,
                            .key_count = from->key_count, .redundant = from->layout.redundant};
    return true;
}

static bool list_indexes(struct table_shape *shape, struct error *err)
{
    const struct stored_table *table = shape->table;
    shape->indexes[shape->index_count++] = &shape->clustered;
    for (uint32_t i = 1; i < table->index_count && shape->scope == SHAPE_WHOLE; i++) {
        const struct stored_index *index = &table->indexes[i];
        if (shape->index_count == FRESH_INDEXES_MAX)
            return error_set(err, CODE_LIMIT, "it has more indexes than any server allows");
        if (!index->field_count ||
            index->fields[0].column != table->columns + shape->column_count ||
            shape->column_count == table->column_count)
            shape->indexes[shape->index_count++] = index;
    }
    return true;
}

struct table_shape *table_shape_new(const struct stored_table *table, enum shape_scope scope,
                                    struct error *err)
{
    struct table_shape *shape = calloc(1, sizeof *shape);
    if (!shape) {
        (void)error_no_memory(err);
        return NULL;
    }
    shape->table = table;
    shape->scope = scope;
    shape->flags = table->flags;
    if (scope == SHAPE_BARE)
        shape->flags &= TABLE_COMPACT | TABLE_ZIP_SIZE | TABLE_ATOMIC_BLOBS;
    else if (table->space->format.shared)
        shape->flags &= ~(uint32_t)TABLE_SHARED_SPACE;
    shape->column_count = table->column_count;
    if (table->column_count && has_hidden_document_id(table) &&
        (scope == SHAPE_BARE || !table_has_index(table, INDEX_FULLTEXT)))
        shape->column_count--;
    if (lay_out_clustered(shape, err) && list_indexes(shape, err))
        return shape;
    free(shape);
    return NULL;
}
