#include <criterion/criterion.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "crypto/cipher.h"
#include "crypto/key_file.h"
#include "support/bytes.h"

#define KEY_128 "000102030405060708090a0b0c0d0e0f"
#define KEY_192 KEY_128 "1011121314151617"
#define KEY_256 KEY_192 "18191a1b1c1d1e1f"
#define SEED "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff"
#define DERIVED "9200cd8d239680cb5a69e65440326314" /* from KEY_256 and SEED */
#define IV "05000000030000008967452301000000"
#define FILE_SALT "\x01\x02\x03\x04\x05\x06\x07\x08"

struct bytes {
    uint8_t at[256];
    size_t size;
};

static struct bytes unhex(const char *hex)
{
    struct bytes bytes = {0};
    cr_assert(OPENSSL_hexstr2buf_ex(bytes.at, sizeof bytes.at, &bytes.size, hex, '\0'));
    return bytes;
}

static struct key_file *parse(const char *text)
{
    struct key_file *keys = NULL;
    struct error err;
    cr_assert(key_file_parse((const uint8_t *)text, strlen(text), NULL, &keys, &err), "%s: %s",
              text, err.text);
    return keys;
}

static bool derives(struct key_file *keys, uint32_t id, uint32_t version, const char *seed,
                    const char *expected)
{
    uint8_t key[DERIVED_KEY_SIZE];
    return key_derive(&(struct key_source){.file = keys}, id, version, unhex(seed).at, key) &&
           memcmp(key, unhex(expected).at, sizeof key) == 0;
}

Test(key_file, reads_every_spelling_of_a_line)
{
    static const char *const files[] = {
        "7;" KEY_256 "\n",
        "7;" KEY_256,
        "# keys\r\n\r\n7;" KEY_256 "\r\n",
        "\xEF\xBB\xBF"
        "7;" KEY_256 "\n",
        " \t007 ; " KEY_256 "  # the main key\n\n",
        "7;" KEY_192 "18191A1B1C1D1E1F;text\n",
        "7;" KEY_128 "\n1;" KEY_128 "\n7;" KEY_256 "\n",
        "7;1;" KEY_256 "\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct key_file *keys = parse(files[i]);
        cr_expect_eq(key_newest_version(&(struct key_source){.file = keys}, 7), 1, "file %zu", i);
        cr_expect(derives(keys, 7, 1, SEED, DERIVED), "file %zu", i);
        key_file_free(keys);
    }
}

/* The examples of FIPS 197, appendix C. */
Test(key_file, picks_the_cipher_by_the_length_of_the_key)
{
    const char *block = "00112233445566778899aabbccddeeff";
    struct key_file *keys = parse("1;" KEY_128 "\n2;" KEY_192 "\n4294967295;" KEY_256);
    cr_expect(derives(keys, 1, 1, block, "69c4e0d86a7b0430d8cdb78070b4c55a"));
    cr_expect(derives(keys, 2, 1, block, "dda97ca4864cdfe06eaf70a0ec0d7191"));
    cr_expect(derives(keys, UINT32_MAX, 1, block, "8ea2b7ca516745bfeafc49904b496089"));
    key_file_free(keys);
}

Test(key_file, keeps_versions_apart)
{
    struct key_file *keys = parse("1;3;" KEY_256 "\n1;1;" KEY_128 "\n");
    uint8_t key[DERIVED_KEY_SIZE];
    cr_expect_eq(key_newest_version(&(struct key_source){.file = keys}, 1), 3);
    cr_expect_eq(key_newest_version(&(struct key_source){.file = keys}, 2), 0);
    cr_expect_eq(key_newest_version(&(struct key_source){.file = NULL}, 1), 0);
    cr_expect(derives(keys, 1, 3, SEED, DERIVED));
    cr_expect_not(derives(keys, 1, 1, SEED, DERIVED));
    cr_expect_not(key_derive(&(struct key_source){.file = keys}, 1, 2, unhex(SEED).at, key));
    cr_expect_not(key_derive(&(struct key_source){.file = NULL}, 1, 1, unhex(SEED).at, key));
    key_file_free(keys);
}

Test(key_file, names_a_bad_line_without_quoting_it)
{
    const char *bad_id = "line 1: expected a key id from 1 to 4294967295, then ';'";
    const char *bad_key = "line 2: expected a key of 32, 48 or 64 hex digits";
    const char *const cases[][2] = {
        {"", "the key file holds no key"},
        {"# nothing\n", "the key file holds no key"},
        {KEY_256, bad_id},
        {"0;" KEY_256, bad_id},
        {"4294967296;" KEY_256, bad_id},
        {"18446744073709551617;" KEY_256, bad_id},
        {"\n1;" KEY_128 "0", bad_key},
        {"\n1;" KEY_256 "00", bad_key},
        {"\n1;0;" KEY_256, bad_key},
        {"1;" KEY_128 "\n2;", bad_key},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct key_file *keys = NULL;
        struct error err;
        cr_assert_not(
            key_file_parse((const uint8_t *)cases[i][0], strlen(cases[i][0]), NULL, &keys, &err));
        cr_expect_eq(err.code, CODE_KEY_FILE);
        cr_expect_str_eq(err.text, cases[i][1]);
    }
}

/* A key file encrypted with `secret`: the key, then the IV. */
static struct bytes encrypted_file(const uint8_t *secret)
{
    static const uint8_t text[] = "1;" KEY_256 "\n";
    struct bytes file = {"Salted__" FILE_SALT, 16};
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int body = 0;
    int last = 0;
    cr_assert(EVP_EncryptInit_ex(context, EVP_aes_256_cbc(), NULL, secret, secret + 32));
    cr_assert(EVP_EncryptUpdate(context, file.at + file.size, &body, text, sizeof text - 1));
    cr_assert(EVP_EncryptFinal_ex(context, file.at + file.size + body, &last));
    EVP_CIPHER_CTX_free(context);
    file.size += (size_t)(body + last);
    return file;
}

static struct bytes sha1_file(void)
{
    return encrypted_file(unhex("9471735ee978c27cd122db2c55c4e7bd75918cd88e52c548c9e1d45aeb71a233"
                                "9afbddd979490616b897b6510bab48e5")
                              .at);
}

static void expect_opens(struct bytes file, struct key_password password)
{
    struct key_file *keys = NULL;
    struct error err;
    cr_assert(key_file_parse(file.at, file.size, &password, &keys, &err), "%s", err.text);
    cr_expect(derives(keys, 1, 1, SEED, DERIVED));
    key_file_free(keys);
}

static void expect_refused(struct bytes file, struct key_password password, enum code code)
{
    struct key_file *keys = NULL;
    struct error err;
    cr_assert_not(key_file_parse(file.at, file.size, &password, &keys, &err));
    cr_expect_eq(err.code, code, "%s", err.text);
    cr_expect_null(strstr(err.text, "secre"));
}

Test(key_file, opens_the_known_encrypted_files)
{
    expect_opens(sha1_file(), (struct key_password){"secret", "sha1", 0});
    struct bytes pbkdf2 = unhex("d9bf4f8b9d6a9ca73fb33112ebed290a4c6df9017a23add035fea1a1d83b5db8"
                                "7d886027e8e4c75b0f8660dcf9c281e3");
    expect_opens(encrypted_file(pbkdf2.at), (struct key_password){"secret", "sha256", 1000});
}

Test(key_file, finds_the_digest_if_it_is_not_given)
{
    static const char *const digests[] = {"sha1", "sha224", "sha256", "sha384", "sha512"};
    const uint8_t *salt = (const uint8_t *)FILE_SALT;
    for (size_t i = 0; i < COUNT_OF(digests); i++) {
        const EVP_MD *digest = EVP_get_digestbyname(digests[i]);
        uint8_t secret[48];
        cr_assert(EVP_BytesToKey(EVP_aes_256_cbc(), digest, salt, (const uint8_t *)"secret", 6, 1,
                                 secret, secret + 32));
        expect_opens(encrypted_file(secret), (struct key_password){"secret", NULL, 0});
        cr_assert(PKCS5_PBKDF2_HMAC("secret", 6, salt, 8, 10, digest, sizeof secret, secret));
        expect_opens(encrypted_file(secret), (struct key_password){"secret", NULL, 10});
    }
}

Test(key_file, refuses_an_encrypted_file_that_it_cannot_open)
{
    struct bytes file = sha1_file();
    expect_refused(file, (struct key_password){0}, CODE_KEY_MISSING);
    expect_refused(file, (struct key_password){"secrets", NULL, 0}, CODE_KEY_FILE);
    expect_refused(file, (struct key_password){"secret", "sha256", 0}, CODE_KEY_FILE);
    expect_refused(file, (struct key_password){"secret", "no such", 0}, CODE_KEY_FILE);
    while (--file.size >= strlen("Salted__"))
        expect_refused(file, (struct key_password){"secret", NULL, 0}, CODE_KEY_FILE);
}

Test(key_file, ignores_a_password_for_a_plain_file)
{
    expect_opens((struct bytes){"1;" KEY_256, 66}, (struct key_password){"secret", NULL, 0});
}

Test(cipher, matches_the_known_messages_as_keys_and_modes_change)
{
    static const char *const expected[] = {
        [CIPHER_CBC] = "de1075965773058334642f83fda140006477",
        [CIPHER_CTR] = "7467daf697ad9d19dcfffc47e8f801d6eee5",
    };
    struct bytes clear = unhex(KEY_128 "1011");
    struct cipher *cipher = cipher_new();
    for (unsigned round = 0; round < 4; round++) {
        enum cipher_mode mode = round % 2 ? CIPHER_CTR : CIPHER_CBC;
        cr_assert(cipher_set_key(cipher, unhex(SEED).at, mode));
        cr_assert(cipher_set_key(cipher, unhex(DERIVED).at, mode));
        for (unsigned use = 0; use < 2; use++) {
            struct bytes message = clear;
            cr_assert(cipher_encrypt(cipher, unhex(IV).at, message.at, message.size));
            cr_expect_arr_eq(message.at, unhex(expected[mode]).at, sizeof message.at);
            cr_assert(cipher_decrypt(cipher, unhex(IV).at, message.at, message.size));
            cr_expect_arr_eq(message.at, clear.at, sizeof message.at);
        }
    }
    cipher_free(cipher);
}

Test(cipher, masks_a_message_shorter_than_a_block_with_the_encrypted_iv)
{
    struct cipher *cipher = cipher_new();
    struct bytes message = {0};
    cr_assert(cipher_set_key(cipher, unhex(DERIVED).at, CIPHER_CBC));
    cr_assert(cipher_decrypt(cipher, unhex(IV).at, message.at, 3));
    cr_expect_arr_eq(message.at, unhex("7466d8").at, sizeof message.at);
    cipher_free(cipher);
}
