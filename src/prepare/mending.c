#include "prepare/mending.h"

#include "findings/sql_name.h"
#include "meta/names.h"
#include "tables/rows/leaf.h"
#include "tables/rows/scan.h"
#include "tables/tree_pages.h"

/* Faults */

static bool is_error_in(const struct fault *fault, const struct space *space)
{
    const struct place *place = &fault->place;
    if (!fault->is_error || !place->table)
        return false;
    const char *file = space->files[0].name;
    size_t length = strlen(place->table);
    /* A fault of the .frm is one of each partition. */
    return (place->has_space && place->space == space->id) ||
           (starts_with(file, place->table) &&
            (length == table_name_length(file) || length == table_stem_length(file)));
}

static bool is_about_pages(enum code code)
{
    return code == CODE_PAGE_DAMAGED || code == CODE_PAGE_MISFILED || code == CODE_PAGE_LOST;
}

/* Any other fault may be one of all the file. */
static bool has_only_local_faults(const struct report *report, const struct space *space)
{
    fault_each (fault, report)
        if (is_error_in(fault, space) && !(is_about_pages(fault->code) && fault->pages.count) &&
            fault->code != CODE_BTREE_DAMAGED && fault->code != CODE_ROWS_DAMAGED &&
            fault->code != CODE_INDEX_MISMATCH)
            return false;
    return true;
}

/* Pages */

static bool is_secondary_root(const struct stored_table *table, uint32_t number)
{
    for (uint32_t i = 1; i < table->index_count; i++)
        if (table->indexes[i].root == number)
            return true;
    return false;
}

static bool owns_range(struct view_reader *reader, const struct stored_table *table,
                       const struct tree_pages *pages, struct page_range range, bool *out,
                       struct error *err)
{
    for (uint32_t i = 0; *out && i < range.count; i++)
        if (!is_secondary_root(table, range.first + i) &&
            !tree_pages_have(pages, reader, table->space, range.first + i, out, err))
            return false;
    return true;
}

static bool has_damaged_root(const struct report *report, const struct stored_table *table)
{
    fault_each (fault, report)
        if (is_error_in(fault, table->space))
            vec_each (range, &fault->pages)
                for (uint32_t i = 0; i < table->index_count; i++)
                    if (table->indexes[i].root - range->first < range->count)
                        return true;
    return false;
}

/* Whether each bad page is one of the indexes from `first` on. The clustered root and the pages
 * that manage the file never are, and a server needs those to open the table. */
static bool damage_is_within(struct view_reader *reader, const struct report *report,
                             const struct stored_table *table, uint32_t first, bool *out,
                             struct error *err)
{
    struct tree_pages pages = {0};
    bool ok = *out = true;
    for (uint32_t i = first; ok && i < table->index_count; i++)
        ok = tree_pages_add(&pages, reader, table->space, table->indexes[i].id,
                            table->indexes[i].root, err);
    tree_pages_sort(&pages);
    fault_each (fault, report)
        if (is_error_in(fault, table->space))
            vec_each (range, &fault->pages)
                ok = ok && owns_range(reader, table, &pages, *range, out, err);
    tree_pages_free(&pages);
    return ok;
}

/* Rows */

struct proof {
    const struct stored_table *table;
    struct view_reader *reader;
    struct kept_key last;
};

static bool prove_row(void *context, const struct stored_row *row, struct error *err)
{
    struct proof *proof = context;
    const struct stored_table *table = proof->table;
    int order =
        proof->last.fields ? compare_keys(table->indexes, proof->last.fields, row->fields) : -1;
    if (order == 0 || order == 1)
        return error_set(err, CODE_ROWS_DAMAGED, "the keys are out of order");
    for (uint32_t i = 0; i < table->column_count; i++)
        if (!stored_value_read(proof->reader, table->space, &row->columns[i], NULL, NULL, err))
            return false;
    return key_keep(&proof->last, table->indexes, row->fields, err);
}

static bool has_whole_rows(struct view_reader *reader, const struct stored_table *table, bool *out,
                           struct error *err)
{
    struct proof proof = {.table = table, .reader = reader};
    *out =
        scan_table(table, reader, &(struct row_visitor){.row = prove_row, .context = &proof}, err);
    free(proof.last.fields);
    return *out || error_is_unreadable(err);
}

/* Tables */

/* A server rolls back and merges buffered changes before anyone can stop it, and a bad page that it
 * meets there ends it. So does a bad root in MySQL, which reads each one as it drops the old file.
 */
static bool judge_table(struct view_reader *reader, const struct report *report,
                        const struct stored_table *table, enum mending *out, struct error *err)
{
    bool is_left_alone =
        !table->touched && !table->buffered &&
        (view_last(reader->view)->producer.has_mariadb_sql || !has_damaged_root(report, table));
    bool holds;
    if (!damage_is_within(reader, report, table, 1, &holds, err) ||
        (holds && !has_whole_rows(reader, table, &holds, err)))
        return false;
    if (holds) {
        *out = is_left_alone ? MEND_REBUILD : MEND_BY_EXTRACT;
    } else if (is_left_alone && *sql_partition_quoted(table->name).text) {
        if (!damage_is_within(reader, report, table, 0, &holds, err))
            return false;
        *out = holds ? MEND_TRUNCATE : MEND_NOTHING;
    }
    return true;
}

static bool begin(struct mender *mender, const struct view *view, struct error *err)
{
    struct view_reader *reader = &mender->reader;
    mender->began = true;
    if (!view_has_dictionary(view))
        return true;
    mender->knows_tables = view_reader_init(reader, view, err) &&
                           committed_tables_open(&mender->committed, reader, err);
    return mender->knows_tables || error_is_unreadable(err);
}

bool mender_judge(struct mender *mender, const struct view *view, const struct report *report,
                  const struct space *space, enum mending *out, struct error *err)
{
    *out = MEND_NOTHING;
    if (space->state != SPACE_READABLE || space->format.shared ||
        !has_only_local_faults(report, space))
        return true;
    if (!mender->began && !begin(mender, view, err))
        return false;
    const struct listed_table *listed = NULL;
    vec_each (table, &mender->committed.source.tables)
        if (table->space == space->id)
            listed = table;
    if (!mender->knows_tables || !listed || listed->internal)
        return true;

    struct stored_table table;
    bool ok = stored_table_open(&table, &mender->committed.source, &mender->reader, listed, err)
                  ? judge_table(&mender->reader, report, &table, out, err)
                  : error_is_unreadable(err);
    stored_table_close(&table);
    return ok;
}

void mender_free(struct mender *mender)
{
    committed_tables_close(&mender->committed);
    view_reader_free(&mender->reader);
}
