#include "cli/output/survey_output.h"

#include "support/printable.h"
#include "support/units.h"

static void print_row(const struct survey *survey, const struct surveyed_backup *backup, FILE *out)
{
    static const char *const answers[STANDING_COUNT] = {
        [STANDING_RESTORES] = "yes",
        [STANDING_BROKEN] = "NO",
        [STANDING_UNKNOWN] = "?",
        [STANDING_MERGED] = "merged",
        [STANDING_BEING_WRITTEN] = "not yet",
    };
    printable_put(backup->time, out);
    fprintf(out, "  %-12s  %10s  %-6s  %-8s  ", backup->kind, phrase_bytes(backup->bytes).text,
            backup->is_sealed ? "yes" : "no", answers[backup->standing]);
    if (survey->histories > 1)
        fprintf(out, backup->history ? "%-7u  " : "?        ", backup->history);
    printable_put(backup->path, out);
    if (backup->standing == STANDING_BROKEN || backup->standing == STANDING_UNKNOWN) {
        fprintf(out, " (%s%s", code_info(backup->code)->text, backup->blamed ? " in " : "");
        printable_put(backup->blamed ? backup->blamed : "", out);
        fputc(')', out);
    }
    fputc('\n', out);
}

void survey_print(const struct survey *survey, FILE *out)
{
    if (!survey->backups.count)
        return;
    fprintf(out, "%-19s  %-12s  %10s  %-6s  %-8s  %sBackup\n", "Time", "Kind", "Size", "Sealed",
            "Restores", survey->histories > 1 ? "History  " : "");
    vec_each (backup, &survey->backups)
        print_row(survey, backup, out);
    if (survey->histories > 1)
        fprintf(out, "These are %u servers or histories, so a restore needs --until BACKUP.\n",
                survey->histories);
    fputc('\n', out);
}

json_t *surveyed_as_json(const struct surveyed_backup *backup)
{
    bool failed = backup->standing == STANDING_BROKEN || backup->standing == STANDING_UNKNOWN;
    /* clang-format off */
    return json_pack("{so so so ss sI so ss ss? sb sb}",
                     "set", printable_json(backup->path),
                     "parent", printable_json(backup->parent),
                     "time", printable_json(backup->time),
                     "kind", backup->kind,
                     "bytes", (json_int_t)backup->bytes,
                     "history", backup->history ? json_integer(backup->history) : json_null(),
                     "state", standing_name(backup->standing),
                     "code", failed ? code_info(backup->code)->text : NULL,
                     "sealed", backup->is_sealed,
                     "quick", backup->was_quick);
    /* clang-format on */
}
