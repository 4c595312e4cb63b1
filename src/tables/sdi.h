/* The descriptions of its tables that MySQL 8 keeps in each tablespace: the serialized dictionary
 * information, or SDI. */
#pragma once

#include <jansson.h>

#include "view/reader.h"

/* An array with the "dd_object" of each table, for the caller to release. Of a partitioned table,
 * only the first partition has one. Fails with CODE_DICTIONARY_DAMAGED or CODE_KEY_MISSING. */
bool sdi_read_tables(struct view_reader *reader, const struct space *space, json_t **tables,
                     struct error *err);

bool sdi_find_root(struct view_reader *reader, const struct space *space, uint32_t *root,
                   struct error *err);

/* The record of one table, which lasts until the visitor returns. */
struct sdi_entry {
    uint64_t id;
    uint64_t transaction; /* that wrote it */
    bool deleted;         /* then it may no longer be parsed */
    const struct btree_cursor *cursor;
};

/* For a caller that needs only some of the descriptions, or one at a time. */
typedef bool sdi_visit(void *context, const struct sdi_entry *entry, struct error *err);
bool sdi_each_table(struct view_reader *reader, const struct space *space, sdi_visit *visit,
                    void *context, struct error *err);
bool sdi_parse(const struct sdi_entry *entry, json_t **table, struct error *err);

const json_t *sdi_clustered_index(const json_t *table);
/* The column at this position of the clustered index, or NULL. */
const json_t *sdi_stored_column(const json_t *table, size_t position);

/* Whether an instant ALTER has changed the order of the columns that the table had before its
 * first. Its rows then store them in another order than the table lists them. */
bool sdi_has_moved_column(const json_t *table);
