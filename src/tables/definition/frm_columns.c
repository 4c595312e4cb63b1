#include <inttypes.h>

#include "support/path.h"
#include "tables/definition/formats.h"
#include "tables/definition/frm_reading.h"

enum {
    AT_LENGTH = 3,
    AT_FLAGS = 8,
    AT_ROLE = 10,
    AT_COLLATION_HIGH = 11,
    AT_COLLATION_LOW = 14, /* or the kind of geometry */
    AT_COMMENT_SIZE = 15,

    FLAG_SIGNED = 1,
    FLAG_ZEROFILL = 4,
    FLAG_DECIMALS_SHIFT = 8,
    FLAG_DECIMALS_MASK = 63,
    FLAG_HEX_ITEMS = 0x1000,
    FLAG_WHOLE_BYTES = 0x1000, /* of a BIT; else its odd bits are among the NULL bits */
    FLAG_NO_DEFAULT = 0x4000,
    FLAG_NULLABLE = 0x8000,

    ROLE_AUTO_INCREMENT = 15,
    ROLE_DEFAULT_NOW = 21,
    ROLE_UPDATE_NOW = 22,
    ROLE_BOTH_NOW = 23,
    ROLE_COMPRESSED = 24,
    ROLE_MYSQL_GENERATED = 0x80,

    TAG_VISIBILITY = 3,
    TAG_UNVERSIONED = 8,
    GEOMETRY_ENTRY_SIZE = 12,
    GEOMETRY_AT_SRID = 7,

    FORMAT_WITH_EXPRESSIONS = 11,
    EXPRESSIONS_HEADER_SIZE = 16,
    TIME_WIDTH = 11, /* with the point before the fraction */
    DATETIME_WIDTH = 20,
};

enum expression_kind { KIND_VIRTUAL, KIND_STORED, KIND_DEFAULT, KIND_COLUMN_CHECK, KIND_CHECK };

struct item_list {
    struct column_item *items;
    uint32_t count;
    bool decoded;
};

static const uint8_t *entry_of(const struct frm_reading *frm, const struct column *column)
{
    return frm->file.bytes + frm->layout.columns +
           (size_t)(column - frm->builder.table->columns) * FRM_COLUMN_SIZE;
}

static struct column *column_at(struct frm_reading *frm, uint32_t number)
{
    if (number < frm->layout.column_count)
        return &frm->builder.table->columns[number];
    build_damaged(&frm->builder, "it describes a column that it lacks");
    return frm->builder.table->columns;
}

/* Items */

static struct item_list *read_lists(struct frm_reading *frm)
{
    struct span rest = frm_part(frm, frm->layout.lists, frm->layout.comments);
    struct item_list *lists = build_array(&frm->builder, frm->layout.list_count, sizeof *lists);
    for (uint32_t i = 0; i < frm->layout.list_count && !frm->builder.failed; i++) {
        struct span list = frm_until(frm, &rest, 0);
        uint8_t separator = (uint8_t)frm_number(frm, &list, 1);
        for (size_t at = 0; at < list.size; at++)
            lists[i].count += list.bytes[at] == separator;
        lists[i].items = build_array(&frm->builder, lists[i].count, sizeof *lists[i].items);
        uint8_t *copy = build_array(&frm->builder, list.size, 1);
        if (frm->builder.failed)
            break;
        list.bytes = memcpy(copy, list.bytes, list.size);
        for (uint32_t item = 0; item < lists[i].count; item++) {
            struct span bytes = frm_until(frm, &list, separator);
            lists[i].items[item] = (struct column_item){bytes.bytes, (uint32_t)bytes.size};
        }
    }
    return lists;
}

static void decode_item(struct frm_reading *frm, struct column_item *item)
{
    static const char digits[16] = "0123456789ABCDEF";
    uint8_t *bytes = build_array(&frm->builder, item->size / 2 + 1, 1);
    for (uint32_t i = 0; bytes && i < item->size; i++) {
        const char *digit = memchr(digits, item->bytes[i], sizeof digits);
        if (digit && item->size % 2 == 0)
            bytes[i / 2] = (uint8_t)(bytes[i / 2] << 4 | (digit - digits));
        else
            build_damaged(&frm->builder, "one of its items is not hexadecimal");
    }
    *item = (struct column_item){bytes, item->size / 2};
}

static void use_list(struct frm_reading *frm, struct column *column, struct item_list *lists,
                     uint32_t number)
{
    if (number == 0 || number > frm->layout.list_count) {
        build_damaged(&frm->builder, "it has no list of items");
        return;
    }
    struct item_list *list = &lists[number - 1];
    bool is_hex = column->charset->shortest > 1 ||
                  get_le16(entry_of(frm, column) + AT_FLAGS) & FLAG_HEX_ITEMS;
    for (uint32_t i = 0; is_hex && !list->decoded && i < list->count; i++)
        decode_item(frm, &list->items[i]);
    list->decoded |= is_hex;
    column->items = list->items;
    column->item_count = list->count;
}

/* Types */

/* These releases began to keep the groups of most UUIDs in their order. */
static bool has_old_uuids(uint32_t version)
{
    static const uint32_t first_releases[] = {100908, 101006, 101105, 110003, 110102, 110201};
    for (size_t i = 0; i < COUNT_OF(first_releases); i++)
        if (version / 100 == first_releases[i] / 100)
            return version < first_releases[i];
    return version < first_releases[0];
}

static void read_type_names(struct frm_reading *frm)
{
    static const struct {
        const char *name;
        enum column_type type;
    } known[] = {{"inet4", COLUMN_INET4},
                 {"inet6", COLUMN_INET6},
                 {"uuid", COLUMN_UUID},
                 {"vector", COLUMN_VECTOR}};
    struct span *tag = &frm->tags[TAG_TYPE_NAMES];
    while (tag->size) {
        struct column *column = column_at(frm, frm_packed_number(frm, tag));
        struct span bytes = frm_take(frm, tag, frm_packed_number(frm, tag));
        const char *name = build_name(&frm->builder, bytes.bytes, bytes.size);
        size_t i = 0;
        while (i < COUNT_OF(known) && !same_text(name, known[i].name))
            i++;
        if (i < COUNT_OF(known))
            column->type = known[i].type;
        else
            build_unknown(&frm->builder, "column %s: type %s is not known", column->name, name);
        column->old_uuid =
            column->type == COLUMN_UUID && has_old_uuids(frm->builder.table->server_version);
    }
}

static void read_lengths(struct column *column, const uint8_t *entry)
{
    unsigned flags = get_le16(entry + AT_FLAGS);
    column->length = get_le16(entry + AT_LENGTH);
    if (column_is_number(column)) {
        column->is_unsigned = !(flags & FLAG_SIGNED);
        column->decimals = flags >> FLAG_DECIMALS_SHIFT & FLAG_DECIMALS_MASK;
    } else {
        column->is_unsigned = column_type_is_unsigned(column->type);
    }
    if (column->type == COLUMN_DECIMAL)
        column->length -= (uint32_t)(column->decimals > 0) + !column->is_unsigned;
    else
        column->decimals = (uint32_t)min_u64(column->decimals, DECIMALS_NOT_STATED);
    if (column_is_time(column)) {
        bool has_date = column->type != COLUMN_TIME && column->type != COLUMN_OLD_TIME;
        uint32_t width = has_date ? DATETIME_WIDTH : TIME_WIDTH;
        column->decimals = column->length > width ? column->length - width : 0;
    }
}

static void put_string_type(struct text *out, const struct column *column)
{
    static const char *const blob_sizes[] = {"tiny", "medium", "long", ""};
    bool binary = column->collation == COLLATION_BINARY;
    if (column_is_blob(column))
        text_printf(out, "%s%s", blob_sizes[column->type - COLUMN_TINYBLOB],
                    binary ? "blob" : "text");
    else
        text_printf(out, "%s%s(%" PRIu32 ")", column->type == COLUMN_VARCHAR ? "var" : "",
                    binary ? "binary" : "char",
                    (column->length - column->compressed) / column->charset->longest);
    if (column->compressed)
        text_put(out, " COMPRESSED");
}

static void put_geometry_type(struct frm_reading *frm, struct text *out, unsigned kind)
{
    static const char *const kinds[] = {
        "geometry",   "point",           "linestring",   "polygon",
        "multipoint", "multilinestring", "multipolygon", "geometrycollection"};
    if (kind >= COUNT_OF(kinds))
        build_unknown(&frm->builder, "geometry of kind %u is not known", kind);
    else
        text_put(out, kinds[kind]);
    if (frm->tags[TAG_GEOMETRY].size) {
        struct span entry = frm_take(frm, &frm->tags[TAG_GEOMETRY], GEOMETRY_ENTRY_SIZE);
        frm_take(frm, &entry, GEOMETRY_AT_SRID);
        build_option(out, "REF_SYSTEM_ID", frm_number(frm, &entry, 4));
    }
}

static void put_plain_type(struct text *out, const struct column *column, unsigned flags)
{
    static const char *const names[] = {
        [COLUMN_TINYINT] = "tinyint",
        [COLUMN_SMALLINT] = "smallint",
        [COLUMN_MEDIUMINT] = "mediumint",
        [COLUMN_INT] = "int",
        [COLUMN_BIGINT] = "bigint",
        [COLUMN_FLOAT] = "float",
        [COLUMN_DOUBLE] = "double",
        [COLUMN_DECIMAL] = "decimal",
        [COLUMN_BIT] = "bit",
        [COLUMN_YEAR] = "year",
        [COLUMN_DATE] = "date",
        [COLUMN_TIME] = "time",
        [COLUMN_OLD_TIME] = "time",
        [COLUMN_DATETIME] = "datetime",
        [COLUMN_OLD_DATETIME] = "datetime",
        [COLUMN_TIMESTAMP] = "timestamp",
        [COLUMN_OLD_TIMESTAMP] = "timestamp",
        [COLUMN_JSON] = "json",
        [COLUMN_VECTOR] = "vector",
        [COLUMN_INET4] = "inet4",
        [COLUMN_INET6] = "inet6",
        [COLUMN_UUID] = "uuid",
    };
    enum column_type type = column->type;
    bool is_float = type == COLUMN_FLOAT || type == COLUMN_DOUBLE;
    text_put(out, names[type]);
    if (type == COLUMN_DECIMAL || (is_float && column->decimals != DECIMALS_NOT_STATED))
        text_printf(out, "(%" PRIu32 ",%" PRIu32 ")", column->length, column->decimals);
    else if ((column_is_number(column) && !is_float) || type == COLUMN_BIT || type == COLUMN_YEAR)
        text_printf(out, "(%" PRIu32 ")", column->length);
    else if (column_is_time(column) && column->decimals)
        text_printf(out, "(%" PRIu32 ")", column->decimals);
    else if (type == COLUMN_VECTOR)
        text_printf(out, "(%zu)", column->length / sizeof(float));
    if (column_is_number(column) && column->is_unsigned)
        text_put(out, flags & FLAG_ZEROFILL ? " unsigned zerofill" : " unsigned");
}

static void read_type(struct frm_reading *frm, struct column *column, struct item_list *lists,
                      uint32_t list)
{
    const uint8_t *entry = entry_of(frm, column);
    bool has_items = column->type == COLUMN_ENUM || column->type == COLUMN_SET;
    uint32_t collation = entry[AT_COLLATION_LOW] | (uint32_t)entry[AT_COLLATION_HIGH] << 8;
    if (!has_items && !column_is_string(column))
        collation = COLLATION_BINARY;
    build_collation(&frm->builder, column, collation ? collation : frm->builder.table->collation);
    if (has_items)
        use_list(frm, column, lists, list);
    read_lengths(column, entry);
    if (!frm->builder.failed)
        build_column_shape(&frm->builder, column);
    if (frm->builder.failed)
        return;

    struct text sql = {0};
    if (has_items)
        build_put_items(&sql, column);
    else if (column_is_string(column))
        put_string_type(&sql, column);
    else if (column->type == COLUMN_GEOMETRY)
        put_geometry_type(frm, &sql, entry[AT_COLLATION_LOW]);
    else
        put_plain_type(&sql, column, get_le16(entry + AT_FLAGS));
    column->type_sql = build_keep(&frm->builder, &sql);
}

/* Expressions */

static void set_generated(struct frm_reading *frm, struct column *column, bool stored,
                          struct span sql)
{
    column->generation = stored ? GENERATED_STORED : GENERATED_VIRTUAL;
    column->expression = build_sql(&frm->builder, sql.bytes, sql.size);
}

/* Before format 11 the expressions come in the order of their columns. Gives the number of the
 * column's list, which MariaDB kept with the expression, as it did the type. */
static uint32_t read_old_expression(struct frm_reading *frm, struct column *column,
                                    struct span *expressions)
{
    enum { WITH_LIST = 2 };
    const uint8_t *entry = entry_of(frm, column);
    if (entry[AT_ROLE] & ROLE_MYSQL_GENERATED) {
        frm_take(frm, expressions, 1);
        uint32_t size = frm_number(frm, expressions, 2);
        bool stored = frm_number(frm, expressions, 1);
        set_generated(frm, column, stored, frm_take(frm, expressions, size));
    } else if (entry[FRM_COLUMN_TYPE] == FRM_TYPE_OLD_GENERATED && entry[FRM_COLUMN_LIST]) {
        struct span info = frm_take(frm, expressions, entry[FRM_COLUMN_LIST]);
        bool has_list = frm_number(frm, &info, 1) == WITH_LIST;
        column->type = frm_number(frm, &info, 1);
        bool stored = frm_number(frm, &info, 1);
        uint32_t list = has_list ? frm_number(frm, &info, 1) : 0;
        set_generated(frm, column, stored, info);
        return list;
    }
    return entry[FRM_COLUMN_LIST];
}

static const char *enclose(struct frm_reading *frm, const char *word, struct span sql)
{
    struct text text = {0};
    text_printf(&text, "%s(%s)", word, build_sql(&frm->builder, sql.bytes, sql.size));
    return build_keep(&frm->builder, &text);
}

static void read_expressions(struct frm_reading *frm, struct span rest)
{
    enum { ENTRY_SIZE_MIN = 6 };
    struct definition *table = frm->builder.table;
    frm_take(frm, &rest, min_u64(rest.size, EXPRESSIONS_HEADER_SIZE));
    table->checks =
        build_array(&frm->builder, rest.size / ENTRY_SIZE_MIN + 1, sizeof *table->checks);
    while (rest.size && !frm->builder.failed) {
        uint32_t kind = frm_number(frm, &rest, 1);
        uint32_t number = frm_number(frm, &rest, 2);
        uint32_t size = frm_number(frm, &rest, 2);
        struct span name = frm_counted(frm, &rest, 1);
        struct span sql = frm_take(frm, &rest, size);
        if (kind == KIND_VIRTUAL || kind == KIND_STORED) {
            set_generated(frm, column_at(frm, number), kind == KIND_STORED, sql);
        } else if (kind == KIND_DEFAULT) {
            column_at(frm, number)->default_sql = enclose(frm, "", sql);
        } else if (kind == KIND_COLUMN_CHECK) {
            column_at(frm, number)->check = build_sql(&frm->builder, sql.bytes, sql.size);
        } else if (kind == KIND_CHECK) {
            struct constraint check = {build_name(&frm->builder, name.bytes, name.size),
                                       enclose(frm, "CHECK ", sql)};
            if (!frm->period_check || !same_text(check.name, frm->period_check))
                table->checks[table->check_count++] = check;
        } else {
            build_unknown(&frm->builder, "expressions of kind %" PRIu32 " are not known", kind);
        }
    }
}

/* Defaults and attributes */

static bool take_bit(struct frm_reading *frm, uint32_t *position)
{
    uint32_t at = (*position)++;
    if (at / 8 < frm->default_row.size)
        return frm->default_row.bytes[at / 8] >> at % 8 & 1;
    build_damaged(&frm->builder, "its default is cut");
    return false;
}

static void put_now(struct text *out, const struct column *column)
{
    text_put(out, "CURRENT_TIMESTAMP");
    if (column->decimals)
        text_printf(out, "(%" PRIu32 ")", column->decimals);
}

static void read_default(struct frm_reading *frm, struct column *column, uint32_t *null_bit)
{
    const struct definition *table = frm->builder.table;
    const uint8_t *entry = entry_of(frm, column);
    unsigned flags = get_le16(entry + AT_FLAGS);
    struct span row = frm->default_row;
    frm_take(frm, &row, (get_le32(entry + FRM_COLUMN_ROW_OFFSET) & 0xFFFFFF) - 1);
    bool is_null = column->nullable && take_bit(frm, null_bit);

    uint8_t bits[sizeof(uint64_t)] = {0};
    if (column->type == COLUMN_BIT && column->length % 8 && !(flags & FLAG_WHOLE_BYTES)) {
        for (unsigned bit = 0; bit < column->length % 8; bit++)
            bits[0] |= (uint8_t)(take_bit(frm, null_bit) << bit);
        struct span whole = frm_take(frm, &row, column->size - 1);
        memcpy(bits + 1, whole.bytes, whole.size);
        row = (struct span){bits, column->size};
    }

    uint32_t number = (uint32_t)(column - table->columns);
    bool is_row_time = table->system_time.name &&
                       (number == table->system_time.start || number == table->system_time.end);
    bool takes_one = !column->default_sql && !column->expression && !column->auto_increment &&
                     !is_row_time && column->visibility != COLUMN_IMPLICIT;
    bool is_now = entry[AT_ROLE] == ROLE_DEFAULT_NOW || entry[AT_ROLE] == ROLE_BOTH_NOW;
    bool is_long =
        column_is_blob(column) || column->type == COLUMN_GEOMETRY || column->type == COLUMN_JSON;
    bool has_value = takes_one && !is_now && !is_null && !(flags & FLAG_NO_DEFAULT);
    if (column->generation != GENERATED_VIRTUAL)
        build_default(&frm->builder, column, row.bytes, row.size, has_value && !is_long);
    if (has_value && column_is_blob(column) && frm->layout.tags_size)
        column->default_sql = "''";
    if (takes_one && is_now) {
        struct text sql = {0};
        put_now(&sql, column);
        column->default_sql = build_keep(&frm->builder, &sql);
    }
}

static bool has_late_null_bit(const struct frm_reading *frm, const struct column *column)
{
    return column->generation == GENERATED_VIRTUAL &&
           entry_of(frm, column)[AT_ROLE] & ROLE_MYSQL_GENERATED;
}

static void read_attributes(struct frm_reading *frm, struct column *column, struct span *comments)
{
    const uint8_t *entry = entry_of(frm, column);
    struct span *tag = &frm->tags[TAG_COLUMN_FLAGS];
    uint32_t flags = tag->size ? frm_number(frm, tag, 1) : 0;
    column->visibility = (enum column_visibility)min_u64(flags & TAG_VISIBILITY, COLUMN_IMPLICIT);
    /* The hash of a long UNIQUE key is the only one with no expression in the file. */
    if ((flags & TAG_VISIBILITY) == TAG_VISIBILITY)
        column->generation = GENERATED_VIRTUAL;

    struct text sql = {0};
    if (entry[AT_ROLE] == ROLE_UPDATE_NOW || entry[AT_ROLE] == ROLE_BOTH_NOW) {
        text_put(&sql, " ON UPDATE ");
        put_now(&sql, column);
    }
    if (flags & TAG_UNVERSIONED && !column->expression)
        text_put(&sql, " WITHOUT SYSTEM VERSIONING");
    frm_put_engine_options(frm, &sql);
    column->attributes = build_keep(&frm->builder, &sql);
    struct span comment = frm_take(frm, comments, get_le16(entry + AT_COMMENT_SIZE));
    column->comment = build_comment(&frm->builder, comment.bytes, comment.size);
}

static void read_names(struct frm_reading *frm)
{
    struct definition *table = frm->builder.table;
    struct span names = frm_part(frm, frm->layout.names, frm->layout.lists);
    uint8_t separator = (uint8_t)frm_number(frm, &names, 1);
    while (table->column_count < frm->layout.column_count) {
        struct column *column = &table->columns[table->column_count++];
        const uint8_t *entry = entry_of(frm, column);
        struct span name = frm_until(frm, &names, separator);
        *column = (struct column){
            .name = build_name(&frm->builder, name.bytes, name.size),
            .type = entry[FRM_COLUMN_TYPE],
            .nullable = get_le16(entry + AT_FLAGS) & FLAG_NULLABLE,
            .auto_increment = entry[AT_ROLE] == ROLE_AUTO_INCREMENT,
            .compressed = entry[AT_ROLE] == ROLE_COMPRESSED,
        };
    }
}

void frm_read_columns(struct frm_reading *frm)
{
    struct builder *builder = &frm->builder;
    struct definition *table = builder->table;
    struct item_list *lists = read_lists(frm);
    table->columns = build_array(builder, frm->layout.column_count, sizeof *table->columns);
    if (builder->failed)
        return;
    read_names(frm);
    read_type_names(frm);
    struct span comments = frm_part(frm, frm->layout.comments, frm->layout.expressions);
    struct span expressions = frm_part(frm, frm->layout.expressions, frm->layout.end);
    if (frm->layout.head[FRM_AT_FORMAT] == FORMAT_WITH_EXPRESSIONS)
        read_expressions(frm, frm_take(frm, &expressions, expressions.size));

    uint32_t null_bit = !table->packed_rows;
    for (uint32_t i = 0; i < table->column_count && !builder->failed; i++) {
        struct column *column = &table->columns[i];
        builder->column = column->name;
        read_type(frm, column, lists, read_old_expression(frm, column, &expressions));
        read_attributes(frm, column, &comments);
        if (!builder->failed && !has_late_null_bit(frm, column))
            read_default(frm, column, &null_bit);
    }
    builder->column = NULL;
}
