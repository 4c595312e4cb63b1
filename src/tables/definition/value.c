#include "tables/definition/value.h"

#include <arpa/inet.h>

#include "tables/definition/formats.h"

/* A longer value is printed piece by piece. */
enum { WHOLE_SIZE_MAX = 256 * KIB, UUID_SIZE = 16 };

static bool no_value(struct error *err)
{
    return error_set(err, CODE_ROWS_DAMAGED, "a value is not one of its type");
}

/* Types of fixed size */

static bool put_real(struct text *out, const struct column *column, const uint8_t *bytes,
                     enum value_style style)
{
    union {
        uint64_t long_bits;
        double number;
        uint32_t short_bits;
        float single;
    } value;
    bool single = column->type == COLUMN_FLOAT;
    if (single)
        value.short_bits = get_le32(bytes);
    else
        value.long_bits = get_le64(bytes);
    double number = single ? value.single : value.number;

    size_t start = out->size;
    bool is_short;
    if (!real_put(out, number, single, &is_short))
        return false;
    /* Without an exponent the server would read an integer or a DECIMAL, which has no -0. */
    bool needs_exponent = !is_short || (number == 0 && out->size - start > 1);
    if (style == VALUE_SQL && needs_exponent && !out->failed &&
        !memchr(out->bytes + start, 'e', out->size - start))
        text_put(out, "e0");
    return true;
}

/* To sort by time, MariaDB stores the groups of some UUIDs in reverse order. */
static void put_uuid(struct text *out, const struct column *column, const uint8_t *bytes)
{
    static const uint8_t group_sizes[] = {4, 2, 2, 2, 6};
    static const char digits[] = "0123456789abcdef";
    bool reversed = column->old_uuid || bytes[6] & -bytes[8] & 0x80;
    for (size_t group = 0, done = 0; group < COUNT_OF(group_sizes); done += group_sizes[group++]) {
        const uint8_t *at = bytes + (reversed ? UUID_SIZE - done - group_sizes[group] : done);
        if (group)
            text_char(out, '-');
        for (size_t i = 0; i < group_sizes[group]; i++)
            text_add(out, (char[]){digits[at[i] >> 4], digits[at[i] & 15]}, 2);
    }
}

/* Those that SQL has in quotes. */
static bool put_spelled(struct text *out, const struct column *column, const uint8_t *bytes)
{
    char address[INET6_ADDRSTRLEN] = "";
    if (column->type < COLUMN_INET4)
        return time_put_value(out, column, bytes);
    if (column->type == COLUMN_UUID)
        put_uuid(out, column, bytes);
    else if (inet_ntop(column->type == COLUMN_INET4 ? AF_INET : AF_INET6, bytes, address,
                       sizeof address))
        text_put(out, address);
    return true;
}

static bool put_fixed(struct text *out, const struct column *column, const uint8_t *bytes,
                      enum value_style style)
{
    enum { YEAR_BASE = 1900 };
    if (column_is_integer(column) && !column->is_unsigned) {
        text_signed(out, get_sortable(bytes, column->size));
    } else if (column_is_integer(column) || column->type == COLUMN_BIT) {
        text_number(out, get_be_sized(bytes, column->size), 0);
    } else if (column->type == COLUMN_YEAR) {
        text_number(out, bytes[0] ? YEAR_BASE + (unsigned)bytes[0] : 0, 4);
    } else if (column->type == COLUMN_DECIMAL) {
        return decimal_put(out, bytes, column->length, column->decimals);
    } else if (column->type == COLUMN_FLOAT || column->type == COLUMN_DOUBLE) {
        return put_real(out, column, bytes, style);
    } else {
        text_add(out, "'", style == VALUE_SQL);
        if (!put_spelled(out, column, bytes))
            return false;
        text_add(out, "'", style == VALUE_SQL);
    }
    return true;
}

/* Strings */

static bool is_shown_in_hex(const struct column *column)
{
    return column->charset->form == FORM_BINARY && column->type != COLUMN_JSON;
}

static bool put_whole(struct value_printer *printer, const struct column *column,
                      const uint8_t *bytes, size_t size, struct text *out, struct error *err)
{
    if (column->type == COLUMN_JSON)
        return binary_json_put(out, printer->style, bytes, size, err);
    if (column->type == COLUMN_CHAR)
        size = charset_trimmed_size(column->charset, bytes, size);
    if (printer->style == VALUE_SQL) {
        string_put_sql(out, column->charset, bytes, size, true);
    } else if (is_shown_in_hex(column)) {
        text_put(out, "0x");
        text_hex(out, bytes, size);
    } else {
        return recode_to_utf8(&printer->recoders, column->charset, bytes, size, out, err);
    }
    return true;
}

static bool put_items(struct value_printer *printer, const struct column *column, uint64_t number,
                      struct text *out, struct error *err)
{
    struct text *names = &printer->whole;
    names->size = 0;
    if (!items_join(names, column, number))
        return no_value(err);
    if (printer->style == VALUE_SQL && (!column->items_by_name || !number)) {
        text_number(out, number, 0);
        return true;
    }
    return text_ok(names, err) &&
           put_whole(printer, column, (uint8_t *)names->bytes, names->size, out, err);
}

/* A value that is read in pieces. */
struct flow {
    struct value_printer *printer;
    const struct column *column;
    struct text *out; /* NULL while the form of its literal is being chosen */
    enum literal_form form;
    bool stopped; /* on purpose, with no error */
};

static bool gather_piece(void *context, const uint8_t *bytes, size_t size, struct error *err)
{
    struct flow *flow = context;
    struct text *whole = &flow->printer->whole;
    flow->stopped = whole->size + size > WHOLE_SIZE_MAX && flow->column->type != COLUMN_JSON;
    text_add(whole, bytes, size);
    return !flow->stopped && text_ok(whole, err);
}

static bool put_characters(struct flow *flow, const uint8_t *bytes, size_t size, struct error *err)
{
    struct value_printer *printer = flow->printer;
    if (!flow->out) {
        flow->form = max_u64(flow->form, literal_form_of(flow->column->charset, bytes, size));
        flow->stopped = flow->form == LITERAL_HEX;
        return !flow->stopped;
    }
    if (printer->style == VALUE_SQL || flow->form == LITERAL_HEX)
        literal_put_piece(flow->out, flow->form, bytes, size);
    else if (!recode_to_utf8(&printer->recoders, flow->column->charset, bytes, size, flow->out,
                             err))
        return false;
    return text_ok(flow->out, err) &&
           (!printer->drain || printer->drain(printer->context, flow->out, err));
}

/* A character that the piece cuts waits in the printer for the next piece. */
static bool flow_piece(void *context, const uint8_t *bytes, size_t size, struct error *err)
{
    struct flow *flow = context;
    if (flow->out && (flow->printer->style == VALUE_SQL || flow->form == LITERAL_HEX))
        return put_characters(flow, bytes, size, err);
    struct text *held = &flow->printer->whole;
    text_add(held, bytes, size);
    if (!text_ok(held, err))
        return false;
    const struct charset *charset =
        is_shown_in_hex(flow->column) ? charset_named("utf8mb4") : flow->column->charset;
    uint8_t *start = (uint8_t *)held->bytes;
    size_t end = charset->longest == 1 ? held->size : 0;
    while (held->size - end >= charset->longest)
        end += charset_character_size(charset, start + end, held->size - end);
    end = min_u64(end, held->size);
    bool ok = put_characters(flow, start, end, err);
    memmove(start, start + end, held->size -= end);
    return ok;
}

static bool flow_through(struct flow *flow, const struct stored_value *value, struct error *err)
{
    struct value_printer *printer = flow->printer;
    struct text *held = &printer->whole;
    held->size = 0;
    flow->stopped = false;
    return (value_read(printer->reader, printer->space, flow->column, value, flow_piece, flow,
                       err) &&
            (!held->size || put_characters(flow, (uint8_t *)held->bytes, held->size, err))) ||
           flow->stopped;
}

static bool put_pieces(struct value_printer *printer, const struct column *column,
                       const struct stored_value *value, struct text *out, struct error *err)
{
    struct flow flow = {.printer = printer, .column = column};
    struct text *whole = &printer->whole;
    whole->size = 0;
    if (value_read(printer->reader, printer->space, column, value, gather_piece, &flow, err))
        return put_whole(printer, column, (uint8_t *)whole->bytes, whole->size, out, err);
    if (!flow.stopped)
        return false;

    if (printer->style == VALUE_SQL) {
        if (!flow_through(&flow, value, err))
            return false;
        literal_put_start(out, column->charset, flow.form);
    } else if (is_shown_in_hex(column)) {
        flow.form = LITERAL_HEX;
        text_put(out, "0x");
    }
    flow.out = out;
    if (!flow_through(&flow, value, err))
        return false;
    text_add(out, "'", printer->style == VALUE_SQL);
    return true;
}

static bool put_value(struct value_printer *printer, const struct column *column,
                      const struct stored_value *value, struct text *out, struct error *err)
{
    if (value->null) {
        if (printer->style == VALUE_SQL)
            text_put(out, "NULL");
        return true;
    }
    if (!column->size)
        return value->pointer || value->patches || column->compressed
                   ? put_pieces(printer, column, value, out, err)
                   : put_whole(printer, column, value->bytes, value->size, out, err);
    if (value->size != column->size || value->pointer)
        return no_value(err);
    if (column->item_count)
        return put_items(printer, column, get_be_sized(value->bytes, value->size), out, err);
    return put_fixed(out, column, value->bytes, printer->style) || no_value(err);
}

bool value_print(struct value_printer *printer, const struct column *column,
                 const struct stored_value *value, struct text *out, struct error *err)
{
    if (!put_value(printer, column, value, out, err))
        return error_wrap(err, "column %s", column->name);
    return text_ok(out, err);
}

void value_printer_free(struct value_printer *printer)
{
    recoders_free(printer->recoders);
    printer->recoders = NULL;
    text_free(&printer->whole);
}

bool column_has_free_text(const struct column *column)
{
    return !is_shown_in_hex(column);
}

bool value_is_end_of_time(const struct column *column, const struct stored_value *value)
{
    enum { LAST_MICROSECOND = 999999, TIMESTAMP_SIZE = 7 };
    if (value->null || value->size != column->size)
        return false;
    if (column->type == COLUMN_BIGINT)
        return get_be64(value->bytes) == UINT64_MAX;
    return value->size == TIMESTAMP_SIZE && (get_be32(value->bytes) & INT32_MAX) == INT32_MAX &&
           get_be_sized(value->bytes + 4, 3) == LAST_MICROSECOND;
}
