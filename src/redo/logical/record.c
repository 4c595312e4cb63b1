#include "redo/logical/record.h"

#include <limits.h>
#include <zlib.h>

#include "redo/pieces.h"

enum {
    LAYOUT_INSTANT = 0x8000,
    FLAG_KEEP_SYSTEM_COLUMNS = 4,
    UNDO_KIND_MAX = 2,
    CRYPT_DATA_AT_SEED_SIZE = 7,
    /* These two only let garbage fail early, instead of looking like the start of a huge record. */
    CHANGES_MAX = 4 * REC_FIELDS_MAX,
    DIFFERENCES_SIZE_MAX = 4 * PAGE_SIZE_MAX,
};

/* The layouts of MySQL 8.0.29 and later */
enum {
    LAYOUT_VERSION_NUMBERED = 1,
    LAYOUT_IS_COMPACT = 1,
    LAYOUT_HAS_HISTORY = 2,
    LAYOUT_HAS_CORE = 4,
    LAYOUT_FLAGS = LAYOUT_IS_COMPACT | LAYOUT_HAS_HISTORY | LAYOUT_HAS_CORE,
    ENTRY_WAS_ADDED = 0x8000,
    ENTRY_WAS_DROPPED = 0x4000,
    ENTRY_POSITION_MASK = 0x3FFF,
};

enum { METADATA_CORRUPT_INDEXES = 1, METADATA_COUNTER = 2, WIDE_NUMBER_MARK = 0xFF };

#define LENGTH_NULL UINT32_MAX

static void require(struct record_parser *in, bool condition)
{
    if (!condition && in->status == MTR_WHOLE)
        in->status = MTR_FAILED;
}

static const uint8_t *take(struct record_parser *in, size_t size)
{
    if (in->status == MTR_WHOLE && size > (size_t)(in->end - in->at))
        in->status = MTR_INCOMPLETE;
    if (in->status != MTR_WHOLE)
        return NULL;
    in->at += size;
    return in->at - size;
}

static struct bytes read_bytes(struct record_parser *in, uint32_t size)
{
    const uint8_t *at = take(in, size);
    return (struct bytes){at, at ? size : 0};
}

static uint64_t read_fixed(struct record_parser *in, unsigned size)
{
    const uint8_t *at = take(in, size);
    uint64_t value = 0;
    for (unsigned i = 0; at && i < size; i++)
        value = value << CHAR_BIT | at[i];
    return value;
}

static uint32_t read_u8(struct record_parser *in)
{
    return (uint32_t)read_fixed(in, sizeof(uint8_t));
}

static uint32_t read_u16(struct record_parser *in)
{
    return (uint32_t)read_fixed(in, sizeof(uint16_t));
}

static uint32_t read_u32(struct record_parser *in)
{
    return (uint32_t)read_fixed(in, sizeof(uint32_t));
}

/* MySQL 8 has short forms for numbers just below 2^32, which leave out the leading ones. */
static uint32_t read_high_number(struct record_parser *in, uint32_t first)
{
    require(in, in->syntax == SYNTAX_8 && first >= 0xF8 && first != 0xFF);
    if (first < 0xFC)
        return UINT32_C(0xFFFFFC00) | (first & 3) << 8 | read_u8(in);
    if (first < 0xFE)
        return UINT32_C(0xFFFE0000) | (first & 1) << 16 | read_u16(in);
    return UINT32_C(0xFF000000) | (uint32_t)read_fixed(in, 3);
}

/* The leading ones of the first byte count the bytes that follow. */
static uint32_t read_number(struct record_parser *in)
{
    uint32_t first = read_u8(in);
    if (first < 0x80)
        return first;
    if (first < 0xC0)
        return (first & 0x3F) << 8 | read_u8(in);
    if (first < 0xE0)
        return (first & 0x1F) << 16 | read_u16(in);
    if (first < 0xF0)
        return (first & 0x0F) << 24 | (uint32_t)read_fixed(in, 3);
    return first == 0xF0 ? read_u32(in) : read_high_number(in, first);
}

static uint64_t read_long_number(struct record_parser *in)
{
    uint64_t high = read_number(in);
    return high << 32 | read_u32(in);
}

/* One number; or a mark, and one for each half. */
static uint64_t read_wide_number(struct record_parser *in)
{
    uint64_t high = 0;
    if (in->at < in->end && *in->at == WIDE_NUMBER_MARK) {
        read_u8(in);
        high = read_number(in);
    }
    return high << 32 | read_number(in);
}

static struct bytes read_since(const struct record_parser *in, const uint8_t *start)
{
    return (struct bytes){start, (uint32_t)(in->at - start)};
}

static struct bytes read_string(struct record_parser *in)
{
    return read_bytes(in, read_u16(in));
}

/* Leaves out the final NUL. */
static struct bytes read_path(struct record_parser *in, bool of_table)
{
    struct bytes path = read_string(in);
    require(in, path.size > 0 && path.at[path.size - 1] == 0);
    if (in->status != MTR_WHOLE)
        return (struct bytes){0};
    path.size--;
    require(in, !of_table || is_tablespace_path(path.at, path.size));
    return path;
}

static uint32_t read_rec(struct record_parser *in)
{
    uint32_t rec = read_u16(in);
    require(in, rec >= COMPACT_INFIMUM);
    return rec;
}

static void read_layout_fields(struct record_parser *in, struct rec_layout *layout)
{
    layout->key_count = read_u16(in);
    require(in, layout->count <= REC_FIELDS_MAX && layout->core_count <= layout->count &&
                    layout->key_count <= layout->core_count && layout->key_count > 0);
    layout->codes = take(in, (size_t)layout->count * FIELD_CODE_SIZE);
}

static void read_layout(struct record_parser *in, struct rec_layout *layout)
{
    uint32_t first = read_u16(in);
    layout->count = layout->core_count = first & (LAYOUT_INSTANT - 1);
    /* After an instant ALTER both counts are given, and the two vendors chose opposite orders. */
    if (first & LAYOUT_INSTANT && in->syntax == SYNTAX_8)
        layout->count = read_u16(in);
    else if (first & LAYOUT_INSTANT)
        layout->core_count = read_u16(in);
    read_layout_fields(in, layout);
}

bool read_history_entry(struct record_parser *in, bool numbered, struct history_entry *out)
{
    out->field = numbered ? read_u16(in) : 0;
    uint32_t word = read_u16(in);
    out->position = word & ENTRY_POSITION_MASK;
    out->life.added = word & ENTRY_WAS_ADDED ? (uint8_t)read_u8(in) : 0;
    out->life.dropped = word & ENTRY_WAS_DROPPED ? (uint8_t)read_u8(in) : 0;
    return in->status == MTR_WHOLE;
}

static void read_history(struct record_parser *in, bool numbered, struct legacy_record *out)
{
    uint32_t count = read_u16(in);
    require(in, count <= out->layout.count && out->layout.count <= REC_FIELDS_MAX);
    out->history = (struct field_history){.present = true, .unnumbered = !numbered};
    const uint8_t *start = in->at;
    struct history_entry entry;
    for (uint32_t i = 0; i < count && read_history_entry(in, numbered, &entry); i++) {
        require(in, entry.field < out->layout.count && entry.position < out->layout.count);
        out->history.has_move |= !entry.life.added && !entry.life.dropped;
    }
    out->history.entries = read_since(in, start);
}

static void read_flagged_layout(struct record_parser *in, struct legacy_record *out)
{
    uint32_t version = read_u8(in);
    uint32_t flags = read_u8(in);
    require(in, version <= LAYOUT_VERSION_NUMBERED && flags <= LAYOUT_FLAGS);
    out->compact = flags & LAYOUT_IS_COMPACT;
    if (flags & (LAYOUT_IS_COMPACT | LAYOUT_HAS_HISTORY))
        out->layout.count = out->layout.core_count = read_u16(in);
    if (out->compact && flags & LAYOUT_HAS_CORE)
        out->layout.core_count = read_u16(in);
    if (out->compact)
        read_layout_fields(in, &out->layout);
    if (flags & LAYOUT_HAS_HISTORY)
        read_history(in, version == LAYOUT_VERSION_NUMBERED, out);
}

bool read_metadata_item(struct record_parser *in, struct table_metadata *out)
{
    uint32_t item = read_u8(in);
    require(in, item == METADATA_COUNTER || item == METADATA_CORRUPT_INDEXES);
    if (item == METADATA_COUNTER)
        out->counter = read_wide_number(in);
    else
        out->corrupt_indexes = read_bytes(in, read_u8(in) * CORRUPT_INDEX_SIZE);
    return in->status == MTR_WHOLE;
}

bool read_table_metadata(struct record_parser *in, struct table_metadata *out)
{
    *out = (struct table_metadata){.table = read_wide_number(in)};
    out->version = read_wide_number(in);
    return read_metadata_item(in, out);
}

static void read_system_columns(struct record_parser *in, uint32_t flags,
                                struct system_columns *out)
{
    out->keep = flags & FLAG_KEEP_SYSTEM_COLUMNS;
    out->field = read_number(in);
    out->roll_pointer = take(in, ROLL_POINTER_SIZE);
    out->transaction = read_long_number(in);
}

bool read_difference(struct record_parser *in, struct rec_difference *out)
{
    uint32_t first = read_number(in);
    *out = (struct rec_difference){.same_form = !(first & 1)};
    if (!out->same_form) {
        out->bits = (uint8_t)read_u8(in);
        out->header_size = read_number(in);
        out->shared = read_number(in);
    }
    require(in, first >> 1 < PAGE_SIZE_MAX && out->header_size < PAGE_SIZE_MAX &&
                    out->shared < PAGE_SIZE_MAX);
    out->literal = read_bytes(in, first >> 1);
    return in->status == MTR_WHOLE;
}

bool read_change(struct record_parser *in, struct field_change *out)
{
    out->field = read_number(in);
    uint32_t length = read_number(in);
    out->null = length == LENGTH_NULL;
    /* A virtual column is not in the page, so its value may be longer than one. */
    require(in, out->null || length < PAGE_SIZE_MAX || out->field >= REC_FIELDS_MAX);
    out->bytes = read_bytes(in, out->null ? 0 : length);
    return in->status == MTR_WHOLE;
}

static void read_insert(struct record_parser *in, struct legacy_record *out)
{
    out->offset = read_rec(in);
    const uint8_t *start = in->at;
    struct rec_difference difference;
    read_difference(in, &difference);
    out->bytes = read_since(in, start);
}

static void read_insert_list(struct record_parser *in, struct legacy_record *out)
{
    uint32_t size = read_u32(in);
    require(in, size <= DIFFERENCES_SIZE_MAX);
    out->bytes = read_bytes(in, size);
    if (in->status != MTR_WHOLE)
        return;
    struct record_parser list = parser_of(in->syntax, out->bytes.at, size);
    struct rec_difference difference;
    while (list.at < list.end && in->status == MTR_WHOLE)
        require(in, read_difference(&list, &difference));
}

static void read_update(struct record_parser *in, struct legacy_record *out)
{
    read_system_columns(in, read_u8(in), &out->system);
    out->offset = read_rec(in);
    out->value = read_u8(in);
    out->length = read_number(in);
    require(in, out->length <= CHANGES_MAX);
    const uint8_t *start = in->at;
    struct field_change change;
    for (uint32_t i = 0; i < out->length && in->status == MTR_WHOLE; i++)
        read_change(in, &change);
    out->bytes = read_since(in, start);
}

static void read_file_body(struct record_parser *in, struct legacy_record *out)
{
    enum record_action action = out->type->action;
    if (action == ACTION_TRUNCATE || action == ACTION_INDEX_LOAD) {
        out->value = read_fixed(in, sizeof(uint64_t));
        return;
    }
    if (action == ACTION_FILE_EXTEND) {
        take(in, 2 * sizeof(uint64_t)); /* an offset and a length */
        return;
    }
    /* MariaDB logs the truncation of an undo tablespace as a creation with a page number. */
    bool shrinks = out->page != 0;
    require(in, out->space != SPACE_SYSTEM);
    require(in, !shrinks || (action == ACTION_FILE_CREATE && in->syntax == SYNTAX_5_7));
    /* MySQL 8 also creates and deletes undo tablespaces, whose names have other endings. */
    bool of_table = !shrinks && !(in->syntax == SYNTAX_8 && out->space >= SPACE_FIRST_UNDO_8);
    if (action == ACTION_FILE_CREATE)
        out->value = read_u32(in);
    out->bytes = read_path(in, of_table);
    if (action == ACTION_FILE_RENAME)
        out->more = read_path(in, of_table);
}

static void read_page_body(struct record_parser *in, struct legacy_record *out)
{
    unsigned size = out->type->size;
    switch (out->type->action) {
    case ACTION_WRITE_NUMBER:
        out->offset = read_u16(in);
        out->length = size;
        out->value = size == sizeof(uint64_t) ? read_long_number(in) : read_number(in);
        require(in, size == sizeof(uint64_t) || out->value >> (size * CHAR_BIT) == 0);
        break;
    case ACTION_WRITE_STRING:
        out->offset = read_u16(in);
        out->bytes = read_string(in);
        out->length = out->bytes.size;
        break;
    case ACTION_MEMSET:
        out->offset = read_u16(in);
        out->length = read_u16(in);
        out->value = read_u8(in);
        break;
    case ACTION_CRYPT_DATA:
        out->bytes = read_bytes(in, size);
        require(in, out->bytes.at && out->bytes.at[CRYPT_DATA_AT_SEED_SIZE] == KEY_SEED_SIZE);
        break;
    case ACTION_UNDO_INIT:
        out->value = read_number(in);
        require(in, out->value <= UNDO_KIND_MAX);
        break;
    case ACTION_UNDO_APPEND:
        out->bytes = read_string(in);
        break;
    case ACTION_UNDO_LOG_CREATE:
    case ACTION_UNDO_LOG_REUSE:
        out->value = read_long_number(in);
        break;
    default:
        break;
    }
    require(in, out->offset + out->length <= PAGE_SIZE_MAX);
}

static void read_rec_body(struct record_parser *in, struct legacy_record *out)
{
    uint32_t flags;
    switch (out->type->action) {
    case ACTION_INSERT:
        read_insert(in, out);
        break;
    case ACTION_INSERT_LIST:
        read_insert_list(in, out);
        break;
    case ACTION_UPDATE:
        read_update(in, out);
        break;
    case ACTION_MARK_CLUSTERED:
        flags = read_u8(in);
        out->value = read_u8(in);
        read_system_columns(in, flags, &out->system);
        out->offset = read_rec(in);
        break;
    case ACTION_MARK_SECONDARY:
        out->value = read_u8(in);
        out->offset = read_rec(in);
        break;
    case ACTION_REORGANIZE:
        break;
    default:
        out->offset = read_rec(in);
    }
}

static void read_zip_body(struct record_parser *in, struct legacy_record *out)
{
    uint32_t front_size, trailer_size;
    switch (out->type->action) {
    case ACTION_ZIP_IMAGE:
        front_size = read_u16(in);
        trailer_size = read_u16(in);
        require(in, PAGE_AT_TYPE + front_size + trailer_size <= PAGE_SIZE_DEFAULT);
        out->bytes = read_bytes(in, ZIP_IMAGE_LINKS_SIZE + front_size);
        out->more = read_bytes(in, trailer_size);
        break;
    case ACTION_ZIP_WRITE_HEADER:
        out->offset = read_u8(in);
        out->length = read_u8(in);
        require(in, out->offset + out->length <= INDEX_HEADER_END);
        out->bytes = read_bytes(in, out->length);
        break;
    case ACTION_ZIP_WRITE_COLUMN:
        out->offset = read_rec(in);
        read_u16(in); /* its place in the trailer, which is rebuilt anyway */
        out->length = out->type->size;
        out->bytes = read_bytes(in, out->length);
        break;
    default:
        out->value = read_u8(in);
        require(in, out->value <= Z_BEST_COMPRESSION);
    }
}

bool read_legacy_record(struct record_parser *in, struct legacy_record *out)
{
    uint8_t first_byte = (uint8_t)read_u8(in);
    const struct legacy_type *type = legacy_type_of(in->syntax, first_byte);
    *out = (struct legacy_record){.type = type,
                                  .syntax = in->syntax,
                                  .compact = type->form != FORM_REDUNDANT,
                                  .layout.by_info_bits = in->syntax == SYNTAX_8};
    enum record_action action = type->action;
    if (action == ACTION_TABLE_METADATA) {
        const uint8_t *start = in->at;
        read_table_metadata(in, &(struct table_metadata){0});
        out->bytes = read_since(in, start);
        return in->status == MTR_WHOLE;
    }
    if (action < ACTION_FIRST_ON_FILE) {
        require(in, action != ACTION_INVALID && !(first_byte & LEGACY_SINGLE));
        if (action == ACTION_CHECKPOINT)
            out->value = read_fixed(in, sizeof(uint64_t));
        return in->status == MTR_WHOLE;
    }

    out->space = read_number(in);
    out->page = read_number(in);
    if (type->form == FORM_COMPACT_WITH_LAYOUT)
        read_layout(in, &out->layout);
    else if (type->form == FORM_IN_LAYOUT)
        read_flagged_layout(in, out);
    if (action >= ACTION_FIRST_ON_ZIP)
        read_zip_body(in, out);
    else if (action >= ACTION_FIRST_ON_RECS)
        read_rec_body(in, out);
    else if (action >= ACTION_FIRST_ON_PAGE)
        read_page_body(in, out);
    else
        read_file_body(in, out);
    return in->status == MTR_WHOLE;
}
