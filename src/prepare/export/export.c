#include "prepare/export/export.h"

#include "check/verify.h"
#include "meta/exported.h"
#include "prepare/export/swap.h"
#include "support/units.h"
#include "support/workers.h"
#include "tables/fresh/cfg.h"
#include "tables/rows/source.h"
#include "tables/sdi.h"

struct exporting {
    struct run run;
    struct report *report; /* the run's own has only what the apply has said already */
    struct journal journal;
    struct view_reader *readers;
    struct committed_tables committed;
    VEC(uint32_t) blemished;       /* spaces with a damaged page that is free, sorted */
    struct exported_table *tables; /* one for each of the source's */
    struct arena stems;
    _Atomic uint64_t bytes_written;
};

static bool fail(struct report *report, const char *base, const struct error *err)
{
    return report_failure(report, &(struct place){.backup = base}, err);
}

static bool has_own_file(const struct space *space)
{
    return space_is_table(space) && !space->format.shared;
}

/* Whether IMPORT would make the committed rows, and nothing else, of the table's own file.
 * MariaDB 10.11 never ends the import of a PAGE_COMPRESSED one that has a deleted row in it.
 * A server refuses an encrypted one whose LSN is above its own. */
static bool is_fit(const struct exporting *exporting, const struct table_shape *shape)
{
    const struct stored_table *table = shape->table;
    uint32_t id = table->space->id;
    size_t listed;
    const struct dictionary_index *indexes =
        dictionary_space_indexes(&exporting->committed.dictionary, id, &listed);
    for (size_t i = 0; i < listed; i++)
        if (!indexes[i].settled || indexes[i].type & INDEX_CORRUPT)
            return false;
    return has_own_file(table->space) && !table->touched && !table->buffered && !table->instant &&
           !table->space->format.page_compressed && table->space->format.crypt == CRYPT_NONE &&
           shape->column_count == table->column_count &&
           !vec_search(&exporting->blemished, &id, compare_ids);
}

static bool describe_own_file(const struct table_shape *shape, struct view_reader *reader,
                              struct written_table *file, struct error *err)
{
    const struct stored_table *table = shape->table;
    *file = (struct written_table){.format = table->space->format};
    for (uint32_t i = 0; i < shape->index_count; i++)
        file->roots[i] = shape->indexes[i]->root;
    return !table->description || sdi_find_root(reader, table->space, &file->sdi_root, err);
}

static bool stage_table(struct exporting *exporting, struct view_reader *reader, size_t index,
                        const struct table_shape *shape, struct error *err)
{
    const struct journal *journal = &exporting->journal;
    const struct fs *fs = journal->context->fs;
    struct written_table written;
    struct file file = {0};
    struct text cfg = {0};
    struct path path;
    if (shape->table->space->format.crypt == CRYPT_KEYRING)
        return error_set(err, CODE_UNSUPPORTED,
                         "IMPORT would need a .cfp file, which gives away its key");
    if (table_crashes_import(shape->table))
        return error_set(err, CODE_UNSUPPORTED, "IMPORT of a REDUNDANT table can crash MySQL 5.7");
    if (table_is_of_mysql_5(shape->table) && table_has_index(shape->table, INDEX_SPATIAL))
        return error_set(err, CODE_UNSUPPORTED, "MySQL 5.7 corrupts a spatial index in IMPORT");

    bool is_replaced = !is_fit(exporting, shape);
    struct scan_plan plan = {0};
    bool ok = is_replaced ? scan_plan_make(&plan, shape->table, reader, UINT64_MAX, err) &&
                                swap_staged_path(&path, journal, index, ".ibd", err) &&
                                file_create(&file, fs, path.text, &journal->file_owner, err) &&
                                fresh_table_write(shape, &(struct fresh_rows){.plan = &plan},
                                                  reader, &file, &written, err)
                          : describe_own_file(shape, reader, &written, err);
    file_close(&file);
    scan_plan_free(&plan);
    if (!ok)
        return false;
    cfg_put(&cfg, shape, &written);
    ok = text_ok(&cfg, err) && swap_staged_path(&path, journal, index, ".cfg", err) &&
         fs_write_file(fs, path.text, cfg.bytes, cfg.size, &journal->file_owner, err);
    exporting->bytes_written += written.bytes + cfg.size;
    exporting->tables[index].has_cfg = ok;
    exporting->tables[index].has_file = ok && is_replaced;
    text_free(&cfg);
    return ok;
}

static void report_caveats(const struct exporting *exporting, const struct stored_table *table,
                           const struct place *place)
{
    struct report *report = exporting->report;
    bool has_fulltext = table_has_index(table, INDEX_FULLTEXT);
    if (has_fulltext || table_lacks_key(table))
        report_add(report, CODE_IMPORT_CAVEAT, place,
                   "after the import, first run ALTER TABLE ... FORCE, ALGORITHM=COPY: %s",
                   has_fulltext ? "no FULLTEXT index is imported, and a write can crash the server"
                                : "it has no primary key, so an INSERT can overwrite a row");
    size_t position = 0;
    if (stored_table_next_prepared(table, &position))
        report_add(report, CODE_IMPORT_CAVEAT, place,
                   "its file is without the changes of prepared XA transactions");
}

static bool export_table(void *context, unsigned worker, size_t index, struct error *err)
{
    struct exporting *exporting = context;
    const struct listed_table *listed = &exporting->committed.source.tables.items[index];
    struct view_reader *reader = &exporting->readers[worker];
    if (!exporting->tables[index].stem)
        return true;

    struct stored_table table;
    struct table_shape *shape = NULL;
    struct place place = {.backup = exporting->journal.folder, .table = listed->name};
    bool ok = stored_table_open(&table, &exporting->committed.source, reader, listed, err) &&
              (shape = table_shape_new(&table, SHAPE_WHOLE, err)) &&
              stage_table(exporting, reader, index, shape, err);
    if (ok)
        report_caveats(exporting, &table, &place);
    free(shape);
    stored_table_close(&table);
    if (ok || !error_is_unreadable(err))
        return ok;
    report_add(exporting->report, CODE_NOT_EXPORTED, &place, "%s", err->text);
    return true;
}

/* A filter leaves a table's rows in a shared tablespace, but takes its definition. */
static bool has_definition(const struct view *view, const char *name)
{
    const char *partition = strstr(name, PARTITION_MARK);
    const struct backup *base = view_base(view);
    return !base->producer.has_sys_tables ||
           backup_find_sibling(base, name, partition ? (size_t)(partition - name) : strlen(name),
                               ".frm");
}

/* The check has found a cause for each file that is absent. A VECTOR index is a table of its own,
 * which IMPORT wants beside the other. */
static bool name_table(struct exporting *exporting, size_t index, struct error *err)
{
    const struct view *view = &exporting->run.view;
    const struct listed_table *listed = &exporting->committed.source.tables.items[index];
    const struct space *space = view_find_space(view, listed->space);
    const char *name = listed->name;
    if (!space || (listed->internal && !strstr(name, "#i#")) || strstr(name, "/#sql") ||
        (listed->row && listed->row->discarded) ||
        (!has_own_file(space) && !has_definition(view, name)))
        return true;
    if (!path_is_safe(name) || !strchr(name, '/') || strchr(name, '/') != strrchr(name, '/') ||
        *name == '.')
        return error_set(err, CODE_UNSAFE_PATH, "the dictionary has a table named %s", name);
    /* Where names ignore case, that of the file may differ from the dictionary's. */
    const char *file = has_own_file(space) ? space->files[0].name : "";
    exporting->tables[index].stem =
        ends_with(file, ".ibd")
            ? arena_strndup(&exporting->stems, file, strlen(file) - strlen(".ibd"))
            : name;
    return exporting->tables[index].stem || error_no_memory(err);
}

static bool list_tables(struct exporting *exporting, struct error *err)
{
    struct view_reader *reader = exporting->readers = view_readers_new(&exporting->run.view, err);
    if (!reader || !committed_tables_open(&exporting->committed, reader, err))
        return false;
    fault_each (fault, exporting->report)
        if (fault->code == CODE_PAGE_UNUSED_DAMAGED && fault->place.has_space &&
            !vec_push(&exporting->blemished, fault->place.space))
            return error_no_memory(err);
    vec_sort(&exporting->blemished, compare_ids);

    exporting->tables =
        calloc(exporting->committed.source.tables.count + 1, sizeof *exporting->tables);
    bool ok = exporting->tables || error_no_memory(err);
    for (size_t i = 0; ok && i < exporting->committed.source.tables.count; i++)
        ok = name_table(exporting, i, err);
    return ok;
}

static bool export_tables(struct exporting *exporting, size_t *exported, struct error *err)
{
    const struct context *context = exporting->run.context;
    struct outcome *outcome = exporting->run.outcome;
    if (!list_tables(exporting, err) || !journal_stage(&exporting->journal, err))
        return false;
    size_t count = exporting->committed.source.tables.count;
    if (!workers_run(context->threads, count, export_table, exporting, err))
        return false;

    outcome->change = CHANGE_UNFINISHED;
    if (!swap_in(&exporting->journal, view_base(&exporting->run.view)->checkpoints_entry->path,
                 exporting->tables, count, err))
        return false;
    outcome->change = CHANGE_DONE;
    outcome->bytes_written += exporting->bytes_written;

    size_t replaced = 0;
    for (size_t i = 0; i < count; i++) {
        *exported += exporting->tables[i].has_cfg;
        replaced += exporting->tables[i].has_file;
    }
    if (replaced)
        report_add(exporting->report, CODE_EXPORT_FENCED,
                   &(struct place){.backup = exporting->journal.folder},
                   "%s had to be written anew for IMPORT, so no server will start on this folder "
                   "as it is",
                   phrase_counted(replaced, "tablespace").text);
    return true;
}

static bool is_error(const struct fault *fault, const void *unused)
{
    (void)unused;
    return fault->is_error;
}

bool export_base(const struct run *applied, size_t *exported)
{
    struct prepare_request request = *applied->request;
    const char *base = request.paths[0];
    struct report opening;
    struct error err;
    request.count = 1;
    report_init(&opening, applied->report);
    struct exporting exporting = {
        .run = {applied->context, &request, &opening, .outcome = applied->outcome},
        .report = applied->report,
    };
    bool ok = (journal_open(&exporting.journal, applied->context, base, false, &err) &&
               swap_back(&exporting.journal, applied->report, &err)) ||
              fail(applied->report, base, &err);
    ok = ok && run_open(&exporting.run) &&
         (export_tables(&exporting, exported, &err) || fail(applied->report, base, &err));
    report_merge(applied->report, &opening, is_error, NULL);

    free(exporting.tables);
    arena_free(&exporting.stems);
    vec_free(&exporting.blemished);
    committed_tables_close(&exporting.committed);
    view_readers_free(exporting.readers);
    run_close(&exporting.run);
    journal_close(&exporting.journal);
    report_free(&opening);
    return ok;
}

bool export_take_back(const struct journal *journal, struct report *report, struct error *err)
{
    const struct fs *fs = journal->context->fs;
    if (journal->read_only)
        return !export_is_fenced(fs, journal->folder) ||
               error_set(err, CODE_USAGE,
                         "--export has replaced tablespaces here, and a dry run cannot put the "
                         "originals back; verify can check it as it is");
    if (!swap_is_there(fs, journal->folder))
        return true;
    if (!swap_back(journal, report, err))
        return false;
    report_add(report, CODE_EXPORT_UNDONE, &(struct place){.backup = journal->folder},
               "its .cfg files are removed, and its tablespaces are the originals");
    return true;
}

/* A stream may be a pipe, which cannot be read twice. */
static bool is_refused(const struct run *run)
{
    const struct prepare_request *request = run->request;
    bool can_check = !request->salvage && request->count > 1;
    for (size_t i = 0; i < request->count; i++)
        can_check &= store_is_folder(run->context, request->paths[i]);
    if (!can_check)
        return false;
    struct verify_request check = {request->paths, request->count, request->chain, .quick = true};
    struct report report;
    report_init(&report, run->report);
    verify_chain(run->context, &check, &report, &run->outcome->checked);
    report_merge(run->report, &report, is_error, NULL);
    report_free(&report);
    if (report_count(run->report, SEVERITY_ERROR))
        return true;
    run->outcome->checked = (struct check_summary){0};
    return false;
}

bool export_make_way(const struct run *run, const struct journal *journal)
{
    struct error err;
    if (journal->read_only || journal->begun || !swap_is_there(run->context->fs, journal->folder))
        return true;
    if (is_refused(run))
        return false;
    run->outcome->change = CHANGE_UNFINISHED;
    if (!export_take_back(journal, run->report, &err))
        return fail(run->report, journal->folder, &err);
    run->outcome->change = CHANGE_DONE;
    return true;
}
