#include "crypto/keyring.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>

#include "crypto/key_file.h"
#include "support/bytes.h"
#include "support/crc.h"

#define PLUGIN_MAGIC "Keyring file version:"
#define PLUGIN_START PLUGIN_MAGIC "2.0"
#define PLUGIN_START_WITHOUT_DIGEST PLUGIN_MAGIC "1.0"
#define PLUGIN_END "EOF"
#define PLUGIN_MASK "*305=Ljt0*!@$Hnm(*-9-w;:"
#define BACKUP_KEYS_MAGIC "KEYSV01"
#define MASTER_PREFIX "INNODBKey-"

enum { AES_BLOCK = 16, KEY_SIZE = 32, SECRET_SIZE = 64 /* a key, then an IV */, DIGEST_SIZE = 32 };
enum { INFO_AT_MASTER = 3, INFO_AT_UUID = 7, INFO_AT_SECRET = 43, INFO_AT_CRC = 107 };
enum direction { DECRYPT, ENCRYPT }; /* as OpenSSL numbers them */

/* A master key, which has a name, or else the secret of tablespace `id`. A list, because growing
 * an array would leave unwiped copies. */
struct keyring {
    struct keyring *next;
    char name[MASTER_KEY_NAME_SIZE];
    uint32_t id;
    uint8_t bytes[SECRET_SIZE];
};

static struct keyring *add_entry(struct keyring **keyring)
{
    struct keyring *entry = calloc(1, sizeof *entry);
    if (entry) {
        entry->next = *keyring;
        *keyring = entry;
    }
    return entry;
}

void keyring_free(struct keyring *keyring)
{
    while (keyring) {
        struct keyring *next = keyring->next;
        OPENSSL_cleanse(keyring, sizeof *keyring);
        free(keyring);
        keyring = next;
    }
}

static bool has_prefix(const void *bytes, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

/* A keyring also holds the keys of binlogs, and those of users. */
static bool names_master_key(const void *name, size_t size)
{
    return size < MASTER_KEY_NAME_SIZE && has_prefix(name, size, MASTER_PREFIX);
}

static bool damaged(struct error *err)
{
    return error_set(err, CODE_KEY_FILE, "the keyring is damaged or cut short");
}

/* An entry is its own size, the sizes of four strings, and those strings. */
static bool add_plugin_entries(struct keyring **keyring, const uint8_t *at, const uint8_t *end,
                               struct error *err)
{
    enum { NAME, TYPE, USER, KEY, STRINGS, HEADER = (1 + STRINGS) * sizeof(uint64_t) };
    while (at < end) {
        uint64_t size = end - at < HEADER ? 0 : get_le64(at);
        if (size < HEADER || size > (uint64_t)(end - at))
            return damaged(err);
        uint64_t sizes[STRINGS];
        uint64_t used = HEADER;
        for (size_t i = 0; i < STRINGS; i++) {
            sizes[i] = get_le64(at + (1 + i) * sizeof(uint64_t));
            if (sizes[i] > size - used)
                return damaged(err);
            used += sizes[i];
        }
        if (sizes[KEY] == KEY_SIZE && names_master_key(at + HEADER, sizes[NAME])) {
            struct keyring *entry = add_entry(keyring);
            if (!entry)
                return error_no_memory(err);
            memcpy(entry->name, at + HEADER, sizes[NAME]);
            for (size_t i = 0; i < KEY_SIZE; i++)
                entry->bytes[i] =
                    at[used - KEY_SIZE + i] ^ (uint8_t)PLUGIN_MASK[i % strlen(PLUGIN_MASK)];
        }
        at += size;
    }
    return true;
}

/* The digest at the end is not checked. Key info proves each key that is used, and the sound keys
 * of a damaged keyring may be all that a restore needs. */
static bool add_plugin_file(struct keyring **keyring, const uint8_t *bytes, size_t size,
                            struct error *err)
{
    bool has_digest = has_prefix(bytes, size, PLUGIN_START);
    size_t trailer = strlen(PLUGIN_END) + (has_digest ? DIGEST_SIZE : 0);
    if (!has_digest && !has_prefix(bytes, size, PLUGIN_START_WITHOUT_DIGEST))
        return error_set(err, CODE_KEY_FILE,
                         "only versions 1.0 and 2.0 of a keyring file can be read");
    if (size < strlen(PLUGIN_START) + trailer ||
        !has_prefix(bytes + size - trailer, trailer, PLUGIN_END))
        return damaged(err);
    return add_plugin_entries(keyring, bytes + strlen(PLUGIN_START), bytes + size - trailer, err);
}

static bool add_element(struct keyring **keyring, const json_t *element, struct error *err)
{
    const char *name = json_string_value(json_object_get(element, "data_id"));
    const char *hex = json_string_value(json_object_get(element, "data"));
    if (!name || !hex)
        return damaged(err);
    if (strlen(hex) != 2 * KEY_SIZE || !names_master_key(name, strlen(name)))
        return true;
    struct keyring *entry = add_entry(keyring);
    if (!entry)
        return error_no_memory(err);
    memcpy(entry->name, name, strlen(name));
    for (size_t i = 0; i < 2 * KEY_SIZE; i++) {
        int digit = OPENSSL_hexchar2int((unsigned char)hex[i]);
        if (digit < 0)
            return damaged(err);
        entry->bytes[i / 2] = (uint8_t)(entry->bytes[i / 2] << 4 | digit);
    }
    return true;
}

/* What an editor may have put before the text of a file that a person wrote. */
static size_t lead_size(const uint8_t *bytes, size_t size)
{
    size_t at = has_prefix(bytes, size, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    while (at < size && isspace(bytes[at]))
        at++;
    return at;
}

/* The parser's own message is not used, since it quotes the text. */
static json_t *parse_json(const uint8_t *bytes, size_t size)
{
    size_t lead = lead_size(bytes, size);
    return json_loadb((const char *)bytes + lead, size - lead, 0, NULL);
}

static bool add_component_file(struct keyring **keyring, const uint8_t *bytes, size_t size,
                               struct error *err)
{
    json_t *root = parse_json(bytes, size);
    const json_t *elements = json_object_get(root, "elements");
    bool ok =
        json_is_array(elements) ||
        error_set(err, CODE_KEY_FILE, "it is damaged, or no keyring of component_keyring_file");
    for (size_t i = 0; ok && i < json_array_size(elements); i++)
        ok = add_element(keyring, json_array_get(elements, i), err);
    json_decref(root);
    return ok;
}

char *keyring_configured_path(const uint8_t *bytes, size_t size)
{
    json_t *root = parse_json(bytes, size);
    const char *path = json_string_value(json_object_get(root, "path"));
    char *copy = path ? strdup(path) : NULL;
    json_decref(root);
    return copy;
}

bool keyring_has_magic(const uint8_t *bytes, size_t size)
{
    size_t lead = lead_size(bytes, size);
    return has_prefix(bytes, size, PLUGIN_MAGIC) || has_prefix(bytes + lead, size - lead, "{");
}

bool keyring_add_file(struct keyring **keyring, const uint8_t *bytes, size_t size,
                      struct error *err)
{
    if (has_prefix(bytes, size, PLUGIN_MAGIC))
        return add_plugin_file(keyring, bytes, size, err);
    return add_component_file(keyring, bytes, size, err);
}

/* False unless the secret has the checksum `crc`. */
static bool unwrap(const uint8_t key[KEY_SIZE], const uint8_t *wrapped, uint32_t crc,
                   uint8_t out[SECRET_SIZE])
{
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int done = 0;
    bool ok = context && EVP_DecryptInit_ex(context, EVP_aes_256_ecb(), NULL, key, NULL) &&
              EVP_CIPHER_CTX_set_padding(context, 0) &&
              EVP_DecryptUpdate(context, out, &done, wrapped, SECRET_SIZE);
    EVP_CIPHER_CTX_free(context);
    return ok && done == SECRET_SIZE && crc32c(0, out, SECRET_SIZE) == crc;
}

bool keyring_add_backup_keys(struct keyring **keyring, const uint8_t *bytes, size_t size,
                             const char *transition_key, struct error *err)
{
    enum { AT_SALT = 7, SALT_SIZE = 64, AT_ENTRIES = 154, ROUNDS = 32768 };
    enum { AT_SECRET = 4, AT_CRC = AT_SECRET + SECRET_SIZE, ENTRY_SIZE = AT_CRC + 4 };
    if (size < AT_ENTRIES || !has_prefix(bytes, size, BACKUP_KEYS_MAGIC))
        return error_set(err, CODE_KEY_FILE, "it is damaged, or of an unknown version");
    uint8_t key[KEY_SIZE];
    if (!PKCS5_PBKDF2_HMAC(transition_key, -1, bytes + AT_SALT, SALT_SIZE, ROUNDS, EVP_sha256(),
                           sizeof key, key))
        return error_set(err, CODE_LIBRARY_MISSING, "OpenSSL cannot run PBKDF2");

    /* One entry that opens proves the transition key. Any other that does not is just absent. */
    bool proven = size < AT_ENTRIES + ENTRY_SIZE;
    bool ok = true;
    for (size_t at = AT_ENTRIES; ok && size - at >= ENTRY_SIZE; at += ENTRY_SIZE) {
        struct keyring *entry = add_entry(keyring);
        ok = entry || error_no_memory(err);
        if (ok) {
            entry->id = get_le32(bytes + at);
            proven |=
                unwrap(key, bytes + at + AT_SECRET, get_le32(bytes + at + AT_CRC), entry->bytes);
        }
    }
    OPENSSL_cleanse(key, sizeof key);
    if (ok && !proven)
        return error_set(err, CODE_KEY_WRONG, "the transition key does not open it");
    return ok;
}

bool key_info_is_known(const uint8_t info[KEY_INFO_SIZE])
{
    return has_prefix(info, KEY_INFO_SIZE, "lCC");
}

/* MySQL 5.7 has the same fields. Its early releases left room for a master key number of 8 bytes
 * and filled the first 4; no UUID begins with zeros. */
bool key_info_read(const uint8_t stored[STORED_KEY_INFO_MAX], uint8_t out[KEY_INFO_SIZE])
{
    static const uint8_t magic[INFO_AT_MASTER] = {'l', 'C', 'C'};
    bool is_older = has_prefix(stored, KEY_INFO_SIZE, "lCB");
    if (!is_older && !key_info_is_known(stored))
        return false;
    size_t gap = is_older && !get_be32(stored + INFO_AT_UUID) ? sizeof(uint32_t) : 0;
    memcpy(out, magic, sizeof magic);
    put_be32(out + INFO_AT_MASTER, get_be32(stored + INFO_AT_MASTER));
    memcpy(out + INFO_AT_UUID, stored + INFO_AT_UUID + gap, KEY_INFO_SIZE - INFO_AT_UUID);
    return true;
}

bool key_info_same_key(const uint8_t a[KEY_INFO_SIZE], const uint8_t b[KEY_INFO_SIZE])
{
    return get_be32(a + INFO_AT_CRC) == get_be32(b + INFO_AT_CRC);
}

void key_info_master_name(const uint8_t info[KEY_INFO_SIZE], char out[MASTER_KEY_NAME_SIZE])
{
    char uuid[INFO_AT_SECRET - INFO_AT_UUID + 1] = "";
    for (size_t i = 0; i + 1 < sizeof uuid; i++) {
        uint8_t letter = info[INFO_AT_UUID + i];
        uuid[i] = (char)(letter > ' ' && letter <= '~' ? letter : '?');
    }
    snprintf(out, MASTER_KEY_NAME_SIZE, MASTER_PREFIX "%s-%" PRIu32, uuid,
             get_be32(info + INFO_AT_MASTER));
}

static bool find_secret(const struct key_source *keys, uint32_t id, const uint8_t *info,
                        uint8_t out[SECRET_SIZE])
{
    /* A server uses this one until its keyring is loaded. */
    static const uint8_t master_key_0[KEY_SIZE] = "DefaultMasterKey";
    uint32_t crc = get_be32(info + INFO_AT_CRC);
    if (!key_info_is_known(info))
        return false;
    if (get_be32(info + INFO_AT_MASTER) == 0 &&
        unwrap(master_key_0, info + INFO_AT_SECRET, crc, out))
        return true;

    char name[MASTER_KEY_NAME_SIZE];
    key_info_master_name(info, name);
    for (const struct keyring *entry = keys ? keys->keyring : NULL; entry; entry = entry->next) {
        if (!*entry->name && entry->id == id && crc32c(0, entry->bytes, SECRET_SIZE) == crc) {
            memcpy(out, entry->bytes, SECRET_SIZE);
            return true;
        }
        if (strcmp(entry->name, name) == 0 && unwrap(entry->bytes, info + INFO_AT_SECRET, crc, out))
            return true;
    }
    return false;
}

bool key_info_opens(const struct key_source *keys, uint32_t id, const uint8_t info[KEY_INFO_SIZE])
{
    uint8_t secret[SECRET_SIZE];
    bool found = find_secret(keys, id, info, secret);
    OPENSSL_cleanse(secret, sizeof secret);
    return found;
}

static bool set_key(struct keyring_cipher *cipher, enum direction direction, const uint8_t *key)
{
    if (!cipher->contexts[direction])
        cipher->contexts[direction] = EVP_CIPHER_CTX_new();
    EVP_CIPHER_CTX *context = cipher->contexts[direction];
    return context &&
           EVP_CipherInit_ex(context, EVP_aes_256_cbc(), NULL, key, NULL, (int)direction) &&
           EVP_CIPHER_CTX_set_padding(context, 0);
}

bool keyring_cipher_select(struct keyring_cipher *cipher, const struct key_source *keys,
                           uint32_t id, const uint8_t info[KEY_INFO_SIZE])
{
    if (cipher->keyed && memcmp(cipher->info, info, KEY_INFO_SIZE) == 0)
        return true;
    uint8_t secret[SECRET_SIZE] = {0};
    cipher->keyed = find_secret(keys, id, info, secret) && set_key(cipher, DECRYPT, secret) &&
                    set_key(cipher, ENCRYPT, secret);
    memcpy(cipher->info, info, KEY_INFO_SIZE);
    memcpy(cipher->iv, secret + KEY_SIZE, sizeof cipher->iv);
    OPENSSL_cleanse(secret, sizeof secret);
    return cipher->keyed;
}

static bool run(struct keyring_cipher *cipher, enum direction direction, uint8_t *bytes,
                size_t size)
{
    EVP_CIPHER_CTX *context = cipher->contexts[direction];
    int done = 0;
    return cipher->keyed && size <= INT_MAX &&
           EVP_CipherInit_ex(context, NULL, NULL, NULL, cipher->iv, -1) &&
           EVP_CipherUpdate(context, bytes, &done, bytes, (int)size) && (size_t)done == size;
}

/* CBC leaves a last partial block. MySQL covers it by a second pass over the last two blocks' worth
 * of bytes. */
static bool run_on_tail(struct keyring_cipher *cipher, enum direction direction, uint8_t *bytes,
                        size_t size)
{
    return size % AES_BLOCK == 0 ||
           run(cipher, direction, bytes + size - KEYRING_CIPHER_MIN, KEYRING_CIPHER_MIN);
}

bool keyring_encrypt(struct keyring_cipher *cipher, uint8_t *bytes, size_t size)
{
    return run(cipher, ENCRYPT, bytes, size - size % AES_BLOCK) &&
           run_on_tail(cipher, ENCRYPT, bytes, size);
}

bool keyring_decrypt(struct keyring_cipher *cipher, uint8_t *bytes, size_t size)
{
    return run_on_tail(cipher, DECRYPT, bytes, size) &&
           run(cipher, DECRYPT, bytes, size - size % AES_BLOCK);
}

void keyring_cipher_free(struct keyring_cipher *cipher)
{
    EVP_CIPHER_CTX_free(cipher->contexts[DECRYPT]);
    EVP_CIPHER_CTX_free(cipher->contexts[ENCRYPT]);
    OPENSSL_cleanse(cipher, sizeof *cipher);
}
