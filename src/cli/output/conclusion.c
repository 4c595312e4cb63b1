#include "cli/output/conclusion.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>

#include "cli/output/units.h"
#include "findings/sql_name.h"
#include "support/path.h"

static bool has_damage(const struct report *report)
{
    return report_has_error_of(report, KIND_FATAL) || report_has_error_of(report, KIND_CHAIN) ||
           report_has_error_of(report, KIND_TABLE);
}

/* What inspect finds is its answer. It has failed only if it could not give one. */
static bool has_described(const struct conclusion *result)
{
    return result->description && !result->output_failed && !result->report.out_of_memory &&
           !report_has_error_of(&result->report, KIND_USAGE);
}

enum exit_code conclusion_exit_code(const struct conclusion *result)
{
    const struct report *report = &result->report;
    if (has_described(result))
        return EXIT_OK;
    if (report_has_error_of(report, KIND_USAGE))
        return EXIT_USAGE;
    if (result->description)
        return EXIT_SURROUNDINGS;
    if (report_has_error_of(report, KIND_SURROUNDINGS) &&
        (!has_damage(report) || result->outcome.change != CHANGE_NONE))
        return EXIT_SURROUNDINGS;
    if (report_count(report, SEVERITY_ERROR))
        return EXIT_DAMAGED;
    if (result->invocation->command == COMMAND_INSPECT)
        return EXIT_DAMAGED;
    /* Never call a run good that has not reached its end. */
    if (result->outcome.change == CHANGE_UNFINISHED && !given(result->invocation, OPTION_DRY_RUN))
        return EXIT_SURROUNDINGS;
    return report_has(report, CODE_TABLE_LOST) ? EXIT_SALVAGED : EXIT_OK;
}

/* Nothing is known to be wrong with the backups, except that this release cannot prepare them. */
static bool is_unsupported(const struct conclusion *result)
{
    vec_each (finding, &result->report.findings)
        if (finding->severity == SEVERITY_ERROR && finding->fault.code != CODE_UNSUPPORTED &&
            finding->fault.code != CODE_REDO_FORMAT &&
            code_info(finding->fault.code)->kind != KIND_SURROUNDINGS)
            return false;
    return conclusion_exit_code(result) == EXIT_DAMAGED &&
           report_count(&result->report, SEVERITY_ERROR);
}

const char *conclusion_verdict(const struct conclusion *result)
{
    if (is_unsupported(result))
        return "unsupported";
    return has_described(result) ? "inspected" : exit_info(conclusion_exit_code(result))->verdict;
}

bool conclusion_reaches_point(const struct conclusion *result)
{
    return *result->outcome.checked.point.backup && !report_count(&result->report, SEVERITY_ERROR);
}

size_t conclusion_count(const struct conclusion *result, enum code code)
{
    size_t count = 0;
    vec_each (finding, &result->report.findings)
        count += finding->fault.code == code;
    return count;
}

const char *finding_hint(const struct finding *finding)
{
    /* The hint of an error is no help once --accept or --salvage has dealt with it. */
    return finding->severity == code_info(finding->fault.code)->severity ? finding->hint : "";
}

size_t conclusion_blind_spots(const struct conclusion *result,
                              struct blind_spot out[BLIND_SPOTS_MAX])
{
    const struct invocation *invocation = result->invocation;
    const struct outcome *outcome = &result->outcome;
    size_t count = 0;
    if (outcome->resumed) {
        out[count++] =
            (struct blind_spot){"resumed", "anything anew: the interrupted run did the checking"};
        return count;
    }
    if (!conclusion_reaches_point(result))
        return 0;
    bool copies = given(invocation, OPTION_OUTPUT) || invocation->command == COMMAND_RESTORE;
    bool read_all = copies && !given(invocation, OPTION_DRY_RUN) && !given(invocation, OPTION_MOVE);
    if (!outcome->checked.full) {
        if (outcome->bytes_cloned)
            out[count++] = (struct blind_spot){"cloned-pages", "the pages that were cloned"};
        else if (!read_all)
            out[count++] =
                (struct blind_spot){"untouched-pages", "pages that no delta or log changes"};
        out[count++] = (struct blind_spot){"btrees", "index structure"};
    }
    if (report_has(&result->report, CODE_NOT_CHECKED))
        out[count++] = (struct blind_spot){"see-findings", "what the not-checked warnings name"};
    bool has_aria = described_producer_has_aria(outcome->checked.point.producer);
    out[count++] = (struct blind_spot){
        "other-engines",
        has_aria
            ? "the values in non-InnoDB tables; the Aria log's replay, which is left to the server"
            : "the values in non-InnoDB tables"};
    return count;
}

static PRINTF_LIKE(2) void say(struct sentence *sentence, const char *format, ...)
{
    size_t length = strlen(sentence->text);
    va_list args;
    va_start(args, format);
    vsnprintf(sentence->text + length, sizeof sentence->text - length, format, args);
    va_end(args);
}

struct sentence finding_way_on(const struct finding *finding)
{
    struct sentence way = {0};
    enum code code = finding->fault.code;
    if (finding->severity != SEVERITY_ERROR || !finding->fault.place.table ||
        (code != CODE_FILE_MISSING && code != CODE_DELTA_MISSING &&
         code != CODE_TABLE_FILE_MISSING))
        return way;
    struct sql_name name = sql_name(finding->fault.place.table);
    bool plain = true;
    for (const char *at = name.text; *at; at++)
        plain &= isalnum((unsigned char)*at) || strchr("._-#", *at);
    say(&way, "if the table was dead on the server too: --accept %s:%s", code_info(code)->text,
        plain ? "" : "'");
    for (const char *at = name.text; *at; at++) {
        if (*at == '\'')
            say(&way, "'\\''");
        else
            say(&way, "%c", *at);
    }
    say(&way, "%s", plain ? "" : "'");
    return way;
}

static void say_point(struct sentence *sentence, const struct restore_point *point)
{
    if (*point->time)
        say(sentence, " as of %s", point->time);
    else if (point->lsn)
        say(sentence, " as of LSN %" PRIu64, point->lsn);
}

static void say_failure(struct sentence *sentence, const struct conclusion *result)
{
    const struct invocation *invocation = result->invocation;
    enum change change = result->outcome.change;
    struct phrase errors = phrase_counted(report_count(&result->report, SEVERITY_ERROR), "error");
    bool damaged = conclusion_exit_code(result) == EXIT_DAMAGED;
    if (change == CHANGE_UNFINISHED) {
        say(sentence, "Unfinished: %s. Fix that, and run the same command again to finish.",
            errors.text);
    } else if (invocation->command == COMMAND_INSPECT) {
        say(sentence, result->description ? "Stopped: %s." : "Nothing to show: %s.", errors.text);
    } else if (is_unsupported(result)) {
        say(sentence, "This release cannot prepare these backups; they may well be good.");
    } else if (change == CHANGE_DONE && invocation->command == COMMAND_REPAIR && damaged) {
        say(sentence, "%s, but not restorable: %s.",
            given(invocation, OPTION_UNDO) ? "Undone" : "Partly repaired", errors.text);
    } else if (damaged && given(invocation, OPTION_UNDO)) {
        say(sentence, "Not undone: %s.", errors.text);
    } else if (damaged && report_has(&result->report, CODE_REPAIRED)) {
        say(sentence, "Would repair a part, but not restorable: %s.", errors.text);
    } else if (damaged) {
        say(sentence, "Not restorable: %s.", errors.text);
    } else {
        say(sentence, "Stopped by %s in the surroundings; the backups may well be good.",
            errors.text);
    }
    if (change == CHANGE_NONE && invocation->command != COMMAND_INSPECT &&
        invocation->command != COMMAND_VERIFY)
        say(sentence, " Nothing was changed.");
}

static void say_repair(struct sentence *sentence, const struct conclusion *result)
{
    bool dry_run = given(result->invocation, OPTION_DRY_RUN);
    struct phrase faults = phrase_counted(conclusion_count(result, CODE_REPAIRED), "fault");
    if (given(result->invocation, OPTION_UNDO)) {
        say(sentence, dry_run ? "Would undo the last repair"
                              : "Undone: the files are as before the last repair");
        return;
    }
    if (!report_has(&result->report, CODE_REPAIRED))
        say(sentence, "Nothing to repair");
    else
        say(sentence, dry_run ? "Would repair %s" : "Repaired %s", faults.text);
    if (conclusion_reaches_point(result) && !result->outcome.checked.lacked_keys &&
        !(dry_run && report_has(&result->report, CODE_REPAIRED))) {
        say(sentence, ": restorable");
        say_point(sentence, &result->outcome.checked.point);
    }
}

static void say_writing(struct sentence *sentence, const struct conclusion *result)
{
    const struct invocation *invocation = result->invocation;
    const struct outcome *outcome = &result->outcome;
    bool restores = invocation->command == COMMAND_RESTORE;
    const char *folder = *outcome->destination ? outcome->destination : invocation->paths.items[0];
    if (outcome->change == CHANGE_UNFINISHED)
        say(sentence, "Would finish the interrupted run on %s", folder);
    else if (outcome->change == CHANGE_NONE && !restores && !given(invocation, OPTION_OUTPUT) &&
             !outcome->plan.steps.count)
        say(sentence, "Nothing to do: %s is already prepared", folder);
    else if (given(invocation, OPTION_DRY_RUN))
        say(sentence, restores ? "Would restore into %s" : "Would prepare %s", folder);
    else
        say(sentence, restores ? "Restored into %s" : "Prepared %s", folder);
    say_point(sentence, &outcome->checked.point);
}

static void say_success(struct sentence *sentence, const struct conclusion *result)
{
    const struct invocation *invocation = result->invocation;
    if (invocation->command == COMMAND_VERIFY) {
        bool keyless = result->outcome.checked.lacked_keys;
        say(sentence, keyless ? "No fault found" : "Restorable");
        say_point(sentence, &result->outcome.checked.point);
        if (keyless)
            say(sentence, ", but only a run with the keys can tell that it restores");
        else if (!result->outcome.checked.full)
            say(sentence, ", as far as a quick check can tell");
        else if (report_has(&result->report, CODE_NOT_CHECKED))
            say(sentence, ", as far as it could be checked");
    } else if (invocation->command == COMMAND_REPAIR) {
        say_repair(sentence, result);
    } else if (invocation->command == COMMAND_VENDOR) {
        say(sentence, "Unpacked %s in %s", phrase_counted(result->files_unpacked, "file").text,
            invocation->paths.items[0]);
    } else {
        say_writing(sentence, result);
    }

    size_t lost = conclusion_count(result, CODE_TABLE_LOST);
    size_t accepted = 0;
    vec_each (finding, &result->report.findings)
        accepted += finding->fault.accepted;
    size_t warnings = report_count(&result->report, SEVERITY_WARNING);
    if (lost)
        say(sentence, ", without %s", phrase_counted(lost, "lost table").text);
    else if (accepted)
        say(sentence, ", despite %s", phrase_counted(accepted, "accepted error").text);
    else if (warnings)
        say(sentence, ", with %s", phrase_counted(warnings, "warning").text);
    say(sentence, given(invocation, OPTION_DRY_RUN) ? ". Nothing was changed." : ".");
}

struct sentence conclusion_sentence(const struct conclusion *result)
{
    struct sentence sentence = {0};
    enum exit_code code = conclusion_exit_code(result);
    if (has_described(result))
        say(&sentence, "Inspected: %s, %s.",
            phrase_counted(report_count(&result->report, SEVERITY_ERROR), "error").text,
            phrase_counted(report_count(&result->report, SEVERITY_WARNING), "warning").text);
    else if (code == EXIT_USAGE)
        say(&sentence, "Wrong command line. Nothing was changed.");
    else if (code == EXIT_OK || code == EXIT_SALVAGED)
        say_success(&sentence, result);
    else
        say_failure(&sentence, result);
    return sentence;
}
