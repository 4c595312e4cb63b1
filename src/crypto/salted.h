/* Files that `openssl enc -aes-256-cbc` has encrypted with a password. */
#pragma once

#include "crypto/key_file.h"

bool salted_has_magic(const uint8_t *bytes, size_t size);

/* Decrypts with `password->digest`, which must be set, into `out`, which has room for `size` bytes.
 * A wrong password mostly fails here, but can also yield noise. The caller wipes `out`. */
bool salted_decrypt(const uint8_t *bytes, size_t size, const struct key_password *password,
                    uint8_t *out, size_t *out_size, struct error *err);
