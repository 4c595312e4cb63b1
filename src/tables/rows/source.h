/* Where rows come from: the InnoDB tables of a view, by name. */
#pragma once

#include "tables/counters.h"
#include "tables/rows/change_buffer.h"

/* A table or a partition. */
struct listed_table {
    const char *name; /* "db/t" or "db/t#P#p0", in the encoding of file names; untrusted */
    uint32_t space;
    bool internal; /* InnoDB's or the dictionary's own, part of a FULLTEXT index, or an ALTER's */
    const struct dictionary_table *row; /* of the table or its tablespace; NULL in a lone file */
    uint64_t id; /* of the table; of MySQL 8 that of its description, or 0 if it has its own file */
};

/* It is read-only once it is open, so threads may share it. */
struct row_source {
    const struct view *view;
    const struct dictionary *dictionary;
    const struct transactions *transactions;
    VEC(struct listed_table) tables; /* by name */
    const char *incomplete; /* if not NULL, why the tables of some general tablespace are missing */
    struct last_description *last; /* of a partitioned table, which all its partitions need */
    struct sys_schema *sys;        /* the rows of SYS_COLUMNS and the like */
    counter_list counters;         /* those in the log of MySQL 8 */
    struct change_buffer buffer;
    struct arena arena;
};

/* `dictionary` and `transactions` must outlast it. Both are NULL for a lone file of MySQL 8, whose
 * rows are then all taken for committed. It reads no page of a tablespace that has only one table.
 * Fails as dictionary_read() does, and must be closed in any case. */
bool row_source_open(struct row_source *source, struct view_reader *reader,
                     const struct dictionary *dictionary, const struct transactions *transactions,
                     struct error *err);
void row_source_close(struct row_source *source);

/* A source with what it rests on. Start with a zeroed one, and close it in any case. A check may
 * fill in the first two, which are then not read again. */
struct committed_tables {
    struct transactions transactions;
    struct dictionary dictionary;
    struct row_source source;
};

bool committed_tables_open(struct committed_tables *tables, struct view_reader *reader,
                           struct error *err);
void committed_tables_close(struct committed_tables *tables);

/* NULL if no table has exactly this name. */
const struct listed_table *row_source_find(const struct row_source *source, const char *name);

/* The table must be closed in any case. Fails with
 *   CODE_DDL_UNFINISHED    a statement was changing its definition at the backup's end
 *   CODE_FILE_MISSING      it has no readable tablespace, or that was discarded
 *   CODE_UNSUPPORTED       an unknown type, collation or kind of instant ALTER
 *   CODE_DICTIONARY_DAMAGED, CODE_ROWS_DAMAGED or CODE_KEY_MISSING
 * A damaged root page is no failure here, unless the table needs it to cut its records. */
bool stored_table_open(struct stored_table *table, const struct row_source *source,
                       struct view_reader *reader, const struct listed_table *listed,
                       struct error *err);
void stored_table_close(struct stored_table *table);

/* The prepared XA transactions whose changes to the table a scan leaves out, one by one. Start with
 * `*position` at 0. NULL after the last. */
const struct transaction *stored_table_next_prepared(const struct stored_table *table,
                                                     size_t *position);
