#include "cli/dispatch.h"

#include "cli/folders.h"
#include "cli/machine.h"
#include "cli/output/json.h"
#include "cli/output/meter.h"
#include "cli/output/metrics.h"
#include "cli/output/text.h"
#include "commands/decompress.h"
#include "commands/extract/extract.h"
#include "commands/inspect/inspect.h"
#include "commands/repair/repair.h"
#include "commands/seal/seal.h"
#include "support/durable.h"
#include "support/path.h"
#include "support/units.h"

static struct chain_options chain_options(const struct invocation *invocation)
{
    return (struct chain_options){
        .key_file = invocation->values[OPTION_KEY_FILE],
        .key_password_file = invocation->values[OPTION_KEY_PASSWORD_FILE],
        .decrypt_key_file = invocation->values[OPTION_DECRYPT_KEY_FILE],
        .key_password = invocation->values[OPTION_TRANSITION_KEY],
        .server_keys = &invocation->server_keys,
    };
}

static struct prepare_request prepare_request(const struct invocation *invocation)
{
    return (struct prepare_request){
        .paths = invocation->paths.items,
        .count = invocation->paths.count,
        .chain = chain_options(invocation),
        .dry_run = given(invocation, OPTION_DRY_RUN),
        .quick = given(invocation, OPTION_QUICK),
        .checks_replaced = given(invocation, OPTION_VERIFY),
        .salvage = given(invocation, OPTION_SALVAGE),
        .keep_displaced = given(invocation, OPTION_KEEP_DISPLACED),
        .log_only = given(invocation, OPTION_LOG_ONLY) && invocation->command == COMMAND_APPLY,
        .refuse_xa = given(invocation, OPTION_ROLLBACK_XA) && invocation->command == COMMAND_APPLY,
        .exports = given(invocation, OPTION_EXPORT) && invocation->command == COMMAND_APPLY,
        .output = invocation->values[OPTION_OUTPUT],
    };
}

static void run_apply(const struct context *context, struct conclusion *result)
{
    struct prepare_request request = prepare_request(result->invocation);
    result->summary = command_apply(context, &request, &result->report, &result->outcome);
}

static void run_restore(const struct context *context, struct conclusion *result)
{
    const struct invocation *invocation = result->invocation;
    struct restore_request request = {
        .prepare = prepare_request(invocation),
        .datadir = invocation->values[OPTION_DATADIR],
        .settings = &invocation->settings,
        .default_datadir = invocation->vendor ? "/var/lib/mysql" : NULL,
        .owner = invocation->values[OPTION_OWNER],
        .allowed_folders = invocation->allowed_folders.items,
        .allowed_count = invocation->allowed_folders.count,
        .move = given(invocation, OPTION_MOVE),
        .may_be_filled = given(invocation, OPTION_FORCE_NON_EMPTY),
    };
    result->summary = command_restore(context, &request, &result->report, &result->outcome);
}

static struct verify_request verify_request(const struct invocation *invocation)
{
    return (struct verify_request){
        .paths = invocation->paths.items,
        .count = invocation->paths.count,
        .chain = chain_options(invocation),
        .quick = given(invocation, OPTION_QUICK),
        .without_keys = given(invocation, OPTION_WITHOUT_KEYS),
    };
}

static void run_verify(const struct context *context, struct conclusion *result)
{
    struct verify_request request = verify_request(result->invocation);
    verify_chain_or_folder(context, &request, result);
}

static void run_repair(const struct context *context, struct conclusion *result)
{
    const struct invocation *invocation = result->invocation;
    struct repair_request request = {
        .paths = invocation->paths.items,
        .count = invocation->paths.count,
        .chain = chain_options(invocation),
        .donors = invocation->donors.items,
        .donor_count = invocation->donors.count,
        .dry_run = given(invocation, OPTION_DRY_RUN),
        .undo = given(invocation, OPTION_UNDO),
        .without_keys = given(invocation, OPTION_WITHOUT_KEYS),
    };
    result->summary = repair_chain(context, &request, &result->report, &result->outcome);
}

static void run_extract(const struct context *context, struct conclusion *result)
{
    const struct invocation *invocation = result->invocation;
    struct extract_request request = {
        .paths = invocation->paths.items,
        .count = invocation->paths.count,
        .chain = chain_options(invocation),
        .tables = invocation->tables.items,
        .table_count = invocation->tables.count,
        .databases = invocation->databases.items,
        .database_count = invocation->databases.count,
        .format = invocation->values[OPTION_FORMAT],
        .output = invocation->values[OPTION_OUTPUT],
        .stream = is_terminal(result->stream) ? NULL : result->stream,
        .exact = given(invocation, OPTION_EXACT),
        .salvage = given(invocation, OPTION_SALVAGE),
    };
    result->summary =
        command_extract(context, &request, &result->report, &result->outcome, &result->extracted);
}

static void run_seal(const struct context *context, struct conclusion *result)
{
    const struct invocation *invocation = result->invocation;
    struct seal_request request = {
        .path = invocation->paths.items[0],
        .parent = invocation->values[OPTION_PARENT],
        .chain = chain_options(invocation),
        .out = is_terminal(result->stream) ? NULL : result->stream,
    };
    result->summary = command_seal(context, &request, &result->report, &result->outcome);
}

static bool write_html(const struct fs *fs, const char *path, struct conclusion *result,
                       struct error *err)
{
    report_sort(&result->report);
    json_t *document = json_copy(result->description);
    bool ok = json_object_set_new(document, "findings", findings_as_json(&result->report)) == 0
                  ? inspect_write_html(fs, path, document, err)
                  : error_no_memory(err);
    json_decref(document);
    return ok;
}

static void run_inspect(const struct context *context, struct conclusion *result)
{
    const struct invocation *invocation = result->invocation;
    const char *html = invocation->values[OPTION_HTML];
    struct inspect_request request = {
        .paths = invocation->paths.items,
        .count = invocation->paths.count,
        .chain = chain_options(invocation),
        .table = invocation->values[OPTION_TABLE],
        .until = invocation->values[OPTION_UNTIL],
        .has_space = given(invocation, OPTION_SPACE),
        .has_page = given(invocation, OPTION_PAGE),
        .space = invocation->space,
        .page = invocation->page,
        .reads_pages = html != NULL,
    };
    result->summary = (struct summary){.only_reads = true, .describes = true};
    result->description = inspect_describe(context, &request, &result->report);
    struct error err;
    if (html && result->description && !write_html(context->fs, html, result, &err)) {
        report_failure(&result->report, NULL, &err);
        result->output_failed = true;
    }
}

static void run_decompress(const struct context *context, struct conclusion *result)
{
    const struct invocation *invocation = result->invocation;
    struct decompress_request request = {
        .folder = invocation->paths.items[0],
        .chain = chain_options(invocation),
        .key = invocation->values[OPTION_ENCRYPT_KEY],
        .remove_packed = given(invocation, OPTION_REMOVE_ORIGINAL),
    };
    result->summary = decompress_in_place(context, &request, &result->report, &result->outcome);
}

/* A restore moves the spool itself, once it has read the option file. */
static void open_spool(struct spool *spool, const struct fs *fs,
                       const struct invocation *invocation)
{
    const char *const *values = invocation->values;
    const char *folder = values[OPTION_TMPDIR] ? values[OPTION_TMPDIR] : getenv("TMPDIR");
    spool_init(spool, fs, folder && *folder ? folder : "/var/tmp");
    spool->may_move = !values[OPTION_TMPDIR];
    if (invocation->command == COMMAND_RESTORE || invocation->command == COMMAND_VERIFY ||
        invocation->command == COMMAND_INSPECT || writes_to_stream(invocation))
        return;
    const char *target = values[OPTION_OUTPUT] ? values[OPTION_OUTPUT] : invocation->paths.items[0];
    if (!same_text(target, "-"))
        spool_move_near(spool, target);
}

static enum meter_style meter_style(const struct invocation *invocation, FILE *out)
{
    if (given(invocation, OPTION_JSON))
        return METER_JSON;
    return is_terminal(out) ? METER_BAR : METER_LINES;
}

struct early_printer {
    struct listener listener;
    struct conclusion *result;
    struct meter *meter; /* may be NULL */
    FILE *out;
};

static void print_early(struct listener *listener, const struct report *report)
{
    struct early_printer *printer = (struct early_printer *)listener;
    if (report != &printer->result->report)
        return;
    if (printer->meter)
        meter_pause(printer->meter);
    print_findings_early(printer->result, printer->out);
    if (printer->meter)
        meter_resume(printer->meter);
}

void dispatch(const struct cli_environment *environment, struct conclusion *result)
{
    static void (*const runners[COMMAND_NONE])(const struct context *, struct conclusion *) = {
        [COMMAND_APPLY] = run_apply,     [COMMAND_VERIFY] = run_verify,
        [COMMAND_RESTORE] = run_restore, [COMMAND_INSPECT] = run_inspect,
        [COMMAND_REPAIR] = run_repair,   [COMMAND_VENDOR] = run_decompress,
        [COMMAND_EXTRACT] = run_extract, [COMMAND_SEAL] = run_seal,
    };
    const struct invocation *invocation = result->invocation;
    struct counting_fs counting = fs_counting(environment->fs, &result->bytes_read);
    struct durable_fs durable;
    durable_fs_open(&durable, &counting.fs);
    const struct fs *fs = &durable.fs;
    double began = steady_seconds();

    struct spool spool;
    struct meter meter;
    open_spool(&spool, fs, invocation);
    bool metered =
        !given(invocation, OPTION_QUIET) &&
        meter_start(&meter, meter_style(invocation, environment->err), &spool, environment->err);
    uint64_t memory = invocation->memory ? invocation->memory : machine_memory(fs);
    struct early_printer early = {{print_early},
                                  result,
                                  metered ? &meter : NULL,
                                  invocation->vendor ? environment->err : environment->out};
    struct context context = {
        .listener = given(invocation, OPTION_JSON) ? NULL : &early.listener,
        .fs = fs,
        .threads = machine_threads(fs, invocation->threads, memory),
        .memory = memory,
        .spool = &spool,
        .progress = metered ? &meter.progress : NULL,
    };
    struct verify_request checking = verify_request(invocation);
    run_on_folders(&context, &checking, runners[invocation->command], result);
    if (metered)
        meter_stop(&meter);
    spool_close(&spool);
    struct error err;
    if (!durable_fs_close(&durable, &err))
        report_failure(&result->report, NULL, &err);
    report_sort(&result->report);
    result->seconds = steady_seconds() - began;

    const char *metrics = invocation->values[OPTION_METRICS];
    if (metrics && !metrics_write(environment->fs, metrics, result, &err)) {
        report_failure(&result->report, NULL, &err);
        report_sort(&result->report);
    }
}
