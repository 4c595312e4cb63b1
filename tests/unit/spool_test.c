#include <criterion/criterion.h>

#include "helpers/command.h"
#include "helpers/scratch.h"
#include "helpers/sim_disk.h"
#include "support/bytes.h"

TestSuite(spool, .fini = scratch_remove);

Test(spool, reads_across_the_seal_at_any_offset)
{
    enum { CLEAR = 1001, SIZE = 700001 };
    static uint8_t bytes[SIZE];
    static uint8_t found[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        bytes[i] = (uint8_t)mix_u64(i);
    struct spool *spool = scratch_context()->spool;
    struct error err;
    uint64_t at;
    cr_assert(spool_append(spool, bytes, CLEAR, &at, &err) && spool_seal(spool, &err) &&
              spool_append(spool, bytes + CLEAR, CLEAR, &at, &err) && spool_seal(spool, &err) &&
              spool_append(spool, bytes + 2 * CLEAR, SIZE - 2 * CLEAR, &at, &err));

    for (size_t offset = CLEAR - 20; offset < CLEAR + 20; offset++) {
        cr_assert(file_read(&spool->file, found, SIZE - offset, offset, &err));
        cr_assert_arr_eq(found, bytes + offset, SIZE - offset);
    }
    struct file on_disk = spool->file;
    on_disk.fs = spool->fs;
    cr_assert(file_read(&on_disk, found, SIZE, 0, &err));
    for (size_t offset = CLEAR; offset + 16 <= SIZE; offset += 16)
        cr_assert_neq(memcmp(found + offset, bytes + offset, 16), 0);
}

/* Whether unpacking the fixture's base writes a clear index page to the disk. */
static bool spools_in_clear(const char *fixture, const char *options)
{
    struct sim_tree *origin = sim_tree_load(fixture_path(fixture));
    struct sim_disk *disk = sim_disk_new(origin);
    struct command run =
        command_run(&disk->fs, SIM_ROOT, "verify @base --tmpdir @base %s", options);
    cr_assert_eq(run.status, STATUS_GOOD, "%s", run.summary);
    cr_assert_gt(disk->changes.count, 0);
    bool found = sim_find_written(disk, "infimum", 7);
    command_free(&run);
    sim_disk_free(disk);
    sim_tree_free(origin);
    return found;
}

Test(spool, holds_no_clear_bytes_of_xbcrypt_files)
{
    cr_expect(spools_in_clear("pxb-2.4/compress", ""));
    disk_write_text(scratch_path("key"), "0123456789abcdef0123456789abcdef");
    cr_expect_not(spools_in_clear("pxb-2.4/encrypt",
                                  scratch_text("--decrypt-key-file %s", scratch_path("key"))));
}
