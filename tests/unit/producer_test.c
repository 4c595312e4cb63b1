#include <criterion/criterion.h>

#include "meta/backup.h"

static struct producer producer_with(const char *tool_version)
{
    return producer_of(
        &(struct backup){.info.tool_version = tool_version, .checkpoints.type = BACKUP_FULL});
}

Test(producer, is_known_by_the_info_file)
{
    cr_expect_eq(producer_with("10.11.18-MariaDB").dialect, DIALECT_MARIADB);
    cr_expect_not(producer_with("10.11.18-MariaDB").prepare_changes_pages);
    cr_expect_eq(producer_with("2.4.29").dialect, DIALECT_MYSQL);
    cr_expect(producer_with("2.4.29").prepare_changes_pages);
}

Test(producer, follows_the_release_within_each_series)
{
    cr_expect_not(producer_with("10.2.17-MariaDB").has_markers);
    cr_expect(producer_with("10.2.18-MariaDB").has_markers);
    cr_expect_not(producer_with("10.3.9-MariaDB").has_markers);
    cr_expect(producer_with("10.3.10-MariaDB").has_markers);
    cr_expect(producer_with("").has_markers);
    cr_expect_not(producer_with("10.6.12-MariaDB").always_copies_aria_log);
    cr_expect(producer_with("10.6.13-MariaDB").always_copies_aria_log);
    cr_expect_not(producer_with("10.7.8-MariaDB").always_copies_aria_log);
}

Test(names, keep_or_replace_extensions)
{
    cr_expect(same_text(with_extension("db/t.ibd.delta", ".meta").text, "db/t.ibd.meta"));
    cr_expect(same_text(table_file("db/t.ibd.delta", ".frm").text, "db/t.frm"));
    cr_expect_eq(parked_space(parked_name("db/t.ibd", 42).text), 42);
}

Test(names, know_a_partition_in_either_case)
{
    cr_expect(is_partition("db/t#P#p0") && is_partition("db/t#p#p0") && !is_partition("db/t"));
    cr_expect_eq(table_stem_length("db/t#p#p0.ibd"), strlen("db/t"));
}
