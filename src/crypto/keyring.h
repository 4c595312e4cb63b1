/* MySQL's encryption. Each tablespace, and the log, has a key of its own. That is stored beside
 * the data as "key info": wrapped by a master key, which the server keeps in a keyring. */
#pragma once

#include "crypto/key_source.h"
#include "support/error.h"

enum {
    MASTER_KEY_NAME_SIZE = 64,
    KEYRING_CIPHER_MIN = 32,
    STORED_KEY_INFO_MAX = KEY_INFO_SIZE + 4
};

/* The id under which xtrabackup_keys lists the key of the log. */
#define KEYRING_LOG_ID UINT32_C(0xFFFFFFF0)

/* Whether a file starts as one of the keyring_file plugin, or of component_keyring_file. */
bool keyring_has_magic(const uint8_t *bytes, size_t size);

/* If the file is the component's configuration, the path of the keyring, which the caller frees. */
char *keyring_configured_path(const uint8_t *bytes, size_t size);

/* These two add to `*keyring`, which starts as NULL and must be freed even if they fail. No message
 * quotes the file. The caller wipes `bytes`. */
bool keyring_add_file(struct keyring **keyring, const uint8_t *bytes, size_t size,
                      struct error *err);
/* `bytes` is xtrabackup_keys, which has the keys of one backup under a transition key. */
bool keyring_add_backup_keys(struct keyring **keyring, const uint8_t *bytes, size_t size,
                             const char *transition_key, struct error *err);
/* Wipes the keys. Takes NULL. */
void keyring_free(struct keyring *keyring);

/* Whether these bytes are key info in the form of MySQL 8, which all functions below take. */
bool key_info_is_known(const uint8_t info[KEY_INFO_SIZE]);
/* Puts what a page 0 of MySQL 5.7 or later has into that form. If it is no key info that is known,
 * this is false and leaves `out` alone. */
bool key_info_read(const uint8_t stored[STORED_KEY_INFO_MAX], uint8_t out[KEY_INFO_SIZE]);
/* Whether both wrap one key, as they do before and after a rotation of the master key. */
bool key_info_same_key(const uint8_t a[KEY_INFO_SIZE], const uint8_t b[KEY_INFO_SIZE]);
/* The name of its master key in a keyring. It is no secret, and is printable. */
void key_info_master_name(const uint8_t info[KEY_INFO_SIZE], char out[MASTER_KEY_NAME_SIZE]);
/* Whether the key of tablespace `id` can be had. The info's checksum proves it right. */
bool key_info_opens(const struct key_source *keys, uint32_t id, const uint8_t info[KEY_INFO_SIZE]);

/* AES-256 as MySQL uses it on pages and log blocks. It is ready when zeroed. Not thread-safe. */
struct keyring_cipher {
    struct evp_cipher_ctx_st *contexts[2]; /* to decrypt and to encrypt */
    bool keyed;
    uint8_t info[KEY_INFO_SIZE]; /* of the present key */
    uint8_t iv[16];
};

/* Makes this key the present one. False if it cannot be had. */
bool keyring_cipher_select(struct keyring_cipher *cipher, const struct key_source *keys,
                           uint32_t id, const uint8_t info[KEY_INFO_SIZE]);
/* In place, on KEYRING_CIPHER_MIN bytes or more. False only if OpenSSL fails. */
bool keyring_encrypt(struct keyring_cipher *cipher, uint8_t *bytes, size_t size);
bool keyring_decrypt(struct keyring_cipher *cipher, uint8_t *bytes, size_t size);
void keyring_cipher_free(struct keyring_cipher *cipher);
