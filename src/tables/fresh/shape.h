/* A table as a server has it after CREATE TABLE, which is what IMPORT TABLESPACE compares a file
 * with. Nothing is left there of an instant ALTER, or of a FULLTEXT index that is gone. */
#pragma once

#include "tables/fresh/space.h"
#include "tables/rows/schema.h"

enum shape_scope {
    SHAPE_WHOLE, /* the table's own definition */
    SHAPE_BARE,  /* only the clustered index and the row format */
};

/* It must not move. */
struct table_shape {
    const struct stored_table *table;
    enum shape_scope scope;
    uint32_t flags;
    uint32_t column_count; /* the first ones of the table's */
    const struct stored_index *indexes[FRESH_INDEXES_MAX];
    uint32_t index_count;

    struct stored_index clustered;
    struct index_field fields[REC_FIELDS_MAX];
    uint16_t sources[REC_FIELDS_MAX]; /* where each of them is in the table's clustered index */
    uint8_t codes[REC_FIELDS_MAX * FIELD_CODE_SIZE];
};

/* The caller frees the result. NULL after a failure. */
struct table_shape *table_shape_new(const struct stored_table *table, enum shape_scope scope,
                                    struct error *err);

bool table_is_of_mysql_5(const struct stored_table *table);
bool table_has_index(const struct stored_table *table, uint32_t type);

/* MySQL 5.7.20 crashes on IMPORT of a REDUNDANT table, even of one that it exported itself. */
bool table_crashes_import(const struct stored_table *table);

/* Whether the clustered index is InnoDB's own, on DB_ROW_ID. */
static inline bool table_lacks_key(const struct stored_table *table)
{
    return table->indexes[0].fields[0].column->kind == STORED_SYSTEM;
}

/* The size of a compressed page, or 0. */
static inline uint32_t table_zip_size(const struct stored_table *table)
{
    uint32_t shift = (table->flags & TABLE_ZIP_SIZE) >> 1;
    return shift ? (uint32_t)(PAGE_SIZE_MIN / 2) << shift : 0;
}
