/* AES-128 as InnoDB uses it on pages and logs: in place, with no change in length. */
#pragma once

#include "crypto/key_source.h"

enum { CIPHER_IV_SIZE = 16 };

/* Keeps its key schedules from one message to the next. Not thread-safe. */
struct cipher;

/* NULL if memory ran out. Cheap: OpenSSL is not touched until a key is set. */
struct cipher *cipher_new(void);
/* Wipes the key. Takes NULL. */
void cipher_free(struct cipher *cipher);

/* These are false only if OpenSSL fails. */
bool cipher_set_key(struct cipher *cipher, const uint8_t key[DERIVED_KEY_SIZE],
                    enum cipher_mode mode);
bool cipher_encrypt(struct cipher *cipher, const uint8_t iv[CIPHER_IV_SIZE], uint8_t *bytes,
                    size_t size);
bool cipher_decrypt(struct cipher *cipher, const uint8_t iv[CIPHER_IV_SIZE], uint8_t *bytes,
                    size_t size);
