/* The inside of a codec, which decoding and sealing share. For this folder only. */
#pragma once

#include "crypto/cipher.h"
#include "crypto/keyring.h"
#include "innodb/page/codec.h"
#include "innodb/page/stored_form.h"

/* All that a page key follows from. */
struct key_choice {
    uint32_t id;
    uint32_t version; /* 0 if no key is set */
    enum cipher_mode mode;
    uint8_t salt[KEY_SEED_SIZE];
};

struct page_codec {
    const struct key_source *keys;
    struct keyring_cipher keyring_cipher;
    struct cipher *cipher;
    struct key_choice key; /* the one that `cipher` has */
    uint8_t *scratch;      /* COMPRESS_ROOM bytes: a decrypted page, or a compressed payload */
    uint8_t *unpacked;     /* PAGE_SIZE_MAX bytes */
};

/* Makes this version of the tablespace's key the current one, if `*found`. */
bool codec_select_key(struct page_codec *codec, const struct space_format *format, uint32_t version,
                      bool *found, struct error *err);

/* Returns false. */
bool codec_cipher_failed(struct error *err);

/* These use the current key, in place, on the range that `shape` gives. */
bool codec_encrypt(struct page_codec *codec, const struct space_format *format,
                   const struct stored_shape *shape, uint8_t *page, struct error *err);
bool codec_decrypt(struct page_codec *codec, const struct space_format *format,
                   const struct stored_shape *shape, uint8_t *page, struct error *err);
