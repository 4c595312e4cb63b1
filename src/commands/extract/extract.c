#include "commands/extract/extract.h"

struct summary command_extract(const struct context *context, const struct extract_request *request,
                               struct report *report, struct outcome *outcome, json_t **extracted)
{
    (void)context, (void)request, (void)outcome;
    *extracted = json_array();
    report_add(report, CODE_USAGE, NULL, "this build cannot extract tables yet");
    return (struct summary){.only_reads = true, .extracts = true};
}
