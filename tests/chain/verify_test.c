/* What verify says about real chains, beyond the table of damages. */
#include <criterion/criterion.h>

#include "check/verify.h"
#include "helpers/harm.h"
#include "helpers/scratch.h"
#include "support/path.h"

#define P(pages) ((int64_t)(pages)*PAGE_SIZE_DEFAULT)
#define UNTOUCHED "base/shop/untouched.ibd"
#define HARM(folder, ...) \
    harm_all(folder, (struct harm[]){__VA_ARGS__}, COUNT_OF(((struct harm[]){__VA_ARGS__})))

enum depth { FULL, QUICK };

static struct report report;
static struct check_summary checked;

static void clean_up(void)
{
    report_free(&report);
    scratch_remove();
}

TestSuite(verify, .fini = clean_up);

/* Verifies the base and up to `incrementals` more. Returns the number of errors. */
static size_t verify(const char *folder, size_t incrementals, enum depth depth)
{
    const char *paths[8] = {scratch_text("%s/base", folder)};
    const char *keys = scratch_text("%s/keys.txt", folder);
    struct verify_request request = {
        paths, 1, {.key_file = disk_exists(keys) ? keys : NULL}, .quick = depth == QUICK};
    while (request.count <= incrementals &&
           disk_exists(paths[request.count] = scratch_text("%s/inc%zu", folder, request.count)))
        request.count++;

    report_free(&report);
    report_init(&report, NULL);
    verify_chain(scratch_context(), &request, &report, &checked);
    report_sort(&report);
    return report_count(&report, SEVERITY_ERROR);
}

static const char *worst(void)
{
    const struct finding *finding = report.findings.items;
    return report.findings.count
               ? scratch_text("%s: %s", code_info(finding->fault.code)->text, finding->message)
               : "no finding";
}

static void expect_only(size_t errors, enum code code)
{
    cr_expect(errors == 1 && report.findings.items[0].fault.code == code, "%zu errors, first %s",
              errors, worst());
}

Test(verify, healthy_chains_of_every_producer_pass)
{
    const char *const names[] = {
        "10.5/small",
        "10.11/small",
        "11.8/small",
        "10.11/optimize_during",
        "mariadb-10.3/rotate_during_inc",
        "mariadb-10.3/every_record",
        "mariadb-10.4/ddl_during_inc",
        "mariadb-10.4/encrypted_log",
        "pxb-2.4/ddl_during_inc",
        "pxb-2.4/every_record",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        for (enum depth depth = FULL; depth <= QUICK; depth++) {
            cr_expect_eq(verify(fixture_path(names[i]), 7, depth), 0, "%s: %s", names[i], worst());
            cr_expect(!report_has(&report, CODE_NOT_CHECKED) &&
                          !report_has(&report, CODE_PAGE_UNUSED_DAMAGED),
                      "%s", names[i]);
            cr_expect_eq(checked.full, depth == FULL);
        }
    }
}

Test(verify, open_transactions_and_the_last_commit_are_found)
{
    const char *const names[] = {"10.5/small", "10.11/small", "11.8/small"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        verify(fixture_path(names[i]), 1, QUICK);
        cr_expect(!report_has(&report, CODE_WILL_ROLL_BACK) &&
                  !report_has(&report, CODE_XA_PREPARED));
        verify(fixture_path(names[i]), 2, QUICK);
        cr_expect(report_has(&report, CODE_WILL_ROLL_BACK) &&
                  report_has(&report, CODE_XA_PREPARED));
        cr_expect_str_eq(path_name(checked.commit.binlog_file), checked.point.binlog_file);
        cr_expect(checked.commit.binlog_position > 0 &&
                  checked.commit.binlog_position <= checked.point.binlog_position);
    }
}

Test(verify, a_wrong_list_entry_is_found_though_a_later_delta_has_that_page)
{
    enum { ENTRY_OF_PAGE_243 = 77 * 4 };
    const char *folder = scratch_copy_fixture("10.11/small");
    HARM(folder, PUT("inc1/ibdata1.delta", ENTRY_OF_PAGE_243, 247));
    expect_only(verify(folder, 2, QUICK), CODE_DELTA_DAMAGED);
    cr_expect_str_eq(worst(), "delta-damaged: it lists page 247 where it stores page 243");
}

Test(verify, the_delta_of_an_older_backup_is_refused)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    HARM(folder, COPY("inc1/shop/parts#P#p0.ibd.delta", "inc2/shop/parts#P#p0.ibd.delta"));
    expect_only(verify(folder, 2, QUICK), CODE_DELTA_DAMAGED);
    cr_expect(ends_with(checked.fallback.backup, "/inc1"), "%s", checked.fallback.backup);
}

Test(verify, the_backup_before_a_hole_from_birth_is_the_fallback)
{
    const char *const names[] = {"10.11/alter_spanned", "10.11/import_created",
                                 "10.11/import_replaced"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        expect_only(verify(fixture_path(names[i]), 1, QUICK),
                    i ? CODE_TABLE_IMPORTED : CODE_ALTER_SPANNED);
        cr_expect(ends_with(checked.fallback.backup, "/base"), "%s", names[i]);
    }
}

Test(verify, a_backup_whose_age_is_in_doubt_is_never_skipped)
{
    const char *const texts[] = {
        "backup_type = incremental\nfrom_lsn = 15",
        "backup_type = incremental\nfrom_lsn = 1\nto_lsn = 2\nlast_lsn = 3\n",
    };
    const char *folder = scratch_copy_fixture("10.11/small");
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        HARM(folder, WRITE("inc2/xtrabackup_checkpoints", texts[i]));
        cr_expect(verify(folder, 2, QUICK) && report_has(&report, CODE_CHECKPOINTS), "%s", worst());
        cr_expect(ends_with(checked.fallback.backup, "/inc1"), "%s", checked.fallback.backup);
    }
}

Test(verify, a_listed_corrupt_page_is_read_by_a_quick_check)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    HARM(folder, FLIP(UNTOUCHED, P(7) + 900));
    cr_assert_eq(verify(folder, 2, QUICK), 0);
    HARM(folder, WRITE("base/" CORRUPTED_PAGES_FILE, "shop/untouched 5\n7\n"));
    expect_only(verify(folder, 2, QUICK), CODE_PAGE_DAMAGED);
}

Test(verify, a_table_that_is_new_in_the_last_backup_needs_its_delta)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    HARM(folder, REMOVE("inc1/shop/born.ibd.delta"), REMOVE("inc1/shop/born.ibd.meta"));
    expect_only(verify(folder, 1, QUICK), CODE_DELTA_MISSING);
}

Test(verify, two_backups_that_lack_a_file_do_not_explain_it)
{
    expect_only(verify(fixture_path("10.11/oddity"), 0, QUICK), CODE_FILE_MISSING);
    expect_only(verify(fixture_path("10.11/oddity"), 1, QUICK), CODE_FILE_MISSING);
}

Test(verify, a_file_without_id_or_table_is_a_warning)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    HARM(folder, WRITE("base/shop/leftover.ibd", ""));
    cr_expect_eq(verify(folder, 0, FULL), 0, "%s", worst());
    cr_expect(report_has(&report, CODE_FILE_UNIDENTIFIED));
}

Test(verify, a_parked_file_is_a_fault_only_if_no_incremental_claims_it)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    HARM(folder, MOVE(UNTOUCHED, "base/shop/xtrabackup_tmp_#5.ibd"));
    cr_expect_eq(verify(folder, 2, FULL), 0, "%s", worst());
    cr_expect_eq(verify(folder, 0, QUICK), 2);
    cr_expect(report_has(&report, CODE_VENDOR_UNFINISHED) &&
              report_has(&report, CODE_FILE_MISNAMED));
}

Test(verify, a_fence_or_a_journal_marks_a_folder_as_unfinished)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    HARM(folder, WRITE("base/" STATE_FOLDER "/journal", ""));
    expect_only(verify(folder, 2, QUICK), CODE_UNFINISHED);
    HARM(folder, REMOVE("base/" STATE_FOLDER), REMOVE("base/xtrabackup_checkpoints"),
         WRITE("base/" LOG_FILE, FENCE_TEXT "\n"));
    expect_only(verify(folder, 0, QUICK), CODE_UNFINISHED);
}

Test(verify, a_cut_myisam_file_or_definition_is_found)
{
    const char *const files[] = {"inc2/shop/myisam.MYD", "inc2/shop/myisam.MYI",
                                 "inc2/shop/csv.frm"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *folder = scratch_copy_fixture("10.11/small");
        HARM(folder, CUT(files[i], -1));
        expect_only(verify(folder, 2, QUICK), CODE_TABLE_FILE_MISSING);
        cr_expect(ends_with(files[i], report.findings.items[0].fault.place.file));
    }
}

Test(verify, a_rollback_segment_that_leads_nowhere_is_found)
{
    enum { FIRST_SEGMENT = 6, LAST_SLOT = 72 + PAGE_SIZE_DEFAULT / 4 - 4 };
    const char *folder = scratch_copy_fixture("10.11/small");
    HARM(folder, PUT("base/ibdata1", P(FIRST_SEGMENT) + LAST_SLOT, PAGE_DICTIONARY),
         SEAL("base/ibdata1", P(FIRST_SEGMENT)));
    expect_only(verify(folder, 0, QUICK), CODE_UNDO_DAMAGED);
}
