#include "cli/output/metrics.h"

#include <time.h>
#include <unistd.h>

#include "support/path.h"
#include "support/printable.h"

struct sheet {
    FILE *out;
    const char *chain; /* the label that tells the files of several chains apart */
    const char *name;  /* of the current metric */
};

static void declare(struct sheet *sheet, const char *name, const char *help)
{
    sheet->name = name;
    fprintf(sheet->out, "# HELP xbprepare_%s %s\n# TYPE xbprepare_%s gauge\n", name, help, name);
}

/* `labels` is "" or begins with a comma. */
static void sample(const struct sheet *sheet, const char *labels, double value)
{
    fprintf(sheet->out, "xbprepare_%s{chain=\"", sheet->name);
    for (const char *at = sheet->chain; *at; at++) {
        if (*at == '"' || *at == '\\' || *at == '\n')
            fputc('\\', sheet->out);
        fputc(*at == '\n' ? 'n' : *at, sheet->out);
    }
    fprintf(sheet->out, "\"%s} %.15g\n", labels, value);
}

static void gauge(struct sheet *sheet, const char *name, const char *help, double value)
{
    declare(sheet, name, help);
    sample(sheet, "", value);
}

static void print_findings(struct sheet *sheet, const struct conclusion *result)
{
    char labels[128];
    declare(sheet, "findings", "Findings, by severity.");
    for (enum severity severity = SEVERITY_ERROR; severity <= SEVERITY_NOTE; severity++) {
        snprintf(labels, sizeof labels, ",severity=\"%s\"", severity_name(severity));
        sample(sheet, labels, (double)report_count(&result->report, severity));
    }
    declare(sheet, "findings_by_code", "Findings, for each code that has any.");
    for (enum code code = 0; code < CODE_COUNT; code++) {
        size_t count = report_count_code(&result->report, code);
        snprintf(labels, sizeof labels, ",code=\"%s\"", code_info(code)->text);
        if (count)
            sample(sheet, labels, (double)count);
    }
}

static void print_survey(struct sheet *sheet, const struct survey *survey)
{
    char labels[64];
    declare(sheet, "restore_points", "The backups in the folder, by whether they restore.");
    for (enum standing standing = 0; standing < STANDING_COUNT; standing++) {
        snprintf(labels, sizeof labels, ",state=\"%s\"", standing_name(standing));
        sample(sheet, labels, (double)survey_count(survey, standing));
    }
}

static void print_point(struct sheet *sheet, const struct restore_point *point, time_t now)
{
    time_t then = point->moment;
    if (!*point->backup || !then)
        return;
    gauge(sheet, "restore_point_timestamp_seconds",
          "When the newest backup that restores was taken.", (double)then);
    gauge(sheet, "restore_point_age_seconds", "Its age at the time of the check.",
          difftime(now, then));
}

static void print_metrics(struct sheet *sheet, const struct conclusion *result)
{
    const struct check_summary *checked = &result->outcome.checked;
    enum exit_code code = conclusion_exit_code(result);
    time_t now = time(NULL);
    gauge(sheet, "restorable", "1 if the whole chain passed the check.", code == EXIT_OK);
    gauge(sheet, "exit_code", "0: good, 1: damaged, 3: the check could not be finished.", code);
    gauge(sheet, "full_check", "1 if every page was read.", checked->full);
    print_findings(sheet, result);
    if (result->survey.backups.count)
        print_survey(sheet, &result->survey);
    print_point(sheet, code == EXIT_OK ? &checked->point : &checked->fallback, now);
    gauge(sheet, "check_timestamp_seconds", "When the check ended.", (double)now);
    gauge(sheet, "check_duration_seconds", "How long it took.",
          (double)(uint64_t)(result->seconds * 1000) / 1000);
    gauge(sheet, "read_bytes", "How much it read.", (double)result->bytes_read);
}

/* A collector rejects two files with the same labels, so a piped chain is named for its file. */
static json_t *name_chain(const struct fs *fs, const char *base, const char *metrics_path)
{
    struct path resolved;
    struct error ignored;
    if (same_text(base, "-"))
        return printable_json(path_name(metrics_path));
    return printable_json(fs_resolve(fs, base, resolved.text, &ignored) ? resolved.text : base);
}

bool metrics_write(const struct fs *fs, const char *path, const struct conclusion *result,
                   struct error *err)
{
    /* The collector runs as another user. */
    struct owner owner = {geteuid(), getegid(), .mode = 0644};
    /* What a glob names first changes from week to week, but the folder that it is in does not. */
    const word_list *paths = &result->invocation->paths;
    struct path folder;
    path_parent(&folder, paths->items[0]);
    bool is_glob = result->survey.backups.count && paths->count > 1;
    json_t *chain = name_chain(fs, is_glob ? folder.text : paths->items[0], path);
    char *text = NULL;
    size_t size = 0;
    struct sheet sheet = {.out = open_memstream(&text, &size), .chain = json_string_value(chain)};
    bool ok = sheet.out && sheet.chain;
    if (ok)
        print_metrics(&sheet, result);
    if (sheet.out)
        ok = fclose(sheet.out) == 0 && ok;
    ok = ok ? fs_replace_file(fs, path, text, size, &owner, err) : error_no_memory(err);
    free(text);
    json_decref(chain);
    return ok;
}
