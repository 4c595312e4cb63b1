#include "tables/data_dictionary.h"

#include <inttypes.h>

#include "meta/names.h"
#include "tables/btree.h"
#include "tables/sdi.h"

enum { COLUMNS_MAX = 16, REQUIRED = FIELD_NOT_NULL, ID_SIZE = 8 };

/* What a row of mysql.innodb_ddl_log tells a starting server to do. */
enum ddl_action { DDL_FREE_TREE = 1, DDL_DELETE_SPACE = 2, DDL_RENAME_SPACE = 3 };

/* The name of a row's file or index. */
struct named_row {
    uint64_t id;
    const char *name;
    bool uncommitted;
};

struct reading {
    struct dictionary *dictionary;
    struct view_reader *reader;
    const struct transactions *transactions;
    const struct space *space;
    json_t *descriptions;
    VEC(struct named_row) files;       /* by the id of their tablespace's row */
    VEC(struct named_row) index_names; /* by id */

    /* The row that is being read. Each table's key begins with an id. */
    const struct record *row;
    uint64_t id;
    bool uncommitted;
    bool rolled_back; /* a starting server undoes its last change */
};

/* The leading columns of a table, in the order of its records. */
struct system_table {
    const char *name;
    bool (*add)(struct reading *reading, struct error *err);
    unsigned key_count;
    struct {
        const char *name;
        uint16_t code;
    } columns[COLUMNS_MAX];
};

/* Fields */

struct record_field data_dictionary_value(const uint8_t *text, size_t size, const char *key)
{
    size_t length = strlen(key);
    for (size_t at = 0, end; at < size; at = end + 1) {
        const uint8_t *stop = memchr(text + at, ';', size - at);
        end = stop ? (size_t)(stop - text) : size;
        if (end - at > length && memcmp(text + at, key, length) == 0 && text[at + length] == '=')
            return (struct record_field){text + at + length + 1, (uint32_t)(end - at - length - 1)};
    }
    return (struct record_field){text, 0};
}

bool data_dictionary_number(const uint8_t *text, size_t size, const char *key, uint64_t *out)
{
    struct record_field value = data_dictionary_value(text, size, key);
    *out = 0;
    for (uint32_t i = 0; i < value.size; i++) {
        unsigned digit = (unsigned)value.bytes[i] - '0';
        if (digit > 9 || __builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, digit, out))
            return false;
    }
    return value.size;
}

static bool has_value(struct record_field data, const char *key, const char *wanted)
{
    struct record_field value = data_dictionary_value(data.bytes, data.size, key);
    return value.size == strlen(wanted) && memcmp(value.bytes, wanted, value.size) == 0;
}

static char *keep_text(const struct reading *reading, unsigned field)
{
    struct record_field text = record_field(reading->row, field);
    return arena_strndup(&reading->dictionary->names, (const char *)text.bytes, text.size);
}

static int compare_rows(const void *a, const void *b)
{
    return compare_u64(((const struct named_row *)a)->id, ((const struct named_row *)b)->id);
}

static int compare_tables(const void *a, const void *b)
{
    return compare_u64(((const struct dictionary_table *)a)->id,
                       ((const struct dictionary_table *)b)->id);
}

/* Rows */

/* Only the system tablespace has more than one file. */
static bool add_file(struct reading *reading, struct error *err)
{
    enum { PATH = 4 };
    if (reading->files.count && reading->files.items[reading->files.count - 1].id == reading->id)
        return true;
    struct named_row file = {reading->id, keep_text(reading, PATH), reading->uncommitted};
    return (file.name && vec_push(&reading->files, file)) || error_no_memory(err);
}

/* Where a backup has the file, wherever the server did: "db/t.ibd", or at the top. */
static const char *path_in_backup(const char *path, bool shared)
{
    const char *start = path_name(path);
    if (!shared && start > path)
        for (start--; start > path && start[-1] != '/';)
            start--;
    return start;
}

static bool add_tablespace(struct reading *reading, struct error *err)
{
    enum { NAME = 3, PRIVATE_DATA = 5 };
    struct record_field data = record_field(reading->row, PRIVATE_DATA);
    uint64_t space;
    /* A tablespace of another engine has no id, nor has one that is just being created. */
    if (!data_dictionary_number(data.bytes, data.size, "id", &space) || space == SPACE_TEMPORARY_8)
        return true;
    const struct named_row *file =
        vec_search(&reading->files, &(struct named_row){.id = reading->id}, compare_rows);
    if (!file && reading->uncommitted)
        return true;
    if (!file || space >= SPACE_NONE)
        return error_set(err, CODE_DICTIONARY_DAMAGED, "row %" PRIu64 " has no file or no space id",
                         reading->id);

    const char *label = keep_text(reading, NAME);
    if (!label)
        return error_no_memory(err);
    bool shared = !strchr(label, '/');
    const char *path = path_in_backup(file->name, shared);
    struct dictionary_table table = {
        .name = arena_strndup(&reading->dictionary->names, path, table_name_length(path)),
        .shared_name = shared ? label : NULL,
        .shared_file = shared ? path : NULL,
        .id = reading->id,
        .space = (uint32_t)space,
        .deleted = reading->row->deleted,
        .uncommitted = reading->uncommitted || file->uncommitted,
        /* The first releases had a key of its own for this. */
        .discarded = has_value(data, "state", "discarded") || has_value(data, "discard", "1") ||
                     has_value(data, "discard", "true"),
        .remote = path != file->name && !(path == file->name + 2 && starts_with(file->name, "./")),
    };
    return (table.name && vec_push(&reading->dictionary->tables, table)) || error_no_memory(err);
}

/* The field after `data_field` is the id of the tablespace's row. */
static bool add_tree(struct reading *reading, const char *name, unsigned data_field,
                     struct error *err)
{
    struct record_field data = record_field(reading->row, data_field);
    struct dictionary_index index = {.name = name, .settled = !reading->uncommitted};
    uint64_t root;
    if (!data_dictionary_number(data.bytes, data.size, "id", &index.id) ||
        !data_dictionary_number(data.bytes, data.size, "root", &root) ||
        !record_number(reading->row, data_field + 1, ID_SIZE, &index.table))
        return true; /* it is another engine's, or only its partitions have trees */
    const struct dictionary_table *table =
        vec_search(&reading->dictionary->tables, &(struct dictionary_table){.id = index.table},
                   compare_tables);
    if (!table)
        return true;
    data_dictionary_number(data.bytes, data.size, "table_id", &index.table_id);
    index.space = table->space;
    index.root = (uint32_t)min_u64(root, PAGE_NONE);
    return vec_push(&reading->dictionary->indexes, index) || error_no_memory(err);
}

static bool add_index(struct reading *reading, struct error *err)
{
    enum { NAME = 4, PRIVATE_DATA = 14 };
    struct named_row index = {.id = reading->id, .name = keep_text(reading, NAME)};
    if (!index.name || !vec_push(&reading->index_names, index))
        return error_no_memory(err);
    return add_tree(reading, index.name, PRIVATE_DATA, err);
}

static bool add_index_partition(struct reading *reading, struct error *err)
{
    enum { INDEX = 1, PRIVATE_DATA = 5 };
    struct named_row key = {0};
    record_number(reading->row, INDEX, ID_SIZE, &key.id);
    const struct named_row *index = vec_search(&reading->index_names, &key, compare_rows);
    return !index || add_tree(reading, index->name, PRIVATE_DATA, err);
}

/* A statement commits the rows that would undo it, and delete-marks them in its own transaction.
 * That transaction inserts those that finish it. A starting server acts on the rows that remain. */
static bool add_ddl_step(struct reading *reading, struct error *err)
{
    enum { ACTION = 4, SPACE, ROOT, INDEX };
    struct dictionary *dictionary = reading->dictionary;
    uint64_t action, space, root, id;
    if (!record_number(reading->row, ACTION, sizeof(uint32_t), &action) ||
        !record_number(reading->row, SPACE, sizeof(uint32_t), &space))
        return true;
    if (action == DDL_DELETE_SPACE || action == DDL_RENAME_SPACE)
        return vec_push(&dictionary->moving_spaces, (uint32_t)space) || error_no_memory(err);

    bool remains = reading->row->deleted ? reading->rolled_back : !reading->uncommitted;
    if (action != DDL_FREE_TREE || !remains ||
        !record_number(reading->row, ROOT, sizeof(uint32_t), &root) ||
        !record_number(reading->row, INDEX, ID_SIZE, &id))
        return true;
    struct dictionary_index index = {.name = "(unfinished)",
                                     .id = id,
                                     .space = (uint32_t)space,
                                     .root = (uint32_t)root,
                                     .abandoned = true};
    return vec_push(&dictionary->indexes, index) || error_no_memory(err);
}

/* Tables */

#define SYSTEM_COLUMNS                              \
    {"DB_TRX_ID", REQUIRED | TRANSACTION_ID_SIZE},  \
    {                                               \
        "DB_ROLL_PTR", REQUIRED | ROLL_POINTER_SIZE \
    }

/* Each needs the rows of those before it. */
static const struct system_table system_tables[] = {
    {"tablespace_files",
     add_file,
     2,
     {{"tablespace_id", REQUIRED | 8},
      {"ordinal_position", REQUIRED | 4},
      SYSTEM_COLUMNS,
      {"file_name", REQUIRED | FIELD_LONG},
      {"se_private_data", FIELD_LONG}}},
    {"tablespaces",
     add_tablespace,
     1,
     {{"id", REQUIRED | 8},
      SYSTEM_COLUMNS,
      {"name", REQUIRED | FIELD_LONG},
      {"options", FIELD_LONG},
      {"se_private_data", FIELD_LONG}}},
    {"indexes",
     add_index,
     1,
     {{"id", REQUIRED | 8},
      SYSTEM_COLUMNS,
      {"table_id", REQUIRED | 8},
      {"name", REQUIRED | FIELD_SHORT},
      {"type", REQUIRED | 1},
      {"algorithm", REQUIRED | 1},
      {"is_algorithm_explicit", REQUIRED | 1},
      {"is_visible", REQUIRED | 1},
      {"is_generated", REQUIRED | 1},
      {"hidden", REQUIRED | 1},
      {"ordinal_position", REQUIRED | 4},
      {"comment", REQUIRED | FIELD_LONG},
      {"options", FIELD_LONG},
      {"se_private_data", FIELD_LONG},
      {"tablespace_id", 8}}},
    {"index_partitions",
     add_index_partition,
     2,
     {{"partition_id", REQUIRED | 8},
      {"index_id", REQUIRED | 8},
      SYSTEM_COLUMNS,
      {"options", FIELD_LONG},
      {"se_private_data", FIELD_LONG},
      {"tablespace_id", 8}}},
    {"innodb_ddl_log",
     add_ddl_step,
     1,
     {{"id", REQUIRED | 8},
      SYSTEM_COLUMNS,
      {"thread_id", REQUIRED | 8},
      {"type", REQUIRED | 4},
      {"space_id", 4},
      {"page_no", 4},
      {"index_id", 8}}},
};

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* An upgrade of the server moves the roots, and may change the columns. */
static bool find_tree(const struct reading *reading, const struct system_table *listed,
                      struct rec_layout *layout, uint8_t *codes, uint64_t *root, struct error *err)
{
    const json_t *table = NULL;
    for (size_t i = 0; i < json_array_size(reading->descriptions); i++)
        if (same_text(text_of(json_array_get(reading->descriptions, i), "name"), listed->name))
            table = json_array_get(reading->descriptions, i);
    const char *data = text_of(sdi_clustered_index(table), "se_private_data");
    if (!data_dictionary_number((const uint8_t *)data, strlen(data), "root", root) ||
        *root >= PAGE_NONE)
        return error_set(err, CODE_DICTIONARY_DAMAGED, "mysql.ibd does not describe it");

    unsigned count = 0;
    for (; count < COLUMNS_MAX && listed->columns[count].name; count++) {
        if (!same_text(text_of(sdi_stored_column(table, count), "name"),
                       listed->columns[count].name))
            return error_set(err, CODE_UNSUPPORTED,
                             "its columns are not those of MySQL 8.0 to 9.6");
        put_be16(codes + (size_t)count * FIELD_CODE_SIZE, listed->columns[count].code);
    }
    *layout = (struct rec_layout){
        .codes = codes, .count = count, .core_count = count, .key_count = listed->key_count};
    for (const json_t *column; (column = sdi_stored_column(table, count)); count++)
        layout->unlisted_nullable += json_is_true(json_object_get(column, "is_nullable"));
    return true;
}

static bool add_row(struct reading *reading, const struct system_table *listed, struct error *err)
{
    const struct transactions *transactions = reading->transactions;
    uint64_t transaction;
    if (!record_number(reading->row, 0, ID_SIZE, &reading->id) ||
        !record_number(reading->row, listed->key_count, TRANSACTION_ID_SIZE, &transaction))
        return error_set(err, CODE_DICTIONARY_DAMAGED, "a row is not one of this table");
    reading->uncommitted = transactions && transaction_is_open(transactions, transaction);
    reading->rolled_back = transactions && transaction_is_active(transactions, transaction);
    return (reading->row->deleted && !reading->uncommitted) || listed->add(reading, err);
}

static bool read_table(struct reading *reading, const struct system_table *listed,
                       struct error *err)
{
    uint8_t codes[COLUMNS_MAX * FIELD_CODE_SIZE];
    struct rec_layout layout;
    uint64_t root;
    if (!find_tree(reading, listed, &layout, codes, &root, err))
        return false;
    struct btree_cursor cursor;
    reading->row = &cursor.record;
    bool ok = btree_open(&cursor, reading->reader, reading->space, (uint32_t)root, &layout, err);
    while (ok && !record_is_end(&cursor.record))
        ok = add_row(reading, listed, err)
                 ? btree_next(&cursor, err)
                 : error_wrap(err, "page %" PRIu32, cursor.page->image.number);
    btree_close(&cursor);
    reading->row = NULL;
    return ok;
}

bool data_dictionary_read(struct dictionary *dictionary, struct view_reader *reader,
                          const struct transactions *transactions, struct error *err)
{
    struct reading reading = {.dictionary = dictionary,
                              .reader = reader,
                              .transactions = transactions,
                              .space = view_find_space(reader->view, SPACE_DICTIONARY_8)};
    if (!reading.space || reading.space->state != SPACE_READABLE)
        return error_set(err, CODE_FILE_MISSING, "there is no mysql.ibd that can be read");
    bool ok = sdi_read_tables(reader, reading.space, &reading.descriptions, err);
    for (size_t i = 0; ok && i < COUNT_OF(system_tables); i++)
        ok = read_table(&reading, &system_tables[i], err) ||
             error_wrap(err, "mysql.%s", system_tables[i].name);
    json_decref(reading.descriptions);
    vec_free(&reading.files);
    vec_free(&reading.index_names);
    return ok;
}
