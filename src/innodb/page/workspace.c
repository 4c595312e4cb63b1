#include "innodb/page/workspace.h"

#include <openssl/crypto.h>
#include <stdlib.h>

enum { IV_AT_SPACE = 0, IV_AT_NUMBER = 4, IV_AT_LSN = 8 };

struct page_codec *page_codec_new(const struct key_source *keys)
{
    static const struct key_source no_keys;
    struct page_codec *codec = calloc(1, sizeof *codec);
    if (!codec)
        return NULL;
    codec->keys = keys ? keys : &no_keys;
    codec->cipher = cipher_new();
    codec->scratch = malloc(COMPRESS_ROOM);
    codec->unpacked = malloc(PAGE_SIZE_MAX);
    if (codec->cipher && codec->scratch && codec->unpacked)
        return codec;
    page_codec_free(codec);
    return NULL;
}

void page_codec_free(struct page_codec *codec)
{
    if (!codec)
        return;
    cipher_free(codec->cipher);
    keyring_cipher_free(&codec->keyring_cipher);
    free(codec->scratch);
    free(codec->unpacked);
    free(codec);
}

bool codec_cipher_failed(struct error *err)
{
    return error_set(err, CODE_LIBRARY_MISSING, "OpenSSL cannot run AES");
}

static bool same_key(const struct key_choice *a, const struct key_choice *b)
{
    return a->id == b->id && a->version == b->version && a->mode == b->mode &&
           memcmp(a->salt, b->salt, sizeof a->salt) == 0;
}

bool codec_select_key(struct page_codec *codec, const struct space_format *format, uint32_t version,
                      bool *found, struct error *err)
{
    struct key_choice wanted = {format->key_id, version, codec->keys->mode, {0}};
    memcpy(wanted.salt, format->salt, sizeof wanted.salt);
    *found = version != 0 && same_key(&codec->key, &wanted);
    if (*found)
        return true;

    uint8_t key[DERIVED_KEY_SIZE];
    *found = key_derive(codec->keys, wanted.id, version, wanted.salt, key);
    if (!*found)
        return true;
    bool ok = cipher_set_key(codec->cipher, key, wanted.mode);
    OPENSSL_cleanse(key, sizeof key);
    codec->key = ok ? wanted : (struct key_choice){0};
    return ok || codec_cipher_failed(err);
}

static void make_iv(const struct space_format *format, const uint8_t *page, uint8_t *iv)
{
    put_le32(iv + IV_AT_SPACE, format->id);
    put_le32(iv + IV_AT_NUMBER, page_number(page));
    put_le64(iv + IV_AT_LSN, page_lsn(page));
}

bool codec_encrypt(struct page_codec *codec, const struct space_format *format,
                   const struct stored_shape *shape, uint8_t *page, struct error *err)
{
    uint8_t iv[CIPHER_IV_SIZE];
    make_iv(format, page, iv);
    return cipher_encrypt(codec->cipher, iv, page + shape->start, shape->end - shape->start) ||
           codec_cipher_failed(err);
}

bool codec_decrypt(struct page_codec *codec, const struct space_format *format,
                   const struct stored_shape *shape, uint8_t *page, struct error *err)
{
    uint8_t iv[CIPHER_IV_SIZE];
    make_iv(format, page, iv);
    return cipher_decrypt(codec->cipher, iv, page + shape->start, shape->end - shape->start) ||
           codec_cipher_failed(err);
}
