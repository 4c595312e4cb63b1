/* The key file of MariaDB's file_key_management, as a source of keys. */
#pragma once

#include <stddef.h>

#include "crypto/key_source.h"
#include "support/error.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum { KEY_FILE_MAX = 1 << 20 };

/* How a key file that starts with "Salted__" is opened. */
struct key_password {
    const char *text;       /* NULL if none was given */
    const char *digest;     /* NULL if not known: then each that a server accepts is tried */
    uint32_t pbkdf2_rounds; /* 0 for the older derivation */
};

/* Fails with CODE_KEY_FILE, or CODE_KEY_MISSING if a password is needed. No message quotes the
 * file. The caller wipes `bytes`. */
bool key_file_parse(const uint8_t *bytes, size_t size, const struct key_password *password,
                    struct key_file **out, struct error *err);
/* Wipes the keys. Takes NULL. */
void key_file_free(struct key_file *keys);
