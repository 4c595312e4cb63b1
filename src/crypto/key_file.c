#include "crypto/key_file.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "crypto/salted.h"
#include "support/bytes.h"

enum { AES_128_SIZE = 16, AES_192_SIZE = 24, AES_256_SIZE = 32 };
enum { SHORTEST_LINE = sizeof "1;" - 1 + 2 * AES_128_SIZE };

struct key {
    uint32_t id;
    uint32_t version;
    uint32_t size;
    uint8_t bytes[AES_256_SIZE];
};

/* The keys stay in file order in one block: growing or sorting it would leave unwiped copies. */
struct key_file {
    size_t capacity;
    size_t count;
    struct key items[];
};

/* The unread part of a text. */
struct cursor {
    const uint8_t *at;
    const uint8_t *end;
};

static void skip_blanks(struct cursor *line)
{
    while (line->at < line->end && *line->at && strchr(" \t\r\v\f", *line->at))
        line->at++;
}

/* Takes "NUMBER;" and the blanks around it, or else nothing. */
static bool take_field(struct cursor *line, uint32_t *out)
{
    struct cursor rest = *line;
    uint64_t value = 0;
    while (rest.at < rest.end && *rest.at >= '0' && *rest.at <= '9' && value <= UINT32_MAX)
        value = value * 10 + (uint64_t)(*rest.at++ - '0');
    skip_blanks(&rest);
    if (value == 0 || value > UINT32_MAX || rest.at == rest.end || *rest.at++ != ';')
        return false;
    skip_blanks(&rest);
    *line = rest;
    *out = (uint32_t)value;
    return true;
}

/* Like the server, this ignores whatever follows the digits. */
static bool read_hex_key(const struct cursor *line, struct key *key)
{
    size_t digits = 0;
    while (line->at + digits < line->end && OPENSSL_hexchar2int(line->at[digits]) >= 0)
        digits++;
    if (digits != 2 * AES_128_SIZE && digits != 2 * AES_192_SIZE && digits != 2 * AES_256_SIZE)
        return false;
    key->size = (uint32_t)digits / 2;
    for (size_t i = 0; i < key->size; i++)
        key->bytes[i] = (uint8_t)(OPENSSL_hexchar2int(line->at[2 * i]) << 4 |
                                  OPENSSL_hexchar2int(line->at[2 * i + 1]));
    return true;
}

static bool parse_line(struct cursor line, struct key_file *keys, struct error *err)
{
    skip_blanks(&line);
    if (line.at == line.end || *line.at == '#')
        return true;
    struct key *key = &keys->items[keys->count];
    if (!take_field(&line, &key->id))
        return error_set(err, CODE_KEY_FILE, "expected a key id from 1 to 4294967295, then ';'");
    if (read_hex_key(&line, key))
        key->version = 1;
    else if (!take_field(&line, &key->version) || !read_hex_key(&line, key))
        return error_set(err, CODE_KEY_FILE, "expected a key of 32, 48 or 64 hex digits");
    keys->count++;
    return true;
}

/* A server insists on key 1. A file exported for one backup need not have it. */
static bool parse_lines(struct cursor text, struct key_file *keys, struct error *err)
{
    for (size_t number = 1; text.at < text.end; number++) {
        const uint8_t *newline = memchr(text.at, '\n', (size_t)(text.end - text.at));
        if (!parse_line((struct cursor){text.at, newline ? newline : text.end}, keys, err))
            return error_wrap(err, "line %zu", number);
        text.at = newline ? newline + 1 : text.end;
    }
    return keys->count > 0 || error_set(err, CODE_KEY_FILE, "the key file holds no key");
}

static bool parse_plain(const uint8_t *bytes, size_t size, struct key_file **out, struct error *err)
{
    size_t capacity = size / SHORTEST_LINE + 1; /* one more, for a line that fails half-way */
    struct key_file *keys = calloc(1, sizeof *keys + capacity * sizeof(struct key));
    if (!keys)
        return error_no_memory(err);
    keys->capacity = capacity;

    struct cursor text = {bytes, bytes + size};
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (size >= mark && memcmp(bytes, BYTE_ORDER_MARK, mark) == 0)
        text.at += mark;
    if (!parse_lines(text, keys, err)) {
        key_file_free(keys);
        return false;
    }
    *out = keys;
    return true;
}

static bool parse_encrypted(const uint8_t *bytes, size_t size, const struct key_password *password,
                            struct key_file **out, struct error *err)
{
    uint8_t *text = malloc(size);
    if (!text)
        return error_no_memory(err);
    size_t length = 0;
    bool ok = salted_decrypt(bytes, size, password, text, &length, err) &&
              (parse_plain(text, length, out, err) ||
               error_wrap(err, "the password is wrong, or the decrypted key file is not valid"));
    OPENSSL_cleanse(text, size);
    free(text);
    return ok;
}

/* The file does not record its digest. If none opens it, the error is that of the default one. */
static bool parse_with_any_digest(const uint8_t *bytes, size_t size, struct key_password password,
                                  struct key_file **out, struct error *err)
{
    static const char *const digests[] = {"sha1", "sha256", "sha512", "sha384", "sha224"};
    struct error later;
    for (size_t i = 0; i < COUNT_OF(digests); i++) {
        password.digest = digests[i];
        if (parse_encrypted(bytes, size, &password, out, i == 0 ? err : &later))
            return true;
    }
    return false;
}

bool key_file_parse(const uint8_t *bytes, size_t size, const struct key_password *password,
                    struct key_file **out, struct error *err)
{
    if (size > KEY_FILE_MAX)
        return error_set(err, CODE_KEY_FILE, "the key file has %zu bytes; the limit is %d", size,
                         KEY_FILE_MAX);
    if (!salted_has_magic(bytes, size))
        return parse_plain(bytes, size, out, err);
    if (!password || !password->text)
        return error_set(err, CODE_KEY_MISSING,
                         "the key file is encrypted, and no password was given");
    if (!password->digest)
        return parse_with_any_digest(bytes, size, *password, out, err);
    return parse_encrypted(bytes, size, password, out, err);
}

void key_file_free(struct key_file *keys)
{
    if (keys)
        OPENSSL_cleanse(keys->items, keys->capacity * sizeof(struct key));
    free(keys);
}

uint32_t key_newest_version(const struct key_source *source, uint32_t id)
{
    const struct key_file *keys = source ? source->file : NULL;
    uint32_t newest = 0;
    for (size_t i = 0; keys && i < keys->count; i++)
        if (keys->items[i].id == id && keys->items[i].version > newest)
            newest = keys->items[i].version;
    return newest;
}

/* From the end, since a later line replaces an earlier one. */
static const struct key *find_key(const struct key_file *keys, uint32_t id, uint32_t version)
{
    for (size_t i = keys ? keys->count : 0; i-- > 0;)
        if (keys->items[i].id == id && keys->items[i].version == version)
            return &keys->items[i];
    return NULL;
}

bool key_derive(const struct key_source *source, uint32_t id, uint32_t version,
                const uint8_t seed[KEY_SEED_SIZE], uint8_t out[DERIVED_KEY_SIZE])
{
    const struct key *key = find_key(source->file, id, version);
    if (!key)
        return false;
    const EVP_CIPHER *algorithm = key->size == AES_128_SIZE   ? EVP_aes_128_ecb()
                                  : key->size == AES_192_SIZE ? EVP_aes_192_ecb()
                                                              : EVP_aes_256_ecb();
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int done = 0;
    bool ok = context && EVP_EncryptInit_ex(context, algorithm, NULL, key->bytes, NULL) &&
              EVP_CIPHER_CTX_set_padding(context, 0) &&
              EVP_EncryptUpdate(context, out, &done, seed, KEY_SEED_SIZE);
    EVP_CIPHER_CTX_free(context);
    return ok && done == DERIVED_KEY_SIZE;
}
