/* How much a run reads and unpacks, as a file system that counts sees it. */
#include <criterion/criterion.h>

#include "helpers/command.h"
#include "helpers/scratch.h"
#include "innodb/page/page.h"

#define CHAIN "@base @inc1 @inc2 --key-file @keys.txt"
#define P(pages) ((uint64_t)(pages)*PAGE_SIZE_DEFAULT)

TestSuite(traffic, .fini = scratch_remove);

static atomic_uint_least64_t bytes_read;

static int64_t call_counted(const struct fs *fs, const struct fs_call *call)
{
    (void)fs;
    int64_t result = fs_system()->call(fs_system(), call);
    if ((call->op == FS_READ || call->op == FS_READ_NEXT) && result > 0)
        bytes_read += (uint64_t)result;
    return result;
}

/* Returns the bytes that the run read, which must be those that it reports. */
static uint64_t run(const char *folder, const char *line, int status)
{
    bytes_read = 0;
    struct command command = command_run(&(struct fs){call_counted}, folder, "%s", line);
    cr_assert_eq(command.status, status, "%s", command.summary);
    uint64_t reported = (uint64_t)json_integer_value(json_object_get(command.report, "bytes_read"));
    cr_expect_eq(reported, bytes_read, "`%s` reports %ju bytes, but read %ju", line,
                 (uintmax_t)reported, (uintmax_t)bytes_read);
    command_free(&command);
    return reported;
}

Test(traffic, the_search_for_a_fallback_counts)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    uint64_t healthy = run(folder, "verify " CHAIN, STATUS_GOOD);
    disk_flip(scratch_text("%s/inc2/ibdata1.delta", folder), P(1) + 5000);
    cr_expect_gt(run(folder, "verify " CHAIN, STATUS_DAMAGED), healthy * 3 / 2);
}

Test(traffic, what_an_apply_reads_to_write_it_counts)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    uint64_t planned = run(folder, "apply --dry-run " CHAIN, STATUS_GOOD);
    cr_expect_gt(run(folder, "apply " CHAIN, STATUS_GOOD), planned);
}

Test(traffic, each_pass_of_a_repair_counts)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    uint64_t once = run(folder, "verify " CHAIN, STATUS_GOOD);
    tree_copy(scratch_text("%s/base", folder), scratch_text("%s/spare", folder));
    disk_flip(scratch_text("%s/base/shop/untouched.ibd", folder), P(4) + 5000);
    cr_expect_gt(run(folder, "repair --donor @spare " CHAIN, STATUS_GOOD), 2 * once);
}

Test(traffic, a_quick_check_reads_no_more_of_a_longer_base_file)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    uint64_t before = run(folder, "verify --quick " CHAIN, STATUS_GOOD);
    disk_cut(scratch_text("%s/base/shop/untouched.ibd", folder), P(5000));
    /* The files that tell the machine's memory can differ by some bytes. */
    cr_expect_lt(run(folder, "verify --quick " CHAIN, STATUS_GOOD), before + P(1));
}
