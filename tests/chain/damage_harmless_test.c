/* What looks wrong and must not stop a restore: damage to pages that nothing needs, sets in any
 * order, stray files, and findings that the user accepts. */
#include <criterion/criterion.h>

#include "helpers/command.h"
#include "helpers/harm.h"
#include "helpers/rows.h"
#include "helpers/scratch.h"
#include "helpers/sim_tree.h"
#include "support/bytes.h"

#define DO(...) .harms = {__VA_ARGS__}
#define CHAIN "@base @inc1 @inc2"
#define KEYS " --key-file @keys.txt"
#define P(number) ((number)*INT64_C(16384))

struct oddity {
    const char *name;
    const char *note; /* the code that verify must mention, or NULL */
    struct harm harms[4];
    const char *words; /* CHAIN if NULL */
    bool stays;        /* the result is the clean one with the same harm done to it */
};

// clang-format off
static const struct oddity oddities[] = {
    {"a damaged free page", "page-unused-damaged", DO(FLIP("base/shop/untouched.ibd", P(35) + 900))},
    {"a damaged base page that a delta replaces", "page-unused-damaged", DO(FLIP("base/shop/busy.ibd", P(3) + 900))},
    {"a damaged delta page that a later one replaces", "page-unused-damaged", DO(FLIP("inc1/shop/busy.ibd.delta", P(3) + 900))},
    {"a damaged page 0 that a delta replaces", "page-unused-damaged", DO(FLIP("base/shop/busy.ibd", 9000))},
    {"a damaged table that was dropped", NULL, DO(FLIP("base/shop/dropped.ibd", P(3) + 900))},
    {"a damaged table that was rebuilt", NULL, DO(ZERO("base/shop/rebuilt.ibd", P(3), P(1)))},
    {"an old set without a .frm", NULL, DO(REMOVE("inc1/shop/busy.frm"))},
    {"an old set without its Aria log", NULL, DO(REMOVE("inc1/aria_log.00000001"))},

    {"incrementals in reverse", NULL, .words = "@base @inc2 @inc1"},
    {"inc10 before inc2", NULL, DO(MOVE("inc2", "inc10"), MOVE("inc1", "inc2")), .words = "@base @inc10 @inc2"},
    {"a set named twice", "set-skipped", .words = "@base @inc1 @inc2 @inc1"},
    {"the last set named twice", "set-skipped", .words = "@base @inc2 @inc1 @inc2/"},
    {"a copy of a set", "set-skipped", DO(COPY("inc1", "again")), .words = CHAIN " @again"},
    {"the base named twice", "set-skipped", .words = "@base @base @inc1 @inc2"},

    {"stray files in the base", NULL,
     DO(WRITE("base/backup.log", "completed OK!\n"), WRITE("base/SHA256SUMS", "0 x\n"),
        WRITE("base/shop/.DS_Store", "x"), WRITE("base/lost+found/#12", "x")), .stays = true},
    {"stray files that look like tables", NULL,
     DO(WRITE("base/shop/busy.ibd.bak", "x"), WRITE("base/shop/._busy.ibd", "x"),
        WRITE("base/shop/notes.txt", "x"), WRITE("base/ibdata1.old", "x")), .stays = true},
    {"leftovers in incrementals", NULL,
     DO(WRITE("inc1/backup.tmp", "x"), WRITE("inc2/shop/._busy.frm", "x"), WRITE("inc2/shop/.DS_Store", "x"),
        WRITE("inc2/lost+found/#12", "x"))},
};
// clang-format on

TestSuite(harmless, .fini = scratch_remove);

/* The run must end with `status`, and have a finding of this kind unless `code` is NULL. */
static void expect(const char *folder, const char *line, int status, const char *severity,
                   const char *code)
{
    struct command run = command_run(fs_system(), folder, "%s", line);
    cr_expect(run.status == status && (!code || command_finding(&run, severity, code, NULL)),
              "expected exit %d with %s[%s], but %s", status, severity ? severity : "",
              code ? code : "", run.summary);
    command_free(&run);
}

static const char *prepared_chain(void)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    expect(folder, "apply " CHAIN KEYS, STATUS_GOOD, NULL, NULL);
    return folder;
}

static void expect_same_base(const char *clean, const char *folder, const char *name)
{
    struct sim_tree *expected = sim_tree_load(scratch_text("%s/base", clean));
    struct sim_tree *found = sim_tree_load(scratch_text("%s/base", folder));
    struct sim_difference difference = sim_tree_compare(expected, found, "", NULL);
    cr_expect_str_empty(difference.text, "%s: %s", name, difference.text);
    sim_tree_free(expected);
    sim_tree_free(found);
}

TestEachRow(harmless, gives_the_clean_result, oddities)
{
    const struct oddity *oddity = &oddities[*row];
    const char *words = oddity->words ? oddity->words : CHAIN;
    const char *clean = prepared_chain();
    const char *folder = scratch_copy_fixture("10.11/small");
    harm_all(folder, oddity->harms, COUNT_OF(oddity->harms));
    if (oddity->stays)
        harm_all(clean, oddity->harms, COUNT_OF(oddity->harms));

    struct command run = command_run(fs_system(), folder, "verify %s" KEYS, words);
    cr_expect(run.status == STATUS_GOOD &&
                  (!oddity->note || command_finding(&run, "note", oddity->note, NULL)),
              "%s: %s", oddity->name, run.summary);
    command_free(&run);
    expect(folder, scratch_text("apply %s" KEYS, words), STATUS_GOOD, NULL, NULL);
    expect_same_base(clean, folder, oddity->name);
}

Test(harmless, a_chain_applied_one_set_at_a_time_skips_what_the_base_has)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    expect(folder, "apply @base @inc1" KEYS, STATUS_GOOD, NULL, NULL);
    expect(folder, "apply " CHAIN KEYS, STATUS_GOOD, "note", "set-skipped");
    expect(folder, "verify @base" KEYS, STATUS_GOOD, NULL, NULL);

    struct digest before = tree_digest(folder);
    expect(folder, "apply " CHAIN KEYS, STATUS_GOOD, "note", "set-skipped");
    expect(folder, "apply @base @inc1" KEYS, STATUS_DAMAGED, "error", "chain-behind");
    cr_expect(digest_equal(before, tree_digest(folder)));
}

/* inc1 is made to look like an earlier differential: one that starts where the base ends, as the
 * real inc1 does too, but ends sooner. It is broken, so the result shows that it was left out. */
Test(harmless, a_differential_covers_the_ones_before_it)
{
    const char *clean = scratch_copy_fixture("10.11/small");
    expect(clean, "apply @base @inc1" KEYS, STATUS_GOOD, NULL, NULL);

    const char *folder = scratch_copy_fixture("10.11/small");
    const struct harm harms[] = {
        COPY("inc1", "early"),
        EDIT("early/xtrabackup_checkpoints", "1522873", "1450000"),
        EDIT("early/xtrabackup_checkpoints", "1592231", "1460000"),
        EDIT("early/xtrabackup_info", "1522873", "1450000"),
        EDIT("early/xtrabackup_info", "uuid = 9", "uuid = 0"),
        REMOVE("early/shop/busy.ibd.delta"),
    };
    harm_all(folder, harms, COUNT_OF(harms));
    expect(folder, "apply @base @inc1 @early" KEYS, STATUS_GOOD, "note", "set-skipped");
    expect_same_base(clean, folder, "differentials");
}

Test(harmless, a_broken_chain_names_the_newest_backup_that_restores)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    disk_cut(scratch_text("%s/inc2/ib_logfile0", folder), 40000);
    struct command run = command_run(fs_system(), folder, "verify " CHAIN KEYS);
    const json_t *fallback = json_object_get(run.report, "fallback");
    const char *backup = json_string_value(json_object_get(fallback, "set"));
    cr_assert_not_null(backup, "%s", run.summary);
    cr_expect_str_eq(backup, scratch_text("%s/inc1", folder));
    command_free(&run);
    expect(folder, "apply --verify @base @inc1" KEYS, STATUS_GOOD, NULL, NULL);
}

Test(harmless, many_bad_pages_are_one_finding)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    for (int page = 10; page < 30; page++)
        disk_flip(scratch_text("%s/base/shop/untouched.ibd", folder), (uint64_t)P(page) + 900);
    struct command run = command_run(fs_system(), folder, "verify " CHAIN KEYS);
    const json_t *finding = command_finding(&run, "error", "page-damaged", "untouched.ibd");
    cr_assert_not_null(finding, "%s", run.summary);
    cr_expect_eq(json_integer_value(json_object_get(finding, "page_count")), 20);
    cr_expect_str_eq(json_string_value(json_object_get(finding, "table")), "shop.untouched");
    command_free(&run);
}

Test(harmless, an_accepted_finding_is_a_warning_and_the_rest_is_prepared)
{
    const char *clean = prepared_chain();
    const char *folder = scratch_copy_fixture("10.11/small");
    const struct harm harm = FLIP("base/shop/untouched.ibd", P(7) + 900);
    harm_all(clean, &harm, 1);
    harm_all(folder, &harm, 1);

    expect(folder, "apply --verify --accept page-lost " CHAIN KEYS, STATUS_DAMAGED, "error",
           "page-damaged");
    expect(folder, "apply --verify --accept page-damaged " CHAIN KEYS, STATUS_GOOD, "warning",
           "page-damaged");
    /* A run that goes on despite damage deletes no table. */
    tree_remove(scratch_text("%s/base/.xbprepare", folder));
    expect_same_base(clean, folder, "--accept");
}

Test(harmless, an_accepted_page_is_not_given_a_good_checksum)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    disk_flip(scratch_text("%s/base/shop/busy.ibd", folder), P(16) + 900);
    expect(folder, "apply --accept page-damaged " CHAIN KEYS, STATUS_GOOD, "warning",
           "page-damaged");
    expect(folder, "verify @base" KEYS, STATUS_DAMAGED, NULL, NULL);
}

Test(harmless, without_the_key_only_verify_without_keys_passes)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    disk_write_text(scratch_text("%s/keys.txt", folder), "7;5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c\n");
    struct digest before = tree_digest(folder);
    expect(folder, "verify " CHAIN KEYS, STATUS_SURROUNDINGS, "error", "key-missing");
    expect(folder, "verify --without-keys " CHAIN KEYS, STATUS_GOOD, "warning", "not-checked");
    expect(folder, "apply " CHAIN KEYS, STATUS_SURROUNDINGS, "error", "key-missing");
    expect(folder, "apply " CHAIN, STATUS_SURROUNDINGS, "error", NULL);
    cr_expect(digest_equal(before, tree_digest(folder)));

    disk_flip(scratch_text("%s/inc2/shop/secret.ibd.delta", folder), P(5) + 900);
    expect(folder, "verify " CHAIN KEYS, STATUS_DAMAGED, "error", "page-damaged");
}

Test(harmless, a_gap_cannot_be_accepted)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    struct digest before = tree_digest(folder);
    expect(folder, "apply --accept chain-gap @base @inc2" KEYS, STATUS_USAGE, "error", "usage");
    cr_expect(digest_equal(before, tree_digest(folder)));
}
