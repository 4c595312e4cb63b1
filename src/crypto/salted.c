#include "crypto/salted.h"

#include <limits.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <string.h>

#define MAGIC "Salted__"

enum {
    MAGIC_SIZE = sizeof MAGIC - 1,
    SALT_SIZE = 8,
    HEADER_SIZE = MAGIC_SIZE + SALT_SIZE,
    KEY_SIZE = 32,
    BLOCK_SIZE = 16,
    SECRET_SIZE = KEY_SIZE + BLOCK_SIZE, /* the key, then the IV */
};

bool salted_has_magic(const uint8_t *bytes, size_t size)
{
    return size >= MAGIC_SIZE && memcmp(bytes, MAGIC, MAGIC_SIZE) == 0;
}

static bool derive_secret(const struct key_password *password, const EVP_MD *digest,
                          const uint8_t *salt, uint8_t secret[SECRET_SIZE])
{
    size_t length = strlen(password->text);
    if (length > INT_MAX || password->pbkdf2_rounds > INT_MAX)
        return false;
    if (password->pbkdf2_rounds)
        return PKCS5_PBKDF2_HMAC(password->text, (int)length, salt, SALT_SIZE,
                                 (int)password->pbkdf2_rounds, digest, SECRET_SIZE, secret);
    return EVP_BytesToKey(EVP_aes_256_cbc(), digest, salt, (const uint8_t *)password->text,
                          (int)length, 1, secret, secret + KEY_SIZE) == KEY_SIZE;
}

static bool decrypt(const uint8_t secret[SECRET_SIZE], const uint8_t *bytes, size_t size,
                    uint8_t *out, size_t *out_size, struct error *err)
{
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    if (!context)
        return error_no_memory(err);
    int body = 0;
    int last = 0;
    bool ok = EVP_DecryptInit_ex(context, EVP_aes_256_cbc(), NULL, secret, secret + KEY_SIZE) &&
              EVP_DecryptUpdate(context, out, &body, bytes, (int)size) &&
              EVP_DecryptFinal_ex(context, out + body, &last);
    EVP_CIPHER_CTX_free(context);
    *out_size = (size_t)body + (size_t)last;
    return ok || error_set(err, CODE_KEY_FILE, "the password does not open the key file");
}

bool salted_decrypt(const uint8_t *bytes, size_t size, const struct key_password *password,
                    uint8_t *out, size_t *out_size, struct error *err)
{
    if (size <= HEADER_SIZE || size > INT_MAX || size % BLOCK_SIZE != 0)
        return error_set(err, CODE_KEY_FILE, "the encrypted key file is cut, at %zu bytes", size);
    const EVP_MD *digest = EVP_get_digestbyname(password->digest);
    if (!digest)
        return error_set(err, CODE_KEY_FILE, "file_key_management_digest names no known digest");

    uint8_t secret[SECRET_SIZE];
    bool ok = (derive_secret(password, digest, bytes + MAGIC_SIZE, secret) ||
               error_set(err, CODE_KEY_FILE, "OpenSSL cannot derive a key from the password")) &&
              decrypt(secret, bytes + HEADER_SIZE, size - HEADER_SIZE, out, out_size, err);
    OPENSSL_cleanse(secret, sizeof secret);
    return ok;
}
