/* The rows of a table as they were committed at the end of the last backup, in the order of its
 * clustered key. What unfinished transactions did, prepared ones too, is taken back through undo.
 *
 * Only the table's own pages and undo pages are read. All functions fail with CODE_ROWS_DAMAGED,
 * CODE_UNDO_DAMAGED or CODE_KEY_MISSING, or with the error of a visitor. */
#pragma once

#include "tables/rows/long_value.h"

/* It lasts until the visitor returns. */
struct stored_row {
    const struct stored_value *columns; /* by the number of the stored column */
    const struct stored_value *fields;  /* the same, by field of the clustered index */
};

/* Rows that cannot be read. The keys are by field of the clustered index, `key_count` of them. */
struct row_loss {
    const struct stored_value *after;  /* the last key before them; NULL at the table's start */
    const struct stored_value *before; /* the first key behind them; NULL at its end */
    const struct stored_value *only;   /* if not NULL, just this row is lost, and no range */
    const char *why;                   /* the first damage in the range */
};

struct row_visitor {
    /* It may use the scan's reader, as stored_value_read() does. */
    bool (*row)(void *context, const struct stored_row *row, struct error *err);
    /* Only for a plan that salvages. */
    bool (*lost)(void *context, const struct row_loss *loss, struct error *err);
    void *context;
};

/* The leaves of one index in the order of their keys, cut into ranges. Threads may share it. */
struct scan_plan {
    const struct stored_table *table;
    const struct stored_index *index;
    bool salvages;
    size_t range_count; /* 0 if the table is `emptied` */
    size_t range_leaves;
    uint32_t level; /* of `leaves`, which is above 0 only while the plan is being made */
    VEC(uint32_t) leaves;
};

/* Each range has about `range_bytes` of leaf pages, not counting long values; UINT64_MAX gives one
 * range. The plan must be freed in any case. */
bool scan_plan_make(struct scan_plan *plan, const struct stored_table *table,
                    struct view_reader *reader, uint64_t range_bytes, struct error *err);

/* A plan of one range that goes round damaged pages. Its scan gives only rows whose long values are
 * whole, and tells the visitor of all others. */
bool scan_plan_salvage(struct scan_plan *plan, const struct stored_table *table,
                       struct view_reader *reader, struct error *err);
void scan_plan_free(struct scan_plan *plan);

/* For this folder: a plan of one range for any index, and the page at a position of a plan, which
 * must name the neighbours that it has there. */
bool scan_plan_of_index(struct scan_plan *plan, const struct stored_table *table,
                        const struct stored_index *index, struct view_reader *reader,
                        struct error *err);
bool scan_plan_need_page(const struct scan_plan *plan, struct view_reader *reader, size_t position,
                         const struct page **page, struct error *err);

/* Ranges are independent: give each thread a reader of its own. */
bool scan_rows(const struct scan_plan *plan, size_t range, struct view_reader *reader,
               const struct row_visitor *visitor, struct error *err);

/* All rows, on this thread. */
bool scan_table(const struct stored_table *table, struct view_reader *reader,
                const struct row_visitor *visitor, struct error *err);
