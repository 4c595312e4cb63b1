/* From the columns and the declared keys of a table to the fields of its records. */
#include "tables/definition/charset.h"
#include "tables/rows/building.h"

enum { FIXED_SIZE_MAX = 768, SHORT_SIZE_MAX = 255, ROW_ID_SIZE = 6 };

static const struct stored_column system_columns[] = {
    {"DB_ROW_ID", STORED_SYSTEM, SYSTEM_ROW_ID, MTYPE_SYS, PRTYPE_NOT_NULL | SYSTEM_ROW_ID,
     ROW_ID_SIZE, 0, 0},
    {"DB_TRX_ID", STORED_SYSTEM, SYSTEM_TRANSACTION, MTYPE_SYS,
     PRTYPE_NOT_NULL | SYSTEM_TRANSACTION, TRANSACTION_ID_SIZE, 0, 0},
    {"DB_ROLL_PTR", STORED_SYSTEM, SYSTEM_ROLL_POINTER, MTYPE_SYS,
     PRTYPE_NOT_NULL | SYSTEM_ROLL_POINTER, ROLL_POINTER_SIZE, 0, 0},
};

void *table_alloc(struct stored_table *table, size_t count, size_t size, struct error *err)
{
    void *room = arena_alloc(&table->arena, (count + 1) * size);
    if (!room)
        error_no_memory(err);
    return room;
}

bool column_find_charset(struct stored_column *column, struct error *err)
{
    uint32_t type = column->mtype;
    unsigned collation = stored_collation(column);
    if (!type || type > MTYPE_GEOMETRY || type == MTYPE_SYS || type == MTYPE_SYS - 1)
        return error_set(err, CODE_UNSUPPORTED, "column %s has the unknown type %u", column->name,
                         type);
    bool is_string = type <= MTYPE_BLOB || type == MTYPE_VARMYSQL || type == MTYPE_MYSQL;
    if (!is_string || !collation)
        return true;
    const struct charset *charset = collation_charset(collation);
    if (!charset)
        return error_set(err, CODE_UNSUPPORTED, "column %s has the unknown collation %u",
                         column->name, collation);
    column->shortest = charset->shortest;
    column->longest = charset->longest;
    return true;
}

void field_find_size(const struct stored_table *table, struct index_field *field)
{
    const struct stored_column *column = field->column;
    uint32_t type = column->mtype;
    bool fixed = type == MTYPE_MYSQL
                     ? !(table->flags & TABLE_COMPACT) || column->shortest == column->longest
                     : type == MTYPE_CHAR || type == MTYPE_FIXBINARY ||
                           (type >= MTYPE_INT && type <= MTYPE_DOUBLE);
    uint32_t size =
        field->prefix && field->prefix < column->length ? field->prefix : column->length;
    field->fixed_size = fixed && size <= FIXED_SIZE_MAX ? size : 0;
    field->absent = (struct stored_value){.bytes = (const uint8_t *)"", .null = true};
}

static unsigned field_code(const struct index_field *field)
{
    const struct stored_column *column = field->column;
    bool is_long = column->length > SHORT_SIZE_MAX || column->mtype == MTYPE_BLOB ||
                   column->mtype == MTYPE_GEOMETRY;
    return (column->prtype & PRTYPE_NOT_NULL ? FIELD_NOT_NULL : 0) |
           (field->fixed_size ? field->fixed_size
            : is_long         ? FIELD_LONG
                              : FIELD_SHORT);
}

bool index_lay_out(struct stored_table *table, struct stored_index *index, uint32_t core_count,
                   struct error *err)
{
    if (index->field_count > REC_FIELDS_MAX || core_count > index->field_count)
        return schema_damaged("an index has too many fields", err);
    uint8_t *codes = table_alloc(table, index->field_count, FIELD_CODE_SIZE, err);
    struct field_life *lives = table_alloc(table, index->field_count, sizeof *lives, err);
    if (!codes || !lives)
        return false;
    bool has_versions = false;
    for (size_t i = 0; i < index->field_count; i++) {
        const struct index_field *field = &index->fields[i];
        put_be16(codes + i * FIELD_CODE_SIZE, field_code(field));
        lives[i] = (struct field_life){field->added, field->dropped};
        has_versions |= field->added || field->dropped;
    }
    index->layout = (struct rec_layout){
        .codes = codes,
        .redundant = !(table->flags & TABLE_COMPACT),
        .count = index->field_count,
        .core_count = core_count,
        .key_count = index->key_count,
        .by_info_bits = table->description,
        .lives = has_versions ? lives : NULL,
    };
    return true;
}

static bool has_whole(const struct stored_index *index, uint32_t among,
                      const struct stored_column *column)
{
    for (uint32_t i = 0; i < among; i++)
        if (index->fields[i].column == column && !index->fields[i].prefix)
            return true;
    return false;
}

static void append(struct stored_index *index, const struct stored_column *column)
{
    index->fields[index->field_count++] = (struct index_field){.column = column};
}

static void complete_clustered(const struct stored_table *table, struct stored_index *index)
{
    if (!index->declared_count)
        append(index, &system_columns[SYSTEM_ROW_ID]);
    index->key_count = index->field_count;
    append(index, &system_columns[SYSTEM_TRANSACTION]);
    append(index, &system_columns[SYSTEM_ROLL_POINTER]);
    for (uint32_t i = 0; i < table->column_count; i++)
        if (!has_whole(index, index->key_count, &table->columns[i]))
            append(index, &table->columns[i]);
}

/* A spatial index has a bounding box in place of its column, and orders by that alone. */
static void complete_secondary(const struct stored_index *clustered, struct stored_index *index)
{
    bool spatial = index->type & INDEX_SPATIAL;
    for (uint32_t i = 0; !(index->type & INDEX_FULLTEXT) && i < clustered->key_count; i++)
        if (spatial || !has_whole(index, index->declared_count, clustered->fields[i].column))
            index->fields[index->field_count++] = clustered->fields[i];
    index->key_count = spatial ? 1 : index->field_count;
}

bool table_complete_indexes(struct stored_table *table, struct error *err)
{
    const struct stored_index *clustered = table->indexes;
    if (!table->index_count)
        return schema_damaged("it has no index", err);
    for (struct stored_index *index = table->indexes; index < clustered + table->index_count;
         index++) {
        bool first = index == clustered;
        if (first != !!(index->type & INDEX_CLUSTERED) || (!first && !index->declared_count) ||
            (first && index->type & (INDEX_FULLTEXT | INDEX_SPATIAL)))
            return schema_damaged("its indexes are not of the right kinds", err);
        size_t more = first ? table->column_count + COUNT_OF(system_columns) : clustered->key_count;
        struct index_field *fields =
            table_alloc(table, index->declared_count + more, sizeof *fields, err);
        if (!fields)
            return false;
        index->fields = memcpy(fields, index->fields, index->declared_count * sizeof *fields);
        index->field_count = index->declared_count;
        if (first)
            complete_clustered(table, index);
        else
            complete_secondary(clustered, index);
        for (uint32_t i = 0; i < index->field_count; i++)
            field_find_size(table, &fields[i]);
        if (!index_lay_out(table, index, index->field_count, err))
            return false;
    }
    return true;
}
