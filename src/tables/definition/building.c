#include "tables/definition/building.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "tables/definition/formats.h"
#include "tables/definition/sql_text.h"

enum { NAME_SIZE_MAX = 1024, FRACTION_DIGITS_MAX = 6, SET_ITEMS_MAX = 64, BITS_MAX = 64 };

void build_fail(struct builder *builder, enum code code, const char *format, ...)
{
    if (builder->failed)
        return;
    char text[sizeof builder->err->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    builder->failed = true;
    error_format(builder->err, code, 0, "%s", text);
    if (builder->column)
        error_prefix(builder->err, "column %s", builder->column);
}

void *build_array(struct builder *builder, size_t count, size_t size)
{
    void *array = arena_alloc(&builder->table->arena, count * size + 1);
    if (!array)
        build_fail(builder, CODE_NO_MEMORY, "out of memory");
    return array;
}

static const char *keep_bytes(struct builder *builder, const void *bytes, size_t size)
{
    char *kept = builder->failed ? NULL : build_array(builder, size + 1, 1);
    if (kept && size)
        memcpy(kept, bytes, size);
    return kept ? kept : "";
}

const char *build_name(struct builder *builder, const void *bytes, size_t size)
{
    if (size == 0 || size > NAME_SIZE_MAX || !sql_is_utf8(bytes, size))
        build_damaged(builder, "a name in it is empty, or is not text");
    else if (memmem(bytes, size, "\r\n", 2) || memmem(bytes, size, "\\\n", 2))
        build_unknown(builder, "a name in it has a line end that the client would change");
    return keep_bytes(builder, bytes, size);
}

const char *build_sql(struct builder *builder, const void *bytes, size_t size)
{
    if (size == 0 || !sql_is_contained(bytes, size))
        build_unknown(builder, "it has SQL text that would not stay within its statement");
    return keep_bytes(builder, bytes, size);
}

const char *build_word(struct builder *builder, const void *bytes, size_t size)
{
    const char *word = build_name(builder, bytes, size);
    if (word[strspn(word, "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")])
        build_damaged(builder, "\"%s\" is not a plain word", word);
    return builder->failed ? "" : word;
}

const char *build_keep(struct builder *builder, struct text *text)
{
    const char *kept = text_keep(text, &builder->table->arena);
    if (!kept)
        build_fail(builder, CODE_NO_MEMORY, "out of memory");
    return kept && *kept ? kept : NULL;
}

const char *build_comment(struct builder *builder, const void *bytes, size_t size)
{
    struct text sql = {0};
    if (size)
        sql_put_string(&sql, bytes, size);
    return build_keep(builder, &sql);
}

void build_option(struct text *out, const char *name, uint64_t number)
{
    if (number)
        text_printf(out, " %s=%" PRIu64, name, number);
}

void build_collation(struct builder *builder, struct column *column, uint32_t collation)
{
    if (!collation_charset(collation)) {
        build_unknown(builder, "collation %" PRIu32 " is not known", collation);
        collation = COLLATION_BINARY;
    }
    if (column) {
        column->collation = collation;
        column->charset = collation_charset(collation);
    } else {
        builder->table->collation = collation;
    }
}

/* Columns */

/* A server looks an item up under the column's collation. These take only the two cases of a letter
 * for equal, among the characters that are let through below. */
static bool is_general_collation(uint32_t id)
{
    static const uint32_t ids[] = {8, 11, 33, 45, 46, 47, 65, 83, 192, 224, 255, 2048, 2304};
    return bsearch(&id, ids, COUNT_OF(ids), sizeof *ids, compare_ids);
}

static bool is_plain_item(const struct column_item *item)
{
    for (uint32_t i = 0; i < item->size; i++)
        if (item->bytes[i] < ' ' || item->bytes[i] > '~' || item->bytes[i] == ',')
            return false;
    return item->size && (item->bytes[0] | 32) >= 'a' && (item->bytes[0] | 32) <= 'z' &&
           item->bytes[item->size - 1] != ' ';
}

static bool items_go_by_name(const struct column *column)
{
    if (column->item_count > UINT8_MAX || !is_general_collation(column->collation))
        return false;
    for (const struct column_item *a = column->items; a < column->items + column->item_count; a++) {
        if (!is_plain_item(a))
            return false;
        for (const struct column_item *b = column->items; b < a; b++)
            if (a->size == b->size &&
                strncasecmp((const char *)a->bytes, (const char *)b->bytes, a->size) == 0)
                return false;
    }
    return true;
}

/* 0 if the numbers fit no such column. */
static uint32_t time_size(const struct column *column)
{
    static const uint8_t old_datetime[] = {8, 6, 6, 7, 7, 7, 8};
    static const uint8_t old_time[] = {3, 4, 4, 5, 5, 5, 6};
    uint32_t fraction = (column->decimals + 1) / 2;
    if (column->decimals > FRACTION_DIGITS_MAX)
        return 0;
    switch (column->type) {
    case COLUMN_OLD_DATETIME:
        return old_datetime[column->decimals];
    case COLUMN_OLD_TIME:
        return old_time[column->decimals];
    case COLUMN_DATETIME:
        return 5 + fraction;
    case COLUMN_TIME:
        return 3 + fraction;
    default:
        return 4 + fraction;
    }
}

/* The same for any type whose size does not vary. */
static uint32_t fixed_size(const struct column *column)
{
    static const uint8_t sizes[] = {
        [COLUMN_TINYINT] = 1, [COLUMN_SMALLINT] = 2, [COLUMN_MEDIUMINT] = 3, [COLUMN_INT] = 4,
        [COLUMN_BIGINT] = 8,  [COLUMN_FLOAT] = 4,    [COLUMN_DOUBLE] = 8,    [COLUMN_YEAR] = 1,
        [COLUMN_DATE] = 3,    [COLUMN_INET4] = 4,    [COLUMN_INET6] = 16,    [COLUMN_UUID] = 16,
    };
    uint32_t count = column->item_count;
    switch (column->type) {
    case COLUMN_DECIMAL:
        return decimal_size(column->length, column->decimals);
    case COLUMN_BIT:
        return column->length > BITS_MAX ? 0 : (column->length + 7) / 8;
    case COLUMN_ENUM:
        return (uint32_t)(count > 0) + (count > UINT8_MAX);
    case COLUMN_SET:
        if (count > SET_ITEMS_MAX)
            return 0;
        return count > 32 ? 8 : (count + 7) / 8;
    default:
        return column_is_time(column) ? time_size(column) : sizes[column->type];
    }
}

static bool is_known_type(const struct column *column)
{
    enum { NULL_TYPE = 6, DATE_OF_MYSQL_4 = 10, VARCHAR_OF_MYSQL_4 = 253 };
    unsigned type = column->type;
    if (type >= COLUMN_TINYINT && type <= COLUMN_TIME)
        return type != NULL_TYPE && type != DATE_OF_MYSQL_4;
    return type == COLUMN_VECTOR ||
           (type >= COLUMN_JSON && type <= COLUMN_UUID && type != VARCHAR_OF_MYSQL_4);
}

void build_column_shape(struct builder *builder, struct column *column)
{
    if (!is_known_type(column)) {
        build_unknown(builder, "type %u is not known", column->type);
        return;
    }
    bool varies = column_is_string(column) || column->type == COLUMN_JSON ||
                  column->type == COLUMN_GEOMETRY || column->type == COLUMN_VECTOR;
    if (!varies && !(column->size = fixed_size(column)))
        build_damaged(builder, "its length does not fit its type");
    if (column->type == COLUMN_CHAR && column->length > UINT8_MAX * 4)
        build_damaged(builder, "it is too long for a CHAR");
    if (column->compressed && column->type != COLUMN_VARCHAR && !column_is_blob(column))
        build_damaged(builder, "its type cannot be COMPRESSED");
    column->items_by_name = column->item_count && items_go_by_name(column);
}

void build_put_items(struct text *out, const struct column *column)
{
    text_put(out, column->type == COLUMN_ENUM ? "enum(" : "set(");
    for (uint32_t i = 0; i < column->item_count; i++) {
        if (i)
            text_char(out, ',');
        string_put_sql(out, column->charset, column->items[i].bytes, column->items[i].size, false);
    }
    text_char(out, ')');
}

/* A DEFAULT cannot name items by number. */
static void put_default_items(struct builder *builder, struct text *out,
                              const struct column *column, uint64_t number)
{
    struct text names = {0};
    if (!items_join(&names, column, number))
        build_damaged(builder, "its default is none of its items");
    else if (column->type == COLUMN_SET || number)
        string_put_sql(out, column->charset, (uint8_t *)names.bytes, names.size, true);
    out->failed |= names.failed;
    text_free(&names);
}

static void put_default(struct builder *builder, struct text *out, const struct column *column)
{
    struct stored_value value = {.bytes = column->default_bytes, .size = column->default_size};
    uint8_t stored[sizeof(uint64_t)];
    if (column_is_stored_as_integer(column)) {
        for (uint32_t i = 0; i < value.size; i++)
            stored[i] = value.bytes[value.size - 1 - i] ^ (i || column->is_unsigned ? 0 : 0x80);
        value.bytes = stored;
    }
    if (column->item_count) {
        put_default_items(builder, out, column, get_be_sized(value.bytes, value.size));
        return;
    }
    struct value_printer printer = {.style = VALUE_SQL};
    struct error err = {0};
    if (!value_print(&printer, column, &value, out, &err))
        build_damaged(builder, "its default is no value of its type");
    value_printer_free(&printer);
}

void build_default(struct builder *builder, struct column *column, const uint8_t *row, size_t size,
                   bool is_value)
{
    size_t prefix = 0;
    size_t length = column->type == COLUMN_CHAR ? column->length : column->size;
    if (column->type == COLUMN_VARCHAR || column->type == COLUMN_VECTOR) {
        prefix = column->length > UINT8_MAX ? 2 : 1;
        if (size >= prefix)
            length = prefix == 2 ? get_le16(row) : row[0];
    }
    if (prefix + length > size)
        build_damaged(builder, "its default is cut");
    column->default_bytes = (const uint8_t *)keep_bytes(builder, row + prefix, length);
    if (builder->failed)
        return;
    column->default_size = (uint32_t)length;
    if (is_value) {
        struct text sql = {0};
        put_default(builder, &sql, column);
        column->default_sql = build_keep(builder, &sql);
    }
}

uint32_t build_prefix(const struct column *column, enum key_kind kind, uint32_t bytes)
{
    bool is_long = column_is_blob(column) || column->type == COLUMN_GEOMETRY;
    bool is_partial = is_long || (column_is_string(column) && bytes != column->length);
    return kind <= KEY_PLAIN && is_partial ? bytes / column->charset->longest : 0;
}

void build_put_tablespace(struct text *out, const char *name)
{
    if (strcmp(name, "innodb_system") == 0 || strcmp(name, "innodb_file_per_table") == 0)
        text_printf(out, " TABLESPACE `%s`", name);
}
