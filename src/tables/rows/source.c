#include "tables/rows/source.h"

#include "meta/names.h"
#include "tables/rows/building.h"

/* The SYS_ tables are in no database, and "t#i#01" holds a VECTOR index. */
static bool list_sys_tables(struct row_source *source, struct error *err)
{
    vec_each (row, &source->dictionary->tables) {
        struct listed_table table = {
            .name = row->name,
            .space = row->space,
            .internal = !strchr(row->name, '/') || is_work_table(row->name) ||
                        is_fulltext_table(row->name) || strstr(row->name, "#i#"),
            .row = row,
            .id = row->id,
        };
        if (!vec_push(&source->tables, table))
            return error_no_memory(err);
    }
    return true;
}

bool row_source_open(struct row_source *source, struct view_reader *reader,
                     const struct dictionary *dictionary, const struct transactions *transactions,
                     struct error *err)
{
    *source = (struct row_source){
        .view = reader->view, .dictionary = dictionary, .transactions = transactions};
    bool ok = dictionary && view_last(reader->view)->producer.has_sys_tables
                  ? list_sys_tables(source, err) && sys_schema_read(source, reader, err)
                  : sdi_schema_list(source, reader, err);
    vec_sort(&source->tables, compare_texts);
    return ok && (!dictionary || change_buffer_read(&source->buffer, reader, err));
}

void row_source_close(struct row_source *source)
{
    sys_schema_free(source->sys);
    sdi_schema_free(source->last);
    vec_free(&source->tables);
    vec_free(&source->counters);
    vec_free(&source->buffer.changes);
    arena_free(&source->arena);
    *source = (struct row_source){0};
}

bool committed_tables_open(struct committed_tables *tables, struct view_reader *reader,
                           struct error *err)
{
    if (!tables->transactions.commit.known || !tables->dictionary.tables.count) {
        committed_tables_close(tables);
        if (!transactions_read(&tables->transactions, reader, err))
            return error_wrap(err, "which rows were committed is not known");
        if (!dictionary_read(&tables->dictionary, reader, &tables->transactions, err))
            return false;
    }
    return row_source_open(&tables->source, reader, &tables->dictionary, &tables->transactions,
                           err);
}

void committed_tables_close(struct committed_tables *tables)
{
    row_source_close(&tables->source);
    dictionary_free(&tables->dictionary);
    transactions_free(&tables->transactions);
}

const struct listed_table *row_source_find(const struct row_source *source, const char *name)
{
    return vec_search(&source->tables, (const void *)&name, compare_texts);
}

static const struct table_change *touches_of(const struct stored_table *table, size_t *count)
{
    const struct transactions *transactions = table->source->transactions;
    *count = 0;
    return transactions ? transactions_touches(transactions, table->id, count) : NULL;
}

bool stored_table_open(struct stored_table *table, const struct row_source *source,
                       struct view_reader *reader, const struct listed_table *listed,
                       struct error *err)
{
    *table = (struct stored_table){.source = source,
                                   .name = listed->name,
                                   .space = view_find_space(source->view, listed->space)};
    if (listed->row && listed->row->uncommitted)
        return ddl_unfinished(err);
    if (listed->row && listed->row->discarded)
        return error_set(err, CODE_FILE_MISSING, "its tablespace was discarded");
    if (!table->space || table->space->state != SPACE_READABLE)
        return error_set(err, CODE_FILE_MISSING, "the backups have no readable file of it");
    if (!(source->sys ? sys_schema_fill(table, listed, err)
                      : sdi_schema_fill(table, listed, reader, err)))
        return false;

    size_t count;
    const struct table_change *touches = touches_of(table, &count);
    table->touched = count;
    table->buffered = change_buffer_has_space(&source->buffer, listed->space);
    for (size_t i = 0; i < count; i++)
        table->emptied |= touches[i].empties;
    return !source->sys || table_read_root(table, reader, err);
}

void stored_table_close(struct stored_table *table)
{
    json_decref(table->description);
    arena_free(&table->arena);
    *table = (struct stored_table){0};
}

const struct transaction *stored_table_next_prepared(const struct stored_table *table,
                                                     size_t *position)
{
    size_t count;
    const struct table_change *touches = touches_of(table, &count);
    while (*position < count) {
        size_t at = (*position)++;
        const struct transaction *found =
            transaction_find(table->source->transactions, touches[at].transaction);
        if (found && found->prepared && (!at || touches[at - 1].transaction != found->id))
            return found;
    }
    return NULL;
}
