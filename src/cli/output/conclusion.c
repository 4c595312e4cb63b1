#include "cli/output/conclusion.h"

#include "findings/sql_name.h"
#include "support/path.h"
#include "support/units.h"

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
    if (report_count(report, SEVERITY_ERROR) || result->summary.describes)
        return EXIT_DAMAGED;
    /* Never call a run good that has not reached its end. */
    if (result->outcome.change == CHANGE_UNFINISHED && !result->summary.dry_run)
        return EXIT_SURROUNDINGS;
    bool lost = report_has(report, CODE_TABLE_LOST) || report_has(report, CODE_ROWS_LOST) ||
                report_has(report, CODE_INDEX_LOST);
    return lost ? EXIT_SALVAGED : EXIT_OK;
}

/* Nothing is known to be wrong with the backups, except that this release cannot prepare them. */
static bool is_unsupported(const struct conclusion *result)
{
    vec_each (finding, &result->report.findings)
        if (finding->severity == SEVERITY_ERROR && finding->fault.code != CODE_UNSUPPORTED &&
            finding->fault.code != CODE_REDO_FORMAT && finding->fault.code != CODE_NOT_EXTRACTED &&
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

const char *finding_hint(const struct finding *finding)
{
    /* The hint of an error is no help once --accept or --salvage has dealt with it. */
    return finding->severity == code_info(finding->fault.code)->severity ? finding->hint : "";
}

size_t conclusion_blind_spots(const struct conclusion *result,
                              struct blind_spot out[BLIND_SPOTS_MAX])
{
    const struct outcome *outcome = &result->outcome;
    size_t count = 0;
    if (outcome->resumed) {
        out[count++] =
            (struct blind_spot){"resumed", "anything anew: the interrupted run did the checking"};
        return count;
    }
    if (!conclusion_reaches_point(result))
        return 0;
    if (result->summary.extracts) {
        out[count++] = (struct blind_spot){"other-tables", "other tables; secondary indexes"};
        return count;
    }
    if (!outcome->checked.full) {
        if (outcome->bytes_cloned)
            out[count++] = (struct blind_spot){"cloned-pages", "the pages that were cloned"};
        else if (!result->summary.copied_all)
            out[count++] =
                (struct blind_spot){"untouched-pages", "pages that no delta or log changes"};
        out[count++] = (struct blind_spot){"btrees", "index structure and rows"};
    } else if (outcome->checked.rows_lacked_memory) {
        out[count++] = (struct blind_spot){
            "row-links",
            "long values and the order of pages in the largest tables, for want of --use-memory"};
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

struct sentence finding_way_on(const struct finding *finding)
{
    struct sentence way = {0};
    enum code code = finding->fault.code;
    if (finding->severity != SEVERITY_ERROR || !finding->fault.place.table ||
        (code != CODE_FILE_MISSING && code != CODE_DELTA_MISSING &&
         code != CODE_TABLE_FILE_MISSING))
        return way;
    say(&way, "if the table was dead on the server too: --accept %s", code_info(code)->text);
    say_shell_word(&way, ":", sql_name(finding->fault.place.table).text);
    return way;
}

static void say_failure(struct sentence *sentence, const struct conclusion *result)
{
    const struct summary *summary = &result->summary;
    enum change change = result->outcome.change;
    struct phrase errors = phrase_counted(report_count(&result->report, SEVERITY_ERROR), "error");
    bool damaged = conclusion_exit_code(result) == EXIT_DAMAGED;
    if (change == CHANGE_UNFINISHED) {
        say(sentence, "Unfinished: %s. Fix that, and run the same command again to finish.",
            errors.text);
    } else if (summary->describes) {
        say(sentence, result->description ? "Stopped: %s." : "Nothing to show: %s.", errors.text);
    } else if (summary->extracts && damaged) {
        size_t done = json_array_size(result->extracted);
        if (done)
            say(sentence, "Incomplete: extracted %s, with %s.", phrase_counted(done, "table").text,
                errors.text);
        else
            say(sentence, "No table was extracted: %s.", errors.text);
    } else if (is_unsupported(result)) {
        say(sentence, "This release cannot prepare these backups; they may well be good.");
    } else if (damaged) {
        say(sentence, "%s: %s.", summary->if_damaged ? summary->if_damaged : "Not restorable",
            errors.text);
    } else {
        say(sentence, "Stopped by %s in the surroundings; the backups may well be good.",
            errors.text);
    }
    if (change == CHANGE_NONE && !summary->only_reads)
        say(sentence, " Nothing was changed.");
}

static void say_success(struct sentence *sentence, const struct conclusion *result)
{
    *sentence = result->summary.if_good;
    size_t lost = report_count_code(&result->report, CODE_TABLE_LOST);
    size_t accepted = 0;
    vec_each (finding, &result->report.findings)
        accepted += finding->fault.accepted;
    size_t warnings = report_count(&result->report, SEVERITY_WARNING);
    if (lost)
        say(sentence, ", without %s", phrase_counted(lost, "lost table").text);
    else if (report_has(&result->report, CODE_ROWS_LOST))
        say(sentence, ", without the lost rows");
    else if (report_has(&result->report, CODE_INDEX_LOST))
        say(sentence, ", but damaged indexes must be built again");
    else if (accepted)
        say(sentence, ", despite %s", phrase_counted(accepted, "accepted error").text);
    else if (warnings)
        say(sentence, ", with %s", phrase_counted(warnings, "warning").text);
    say(sentence, result->summary.dry_run ? ". Nothing was changed." : ".");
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
