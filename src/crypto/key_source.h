/* Where pages and logs get their keys from. They know nothing of how the keys are kept. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { KEY_SEED_SIZE = 16, DERIVED_KEY_SIZE = 16 };
enum { KEY_INFO_SIZE = 111 }; /* a wrapped key of MySQL: see keyring.h */

enum cipher_mode { CIPHER_CBC, CIPHER_CTR };

/* A zeroed one has no keys. No backup records the mode beyond doubt, so whoever finds it out by
 * trial does that on a copy of its own, which shares the file. */
struct key_source {
    struct key_file *file;   /* MariaDB's keys */
    struct keyring *keyring; /* MySQL's */
    enum cipher_mode mode;   /* one setting for a whole server */
};

static inline enum cipher_mode other_cipher_mode(enum cipher_mode mode)
{
    return mode == CIPHER_CBC ? CIPHER_CTR : CIPHER_CBC;
}

/* The newest version of a key, or 0 if there is none or `source` is NULL. */
uint32_t key_newest_version(const struct key_source *source, uint32_t id);

/* The key of one tablespace or log: its seed, encrypted under a key of the source. False if that
 * key is absent. The caller wipes `out`. */
bool key_derive(const struct key_source *source, uint32_t id, uint32_t version,
                const uint8_t seed[KEY_SEED_SIZE], uint8_t out[DERIVED_KEY_SIZE]);
