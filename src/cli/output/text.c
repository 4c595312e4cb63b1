#include "cli/output/text.h"

#include <inttypes.h>
#include <unistd.h>

#include "cli/output/plan_summary.h"
#include "cli/output/replay.h"
#include "cli/output/survey_output.h"
#include "commands/inspect/inspect.h"
#include "findings/sql_name.h"
#include "support/printable.h"
#include "support/units.h"

enum {
    FINDINGS_SHOWN = 5, /* of one code */
    DEEDS_SHOWN = 100,  /* of the repairs made and the tables lost, which the user must act on */
    RANGES_SHOWN = 6,
    TABLES_SHOWN = 10,
    ACTIONS_SHOWN = 20, /* of one kind */
};

#define RED "1;31"
#define GREEN "1;32"
#define YELLOW "1;33"
#define CYAN "1;36"

struct printer {
    const struct conclusion *result;
    FILE *out;
    bool colour;
};

bool is_terminal(FILE *out)
{
    const char *type = getenv("TERM");
    return isatty(fileno(out)) && !(type && same_text(type, "dumb"));
}

static void paint(const struct printer *printer, const char *colour)
{
    if (printer->colour)
        fprintf(printer->out, "\033[%sm", colour);
}

/* `text` may come from a backup. */
static void put(const struct printer *printer, const char *before, const char *text)
{
    fputs(before, printer->out);
    printable_put(text, printer->out);
}

static void print_pages(const struct printer *printer, const struct finding *finding)
{
    uint64_t shown = 0;
    fprintf(printer->out, "%s:", phrase_counted(finding->page_count, "page").text);
    for (size_t i = 0; i < finding->fault.pages.count && i < RANGES_SHOWN; i++) {
        struct page_range range = finding->fault.pages.items[i];
        fprintf(printer->out, "%s %" PRIu32, i ? "," : "", range.first);
        if (range.count > 1)
            fprintf(printer->out, "-%" PRIu32, range.first + range.count - 1);
        shown += range.count;
    }
    if (shown < finding->page_count)
        fputs(", ...", printer->out);
}

static const char *set_name(const char *backup)
{
    return same_text(backup, "-") ? "standard input" : backup;
}

/* Left out if the message begins with it. */
static void print_place(const struct printer *printer, const struct finding *finding)
{
    const struct place *place = &finding->fault.place;
    const char *backup = place->backup ? set_name(place->backup) : "";
    struct path path;
    snprintf(path.text, sizeof path.text, "%s%s%s", backup,
             *backup && place->file && !ends_with(backup, "/") ? "/" : "",
             place->file ? place->file : "");
    if (*path.text && !(starts_with(finding->message, path.text) &&
                        strchr(" :/", finding->message[strlen(path.text)])))
        put(printer, ": ", path.text);
    if (place->table && !place->file)
        put(printer, ": ", sql_name(place->table).text);
}

static void print_finding(const struct printer *printer, const struct finding *finding)
{
    static const char *const colours[] = {
        [SEVERITY_ERROR] = RED, [SEVERITY_WARNING] = YELLOW, [SEVERITY_NOTE] = CYAN};
    paint(printer, colours[finding->severity]);
    fprintf(printer->out, "%s[%s]", severity_name(finding->severity),
            code_info(finding->fault.code)->text);
    paint(printer, "");
    print_place(printer, finding);
    put(printer, ": ", finding->message);
    if (finding->fault.accepted)
        fputs(" (accepted)", printer->out);
    if (finding->page_count > 1) {
        fputs("\n  ", printer->out);
        print_pages(printer, finding);
    }
    struct sentence way = finding_way_on(finding);
    if (*way.text)
        put(printer, "\n  ", way.text);
    fputc('\n', printer->out);
}

/* Findings with one code and severity. */
static void print_group(const struct printer *printer, const struct finding *group, size_t count)
{
    bool deeds = group->fault.code == CODE_TABLE_LOST || group->fault.code == CODE_REPAIRED;
    size_t limit = deeds ? DEEDS_SHOWN : FINDINGS_SHOWN;
    size_t shown = count <= limit + 1 ? count : limit;
    for (size_t i = 0; i < shown; i++)
        print_finding(printer, &group[i]);
    if (shown < count)
        fprintf(printer->out, "  and %s more like these; --json lists them all\n",
                phrase_count(count - shown).text);
    if (*finding_hint(group))
        fprintf(printer->out, "  hint: %s\n", finding_hint(group));
}

static bool same_group(const struct finding *a, const struct finding *b)
{
    return a->fault.code == b->fault.code && a->severity == b->severity && a->shown == b->shown &&
           same_text(a->hint, b->hint);
}

static void print_findings(const struct printer *printer)
{
    const struct report *report = &printer->result->report;
    enum severity mildest =
        given(printer->result->invocation, OPTION_QUIET) ? SEVERITY_WARNING : SEVERITY_NOTE;
    const struct finding *all = report->findings.items;
    if (report->out_of_memory)
        fputs("error[no-memory]: out of memory, so some findings are missing\n", printer->out);
    for (size_t first = 0, end = 0; first < report->findings.count; first = end) {
        while (end < report->findings.count && same_group(&all[first], &all[end]))
            end++;
        if (all[first].severity <= mildest && !all[first].shown)
            print_group(printer, &all[first], end - first);
    }
}

static void print_action(const struct printer *printer, const struct action *action)
{
    fprintf(printer->out, "  %-12s", action_name(action->kind));
    put(printer, "", action->path);
    if (action->to)
        put(printer, " -> ", action->to);
    if (action->kind == ACTION_PATCH || action->kind == ACTION_RESIZE)
        fprintf(printer->out, action->kind == ACTION_PATCH ? " (%s)" : " to %s",
                phrase_bytes(action->bytes).text);
    fputc('\n', printer->out);
}

static bool print_plan(const struct printer *printer)
{
    action_list actions;
    if (!plan_summarize(&printer->result->outcome.plan, &actions))
        return false;
    if (actions.count)
        fputs("Plan:\n", printer->out);
    for (size_t first = 0, end = 0; first < actions.count; first = end) {
        enum action_kind kind = actions.items[first].kind;
        for (; end < actions.count && actions.items[end].kind == kind; end++)
            if (end - first < ACTIONS_SHOWN)
                print_action(printer, &actions.items[end]);
        if (end - first > ACTIONS_SHOWN)
            fprintf(printer->out, "  %-12s%s more; --json lists them all\n", action_name(kind),
                    phrase_count(end - first - ACTIONS_SHOWN).text);
    }
    if (actions.count)
        fputc('\n', printer->out);
    vec_free(&actions);
    return true;
}

static void label(const struct printer *printer, const char *text)
{
    fprintf(printer->out, "%-17s", text);
}

static bool print_affected_tables(const struct printer *printer)
{
    word_list tables = {0};
    vec_each (finding, &printer->result->report.findings) {
        if (finding->severity == SEVERITY_ERROR && finding->fault.place.table &&
            !vec_push(&tables, finding->fault.place.table)) {
            vec_free(&tables);
            return false;
        }
    }
    vec_sort(&tables, compare_texts);
    size_t count = 0;
    vec_each (table, &tables) {
        if (table > tables.items && same_text(table[-1], *table))
            continue;
        if (!count)
            label(printer, "Tables affected:");
        if (count < TABLES_SHOWN)
            put(printer, count ? ", " : "", sql_name(*table).text);
        count++;
    }
    if (count > TABLES_SHOWN)
        fprintf(printer->out, " and %s more", phrase_count(count - TABLES_SHOWN).text);
    if (count)
        fputc('\n', printer->out);
    vec_free(&tables);
    return true;
}

static void print_binlog(const struct printer *printer, const char *title, const char *file,
                         uint64_t position, const char *gtid)
{
    if (!*file && !*gtid)
        return;
    label(printer, title);
    if (*file) {
        put(printer, "", file);
        fprintf(printer->out, ", position %" PRIu64, position);
    }
    if (*gtid)
        put(printer, *file ? ", GTID " : "GTID ", gtid);
    fputc('\n', printer->out);
}

static void print_point(const struct printer *printer, const char *title,
                        const struct restore_point *point)
{
    label(printer, title);
    put(printer, "", set_name(point->backup));
    if (*point->time)
        put(printer, ", ", point->time);
    fprintf(printer->out, ", LSN %" PRIu64, point->lsn);
    if (*point->producer)
        put(printer, ", ", point->producer);
    fputc('\n', printer->out);
    const struct source_position *source = &point->source;
    print_binlog(printer, source->count ? "Its own binlog:" : "Binlog:", point->binlog_file,
                 point->binlog_position, point->gtid);
    print_binlog(printer, "Source binlog:", source->file, source->position, source->gtid);
    if (source->count && !*source->file && !*source->gtid) {
        label(printer, "Source binlog:");
        fputs("it was a replica; see the backup's file of --slave-info\n", printer->out);
    }
}

static void print_replay(const struct printer *printer, const struct restore_point *point)
{
    struct sentence command = replay_command(point);
    if (!*command.text)
        return;
    label(printer, "Replay with:");
    put(printer, "", command.text);
    fputc('\n', printer->out);
}

static void print_commit(const struct printer *printer, const struct check_summary *checked)
{
    if (!*checked->point.binlog_file && *checked->commit.binlog_file) {
        label(printer, "Last commit:");
        put(printer, "", checked->commit.binlog_file);
        fprintf(printer->out, ", position %" PRIu64 ", as InnoDB recorded it\n",
                checked->commit.binlog_position);
    }
    if (*checked->commit.galera) {
        label(printer, "Galera:");
        put(printer, "", checked->commit.galera);
        fputc('\n', printer->out);
    }
}

static void print_manifests(const struct printer *printer, const struct check_summary *checked)
{
    label(printer, "Manifest:");
    if (!checked->sealed)
        fputs("none\n", printer->out);
    else if (checked->sealed < checked->backups)
        fprintf(printer->out, "only %" PRIu64 " of the %" PRIu64 " backups had one\n",
                checked->sealed, checked->backups);
    else if (checked->backups > 1)
        fprintf(printer->out, "all %" PRIu64 " backups had one\n", checked->backups);
    else
        fputs("the backup had one\n", printer->out);
}

static void print_work(const struct printer *printer)
{
    const struct conclusion *result = printer->result;
    const struct outcome *outcome = &result->outcome;
    const struct check_summary *checked = &outcome->checked;
    if (checked->backups && !outcome->resumed) {
        label(printer, "Checked:");
        fprintf(printer->out, "%s, %s, %s (%s replayed from the log)%s%s\n",
                phrase_counted(checked->backups, "backup").text,
                phrase_counted(checked->spaces, "tablespace").text,
                phrase_counted(checked->pages_checked, "page").text,
                phrase_count(checked->pages_replayed).text, checked->rows_checked ? ", " : "",
                checked->rows_checked ? phrase_counted(checked->rows_checked, "row").text : "");
        if (result->invocation->command != COMMAND_SEAL)
            print_manifests(printer, checked);
    }
    struct blind_spot spots[BLIND_SPOTS_MAX];
    size_t count = conclusion_blind_spots(result, spots);
    for (size_t i = 0; i < count; i++) {
        if (!i)
            label(printer, "Not checked:");
        fprintf(printer->out, "%s%s", spots[i].text, i + 1 < count ? "; " : "\n");
    }
    label(printer, "Took:");
    fprintf(printer->out, "%s; read %s", phrase_duration(result->seconds).text,
            phrase_bytes(result->bytes_read).text);
    if (outcome->bytes_written)
        fprintf(printer->out, ", wrote %s", phrase_bytes(outcome->bytes_written).text);
    if (outcome->bytes_cloned)
        fprintf(printer->out, ", cloned %s", phrase_bytes(outcome->bytes_cloned).text);
    fputc('\n', printer->out);
}

static void print_other_folders(const struct printer *printer)
{
    vec_each (folder, &printer->result->outcome.other_folders) {
        label(printer, "Other folder:");
        put(printer, "", *folder);
        fputc('\n', printer->out);
    }
}

static bool print_summary(const struct printer *printer)
{
    const struct conclusion *result = printer->result;
    const struct check_summary *checked = &result->outcome.checked;
    if (conclusion_reaches_point(result)) {
        print_point(printer, "Restore point:", &checked->point);
        if (result->invocation->command == COMMAND_APPLY ||
            result->invocation->command == COMMAND_RESTORE)
            print_replay(printer, &checked->point);
        print_commit(printer, checked);
        print_other_folders(printer);
        print_work(printer);
    }
    bool ok = print_affected_tables(printer);
    if (*checked->fallback.backup)
        print_point(printer,
                    result->survey.backups.count || report_has(&result->report, CODE_TOO_OLD)
                        ? "Newest good:"
                        : "Fall back to:",
                    &checked->fallback);
    if (*result->fallback_command.text) {
        label(printer, "For that, run:");
        put(printer, "", result->fallback_command.text);
        fputc('\n', printer->out);
    }
    return ok;
}

static void print_usage_error(const struct printer *printer)
{
    const struct invocation *invocation = printer->result->invocation;
    vec_each (finding, &printer->result->report.findings)
        if (finding->severity == SEVERITY_ERROR)
            print_finding(printer, finding);
    if (report_has(&printer->result->report, CODE_CHOICE_NEEDED))
        fprintf(printer->out, "  hint: %s\n", code_info(CODE_CHOICE_NEEDED)->hint);
    else if (invocation->vendor)
        fputs("  hint: see xbprepare help mariadb-backup\n", printer->out);
    else if (invocation->command == COMMAND_NONE)
        fputs("  hint: see xbprepare --help\n", printer->out);
    else
        fprintf(printer->out, "  hint: see xbprepare %s --help\n",
                command_info(invocation->command)->name);
}

static void print_sentence(const struct printer *printer, enum exit_code code)
{
    bool doubtful = report_count(&printer->result->report, SEVERITY_WARNING) ||
                    report_count(&printer->result->report, SEVERITY_ERROR);
    paint(printer, code != EXIT_OK && code != EXIT_SALVAGED ? RED : doubtful ? YELLOW : GREEN);
    put(printer, "", conclusion_sentence(printer->result).text);
    paint(printer, "");
    fputc('\n', printer->out);
}

static struct printer printer_for(const struct conclusion *result, FILE *out)
{
    const char *no_colour = getenv("NO_COLOR");
    return (struct printer){result, out, is_terminal(out) && !(no_colour && *no_colour)};
}

void print_findings_early(struct conclusion *result, FILE *out)
{
    struct printer printer = printer_for(result, out);
    report_sort(&result->report);
    print_findings(&printer);
    vec_each (finding, &result->report.findings)
        finding->shown = true;
    fflush(out);
}

bool print_as_text(const struct conclusion *result, FILE *out)
{
    struct printer printer = printer_for(result, out);
    enum exit_code code = conclusion_exit_code(result);
    if (code == EXIT_USAGE) {
        print_usage_error(&printer);
        return true;
    }
    bool quiet = given(result->invocation, OPTION_QUIET);
    bool all_is_well = code == EXIT_OK && !report_count(&result->report, SEVERITY_ERROR) &&
                       !report_count(&result->report, SEVERITY_WARNING);
    if (result->description && !quiet) {
        inspect_print(result->description, out);
        if (!result->report.findings.count)
            return true;
        fputc('\n', out);
    }
    if (quiet && all_is_well)
        return true;
    if (!quiet || code != EXIT_OK)
        survey_print(&result->survey, out);
    bool ok = quiet || print_plan(&printer);
    print_findings(&printer);
    if (result->report.findings.count && conclusion_reaches_point(result))
        fputc('\n', out);
    ok = print_summary(&printer) && ok;
    print_sentence(&printer, code);
    return ok;
}
