/* The description of the fields that begins a compressed page's stream: a number for each, and one
 * more. On a leaf that is the field with the system columns, or 0 if there are none; above the
 * leaves it is the size of the NULL bitmap, in bits. */
#include "innodb/record/zip_parts.h"

enum {
    NUMBER_NOT_NULL = 1, /* the other bits are a fixed length, or in one byte one of these: */
    NUMBER_SHORT = 0,
    NUMBER_LONG = 126,
    MERGED_LENGTH_MAX = 768,
};

static bool is_leaf(const struct zip_page *zip)
{
    return get_be16(zip->frame + INDEX_AT_LEVEL) == 0;
}

static unsigned code_of(unsigned number, unsigned number_size)
{
    bool is_long = number_size == 1 && number >= NUMBER_LONG;
    return (is_long ? FIELD_LONG : number >> 1) | (number & NUMBER_NOT_NULL ? FIELD_NOT_NULL : 0);
}

static bool read_last_number(struct zip_page *zip, unsigned number)
{
    struct rec_layout *layout = &zip->layout;
    layout->core_count = layout->key_count = layout->count;
    if (is_leaf(zip)) {
        zip->column_size = number ? SYSTEM_COLUMNS_SIZE : 0;
        if (number >= layout->count)
            return false;
        if (number)
            layout->key_count = number;
        return true;
    }
    unsigned listed = layout_nullable(layout, layout->count);
    zip->column_size = CHILD_POINTER_SIZE;
    layout->unlisted_nullable = number >= listed ? number - listed : 0;
    return number >= listed;
}

bool zip_read_description(struct zip_page *zip)
{
    zip->layout = (struct rec_layout){.codes = zip->codes};
    for (uint32_t at = 0;;) {
        unsigned number;
        unsigned size = zip_read_number(zip->description + at, zip->description_size - at, &number);
        if (size == 0)
            return false;
        at += size;
        if (at == zip->description_size)
            return read_last_number(zip, number);
        if (zip->layout.count == REC_FIELDS_MAX)
            return false;
        put_be16(zip->codes + (size_t)zip->layout.count++ * FIELD_CODE_SIZE, code_of(number, size));
    }
}

struct describer {
    struct zip_page *zip;
    unsigned count;         /* of the numbers written */
    unsigned merged_length; /* of the fixed NOT NULL fields that are still to be written */
};

static void write_number(struct describer *out, unsigned number, bool two_bytes)
{
    struct zip_page *zip = out->zip;
    zip->description_size +=
        zip_write_number(zip->description + zip->description_size, number, two_bytes);
    out->count++;
}

static void write_fixed(struct describer *out, unsigned length, unsigned not_null)
{
    unsigned number = length << 1 | not_null;
    write_number(out, number, number >= NUMBER_LONG);
}

static void flush_merged(struct describer *out)
{
    if (out->merged_length > 0)
        write_fixed(out, out->merged_length, NUMBER_NOT_NULL);
    out->merged_length = 0;
}

static void describe_field(struct describer *out, unsigned code)
{
    unsigned length = code & FIELD_LENGTH_MASK;
    unsigned not_null = code & FIELD_NOT_NULL ? NUMBER_NOT_NULL : 0;
    bool is_fixed = length != FIELD_SHORT && length != FIELD_LONG;
    if (!is_fixed || !not_null || out->merged_length + length > MERGED_LENGTH_MAX)
        flush_merged(out);

    if (!is_fixed)
        write_number(out, (length == FIELD_LONG ? NUMBER_LONG : NUMBER_SHORT) | not_null, false);
    else if (!not_null)
        write_fixed(out, length, 0);
    else
        out->merged_length += length;
}

bool zip_describe(struct zip_page *zip, const struct rec_layout *layout)
{
    struct describer out = {.zip = zip};
    zip->description_size = 0;
    unsigned count = is_leaf(zip) ? layout->count : layout->key_count;
    unsigned last_number = is_leaf(zip) ? 0 : layout_nullable(layout, layout->count);
    for (unsigned i = 0; i < count; i++) {
        if (i == layout->key_count) {
            flush_merged(&out);
            last_number = out.count;
        }
        describe_field(&out, layout_code(layout, i));
    }
    flush_merged(&out);
    write_number(&out, last_number, false);
    return zip_read_description(zip);
}
