#include <criterion/criterion.h>

#include "helpers/scratch.h"
#include "meta/catalog.h"
#include "meta/delta_meta.h"
#include "meta/filter.h"
#include "meta/text.h"

TestSuite(meta, .fini = scratch_remove);

/* The parsers cut up their text. */
static char *text(const char *content)
{
    return (char *)scratch_text("%s", content);
}

Test(meta, numbers_are_whole_and_do_not_wrap)
{
    uint64_t number;
    cr_expect(text_to_u64("18446744073709551615", &number) && number == UINT64_MAX);
    cr_expect(text_to_size("12M", &number) && number == 12 * MIB);
    cr_expect(text_to_size("2GiB", &number) && number == 2 * GIB);
    const char *const bad[] = {"", "-1", "1 ", "0x10", "18446744073709551616", "99999999T", "1Q"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect(!text_to_u64(bad[i], &number) && !text_to_size(bad[i], &number), "%s", bad[i]);
}

Test(meta, checkpoints_come_back_as_they_were_written)
{
    const char *written = "backup_type = log-applied\nfrom_lsn = 0\nto_lsn = 70\nlast_lsn = 79\n"
                          "compact = 0\nrecover_binlog_info = 1\n";
    struct checkpoints checkpoints;
    struct error err;
    char again[CHECKPOINTS_TEXT_MAX];
    cr_assert(checkpoints_parse(text(written), &checkpoints, &err), "%s", err.text);
    cr_expect_eq(checkpoints.type, BACKUP_PREPARED);
    cr_expect_eq(checkpoints_format(&checkpoints, again), strlen(written));
    cr_expect_str_eq(again, written);
}

Test(meta, checkpoints_that_cannot_be_true_are_refused)
{
    const char *const bad[] = {
        "",
        "backup_type = other\nfrom_lsn = 0\nto_lsn = 1\nlast_lsn = 2",
        "backup_type = incremental\nfrom_lsn = 1\nto_lsn = 2",
        "backup_type = incremental\nfrom_lsn = 3\nto_lsn = 2\nlast_lsn = 4",
        "backup_type = full-backuped\nfrom_lsn = 1\nto_lsn = 2\nlast_lsn = 4",
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct checkpoints checkpoints;
        struct error err;
        cr_expect(!checkpoints_parse(text(bad[i]), &checkpoints, &err) &&
                      err.code == CODE_CHECKPOINTS,
                  "%s", bad[i]);
    }
}

Test(meta, a_meta_file_gives_the_physical_page_size)
{
    struct delta_meta meta =
        delta_meta_parse(text("page_size = 16384\nzip_size = 4096 \nspace_id = 9\n"));
    cr_expect(meta.page_size == 4096 && meta.space == 9);
    meta = delta_meta_parse(text("page_size = 16384\n"));
    cr_expect(meta.page_size == 16384 && meta.space == SPACE_NONE);
    meta = delta_meta_parse(text("page_size = 1000\nspace_id = 4294967301\n"));
    cr_expect(meta.page_size == 0 && meta.space == SPACE_NONE);
}

Test(meta, the_info_file_gives_the_binlog_position_and_tells_when_it_is_cut)
{
    struct info info;
    info_parse(text("tool_version = 10.11.18-MariaDB\nbinlog_pos = filename 'bl.000001', position "
                    "'6743', GTID of the last change '0-1-39'\npartial = N\n"),
               &info);
    cr_expect_str_eq(info.binlog_file, "bl.000001");
    cr_expect_eq(info.binlog_position, 6743);
    cr_expect_str_eq(info.gtid, "0-1-39");
    cr_expect_eq(info_tool_version(&info), 101118);
    cr_expect(!info.whole);
}

Test(meta, filters_are_compared_in_any_order)
{
    struct info a = {.tool_command = "--backup --databases=a b --tables=x --target-dir=1"};
    struct info b = {.tool_command = "--tables=x --target-dir=2 --databases=a b"};
    struct info narrower = {.tool_command = "--tables=x --databases=a"};
    cr_expect(filter_is_same(&a, &b));
    cr_expect(!filter_is_same(&a, &narrower));
}

Test(meta, system_files_lose_their_folders)
{
    struct config config;
    struct system_file files[SYSTEM_FILES_MAX];
    size_t count;
    struct error err;
    config_parse(text("[mysqld]\ninnodb-data-file-path=\"/x/ibdata1:12M;more:4M:autoextend\"\n"
                      "innodb_page_size=8k # small\n"),
                 &config);
    cr_assert(config_system_files(&config, files, &count, &err), "%s", err.text);
    cr_assert_eq(count, 2);
    cr_expect_str_eq(files[0].name, "ibdata1");
    cr_expect_eq(files[0].size, 12 * MIB);
    cr_expect_str_eq(files[1].name, "more");
    cr_expect_eq(config.page_size, 8192);

    config.data_file_path = "..:1M";
    cr_expect(!config_system_files(&config, files, &count, &err) && err.code == CODE_CONFIG);
}

/* The names and sizes are those of the files that MariaDB 10.11 makes for these values. */
Test(meta, system_files_are_named_and_sized_as_the_server_does)
{
    const struct system_file expected[] = {
        {"a", 12 * MIB}, {" b", 3 * MIB}, {"c;d", 3 * MIB}, {"e:", 4 * MIB}, {"f", 4 * MIB}};
    struct config config = {.data_file_path =
                                "a:12500K; b:3200000;c;d:+3m;e::4M;f: 4M:autoextend:max:1G;"};
    struct system_file files[SYSTEM_FILES_MAX];
    size_t count;
    struct error err;
    cr_assert(config_system_files(&config, files, &count, &err), "%s", err.text);
    cr_assert_eq(count, COUNT_OF(expected));
    for (size_t i = 0; i < count; i++) {
        cr_expect_str_eq(files[i].name, expected[i].name);
        cr_expect_eq(files[i].size, expected[i].size, "%s", files[i].name);
    }
}

Test(meta, the_aria_control_file_stays_valid_with_a_new_last_log)
{
    size_t size;
    uint8_t *bytes =
        disk_read(scratch_text("%s/base/" ARIA_CONTROL, fixture_path("10.11/small")), &size);
    struct aria_control control, again;
    struct error err;
    cr_assert(aria_control_parse(bytes, size, &control, &err), "%s", err.text);
    cr_expect_eq(control.last_log, 1);
    aria_control_set_last_log(&control, 7);
    cr_assert(aria_control_parse(control.bytes, control.size, &again, &err), "%s", err.text);
    cr_expect_eq(again.last_log, 7);

    for (size_t at = 0; at < size; at++) {
        bytes[at] ^= 1;
        cr_expect(!aria_control_parse(bytes, size, &again, &err), "byte %zu", at);
        bytes[at] ^= 1;
    }
}

Test(meta, a_parked_name_gives_its_space_in_both_spellings)
{
    cr_expect_eq(parked_space("shop/xtrabackup_tmp#12.ibd"), 12);
    cr_expect_eq(parked_space("shop/xtrabackup_tmp_#7.ibd"), 7);
    cr_expect_eq(parked_space("shop/t.ibd"), SPACE_NONE);
}
