#include "innodb/record/fields.h"

#include <limits.h>

enum {
    TWO_BYTES = 0x80, /* in the first byte of a length, or of the count of added fields */
    LENGTH_EXTERNAL = 0x40,
    LENGTH_HIGH_MASK = 0x3F,
    INFO_METADATA = REC_INFO_MINIMUM | REC_INFO_DELETED,
    SYSTEM_FIELDS = 2,
};

struct header_reader {
    struct header_bytes bytes;
    uint32_t used; /* may pass the size, which is checked at the end */
    uint32_t null_bitmap;
    uint32_t null_bits_used;
};

static unsigned header_byte(const struct header_reader *reader, uint32_t index)
{
    const struct header_bytes *bytes = &reader->bytes;
    return index < bytes->size ? bytes->first[(ptrdiff_t)index * bytes->step] : 0;
}

static unsigned next_byte(struct header_reader *reader)
{
    return header_byte(reader, reader->used++);
}

static bool next_is_null(struct header_reader *reader)
{
    uint32_t bit = reader->null_bits_used++;
    return header_byte(reader, reader->null_bitmap + bit / CHAR_BIT) >> bit % CHAR_BIT & 1;
}

static struct field next_field(struct header_reader *reader, unsigned code)
{
    if (!(code & FIELD_NOT_NULL) && next_is_null(reader))
        return (struct field){.null = true};
    unsigned length = code & FIELD_LENGTH_MASK;
    if (length != FIELD_SHORT && length != FIELD_LONG)
        return (struct field){.size = (uint16_t)length};

    unsigned first = next_byte(reader);
    if (length == FIELD_SHORT || !(first & TWO_BYTES))
        return (struct field){.size = (uint16_t)first};
    return (struct field){.size = (uint16_t)((first & LENGTH_HIGH_MASK) << 8 | next_byte(reader)),
                          .external = first & LENGTH_EXTERNAL};
}

static unsigned read_added_count(struct header_reader *reader)
{
    unsigned first = next_byte(reader);
    return first & TWO_BYTES ? first - TWO_BYTES + TWO_BYTES * next_byte(reader) : first;
}

static void add_field(struct rec_fields *rec, struct field field)
{
    field.start = (uint16_t)rec->size.data;
    rec->size.data += field.size;
    rec->fields[rec->count++] = field;
}

unsigned layout_nullable(const struct rec_layout *layout, unsigned count)
{
    unsigned nullable = 0;
    for (unsigned i = 0; i < count; i++)
        nullable += !(layout_code(layout, i) & FIELD_NOT_NULL);
    return nullable;
}

/* Which of a layout's fields a leaf record has: of the first `count`, those in its row version. */
struct rec_shape {
    unsigned count;
    unsigned version;
    bool has_metadata; /* MariaDB's hidden record has a BLOB pointer that no layout lists */
};

static bool version_has(const struct rec_layout *layout, unsigned version, unsigned position)
{
    if (!layout->lives)
        return true;
    struct field_life life = layout->lives[position];
    return life.added <= version && (life.dropped == 0 || version < life.dropped);
}

static bool read_mariadb_shape(struct header_reader *reader, unsigned status, unsigned info,
                               struct rec_shape *shape)
{
    if (status != REC_INSTANT)
        return status == REC_LEAF || status == REC_NODE;
    shape->has_metadata = (info & INFO_METADATA) == INFO_METADATA;
    shape->count += read_added_count(reader) + (shape->has_metadata ? 0 : 1);
    return true;
}

static bool read_mysql_shape(struct header_reader *reader, const struct rec_layout *layout,
                             unsigned status, unsigned info, struct rec_shape *shape)
{
    if (status != REC_LEAF)
        return status == REC_NODE;
    if (info & REC_INFO_VERSIONED) {
        shape->count = layout->count;
        shape->version = next_byte(reader);
        return !(info & REC_INFO_COUNTED);
    }
    if (info & REC_INFO_COUNTED) {
        unsigned first = next_byte(reader);
        shape->count = first & TWO_BYTES ? (first - TWO_BYTES) << 8 | next_byte(reader) : first;
    }
    return true;
}

static unsigned shape_nullable(const struct rec_layout *layout, struct rec_shape shape)
{
    unsigned nullable = layout->unlisted_nullable;
    for (unsigned i = 0; i < shape.count; i++)
        nullable +=
            !(layout_code(layout, i) & FIELD_NOT_NULL) && version_has(layout, shape.version, i);
    return nullable;
}

bool fields_from_header(const struct rec_layout *layout, unsigned status, unsigned info,
                        struct header_bytes header, struct rec_fields *out)
{
    struct header_reader reader = {.bytes = header};
    struct rec_shape shape = {.count = layout->core_count};
    bool known = layout->by_info_bits ? read_mysql_shape(&reader, layout, status, info, &shape)
                                      : read_mariadb_shape(&reader, status, info, &shape);
    /* Above the leaves a record stores only the key, but has the NULL bitmap of a leaf record. */
    unsigned stored = status == REC_NODE ? layout->key_count : shape.count;
    if (!known || shape.count > layout->count || stored > shape.count)
        return false;

    reader.null_bitmap = reader.used;
    reader.used += (shape_nullable(layout, shape) + CHAR_BIT - 1) / CHAR_BIT;
    out->count = 0;
    out->size.data = 0;
    for (unsigned i = 0; i < stored; i++) {
        if (version_has(layout, shape.version, i))
            add_field(out, next_field(&reader, layout_code(layout, i)));
        if (shape.has_metadata && i + 1 == layout->key_count + SYSTEM_FIELDS)
            add_field(out, (struct field){.size = BLOB_POINTER_SIZE, .external = true});
    }
    if (status == REC_NODE)
        add_field(out, (struct field){.size = CHILD_POINTER_SIZE});
    out->size.header = COMPACT_FIXED_SIZE + reader.used;
    return reader.used <= header.size && out->size.data < PAGE_SIZE_MAX;
}

bool stored_field_of(const struct index_page *page, const struct rec_layout *layout, uint32_t rec,
                     unsigned position, unsigned *out)
{
    *out = position;
    if (!layout->lives)
        return true;
    const uint8_t *flags = rec_flags(page, rec);
    unsigned version = *flags & REC_INFO_VERSIONED ? flags[-1] : 0;
    for (unsigned i = 0; i < position; i++)
        *out -= !version_has(layout, version, i);
    return version_has(layout, version, position);
}

static bool fields_of_redundant_rec(const struct index_page *page, uint32_t rec,
                                    struct rec_fields *out)
{
    if (!redundant_rec_size(page, rec, &out->size))
        return false;
    out->count = redundant_field_count(page->bytes + rec);
    uint32_t start = 0;
    for (unsigned i = 0; i < out->count; i++) {
        uint32_t end = redundant_field_end(page, rec, i);
        if (end < start)
            return false;
        out->fields[i] = (struct field){
            .start = (uint16_t)start,
            .size = (uint16_t)(end - start),
            .null = page->bytes[redundant_entry(page, rec, i)] & REDUNDANT_NULL,
            .external = redundant_entry_size(page->bytes + rec) == 2 &&
                        page->bytes[redundant_entry(page, rec, i)] & LENGTH_EXTERNAL,
        };
        start = end;
    }
    return true;
}

bool fields_of_rec(const struct index_page *page, const struct rec_layout *layout, uint32_t rec,
                   struct rec_fields *out)
{
    if (!page->compact)
        return fields_of_redundant_rec(page, rec, out);
    if (!index_has_user_rec(page, rec))
        return false;
    const uint8_t *flags = rec_flags(page, rec);
    struct header_bytes header = {flags - 1, -1, rec - page->fixed_size - page->heap_start};
    return fields_from_header(layout, rec_low_bits(page, rec), *flags, header, out) &&
           index_holds(page, rec, out->size);
}

bool size_of_rec(const struct index_page *page, const struct rec_layout *layout, uint32_t rec,
                 struct rec_size *out)
{
    if (!page->compact)
        return redundant_rec_size(page, rec, out);
    struct rec_fields fields;
    if (!fields_of_rec(page, layout, rec, &fields))
        return false;
    *out = fields.size;
    return true;
}
