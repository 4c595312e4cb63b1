#include "commands/extract/input.h"

#include "check/check.h"
#include "findings/sql_name.h"
#include "meta/shutdown.h"
#include "prepare/run.h"
#include "tables/sdi.h"

static bool is_asked_for(const void *context, const char *path)
{
    const struct extract_request *request = context;
    struct file_name folder = file_name_of(path, strcspn(path, "/"), "");
    for (size_t i = 0; i < request->database_count; i++)
        if (same_text(sql_name(folder.text).text, request->databases[i]))
            return true;
    for (size_t i = 0; i < request->table_count; i++)
        if (table_is_called(path, request->tables[i]))
            return true;
    return false;
}

/* A damaged page costs rows only if they are on it, and then the scan says so. Nor does a file's
 * name matter, or what a server would do at its start. */
static bool bears_on_rows(const struct fault *fault)
{
    switch (fault->code) {
    case CODE_PAGE_DAMAGED:
    case CODE_PAGE_UNREADABLE:
    case CODE_PAGE_MISFILED:
    case CODE_PAGE_LOST:
    case CODE_PAGE_UNUSED_DAMAGED:
    case CODE_REDO_MISMATCH:
    case CODE_FILE_SHORT:
    case CODE_FILE_MISNAMED:
    case CODE_WILL_ROLL_BACK:
    case CODE_XA_PREPARED:
        return false;
    default:
        return true;
    }
}

bool input_fault_is_about(const struct fault *fault, const char *name, const struct space *space)
{
    const struct place *place = &fault->place;
    return place->table && bears_on_rows(fault) &&
           (same_text(place->table, name) ||
            (space && place->has_space && place->space == space->id));
}

static bool is_about_all(const struct fault *fault, const void *context)
{
    const struct input *input = context;
    /* The warning for a lone file says more. */
    return !fault->place.table && bears_on_rows(fault) &&
           !(fault->code == CODE_NOT_CHECKED && input_is_lone_file(input));
}

/* Its pages are whole only after a clean shutdown; a server's own log is not replayed. */
static bool check_server_stopped(const struct backup *backup, struct report *report)
{
    struct error err;
    bool is_servers =
        backup->server_ran || (!backup_has_checkpoints(backup) && backup->store.kind != STORE_FILE);
    if (backup->sound && is_servers && !backup_check_shutdown(backup, &err))
        backup_report_failure(backup, NULL, &err, report);
    return !report_count(report, SEVERITY_ERROR);
}

static bool check_output_outside(const struct chain *chain, const char *output,
                                 struct report *report)
{
    for (size_t i = 0; output && i < chain->count; i++) {
        const struct backup *backup = &chain->members[i].backup;
        if (backup->store.kind != STORE_FOLDER ||
            !fs_is_inside(backup->store.context->fs, output, backup->name))
            continue;
        struct error err;
        error_format(&err, CODE_DESTINATION, 0, "%s is inside the backup %s", output, backup->name);
        err.hint = "write it elsewhere, or a restore would take it along";
        return report_failure(report, NULL, &err);
    }
    return true;
}

static bool judge(struct input *input, const struct extract_request *request, struct report *report,
                  struct check_summary *checked)
{
    struct view_options viewing = {.list_work_spaces = dictionary_list_work_spaces};
    struct check_options checking = {.wants = is_asked_for,
                                     .wanted_by = request,
                                     .dictionary = &input->committed.dictionary,
                                     .transactions = &input->committed.transactions};
    if (!view_open(&input->view, &input->chain, &viewing, &input->judged) ||
        !check_view(&input->view, &checking, checked)) {
        report_merge(report, &input->judged, NULL, NULL);
        return false;
    }
    report_merge(report, &input->judged, is_about_all, input);
    return !report_count(report, SEVERITY_ERROR);
}

static bool check_describes_itself(const struct input *input, struct error *err)
{
    const struct space *space = input->view.spaces.items;
    uint32_t root;
    if (space->state != SPACE_READABLE)
        return error_set(err, CODE_PAGE_DAMAGED, "its page 0 cannot be read");
    if (!sdi_find_root(input->readers, space, &root, err))
        return false;
    if (root)
        return true;
    error_format(err, CODE_NOT_EXTRACTED, 0,
                 "it holds no definition of a table, which only the .ibd files of MySQL 8 do");
    err->hint = "give the whole backup or data directory, and --table DB.TABLE";
    return false;
}

static bool list_tables(struct input *input, struct error *err)
{
    if (!(input->readers = view_readers_new(&input->view, err)))
        return false;
    if (input_is_lone_file(input))
        return check_describes_itself(input, err) &&
               row_source_open(&input->committed.source, input->readers, NULL, NULL, err) &&
               table_names_read(&input->names, &input->committed.source, err);
    if (!view_has_dictionary(&input->view))
        return error_set(err, CODE_DICTIONARY_DAMAGED, "the system tablespace cannot be read");
    return committed_tables_open(&input->committed, input->readers, err) &&
           table_names_read(&input->names, &input->committed.source, err);
}

bool input_open(struct input *input, const struct context *context,
                const struct extract_request *request, struct report *report,
                struct check_summary *checked)
{
    struct error err;
    struct place first = {.backup = request->paths[0]};
    *input = (struct input){0};
    report_init(&input->judged, report);
    if (!lock_base(context->fs, request->paths[0], false, &input->lock, &err))
        return report_failure(report, &first, &err);
    watch_begin(&input->watch, context->fs, request->paths, request->count);
    if (!chain_open(&input->chain, context, request->paths, request->count, &request->chain,
                    report) ||
        !check_output_outside(&input->chain, request->output, report) ||
        !check_server_stopped(&input->chain.members[0].backup, report) ||
        !judge(input, request, report, checked))
        return false;

    struct place last = {.backup = view_last(&input->view)->name};
    if (!list_tables(input, &err))
        return report_failure(report, &last, &err);
    if (input->committed.source.incomplete)
        report_add(report, request->database_count ? CODE_NOT_EXTRACTED : CODE_NOT_CHECKED, &last,
                   "some tables may be unknown: %s", input->committed.source.incomplete);
    if (input_is_lone_file(input))
        report_add(report, CODE_ROWS_UNSETTLED, &last,
                   "no undo and no log were at hand, so its rows were taken as they are stored");
    return true;
}

void input_close(struct input *input)
{
    table_names_free(&input->names);
    committed_tables_close(&input->committed);
    view_readers_free(input->readers);
    view_close(&input->view);
    chain_close(&input->chain);
    report_free(&input->judged);
    watch_free(&input->watch);
    file_close(&input->lock);
}
