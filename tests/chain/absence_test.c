/* A file may be missing only if the backup's filter says so, or the user does. */
#include <criterion/criterion.h>

#include "helpers/command.h"
#include "helpers/harm.h"
#include "helpers/rows.h"
#include "helpers/scratch.h"
#include "meta/filter.h"
#include "support/bytes.h"

#define HARM(folder, ...) \
    harm_all(folder, (struct harm[]){__VA_ARGS__}, COUNT_OF(((struct harm[]){__VA_ARGS__})))
#define KEYS " --key-file @keys.txt"
#define DEAD " --accept file-missing:shop.lost"

TestSuite(absence, .fini = scratch_remove);

static void expect(const char *folder, const char *line, int status, const char *code)
{
    struct command run = command_run(fs_system(), folder, "%s", line);
    cr_expect(run.status == status && (!code || command_finding(&run, NULL, code, NULL)), "%s",
              run.summary);
    command_free(&run);
}

static const struct verdict {
    const char *command;
    const char *path;
    enum filtering expected;
} verdicts[] = {
    {"--backup --databases-exclude=lost+found", "shop/t.ibd", FILTER_KEEPS},
    {"--databases_exclude lost+found old --user=x", "old/t.ibd", FILTER_LEAVES_OUT},
    {"--databases-ex=old", "shop/t.ibd", FILTER_KEEPS},
    {"--databases-exclude=shop.big", "shop/big#P#p0.ibd", FILTER_LEAVES_OUT},
    {"--databases-exclude=shop.big", "shop/t.ibd", FILTER_UNKNOWN},
    {"--databases=shop mysql.user", "shop/t.frm", FILTER_KEEPS},
    {"--databases=shop mysql.user", "mysql/user.frm", FILTER_KEEPS},
    {"--databases=shop mysql.user", "mysql/db.frm", FILTER_LEAVES_OUT},
    {"--databases=shop", "shopping/t.ibd", FILTER_LEAVES_OUT},
    {"--databases=shop --tables-exclude=_tmp$", "shop/t_tmp.ibd", FILTER_LEAVES_OUT},
    {"--databases=shop --tables=nothing", "shop/t.ibd", FILTER_KEEPS},
    {"--tables=^a[.],^shop[.](?!log) /backups/x", "shop/t.ibd", FILTER_KEEPS},
    {"--tables=^a[.],^shop[.](?!log) /backups/x", "shop/log.ibd", FILTER_LEAVES_OUT},
    {"--include=^shop[.]t$", "shop/t#P#p1.ibd", FILTER_KEEPS},
    {"--tables=t#P#p1", "shop/t.frm", FILTER_LEAVES_OUT},
    {"--tables-exclude=(", "shop/t.ibd", FILTER_UNKNOWN},
    {"--tables-exclude=^(.*)*(.*)*(.*)*\\d", "shop/aaaaaaaaaaaaaaaaaaaaaaaa.ibd", FILTER_UNKNOWN},
    {"--tables-file=/etc/list", "shop/t.ibd", FILTER_UNKNOWN},
    {"--tables-file=/etc/list --databases-exclude=old", "old/t.ibd", FILTER_LEAVES_OUT},
    {"--backup", "shop/t.ibd", FILTER_UNKNOWN}, /* the filter was in an option file */
    {"--databases=shop", "ibdata1", FILTER_KEEPS},
};

TestEachRow(absence, the_filter_is_read_from_the_command_line, verdicts)
{
    const struct verdict *verdict = &verdicts[*row];
    struct info info = {.tool_command = verdict->command, .partial = true};
    struct filter filter;
    struct error err;
    cr_assert(filter_read(&filter, &info, &err));
    cr_expect_eq(filter_judge(&filter, verdict->path), verdict->expected, "%s: %s",
                 verdict->command, verdict->path);
    filter_free(&filter);
}

static const char *filtered(const char *options)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    const char *const backups[] = {"base", "inc1", "inc2"};
    for (size_t i = 0; i < COUNT_OF(backups); i++) {
        const char *info = scratch_text("%s/xtrabackup_info", backups[i]);
        HARM(folder, EDIT(info, "partial = N", "partial = Y"),
             EDIT(info, "tool_command = ", scratch_text("tool_command = %s ", options)));
    }
    return folder;
}

static const char *const other_filters[] = {"--databases-exclude=lost+found", "--tables-file=list",
                                            "--databases=shop mysql", ""};

TestEachRow(absence, a_filter_does_not_excuse_a_table_that_it_lets_through, other_filters)
{
    const char *folder = filtered(other_filters[*row]);
    expect(folder, "verify @base @inc1" KEYS, STATUS_GOOD, "partial");
    HARM(folder, REMOVE("inc1/shop/untouched.ibd.delta"), REMOVE("inc1/shop/untouched.ibd.meta"),
         REMOVE("inc1/shop/untouched.frm"));
    struct digest before = tree_digest(folder);
    expect(folder, "apply @base @inc1" KEYS, STATUS_DAMAGED, "delta-missing");
    cr_expect(digest_equal(before, tree_digest(folder)));

    HARM(folder, REMOVE("base/shop/untouched.ibd"));
    expect(folder, "verify @base" KEYS, STATUS_DAMAGED, "file-missing");
}

Test(absence, a_filter_excuses_the_table_that_it_names)
{
    const char *named = filtered("--tables-exclude=untouched");
    const char *other = filtered("--tables-exclude=nothing");
    HARM(named, REMOVE("base/shop/untouched.ibd"), REMOVE("base/shop/untouched.frm"));
    HARM(other, REMOVE("base/shop/untouched.ibd"), REMOVE("base/shop/untouched.frm"));
    expect(named, "apply @base" KEYS, STATUS_GOOD, "partial");
    expect(other, "apply @base" KEYS, STATUS_DAMAGED, "file-missing");
}

Test(absence, a_new_filter_that_leaves_out_nothing_does_not_narrow_the_chain)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    HARM(folder, COPY("base/shop/untouched.frm", "base/shop/dropped_view.frm"),
         EDIT("inc1/xtrabackup_info", "partial = N", "partial = Y"),
         EDIT("inc1/xtrabackup_info", "tool_command = ", "tool_command = --databases-exclude=x "));
    expect(folder, "verify @base @inc1" KEYS, STATUS_GOOD, "partial");
}

Test(absence, the_refusal_of_a_dead_table_gives_the_way_on)
{
    struct command run = command_run(fs_system(), fixture_path("10.11/oddity"), "verify @base");
    json_t *finding = command_finding(&run, "error", "file-missing", NULL);
    cr_expect(finding && strstr(json_string_value(json_object_get(finding, "hint")), DEAD), "%s",
              run.summary);
    command_free(&run);
}

Test(absence, an_accepted_table_is_remembered_and_no_other_with_it)
{
    const char *folder = scratch_copy_fixture("10.11/oddity");
    expect(folder, "apply @base --accept file-missing:shop.other", STATUS_DAMAGED, "file-missing");
    expect(folder, "apply @base --accept page-lost:shop.lost", STATUS_DAMAGED, "file-missing");
    expect(folder, "apply @base" DEAD, STATUS_GOOD, "file-missing");
    expect(folder, "apply @base @inc1", STATUS_GOOD, "file-missing");
    expect(folder, "verify @base", STATUS_GOOD, "file-missing");
    expect(folder, "restore @base --datadir @data", STATUS_GOOD, "file-missing");

    HARM(folder, REMOVE("base/shop/other.ibd"));
    expect(folder, "verify @base", STATUS_DAMAGED, "file-missing");
}

Test(absence, a_base_that_is_prepared_already_remembers_too)
{
    const char *folder = scratch_copy_fixture("10.11/oddity");
    expect(folder, "apply @base --accept file-missing", STATUS_GOOD, "file-missing");
    expect(folder, "verify @base", STATUS_DAMAGED, "file-missing");
    expect(folder, "apply @base" DEAD, STATUS_GOOD, "file-missing");
    expect(folder, "verify @base", STATUS_GOOD, "file-missing");
}

Test(absence, a_lost_delta_that_was_accepted_is_a_missing_file_afterwards)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    HARM(folder, REMOVE("inc1/shop/untouched.ibd.delta"), REMOVE("inc1/shop/untouched.ibd.meta"));
    expect(folder, "apply @base @inc1 --accept delta-missing:shop.untouched" KEYS, STATUS_GOOD,
           "delta-missing");
    expect(folder, "verify @base" KEYS, STATUS_GOOD, "file-missing");
}

Test(absence, what_another_backup_accepted_does_not_count)
{
    const char *folder = scratch_copy_fixture("10.11/oddity");
    expect(folder, "apply @base @inc1 --output @later" DEAD, STATUS_GOOD, "file-missing");
    expect(folder, "apply @base" DEAD, STATUS_GOOD, "file-missing");
    HARM(folder, COPY("later/.xbprepare/oddities", "base/.xbprepare/oddities"));
    expect(folder, "verify @base", STATUS_DAMAGED, "state-dropped");
}
