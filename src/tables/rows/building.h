/* How a `struct stored_table` is put together. For this folder only. */
#pragma once

#include "tables/rows/source.h"

enum { SYSTEM_ROW_ID, SYSTEM_TRANSACTION, SYSTEM_ROLL_POINTER };

/* Zeroed room in the table's arena. */
void *table_alloc(struct stored_table *table, size_t count, size_t size, struct error *err);

/* Fills in the sizes of its characters. */
bool column_find_charset(struct stored_column *column, struct error *err);

/* Needs the columns, and the indexes with their declared fields. Adds all other fields. */
bool table_complete_indexes(struct stored_table *table, struct error *err);

/* Sets `fixed_size`, by the column and the prefix. */
void field_find_size(const struct stored_table *table, struct index_field *field);

/* Makes the layout from the fields, once they are in the order of the records. */
bool index_lay_out(struct stored_table *table, struct stored_index *index, uint32_t core_count,
                   struct error *err);

/* From the SYS_ tables */
bool sys_schema_read(struct row_source *source, struct view_reader *reader, struct error *err);
void sys_schema_free(struct sys_schema *sys);
bool sys_schema_fill(struct stored_table *table, const struct listed_table *listed,
                     struct error *err);

/* What MariaDB keeps in the clustered root and in the metadata record. */
bool table_read_root(struct stored_table *table, struct view_reader *reader, struct error *err);

/* From MySQL 8's descriptions */
bool sdi_schema_list(struct row_source *source, struct view_reader *reader, struct error *err);
void sdi_schema_free(struct last_description *last);
bool sdi_schema_fill(struct stored_table *table, const struct listed_table *listed,
                     struct view_reader *reader, struct error *err);
/* `part` is the table's description, or one of its partitions. */
bool sdi_schema_convert(struct stored_table *table, const json_t *part, struct error *err);

static inline bool ddl_unfinished(struct error *err)
{
    return error_set(err, CODE_DDL_UNFINISHED,
                     "a statement was changing its definition when the backup ended");
}

static inline bool schema_damaged(const char *why, struct error *err)
{
    return error_set(err, CODE_DICTIONARY_DAMAGED, "its entry in the dictionary is wrong: %s", why);
}
