/* Log headers. Whole logs are tested in index_test.c. */
#include <criterion/criterion.h>

#include "helpers/scratch.h"
#include "redo/container/log.h"
#include "support/bytes.h"
#include "support/crc.h"

TestSuite(log_header, .fini = scratch_remove);

struct outcome {
    bool ok;
    struct log_header header;
    struct error err;
};

static struct outcome read_header(const uint8_t *bytes, size_t size)
{
    struct outcome out = {0};
    struct source source;
    disk_write(scratch_path("log"), bytes, size);
    cr_assert(source_open_file(&source, fs_system(), scratch_path("log"), FILE_READ, &out.err));
    out.ok = log_read_header(&source, &out.header, &out.err);
    source_close(&source);
    return out;
}

static void expect_failure(const uint8_t *bytes, size_t size, enum code code, const char *text)
{
    struct outcome out = read_header(bytes, size);
    cr_assert_not(out.ok, "expected: %s", text);
    cr_expect_eq(out.err.code, code);
    cr_expect_str_eq(out.err.text, text);
}

static void seal(uint8_t *bytes, size_t size)
{
    put_be32(bytes + size - 4, crc32c(0, bytes, size - 4));
}

static void put_header(uint8_t *log, uint32_t code, const char *creator)
{
    put_be32(log, code);
    memset(log + 16, 0, 32);
    memcpy(log + 16, creator, strlen(creator));
    seal(log, 512);
}

static void put_block_slot(uint8_t *slot, uint64_t number, uint64_t lsn)
{
    put_be64(slot, number);
    put_be64(slot + 8, lsn);
    seal(slot, 512);
}

Test(log_header, a_prepared_log_has_the_layout_that_servers_expect)
{
    uint8_t log[LOG_PREPARED_SIZE];
    log_make_prepared(log, "Backup 10.11.18", 0x1234566);
    cr_expect_arr_eq(log,
                     "Phys\0\0\0\0\0\0\0\0\x01\x23\x45\x56"
                     "Backup 10.11.18",
                     32);
    cr_expect_eq(get_be64(log + 4104), 0x1234556);
    cr_expect_arr_eq(log + 12288, "\xfa\0\0\0\0\0\0\x01\x23\x45\x56\x01", 12);
    cr_expect_eq(get_be32(log + 12300), crc32c(0, log + 12288, 11));

    struct outcome out = read_header(log, sizeof log);
    cr_assert(out.ok, "%s", out.err.text);
    cr_expect(!out.header.format.in_blocks && out.header.format.carries_start_lsn);
    cr_expect(out.header.from_backup && out.header.only_checkpoint && !out.header.encrypted);
    cr_expect_str_eq(out.header.creator, "Backup 10.11.18");
    cr_expect_eq(out.header.checkpoint_lsn, 0x1234556);
    cr_expect_eq(out.header.size_lsn, 0x1234566);

    log[12290] ^= 1;
    cr_expect_not(read_header(log, sizeof log).header.only_checkpoint);
}

Test(log_header, a_servers_own_log_gives_its_newer_checkpoint)
{
    uint8_t log[LOG_PREPARED_SIZE];
    log_make_prepared(log, "MariaDB 10.11.18", 20016);
    put_be64(log + 8192, 900000);
    seal(log + 8192, 64);
    struct outcome out = read_header(log, sizeof log);
    cr_assert(out.ok, "%s", out.err.text);
    cr_expect_not(out.header.from_backup);
    cr_expect_eq(out.header.checkpoint_lsn, 900000);

    log[8200] ^= 1;
    cr_expect_eq(read_header(log, sizeof log).header.checkpoint_lsn, 20000);
}

Test(log_header, tells_the_block_formats_apart)
{
    static const struct {
        uint32_t code;
        const struct record_format *(*records)(void);
        const char *description;
    } cases[] = {
        {0, NULL, "MySQL 5.6, MariaDB 10.1 or older"},
        {1, records_legacy, "MySQL 5.7 or MariaDB 10.2"},
        {4, records_mysql8, "MySQL 8.0"},
        {6, records_mysql8, "MySQL 8.0.30 or later"},
        {104, records_legacy, "MariaDB 10.4"},
        {0x80000067, records_legacy, "MariaDB 10.2 or 10.3, encrypted"},
        {0x50485953, records_physical, "MariaDB 10.5 to 10.7"},
        {0xD0485953, records_physical, "MariaDB 10.5 to 10.7, encrypted"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint8_t log[3072] = {0};
        put_header(log, cases[i].code, "Backup 10");
        put_block_slot(log + (i % 2 ? 512 : 1536), 7, 10300);
        struct outcome out = read_header(log, sizeof log);
        cr_assert(out.ok, "%s", out.err.text);
        cr_expect_eq(out.header.state, cases[i].records ? LOG_READABLE : LOG_FOREIGN);
        cr_expect(out.header.format.records == cases[i].records);
        cr_expect_str_eq(out.header.description, cases[i].description);
        cr_expect_eq(out.header.encrypted, cases[i].code >> 31);
        if (cases[i].records) {
            cr_expect(out.header.format.in_blocks);
            cr_expect_eq(out.header.checkpoint_lsn, 10300);
            cr_expect_eq(out.header.size_lsn, 10240 + 1024);
        }
    }
}

Test(log_header, the_lsn_decides_between_checkpoints_without_numbers)
{
    for (unsigned newer = 0; newer < 2; newer++) {
        uint8_t log[2560] = {0};
        put_header(log, 6, "MySQL 8.4.2");
        put_block_slot(log + 512, 0, newer ? 10300 : 20500);
        put_block_slot(log + 1536, 0, newer ? 20500 : 10300);
        cr_expect_eq(read_header(log, sizeof log).header.checkpoint_lsn, 20500);
    }
}

Test(log_header, xtrabackup_has_a_stale_checksum_and_two_checkpoints)
{
    uint8_t log[2560] = {0};
    put_header(log, 1, "MySQL 5.7.20");
    memcpy(log + 16, "xtrabkup 170101", 15);
    put_block_slot(log + 512, 8, 20500);
    put_block_slot(log + 1536, 7, 10300);
    struct outcome out = read_header(log, sizeof log);
    cr_assert(out.ok, "%s", out.err.text);
    cr_expect(out.header.from_backup);
    cr_expect_eq(out.header.checkpoint_lsn, 20500);

    memcpy(log + 16, "    ", 4);
    cr_expect_eq(read_header(log, sizeof log).header.state, LOG_SPENT);
}

Test(log_header, zeros_are_spent_only_as_a_prepare_leaves_them)
{
    static const uint8_t zeros[4096];
    for (size_t size = 0; size <= 2048; size += 2048) {
        struct outcome out = read_header(zeros, size);
        cr_expect(out.ok && out.header.state == LOG_SPENT);
    }
    expect_failure(zeros, sizeof zeros, CODE_REDO_DAMAGED, "has only zeros for a header");
}

Test(log_header, names_what_is_wrong)
{
    uint8_t log[LOG_PREPARED_SIZE];
    log_make_prepared(log, "Backup 10.11.18", 20016);
    expect_failure(log, 3, CODE_REDO_CUT, "ends inside its header, after 3 bytes");
    expect_failure(log, 12287, CODE_REDO_CUT, "ends inside its header, after 12287 bytes");

    put_be64(log + 4096, UINT64_MAX);
    expect_failure(log, sizeof log, CODE_REDO_DAMAGED, "has no checkpoint with a good checksum");
    seal(log + 4096, 64);
    expect_failure(log, sizeof log, CODE_REDO_DAMAGED,
                   "has its checkpoint at the impossible LSN 18446744073709551615");
    log[100] = 1;
    expect_failure(log, sizeof log, CODE_REDO_DAMAGED, "has a header that fails its checksum");
    put_header(log, 0xABCD, "Other\x1b");
    expect_failure(log, sizeof log, CODE_REDO_FORMAT,
                   "has the unknown format code 0x0000ABCD, and the creator \"Other?\"");
}
