#include "commands/extract/extract.h"

#include "commands/extract/draft.h"
#include "commands/extract/format.h"
#include "commands/extract/selection.h"
#include "findings/sql_name.h"
#include "support/printable.h"
#include "support/units.h"

static const struct format *const formats[] = {&sql_format, &csv_format, &ibd_format};

struct job {
    struct extraction extraction;
    const struct format *format;
    bool writes_folder;
    struct input input;
    struct selection selection;
    json_t *extracted;
    uint64_t rows;
    size_t objects;
};

static bool choose_format(struct job *job, struct error *err)
{
    const struct extract_request *request = job->extraction.request;
    const char *name = request->format ? request->format : sql_format.name;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (same_text(formats[i]->name, name))
            job->format = formats[i];
    if (!job->format)
        return error_set(err, CODE_USAGE, "there is no format \"%s\"", name);
    if (request->exact && job->format != &csv_format)
        return error_set(err, CODE_USAGE, "--exact is for --format csv; the others always are");

    job->writes_folder = job->format->writes_folder && job->format->writes_folder(request);
    if (request->output)
        return draft_check(job->extraction.context->fs, request->output, job->writes_folder, err);
    if (job->writes_folder)
        return error_set(err, CODE_USAGE, "that makes a file for each table, so add --output DIR");
    /* A row may hold any bytes, and a terminal obeys some of them. */
    return request->stream ||
           error_set(err, CODE_USAGE,
                     "standard output is a terminal: add --output FILE, or a pipe to the client "
                     "or to less");
}

/* Without database names, two tables of one name would be one in the script. */
static bool check_names_apart(const struct job *job, struct error *err)
{
    if (job->extraction.names_databases || job->format == &csv_format)
        return true;
    VEC(const char *) names = {0};
    bool ok = true;
    vec_each (database, &job->selection.databases)
        vec_each (table, &database->tables)
            ok = ok && (vec_push(&names, (*table)->name) || error_no_memory(err));
    vec_sort(&names, compare_texts);
    for (size_t i = 1; ok && i < names.count; i++)
        if (same_text(names.items[i - 1], names.items[i]))
            ok = error_set(err, CODE_USAGE,
                           "two of the tables are called %s: extract them one at a time",
                           names.items[i]);
    vec_free(&names);
    return ok;
}

/* The run goes on with the next table, unless the machine is at fault. */
static bool pass_over(const struct job *job, const char *name, struct error *err)
{
    struct report *report = job->extraction.report;
    struct place place = {.table = name};
    if (!error_is_local_damage(err))
        return error_wrap(err, "%s", sql_name(name).text);
    if (err->code == CODE_UNSUPPORTED)
        err->code = CODE_NOT_EXTRACTED;
    if (job->extraction.request->salvage && err->code != CODE_NOT_EXTRACTED)
        report_add(report, CODE_TABLE_LOST, &place, "%s is lost (%s): %s",
                   is_partition(name) ? "this partition" : "it", code_info(err->code)->text,
                   err->text);
    else
        report_failure(report, &place, err);
    return true;
}

/* Passes on what the check found of a table or partition. False if its rows cannot be trusted. */
static bool heed_check(const struct job *job, const char *name, const struct space *space,
                       struct error *why)
{
    bool trusted = true;
    fault_each (fault, &job->input.judged) {
        if (!input_fault_is_about(fault, name, space))
            continue;
        if (!fault->is_error)
            report_add(job->extraction.report, fault->code, &fault->place, "%s",
                       fault_message(fault));
        else if (fault->code == CODE_FILE_CHANGED && fault->place.has_space &&
                 job->extraction.request->salvage)
            report_add(job->extraction.report, CODE_ROWS_LOST, &fault->place,
                       "rows may be missing or out of date, as a file has changed: %s",
                       fault_message(fault));
        else if (trusted)
            trusted = error_set(why, fault->code, "%s%s%s",
                                fault->place.backup ? fault->place.backup : "",
                                fault->place.backup ? ": " : "", fault_message(fault));
    }
    return trusted;
}

/* The check knows the cause better than the reader does. */
static void explain_failure(const struct job *job, const char *path, struct error *err)
{
    fault_each (fault, &job->input.judged) {
        const char *name = fault->place.table;
        if (name && fault->is_error && error_is_damage(err) &&
            table_stem_length(name) == strlen(path) && starts_with(name, path) &&
            !heed_check(job, name, NULL, err))
            return;
    }
}

static bool open_table(struct job *job, const struct table_name *name, struct table *table,
                       struct error *err)
{
    bool salvage = job->extraction.request->salvage;
    if (!table_open(table, &job->input.committed.source, job->input.readers, name, salvage, err)) {
        explain_failure(job, name->path, err);
        return false;
    }
    /* A fault of its definition is about no partition. */
    if (table->definition.partitioning && !heed_check(job, name->path, NULL, err))
        return false;
    for (uint32_t i = table->part_count; i--;) {
        const struct stored_table *stored = &table->parts[i].stored;
        if (!heed_check(job, stored->name, stored->space, err) &&
            (!salvage || table->part_count == 1 || !table_lose_part(table, i, err, err)))
            return false;
    }
    return true;
}

static bool report_caveats(const struct job *job, const struct table *table, struct error *err)
{
    struct report *report = job->extraction.report;
    vec_each (lost, &table->lost) {
        *err = lost->why;
        if (!pass_over(job, lost->name, err))
            return false;
    }
    for (uint32_t i = 0; i < table->part_count; i++) {
        const struct stored_table *stored = &table->parts[i].stored;
        size_t position = 0;
        for (const struct transaction *xa; (xa = stored_table_next_prepared(stored, &position));) {
            error_format(err, CODE_XA_PREPARED, 0,
                         "the changes of the prepared XA transaction %s are left out", xa->xid);
            err->hint = "if it was committed later, they are missing from the output";
            report_failure(report, &(struct place){.table = stored->name}, err);
        }
    }
    if (table_is_encrypted(table))
        report_add(report, CODE_WRITTEN_IN_CLEAR, &(struct place){.table = table->path},
                   "it is encrypted in the backup, and in clear in the output");
    return true;
}

static bool count_table(struct job *job, const char *path, uint64_t rows, struct error *err)
{
    job->rows += rows;
    json_t *item = json_pack("{so sI}", "table", printable_json(sql_name(path).text), "rows",
                             (json_int_t)rows);
    return json_array_append_new(job->extracted, item) == 0 || error_no_memory(err);
}

/* Whether it was extracted is in `*done`. */
static bool extract_table(struct job *job, const struct table_name *name, bool *done,
                          struct error *err)
{
    struct table table;
    uint64_t rows = 0;
    *done = open_table(job, name, &table, err) &&
            job->format->table(&job->extraction, &table, &rows, err);
    bool ok = *done ? report_caveats(job, &table, err) && count_table(job, name->path, rows, err)
                    : pass_over(job, name->path, err);
    table_close(&table);
    return ok;
}

static bool enter_database(struct job *job, const struct chosen_database *database,
                           struct error *err)
{
    job->extraction.collation = database->objects.collation;
    return !job->format->database ||
           job->format->database(&job->extraction, database->name, database->folder, err);
}

/* A trigger cannot be created without its table. */
static void disown_triggers(struct chosen_database *database, const char *table)
{
    vec_each (object, &database->objects.list) {
        if (object->kind == OBJECT_TRIGGER && object->table && same_text(object->table, table)) {
            object->script = NULL;
            object->why_not = "its table is not in the output";
        }
    }
}

static bool extract_tables(struct job *job, struct chosen_database *database, struct error *err)
{
    if (!enter_database(job, database, err))
        return false;
    vec_each (name, &database->tables) {
        bool done;
        if (!extract_table(job, *name, &done, err))
            return false;
        if (job->extraction.is_cut_off)
            break;
        if (!done)
            disown_triggers(database, (*name)->name);
    }
    return true;
}

static bool extract_objects(struct job *job, const struct chosen_database *database,
                            struct error *err)
{
    static const char *const kinds[] = {[OBJECT_VIEW] = "view",
                                        [OBJECT_TRIGGER] = "trigger",
                                        [OBJECT_ROUTINE] = "routine",
                                        [OBJECT_EVENT] = "event"};
    struct extraction *extraction = &job->extraction;
    bool whole = extraction->names_databases;
    if (database->objects.list.count && job->selection.databases.count > 1 &&
        !enter_database(job, database, err))
        return false;
    vec_each (object, &database->objects.list) {
        const char *kind = kinds[object->kind];
        if (whole ? !job->format->object : object->kind == OBJECT_TRIGGER)
            report_add(extraction->report, CODE_OBJECT_SKIPPED, NULL,
                       "the %s %s.%s is left out: %s", kind, database->name, object->name,
                       whole ? "this format holds only rows" : "--database would give it");
        else if (!object->script || !job->format->object)
            report_add(extraction->report, CODE_NOT_EXTRACTED, NULL, "the %s %s.%s is left out: %s",
                       kind, database->name, object->name,
                       object->script ? "this format holds only rows" : object->why_not);
        else if (job->format->object(extraction, object, err))
            job->objects++;
        else
            return false;
    }
    return true;
}

/* A view may read the tables of another database, so all tables come first. */
static bool write_all(struct job *job, struct error *err)
{
    struct extraction *extraction = &job->extraction;
    const struct format *format = job->format;
    bool ok = !format->begin || format->begin(extraction, err);
    vec_each (database, &job->selection.databases)
        ok = ok && (extraction->is_cut_off || extract_tables(job, database, err));
    if (ok && extraction->is_cut_off) {
        error_format(err, CODE_NOT_EXTRACTED, 0,
                     "standard output was cut off within a table, and nothing follows it");
        err->hint = "with --output the other tables are written; --salvage reads round damage";
        return false;
    }
    vec_each (database, &job->selection.databases)
        ok = ok && extract_objects(job, database, err);
    return ok && watch_check(&job->input.watch, err) &&
           (!format->end || format->end(extraction, err));
}

static bool write_output(struct job *job, struct outcome *outcome, struct error *err)
{
    struct extraction *extraction = &job->extraction;
    const struct fs *fs = extraction->context->fs;
    const char *output = extraction->request->output;
    struct output_draft draft = {0};
    extraction->sink.stream = output ? NULL : extraction->request->stream;
    extraction->folder = job->writes_folder ? draft.path.text : NULL;
    bool ok = !output ||
              (draft_begin(&draft, fs, output, job->writes_folder, err) &&
               (job->writes_folder || sink_create(&extraction->sink, fs, draft.path.text, err)));
    ok = ok && write_all(job, err);
    outcome->bytes_written = extraction->sink.size + extraction->bytes_written;
    if (job->format->release)
        job->format->release(extraction);
    sink_close(&extraction->sink);

    struct report *report = extraction->report;
    bool is_empty = !json_array_size(job->extracted) && !job->objects;
    if (ok && is_empty && report_has(report, CODE_TABLE_LOST))
        ok = error_set(err, CODE_ROWS_DAMAGED, "no table could be salvaged");
    if (ok && output && !(is_empty && report_count(report, SEVERITY_ERROR))) {
        ok = draft_publish(&draft, err);
        snprintf(outcome->destination, sizeof outcome->destination, "%s", ok ? output : "");
    }
    if (!ok && output)
        json_array_clear(job->extracted);
    draft_close(&draft);
    return ok;
}

struct summary command_extract(const struct context *context, const struct extract_request *request,
                               struct report *report, struct outcome *outcome, json_t **extracted)
{
    struct summary summary = {.only_reads = true, .extracts = true};
    struct job job = {
        .extraction = {context, request, report, .names_databases = request->database_count > 0},
        .extracted = *extracted = json_array(),
    };
    struct error err;
    if (!choose_format(&job, &err)) {
        report_failure(report, NULL, &err);
        return summary;
    }
    if (input_open(&job.input, context, request, report, &outcome->checked)) {
        job.extraction.view = &job.input.view;
        job.extraction.readers = job.input.readers;
        if (!selection_make(&job.selection, &job.input, request, report, &err))
            report_failure(report, &(struct place){.backup = view_last(&job.input.view)->name},
                           &err);
        else if (!check_names_apart(&job, &err) || !write_output(&job, outcome, &err))
            report_failure(report, NULL, &err);
    }
    selection_free(&job.selection);
    input_close(&job.input);

    say(&summary.if_good, "Extracted %s of %s", phrase_counted(job.rows, "row").text,
        phrase_counted(json_array_size(job.extracted), "table").text);
    if (request->output)
        say(&summary.if_good, " into %s", request->output);
    say_point(&summary.if_good, &outcome->checked.point);
    return summary;
}
