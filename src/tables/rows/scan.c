#include "tables/rows/scan.h"

#include <inttypes.h>
#include <stdio.h>

#include "tables/rows/versions.h"

struct scan {
    const struct scan_plan *plan;
    const struct stored_table *table;
    struct view_reader *reader;
    const struct row_visitor *visitor;
    struct page_records *records;
    struct row_version version;
    struct stored_value *columns;

    /* Salvage */
    struct kept_key last_key;
    bool in_gap;
    char why[sizeof((struct error){0}).text];
};

static void sort_by_column(const struct scan *scan)
{
    const struct stored_index *index = scan->table->indexes;
    for (uint32_t i = 0; i < index->field_count; i++) {
        const struct index_field *field = &index->fields[i];
        if (field->column->kind == STORED_COLUMN && !field->prefix)
            scan->columns[field->column->number] = scan->records->fields[i];
    }
}

/* An old value comes from undo, which states its size whatever the column. */
static bool check_old_values(const struct scan *scan, struct error *err)
{
    for (uint32_t i = 0; i < scan->table->column_count; i++) {
        const struct stored_column *column = &scan->table->columns[i];
        const struct stored_value *value = &scan->columns[i];
        bool fixed = column->mtype == MTYPE_INT || column->mtype == MTYPE_FIXBINARY ||
                     column->mtype == MTYPE_FLOAT || column->mtype == MTYPE_DOUBLE;
        if (fixed && !value->null && stored_value_size(value) != column->length)
            return error_set(err, CODE_UNDO_DAMAGED, "an old value does not fit column %s",
                             column->name);
    }
    return true;
}

/* Leaves `version.exists` and `columns` as they were committed. */
static bool find_row(struct scan *scan, struct error *err)
{
    struct row_version *version = &scan->version;
    row_version_begin(version, scan->table, scan->records);
    bool is_old = version->unfinished;
    bool ok = true;
    while (ok && version->unfinished)
        ok = row_version_back(version, scan->table, scan->reader, err);
    if (ok && version->exists) {
        sort_by_column(scan);
        ok = !is_old || check_old_values(scan, err);
    }
    for (uint32_t i = 0;
         ok && scan->plan->salvages && version->exists && i < scan->table->column_count; i++)
        ok =
            stored_value_read(scan->reader, scan->table->space, &scan->columns[i], NULL, NULL, err);
    return ok || error_wrap(err, "page %" PRIu32 ": row %" PRIu32, scan->records->page,
                            scan->records->record.number);
}

static bool give_row(const struct scan *scan, struct error *err)
{
    return !scan->version.exists ||
           scan->visitor->row(scan->visitor->context,
                              &(struct stored_row){scan->columns, scan->records->fields}, err);
}

static bool scan_leaf(struct scan *scan, size_t position, struct error *err)
{
    PINNED_PAGE(page);
    bool ok = scan_plan_need_page(scan->plan, scan->reader, position, &page, err) &&
              page_records_first(scan->records, scan->table, scan->plan->index, page->plain, err);
    while (ok && !page_records_ended(scan->records))
        ok = find_row(scan, err) && give_row(scan, err) && page_records_next(scan->records, err);
    return ok;
}

/* Salvage */

static void open_gap(struct scan *scan, const char *why)
{
    if (!scan->in_gap)
        snprintf(scan->why, sizeof scan->why, "%s", why);
    scan->in_gap = true;
}

static bool close_gap(struct scan *scan, const struct stored_value *before, struct error *err)
{
    struct row_loss loss = {.after = scan->last_key.fields, .before = before, .why = scan->why};
    bool was_open = scan->in_gap;
    scan->in_gap = false;
    return !was_open || scan->visitor->lost(scan->visitor->context, &loss, err);
}

static bool salvage_row(struct scan *scan, struct error *err)
{
    const struct stored_value *key = scan->records->fields;
    if (!close_gap(scan, key, err) || !key_keep(&scan->last_key, scan->plan->index, key, err))
        return false;
    if (find_row(scan, err))
        return give_row(scan, err);
    struct error cause = *err;
    return error_is_damage(err) &&
           scan->visitor->lost(scan->visitor->context,
                               &(struct row_loss){.only = scan->last_key.fields, .why = cause.text},
                               err);
}

/* No row of a page is given before all of them have proved to be cut rightly. */
static bool prove_leaf(struct scan *scan, uint32_t number, const struct page **page,
                       struct error *err)
{
    const struct stored_index *index = scan->plan->index;
    bool ok = index_need_page(scan->reader, scan->table, index, number, page, err) &&
              page_records_first(scan->records, scan->table, index, (*page)->plain, err);
    if (ok && scan->records->level)
        return error_set(err, CODE_ROWS_DAMAGED, "page %" PRIu32 " is no leaf", number);
    while (ok && !page_records_ended(scan->records))
        ok = page_records_next(scan->records, err);
    return ok;
}

/* Rows may be missing wherever two readable leaves do not name each other as neighbours. */
static bool salvage_leaves(struct scan *scan, struct error *err)
{
    static const char unlinked[] = "the pages that lead to them cannot be read";
    uint32_t previous = PAGE_NONE;
    uint32_t next = PAGE_NONE;
    vec_each (number, &scan->plan->leaves) {
        PINNED_PAGE(page);
        if (!prove_leaf(scan, *number, &page, err)) {
            if (!error_is_damage(err))
                return false;
            open_gap(scan, err->text);
            continue;
        }
        if (get_be32(page->plain + PAGE_AT_PREVIOUS) != previous ||
            (previous != PAGE_NONE && next != *number))
            open_gap(scan, unlinked);
        previous = *number;
        next = get_be32(page->plain + PAGE_AT_NEXT);
        bool ok =
            page_records_first(scan->records, scan->table, scan->plan->index, page->plain, err);
        while (ok && !page_records_ended(scan->records))
            ok = salvage_row(scan, err) && page_records_next(scan->records, err);
        if (!ok)
            return false;
    }
    if (previous == PAGE_NONE || next != PAGE_NONE)
        open_gap(scan, unlinked);
    return close_gap(scan, NULL, err);
}

/* Scans */

bool scan_rows(const struct scan_plan *plan, size_t range, struct view_reader *reader,
               const struct row_visitor *visitor, struct error *err)
{
    struct scan scan = {
        .plan = plan,
        .table = plan->table,
        .reader = reader,
        .visitor = visitor,
        .records = page_records_new(err),
        .columns = calloc(plan->table->column_count + 1, sizeof *scan.columns),
    };
    bool ok = (scan.records && scan.columns) || error_no_memory(err);
    if (plan->salvages) {
        ok = ok && salvage_leaves(&scan, err);
    } else {
        size_t end = min_u64((range + 1) * plan->range_leaves, plan->leaves.count);
        for (size_t i = range * plan->range_leaves; ok && i < end; i++)
            ok = scan_leaf(&scan, i, err);
    }
    page_records_free(scan.records);
    row_version_free(&scan.version);
    free(scan.columns);
    free(scan.last_key.fields);
    return ok;
}

bool scan_table(const struct stored_table *table, struct view_reader *reader,
                const struct row_visitor *visitor, struct error *err)
{
    struct scan_plan plan;
    bool ok = scan_plan_make(&plan, table, reader, UINT64_MAX, err) &&
              (!plan.range_count || scan_rows(&plan, 0, reader, visitor, err));
    scan_plan_free(&plan);
    return ok;
}
