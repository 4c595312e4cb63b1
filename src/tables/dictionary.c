#include "tables/dictionary.h"

#include "support/path.h"
#include "view/sys_rows.h"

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
enum { ROLL_POINTER_OF_INSERT = 0x80 };

struct reading {
    struct dictionary *dictionary;
    const struct transactions *transactions;
};

bool view_has_dictionary(const struct view *view)
{
    const struct space *system = view->spaces.items;
    return view->replayed && view_last(view)->producer.has_sys_tables &&
           view_last(view)->store.kind != STORE_FILE && system->state == SPACE_READABLE;
}

static bool is_open(const struct reading *reading, uint64_t transaction)
{
    return reading->transactions && transaction_is_open(reading->transactions, transaction);
}

static bool will_be_removed(const struct reading *reading, uint64_t transaction,
                            const struct sys_field *roll_pointer)
{
    return reading->transactions && transaction_is_active(reading->transactions, transaction) &&
           roll_pointer->size && roll_pointer->bytes[0] & ROLL_POINTER_OF_INSERT;
}

static const char *keep_name(struct reading *reading, const struct sys_field *field)
{
    return arena_strndup(&reading->dictionary->names, (const char *)field->bytes, field->size);
}

static bool add_table(void *context, const struct sys_row *row, struct error *err)
{
    struct reading *reading = context;
    uint64_t transaction, id, type, flags, space;
    if (!row->fields[TABLE_NAME].size || !sys_row_number(row, TABLE_TRANSACTION, 6, &transaction) ||
        !sys_row_number(row, TABLE_ID, 8, &id) || !sys_row_number(row, TABLE_TYPE, 4, &type) ||
        !sys_row_number(row, TABLE_FLAGS, 4, &flags) ||
        !sys_row_number(row, TABLE_SPACE, 4, &space))
        return error_set(err, CODE_DICTIONARY_DAMAGED, "a row is not that of a table");
    if (row->deleted && !is_open(reading, transaction))
        return true;

    struct dictionary_table table = {
        .name = keep_name(reading, &row->fields[TABLE_NAME]),
        .id = id,
        .space = (uint32_t)space,
        .deleted = row->deleted,
        .uncommitted = is_open(reading, transaction),
        .rolled_back = will_be_removed(reading, transaction, &row->fields[TABLE_ROLL_POINTER]),
        .discarded = flags & FLAG_DISCARDED,
        .remote = type & TYPE_REMOTE,
    };
    return (table.name && vec_push(&reading->dictionary->tables, table)) || error_no_memory(err);
}

static bool add_index(void *context, const struct sys_row *row, struct error *err)
{
    struct reading *reading = context;
    const struct sys_field *name = &row->fields[INDEX_NAME];
    uint64_t table, id, transaction, type, space, root;
    if (!name->size || !sys_row_number(row, INDEX_TABLE, 8, &table) ||
        !sys_row_number(row, INDEX_ID, 8, &id) ||
        !sys_row_number(row, INDEX_TRANSACTION, 6, &transaction) ||
        !sys_row_number(row, INDEX_TYPE, 4, &type) ||
        !sys_row_number(row, INDEX_SPACE, 4, &space) || !sys_row_number(row, INDEX_ROOT, 4, &root))
        return error_set(err, CODE_DICTIONARY_DAMAGED, "a row is not that of an index");
    if (row->deleted && !is_open(reading, transaction))
        return true;

    struct dictionary_index index = {
        .name = keep_name(reading, name),
        .id = id,
        .table = table,
        .space = (uint32_t)space,
        .root = (uint32_t)root,
        .type = (uint32_t)type,
        .settled = !is_open(reading, transaction) && name->bytes[0] != NAME_UNFINISHED,
        /* An open DROP INDEX gives the same mark to an index that its rollback brings back. */
        .abandoned = is_open(reading, transaction)
                         ? will_be_removed(reading, transaction, &row->fields[INDEX_ROLL_POINTER])
                         : name->bytes[0] == NAME_UNFINISHED,
    };
    return (index.name && vec_push(&reading->dictionary->indexes, index)) || error_no_memory(err);
}

static int compare_indexes(const void *left, const void *right)
{
    const struct dictionary_index *a = left;
    const struct dictionary_index *b = right;
    return a->space != b->space ? compare_u64(a->space, b->space) : compare_u64(a->id, b->id);
}

bool dictionary_read_tables(struct dictionary *dictionary, struct view_reader *reader,
                            const struct transactions *transactions, struct error *err)
{
    bool ok = sys_table_rows(reader, SYS_TABLES, add_table,
                             &(struct reading){dictionary, transactions}, err);
    vec_sort(&dictionary->tables, compare_texts);
    return ok;
}

bool dictionary_read_indexes(struct dictionary *dictionary, struct view_reader *reader,
                             const struct transactions *transactions, struct error *err)
{
    bool ok = sys_table_rows(reader, SYS_INDEXES, add_index,
                             &(struct reading){dictionary, transactions}, err);
    vec_sort(&dictionary->indexes, compare_indexes);
    return ok;
}

void dictionary_free(struct dictionary *dictionary)
{
    vec_free(&dictionary->tables);
    vec_free(&dictionary->indexes);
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
