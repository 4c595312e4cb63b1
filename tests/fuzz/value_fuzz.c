/* Five bytes choose a column, and the rest is its value. Its SQL must stay one expression. */
#include "tables/definition/building.h"
#include "tables/definition/sql_text.h"
#include "tables/definition/value.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { HEAD_SIZE = 5, FLAG_NAMED_TYPE = 1, FLAG_UNSIGNED = 2, FLAG_COMPRESSED = 4 };

static void print(const struct column *column, const struct stored_value *value,
                  enum value_style style)
{
    struct value_printer printer = {.style = style};
    struct text out = {0};
    struct error err;
    if (value_print(&printer, column, value, &out, &err) && style == VALUE_SQL &&
        !(sql_is_contained(out.bytes, out.size) && sql_is_utf8(out.bytes, out.size)))
        abort();
    text_free(&out);
    value_printer_free(&printer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct column_item items[] = {{(const uint8_t *)"a'", 2},
                                               {(const uint8_t *)"", 0}};
    if (size < HEAD_SIZE)
        return 0;
    struct column column = {
        .name = "c",
        .type = data[0] + (data[1] & FLAG_NAMED_TYPE ? COLUMN_INET4 : 0),
        .is_unsigned = data[1] & FLAG_UNSIGNED,
        .compressed = data[1] & FLAG_COMPRESSED,
        .length = data[2],
        .decimals = data[3],
    };
    if (column.type == COLUMN_ENUM || column.type == COLUMN_SET) {
        column.items = items;
        column.item_count = COUNT_OF(items);
    }
    struct error err;
    struct definition table = {0};
    struct builder builder = {.table = &table, .err = &err};
    build_collation(&builder, &column, data[4]);
    build_column_shape(&builder, &column);
    struct stored_value value = {.bytes = data + HEAD_SIZE, .size = (uint32_t)size - HEAD_SIZE};
    if (column.size && column.size < value.size)
        value.size = column.size;
    if (!builder.failed) {
        print(&column, &value, VALUE_SQL);
        print(&column, &value, VALUE_PLAIN);
    }
    definition_free(&table);
    return 0;
}
