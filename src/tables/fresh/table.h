/* Writes the committed rows of a table as a fresh tablespace. */
#pragma once

#include "tables/fresh/shape.h"
#include "tables/rows/scan.h"

/* Which rows to write. The other members are a `row_visitor`'s. */
struct fresh_rows {
    const struct scan_plan *plan;
    bool (*lost)(void *context, const struct row_loss *loss, struct error *err);
    void *context;
};

/* Where the file has what a .cfg names. */
struct written_table {
    struct space_format format;
    uint32_t roots[FRESH_INDEXES_MAX]; /* for each index of the shape */
    uint32_t sdi_root;                 /* 0 if it has no SDI */
    uint64_t rows;
    uint64_t bytes;
};

/* A whole shape stays encrypted and PAGE_COMPRESSED as the table was; a bare one is neither.
 * `file` must be empty. Fails as scan_rows() and committed_entries_scan() do, and with CODE_LIMIT
 * for a row that fits no page. */
bool fresh_table_write(const struct table_shape *shape, const struct fresh_rows *rows,
                       struct view_reader *reader, const struct file *file,
                       struct written_table *out, struct error *err);
