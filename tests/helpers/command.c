#include "helpers/command.h"

#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "support/arena.h"
#include "support/path.h"

enum { WORDS_MAX = 64, SECONDS_MAX = 120 };

static const char *text_of(const json_t *finding, const char *key)
{
    const char *text = json_string_value(json_object_get(finding, key));
    return text ? text : "";
}

static void summarise(struct command *command, const char *line)
{
    FILE *out = fmemopen(command->summary, sizeof command->summary - 1, "w");
    fprintf(out, "`%s` exited %d", line, command->status);
    json_t *findings = json_object_get(command->report, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        fprintf(out, "\n  %s[%s] %s/%s: %s", text_of(finding, "severity"), text_of(finding, "code"),
                path_name(text_of(finding, "set")), text_of(finding, "file"),
                text_of(finding, "message"));
    }
    fclose(out);
}

struct command command_run(const struct fs *fs, const char *folder, const char *format, ...)
{
    char line[PATH_MAX];
    va_list list;
    va_start(list, format);
    vsnprintf(line, sizeof line, format, list);
    va_end(list);

    struct arena arena = {0};
    const char *words[WORDS_MAX + 2] = {"xbprepare"};
    int count = 1;
    for (char *rest = arena_strdup(&arena, line), *word; (word = strsep(&rest, " "));)
        if (*word && count < WORDS_MAX)
            words[count++] = *word == '@' ? arena_printf(&arena, "%s/%s", folder, word + 1) : word;
    words[count++] = "--json";

    char *out, *err;
    size_t out_size, err_size;
    struct cli_environment environment = {
        .fs = fs, .out = open_memstream(&out, &out_size), .err = open_memstream(&err, &err_size)};
    /* Criterion's own .timeout leaks when tests with different ones run side by side. */
    alarm(SECONDS_MAX);
    struct command command = {.status = cli_main(count, words, &environment)};
    alarm(0);
    fclose(environment.out);
    fclose(environment.err);

    command.report = json_loadb(out, out_size, 0, NULL);
    if (!json_is_array(json_object_get(command.report, "findings")))
        cr_assert_fail("`%s` exited %d with no report:\n%s\n%s", line, command.status, out, err);
    summarise(&command, line);
    free(out);
    free(err);
    arena_free(&arena);
    return command;
}

void command_free(struct command *command)
{
    json_decref(command->report);
    command->report = NULL;
}

json_t *command_finding(const struct command *command, const char *severity, const char *code,
                        const char *place)
{
    json_t *findings = json_object_get(command->report, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        const char *file = text_of(finding, "file");
        struct path path;
        snprintf(path.text, sizeof path.text, "%s%s%s", text_of(finding, "set"), *file ? "/" : "",
                 file);
        if ((!severity || same_text(text_of(finding, "severity"), severity)) &&
            (!code || same_text(text_of(finding, "code"), code)) &&
            (!place || ends_with(path.text, place)))
            return finding;
    }
    return NULL;
}

unsigned long number_from_environment(const char *name, unsigned long otherwise)
{
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : otherwise;
}
