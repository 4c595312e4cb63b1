/* A table as its user knows it: found by its name in SQL, with the server's definition joined to
 * what InnoDB stores of each partition. */
#pragma once

#include "tables/definition/definition.h"
#include "tables/rows/source.h"

/* A table of any engine, or a view that has a .frm. All three names are untrusted. */
struct table_name {
    const char *path;     /* "db/t", in the encoding of file names */
    const char *database; /* these two are in UTF-8 */
    const char *name;
    const char *engine; /* of a MySQL 8 table that is not InnoDB's; else NULL */
};

/* A zeroed one is empty. */
struct table_names {
    VEC(struct table_name) list; /* by path */
    struct arena arena;
};

/* All that the last backup has a definition of, or that InnoDB lists. */
bool table_names_read(struct table_names *names, const struct row_source *source,
                      struct error *err);
void table_names_free(struct table_names *names);

/* Whether the user's word means the table that the file `path` belongs to. The word is "db.t",
 * "`db`.`t`", or a file of the table, as "db/t.ibd". */
bool table_is_called(const char *path, const char *word);

/* Fails with CODE_TABLE_UNKNOWN, or with CODE_USAGE if the word can mean two tables. */
bool table_names_find(const struct table_names *names, const char *word,
                      const struct table_name **found, struct error *err);

/* Reads the file of a table that has this suffix, as ".frm". `*bytes` is NULL if the last backup
 * has none; the caller frees it. */
bool table_read_file(const struct view *view, const char *path, const char *suffix, uint8_t **bytes,
                     size_t *size, struct error *err);

enum { COLUMN_NOT_STORED = UINT32_MAX };

/* A partition, or all of a table that has none. */
struct table_part {
    struct stored_table stored;
    const struct partition *partition; /* NULL if the table has none */
    /* For each column of the definition, its place in a `stored_row`'s `columns`. A virtual one has
     * COLUMN_NOT_STORED. */
    uint32_t *stored_columns;
};

/* A partition that could not be opened. */
struct lost_part {
    const char *name;
    struct error why;
};

/* It is read-only once it is open, so threads may share it. */
struct table {
    const char *path;
    struct definition definition;
    struct table_part *parts; /* in the definition's order */
    uint32_t part_count;
    VEC(struct lost_part) lost;
};

/* With `salvage`, partitions that are damaged go to `lost` as long as one is left. The table must
 * be closed in any case. Fails as stored_table_open() and definition_from_frm() do, and with
 * CODE_UNSUPPORTED for a view or another engine's table. */
bool table_open(struct table *table, const struct row_source *source, struct view_reader *reader,
                const struct table_name *name, bool salvage, struct error *err);
/* Moves a partition to `lost`. */
bool table_lose_part(struct table *table, uint32_t index, const struct error *why,
                     struct error *err);
void table_close(struct table *table);

/* Whether any of its pages are stored encrypted. */
bool table_is_encrypted(const struct table *table);
