#include <criterion/criterion.h>

#include "crypto/key_file.h"
#include "innodb/page/codec.h"
#include "innodb/page/stored_form.h"

enum { SPACE = 5, NUMBER = 3, KEY_ID = 7, FLIPS = 200 };
enum { FULL = 0x15, OLD = 0x21, ZIP = 0x27, FULL_ZLIB = 0x35, OLD_COMPRESSED = 0x10021 };

#define KEY "000102030405060708090a0b0c0d0e0f"
#define OTHER_KEY "100102030405060708090a0b0c0d0e0f"

/* Each page size and layout, and each compression algorithm. */
static const uint32_t layouts[] = {
    0x13,  0x14, FULL, 0x16, 0x17, 0xe1, 0x121,          OLD,     0x1a1,
    0x1e1, 0x23, 0x25, ZIP,  0x29, 0x2b, 0xe3,           0x33,    FULL_ZLIB,
    0x55,  0x75, 0x95, 0xb5, 0xd5, 0x57, OLD_COMPRESSED, 0x101e1,
};

static struct key_source keys;
static struct page_codec *codec;
static struct space_format format;
static uint8_t plain[PAGE_SIZE_MAX];
static uint8_t stored[PAGE_SIZE_MAX];

static void release(void)
{
    page_codec_free(codec);
    key_file_free(keys.file);
    codec = NULL;
    keys = (struct key_source){0};
}

/* `text` may be NULL. */
static void use_keys(const char *text)
{
    struct error err;
    release();
    cr_assert(!text || key_file_parse((const uint8_t *)text, strlen(text), NULL, &keys.file, &err));
    codec = page_codec_new(&keys);
    cr_assert_not_null(codec);
}

static void set_up(void)
{
    use_keys("7;" KEY);
}

TestSuite(page_codec, .init = set_up, .fini = release);

/* Sets `format`, and makes `plain` an index page whose first quarter is noise. */
static void make_page(uint32_t flags, bool encrypted)
{
    uint8_t page0[PAGE_SIZE_MIN] = {0};
    put_be32(page0 + FSP_AT_SPACE, SPACE);
    put_be32(page0 + FSP_AT_FLAGS, flags);
    cr_assert(space_format_parse(page0, DIALECT_MARIADB, 0, &format), "flags %x", flags);
    format.crypt = encrypted ? CRYPT_MARIADB : CRYPT_NONE;
    format.encrypts = encrypted;
    format.key_id = KEY_ID;
    put_be32(format.salt, flags);

    memset(plain, 0, sizeof plain);
    for (uint32_t i = PAGE_AT_BODY; i < format.physical_size / 4; i++)
        plain[i] = (uint8_t)mix_u64(i);
    put_be32(plain + PAGE_AT_NUMBER, NUMBER);
    put_be64(plain + PAGE_AT_LSN, 0x123456789);
    put_be16(plain + PAGE_AT_TYPE, PAGE_TYPE_BTREE);
    put_be32(plain + PAGE_AT_SPACE, SPACE);
    memcpy(plain + 99, "infimum", 8);
}

static void seal(void)
{
    struct error err;
    memcpy(stored, plain, sizeof stored);
    cr_assert(page_seal(codec, &format, page_number(plain), stored, &err), "%s", err.text);
}

static struct page_result decode_as(uint32_t number)
{
    struct page_result result;
    struct error err;
    cr_assert(page_decode(codec, &format, number, stored, &result, &err), "%s", err.text);
    return result;
}

static struct page_result expect_state(enum page_state state)
{
    struct page_result result = decode_as(page_number(plain));
    cr_assert_eq(result.state, state, "flags %x, encrypted %d: state %d, not %d: %s", format.flags,
                 format.encrypts, result.state, state, result.why);
    return result;
}

static bool has_plain_content(const uint8_t *page)
{
    size_t size = format.physical_size - PAGE_AT_NUMBER - (format.zip ? 0 : PAGE_TRAILER_SIZE);
    return memcmp(page + PAGE_AT_NUMBER, plain + PAGE_AT_NUMBER, size) == 0;
}

/* Runs `check` on a sealed page of each layout: clear, then with each cipher mode. */
static void for_each_layout(void (*check)(void))
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        for (unsigned variant = 0; variant < 3; variant++) {
            set_up();
            keys.mode = variant == 2 ? CIPHER_CTR : CIPHER_CBC;
            make_page(layouts[i], variant > 0);
            seal();
            check();
        }
    }
}

static void check_round_trip(void)
{
    uint32_t size = page_stored_size(&format, stored);
    bool shrinks = format.page_compressed && compression_is_built_in(space_compression(&format));
    cr_expect(shrinks ? size < format.physical_size / 2 : size == format.physical_size);
    cr_expect(all_zero(stored + size, format.physical_size - size));
    if (format.encrypts)
        cr_expect_null(memmem(stored, size, "infimum", 7));

    memset(stored + size, 0xAA, format.physical_size - size);
    struct page_result result = expect_state(PAGE_SOUND);
    cr_expect(has_plain_content(result.plain), "flags %x", format.flags);
    cr_expect(result.encrypted == format.encrypts && !result.unverified);
    cr_expect_eq(result.plain == stored, !shrinks && !format.encrypts);
}

Test(page_codec, decodes_what_it_sealed)
{
    for_each_layout(check_round_trip);
}

static bool is_covered(uint32_t at)
{
    if (format.full_crc32)
        return true;
    if (format.zip && at >= PAGE_AT_LSN && at < PAGE_AT_TYPE)
        return false;
    return at < PAGE_AT_FLUSH_LSN || at >= PAGE_AT_SPACE;
}

static void check_flips(void)
{
    uint32_t size = page_stored_size(&format, stored);
    for (uint32_t i = 0; i < FLIPS; i++) {
        uint64_t dice = mix_u64(format.flags + i);
        uint32_t at = i < 64 ? (size - 16 + i) % size : (uint32_t)(dice >> 3) % size;
        if (!is_covered(at))
            continue;
        struct page_result result;
        struct error err;
        stored[at] ^= 1 << dice % 8;
        if (!page_decode(codec, &format, NUMBER, stored, &result, &err))
            cr_assert_eq(err.code, CODE_LIBRARY_MISSING); /* it hit the number of the algorithm */
        else if (result.state == PAGE_SOUND)              /* it hit a spare bit of a zlib stream */
            cr_assert(format.page_compressed && !format.full_crc32 &&
                      has_plain_content(result.plain));
        else if (format.full_crc32 || (at >= OLD_ENCRYPTED_AT_PAYLOAD && !format.zip))
            cr_assert_eq(result.state, PAGE_DAMAGED, "flags %x, byte %u", format.flags, at);
        stored[at] ^= 1 << dice % 8;
    }
}

Test(page_codec, notices_a_flipped_bit)
{
    for_each_layout(check_flips);
}

static void check_keys(void)
{
    if (!format.encrypts)
        return;
    keys.mode = other_cipher_mode(keys.mode);
    expect_state(PAGE_UNDECIPHERABLE);
    use_keys("7;" OTHER_KEY);
    expect_state(PAGE_UNDECIPHERABLE);
    use_keys("1;" KEY);
    cr_expect_not(expect_state(PAGE_LOCKED).unverified);
    use_keys(NULL);
    cr_expect(expect_state(PAGE_LOCKED).encrypted);

    struct error err;
    cr_assert_not(page_seal(codec, &format, NUMBER, plain, &err));
    cr_expect_eq(err.code, CODE_KEY_MISSING);
}

Test(page_codec, tells_a_wrong_or_absent_key_from_damage)
{
    for_each_layout(check_keys);
}

static void check_misfiled(void)
{
    cr_expect_str_eq(decode_as(NUMBER + 1).why, "expected page number 4, found 3");
    cr_expect_eq(decode_as(NUMBER + 1).state, PAGE_MISFILED);
    format.id++;
    /* The full_crc32 layout encrypts the space id, with an IV that depends on it. */
    expect_state(format.full_crc32 && format.encrypts ? PAGE_UNDECIPHERABLE : PAGE_MISFILED);
    stored[200] ^= 1;
    cr_expect_eq(decode_as(NUMBER + 1).state, PAGE_DAMAGED);
}

Test(page_codec, calls_only_an_intact_page_misfiled)
{
    for_each_layout(check_misfiled);
}

static void check_noise_stays_whole(void)
{
    for (uint32_t i = PAGE_AT_BODY; i < format.physical_size; i++)
        plain[i] = (uint8_t)mix_u64(i);
    seal();
    cr_expect_eq(page_type(stored), PAGE_TYPE_BTREE);
    cr_expect(has_plain_content(expect_state(PAGE_SOUND).plain));
}

Test(page_codec, does_not_compress_a_page_that_does_not_shrink)
{
    for_each_layout(check_noise_stays_whole);
}

static void check_exempt_pages(void)
{
    static const uint32_t cases[][3] = {{SPACE, 0, PAGE_TYPE_HEADER},
                                        {SPACE, 65536, PAGE_TYPE_DESCRIPTORS},
                                        {SPACE_SYSTEM, PAGE_TRX_SYS, PAGE_TYPE_TRX_SYS}};
    use_keys(NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        format.id = cases[i][0];
        put_be32(plain + PAGE_AT_SPACE, format.id);
        put_be32(plain + PAGE_AT_NUMBER, cases[i][1]);
        put_be16(plain + PAGE_AT_TYPE, cases[i][2]);
        seal();
        cr_expect(has_plain_content(stored));
        if (cases[i][1] == 0)
            page_stamp_flush_lsn(&format, stored, UINT64_MAX);
        expect_state(PAGE_SOUND);
    }
}

Test(page_codec, leaves_plain_the_pages_that_a_server_reads_without_a_key)
{
    for_each_layout(check_exempt_pages);
}

Test(page_codec, keeps_the_split_number_of_an_old_rtree_page)
{
    make_page(OLD, true);
    put_be16(plain + PAGE_AT_TYPE, PAGE_TYPE_RTREE);
    put_be64(plain + PAGE_AT_FLUSH_LSN, 42);
    seal();
    cr_expect(has_plain_content(stored));
    expect_state(PAGE_SOUND);
}

Test(page_codec, reads_any_key_version_and_writes_the_newest)
{
    make_page(FULL, true);
    seal();
    use_keys("7;1;" KEY "\n7;2;" OTHER_KEY);
    expect_state(PAGE_SOUND);
    seal();
    cr_expect_eq(get_be32(stored), 2);
    expect_state(PAGE_SOUND);
    format.salt[15] ^= 1; /* another tablespace must not get the key that was used last */
    expect_state(PAGE_UNDECIPHERABLE);
}

Test(page_codec, tells_an_empty_page_from_one_with_wiped_ends)
{
    make_page(OLD, false);
    cr_expect_eq(decode_as(0).state, PAGE_EMPTY);
    stored[5000] = 1;
    format.id = SPACE_SYSTEM;
    cr_expect_eq(decode_as(0).state, PAGE_DAMAGED);
}

static void put_old_sums(uint32_t header, uint32_t trailer)
{
    put_be32(stored, header);
    if (!format.zip)
        put_be32(stored + format.physical_size - PAGE_TRAILER_SIZE, trailer);
}

Test(page_codec, accepts_the_sums_of_older_servers)
{
    for (int zip = 0; zip < 2; zip++) {
        make_page(zip ? ZIP : OLD, false);
        seal();
        uint32_t sum = checksum_crc32_big_endian(stored, format.physical_size, zip);
        put_old_sums(sum, sum);
        cr_expect_not(expect_state(PAGE_SOUND).unverified);

        put_old_sums(CHECKSUM_NONE, CHECKSUM_NONE);
        cr_expect(expect_state(PAGE_SOUND).unverified);
        cr_expect_eq(decode_as(NUMBER + 1).state, PAGE_DAMAGED);

        sum = checksum_innodb(stored, format.physical_size, zip);
        put_old_sums(sum, get_be32(stored + PAGE_AT_LSN));
        cr_expect_not(expect_state(PAGE_SOUND).unverified);
        put_old_sums(sum, checksum_innodb_trailer(stored));
        cr_expect_not(expect_state(PAGE_SOUND).unverified);
        check_flips();
    }
}

Test(page_codec, accepts_a_clear_page_with_old_data_for_a_key_version)
{
    make_page(OLD, false);
    seal();
    put_be64(stored + PAGE_AT_FLUSH_LSN, 0x100000002);
    format.crypt = CRYPT_MARIADB;
    cr_expect_not(expect_state(PAGE_SOUND).encrypted);
}

Test(page_codec, notices_a_wrong_key_on_a_page_without_checksums)
{
    for (int zip = 0; zip < 2; zip++) {
        set_up();
        make_page(zip ? ZIP : OLD, true);
        put_be16(plain + INDEX_AT_LEVEL, 0);
        put_be16(plain + 94, 0x6881); /* a zlib header */
        seal();
        put_old_sums(CHECKSUM_NONE, CHECKSUM_NONE);
        cr_expect(expect_state(PAGE_SOUND).unverified);
        use_keys("7;" OTHER_KEY);
        expect_state(PAGE_UNDECIPHERABLE);
    }
}

Test(page_codec, decodes_each_algorithm_or_names_its_library)
{
    static uint8_t payload[COMPRESS_ROOM];
    for (unsigned algorithm = 1; algorithm <= COMPRESSION_LAST; algorithm++) {
        make_page(OLD, false);
        seal();
        size_t size = compression_pack(algorithm, stored, format.physical_size, payload);
        format.page_compressed = true;
        put_be32(stored, CHECKSUM_NONE);
        put_be16(stored + 24, 34354);
        put_be64(stored + 26, algorithm);
        put_be16(stored + 38, size);
        memcpy(stored + 40, payload, size);
        if (compression_is_built_in(algorithm)) {
            cr_expect(has_plain_content(expect_state(PAGE_SOUND).plain));
            put_be16(stored + 38, size / 2);
            expect_state(PAGE_DAMAGED);
            continue;
        }
        struct page_result result;
        struct error err;
        cr_assert_not(page_decode(codec, &format, NUMBER, stored, &result, &err));
        cr_expect_eq(err.code, CODE_LIBRARY_MISSING);
        cr_expect_not_null(strstr(err.text, "this build lacks lib"));
    }
}

Test(page_codec, decodes_the_transparent_compression_of_mysql)
{
    static uint8_t payload[COMPRESS_ROOM];
    for (unsigned algorithm = COMPRESSION_ZLIB; algorithm <= COMPRESSION_LZ4; algorithm++) {
        make_page(OLD, false);
        format.dialect = DIALECT_MYSQL;
        seal();
        size_t size = compression_pack(algorithm, stored + 38, 16384 - 38, payload);
        put_be16(stored + 24, 14);
        stored[26] = 2;
        stored[27] = (uint8_t)algorithm;
        put_be16(stored + 28, PAGE_TYPE_BTREE);
        put_be16(stored + 30, 16384 - 38);
        put_be16(stored + 32, size);
        memcpy(stored + 38, payload, 16384 - 38);
        cr_expect(has_plain_content(expect_state(PAGE_SOUND).plain));
        cr_expect_eq(page_stored_size(&format, stored), 38 + size);
        stored[500] ^= 1;
        expect_state(PAGE_DAMAGED);
    }
}

Test(page_codec, neither_vouches_for_nor_writes_a_page_without_its_keyring)
{
    make_page(OLD, false);
    format.dialect = DIALECT_MYSQL;
    seal();
    put_be16(stored + PAGE_AT_TYPE, 15);
    expect_state(PAGE_DAMAGED);
    format.crypt = CRYPT_KEYRING;
    format.encrypts = true;
    cr_expect(expect_state(PAGE_LOCKED).unverified);
    cr_expect_eq(decode_as(NUMBER + 1).state, PAGE_DAMAGED);

    struct error err;
    cr_assert_not(page_seal(codec, &format, NUMBER, plain, &err));
    cr_expect_eq(err.code, CODE_KEY_MISSING);
}
