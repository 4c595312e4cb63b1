#include "tables/definition/checksum.h"

#include "support/crc.h"
#include "tables/definition/formats.h"

enum { GATHERED_MAX = 64 * KIB };

/* Most values are tiny, so they are gathered before they go into the CRC. */
struct row_crc {
    struct text *gathered;
    uint32_t crc;
    uint64_t value_size;
};

const char *checksum_why_not(const struct definition *table, const struct producer *producer)
{
    for (uint32_t i = 0; i < table->column_count; i++) {
        enum column_generation generation = table->columns[i].generation;
        if (generation == GENERATED_VIRTUAL && !producer->has_mariadb_sql)
            return "MySQL sums virtual columns too, which only a server can compute";
        if (generation == GENERATED_STORED && producer->has_mariadb_sql &&
            producer->generated_sum == GENERATED_SUM_UNKNOWN)
            return "it is not known how this release sums a stored generated column";
        if (table->columns[i].type == COLUMN_JSON && producer->has_mariadb_sql)
            return "MariaDB cannot read MySQL's JSON";
        if (table->columns[i].type == COLUMN_JSON && producer->has_sys_tables)
            return "MySQL 5.7 sums where a JSON value is in its memory, and not the value";
    }
    return NULL;
}

static void sum_gathered(struct row_crc *row)
{
    if (row->gathered->size)
        row->crc = crc32_zlib(row->crc, row->gathered->bytes, row->gathered->size);
    row->gathered->size = 0;
}

static bool add_piece(void *context, const uint8_t *bytes, size_t size, struct error *err)
{
    struct row_crc *row = context;
    text_add(row->gathered, bytes, size);
    row->value_size += size;
    if (row->gathered->size > GATHERED_MAX)
        sum_gathered(row);
    return text_ok(row->gathered, err);
}

/* NULL if the server takes the column for NULL. */
static const struct stored_value *value_of(const struct row_summer *summer,
                                           const struct stored_row *row, uint32_t number)
{
    enum column_generation generation = summer->table->columns[number].generation;
    if (generation == GENERATED_VIRTUAL ||
        (generation == GENERATED_STORED &&
         summer->producer->generated_sum == GENERATED_SUM_AS_NULL))
        return NULL;
    const struct stored_value *value = &row->columns[summer->stored_columns[number]];
    return value->null ? NULL : value;
}

/* Every bit is set but those of the values that are there. Rows that are not packed begin with one
 * more. MySQL means to set the unused bits of the last byte, and if there are none sets them all.
 */
static void add_null_bits(const struct row_summer *summer, const struct stored_row *row,
                          struct text *out)
{
    const struct definition *table = summer->table;
    unsigned count = !table->packed_rows, byte = UINT8_MAX;
    for (uint32_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].nullable)
            continue;
        if (count && count % 8 == 0) {
            text_char(out, (char)byte);
            byte = UINT8_MAX;
        }
        if (value_of(summer, row, i))
            byte &= ~(1U << count % 8);
        count++;
    }
    if (count)
        text_char(out,
                  (char)(count % 8 == 0 && !summer->producer->has_mariadb_sql ? UINT8_MAX : byte));
}

static void add_padding(struct text *out, const struct column *column, uint64_t size)
{
    size_t unit = column->charset->shortest;
    for (; column->type == COLUMN_CHAR && size < column->length; size += unit)
        text_add(out, charset_pad(column->charset), unit);
}

/* MySQL sums what its row buffer holds: the column's default, or else the zero of its type. */
static void add_null(struct text *out, const struct column *column)
{
    if (column->type == COLUMN_JSON) {
        text_put(out, "null");
    } else if (column->default_size) {
        text_add(out, column->default_bytes, column->default_size);
    } else {
        bool has_sign_bit = column->type == COLUMN_DECIMAL || column->type == COLUMN_TIME ||
                            column->type == COLUMN_DATETIME;
        for (size_t i = 0; i < column->size; i++)
            text_char(out, (char)(i == 0 && has_sign_bit ? 0x80 : 0));
        add_padding(out, column, 0);
    }
}

static bool add_value(struct row_summer *summer, struct row_crc *crc, const struct column *column,
                      const struct stored_value *value, struct error *err)
{
    if (column->type == COLUMN_JSON) {
        struct value_printer printer = {VALUE_PLAIN, summer->reader, summer->space, .drain = NULL};
        bool ok = value_print(&printer, column, value, crc->gathered, err);
        value_printer_free(&printer);
        return ok;
    }
    crc->value_size = 0;
    if (!value_read(summer->reader, summer->space, column, value, add_piece, crc, err))
        return error_wrap(err, "column %s", column->name);
    add_padding(crc->gathered, column, crc->value_size);
    return true;
}

bool checksum_add_row(struct row_summer *summer, const struct stored_row *row, struct error *err)
{
    struct row_crc crc = {.gathered = &summer->scratch};
    crc.gathered->size = 0;
    add_null_bits(summer, row, crc.gathered);
    for (uint32_t i = 0; i < summer->table->column_count; i++) {
        const struct column *column = &summer->table->columns[i];
        const struct stored_value *value = value_of(summer, row, i);
        if (value && !add_value(summer, &crc, column, value, err))
            return false;
        if (!value && !summer->producer->has_mariadb_sql)
            add_null(crc.gathered, column);
    }
    sum_gathered(&crc);
    summer->sum += crc.crc;
    return text_ok(crc.gathered, err);
}
