#include "cli/output/json.h"

#include "cli/output/plan_summary.h"
#include "cli/output/replay.h"
#include "cli/output/survey_output.h"
#include "findings/sql_name.h"
#include "support/bytes.h"
#include "support/printable.h"

/* In ASCII, no name from a backup can steer the terminal that shows it. */
enum { FORMAT = JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9) };

/* Long lists are written an item at a time: as one tree they would outgrow the memory budget. */
struct writer {
    FILE *out;
    const char *separator;
    bool failed;
};

static void put(struct writer *writer, json_t *value)
{
    writer->failed |= !value || json_dumpf(value, writer->out, FORMAT) != 0;
    json_decref(value);
}

static void put_key(struct writer *writer, const char *key)
{
    fprintf(writer->out, "%s\n  \"%s\": ", writer->separator, key);
    writer->separator = ",";
}

static void put_member(struct writer *writer, const char *key, json_t *value)
{
    put_key(writer, key);
    put(writer, value);
}

static void begin_list(struct writer *writer, const char *key)
{
    put_key(writer, key);
    fputc('[', writer->out);
    writer->separator = "";
}

static void put_item(struct writer *writer, json_t *value)
{
    fprintf(writer->out, "%s\n    ", writer->separator);
    writer->separator = ",";
    put(writer, value);
}

static void end_list(struct writer *writer)
{
    fputs(*writer->separator ? "\n  ]" : "]", writer->out);
    writer->separator = ",";
}

static json_t *number(uint64_t value)
{
    return json_integer((json_int_t)min_u64(value, INT64_MAX));
}

static json_t *number_if(bool known, uint64_t value)
{
    return known ? number(value) : json_null();
}

static json_t *text_or_null(const char *text)
{
    return printable_json(text && *text ? text : NULL);
}

static json_t *table_name(const char *table)
{
    return table ? printable_json(sql_name(table).text) : json_null();
}

static json_t *of_ranges(const struct finding *finding)
{
    json_t *ranges = json_array();
    for (size_t i = 0; i < finding->fault.pages.count && i < RANGES_LISTED_MAX; i++) {
        const struct page_range *range = &finding->fault.pages.items[i];
        json_t *pair = json_pack("[II]", (json_int_t)range->first,
                                 (json_int_t)range->first + range->count - 1);
        if (json_array_append_new(ranges, pair) != 0) {
            json_decref(ranges);
            return NULL;
        }
    }
    return ranges;
}

static json_t *of_hint(const struct finding *finding)
{
    struct sentence way = finding_way_on(finding);
    char text[sizeof way.text + 256];
    snprintf(text, sizeof text, "%s%s%s", finding_hint(finding), *way.text ? "; " : "", way.text);
    return text_or_null(text);
}

static json_t *of_finding(const struct finding *finding)
{
    const struct place *place = &finding->fault.place;
    /* clang-format off */
    return json_pack("{ss ss sb so so so so so so so so so}",
                     "code", code_info(finding->fault.code)->text,
                     "severity", severity_name(finding->severity),
                     "accepted", finding->fault.accepted,
                     "message", printable_json(finding->message),
                     "hint", of_hint(finding),
                     "set", printable_json(place->backup),
                     "file", printable_json(place->file),
                     "table", table_name(place->table),
                     "space", number_if(place->has_space, place->space),
                     "page", number_if(place->has_page, place->page),
                     "page_count", number(finding->page_count),
                     "page_ranges", of_ranges(finding));
    /* clang-format on */
}

json_t *findings_as_json(const struct report *report)
{
    json_t *findings = json_array();
    vec_each (finding, &report->findings) {
        if (json_array_append_new(findings, of_finding(finding)) != 0) {
            json_decref(findings);
            return NULL;
        }
    }
    return findings;
}

static json_t *of_source(const struct source_position *source)
{
    if (!source->count)
        return json_null();
    return json_pack("{so so so}", "binlog_file", text_or_null(source->file), "binlog_position",
                     number_if(*source->file, source->position), "gtid",
                     text_or_null(source->gtid));
}

static json_t *of_point(const struct restore_point *point)
{
    if (!*point->backup)
        return json_null();
    struct sentence replay = replay_command(point);
    /* clang-format off */
    return json_pack("{so so so so so so so so so}",
                     "set", printable_json(point->backup),
                     "producer", text_or_null(point->producer),
                     "time", text_or_null(point->time),
                     "lsn", number(point->lsn),
                     "binlog_file", text_or_null(point->binlog_file),
                     "binlog_position", number_if(*point->binlog_file, point->binlog_position),
                     "gtid", text_or_null(point->gtid),
                     "source", of_source(&point->source),
                     "replay_command", text_or_null(replay.text));
    /* clang-format on */
}

static json_t *of_commit(const struct commit_position *commit)
{
    if (!commit->known)
        return json_null();
    return json_pack("{so so so}", "binlog_file", text_or_null(commit->binlog_file),
                     "binlog_position", number_if(*commit->binlog_file, commit->binlog_position),
                     "galera", text_or_null(commit->galera));
}

static void put_plan(struct writer *writer, const struct plan *plan)
{
    action_list actions;
    writer->failed |= !plan_summarize(plan, &actions);
    begin_list(writer, "plan");
    vec_each (action, &actions) {
        bool has_bytes = action->kind == ACTION_PATCH || action->kind == ACTION_RESIZE;
        put_item(writer, json_pack("{ss so so so}", "action", action_name(action->kind), "path",
                                   printable_json(action->path), "to", printable_json(action->to),
                                   "bytes", number_if(has_bytes, action->bytes)));
    }
    end_list(writer);
    vec_free(&actions);
}

static void put_outcome(struct writer *writer, const struct conclusion *result)
{
    static const char *const changes[] = {
        [CHANGE_NONE] = "none", [CHANGE_UNFINISHED] = "unfinished", [CHANGE_DONE] = "done"};
    const struct outcome *outcome = &result->outcome;
    const struct check_summary *checked = &outcome->checked;
    put_member(writer, "change", json_string(changes[outcome->change]));
    put_member(writer, "resumed", json_boolean(outcome->resumed));
    put_member(writer, "destination", text_or_null(outcome->destination));
    begin_list(writer, "other_folders");
    vec_each (folder, &outcome->other_folders)
        put_item(writer, printable_json(*folder));
    end_list(writer);
    put_member(writer, "restore_point",
               conclusion_reaches_point(result) ? of_point(&checked->point) : json_null());
    put_member(writer, "fallback", of_point(&checked->fallback));
    put_member(writer, "fallback_command", text_or_null(result->fallback_command.text));
    put_member(writer, "chosen", result->chosen ? json_incref(result->chosen) : json_null());
    if (result->survey.backups.count) {
        begin_list(writer, "restore_points");
        vec_each (backup, &result->survey.backups)
            put_item(writer, surveyed_as_json(backup));
        end_list(writer);
    }
    put_member(writer, "last_commit", of_commit(&checked->commit));
    put_member(writer, "set_count", number(checked->backups));
    put_member(writer, "sealed_count", number(checked->sealed));
    put_member(writer, "tablespace_count", number(checked->spaces));
    put_member(writer, "pages_checked", number(checked->pages_checked));
    put_member(writer, "rows_checked", number(checked->rows_checked));
    put_member(writer, "pages_replayed", number(checked->pages_replayed));
    put_member(writer, "bytes_read", number(result->bytes_read));
    put_member(writer, "bytes_written", number(outcome->bytes_written));
    put_member(writer, "bytes_cloned", number(outcome->bytes_cloned));

    struct blind_spot spots[BLIND_SPOTS_MAX];
    size_t count = conclusion_blind_spots(result, spots);
    begin_list(writer, "not_checked");
    for (size_t i = 0; i < count; i++)
        put_item(writer, json_string(spots[i].key));
    end_list(writer);

    begin_list(writer, "lost_tables");
    vec_each (finding, &result->report.findings)
        if (finding->fault.code == CODE_TABLE_LOST && finding->fault.place.table)
            put_item(writer, table_name(finding->fault.place.table));
    end_list(writer);
    if (given(result->invocation, OPTION_DRY_RUN))
        put_plan(writer, &outcome->plan);
}

/* The description's own members go at top level, as they do in the HTML page's data. */
static void put_description(struct writer *writer, json_t *description)
{
    const char *key;
    json_t *value;
    json_object_foreach(description, key, value)
    {
        put_member(writer, key, json_incref(value));
    }
}

static json_t *of_command(enum command command)
{
    if (command == COMMAND_NONE)
        return json_null();
    return json_string(command == COMMAND_VENDOR ? "decompress" : command_info(command)->name);
}

bool print_as_json(const struct conclusion *result, FILE *out)
{
    struct writer writer = {.out = out, .separator = "{"};
    put_member(&writer, "verdict", json_string(conclusion_verdict(result)));
    put_member(&writer, "summary", printable_json(conclusion_sentence(result).text));
    put_member(&writer, "exit_code", number(conclusion_exit_code(result)));
    put_member(&writer, "command", of_command(result->invocation->command));
    put_member(&writer, "version", json_string(XBPREPARE_VERSION));
    put_member(&writer, "seconds", json_real((double)(uint64_t)(result->seconds * 1000) / 1000));
    if (result->invocation->command == COMMAND_INSPECT)
        put_description(&writer, result->description);
    else
        put_outcome(&writer, result);
    if (result->extracted)
        put_member(&writer, "extracted", json_incref(result->extracted));

    begin_list(&writer, "findings");
    vec_each (finding, &result->report.findings)
        put_item(&writer, of_finding(finding));
    end_list(&writer);
    fputs("\n}\n", out);
    return !writer.failed;
}
