/* A backup's text files, as an editor or another system may have left them, give the same result as
 * clean ones. */
#include <criterion/criterion.h>
#include <glob.h>
#include <stdio.h>

#include "helpers/command.h"
#include "helpers/rows.h"
#include "helpers/scratch.h"
#include "helpers/sim_tree.h"
#include "support/bytes.h"
#include "support/path.h"

struct form {
    const char *name;
    const char *start;    /* before the first line */
    const char *indent;   /* before each line */
    const char *equals;   /* in place of the first "=" and its blanks; NULL to leave it */
    const char *line_end; /* between lines */
    const char *end;      /* after the last */
    bool reversed;
};

#define BOM "\xEF\xBB\xBF"

static const struct form forms[] = {
    {"CRLF", "", "", NULL, "\r\n", "\r\n", false},
    {"a byte order mark", BOM, "", NULL, "\n", "\n", false},
    {"no final newline", "", "", NULL, "\n", "", false},
    {"blank lines", "\n", "", NULL, "\n\n", "\n\n\n", false},
    {"no blanks", "", "", "=", "\n", "\n", false},
    {"more blanks", "", "  ", " \t=  ", " \t\n", " \n", false},
    {"another order", "", "", NULL, "\n", "\n", true},
    {"all at once", BOM, "\t", "  = ", " \r\n\r\n", "", true},
};

static const char *const patterns[] = {"*/*_checkpoints", "*/*p_info",  "*/backup-my.cnf",
                                       "*/*.meta",        "*/*/*.meta", "*/*/*.ren",
                                       "keys.txt"};

static void put_line(FILE *out, const char *line, const struct form *form)
{
    const char *equals = form->equals ? strchr(line, '=') : NULL;
    fputs(form->indent, out);
    if (!equals) {
        fputs(line, out);
        return;
    }
    int key_length = (int)(equals - line) - (equals[-1] == ' ');
    fprintf(out, "%.*s%s%s", key_length, line, form->equals, equals + 1 + (equals[1] == ' '));
}

static void rewrite(const char *path, const struct form *form)
{
    const char *lines[64];
    size_t count = 0;
    size_t fixed = 0; /* options stay below the name of their group */
    for (char *rest = (char *)disk_read(path, NULL), *line; (line = strsep(&rest, "\n"));) {
        if (*line)
            lines[count++] = line;
        fixed = *line == '[' ? count : fixed;
    }

    FILE *out = fopen(path, "w");
    fputs(form->start, out);
    for (size_t i = 0; i < count; i++) {
        put_line(out, lines[form->reversed && i >= fixed ? count - 1 - (i - fixed) : i], form);
        fputs(i + 1 < count ? form->line_end : form->end, out);
    }
    fclose(out);
}

static void rewrite_all(const char *folder, const struct form *form)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        glob_t found;
        cr_assert_eq(glob(scratch_text("%s/%s", folder, patterns[i]), 0, NULL, &found), 0);
        for (size_t k = 0; k < found.gl_pathc; k++)
            rewrite(found.gl_pathv[k], form);
        globfree(&found);
    }
}

/* The key file is to be found through backup-my.cnf, which shows that it was understood. */
static const char *chain_with_local_keys(void)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    const char *backups[] = {"base", "inc1", "inc2"};
    for (size_t i = 0; i < COUNT_OF(backups); i++) {
        const char *path = scratch_text("%s/%s/backup-my.cnf", folder, backups[i]);
        char *text = (char *)disk_read(path, NULL);
        char *value = strchr(strstr(text, "file_key_management_filename"), '=');
        *value = '\0';
        disk_write_text(path,
                        scratch_text("%s=%s/keys.txt%s", text, folder, strchr(value + 1, '\n')));
    }
    return folder;
}

/* These two are kept as they are. */
static bool is_passed_on(const char *name, bool is_folder)
{
    return !is_folder && (same_text(name, "backup-my.cnf") || same_text(name, "xtrabackup_info"));
}

TestSuite(text_forms, .fini = scratch_remove);

TestEachRow(text_forms, give_the_same_result, forms)
{
    const struct form *form = &forms[*row];
    const char *folders[] = {chain_with_local_keys(), chain_with_local_keys()};
    rewrite_all(folders[1], form);

    struct command runs[2];
    struct sim_tree *results[2];
    json_t *points[2];
    for (size_t i = 0; i < 2; i++) {
        runs[i] = command_run(fs_system(), folders[i], "apply --verify @base @inc1 @inc2");
        cr_assert_eq(runs[i].status, STATUS_GOOD, "%s: %s", form->name, runs[i].summary);
        results[i] = sim_tree_load(scratch_text("%s/base", folders[i]));
        points[i] = json_object_get(runs[i].report, "restore_point");
        json_object_del(points[i], "set");
    }
    struct sim_difference difference = sim_tree_compare(results[0], results[1], "", is_passed_on);
    cr_expect_str_empty(difference.text, "%s: %s", form->name, difference.text);
    cr_expect_eq(json_array_size(json_object_get(runs[0].report, "findings")),
                 json_array_size(json_object_get(runs[1].report, "findings")), "%s: %s", form->name,
                 runs[1].summary);
    cr_expect(json_equal(points[0], points[1]), "%s: the restore point differs", form->name);
    for (size_t i = 0; i < 2; i++) {
        command_free(&runs[i]);
        sim_tree_free(results[i]);
    }
}
