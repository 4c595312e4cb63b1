#include "tables/rows/leaf.h"

#include <inttypes.h>

#include "tables/definition/charset.h"
#include "view/page_fault.h"

/* Pages */

bool rows_need_page(struct view_reader *reader, const struct space *space, uint32_t number,
                    const struct page **page, struct error *err)
{
    enum page_use use;
    if (!view_need_page(reader, space, number, CODE_ROWS_DAMAGED, page, err) ||
        !view_page_use(reader, space, number, &use, err))
        return false;
    if ((*page)->state == PAGE_FUTURE)
        return error_set(err, CODE_ROWS_DAMAGED, "page %" PRIu32 ": %s", number, (*page)->why);
    return use != USE_FREE ||
           error_set(err, CODE_ROWS_DAMAGED, "page %" PRIu32 " is marked as free", number);
}

bool index_need_page(struct view_reader *reader, const struct stored_table *table,
                     const struct stored_index *index, uint32_t number, const struct page **page,
                     struct error *err)
{
    if (!rows_need_page(reader, table->space, number, page, err))
        return false;
    const uint8_t *plain = (*page)->plain;
    return (btree_page_has_type(plain, index->id) && get_be64(plain + INDEX_AT_ID) == index->id) ||
           error_set(err, CODE_ROWS_DAMAGED, "page %" PRIu32 " is not one of this index", number);
}

bool rows_page_damaged(uint32_t page, struct error *err)
{
    if (err->code == CODE_DICTIONARY_DAMAGED)
        err->code = CODE_ROWS_DAMAGED;
    return error_wrap(err, "page %" PRIu32, page);
}

/* Records */

struct page_records *page_records_new(struct error *err)
{
    struct page_records *records = calloc(1, sizeof *records);
    if (!records)
        error_no_memory(err);
    return records;
}

void page_records_free(struct page_records *records)
{
    if (records)
        free(records->frame.zip);
    free(records);
}

/* A redundant record states all sizes, so they can be wrong. Those of text may differ by design. */
static bool has_its_size(const struct index_field *field, const struct stored_value *value)
{
    const struct stored_column *column = field->column;
    if (column->kind == STORED_DROPPED || !field->fixed_size || field->prefix ||
        column->mtype == MTYPE_MYSQL)
        return true;
    return value->null ? column->kind != STORED_SYSTEM
                       : stored_value_size(value) == field->fixed_size;
}

static bool take_leaf_fields(struct page_records *records)
{
    const struct stored_index *index = records->index;
    const struct record *record = &records->record;
    const uint8_t *flags = rec_flags(&record->page, record->origin);
    bool versions = index->layout.lives;
    unsigned version = versions && *flags & REC_INFO_VERSIONED ? flags[-1] : 0;
    unsigned taken = 0;
    records->has_long = false;
    for (uint32_t i = 0; i < index->field_count; i++) {
        const struct index_field *field = &index->fields[i];
        struct stored_value *value = &records->fields[i];
        bool absent = versions
                          ? version < field->added || (field->dropped && version >= field->dropped)
                          : i >= record->fields.count && i >= index->layout.core_count;
        if (absent)
            *value = field->absent;
        else if (!stored_value_of_field(record, taken++, value) ||
                 (value->pointer && i < index->key_count) ||
                 (!record->page.compact && !has_its_size(field, value)))
            return false;
        records->has_long |= value->pointer != NULL;
    }
    return taken == record->fields.count;
}

static bool take_node_fields(struct page_records *records)
{
    unsigned child = records->index->layout.key_count;
    for (unsigned i = 0; i <= child; i++)
        if (!stored_value_of_field(&records->record, i, &records->fields[i]) ||
            records->fields[i].pointer)
            return false;
    return records->record.fields.count == child + 1 &&
           records->fields[child].size == CHILD_POINTER_SIZE;
}

static bool take_record(struct page_records *records, struct error *err)
{
    const struct record *record = &records->record;
    const struct index_page *page = &record->page;
    if (record_is_end(record))
        return page->heap_start + records->bytes + index_get(page, INDEX_AT_GARBAGE) ==
                   page->heap_top ||
               error_set(err, CODE_ROWS_DAMAGED,
                         "page %" PRIu32 ": its rows do not add up to the room that they take",
                         records->page);
    records->bytes += record->fields.size.header + record->fields.size.data;
    bool is_node = page->compact ? rec_low_bits(page, record->origin) == REC_NODE : records->level;
    bool fits = records->level ? is_node && take_node_fields(records)
                               : !is_node && take_leaf_fields(records) &&
                                     !(*rec_flags(page, record->origin) & REC_INFO_MINIMUM);
    return fits || error_set(err, CODE_ROWS_DAMAGED,
                             "page %" PRIu32 ": row %" PRIu32 " lacks the fields of its index",
                             records->page, record->number);
}

bool page_records_next(struct page_records *records, struct error *err)
{
    return record_next(&records->record, err) ? take_record(records, err)
                                              : rows_page_damaged(records->page, err);
}

bool page_records_first(struct page_records *records, const struct stored_table *table,
                        const struct stored_index *index, const uint8_t *plain, struct error *err)
{
    const struct space_format *format = &table->space->format;
    struct record *record = &records->record;
    uint8_t *bytes;
    records->index = index;
    records->page = page_number(plain);
    records->level = get_be16(plain + INDEX_AT_LEVEL);
    records->bytes = 0;
    if (!record_frame_of(&records->frame, format, plain, &bytes, err) ||
        !record_first(record, bytes, format->logical_size, &index->layout, err))
        return rows_page_damaged(records->page, err);

    bool is_metadata = table->instant && index_is_clustered(index) && !index->layout.by_info_bits &&
                       !records->level && get_be32(plain + PAGE_AT_PREVIOUS) == PAGE_NONE &&
                       !record_is_end(record) &&
                       *rec_flags(&record->page, record->origin) & REC_INFO_MINIMUM;
    if (!is_metadata)
        return take_record(records, err);
    records->bytes = record->fields.size.header + record->fields.size.data;
    return page_records_next(records, err);
}

/* Keys */

bool column_has_known_order(const struct stored_column *column)
{
    if (column->mtype == MTYPE_BINARY || column->mtype == MTYPE_BLOB)
        return stored_collation(column) == COLLATION_BINARY;
    return column->mtype == MTYPE_FIXBINARY ||
           (column->mtype >= MTYPE_INT && column->mtype <= MTYPE_DOUBLE);
}

static int compare_reals(const struct stored_value *a, const struct stored_value *b)
{
    double numbers[2];
    if (a->size != b->size || (a->size != sizeof(float) && a->size != sizeof(double)))
        return KEY_ORDER_UNKNOWN;
    for (int i = 0; i < 2; i++) {
        const uint8_t *bytes = (i ? b : a)->bytes;
        if (a->size == sizeof(double)) {
            memcpy(&numbers[i], &(uint64_t){get_le64(bytes)}, sizeof(double));
        } else {
            float number;
            memcpy(&number, &(uint32_t){get_le32(bytes)}, sizeof number);
            numbers[i] = number;
        }
    }
    return numbers[0] < numbers[1] ? -1 : numbers[0] > numbers[1] ? 1 : KEY_ORDER_UNKNOWN;
}

static int compare_values(const struct stored_column *column, const struct stored_value *a,
                          const struct stored_value *b)
{
    if (a->null || b->null)
        return b->null - a->null;
    /* Keys are short and mostly differ early, which a call of memcmp() would not repay. */
    uint32_t common = a->size < b->size ? a->size : b->size;
    uint32_t at = 0;
    while (at + sizeof(uint64_t) <= common && get_le64(a->bytes + at) == get_le64(b->bytes + at))
        at += sizeof(uint64_t);
    while (at < common && a->bytes[at] == b->bytes[at])
        at++;
    int order =
        at < common ? compare_u64(a->bytes[at], b->bytes[at]) : compare_u64(a->size, b->size);
    if (!order || column->mtype == MTYPE_INT || column->mtype == MTYPE_SYS)
        return order;
    if (column->mtype == MTYPE_FLOAT || column->mtype == MTYPE_DOUBLE)
        return compare_reals(a, b);
    return column_has_known_order(column) ? order : KEY_ORDER_UNKNOWN;
}

int compare_keys(const struct stored_index *index, const struct stored_value *a,
                 const struct stored_value *b)
{
    for (uint32_t i = 0; i < index->key_count; i++) {
        int order = compare_values(index->fields[i].column, &a[i], &b[i]);
        if (order)
            return index->fields[i].descending && order != KEY_ORDER_UNKNOWN ? -order : order;
    }
    return 0;
}

bool key_keep(struct kept_key *key, const struct stored_index *index,
              const struct stored_value *fields, struct error *err)
{
    size_t size = index->key_count * sizeof *fields;
    for (uint32_t i = 0; i < index->key_count; i++)
        size += fields[i].size;
    if (size > key->size && !vec_grow(&key->fields, &key->size, size, 1))
        return error_no_memory(err);
    uint8_t *bytes = (uint8_t *)(key->fields + index->key_count);
    for (uint32_t i = 0; i < index->key_count; i++) {
        key->fields[i] = (struct stored_value){bytes, fields[i].size, fields[i].null, NULL, NULL};
        bytes = mempcpy(bytes, fields[i].bytes, fields[i].size);
    }
    return true;
}
