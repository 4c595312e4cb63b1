/* MySQL's binary JSON as text, or as an SQL expression.
 *
 * Text is what a server shows, but read again it would turn a date into a string, a DECIMAL into a
 * double, and a long double perhaps into its neighbour. A document that has one of these is given
 * to SQL as calls of JSON_OBJECT() and JSON_ARRAY() instead. */
#include <inttypes.h>
#include <openssl/evp.h>

#include "tables/definition/formats.h"
#include "tables/definition/sql_text.h"

enum json_type {
    SMALL_OBJECT,
    LARGE_OBJECT,
    SMALL_ARRAY,
    LARGE_ARRAY,
    LITERAL,
    INT16,
    UINT16,
    INT32,
    UINT32,
    INT64,
    UINT64,
    DOUBLE,
    STRING,
    OPAQUE = 15,
};

enum { DEPTH_MAX = 101, OPAQUE_DATE = 10, FRACTION_BITS = 24, BASE64_LINE = 57 };

struct part {
    const uint8_t *bytes;
    size_t size;
};

/* An object or array that is being printed. */
struct container {
    struct part whole;
    size_t width; /* of its counts and offsets */
    size_t count;
    size_t next;
    bool is_object;
};

struct walk {
    struct text *out;
    bool as_calls;
    bool needs_calls;
    unsigned unknown_type; /* plus 1, of an opaque value that no expression gives */
    /* No two values share bytes, so their sizes add up to no more than the document's. */
    size_t budget;
    struct container open[DEPTH_MAX];
    size_t depth;
};

static bool spend(struct walk *walk, size_t size)
{
    return !__builtin_sub_overflow(walk->budget, size, &walk->budget);
}

static bool skip(struct part *part, size_t size)
{
    if (size > part->size)
        return false;
    *part = (struct part){part->bytes + size, part->size - size};
    return true;
}

/* Narrows the part to the bytes behind a length in groups of 7 bits. */
static bool take_counted(struct part *part)
{
    uint64_t length = 0;
    for (unsigned shift = 0; shift < 35 && part->size; shift += 7) {
        uint8_t byte = part->bytes[0];
        skip(part, 1);
        length |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            bool fits = length <= part->size;
            part->size = length;
            return fits;
        }
    }
    return false;
}

static bool put_string(struct walk *walk, struct part string)
{
    static const char letters[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                   ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};
    if (walk->as_calls) {
        string_put_sql(walk->out, charset_named("utf8mb4"), string.bytes, string.size, true);
        return spend(walk, string.size);
    }
    text_char(walk->out, '"');
    for (size_t i = 0; i < string.size; i++) {
        uint8_t byte = string.bytes[i];
        if (byte < sizeof letters && letters[byte])
            text_add(walk->out, (char[]){'\\', letters[byte]}, 2);
        else if (byte < ' ')
            text_printf(walk->out, "\\u%04x", byte);
        else
            text_char(walk->out, (char)byte);
    }
    text_char(walk->out, '"');
    return spend(walk, string.size);
}

static bool put_double(struct walk *walk, uint64_t bits)
{
    double number;
    memcpy(&number, &bits, sizeof number);
    struct text *out = walk->out;
    size_t start = out->size;
    bool is_short;
    if (!real_put(out, number, false, &is_short))
        return false;
    walk->needs_calls |= !is_short;
    if (out->failed || memchr(out->bytes + start, 'e', out->size - start))
        return true;
    if (walk->as_calls)
        text_put(out, "e0");
    else if (!memchr(out->bytes + start, '.', out->size - start))
        text_put(out, ".0");
    return true;
}

static bool put_number(struct walk *walk, enum json_type type, struct part value)
{
    size_t size = type <= UINT16 ? 2 : 4;
    if (type > UINT32)
        size = 8;
    if (value.size < size)
        return false;
    uint64_t bits = get_le_sized(value.bytes, size);
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    if (type == DOUBLE)
        return put_double(walk, bits);
    if (type == INT16 || type == INT32 || type == INT64)
        text_signed(walk->out, (int64_t)((bits ^ sign) - sign));
    else
        text_number(walk->out, bits, 0);
    return true;
}

static bool put_decimal(struct walk *walk, struct part value)
{
    enum { DIGITS_MAX = 65 };
    if (value.size <= 2 || value.size - 2 != decimal_size(value.bytes[0], value.bytes[1]))
        return false;
    text_put(walk->out, walk->as_calls ? "CAST(" : "");
    bool ok = decimal_put(walk->out, value.bytes + 2, value.bytes[0], value.bytes[1]);
    if (walk->as_calls)
        text_printf(walk->out, " AS DECIMAL(%" PRIu64 ",%u))", min_u64(value.bytes[0], DIGITS_MAX),
                    value.bytes[1]);
    return ok;
}

/* No cast gives a TIMESTAMP, so that comes back as the DATETIME that equals it. */
static bool put_time(struct walk *walk, unsigned type, struct part value)
{
    if (value.size != sizeof(uint64_t))
        return false;
    int64_t packed = (int64_t)get_le64(value.bytes);
    bool with_date = type != COLUMN_OLD_TIME;
    bool with_time = type != OPAQUE_DATE;
    struct time_parts time = time_unpack(magnitude(packed) >> FRACTION_BITS, with_date);
    time.negative = packed < 0;
    time.fraction = magnitude(packed) % (1U << FRACTION_BITS);
    text_put(walk->out, walk->as_calls ? "CAST('" : "\"");
    bool ok = time_put(walk->out, &time, with_date, with_time, with_time ? 6 : 0);
    if (walk->as_calls)
        text_printf(walk->out, "' AS %s%s)", with_date ? "DATE" : "", with_time ? "TIME(6)" : "");
    else
        text_char(walk->out, '"');
    return ok;
}

static void put_bytes(struct walk *walk, unsigned type, struct part value)
{
    if (type != COLUMN_VARCHAR)
        walk->unknown_type = type + 1;
    if (walk->as_calls) {
        text_put(walk->out, "_binary x'"); /* MySQL 5.7 would keep a bare one as a BIT */
        text_hex(walk->out, value.bytes, value.size);
        text_char(walk->out, '\'');
        return;
    }
    text_printf(walk->out, "\"base64:type%u:", type);
    for (size_t at = 0; at < value.size; at += BASE64_LINE) {
        uint8_t line[BASE64_LINE / 3 * 4 + 1];
        text_put(walk->out, at ? "\\n" : "");
        int size =
            EVP_EncodeBlock(line, value.bytes + at, (int)min_u64(BASE64_LINE, value.size - at));
        text_add(walk->out, line, (size_t)size);
    }
    text_char(walk->out, '"');
}

static bool put_opaque(struct walk *walk, struct part value)
{
    unsigned type = value.size ? value.bytes[0] : 0;
    if (!skip(&value, 1) || !take_counted(&value) || !spend(walk, value.size))
        return false;
    walk->needs_calls = true;
    if (type == COLUMN_DECIMAL)
        return put_decimal(walk, value);
    if (type == OPAQUE_DATE || type == COLUMN_OLD_TIME || type == COLUMN_OLD_DATETIME ||
        type == COLUMN_OLD_TIMESTAMP)
        return put_time(walk, type, value);
    put_bytes(walk, type, value);
    return true;
}

static bool open_container(struct walk *walk, enum json_type type, struct part value)
{
    size_t width = type == SMALL_OBJECT || type == SMALL_ARRAY ? 2 : 4;
    bool is_object = type <= LARGE_OBJECT;
    if (walk->depth == DEPTH_MAX || value.size < 2 * width)
        return false;
    size_t count = get_le_sized(value.bytes, width);
    size_t size = get_le_sized(value.bytes + width, width);
    size_t header = 2 * width + count * (1 + width + (is_object ? width + 2 : 0));
    if (size > value.size || header > size || !spend(walk, header))
        return false;
    walk->open[walk->depth++] = (struct container){{value.bytes, size}, width, count, 0, is_object};
    if (walk->as_calls)
        text_put(walk->out, is_object ? "JSON_OBJECT(" : "JSON_ARRAY(");
    else
        text_char(walk->out, is_object ? '{' : '[');
    return true;
}

static bool put_value(struct walk *walk, unsigned type, struct part value)
{
    static const char *const literals[] = {"null", "true", "false"};
    if (type <= LARGE_ARRAY)
        return open_container(walk, type, value);
    if (type == STRING)
        return take_counted(&value) && put_string(walk, value);
    if (type == OPAQUE)
        return put_opaque(walk, value);
    if (type != LITERAL)
        return type <= DOUBLE && put_number(walk, type, value);
    if (!value.size || value.bytes[0] >= COUNT_OF(literals))
        return false;
    if (walk->as_calls)
        text_printf(walk->out, "CAST('%s' AS JSON)", literals[value.bytes[0]]);
    else
        text_put(walk->out, literals[value.bytes[0]]);
    return true;
}

static bool put_member(struct walk *walk, struct container *in)
{
    size_t number = in->next++;
    const uint8_t *entries = in->whole.bytes + 2 * in->width;
    text_put(walk->out, number ? ", " : "");
    if (in->is_object) {
        const uint8_t *entry = entries + number * (in->width + 2);
        struct part key = in->whole;
        size_t size = get_le16(entry + in->width);
        if (!skip(&key, get_le_sized(entry, in->width)) || size > key.size ||
            !put_string(walk, (struct part){key.bytes, size}))
            return false;
        text_put(walk->out, walk->as_calls ? ", " : ": ");
        entries += in->count * (in->width + 2);
    }
    const uint8_t *entry = entries + number * (1 + in->width);
    if (entry[0] >= LITERAL && entry[0] <= (in->width == 2 ? UINT16 : UINT32))
        return put_value(walk, entry[0], (struct part){entry + 1, in->width});
    struct part value = in->whole;
    return skip(&value, get_le_sized(entry + 1, in->width)) && put_value(walk, entry[0], value);
}

/* A server reads an empty value as null. */
static bool put_document(struct walk *walk, const uint8_t *bytes, size_t size)
{
    walk->budget = size;
    walk->depth = 0;
    bool ok = size ? put_value(walk, bytes[0], (struct part){bytes + 1, size - 1})
                   : put_value(walk, LITERAL, (struct part){(const uint8_t *)"", 1});
    while (ok && walk->depth) {
        struct container *in = &walk->open[walk->depth - 1];
        if (in->next < in->count) {
            ok = put_member(walk, in);
            continue;
        }
        const char *end = in->is_object ? "}" : "]";
        text_put(walk->out, walk->as_calls ? ")" : end);
        walk->depth--;
    }
    return ok;
}

bool binary_json_put(struct text *out, enum value_style style, const uint8_t *bytes, size_t size,
                     struct error *err)
{
    struct text shown = {0};
    struct walk walk = {.out = style == VALUE_SQL ? &shown : out};
    bool ok = put_document(&walk, bytes, size) ||
              error_set(err, CODE_ROWS_DAMAGED, "a JSON value cannot be read");
    ok = ok && text_ok(&shown, err);
    if (ok && style == VALUE_SQL && walk.unknown_type) {
        ok = error_set(err, CODE_UNSUPPORTED,
                       "a JSON value holds bytes of column type %u, which SQL cannot spell",
                       walk.unknown_type - 1);
        err->hint = "--format ibd gives such a value exactly";
    } else if (ok && style == VALUE_SQL && walk.needs_calls) {
        walk = (struct walk){.out = out, .as_calls = true};
        text_put(out, "CAST(");
        put_document(&walk, bytes, size);
        text_put(out, " AS JSON)");
    } else if (ok && style == VALUE_SQL) {
        string_put_sql(out, charset_named("utf8mb4"), (uint8_t *)shown.bytes, shown.size, true);
    }
    text_free(&shown);
    return ok;
}
