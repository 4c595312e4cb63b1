/* MySQL 8 stores only the server's description of a table. This works out InnoDB's from it. */
#include <ctype.h>

#include "support/path.h"
#include "tables/definition/charset.h"
#include "tables/rows/building.h"
#include "tables/rows/sdi_members.h"

enum column_type {
    TYPE_TINY = 2,
    TYPE_SHORT,
    TYPE_LONG,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_LONGLONG = 9,
    TYPE_INT24,
    TYPE_YEAR = 14,
    TYPE_DATE,
    TYPE_VARCHAR,
    TYPE_BIT,
    TYPE_TIMESTAMP,
    TYPE_DATETIME,
    TYPE_TIME,
    TYPE_DECIMAL,
    TYPE_ENUM,
    TYPE_SET,
    TYPE_TINY_BLOB,
    TYPE_MEDIUM_BLOB,
    TYPE_LONG_BLOB,
    TYPE_BLOB,
    TYPE_CHAR = 29,
    TYPE_GEOMETRY,
    TYPE_JSON,
    TYPE_VECTOR,
};

enum row_format { ROWS_DYNAMIC = 2, ROWS_COMPRESSED, ROWS_REDUNDANT, ROWS_COMPACT };
enum key_type { KEY_PRIMARY = 1, KEY_UNIQUE, KEY_FULLTEXT = 4, KEY_SPATIAL };
enum { HIDDEN_BY_ENGINE = 2, ORDER_DESCENDING = 3, LATIN1_SWEDISH = 8, POSITION_MASK = 0x7FFF };

/* What InnoDB makes of a type. A size of 0 is worked out from the column. */
static const struct {
    uint8_t mtype;
    uint8_t server_type;
    uint8_t size;
} types[] = {
    [TYPE_TINY] = {MTYPE_INT, 1, 1},
    [TYPE_SHORT] = {MTYPE_INT, 2, 2},
    [TYPE_LONG] = {MTYPE_INT, 3, 4},
    [TYPE_FLOAT] = {MTYPE_FLOAT, 4, 4},
    [TYPE_DOUBLE] = {MTYPE_DOUBLE, 5, 8},
    [TYPE_LONGLONG] = {MTYPE_INT, 8, 8},
    [TYPE_INT24] = {MTYPE_INT, 9, 3},
    [TYPE_YEAR] = {MTYPE_INT, 13, 1},
    [TYPE_DATE] = {MTYPE_INT, 10, 3},
    [TYPE_VARCHAR] = {MTYPE_VARMYSQL, 15, 0},
    [TYPE_BIT] = {MTYPE_FIXBINARY, 16, 0},
    [TYPE_TIMESTAMP] = {MTYPE_FIXBINARY, 7, 4},
    [TYPE_DATETIME] = {MTYPE_FIXBINARY, 12, 5},
    [TYPE_TIME] = {MTYPE_FIXBINARY, 11, 3},
    [TYPE_DECIMAL] = {MTYPE_FIXBINARY, 246, 0},
    [TYPE_ENUM] = {MTYPE_INT, 254, 0},
    [TYPE_SET] = {MTYPE_INT, 254, 0},
    [TYPE_TINY_BLOB] = {MTYPE_BLOB, 252, 9},
    [TYPE_MEDIUM_BLOB] = {MTYPE_BLOB, 252, 11},
    [TYPE_LONG_BLOB] = {MTYPE_BLOB, 252, 12},
    [TYPE_BLOB] = {MTYPE_BLOB, 252, 10},
    [TYPE_CHAR] = {MTYPE_MYSQL, 254, 0},
    [TYPE_GEOMETRY] = {MTYPE_GEOMETRY, 255, 12},
    [TYPE_JSON] = {MTYPE_BLOB, 245, 12},
    [TYPE_VECTOR] = {MTYPE_BLOB, 242, 12},
};

struct conversion {
    struct stored_table *table;
    const json_t *columns;
    const struct stored_column **by_position; /* in the description; NULL for a system column */
};

/* Columns */

/* Nine digits take four bytes. */
static uint64_t decimal_size(uint64_t digits)
{
    return digits / 9 * 4 + (digits % 9 + 1) / 2;
}

static uint64_t column_size(const json_t *from, uint64_t type)
{
    uint64_t precision = sdi_number(from, "numeric_precision");
    uint64_t scale = min_u64(sdi_number(from, "numeric_scale"), precision);
    uint64_t items = json_array_size(json_object_get(from, "elements"));
    switch (type) {
    case TYPE_VARCHAR:
    case TYPE_CHAR:
        return sdi_number(from, "char_length");
    case TYPE_BIT:
        return (precision + 7) / 8;
    case TYPE_TIMESTAMP:
    case TYPE_DATETIME:
    case TYPE_TIME:
        return types[type].size + (sdi_number(from, "datetime_precision") + 1) / 2;
    case TYPE_DECIMAL:
        return decimal_size(precision - scale) + decimal_size(scale);
    case TYPE_ENUM:
        return items > UINT8_MAX ? 2 : 1;
    case TYPE_SET:
        return items > 32 ? 8 : (items + 7) / 8;
    default:
        return types[type].size;
    }
}

/* IMPORT compares these bits, odd as some are. */
static uint32_t precise_type(const json_t *from, uint64_t type, uint32_t collation)
{
    enum { UTF8MB4_BIN = 46, HIDDEN_DOCUMENT_ID = 3 };
    bool has_items = type == TYPE_ENUM || type == TYPE_SET;
    bool is_unsigned =
        sdi_flag(from, "is_unsigned") || has_items || type == TYPE_YEAR || type == TYPE_BIT;
    bool is_binary = (has_items ? sdi_number(from, "collation_id") : collation) == COLLATION_BINARY;
    bool is_document_id = sdi_number(from, "hidden") == HIDDEN_BY_ENGINE &&
                          same_text(sdi_text(from, "name"), "FTS_DOC_ID");
    if (type == TYPE_JSON)
        collation = UTF8MB4_BIN;
    else if (type >= TYPE_TIMESTAMP && type <= TYPE_DECIMAL)
        collation = LATIN1_SWEDISH;
    else if (types[type].mtype > MTYPE_BLOB && type != TYPE_VARCHAR && type != TYPE_CHAR)
        collation = 0;
    return (is_document_id ? HIDDEN_DOCUMENT_ID : types[type].server_type) |
           collation << PRTYPE_COLLATION_SHIFT |
           (sdi_flag(from, "is_nullable") ? 0 : PRTYPE_NOT_NULL) |
           (is_unsigned ? PRTYPE_UNSIGNED : 0) | (is_binary ? PRTYPE_BINARY : 0);
}

static bool convert_column(struct stored_table *table, const json_t *from,
                           struct stored_column *column, struct error *err)
{
    uint64_t type = sdi_number(from, "type");
    if (!(column->name = arena_strdup(&table->arena, sdi_text(from, "name"))))
        return error_no_memory(err);
    if (type >= COUNT_OF(types) || !types[type].mtype)
        return error_set(err, CODE_UNSUPPORTED, "column %s has the unknown type %s", column->name,
                         sdi_text(from, "column_type_utf8"));
    bool has_charset =
        type == TYPE_VARCHAR || type == TYPE_CHAR || (type >= TYPE_TINY_BLOB && type <= TYPE_BLOB);
    uint32_t collation =
        has_charset ? sdi_number(from, "collation_id") & PRTYPE_COLLATION_MASK : COLLATION_BINARY;
    column->mtype = types[type].mtype;
    if (type == TYPE_VARCHAR && (collation == COLLATION_BINARY || collation == LATIN1_SWEDISH))
        column->mtype = collation == COLLATION_BINARY ? MTYPE_BINARY : MTYPE_VARCHAR;
    if (type == TYPE_CHAR && (collation == COLLATION_BINARY || collation == LATIN1_SWEDISH))
        column->mtype = collation == COLLATION_BINARY ? MTYPE_FIXBINARY : MTYPE_CHAR;
    column->length = (uint32_t)min_u64(column_size(from, type), UINT16_MAX);
    column->prtype =
        precise_type(from, type, collation) | (column->kind == STORED_VIRTUAL ? PRTYPE_VIRTUAL : 0);
    return column_find_charset(column, err);
}

static enum stored_kind kind_of(const json_t *column)
{
    uint64_t version;
    if (sdi_private_number(column, "version_dropped", &version))
        return STORED_DROPPED;
    if (sdi_number(column, "hidden") == HIDDEN_BY_ENGINE &&
        starts_with(sdi_text(column, "name"), "DB_"))
        return STORED_SYSTEM;
    return sdi_flag(column, "is_virtual") ? STORED_VIRTUAL : STORED_COLUMN;
}

/* The stored columns fill the array from its start, and the others from its end. */
static bool convert_columns(struct conversion *conversion, struct error *err)
{
    struct stored_table *table = conversion->table;
    size_t count = json_array_size(conversion->columns);
    table->columns = table_alloc(table, count, sizeof *table->columns, err);
    conversion->by_position =
        (const struct stored_column **)table_alloc(table, count, sizeof(void *), err);
    if (!table->columns || !conversion->by_position)
        return false;
    uint32_t numbers[STORED_SYSTEM] = {0};
    for (size_t i = 0, end = count; i < count; i++) {
        const json_t *from = json_array_get(conversion->columns, i);
        enum stored_kind kind = kind_of(from);
        if (kind == STORED_SYSTEM)
            continue;
        struct stored_column *column =
            &table->columns[kind == STORED_COLUMN ? table->column_count++ : --end];
        *column = (struct stored_column){.kind = kind, .number = numbers[kind]++};
        conversion->by_position[i] = column;
        if (!convert_column(table, from, column, err))
            return false;
    }
    return true;
}

/* Indexes */

static bool convert_field(const struct conversion *conversion, const json_t *element,
                          struct stored_index *index, struct error *err)
{
    uint64_t position = sdi_number(element, "column_opx");
    uint64_t length = sdi_number(element, "length");
    const json_t *from = json_array_get(conversion->columns, position);
    const struct stored_column *column = from ? conversion->by_position[position] : NULL;
    if (!column || column->kind == STORED_DROPPED)
        return schema_damaged("an index has a column that the table lacks", err);
    uint64_t type = sdi_number(from, "type");
    bool is_prefix = column->mtype == MTYPE_BLOB || column->mtype == MTYPE_GEOMETRY ||
                     ((type == TYPE_VARCHAR || type == TYPE_CHAR) && length < column->length);
    if (index->type & (INDEX_FULLTEXT | INDEX_SPATIAL) || length > UINT16_MAX)
        is_prefix = false;
    if (strstr(sdi_text(from, "options"), "is_array=1"))
        index->type |= INDEX_MULTI_VALUE;
    index->fields[index->declared_count++] = (struct index_field){
        .column = column,
        .prefix = is_prefix ? (uint32_t)length : 0,
        .descending = sdi_number(element, "order") == ORDER_DESCENDING,
    };
    return true;
}

/* `tree` is the index itself, or its part in a partition. InnoDB appends hidden fields, but a
 * hidden index on FTS_DOC_ID has that as its own. */
static bool convert_index(const struct conversion *conversion, const json_t *from,
                          const json_t *tree, struct error *err)
{
    struct stored_table *table = conversion->table;
    const json_t *elements = json_object_get(from, "elements");
    uint64_t type = sdi_number(from, "type");
    uint64_t root;
    bool clustered = !table->index_count;
    struct stored_index *index = &table->indexes[table->index_count++];
    if (!(index->name = arena_strdup(&table->arena, sdi_text(from, "name"))))
        return error_no_memory(err);
    index->type = (clustered ? INDEX_CLUSTERED : 0) | (type <= KEY_UNIQUE ? INDEX_UNIQUE : 0) |
                  (type == KEY_FULLTEXT ? INDEX_FULLTEXT : 0) |
                  (type == KEY_SPATIAL ? INDEX_SPATIAL : 0);
    if (!sdi_private_number(tree, "id", &index->id) || !sdi_private_number(tree, "root", &root))
        return schema_damaged("an index has no tree", err);
    index->root = (uint32_t)min_u64(root, PAGE_NONE);
    bool ok =
        (index->fields = table_alloc(table, json_array_size(elements), sizeof *index->fields, err));
    for (size_t i = 0; ok && i < json_array_size(elements); i++)
        if (!sdi_flag(json_array_get(elements, i), "hidden") || (!clustered && i == 0))
            ok = convert_field(conversion, json_array_get(elements, i), index, err);
    if (!index->declared_count)
        index->type &= ~(uint32_t)INDEX_UNIQUE;
    return ok;
}

static bool convert_indexes(const struct conversion *conversion, const json_t *part,
                            struct error *err)
{
    struct stored_table *table = conversion->table;
    const json_t *indexes = json_object_get(table->description, "indexes");
    const json_t *trees = json_object_get(part, "indexes");
    bool ok =
        (table->indexes = table_alloc(table, json_array_size(trees), sizeof *table->indexes, err));
    for (size_t i = 0; ok && i < json_array_size(trees); i++) {
        const json_t *tree = json_array_get(trees, i);
        ok = convert_index(conversion,
                           part == table->description
                               ? tree
                               : json_array_get(indexes, sdi_number(tree, "index_opx")),
                           tree, err);
    }
    return ok && table_complete_indexes(table, err);
}

/* Row versions */

static bool read_default(struct stored_table *table, const json_t *from, struct index_field *field,
                         struct error *err)
{
    static const char key[] = "default=";
    const char *data = sdi_text(from, "se_private_data");
    const char *text = strstr(data, key);
    if (!text)
        return field->dropped || strstr(data, "default_null=") ||
               schema_damaged("an added column has no default", err);
    text += strlen(key);
    size_t size = strcspn(text, ";") / 2;
    uint8_t *bytes = table_alloc(table, size, 1, err);
    if (!bytes)
        return false;
    for (size_t i = 0; i < 2 * size; i++) {
        unsigned char digit = (unsigned char)text[i];
        if (!isxdigit(digit))
            return schema_damaged("an added column has no default", err);
        bytes[i / 2] = (uint8_t)(bytes[i / 2] << 4 | ((digit & 15) + (isalpha(digit) ? 9 : 0)));
    }
    field->absent = (struct stored_value){.bytes = bytes, .size = (uint32_t)size};
    return true;
}

static bool place_column(const struct conversion *conversion, size_t number,
                         struct index_field *fields, uint32_t count, struct error *err)
{
    struct stored_table *table = conversion->table;
    const json_t *from = json_array_get(conversion->columns, number);
    const struct stored_column *column = conversion->by_position[number];
    uint64_t position, added, dropped;
    if (!column || column->kind == STORED_VIRTUAL)
        return true;
    for (uint32_t i = 0; i < table->indexes->key_count; i++)
        if (fields[i].column == column && !fields[i].prefix)
            return true;
    sdi_private_number(from, "version_added", &added);
    sdi_private_number(from, "version_dropped", &dropped);
    bool placed = sdi_private_number(from, "physical_pos", &position);
    position &= POSITION_MASK;
    if (!placed || position >= count || fields[position].column || (added | dropped) > UINT8_MAX)
        return schema_damaged("a column has no place in its rows", err);
    fields[position] = (struct index_field){
        .column = column, .added = (uint8_t)added, .dropped = (uint8_t)dropped};
    field_find_size(table, &fields[position]);
    return !added || read_default(table, from, &fields[position], err);
}

/* After an instant ALTER each column states its place, and the dropped ones keep theirs. */
static bool apply_row_versions(const struct conversion *conversion, struct error *err)
{
    struct stored_table *table = conversion->table;
    struct stored_index *index = table->indexes;
    size_t columns = json_array_size(conversion->columns);
    uint32_t count = index->field_count;
    for (size_t i = 0; i < columns; i++) {
        const char *data = sdi_text(json_array_get(conversion->columns, i), "se_private_data");
        const struct stored_column *column = conversion->by_position[i];
        count += column && column->kind == STORED_DROPPED;
        table->instant |= strstr(data, "version_added=") || strstr(data, "version_dropped=");
    }
    if (!table->instant)
        return true;
    struct index_field *fields = table_alloc(table, count, sizeof *fields, err);
    if (!fields)
        return false;
    memcpy(fields, index->fields, (index->key_count + 2) * sizeof *fields);
    for (size_t i = 0; i < columns; i++)
        if (!place_column(conversion, i, fields, count, err))
            return false;
    for (uint32_t i = 0; i < count; i++)
        if (!fields[i].column)
            return schema_damaged("a field of its rows has no column", err);
    index->fields = fields;
    index->field_count = count;
    return index_lay_out(table, index, count, err);
}

/* Before 8.0.29 an instant ALTER could only append columns. Each partition says how many it had
 * before the first of those. */
static bool apply_appended_columns(const struct conversion *conversion, const json_t *part,
                                   struct error *err)
{
    struct stored_table *table = conversion->table;
    struct stored_index *index = table->indexes;
    uint64_t older;
    if (!sdi_private_number(part, "instant_col", &older))
        return true;
    if (table->instant)
        return error_set(err, CODE_UNSUPPORTED,
                         "it was altered instantly both before MySQL 8.0.29 and since");
    table->instant = true;
    uint32_t core_count = index->field_count;
    for (size_t at = 0, seen = 0; at < json_array_size(conversion->columns); at++) {
        const struct stored_column *column = conversion->by_position[at];
        if (!column || column->kind == STORED_VIRTUAL || column->kind == STORED_SYSTEM ||
            seen++ < older)
            continue;
        uint32_t field = index->key_count + 2;
        while (field < index->field_count && index->fields[field].column != column)
            field++;
        if (field >= index->field_count)
            return schema_damaged("a column has no place in its rows", err);
        if (!read_default(table, json_array_get(conversion->columns, at), &index->fields[field],
                          err))
            return false;
        core_count = (uint32_t)min_u64(core_count, field);
    }
    return index_lay_out(table, index, core_count, err);
}

/* Tables */

bool sdi_schema_convert(struct stored_table *table, const json_t *part, struct error *err)
{
    const struct space_format *format = &table->space->format;
    uint64_t rows = sdi_number(table->description, "row_format");
    if (rows < ROWS_DYNAMIC || rows > ROWS_COMPACT)
        return error_set(err, CODE_UNSUPPORTED, "it has an unknown row format");
    table->id = sdi_number(part, "se_private_id");
    table->flags = rows == ROWS_REDUNDANT ? 0
                   : rows == ROWS_COMPACT ? TABLE_COMPACT
                                          : TABLE_COMPACT | TABLE_ATOMIC_BLOBS;
    if (format->zip)
        table->flags |= (uint32_t)(__builtin_ctz(format->physical_size / PAGE_SIZE_MIN) + 1) << 1;
    struct conversion conversion = {table, json_object_get(table->description, "columns"), NULL};
    return convert_columns(&conversion, err) && convert_indexes(&conversion, part, err) &&
           apply_row_versions(&conversion, err) && apply_appended_columns(&conversion, part, err);
}
