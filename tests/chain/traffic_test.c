/* How much a run reads and unpacks, as a file system that counts sees it. */
#include <criterion/criterion.h>
#include <zstd.h>

#include "helpers/command.h"
#include "helpers/harm.h"
#include "helpers/scratch.h"
#include "innodb/page/page.h"
#include "support/bytes.h"

#define CHAIN "@base @inc1 @inc2 --key-file @keys.txt"
#define P(pages) ((uint64_t)(pages)*PAGE_SIZE_DEFAULT)

TestSuite(traffic, .fini = scratch_remove);

static atomic_uint_least64_t bytes_read;
static atomic_uint_least64_t bytes_spooled;
static atomic_uint_least64_t bytes_written;
static atomic_int spool_fd;

static int64_t call_counted(const struct fs *fs, const struct fs_call *call)
{
    (void)fs;
    int64_t result = fs_system()->call(fs_system(), call);
    if ((call->op == FS_READ || call->op == FS_READ_NEXT) && result > 0)
        bytes_read += (uint64_t)result;
    if (call->op == FS_WRITE && result > 0)
        bytes_written += (uint64_t)result;
    if (call->op == FS_TEMPORARY)
        spool_fd = (int)result;
    if (call->op == FS_WRITE && call->fd == spool_fd && result > 0)
        bytes_spooled += (uint64_t)result;
    return result;
}

/* Returns the bytes that the run read, which must be those that it reports. */
static uint64_t run(const char *folder, const char *line, int status)
{
    bytes_read = bytes_spooled = bytes_written = 0;
    spool_fd = -1;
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
    disk_flip(scratch_text("%s/inc2/shop/secret.ibd.delta", folder), P(2) + 5000);
    cr_expect_gt(run(folder, "verify " CHAIN, STATUS_DAMAGED),
                 healthy + disk_size(scratch_text("%s/base/shop/untouched.ibd", folder)));
}

Test(traffic, what_an_apply_reads_to_write_it_counts)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    uint64_t planned = run(folder, "apply --dry-run " CHAIN, STATUS_GOOD);
    cr_expect_gt(run(folder, "apply " CHAIN, STATUS_GOOD), planned);
}

Test(traffic, an_apply_reads_replaced_pages_only_if_asked)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    uint64_t by_default = run(folder, "apply --dry-run " CHAIN, STATUS_GOOD);
    cr_expect_gt(run(folder, "apply --dry-run --verify " CHAIN, STATUS_GOOD), by_default + P(50));

    disk_flip(scratch_text("%s/inc1/shop/busy.ibd.delta", folder), P(3) + 900);
    struct command asked = command_run(fs_system(), folder, "apply --verify " CHAIN);
    cr_expect(command_finding(&asked, "note", "page-unused-damaged", NULL), "%s", asked.summary);
    command_free(&asked);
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

static void compress(const char *from, const char *to)
{
    size_t size;
    const uint8_t *bytes = disk_read(from, &size);
    uint8_t *packed = malloc(ZSTD_compressBound(size));
    size = ZSTD_compress(packed, ZSTD_compressBound(size), bytes, size, 1);
    cr_assert(!ZSTD_isError(size));
    disk_write(to, packed, size);
    free(packed);
}

/* The base has a packed file, and the first incremental is a stream in zstd. */
Test(traffic, a_repair_unpacks_each_backup_once)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    const char *system = scratch_text("%s/base/ibdata1", folder);
    tree_copy(scratch_text("%s/base", folder), scratch_text("%s/spare", folder));
    compress(system, scratch_text("%s.zst", system));
    tree_remove(system);
    compress(scratch_text("%s/inc1.xbstream", fixture_path("10.11/small_streams")),
             scratch_text("%s/inc1.zst", folder));
    run(folder, "apply --dry-run @base @inc1.zst --key-file @keys.txt", STATUS_GOOD);
    uint64_t once = bytes_spooled;
    cr_assert_gt(once, P(100));

    disk_flip(scratch_text("%s/base/shop/untouched.ibd", folder), P(4) + 5000);
    run(folder, "repair --donor @spare @base @inc1.zst --key-file @keys.txt", STATUS_GOOD);
    cr_expect_eq(bytes_spooled, once + P(1), "%ju bytes, where one check spools %ju",
                 (uintmax_t)bytes_spooled, (uintmax_t)once);
}

/* Makes a table's file `end` pages long. Those from its second extent on are sound and in use. */
static void lengthen(const char *folder, const char *file, uint32_t end)
{
    enum { EXTENT = 64, SIZE = 46, FREE_LIMIT = 50, DESCRIPTORS = 150, OF_SEGMENT = 4, BLOB = 10 };
    const char *path = scratch_text("%s/%s", folder, file);
    uint8_t header[PAGE_SIZE_DEFAULT], page[PAGE_SIZE_DEFAULT];
    disk_read_at(path, 0, header, sizeof header);
    disk_read_at(path, P(4), page, sizeof page);
    put_be16(page + PAGE_AT_TYPE, BLOB);
    for (uint32_t number = EXTENT; number < end; number++) {
        uint8_t *descriptor = header + DESCRIPTORS + (size_t)40 * (number / EXTENT);
        put_be32(descriptor + 20, OF_SEGMENT);
        memset(descriptor + 24, 0xAA, 16);
        put_be32(page + PAGE_AT_NUMBER, number);
        disk_write_at(path, P(number), page, sizeof page);
        harm_all(folder, &(struct harm)SEAL(file, (int64_t)P(number)), 1);
    }
    put_be32(header + SIZE, end);
    put_be32(header + FREE_LIMIT, end);
    disk_write_at(path, 0, header, sizeof header);
    harm_all(folder, &(struct harm)SEAL(file, 0), 1);
}

/* Its table is in zstd, as --compress leaves it, and has this many pages. */
static const char *with_packed_table(uint32_t pages)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    const char *table = scratch_text("%s/base/shop/untouched.ibd", folder);
    lengthen(folder, "base/shop/untouched.ibd", pages);
    compress(table, scratch_text("%s.zst", table));
    tree_remove(table);
    return folder;
}

Test(traffic, a_packed_table_is_written_once_by_a_restore_and_not_at_all_by_a_check)
{
    enum { SHORT = 2 * 64, LONG = 30 * 64 };
    uint64_t restored[2], verified[2];
    for (size_t i = 0; i < 2; i++) {
        const char *folder = with_packed_table(i ? LONG : SHORT);
        run(folder, "verify @base --key-file @keys.txt --use-memory 64M", STATUS_GOOD);
        verified[i] = bytes_written;
        run(folder, "restore @base --key-file @keys.txt --use-memory 64M --datadir @out",
            STATUS_GOOD);
        restored[i] = bytes_written;
    }
    cr_expect_eq(verified[1], verified[0]);
    cr_expect_eq(restored[1] - restored[0], P(LONG - SHORT));
}

Test(traffic, one_pass_of_a_repair_mends_more_ranges_than_a_report_lists)
{
    enum { FIRST = 64, END = 36 * 64, DAMAGED = (END - FIRST) / 2 };
    const char *folder = scratch_copy_fixture("10.11/small");
    const char *path = scratch_text("%s/base/shop/untouched.ibd", folder);
    lengthen(folder, "base/shop/untouched.ibd", END);
    tree_copy(scratch_text("%s/base", folder), scratch_text("%s/spare", folder));
    for (uint32_t number = FIRST; number < END; number += 2)
        disk_flip(path, P(number) + 5000);

    struct command check = command_run(fs_system(), folder, "verify @base --key-file @keys.txt");
    json_t *finding = command_finding(&check, "error", "page-damaged", NULL);
    cr_expect_eq(json_integer_value(json_object_get(finding, "page_count")), DAMAGED, "%s",
                 check.summary);
    cr_expect_eq(json_array_size(json_object_get(finding, "page_ranges")), 1024);
    command_free(&check);

    struct command repair =
        command_run(fs_system(), folder, "repair --donor @spare @base --key-file @keys.txt");
    cr_expect_eq(repair.status, STATUS_GOOD, "%s", repair.summary);
    cr_expect(strstr(repair.summary, scratch_text("page %d and %d more", FIRST, DAMAGED - 1)), "%s",
              repair.summary);
    command_free(&repair);
}
