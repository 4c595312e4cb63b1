/* The columns, keys and foreign keys of the SYS_ tables. They are read once for all tables. */
#include <inttypes.h>
#include <strings.h>

#include "support/path.h"
#include "tables/btree.h"
#include "tables/rows/building.h"
#include "view/page_fault.h"

enum { DICTIONARY_AT_SYS_COLUMNS = 78, DICTIONARY_AT_SYS_FIELDS = 86 };
enum { POSITION_DESCENDING = 0x8000, POSITION_PREFIX = 0x7FFF, ACTIONS_SHIFT = 24 };

/* A row of SYS_COLUMNS or SYS_FIELDS. */
struct part_row {
    uint64_t owner; /* the table or the index */
    uint32_t position;
    const char *name;
    uint32_t mtype, prtype, length;
    bool uncommitted;
};

/* A row of SYS_FOREIGN or SYS_FOREIGN_COLS: the names are of tables or of columns. */
struct foreign_row {
    const char *id;
    const char *child;
    const char *parent;
    uint32_t number;
    bool uncommitted;
};

typedef VEC(struct part_row) part_rows;
typedef VEC(struct foreign_row) foreign_rows;

struct sys_schema {
    part_rows columns;                    /* by owner and position */
    part_rows fields;                     /* likewise */
    foreign_rows foreign_keys;            /* by child */
    foreign_rows foreign_columns;         /* by id */
    VEC(struct dictionary_index) indexes; /* by table */
};

/* Reading */

struct reading {
    struct row_source *source;
    const struct record *row;
    bool uncommitted;
};

struct sys_table {
    const char *name;
    unsigned key_count;
    bool (*add)(const struct reading *reading, struct error *err);
};

static const char *keep_text(const struct reading *reading, unsigned field)
{
    struct record_field text = record_field(reading->row, field);
    return arena_strndup(&reading->source->arena, (const char *)text.bytes, text.size);
}

static bool wrong_row(struct error *err)
{
    return error_set(err, CODE_DICTIONARY_DAMAGED, "a row is not one of this table");
}

static bool add_part(const struct reading *reading, part_rows *rows, bool typed, struct error *err)
{
    enum { OWNER, POSITION, NAME = 4, MTYPE, PRTYPE, LENGTH };
    const struct record *row = reading->row;
    uint64_t owner, position, mtype = 0, prtype = 0, length = 0;
    if (!record_number(row, OWNER, 8, &owner) || !record_number(row, POSITION, 4, &position) ||
        (typed &&
         (!record_number(row, MTYPE, 4, &mtype) || !record_number(row, PRTYPE, 4, &prtype) ||
          !record_number(row, LENGTH, 4, &length))))
        return wrong_row(err);
    struct part_row part = {owner,
                            (uint32_t)position,
                            keep_text(reading, NAME),
                            (uint32_t)mtype,
                            (uint32_t)prtype,
                            (uint32_t)length,
                            reading->uncommitted};
    return (part.name && vec_push(rows, part)) || error_no_memory(err);
}

static bool add_column(const struct reading *reading, struct error *err)
{
    return add_part(reading, &reading->source->sys->columns, true, err);
}

static bool add_field(const struct reading *reading, struct error *err)
{
    return add_part(reading, &reading->source->sys->fields, false, err);
}

static bool add_foreign(const struct reading *reading, foreign_rows *rows, unsigned child_field,
                        unsigned number_field, struct error *err)
{
    uint64_t number;
    if (!record_number(reading->row, number_field, 4, &number))
        return wrong_row(err);
    struct foreign_row row = {keep_text(reading, 0), keep_text(reading, child_field),
                              keep_text(reading, child_field + 1), (uint32_t)number,
                              reading->uncommitted};
    return (row.id && row.child && row.parent && vec_push(rows, row)) || error_no_memory(err);
}

static bool add_foreign_key(const struct reading *reading, struct error *err)
{
    enum { CHILD = 3, COLUMN_COUNT = 5 };
    return add_foreign(reading, &reading->source->sys->foreign_keys, CHILD, COLUMN_COUNT, err);
}

static bool add_foreign_column(const struct reading *reading, struct error *err)
{
    enum { POSITION = 1, CHILD = 4 };
    return add_foreign(reading, &reading->source->sys->foreign_columns, CHILD, POSITION, err);
}

static bool add_row(struct reading *reading, const struct sys_table *table, struct error *err)
{
    const struct transactions *transactions = reading->source->transactions;
    uint64_t transaction;
    if (!record_number(reading->row, table->key_count, TRANSACTION_ID_SIZE, &transaction))
        return wrong_row(err);
    reading->uncommitted = transactions && transaction_is_open(transactions, transaction);
    return (reading->row->deleted && !reading->uncommitted) || table->add(reading, err);
}

static bool read_rows(struct row_source *source, struct view_reader *reader, struct sys_table table,
                      uint32_t root, struct error *err)
{
    struct btree_cursor cursor;
    struct reading reading = {source, &cursor.record, false};
    bool ok = btree_open(&cursor, reader, reader->view->spaces.items, root, NULL, err);
    while (ok && !record_is_end(&cursor.record))
        ok = add_row(&reading, &table, err)
                 ? btree_next(&cursor, err)
                 : error_wrap(err, "page %" PRIu32, cursor.page->image.number);
    btree_close(&cursor);
    return ok || error_wrap(err, "%s", table.name);
}

static size_t first_index_of(const struct sys_schema *sys, uint64_t table)
{
    size_t first;
    vec_lower_bound(first, &sys->indexes, at, sys->indexes.items[at].table < table);
    return first;
}

/* The tables of foreign keys are listed like a user's. A new server may not have made them yet. */
static bool read_listed_rows(struct row_source *source, struct view_reader *reader,
                             struct sys_table table, struct error *err)
{
    const struct sys_schema *sys = source->sys;
    const struct dictionary_table *row =
        dictionary_find_table(source->dictionary, table.name, strlen(table.name));
    if (!row || !sys->indexes.items)
        return true;
    size_t first = first_index_of(sys, row->id);
    return first == sys->indexes.count || sys->indexes.items[first].table != row->id ||
           read_rows(source, reader, table, sys->indexes.items[first].root, err);
}

/* The clustered index of a table comes first. */
static int compare_indexes(const void *left, const void *right)
{
    const struct dictionary_index *a = left;
    const struct dictionary_index *b = right;
    if (a->table != b->table)
        return compare_u64(a->table, b->table);
    int order = compare_u64(b->type & INDEX_CLUSTERED, a->type & INDEX_CLUSTERED);
    return order ? order : compare_u64(a->id, b->id);
}

static int compare_parts(const void *left, const void *right)
{
    const struct part_row *a = left;
    const struct part_row *b = right;
    return a->owner != b->owner ? compare_u64(a->owner, b->owner)
                                : compare_u64(a->position, b->position);
}

static int compare_children(const void *left, const void *right)
{
    const struct foreign_row *a = left;
    const struct foreign_row *b = right;
    int order = strcmp(a->child, b->child);
    return order ? order : strcmp(a->id, b->id);
}

static int compare_foreign_columns(const void *left, const void *right)
{
    const struct foreign_row *a = left;
    const struct foreign_row *b = right;
    int order = strcmp(a->id, b->id);
    return order ? order : compare_u64(a->number, b->number);
}

bool sys_schema_read(struct row_source *source, struct view_reader *reader, struct error *err)
{
    struct sys_schema *sys = source->sys = calloc(1, sizeof *sys);
    if (!sys)
        return error_no_memory(err);
    vec_each (index, &source->dictionary->indexes)
        if (!vec_push(&sys->indexes, *index))
            return error_no_memory(err);
    vec_sort(&sys->indexes, compare_indexes);

    PINNED_PAGE(header);
    bool ok = view_need_page(reader, reader->view->spaces.items, PAGE_DICTIONARY,
                             CODE_DICTIONARY_DAMAGED, &header, err) &&
              read_rows(source, reader, (struct sys_table){"SYS_COLUMNS", 2, add_column},
                        get_be32(header->plain + DICTIONARY_AT_SYS_COLUMNS), err) &&
              read_rows(source, reader, (struct sys_table){"SYS_FIELDS", 2, add_field},
                        get_be32(header->plain + DICTIONARY_AT_SYS_FIELDS), err) &&
              read_listed_rows(source, reader,
                               (struct sys_table){"SYS_FOREIGN", 1, add_foreign_key}, err) &&
              read_listed_rows(source, reader,
                               (struct sys_table){"SYS_FOREIGN_COLS", 2, add_foreign_column}, err);
    vec_sort(&sys->columns, compare_parts);
    vec_sort(&sys->fields, compare_parts);
    vec_sort(&sys->foreign_keys, compare_children);
    vec_sort(&sys->foreign_columns, compare_foreign_columns);
    return ok;
}

void sys_schema_free(struct sys_schema *sys)
{
    if (!sys)
        return;
    vec_free(&sys->columns);
    vec_free(&sys->fields);
    vec_free(&sys->foreign_keys);
    vec_free(&sys->foreign_columns);
    vec_free(&sys->indexes);
    free(sys);
}

/* One table */

struct parts {
    const struct part_row *rows;
    uint32_t count;
    bool uncommitted;
};

static struct parts parts_of(const part_rows *all, uint64_t owner)
{
    size_t at;
    struct parts parts = {0};
    vec_lower_bound(at, all, middle, all->items[middle].owner < owner);
    for (; at < all->count && all->items[at].owner == owner; at++) {
        parts.rows = &all->items[at - parts.count++];
        parts.uncommitted |= all->items[at].uncommitted;
    }
    return parts;
}

/* The position of a virtual column puts it after all others, and so it is in `table->columns`. */
static bool fill_columns(struct stored_table *table, struct parts parts, struct error *err)
{
    if (!(table->columns = table_alloc(table, parts.count, sizeof *table->columns, err)))
        return false;
    for (uint32_t i = 0; i < parts.count; i++) {
        const struct part_row *row = &parts.rows[i];
        bool is_virtual = row->prtype & PRTYPE_VIRTUAL;
        if (!is_virtual && table->column_count++ != i)
            return schema_damaged("its columns are out of order", err);
        table->columns[i] = (struct stored_column){
            .name = row->name,
            .kind = is_virtual ? STORED_VIRTUAL : STORED_COLUMN,
            .number = is_virtual ? i - table->column_count : i,
            .mtype = row->mtype,
            .prtype = row->prtype,
            .length = row->length,
        };
        if (!column_find_charset(&table->columns[i], err))
            return false;
    }
    return true;
}

static const struct stored_column *find_column(const struct stored_table *table, uint32_t count,
                                               const char *name)
{
    const struct stored_column *found = NULL;
    for (const struct stored_column *column = table->columns; column < table->columns + count;
         column++)
        if (found ? same_text(column->name, name) : strcasecmp(column->name, name) == 0)
            found = column;
    return found;
}

/* If any field of an index has a prefix or descends, the positions of all move up to make room. */
static bool fill_index(struct stored_table *table, const struct dictionary_index *row,
                       uint32_t all_columns, struct error *err)
{
    struct parts parts = parts_of(&table->source->sys->fields, row->id);
    struct stored_index *index = &table->indexes[table->index_count++];
    *index = (struct stored_index){.name = row->name,
                                   .id = row->id,
                                   .root = row->root,
                                   .type = row->type,
                                   .declared_count = parts.count};
    if (parts.uncommitted)
        return ddl_unfinished(err);
    if (!(index->fields = table_alloc(table, parts.count, sizeof *index->fields, err)))
        return false;
    for (uint32_t i = 0; i < parts.count; i++) {
        uint32_t position = parts.rows[i].position;
        uint32_t details = i == 0 || position > UINT16_MAX ? position : 0;
        index->fields[i] = (struct index_field){
            .column = find_column(table, all_columns, parts.rows[i].name),
            .prefix = details & POSITION_PREFIX,
            .descending = details & POSITION_DESCENDING,
        };
        if (!index->fields[i].column)
            return schema_damaged("an index has a column that the table lacks", err);
    }
    return true;
}

static bool fill_indexes(struct stored_table *table, uint32_t all_columns, struct error *err)
{
    const struct sys_schema *sys = table->source->sys;
    size_t first = first_index_of(sys, table->id);
    size_t end = first_index_of(sys, table->id + 1);
    if (!(table->indexes =
              table_alloc(table, max_u64(first, end) - first, sizeof *table->indexes, err)))
        return false;
    for (size_t i = first; i < end; i++) {
        const struct dictionary_index *row = &sys->indexes.items[i];
        if (!row->settled && row->type & INDEX_CLUSTERED)
            return ddl_unfinished(err);
        if (row->settled && !fill_index(table, row, all_columns, err))
            return false;
    }
    return table_complete_indexes(table, err);
}

static bool fill_foreign_key(struct stored_table *table, const struct foreign_row *row,
                             struct stored_foreign_key *key, struct error *err)
{
    const foreign_rows *all = &table->source->sys->foreign_columns;
    uint32_t count = row->number & REC_FIELDS_MAX;
    *key = (struct stored_foreign_key){
        .id = row->id,
        .parent = row->parent,
        .actions = row->number >> ACTIONS_SHIFT,
        .column_count = count,
        .columns = (const char **)table_alloc(table, count, sizeof(char *), err),
        .parent_columns = (const char **)table_alloc(table, count, sizeof(char *), err),
    };
    if (!key->columns || !key->parent_columns)
        return false;
    if (row->uncommitted)
        return ddl_unfinished(err);
    size_t at;
    vec_lower_bound(at, all, middle, strcmp(all->items[middle].id, row->id) < 0);
    for (uint32_t i = 0; i < count; i++, at++) {
        if (at == all->count || !same_text(all->items[at].id, row->id))
            return schema_damaged("a foreign key lacks a column", err);
        if (all->items[at].uncommitted)
            return ddl_unfinished(err);
        key->columns[i] = all->items[at].child;
        key->parent_columns[i] = all->items[at].parent;
    }
    return true;
}

static bool fill_foreign_keys(struct stored_table *table, struct error *err)
{
    const foreign_rows *all = &table->source->sys->foreign_keys;
    size_t first, end;
    vec_lower_bound(first, all, at, strcmp(all->items[at].child, table->name) < 0);
    vec_lower_bound(end, all, at, strcmp(all->items[at].child, table->name) <= 0);
    bool ok =
        (table->foreign_keys = table_alloc(table, end - first, sizeof *table->foreign_keys, err));
    for (size_t i = first; ok && i < end; i++)
        ok = fill_foreign_key(table, &all->items[i],
                              &table->foreign_keys[table->foreign_key_count++], err);
    return ok;
}

bool sys_schema_fill(struct stored_table *table, const struct listed_table *listed,
                     struct error *err)
{
    struct parts columns = parts_of(&table->source->sys->columns, listed->id);
    table->id = listed->id;
    table->flags = listed->row->flags;
    if (columns.uncommitted)
        return ddl_unfinished(err);
    if (columns.count != listed->row->columns)
        return schema_damaged("SYS_COLUMNS has another number of columns than SYS_TABLES", err);
    return fill_columns(table, columns, err) && fill_indexes(table, columns.count, err) &&
           fill_foreign_keys(table, err);
}
