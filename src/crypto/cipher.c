#include "crypto/cipher.h"

#include <limits.h>
#include <openssl/evp.h>
#include <stdlib.h>

enum { BLOCK_SIZE = 16 };
enum direction { DECRYPT, ENCRYPT }; /* as OpenSSL numbers them */

struct cipher {
    EVP_CIPHER_CTX *contexts[2]; /* by direction */
    enum cipher_mode mode;
    bool keyed;
};

struct cipher *cipher_new(void)
{
    return calloc(1, sizeof(struct cipher));
}

void cipher_free(struct cipher *cipher)
{
    if (!cipher)
        return;
    EVP_CIPHER_CTX_free(cipher->contexts[DECRYPT]);
    EVP_CIPHER_CTX_free(cipher->contexts[ENCRYPT]);
    free(cipher);
}

/* A NULL `algorithm` keeps the present one, which saves OpenSSL a search. */
static bool set_up(struct cipher *cipher, enum direction direction, const EVP_CIPHER *algorithm,
                   const uint8_t *key)
{
    if (!cipher->contexts[direction])
        cipher->contexts[direction] = EVP_CIPHER_CTX_new();
    EVP_CIPHER_CTX *context = cipher->contexts[direction];
    return context && EVP_CipherInit_ex(context, algorithm, NULL, key, NULL, (int)direction) &&
           EVP_CIPHER_CTX_set_padding(context, 0);
}

bool cipher_set_key(struct cipher *cipher, const uint8_t key[DERIVED_KEY_SIZE],
                    enum cipher_mode mode)
{
    const EVP_CIPHER *algorithm = NULL;
    if (!cipher->keyed || cipher->mode != mode)
        algorithm = mode == CIPHER_CTR ? EVP_aes_128_ctr() : EVP_aes_128_cbc();
    cipher->mode = mode;
    cipher->keyed =
        set_up(cipher, ENCRYPT, algorithm, key) && set_up(cipher, DECRYPT, algorithm, key);
    return cipher->keyed;
}

static bool run(EVP_CIPHER_CTX *context, const uint8_t *iv, uint8_t *bytes, size_t size)
{
    int done = 0;
    return size == 0 ||
           (size <= INT_MAX && EVP_CipherInit_ex(context, NULL, NULL, NULL, iv, -1) &&
            EVP_CipherUpdate(context, bytes, &done, bytes, (int)size) && (size_t)done == size);
}

/* CBC leaves a last partial block. InnoDB masks it with the encrypted IV, which is what CBC makes
 * of a block of zeros. */
static bool mask_tail(struct cipher *cipher, const uint8_t *iv, uint8_t *tail, size_t size)
{
    uint8_t mask[BLOCK_SIZE] = {0};
    if (!run(cipher->contexts[ENCRYPT], iv, mask, sizeof mask))
        return false;
    for (size_t i = 0; i < size; i++)
        tail[i] ^= mask[i];
    return true;
}

static bool transform(struct cipher *cipher, enum direction direction, const uint8_t *iv,
                      uint8_t *bytes, size_t size)
{
    size_t tail = cipher->mode == CIPHER_CBC ? size % BLOCK_SIZE : 0;
    return cipher->keyed && run(cipher->contexts[direction], iv, bytes, size - tail) &&
           (tail == 0 || mask_tail(cipher, iv, bytes + size - tail, tail));
}

bool cipher_encrypt(struct cipher *cipher, const uint8_t iv[CIPHER_IV_SIZE], uint8_t *bytes,
                    size_t size)
{
    return transform(cipher, ENCRYPT, iv, bytes, size);
}

bool cipher_decrypt(struct cipher *cipher, const uint8_t iv[CIPHER_IV_SIZE], uint8_t *bytes,
                    size_t size)
{
    return transform(cipher, DECRYPT, iv, bytes, size);
}
