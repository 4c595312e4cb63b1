#include "tables/fresh/record.h"

#include <inttypes.h>
#include <limits.h>

enum {
    ONE_BYTE_MAX = 127, /* of a long field's length, and of a redundant record's data */
    LENGTH_OF_TWO_BYTES = 0x8000,
    LENGTH_EXTERNAL = 0x4000,
    REDUNDANT_LONG_NULL = REDUNDANT_NULL << CHAR_BIT,
};

static unsigned code_of(const struct fresh_record *record, const struct record_style *style,
                        unsigned field)
{
    return record->is_node && field == record->count - 1 ? FIELD_NOT_NULL | CHILD_POINTER_SIZE
                                                         : layout_code(style->layout, field);
}

/* 0 for a field of variable length. */
static uint32_t fixed_size(unsigned code)
{
    return (code & FIELD_LENGTH_MASK) == FIELD_LONG ? 0 : code & FIELD_LENGTH_MASK;
}

static bool is_long(unsigned code)
{
    return (code & FIELD_LENGTH_MASK) == FIELD_LONG;
}

uint32_t fresh_field_size(const struct fresh_record *record, const struct record_style *style,
                          unsigned field)
{
    if (record->values[field].null)
        return style->compact ? 0 : fixed_size(code_of(record, style, field));
    return record->external[field] ? style->local_size + BLOB_POINTER_SIZE
                                   : record->values[field].size;
}

/* The bytes that a compact record's header needs for a field's length. */
static unsigned length_size(const struct fresh_record *record, unsigned code, unsigned field)
{
    if (record->values[field].null || fixed_size(code))
        return 0;
    return is_long(code) && (record->external[field] || record->values[field].size > ONE_BYTE_MAX)
               ? 2
               : 1;
}

/* A node pointer, too, has a bit for each field of the index. */
static uint32_t null_bytes(const struct rec_layout *layout)
{
    return (layout_nullable(layout, layout->count) + CHAR_BIT - 1) / CHAR_BIT;
}

static unsigned end_size(const struct fresh_record *record, uint64_t data)
{
    return data <= ONE_BYTE_MAX && !record->external_count ? 1 : 2;
}

/* Returns the whole size. That in `record` is valid only if the record fits a page. */
static uint64_t measure(struct fresh_record *record, const struct record_style *style)
{
    uint64_t data = 0;
    uint32_t lengths = 0;
    for (unsigned i = 0; i < record->count; i++) {
        data += fresh_field_size(record, style, i);
        lengths += length_size(record, code_of(record, style, i), i);
    }
    record->size.data = (uint32_t)data;
    record->size.header = style->compact
                              ? COMPACT_FIXED_SIZE + null_bytes(style->layout) + lengths
                              : REDUNDANT_FIXED_SIZE + record->count * end_size(record, data);
    return record->size.header + data;
}

static bool move_longest(struct fresh_record *record, const struct record_style *style)
{
    unsigned longest = 0;
    uint32_t size = style->local_size + (style->local_size ? 1 : 2) * BLOB_POINTER_SIZE;
    for (unsigned i = style->layout->key_count; i < record->count && !record->is_node; i++) {
        const struct fresh_value *value = &record->values[i];
        if (!record->external[i] && !value->null && value->size > size &&
            is_long(code_of(record, style, i))) {
            longest = i;
            size = value->size;
        }
    }
    if (!longest)
        return false;
    record->external[longest] = true;
    record->external_count++;
    return true;
}

static bool field_can_hold(unsigned code, const struct fresh_value *value)
{
    if (value->null)
        return !(code & FIELD_NOT_NULL);
    return fixed_size(code) ? value->size == fixed_size(code)
                            : is_long(code) || value->size <= UCHAR_MAX;
}

bool fresh_record_plan(struct fresh_record *record, const struct record_style *style,
                       uint32_t limit, struct error *err)
{
    for (unsigned i = 0; i < record->count; i++) {
        record->external[i] = false;
        if (!field_can_hold(code_of(record, style, i), &record->values[i]))
            return error_set(err, CODE_ROWS_DAMAGED,
                             "field %u of a record has a value that its column cannot hold", i);
    }
    record->external_count = 0;
    uint64_t size = measure(record, style);
    while (size >= limit && move_longest(record, style))
        size = measure(record, style);
    return size <= REDUNDANT_LONG_END_MASK ||
           error_set(err, CODE_LIMIT, "a record of %" PRIu64 " bytes fits no page", size);
}

static void put_compact_header(const struct fresh_record *record, const struct record_style *style,
                               uint8_t *origin)
{
    uint8_t *nulls = origin - COMPACT_FIXED_SIZE - 1;
    uint8_t *length = nulls - null_bytes(style->layout);
    unsigned nullable = 0;
    for (unsigned i = 0; i < record->count; i++) {
        unsigned code = code_of(record, style, i);
        if (record->values[i].null)
            *(nulls - nullable / CHAR_BIT) |= (uint8_t)(1 << nullable % CHAR_BIT);
        nullable += !(code & FIELD_NOT_NULL);

        uint32_t size = fresh_field_size(record, style, i);
        unsigned bytes = length_size(record, code, i);
        unsigned flags = LENGTH_OF_TWO_BYTES | (record->external[i] ? LENGTH_EXTERNAL : 0);
        if (bytes == 2)
            *length-- = (uint8_t)((flags | size) >> CHAR_BIT);
        if (bytes)
            *length-- = (uint8_t)size;
    }
}

static void put_redundant_header(const struct fresh_record *record,
                                 const struct record_style *style, uint8_t *origin)
{
    unsigned entry_size = end_size(record, record->size.data);
    uint8_t *entry = origin - REDUNDANT_FIXED_SIZE;
    uint32_t end = 0;
    for (unsigned i = 0; i < record->count; i++) {
        bool null = record->values[i].null;
        end += fresh_field_size(record, style, i);
        entry -= entry_size;
        if (entry_size == 1)
            *entry = (uint8_t)(end | (null ? REDUNDANT_NULL : 0));
        else
            put_be16(entry, end | (null ? REDUNDANT_LONG_NULL : 0) |
                                (record->external[i] ? LENGTH_EXTERNAL : 0));
    }
    uint8_t *count = origin - 2 * REC_LINK_SIZE; /* its top bits are the heap number's last */
    put_be16(count, get_be16(count) | record->count << 1 | (entry_size == 1));
}

void fresh_record_put_header(const struct fresh_record *record, const struct record_style *style,
                             struct index_page *page, uint32_t rec, uint32_t heap_number)
{
    rec_set_heap_number(page, rec, heap_number,
                        style->compact && record->is_node ? REC_NODE : REC_LEAF);
    (style->compact ? put_compact_header : put_redundant_header)(record, style, page->bytes + rec);
}
