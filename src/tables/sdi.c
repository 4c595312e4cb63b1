#include "tables/sdi.h"

#include <zlib.h>

#include "tables/btree.h"
#include "tables/rows/long_value.h"
#include "view/page_fault.h"

enum sdi_field {
    SDI_KIND,
    SDI_ID,
    SDI_TRANSACTION,
    SDI_PLAIN_SIZE = 4,
    SDI_PACKED_SIZE,
    SDI_PACKED,
    SDI_FIELDS
};

enum {
    SDI_KIND_TABLE = 1,
    SDI_KEY_FIELDS = 2,
    SDI_SIZE_MAX = 64 * MIB,
    SDI_ROOT_AFTER_DESCRIPTORS = 119, /* on page 0, behind the key info and a version */

    POSITION_HAS_PREFIX = 0x8000, /* a flag in a column's position; the prefix's is above it */
};

static bool damaged(struct error *err)
{
    return error_set(err, CODE_DICTIONARY_DAMAGED, "a table's description cannot be read");
}

bool sdi_parse(const struct sdi_entry *entry, json_t **table, struct error *err)
{
    const struct btree_cursor *cursor = entry->cursor;
    struct stored_value value;
    uint64_t plain_size, packed_size;
    *table = NULL;
    if (!record_number(&cursor->record, SDI_PLAIN_SIZE, sizeof(uint32_t), &plain_size) ||
        !record_number(&cursor->record, SDI_PACKED_SIZE, sizeof(uint32_t), &packed_size) ||
        plain_size > SDI_SIZE_MAX || packed_size > SDI_SIZE_MAX ||
        !stored_value_of_field(&cursor->record, SDI_PACKED, &value) ||
        stored_value_size(&value) != packed_size)
        return damaged(err);
    uint8_t *plain = malloc(plain_size + packed_size + 1);
    if (!plain)
        return error_no_memory(err);

    uint8_t *packed = plain + plain_size;
    uLongf size = plain_size;
    json_t *document = NULL;
    bool ok = stored_value_copy(cursor->reader, cursor->space, &value, packed, packed_size, err);
    if (!ok && err->code == CODE_ROWS_DAMAGED)
        err->code = CODE_DICTIONARY_DAMAGED;
    /* Some numbers in it do not fit a signed integer, and a default value may hold a NUL. */
    if (ok && uncompress(plain, &size, packed, packed_size) == Z_OK)
        document = json_loadb((char *)plain, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    *table = json_incref(json_object_get(document, "dd_object"));
    json_decref(document);
    free(plain);
    return ok && (*table || damaged(err));
}

bool sdi_find_root(struct view_reader *reader, const struct space *space, uint32_t *root,
                   struct error *err)
{
    PINNED_PAGE(header);
    if (!view_need_page(reader, space, 0, CODE_DICTIONARY_DAMAGED, &header, err))
        return false;
    uint32_t root_at = space_descriptors_end(&space->format) + SDI_ROOT_AFTER_DESCRIPTORS;
    *root = get_be32(header->plain + root_at);
    return true;
}

bool sdi_each_table(struct view_reader *reader, const struct space *space, sdi_visit *visit,
                    void *context, struct error *err)
{
    static const uint8_t codes[] = {0x80, 4,    0x80, 8,    0x80, 6,    0x80,
                                    7,    0x80, 4,    0x80, 4,    0xFF, 0xFF};
    static const struct rec_layout layout = {
        .codes = codes, .count = SDI_FIELDS, .core_count = SDI_FIELDS, .key_count = SDI_KEY_FIELDS};
    uint32_t root;
    if (!sdi_find_root(reader, space, &root, err))
        return false;
    struct btree_cursor cursor;
    bool ok = btree_open(&cursor, reader, space, root, &layout, err);
    while (ok && !record_is_end(&cursor.record)) {
        struct sdi_entry entry = {.deleted = cursor.record.deleted, .cursor = &cursor};
        uint64_t kind;
        record_number(&cursor.record, SDI_KIND, sizeof(uint32_t), &kind);
        record_number(&cursor.record, SDI_ID, sizeof(uint64_t), &entry.id);
        record_number(&cursor.record, SDI_TRANSACTION, TRANSACTION_ID_SIZE, &entry.transaction);
        ok = (kind != SDI_KIND_TABLE || visit(context, &entry, err)) && btree_next(&cursor, err);
    }
    btree_close(&cursor);
    return ok;
}

static bool add_table(void *tables, const struct sdi_entry *entry, struct error *err)
{
    json_t *table;
    return entry->deleted || (sdi_parse(entry, &table, err) &&
                              (json_array_append_new(tables, table) == 0 || error_no_memory(err)));
}

bool sdi_read_tables(struct view_reader *reader, const struct space *space, json_t **tables,
                     struct error *err)
{
    *tables = json_array();
    return *tables ? sdi_each_table(reader, space, add_table, *tables, err) : error_no_memory(err);
}

const json_t *sdi_clustered_index(const json_t *table)
{
    return json_array_get(json_object_get(table, "indexes"), 0);
}

const json_t *sdi_stored_column(const json_t *table, size_t position)
{
    const json_t *columns = json_object_get(table, "columns");
    const json_t *element =
        json_array_get(json_object_get(sdi_clustered_index(table), "elements"), position);
    double number = json_number_value(json_object_get(element, "column_opx"));
    bool exists = element && number >= 0 && number < (double)json_array_size(columns);
    return exists ? json_array_get(columns, (size_t)number) : NULL;
}

/* The first index lists the columns in the order in which the log numbers them. */
bool sdi_has_moved_column(const json_t *table)
{
    static const char position_key[] = "physical_pos=";
    const json_t *elements = json_object_get(sdi_clustered_index(table), "elements");
    unsigned long highest = 0;
    for (size_t i = 0; i < json_array_size(elements); i++) {
        const json_t *element = json_array_get(elements, i);
        const json_t *column = sdi_stored_column(table, i);
        const char *data = json_string_value(json_object_get(column, "se_private_data"));
        const char *found = data ? strstr(data, position_key) : NULL;
        if (!found || strstr(data, "version_added=") || strstr(data, "version_dropped="))
            continue;
        unsigned long position = strtoul(found + sizeof position_key - 1, NULL, 10);
        /* A column of which the key has only a prefix comes twice: in the key, and then hidden. */
        if (position & POSITION_HAS_PREFIX && !json_is_true(json_object_get(element, "hidden")))
            continue;
        position %= POSITION_HAS_PREFIX;
        if (position < highest)
            return true;
        highest = position;
    }
    return false;
}
