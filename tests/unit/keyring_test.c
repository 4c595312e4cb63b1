#include <criterion/criterion.h>
#include <openssl/evp.h>

#include "crypto/keyring.h"
#include "innodb/page/codec.h"
#include "support/bytes.h"
#include "support/crc.h"

#define UUID "00000000-1111-2222-3333-444444444444"
#define NAME "INNODBKey-" UUID "-2"
#define MASTER "0123456789abcdef0123456789abcdef"
#define HALF_HEX "30313233343536373839616263646566"
#define COMPONENT "{\"elements\":[{\"data_id\":\"" NAME "\",\"data\":\"" HALF_HEX HALF_HEX "\"}]}"

enum { SPACE = 7, SECRET_SIZE = 64, SIZE = PAGE_SIZE_DEFAULT };

static uint8_t secret[SECRET_SIZE];
static uint8_t info[KEY_INFO_SIZE];
static struct key_source keys;
static struct error err;

static void wrap(const void *key, uint8_t *out)
{
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int done;
    cr_assert(EVP_EncryptInit_ex(context, EVP_aes_256_ecb(), NULL, key, NULL) &&
              EVP_EncryptUpdate(context, out, &done, secret, SECRET_SIZE));
    EVP_CIPHER_CTX_free(context);
}

static void set_up(void)
{
    for (size_t i = 0; i < SECRET_SIZE; i++)
        secret[i] = (uint8_t)(i * 3);
    memcpy(info, "lCC\0\0\0\2" UUID, 43);
    wrap(MASTER, info + 43);
    put_be32(info + 107, crc32c(0, secret, SECRET_SIZE));
}

static void tear_down(void)
{
    keyring_free(keys.keyring);
}

TestSuite(keyring, .init = set_up, .fini = tear_down);

static bool add_text(const char *text)
{
    return keyring_add_file(&keys.keyring, (const uint8_t *)text, strlen(text), &err);
}

Test(keyring, reads_the_components_file)
{
    cr_expect_not(key_info_opens(&keys, SPACE, info));
    cr_assert(add_text(COMPONENT));
    cr_expect(key_info_opens(&keys, SPACE, info));
    info[50] ^= 1;
    cr_expect_not(key_info_opens(&keys, SPACE, info));
}

Test(keyring, reads_the_key_info_of_mysql_5_7)
{
    for (size_t gap = 0; gap <= 4; gap += 4) {
        uint8_t stored[STORED_KEY_INFO_MAX] = "lCB\0\0\0\2";
        uint8_t found[KEY_INFO_SIZE];
        memcpy(stored + 7 + gap, info + 7, KEY_INFO_SIZE - 7);
        cr_assert(key_info_read(stored, found));
        cr_expect_arr_eq(found, info, KEY_INFO_SIZE);
        stored[2] = 'A';
        cr_expect_not(key_info_read(stored, found));
    }
}

Test(keyring, never_quotes_a_damaged_file)
{
    cr_assert_not(add_text("{\"elements\":[" HALF_HEX "x"));
    cr_expect_eq(err.code, CODE_KEY_FILE);
    cr_expect_null(strstr(err.text, "3031"));
}

Test(keyring, reads_the_plugins_file_and_bounds_its_sizes)
{
    enum { ENTRY = 24, STRINGS = ENTRY + 40, ENTRY_SIZE = 128, NAME_SIZE = sizeof NAME - 1 };
    uint8_t file[ENTRY + ENTRY_SIZE + 3 + 32] = "Keyring file version:2.0";
    const uint64_t sizes[] = {ENTRY_SIZE, NAME_SIZE, 3, 0, 32};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        put_le64(file + ENTRY + 8 * i, sizes[i]);
    memcpy(file + STRINGS, NAME "AES", NAME_SIZE + 3);
    for (size_t i = 0; i < 32; i++)
        file[STRINGS + NAME_SIZE + 3 + i] = MASTER[i] ^ "*305=Ljt0*!@$Hnm(*-9-w;:"[i % 24];
    memcpy(file + ENTRY + ENTRY_SIZE, "EOF", 3);
    cr_assert(keyring_add_file(&keys.keyring, file, sizeof file, &err));
    cr_expect(key_info_opens(&keys, SPACE, info));

    for (size_t size = 0; size < sizeof file; size++)
        cr_expect_not(keyring_add_file(&keys.keyring, file, size, &err));
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        put_le64(file + ENTRY + 8 * i, UINT64_MAX);
        cr_expect_not(keyring_add_file(&keys.keyring, file, sizeof file, &err));
        put_le64(file + ENTRY + 8 * i, sizes[i]);
    }
}

Test(keyring, opens_a_backups_keys_with_the_transition_key)
{
    uint8_t file[154 + 72] = "KEYSV01salt";
    uint8_t key[32];
    cr_assert(PKCS5_PBKDF2_HMAC("right", -1, file + 7, 64, 32768, EVP_sha256(), sizeof key, key));
    put_le32(file + 154, SPACE);
    wrap(key, file + 158);
    put_le32(file + 222, crc32c(0, secret, SECRET_SIZE));

    cr_expect_not(keyring_add_backup_keys(&keys.keyring, file, sizeof file, "wrong", &err));
    cr_expect_eq(err.code, CODE_KEY_WRONG);
    cr_expect_not(key_info_opens(&keys, SPACE, info));
    cr_assert(keyring_add_backup_keys(&keys.keyring, file, sizeof file, "right", &err));
    cr_expect(key_info_opens(&keys, SPACE, info));
    cr_expect_not(key_info_opens(&keys, SPACE + 1, info));
}

static struct space_format encrypted_format(uint8_t alter_state)
{
    static uint8_t page0[SIZE];
    struct space_format format = {.id = SPACE,
                                  .flags = 0x6021,
                                  .logical_size = SIZE,
                                  .physical_size = SIZE,
                                  .dialect = DIALECT_MYSQL};
    memcpy(page0 + space_descriptors_end(&format), info, sizeof info);
    page0[space_descriptors_end(&format) + 123] = alter_state;
    space_format_read_crypt(&format, page0);
    return format;
}

Test(keyring, seals_a_page_so_that_only_the_key_reads_it)
{
    static uint8_t page[SIZE];
    struct space_format format = encrypted_format(0);
    struct page_codec *codec = page_codec_new(&keys);
    struct page_codec *keyless = page_codec_new(NULL);
    struct page_result result;
    put_be32(page + PAGE_AT_NUMBER, 4);
    put_be32(page + PAGE_AT_SPACE, SPACE);
    memcpy(page + 200, "canary", 6);
    cr_assert(add_text(COMPONENT));
    put_be16(page + PAGE_AT_TYPE, PAGE_TYPE_DESCRIPTORS);
    cr_expect_not(page_seal(keyless, &format, 4, page, &err));
    cr_assert(page_seal(codec, &format, 4, page, &err));
    cr_expect_null(memmem(page, SIZE, "canary", 6));
    cr_assert(page_decode(keyless, &format, 4, page, &result, &err));
    cr_expect_eq(result.state, PAGE_LOCKED);
    cr_assert(page_decode(codec, &format, 4, page, &result, &err));
    cr_assert_eq(result.state, PAGE_SOUND);
    cr_expect_arr_eq(result.plain + 200, "canary", 6);
    page[9000] ^= 1;
    cr_assert(page_decode(codec, &format, 4, page, &result, &err));
    cr_expect_eq(result.state, PAGE_DAMAGED);
    page_codec_free(codec);
    page_codec_free(keyless);
}

Test(keyring, leaves_a_space_alone_whose_encryption_changes)
{
    cr_assert(add_text(COMPONENT));
    struct space_format format = encrypted_format(2);
    cr_expect(format.encrypts && !space_has_key(&format, &keys));

    format = encrypted_format(0);
    wrap("an earlier master key, 32 bytes.", info + 43);
    space_format_check_earlier_key(&format, info);
    cr_expect(space_has_key(&format, &keys));
    info[107] ^= 1;
    space_format_check_earlier_key(&format, info);
    cr_expect(format.encrypts && !space_has_key(&format, &keys));
}
