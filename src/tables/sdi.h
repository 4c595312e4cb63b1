/* The descriptions of its tables that MySQL 8 keeps in each tablespace: the serialized dictionary
 * information, or SDI. */
#pragma once

#include <jansson.h>

#include "view/reader.h"

/* An array with the "dd_object" of each table, for the caller to release. Of a partitioned table,
 * only the first partition has one. Fails with CODE_DICTIONARY_DAMAGED or CODE_KEY_MISSING, and for
 * ROW_FORMAT=COMPRESSED with CODE_UNSUPPORTED. */
bool sdi_read_tables(struct view_reader *reader, const struct space *space, json_t **tables,
                     struct error *err);

const json_t *sdi_clustered_index(const json_t *table);
/* The column at this position of the clustered index, or NULL. */
const json_t *sdi_stored_column(const json_t *table, size_t position);

/* Whether an instant ALTER has changed the order of the columns that the table had before its
 * first. Its rows then store them in another order than the table lists them. */
bool sdi_has_moved_column(const json_t *table);
