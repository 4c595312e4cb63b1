#include "cli/cli.h"

#include <errno.h>

#include "cli/args/help.h"
#include "cli/dispatch.h"
#include "cli/output/json.h"
#include "cli/output/text.h"
#include "cli/output/vendor_ending.h"

/* A report that did not arrive must not pass for a good one. */
static enum exit_code deliver(const struct cli_environment *environment, bool printed,
                              enum exit_code code)
{
    if (fflush(environment->out) == 0 && !ferror(environment->out) && printed)
        return code;
    fprintf(environment->err, "error[io]: the report could not be written in full: %s\n",
            strerror(errno));
    return code == EXIT_OK ? EXIT_SURROUNDINGS : code;
}

static enum exit_code present(const struct cli_environment *environment,
                              const struct conclusion *result)
{
    const struct invocation *invocation = result->invocation;
    enum exit_code code = conclusion_exit_code(result);
    FILE *out = writes_to_stream(invocation) ? environment->err : environment->out;
    FILE *text_out = invocation->vendor || code == EXIT_USAGE ? environment->err : out;
    bool printed = given(invocation, OPTION_JSON) ? print_as_json(result, out)
                                                  : print_as_text(result, text_out);
    /* That command has itself reported a failure to write there. */
    if (writes_to_stream(invocation))
        return code;
    code = deliver(environment, printed, code);
    if (invocation->vendor && code == EXIT_OK)
        print_vendor_ending(result, environment->err);
    return code;
}

int cli_main(int argc, const char *const *argv, const struct cli_environment *environment)
{
    struct invocation invocation;
    struct conclusion result = {
        .invocation = &invocation, .argc = argc, .argv = argv, .stream = environment->out};
    struct error err;
    report_init(&result.report, NULL);
    bool parsed = invocation_parse(&invocation, argc, argv, environment->fs, &result.report, &err);
    enum exit_code code;
    if (argc <= 1) {
        help_print(COMMAND_NONE, environment->err);
        code = EXIT_USAGE;
    } else if (parsed && given(&invocation, OPTION_HELP)) {
        help_print(invocation.command, environment->out);
        code = deliver(environment, true, EXIT_OK);
    } else if (parsed && given(&invocation, OPTION_VERSION)) {
        fputs("xbprepare " XBPREPARE_VERSION "\n", environment->out);
        code = deliver(environment, true, EXIT_OK);
    } else {
        memcpy(result.report.accepted, invocation.accepted, sizeof invocation.accepted);
        vec_each (one, &invocation.accepted_tables)
            report_accept(&result.report, one->code, one->table, one->space);
        if (parsed)
            dispatch(environment, &result);
        else
            report_failure(&result.report, NULL, &err);
        code = present(environment, &result);
        json_decref(result.chosen);
        survey_free(&result.survey);
        json_decref(result.description);
        json_decref(result.extracted);
        outcome_free(&result.outcome);
    }
    report_free(&result.report);
    fflush(environment->err);
    invocation_free(&invocation);
    return (int)code;
}
