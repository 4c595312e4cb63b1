/* The keys of a file_key_management key file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "support/error.h"

enum { KEY_FILE_MAX = 1 << 20, KEY_SEED_SIZE = 16, DERIVED_KEY_SIZE = 16 };

enum cipher_mode { CIPHER_CBC, CIPHER_CTR };

/* How a key file that starts with "Salted__" is opened. */
struct key_password {
    const char *text;       /* NULL if none was given */
    const char *digest;     /* NULL if not known: then each that a server accepts is tried */
    uint32_t pbkdf2_rounds; /* 0 for the older derivation */
};

/* Read-only once it is parsed, except for its mode. */
struct keyring;

/* Fails with CODE_KEY_FILE, or CODE_KEY_MISSING if a password is needed. No message quotes the
 * file. The caller wipes `bytes`. */
bool keyring_parse(const uint8_t *bytes, size_t size, const struct key_password *password,
                   struct keyring **out, struct error *err);
/* Wipes the keys. Takes NULL. */
void keyring_free(struct keyring *keys);

/* The mode is one setting for a whole server. It is CBC until set. */
enum cipher_mode keyring_mode(const struct keyring *keys);
void keyring_set_mode(struct keyring *keys, enum cipher_mode mode);

/* The newest version of a key, or 0 if there is none or `keys` is NULL. */
uint32_t keyring_newest_version(const struct keyring *keys, uint32_t id);

/* The key of one tablespace or log: its seed, encrypted under a key of the file. False if that key
 * is absent or `keys` is NULL. The caller wipes `out`. */
bool keyring_derive(const struct keyring *keys, uint32_t id, uint32_t version,
                    const uint8_t seed[KEY_SEED_SIZE], uint8_t out[DERIVED_KEY_SIZE]);
