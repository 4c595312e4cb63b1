/* What a server would say of the table that was asked for: its definition, the number of its
 * committed rows, and their checksum. What cannot be had is no finding here, only a reason. */
#include "commands/inspect/inspection.h"
#include "commands/inspect/values.h"
#include "findings/sql_name.h"
#include "support/workers.h"
#include "tables/definition/checksum.h"
#include "tables/definition/create.h"
#include "tables/table.h"

enum { RANGE_BYTES = 4 * MIB };

struct tally {
    _Alignas(64) struct row_summer summer; /* so that no two threads share a line of the cache */
    bool sums;
    uint64_t rows;
};

struct counting {
    const struct scan_plan *plan;
    struct tally *tallies; /* by thread */
};

static bool count_row(void *context, const struct stored_row *row, struct error *err)
{
    struct tally *tally = context;
    tally->rows++;
    return !tally->sums || checksum_add_row(&tally->summer, row, err);
}

static bool count_range(void *context, unsigned worker, size_t range, struct error *err)
{
    const struct counting *counting = context;
    struct tally *tally = &counting->tallies[worker];
    return scan_rows(counting->plan, range, tally->summer.reader,
                     &(struct row_visitor){.row = count_row, .context = tally}, err);
}

static bool describe_rows(const struct inspection *inspection, const struct table *table,
                          struct view_reader *readers, json_t *out, struct error *err)
{
    const struct producer *producer = &view_last(&inspection->view)->producer;
    const char *why_not = checksum_why_not(&table->definition, producer);
    unsigned threads = inspection->context->threads;
    struct tally tallies[WORKERS_MAX];
    for (unsigned i = 0; i < threads; i++)
        tallies[i] =
            (struct tally){{&table->definition, producer, .reader = &readers[i]}, !why_not, 0};

    bool ok = true;
    for (uint32_t part = 0; ok && part < table->part_count; part++) {
        const struct stored_table *stored = &table->parts[part].stored;
        for (unsigned i = 0; i < threads; i++) {
            tallies[i].summer.stored_columns = table->parts[part].stored_columns;
            tallies[i].summer.space = stored->space;
        }
        struct scan_plan plan;
        ok = scan_plan_make(&plan, stored, readers, RANGE_BYTES, err) &&
             workers_run(threads, plan.range_count, count_range, &(struct counting){&plan, tallies},
                         err);
        scan_plan_free(&plan);
    }
    uint64_t rows = 0;
    uint32_t sum = 0;
    for (unsigned i = 0; i < threads; i++) {
        rows += tallies[i].rows;
        sum += tallies[i].summer.sum;
        text_free(&tallies[i].summer.scratch);
    }
    if (!ok)
        return false;
    put_number(out, "rows", rows);
    if (why_not)
        put_text(out, "why_no_checksum", why_not);
    else
        put_number(out, "checksum", sum);
    return true;
}

static bool describe_definition(const struct definition *definition, json_t *out, struct error *err)
{
    struct text sql = {0};
    create_put_table(&sql, definition);
    text_char(&sql, '\0');
    bool ok = text_ok(&sql, err);
    if (ok)
        put_text(out, "definition", sql.bytes);
    text_free(&sql);
    return ok;
}

/* Leaves `out` empty if no table has the name at the chain's end. */
static bool describe_table(const struct inspection *inspection, const struct row_source *source,
                           struct view_reader *readers, json_t *out, struct error *err)
{
    struct table_names names = {0};
    const struct table_name *name = NULL;
    struct table table = {0};
    bool ok = table_names_read(&names, source, err) &&
              table_names_find(&names, inspection->request->table, &name, err);
    if (ok) {
        put_text(out, "name", sql_name(name->path).text);
        ok = table_open(&table, source, readers, name, false, err) &&
             describe_definition(&table.definition, out, err) &&
             describe_rows(inspection, &table, readers, out, err);
    }
    table_close(&table);
    table_names_free(&names);
    return ok || err->code == CODE_TABLE_UNKNOWN;
}

json_t *table_facts_describe(const struct inspection *inspection)
{
    const struct view *view = &inspection->view;
    if (!inspection->request->table || inspection->request->has_page || !inspection->has_view ||
        !view_has_dictionary(view))
        return NULL;
    json_t *out = json_object();
    struct committed_tables committed = {0};
    struct error err = {0};
    struct view_reader *readers = view_readers_new(view, &err);
    /* Numbers from pages that lack their last changes would look right, and be wrong. */
    bool ok = readers &&
              (view->replayed || error_set(&err, CODE_UNSUPPORTED, "the log cannot be applied")) &&
              committed_tables_open(&committed, readers, &err) &&
              describe_table(inspection, &committed.source, readers, out, &err);
    if (!ok)
        put_text(out, "why_no_rows", err.text);
    committed_tables_close(&committed);
    view_readers_free(readers);
    if (!json_object_size(out)) {
        json_decref(out);
        return NULL;
    }
    put_text(out, "set", view_last(view)->name);
    return out;
}
