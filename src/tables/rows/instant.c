/* MariaDB's instant ALTER. The clustered root says how many fields the oldest records have. The
 * first record of the table is no row, but holds the values of the fields that they lack, and if
 * columns were dropped or moved, a map of all fields. */
#include <inttypes.h>

#include "tables/rows/building.h"
#include "tables/rows/leaf.h"

enum {
    ROOT_AT_CORE_COUNT = 50,
    CORE_COUNT_SHIFT = 3,
    ROOT_AT_COUNTER = 56,
    ROOT_AT_NULL_BYTES = COMPACT_SUPREMUM + 7,

    MAP_AT_FIELDS = 4,
    MAP_DROPPED = 0x8000,
    MAP_NOT_NULL = 0x4000,
    MAP_NUMBER = 0x3FF,
};

static bool wrong_metadata(struct error *err)
{
    return error_set(err, CODE_ROWS_DAMAGED, "the record of its instant ALTER cannot be read");
}

/* Goes from the root to the first leaf. Above the leaves a record has the NULL bitmap of the oldest
 * rows, whose size the root states if it takes the map to work it out. */
static bool find_first_leaf(const struct stored_table *table, struct view_reader *reader,
                            uint32_t core_count, const struct page **page, struct error *err)
{
    struct stored_index keys = table->indexes[0];
    keys.layout.core_count = (unsigned)min_u64(core_count, keys.field_count);
    if (!(*page)->plain[COMPACT_INFIMUM]) {
        keys.layout.core_count = keys.key_count;
        keys.layout.unlisted_nullable = CHAR_BIT * (*page)->plain[ROOT_AT_NULL_BYTES];
    }
    struct page_records *records = page_records_new(err);
    bool ok = records;
    for (unsigned level = get_be16((*page)->plain + INDEX_AT_LEVEL); ok && level; level--)
        ok = page_records_first(records, table, &keys, (*page)->plain, err) &&
             ((records->level == level && !page_records_ended(records)) || wrong_metadata(err)) &&
             index_need_page(reader, table, &keys, page_records_child(records), page, err);
    page_records_free(records);
    return ok;
}

static bool map_field(struct stored_table *table, unsigned code, struct index_field *field,
                      struct error *err)
{
    unsigned number = code & MAP_NUMBER;
    if (!(code & MAP_DROPPED)) {
        if (number >= table->column_count)
            return wrong_metadata(err);
        field->column = &table->columns[number];
        return true;
    }
    /* The number is 0 for a short field, 1 for a long one, or else one more than a fixed size. */
    struct stored_column *column = table_alloc(table, 0, sizeof *column, err);
    if (column)
        *column = (struct stored_column){
            .name = "",
            .kind = STORED_DROPPED,
            .mtype = number > 1 ? MTYPE_FIXBINARY
                     : number   ? MTYPE_BLOB
                                : MTYPE_BINARY,
            .prtype = code & MAP_NOT_NULL ? PRTYPE_NOT_NULL : 0,
            .length = number > 1 ? number - 1 : 0,
        };
    field->column = column;
    return column;
}

/* Each column that was behind the key must be there again, once. */
static bool apply_map(struct stored_table *table, const uint8_t *map, uint32_t count,
                      struct error *err)
{
    struct stored_index *index = table->indexes;
    uint32_t first = index->key_count + 2;
    struct index_field *fields = table_alloc(table, first + count, sizeof *fields, err);
    if (!fields)
        return false;
    bool wanted[REC_FIELDS_MAX + 1] = {0};
    uint32_t missing = index->field_count - first;
    for (uint32_t i = first; i < index->field_count; i++)
        wanted[index->fields[i].column->number] = true;
    index->fields = memcpy(fields, index->fields, first * sizeof *fields);
    index->field_count = first + count;

    for (size_t i = 0; i < count; i++) {
        struct index_field *field = &fields[first + i];
        if (!map_field(table, get_be16(map + 2 * i), field, err))
            return false;
        field_find_size(table, field);
        if (field->column->kind == STORED_DROPPED)
            continue;
        if (!wanted[field->column->number])
            return wrong_metadata(err);
        wanted[field->column->number] = false;
        missing--;
    }
    return !missing || wrong_metadata(err);
}

/* A compact record cannot be cut without the map, but its key's variable fields are empty. */
static bool read_map(struct stored_table *table, struct view_reader *reader, struct record *record,
                     uint32_t before_pointer, struct error *err)
{
    uint8_t map[MAP_AT_FIELDS + 2 * REC_FIELDS_MAX];
    const uint8_t *pointer = record->page.bytes + record->origin + before_pointer;
    struct stored_value value = {.bytes = pointer, .pointer = pointer};
    uint64_t size = stored_value_size(&value);
    if (size < MAP_AT_FIELDS || size > sizeof map)
        return wrong_metadata(err);
    if (!stored_value_copy(reader, table->space, &value, map, size, err))
        return false;
    return size == MAP_AT_FIELDS + 2 * (uint64_t)get_be32(map)
               ? apply_map(table, map + MAP_AT_FIELDS, get_be32(map), err)
               : wrong_metadata(err);
}

static bool keep_defaults(struct stored_table *table, const struct record *record, bool has_map,
                          struct error *err)
{
    struct stored_index *index = table->indexes;
    if (!record->page.bytes || record->fields.count != index->field_count + has_map)
        return wrong_metadata(err);
    for (uint32_t i = index->layout.core_count; i < index->field_count; i++) {
        struct stored_value *value = &index->fields[i].absent;
        if (!stored_value_of_field(record, i + has_map, value))
            return wrong_metadata(err);
        size_t size = value->size + (value->pointer ? BLOB_POINTER_SIZE : 0);
        uint8_t *copy = table_alloc(table, size, 1, err);
        if (!copy)
            return false;
        value->bytes = memcpy(copy, value->bytes, size);
        value->pointer = value->pointer ? copy + value->size : NULL;
    }
    return true;
}

/* Where the record's system fields end. 0 if they, and a pointer after them, are not in the page.
 */
static uint32_t system_fields_end(const struct stored_index *index, struct record *record,
                                  bool has_map)
{
    uint32_t end = 0;
    if (record->page.compact) {
        for (uint32_t i = 0; i < index->key_count + 2; i++)
            end += index->fields[i].fixed_size;
    } else if (fields_of_rec(&record->page, NULL, record->origin, &record->fields) &&
               record->fields.count > index->key_count + 2) {
        end = record->fields.fields[index->key_count + 2].start;
    }
    return end >= SYSTEM_COLUMNS_SIZE &&
                   record->origin + end + (has_map ? BLOB_POINTER_SIZE : 0) <= record->page.heap_top
               ? end
               : 0;
}

static bool read_metadata(struct stored_table *table, struct view_reader *reader,
                          const struct page *leaf, uint32_t core_count, struct error *err)
{
    struct stored_index *index = table->indexes;
    struct record record;
    if (!index_open(&record.page, leaf->bytes, table->space->format.logical_size,
                    table->flags & TABLE_COMPACT) ||
        (record.origin = rec_next(&record.page, record.page.infimum)) == REC_NONE)
        return wrong_metadata(err);
    unsigned info = *rec_flags(&record.page, record.origin);
    /* Without the record, the ALTER was rolled back. */
    if (!(info & REC_INFO_MINIMUM))
        return core_count == index->field_count || wrong_metadata(err);

    bool has_map = info & REC_INFO_DELETED;
    uint32_t end = system_fields_end(index, &record, has_map);
    if (!end || core_count < index->key_count + 2)
        return wrong_metadata(err);
    const uint8_t *id = leaf->bytes + record.origin + end - SYSTEM_COLUMNS_SIZE;
    if (table->source->transactions &&
        transaction_is_open(table->source->transactions, get_be64(id) >> 16))
        return ddl_unfinished(err);
    table->instant = true;
    if ((has_map && !read_map(table, reader, &record, end, err)) ||
        !index_lay_out(table, index, core_count, err))
        return false;
    return fields_of_rec(&record.page, &index->layout, record.origin, &record.fields)
               ? keep_defaults(table, &record, has_map, err)
               : wrong_metadata(err);
}

bool table_read_root(struct stored_table *table, struct view_reader *reader, struct error *err)
{
    PINNED_PAGE(page);
    if (!index_need_page(reader, table, table->indexes, table->indexes->root, &page, err))
        return err->code == CODE_ROWS_DAMAGED;
    if (view_last(reader->view)->producer.roots_have_counter)
        table->auto_increment = get_be64(page->plain + ROOT_AT_COUNTER);
    if (page_type(page->plain) != PAGE_TYPE_INSTANT_ROOT || table->emptied)
        return true;
    uint32_t core_count = get_be16(page->plain + ROOT_AT_CORE_COUNT) >> CORE_COUNT_SHIFT;
    if (table->space->format.zip)
        return wrong_metadata(err);
    return find_first_leaf(table, reader, core_count, &page, err) &&
           read_metadata(table, reader, page, core_count, err);
}
