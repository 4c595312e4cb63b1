/* Where a log of MySQL 8 begins and ends, and what its summary keeps. */
#include "helpers/scratch.h"
#include "redo/container/layout.h"
#include "redo/scan/file_ops.h"
#include "support/crc.h"
#include "unit/records_support.h"

TestSuite(log_mysql8, .fini = scratch_remove);

enum { PAYLOAD = BLOCK_CRC - BLOCK_PAYLOAD, BASE_LSN = 100 * BLOCK_SIZE, BLOCKS_MAX = 1200 };

struct server_log {
    uint8_t blocks[BLOCKS_MAX][BLOCK_SIZE];
    size_t size; /* of the payloads */
};

static uint64_t lsn_now(const struct server_log *log)
{
    return BASE_LSN + log->size / PAYLOAD * BLOCK_SIZE + BLOCK_PAYLOAD + log->size % PAYLOAD;
}

/* Adds an mtr of these records and so many zeros. Returns the LSN of its end. */
static uint64_t add_mtr(struct server_log *log, const char *text, size_t zeros)
{
    struct log_bytes mtr = hex(text);
    for (size_t i = 0; i < mtr.size + zeros; i++, log->size++)
        log->blocks[log->size / PAYLOAD][BLOCK_PAYLOAD + log->size % PAYLOAD] =
            i < mtr.size ? mtr.at[i] : 0;
    uint8_t *first_mtr = log->blocks[log->size / PAYLOAD] + BLOCK_FIRST_MTR;
    if (get_be16(first_mtr) == 0)
        put_be16(first_mtr, BLOCK_PAYLOAD + log->size % PAYLOAD);
    return lsn_now(log);
}

static uint64_t add_write(struct server_log *log, unsigned size)
{
    return add_mtr(log, scratch_text("9e 09 04 0040 %04x", size), size);
}

static struct server_log *server_log_new(void)
{
    struct server_log *log = calloc(1, sizeof *log);
    cr_assert(log);
    add_mtr(log, "", 0);
    return log;
}

static void seal(uint8_t *block)
{
    put_be32(block + BLOCK_CRC, crc32c(0, block, BLOCK_CRC));
}

/* As XtraBackup copies it: from the checkpoint's block on, under a header whose CRC is wrong. */
static const char *copy_log(struct server_log *log, uint64_t checkpoint)
{
    uint8_t header[BLOCKS_START] = {0};
    put_be32(header, 6);
    strcpy((char *)header + HEADER_CREATOR, "xtrabkup 250101");
    put_be64(header + BLOCKS_SLOT_1 + BLOCKS_SLOT_LSN, checkpoint);
    seal(header + BLOCKS_SLOT_1);

    size_t first = (checkpoint - BASE_LSN) / BLOCK_SIZE, last = log->size / PAYLOAD;
    for (size_t i = first; i <= last; i++) {
        put_be32(log->blocks[i], BASE_LSN / BLOCK_SIZE + i + 1);
        put_be16(log->blocks[i] + BLOCK_USED,
                 i < last ? BLOCK_SIZE : BLOCK_PAYLOAD + log->size % PAYLOAD);
        seal(log->blocks[i]);
    }
    const char *path = scratch_path("log");
    disk_write(path, header, sizeof header);
    disk_write_at(path, sizeof header, log->blocks[first], (last + 1 - first) * BLOCK_SIZE);
    return path;
}

struct outcome {
    bool ok;
    struct log_summary summary;
    struct file_op_list kept;
    struct error err;
};

static struct outcome scan_keeping(const char *path, uint64_t last_lsn)
{
    struct outcome out = {0};
    struct source source;
    struct log_header header;
    cr_assert(source_open_file(&source, fs_system(), path, FILE_READ, &out.err));
    out.ok = log_read_header(&source, &header, &out.err) &&
             redo_scan(scratch_context(), &(struct log_input){&source, &header, last_lsn, 0, 0},
                       NULL, &out.kept, &out.summary, &out.err);
    source_close(&source);
    return out;
}

static struct outcome scan(const char *path, uint64_t last_lsn)
{
    struct outcome out = scan_keeping(path, last_lsn);
    file_op_list_free(&out.kept);
    return out;
}

static void expect_mtrs(const char *path, uint64_t last_lsn, uint64_t count)
{
    struct outcome out = scan(path, last_lsn);
    cr_assert(out.ok, "%s", out.err.text);
    cr_expect_eq(out.summary.mtr_count, count);
    cr_expect_eq(out.summary.end_lsn, last_lsn);
}

static void expect_failure(const char *path, uint64_t last_lsn, enum code code)
{
    struct outcome out = scan(path, last_lsn);
    cr_assert_not(out.ok);
    cr_expect_eq(out.err.code, code, "%s", out.err.text);
}

Test(log_mysql8, drops_the_mtr_that_the_checkpoint_is_in)
{
    struct server_log *log = server_log_new();
    add_write(log, 10);
    uint64_t start = add_write(log, 10);
    uint64_t middle = add_write(log, 2000);
    uint64_t end = add_write(log, 10);
    expect_mtrs(copy_log(log, start), end, 2);
    expect_mtrs(copy_log(log, start + 1), end, 1);
    expect_mtrs(copy_log(log, start + BLOCK_SIZE), end, 1);
    expect_mtrs(copy_log(log, start + BLOCK_SIZE), middle, 0);
    expect_mtrs(copy_log(log, end), end, 0);
    free(log);
}

Test(log_mysql8, stops_exactly_at_last_lsn_in_any_segment)
{
    struct server_log *log = server_log_new();
    uint64_t start = lsn_now(log), ends[550];
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        ends[i] = add_write(log, 1000);
    add_mtr(log, "83 09 04", 0); /* nonsense past the end is no fault */
    const char *path = copy_log(log, start);
    static const size_t counts[] = {1, 252, 253, 254, 400, 550};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        expect_mtrs(path, ends[counts[i] - 1], counts[i]);
    expect_failure(path, ends[300] - 1, CODE_REDO_DAMAGED);
    disk_cut(path, disk_size(path) / 2);
    expect_failure(path, ends[500], CODE_REDO_CUT);
    free(log);
}

Test(log_mysql8, needs_no_block_after_one_that_the_last_mtr_fills)
{
    struct server_log *log = server_log_new();
    uint64_t start = lsn_now(log), end = add_write(log, PAYLOAD - 7);
    const char *path = copy_log(log, start);
    expect_mtrs(path, end, 1);
    disk_cut(path, BLOCKS_START + BLOCK_SIZE);
    expect_mtrs(path, end, 1);
    free(log);
}

Test(log_mysql8, refuses_damage_before_the_first_mtr_and_a_log_that_was_disabled)
{
    struct server_log *log = server_log_new();
    uint64_t start = lsn_now(log);
    add_write(log, 2000);
    uint64_t end = add_write(log, 10);
    const char *path = copy_log(log, start + BLOCK_SIZE);
    disk_flip(path, BLOCKS_START + BLOCK_SIZE + 100);
    expect_failure(path, end, CODE_REDO_DAMAGED);

    disk_write_at(copy_log(log, start), HEADER_FLAGS, "\0\0\0\10", 4); /* the file was full */
    expect_mtrs(path, end, 2);
    disk_write_at(path, HEADER_FLAGS, "\0\0\0\1", 4);
    expect_failure(path, end, CODE_REDO_FORMAT);
    free(log);
}

Test(log_mysql8, keeps_the_highest_counter_of_the_highest_version)
{
    struct server_log *log = server_log_new();
    uint64_t start = lsn_now(log);
    add_mtr(log, "3e 07 00 02 70  3e 08 00 02 05  3e 08 00 02 04  1f", 0);
    for (int i = 0; i < 30; i++)
        add_write(log, 10000);
    uint64_t end = add_mtr(log, "3e 07 01 02 10  3e 07 00 02 71  1f", 0);
    add_mtr(log, "be 08 00 02 06", 0);

    struct outcome out = scan_keeping(copy_log(log, start), end);
    cr_assert(out.ok, "%s", out.err.text);
    struct log_notes counters = out.summary.notes[NOTE_COUNTER];
    cr_assert_eq(counters.count, 2);
    cr_expect(counters.items[0].table == 7 && counters.items[0].value == 0x10);
    cr_expect(counters.items[1].table == 8 && counters.items[1].value == 5);
    file_op_list_free(&out.kept);
    free(log);
}
