#include <criterion/criterion.h>

#include "innodb/page/checksum.h"
#include "innodb/page/format.h"

static uint8_t page[PAGE_SIZE_MAX];

static struct space_format format_of(uint32_t flags, enum dialect dialect)
{
    struct space_format format;
    put_be32(page + FSP_AT_FLAGS, flags);
    cr_assert(space_format_parse(page, dialect, 0, &format), "flags %x", flags);
    return format;
}

Test(page_checksum, matches_the_known_sums)
{
    for (size_t i = 0; i < sizeof page; i++)
        page[i] = (uint8_t)i;
    cr_expect_eq(checksum_full(page, 16384), 0xb064c5a5);
    cr_expect_eq(checksum_crc32(page, 16384, false), 0xead85383);
    cr_expect_eq(checksum_innodb(page, 16384, false), 0x24382ab4);
    cr_expect_eq(checksum_innodb_trailer(page), 0x0ac0e55d);
    cr_expect_eq(checksum_crc32(page, 1024, true), 0xe422096f);
    cr_expect_eq(checksum_innodb(page, 1024, true), 0xc73dfc81);

    uint32_t big_endian = checksum_crc32_big_endian(page, 16384, false);
    for (size_t at = 8; at < 16384; at += 8)
        if (at != 24 && at != 32) /* the sum covers only part of these two words */
            put_le64(page + at, get_be64(page + at));
    cr_expect_eq(checksum_crc32(page, 16384, false), big_endian);
}

Test(page_format, reads_the_flags)
{
    static const struct {
        uint32_t flags, server_size, logical, physical;
        bool full_crc32, zip, page_compressed;
    } cases[] = {
        {0x15, 0, 16384, 16384, true, false, false},
        {0x13, 4096, 4096, 4096, true, false, false},
        {0x55, 0, 16384, 16384, true, false, true},
        {0x0, 0, 16384, 16384, false, false, false},
        {0x421, 16384, 16384, 16384, false, false, false},
        {0x27, 0, 16384, 4096, false, true, false},
        {0x2b, 0, 16384, 16384, false, true, false},
        {0x1e1, 0, 65536, 65536, false, false, false},
        {0x10021, 0, 16384, 16384, false, false, true},
        /* MariaDB 10.1.0 to 10.1.20. The last could also mean a page size of 4K. */
        {0x361, 0, 16384, 16384, false, false, true},
        {0xe021, 0, 65536, 65536, false, false, false},
        {0xe1, 16384, 16384, 16384, false, false, true},
    };
    put_be32(page + FSP_AT_SPACE, 9);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct space_format format;
        put_be32(page + FSP_AT_FLAGS, cases[i].flags);
        cr_assert(space_format_parse(page, DIALECT_MARIADB, cases[i].server_size, &format));
        cr_expect(format.id == 9 && format.logical_size == cases[i].logical &&
                      format.physical_size == cases[i].physical &&
                      format.full_crc32 == cases[i].full_crc32 && format.zip == cases[i].zip &&
                      format.page_compressed == cases[i].page_compressed,
                  "flags %x", cases[i].flags);
    }
    cr_expect(format_of(0x4800, DIALECT_MYSQL).shared);
    cr_expect_eq(format_of(0x6021, DIALECT_MYSQL).crypt, CRYPT_KEYRING);
}

Test(page_format, refuses_invalid_flags)
{
    static const uint32_t invalid[] = {0x12, 0x18, 0xf5, 0x115,  0x20,    0x07,
                                       0x2d, 0x61, 0x13, 0x4021, 0x40021, UINT32_MAX};
    struct space_format format;
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        put_be32(page + FSP_AT_FLAGS, invalid[i]);
        cr_expect_not(space_format_parse(page, DIALECT_MARIADB, 16384, &format), "%x", invalid[i]);
    }
    put_be32(page + FSP_AT_FLAGS, 0x15);
    cr_expect_not(space_format_parse(page, DIALECT_MYSQL, 0, &format));
}

Test(page_format, finds_crypt_data_for_every_page_size)
{
    static const uint32_t cases[][2] = {{0x13, 1596},  {0x14, 3772}, {0x15, 10428}, {0x16, 20668},
                                        {0x17, 41148}, {0x23, 828},  {0xe3, 540},   {0x29, 5308}};
    static const uint8_t data[33] = "\x73\x0e\x0c\x52\x45\x74\1\20sixteen byte salt";
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        memset(page, 0, sizeof page);
        struct space_format format = format_of(cases[i][0], DIALECT_MARIADB);
        space_format_read_crypt(&format, page);
        cr_expect(format.crypt == CRYPT_NONE && !format.encrypts);

        uint8_t *crypt = memcpy(page + cases[i][1], data, sizeof data);
        put_be32(crypt + 28, 77);
        space_format_read_crypt(&format, page);
        cr_expect(format.crypt == CRYPT_MARIADB && format.encrypts && format.key_id == 77);
        cr_expect_arr_eq(format.salt, "sixteen byte sal", KEY_SEED_SIZE);

        crypt[32] = 2; /* ENCRYPTED=NO */
        space_format_read_crypt(&format, page);
        cr_expect(format.crypt == CRYPT_MARIADB && !format.encrypts);
    }
}

Test(page_format, knows_the_keyrings_of_mysql_and_percona)
{
    static const char *const magics[] = {"lCA", "lCB", "lCC", "PSA", "PSB", "PSC"};
    struct space_format format = format_of(0x21, DIALECT_MYSQL);
    for (size_t i = 0; i < COUNT_OF(magics); i++) {
        memcpy(page + 10390, magics[i], 3);
        space_format_read_crypt(&format, page);
        cr_expect(format.crypt == CRYPT_KEYRING && format.encrypts, "%s", magics[i]);
        cr_expect_eq(space_format_guess_dialect(page, sizeof page), DIALECT_MYSQL);
    }
}

Test(page_format, guesses_the_dialect)
{
    static const uint32_t cases[][3] = {
        {0x15, PAGE_NONE, DIALECT_MARIADB}, {0x10021, 0, DIALECT_MARIADB},
        {0x21, 0, DIALECT_MARIADB},         {0x6021, 0, DIALECT_MARIADB},
        {0x6021, 80033, DIALECT_MYSQL},     {0x0, 80402, DIALECT_MYSQL},
        {0x2021, 0, DIALECT_MYSQL},         {0x800, 0, DIALECT_MYSQL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_be32(page + FSP_AT_FLAGS, cases[i][0]);
        put_be32(page + PAGE_AT_PREVIOUS, cases[i][1]);
        cr_expect_eq(space_format_guess_dialect(page, PAGE_SIZE_MIN), cases[i][2], "case %zu", i);
    }
}

Test(page_format, reads_extent_descriptors)
{
    struct space_format format = format_of(0x13, DIALECT_MARIADB);
    uint32_t number = 4096 + 2 * 256 + 6;
    page[150 + 2 * 88 + 24 + 1] = 0x10;
    cr_expect_eq(space_extent_pages(&format), 256);
    cr_expect_eq(space_descriptor_page(&format, number), 4096);
    cr_expect_not(space_descriptor_in_use(&format, page, number));
    cr_expect(space_descriptor_in_use(&format, page, number - 1));
    cr_expect(space_descriptor_in_use(&format, page, number + 1));
}

Test(page_format, counts_the_pages_of_a_segment)
{
    struct space_format format = format_of(0x15, DIALECT_MARIADB);
    uint8_t *inode = page + 50 + 192;
    put_be64(inode, 2);
    put_be32(inode + 8, 10);
    put_be32(inode + 44, 3);
    put_be32(inode + 60, 0x05D669D2);
    memset(inode + 64, 0xFF, 128);
    put_be32(inode + 64 + 124, 4);

    struct segment_inode segment;
    cr_assert(space_read_inode(&format, page, 50 + 192, &segment));
    cr_expect_eq(segment.used_pages, 10 + 3 * 64 + 1);
    cr_expect_eq(segment.fragment_count, 32);
    cr_expect_not(space_read_inode(&format, page, 50, &segment));
    cr_expect_not(space_read_inode(&format, page, 50 + 192 * 85, &segment));
    cr_expect_not(space_read_inode(&format, page, UINT32_MAX, &segment));
}
