#include "innodb/undo/undo_record.h"

#include "innodb/record/fields.h"
#include "innodb/undo/undo_page.h"

enum {
    RECORD_AT_TYPE = 2,
    RECORD_AT_SERIAL = 3,
    TYPE_MASK = 15,
    TYPE_HAS_FLAGS = 0x40, /* only MySQL 8 sets it; one more byte follows */

    SPATIAL_STATUS = 0x3000, /* flags in the length of an external value */
    VIRTUAL_FORMAT = 0xF1,
    MULTI_VALUE = 0xFF,
    PATCH_HEAD_NUMBERS = 4,
};

#define LENGTH_NULL UINT32_C(0xFFFFFFFF)
#define LENGTH_EXTERNAL UINT32_C(0xFFFFBFFF)

/* Numbers */

/* MySQL 8 has short forms for the numbers just below 2^32, which leave out the leading ones. */
static bool take_high_number(const uint8_t **at, const uint8_t *end, uint64_t *out)
{
    unsigned size = **at < 0xFC ? 2 : **at < 0xFE ? 3 : 4;
    if (**at == 0xFF || size > (size_t)(end - *at))
        return false;
    uint32_t number = UINT32_MAX << 8 | *(*at)++ | 0xFFu << (4 - size);
    while (--size)
        number = number << 8 | *(*at)++;
    *out = number;
    return true;
}

/* The number of leading one bits is that of the bytes that follow. */
static bool take_compressed(const uint8_t **at, const uint8_t *end, uint64_t *out)
{
    if (*at < end && **at >= 0xF8)
        return take_high_number(at, end, out);
    if (*at == end || **at > 0xF0)
        return false;
    unsigned more = (unsigned)__builtin_clz(~((unsigned)**at << 24));
    if (more >= (size_t)(end - *at))
        return false;
    for (*out = *(*at)++ & 0x7Fu >> more; more--;)
        *out = *out << 8 | *(*at)++;
    return true;
}

/* A byte of ones announces a high half. */
static bool take_much_compressed(const uint8_t **at, const uint8_t *end, uint64_t *out)
{
    uint64_t high = 0;
    bool has_high = *at < end && **at == 0xFF;
    *at += has_high;
    if ((has_high && !take_compressed(at, end, &high)) || !take_compressed(at, end, out))
        return false;
    *out |= high << 32;
    return true;
}

static bool take_number(struct undo_record *record, uint64_t *out)
{
    return take_compressed(&record->at, record->end, out);
}

static bool skip_numbers(struct undo_record *record, uint64_t count)
{
    for (uint64_t number; count; count--)
        if (!take_number(record, &number))
            return false;
    return true;
}

static bool take_bytes(struct undo_record *record, uint64_t size, const uint8_t **out)
{
    if (size > (size_t)(record->end - record->at))
        return false;
    *out = record->at;
    record->at += size;
    return true;
}

/* Only the high half is compressed. */
static bool take_wide_number(struct undo_record *record, uint64_t *out)
{
    const uint8_t *low;
    if (!take_number(record, out) || !take_bytes(record, sizeof(uint32_t), &low))
        return false;
    *out = *out << 32 | get_be32(low);
    return true;
}

/* Records */

bool undo_record_open(struct undo_record *record, const uint8_t *page, uint32_t size,
                      uint32_t offset)
{
    uint32_t end = get_be16(page + UNDO_AT_END);
    if (end > size - PAGE_TRAILER_SIZE || offset < UNDO_HEADER_END || offset >= end)
        return false;
    unsigned type = page[offset + RECORD_AT_TYPE];
    bool has_flags = type & TYPE_HAS_FLAGS;
    uint32_t first = offset + RECORD_AT_SERIAL + has_flags;
    uint32_t after = get_be16(page + offset);
    if (after < first || after > end)
        return false;
    *record = (struct undo_record){.type = type & TYPE_MASK,
                                   .has_patches = has_flags,
                                   .at = page + first,
                                   .end = page + after};
    return take_much_compressed(&record->at, record->end, &record->serial) &&
           take_much_compressed(&record->at, record->end, &record->table);
}

bool undo_take_version(struct undo_record *record, struct undo_version *out)
{
    const uint8_t *info;
    if (record->type < UNDO_UPDATE || record->type > UNDO_DELETE_MARK ||
        !take_bytes(record, 1, &info))
        return false;
    out->deleted = *info & REC_INFO_DELETED;
    return take_wide_number(record, &out->transaction) &&
           take_wide_number(record, &out->roll_pointer);
}

/* Where an index needs more of an external value than its record had, the undo record has that too,
 * between the record's part and the pointer. */
bool undo_take_value(struct undo_record *record, struct undo_value *out)
{
    uint64_t length, in_record;
    *out = (struct undo_value){.bytes = record->at};
    if (!take_number(record, &length))
        return false;
    out->null = length == LENGTH_NULL;
    if (length < LENGTH_EXTERNAL)
        out->size = (uint32_t)length;
    if (out->null || length < LENGTH_EXTERNAL)
        return take_bytes(record, out->size, &out->bytes);

    if (length > LENGTH_EXTERNAL)
        in_record = length = (length - LENGTH_EXTERNAL) & ~(uint64_t)SPATIAL_STATUS;
    else if (!take_number(record, &in_record) || !take_number(record, &length))
        return false;
    length &= ~(uint64_t)SPATIAL_STATUS;
    if (in_record < BLOB_POINTER_SIZE || in_record > length ||
        !take_bytes(record, length, &out->bytes))
        return false;
    out->size = (uint32_t)in_record - BLOB_POINTER_SIZE;
    out->pointer = out->bytes + length - BLOB_POINTER_SIZE;
    return true;
}

bool undo_take_field_count(struct undo_record *record, uint64_t *out)
{
    *out = 0;
    return record->type == UNDO_DELETE_MARK || take_number(record, out);
}

/* It begins with a length that counts itself. Lower ones stand for kinds of empty block. */
static bool skip_block(struct undo_record *record)
{
    const uint8_t *bytes;
    return take_bytes(record, 2, &bytes) &&
           take_bytes(record, max_u64(get_be16(bytes), 2) - 2, &bytes);
}

static bool skip_byte(struct undo_record *record, uint8_t byte)
{
    bool found = record->at < record->end && *record->at == byte;
    record->at += found;
    return found;
}

/* The indexes that it is in, then its old and its new value. */
static bool skip_virtual_column(struct undo_record *record)
{
    if (!record->met_virtual && !skip_byte(record, VIRTUAL_FORMAT))
        return false;
    record->met_virtual = true;
    bool ok = skip_block(record);
    struct undo_value value;
    for (int i = 0; ok && i < 2; i++)
        ok = skip_byte(record, MULTI_VALUE) ? skip_block(record) : undo_take_value(record, &value);
    return ok;
}

bool undo_take_field(struct undo_record *record, struct undo_field *out)
{
    const uint8_t *flags;
    out->patch_count = 0;
    if (!take_number(record, &out->position))
        return false;
    out->is_virtual = out->position >= REC_FIELDS_MAX;
    if (out->is_virtual)
        return skip_virtual_column(record);
    if (!undo_take_value(record, &out->value))
        return false;
    if (!out->value.pointer || !record->has_patches)
        return true;
    return take_bytes(record, 1, &flags) && take_number(record, &out->patch_count) &&
           skip_numbers(record, out->patch_count ? PATCH_HEAD_NUMBERS : 0);
}

bool undo_take_patch(struct undo_record *record, struct undo_patch *out)
{
    uint64_t entries;
    return take_number(record, &out->offset) && take_number(record, &out->size) &&
           take_bytes(record, out->size, &out->bytes) && take_number(record, &entries) &&
           skip_numbers(record, 2 * entries);
}
