#include "tables/dictionary.h"

#include <inttypes.h>

#include "support/path.h"
#include "tables/btree.h"
#include "tables/data_dictionary.h"
#include "view/page_fault.h"

enum sys_tables_field {
    TABLE_NAME = 0,
    TABLE_TRANSACTION = 1,
    TABLE_ROLL_POINTER = 2,
    TABLE_ID = 3,
    TABLE_COLUMNS = 4,
    TABLE_TYPE = 5,
    TABLE_FLAGS = 7,
    TABLE_SPACE = 9,
};

enum sys_indexes_field {
    INDEX_TABLE = 0,
    INDEX_ID = 1,
    INDEX_TRANSACTION = 2,
    INDEX_ROLL_POINTER = 3,
    INDEX_NAME = 4,
    INDEX_TYPE = 6,
    INDEX_SPACE = 7,
    INDEX_ROOT = 8,
};

enum { TYPE_REMOTE = 0x40, FLAG_DISCARDED = 0x20, NAME_UNFINISHED = 0xFF };
enum { ROLL_POINTER_OF_INSERT = 0x80, SYS_FIELDS_MAX = 10 };

struct reading {
    struct dictionary *dictionary;
    const struct transactions *transactions;
};

bool view_has_dictionary(const struct view *view)
{
    const struct space *system = view->spaces.items;
    return view->replayed && view_last(view)->store.kind != STORE_FILE &&
           system->state == SPACE_READABLE;
}

static bool is_open(const struct reading *reading, uint64_t transaction)
{
    return reading->transactions && transaction_is_open(reading->transactions, transaction);
}

static bool will_be_removed(const struct reading *reading, uint64_t transaction,
                            struct record_field roll_pointer)
{
    return reading->transactions && transaction_is_active(reading->transactions, transaction) &&
           roll_pointer.size && roll_pointer.bytes[0] & ROLL_POINTER_OF_INSERT;
}

static const char *keep_name(const struct reading *reading, struct record_field field)
{
    return arena_strndup(&reading->dictionary->names, (const char *)field.bytes, field.size);
}

static bool add_table(const struct reading *reading, const struct record *row, struct error *err)
{
    uint64_t transaction, id, columns, type, flags, space;
    if (row->fields.count > SYS_FIELDS_MAX || !record_field(row, TABLE_NAME).size ||
        !record_number(row, TABLE_TRANSACTION, 6, &transaction) ||
        !record_number(row, TABLE_ID, 8, &id) || !record_number(row, TABLE_TYPE, 4, &type) ||
        !record_number(row, TABLE_COLUMNS, 4, &columns) ||
        !record_number(row, TABLE_FLAGS, 4, &flags) || !record_number(row, TABLE_SPACE, 4, &space))
        return error_set(err, CODE_DICTIONARY_DAMAGED, "a row is not that of a table");
    if (row->deleted && !is_open(reading, transaction))
        return true;

    struct dictionary_table table = {
        .name = keep_name(reading, record_field(row, TABLE_NAME)),
        .id = id,
        .space = (uint32_t)space,
        /* The top bit of the count says that the rows are compact, and belongs in the flags. */
        .flags = (uint32_t)((type & ~UINT64_C(1)) | columns >> 31),
        .columns = (uint32_t)((columns & 0xFFFF) + (columns >> 16 & 0x7FFF)),
        .deleted = row->deleted,
        .uncommitted = is_open(reading, transaction),
        .rolled_back = will_be_removed(reading, transaction, record_field(row, TABLE_ROLL_POINTER)),
        .discarded = flags & FLAG_DISCARDED,
        .remote = type & TYPE_REMOTE,
    };
    return (table.name && vec_push(&reading->dictionary->tables, table)) || error_no_memory(err);
}

static bool add_index(const struct reading *reading, const struct record *row, struct error *err)
{
    struct record_field name = record_field(row, INDEX_NAME);
    uint64_t table, id, transaction, type, space, root;
    if (row->fields.count > SYS_FIELDS_MAX || !name.size ||
        !record_number(row, INDEX_TABLE, 8, &table) || !record_number(row, INDEX_ID, 8, &id) ||
        !record_number(row, INDEX_TRANSACTION, 6, &transaction) ||
        !record_number(row, INDEX_TYPE, 4, &type) || !record_number(row, INDEX_SPACE, 4, &space) ||
        !record_number(row, INDEX_ROOT, 4, &root))
        return error_set(err, CODE_DICTIONARY_DAMAGED, "a row is not that of an index");
    if (row->deleted && !is_open(reading, transaction))
        return true;

    struct dictionary_index index = {
        .name = keep_name(reading, name),
        .id = id,
        .table = table,
        .table_id = table,
        .space = (uint32_t)space,
        .root = (uint32_t)root,
        .type = (uint32_t)type,
        .settled = !is_open(reading, transaction) && name.bytes[0] != NAME_UNFINISHED,
        /* An open DROP INDEX gives the same mark to an index that its rollback brings back. */
        .abandoned =
            is_open(reading, transaction)
                ? will_be_removed(reading, transaction, record_field(row, INDEX_ROLL_POINTER))
                : name.bytes[0] == NAME_UNFINISHED,
    };
    return (index.name && vec_push(&reading->dictionary->indexes, index)) || error_no_memory(err);
}

static int compare_indexes(const void *left, const void *right)
{
    const struct dictionary_index *a = left;
    const struct dictionary_index *b = right;
    return a->space != b->space ? compare_u64(a->space, b->space) : compare_u64(a->id, b->id);
}

/* `root_at` is where the dictionary's header page has the number of the table's root. */
static bool read_rows(const struct reading *reading, struct view_reader *reader, unsigned root_at,
                      bool (*add)(const struct reading *, const struct record *, struct error *),
                      struct error *err)
{
    const struct space *system = reader->view->spaces.items;
    PINNED_PAGE(header);
    if (!view_need_page(reader, system, PAGE_DICTIONARY, CODE_DICTIONARY_DAMAGED, &header, err))
        return false;
    struct btree_cursor cursor;
    bool ok = btree_open(&cursor, reader, system, get_be32(header->plain + root_at), NULL, err);
    while (ok && !record_is_end(&cursor.record))
        ok = add(reading, &cursor.record, err)
                 ? btree_next(&cursor, err)
                 : error_wrap(err, "page %" PRIu32, cursor.page->image.number);
    btree_close(&cursor);
    return ok;
}

static bool read_sys_tables(const struct reading *reading, struct view_reader *reader,
                            struct error *err)
{
    if (!read_rows(reading, reader, DICTIONARY_AT_SYS_TABLES, add_table, err))
        return error_wrap(err, "SYS_TABLES");
    return read_rows(reading, reader, DICTIONARY_AT_SYS_INDEXES, add_index, err) ||
           error_wrap(err, "SYS_INDEXES");
}

bool dictionary_read(struct dictionary *dictionary, struct view_reader *reader,
                     const struct transactions *transactions, struct error *err)
{
    bool ok = view_last(reader->view)->producer.has_sys_tables
                  ? read_sys_tables(&(struct reading){dictionary, transactions}, reader, err)
                  : data_dictionary_read(dictionary, reader, transactions, err);
    vec_sort(&dictionary->tables, compare_texts);
    vec_sort(&dictionary->indexes, compare_indexes);
    vec_sort(&dictionary->moving_spaces, compare_ids);
    return ok;
}

bool dictionary_list_work_spaces(const struct view *view, size_t backup, struct work_spaces *out,
                                 struct error *err)
{
    if (out->listed || !view->backups[backup].has_counters)
        return true;
    out->listed = true;

    struct dictionary earlier = {0};
    struct view_reader reader;
    bool ok = view_reader_init(&reader, view, err);
    reader.last_backup = backup;
    ok = ok && read_rows(&(struct reading){&earlier, NULL}, &reader, DICTIONARY_AT_SYS_TABLES,
                         add_table, err);
    ok = ok || error_is_unreadable(err);
    vec_each (table, &earlier.tables)
        if (ok && is_work_table(table->name) && !vec_push(&out->ids, table->space))
            ok = error_no_memory(err);
    view_reader_free(&reader);
    dictionary_free(&earlier);
    return ok;
}

void dictionary_free(struct dictionary *dictionary)
{
    vec_free(&dictionary->tables);
    vec_free(&dictionary->indexes);
    vec_free(&dictionary->moving_spaces);
    arena_free(&dictionary->names);
}

const struct dictionary_table *dictionary_find_table(const struct dictionary *dictionary,
                                                     const char *path, size_t length)
{
    size_t first;
    vec_lower_bound(first, &dictionary->tables, at,
                    strncmp(dictionary->tables.items[at].name, path, length) < 0);
    if (first == dictionary->tables.count)
        return NULL;
    const struct dictionary_table *table = &dictionary->tables.items[first];
    return strncmp(table->name, path, length) == 0 && strlen(table->name) == length ? table : NULL;
}

bool dictionary_space_is_moving(const struct dictionary *dictionary, uint32_t space)
{
    return vec_search(&dictionary->moving_spaces, &space, compare_ids);
}

const struct dictionary_index *dictionary_space_indexes(const struct dictionary *dictionary,
                                                        uint32_t space, size_t *count)
{
    size_t first;
    vec_lower_bound(first, &dictionary->indexes, at, dictionary->indexes.items[at].space < space);
    *count = 0;
    while (first + *count < dictionary->indexes.count &&
           dictionary->indexes.items[first + *count].space == space)
        ++*count;
    return *count ? &dictionary->indexes.items[first] : NULL;
}
