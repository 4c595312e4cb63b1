/* Percona's xbcrypt: chunks of AES in counter mode, each with a header of its own. */
#include <inttypes.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "store/decoder.h"
#include "support/crc.h"

enum {
    /* "XBCRYP0", a digit, reserved (8), plain size (8), cipher size (8), CRC-32 (4). */
    HEADER_VERSION = 7,
    HEADER_PLAIN_SIZE = 16,
    HEADER_CIPHER_SIZE = 24,
    HEADER_CRC = 32,
    HEADER_SIZE = 36,
    IV_SIZE = 16,
    IV_FIELD_MAX = 256,
    VERSION_WITH_IV_FIELD = 2,
    VERSION_WITH_HASH = 3, /* also the first to use its IV */
};

struct xbcrypt {
    struct reader reader;
    EVP_CIPHER_CTX *cipher; /* holds the only copy of the key, and wipes it */
    bool key_is_proven;
};

struct chunk {
    uint64_t position;
    int version;
    size_t size;
    uint32_t crc;
    uint8_t iv[IV_SIZE];
};

static bool damaged(const struct chunk *chunk, const char *what, struct error *err)
{
    return error_set(err, CODE_PACKED_DAMAGED, "xbcrypt: the chunk at byte %" PRIu64 " %s",
                     chunk->position, what);
}

static bool read_iv(struct reader *input, struct chunk *chunk, struct error *err)
{
    const uint8_t *bytes;
    if (!reader_take(input, sizeof(uint64_t), &bytes, err))
        return false;
    uint64_t size = get_le64(bytes);
    bool is_used = chunk->version >= VERSION_WITH_HASH;
    if (is_used ? size != IV_SIZE : size > IV_FIELD_MAX)
        return damaged(chunk, "has an IV of impossible size", err);
    if (!reader_take(input, size, &bytes, err))
        return false;
    if (is_used)
        memcpy(chunk->iv, bytes, IV_SIZE);
    return true;
}

static bool read_header(struct reader *input, struct chunk *chunk, struct error *err)
{
    *chunk = (struct chunk){.position = input->position};
    if (!reader_need(input, HEADER_SIZE, err))
        return false;
    const uint8_t *header = reader_bytes(input);
    chunk->version = header[HEADER_VERSION] - '0';
    if (!reader_starts_with(input, "XBCRYP0") || chunk->version < 1 ||
        chunk->version > VERSION_WITH_HASH)
        return damaged(chunk, "has no known signature", err);

    /* The plain size may count the hash or not. */
    uint64_t plain_size = get_le64(header + HEADER_PLAIN_SIZE);
    uint64_t size = get_le64(header + HEADER_CIPHER_SIZE);
    uint64_t hash_size = chunk->version >= VERSION_WITH_HASH ? SHA256_DIGEST_LENGTH : 0;
    if (size > DECODER_BLOCK_MAX || size < hash_size ||
        (plain_size != size && plain_size != size - hash_size))
        return damaged(chunk, "has impossible sizes", err);
    chunk->size = size;
    chunk->crc = get_le32(header + HEADER_CRC);
    reader_consume(input, HEADER_SIZE);
    return chunk->version < VERSION_WITH_IV_FIELD || read_iv(input, chunk, err);
}

static bool test_hash(struct xbcrypt *self, const struct chunk *chunk, const uint8_t *plain,
                      size_t size, struct error *err)
{
    uint8_t hash[SHA256_DIGEST_LENGTH];
    if (!EVP_Digest(plain, size, hash, NULL, EVP_sha256(), NULL))
        return error_no_memory(err);
    if (memcmp(hash, plain + size, sizeof hash) == 0) {
        self->key_is_proven = true;
        return true;
    }
    /* The checksum leaves out the IV. */
    if (self->key_is_proven)
        return damaged(chunk, "does not match its hash", err);
    return error_set(err, CODE_KEY_WRONG, "the key of --decrypt-key-file does not decrypt it");
}

static bool produce_chunk(struct reader *reader, struct error *err)
{
    struct xbcrypt *self = (struct xbcrypt *)reader;
    if (!reader_fill(reader->input, 1, err))
        return false;
    reader->ended = reader_available(reader->input) == 0;
    if (reader->ended)
        return true;

    struct chunk chunk;
    const uint8_t *bytes;
    if (!read_header(reader->input, &chunk, err) ||
        !reader_take(reader->input, chunk.size, &bytes, err))
        return false;
    if (crc32_zlib(0, bytes, chunk.size) != chunk.crc)
        return damaged(&chunk, "fails its checksum", err);

    int written;
    uint8_t *plain = reader_room(reader, chunk.size);
    if (!plain || !EVP_DecryptInit_ex(self->cipher, NULL, NULL, NULL, chunk.iv) ||
        !EVP_DecryptUpdate(self->cipher, plain, &written, bytes, (int)chunk.size))
        return error_no_memory(err);
    size_t size = chunk.size;
    if (chunk.version >= VERSION_WITH_HASH) {
        size -= SHA256_DIGEST_LENGTH;
        if (!test_hash(self, &chunk, plain, size, err))
            return false;
    }
    reader->end += size;
    return true;
}

static void release_cipher(struct reader *reader)
{
    EVP_CIPHER_CTX_free(((struct xbcrypt *)reader)->cipher);
}

/* The key's length picks the cipher. A line end after it is an editor's, not the user's. */
static const EVP_CIPHER *cipher_for(const uint8_t *key, size_t size)
{
    for (;; size--) {
        switch (size) {
        case 128 / 8:
            return EVP_aes_128_ctr();
        case 192 / 8:
            return EVP_aes_192_ctr();
        case 256 / 8:
            return EVP_aes_256_ctr();
        default:
            if (size == 0 || (key[size - 1] != '\n' && key[size - 1] != '\r'))
                return NULL;
        }
    }
}

bool xbcrypt_push(struct reader **stack, const uint8_t *key, size_t key_size, struct error *err)
{
    if (!key)
        return error_set(err, CODE_KEY_MISSING, "it is encrypted, and needs --decrypt-key-file");
    const EVP_CIPHER *cipher = cipher_for(key, key_size);
    if (!cipher)
        return error_set(err, CODE_KEY_WRONG,
                         "the key of --decrypt-key-file has %zu bytes, not 16, 24 or 32", key_size);

    struct xbcrypt *self = reader_push(stack, sizeof *self, produce_chunk);
    if (!self)
        return error_no_memory(err);
    self->reader.release = release_cipher;
    self->cipher = EVP_CIPHER_CTX_new();
    return (self->cipher && EVP_DecryptInit_ex(self->cipher, cipher, NULL, key, NULL)) ||
           error_no_memory(err);
}

bool xbcrypt_key_is_unproven(const struct reader *reader)
{
    return reader->produce == produce_chunk && !((const struct xbcrypt *)reader)->key_is_proven;
}
