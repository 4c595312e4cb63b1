#include "support/spool.h"

#include <errno.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <stdlib.h>

#include "support/bytes.h"

enum { AES_BLOCK = 16, AES_KEY = 16, SEALED_STEP = 256 * KIB };
enum { HELD_MAX = 256 * MIB, HELD_SHARE = 8 };

/* Encrypts or decrypts, which in CTR mode are the same. The counter follows the offset, and no
 * offset is written twice. */
static bool apply_seal(const struct spool *spool, uint64_t offset, const uint8_t *in, uint8_t *out,
                       size_t size)
{
    uint8_t counter[AES_BLOCK] = {0};
    uint8_t skipped[AES_BLOCK] = {0};
    put_be64(counter + AES_BLOCK - sizeof offset, offset / AES_BLOCK);
    int done;
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    bool ok = cipher && EVP_CIPHER_CTX_copy(cipher, spool->cipher) &&
              EVP_EncryptInit_ex(cipher, NULL, NULL, NULL, counter) &&
              EVP_EncryptUpdate(cipher, skipped, &done, skipped, (int)(offset % AES_BLOCK)) &&
              EVP_EncryptUpdate(cipher, out, &done, in, (int)size);
    EVP_CIPHER_CTX_free(cipher);
    return ok;
}

static int64_t read_sealed(const struct spool *spool, const struct fs_call *call)
{
    int64_t got = spool->fs->call(spool->fs, call);
    if (got > 0 && !apply_seal(spool, call->offset, call->buffer, call->buffer, (size_t)got))
        return -ENOMEM;
    return got;
}

static int64_t write_sealed(const struct spool *spool, struct fs_call *call)
{
    uint8_t *sealed = malloc(call->size);
    int64_t result = -ENOMEM;
    if (sealed && apply_seal(spool, call->offset, call->data, sealed, call->size)) {
        call->data = sealed;
        result = spool->fs->call(spool->fs, call);
    }
    free(sealed);
    return result;
}

/* A read or write may do less than it was asked to, and its caller then asks for the rest. */
static int64_t call_sealing(const struct fs *fs, const struct fs_call *call)
{
    const struct spool *spool = (const struct spool *)fs;
    if (call->op != FS_READ && call->op != FS_WRITE)
        return spool->fs->call(spool->fs, call);

    struct fs_call part = *call;
    uint64_t sealed_from = spool->sealed_from;
    if (part.offset < sealed_from) {
        part.size = min_u64(part.size, sealed_from - part.offset);
        return spool->fs->call(spool->fs, &part);
    }
    part.size = min_u64(part.size, SEALED_STEP);
    return part.op == FS_READ ? read_sealed(spool, &part) : write_sealed(spool, &part);
}

void spool_init(struct spool *spool, const struct fs *fs, const char *folder)
{
    *spool = (struct spool){.sealing = {call_sealing},
                            .fs = fs,
                            .folder = folder,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .sealed_from = UINT64_MAX};
}

void spool_close(struct spool *spool)
{
    file_close(&spool->file);
    EVP_CIPHER_CTX_free(spool->cipher);
    spool->cipher = NULL;
    free(spool->memory);
    spool->memory = NULL;
    spool->memory_used = 0;
    spool->sealed_from = UINT64_MAX;
}

static EVP_CIPHER_CTX *random_cipher(void)
{
    uint8_t key[AES_KEY];
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    bool ok = cipher && RAND_priv_bytes(key, sizeof key) == 1 &&
              EVP_EncryptInit_ex(cipher, EVP_aes_128_ctr(), NULL, key, NULL);
    OPENSSL_cleanse(key, sizeof key);
    if (ok)
        return cipher;
    EVP_CIPHER_CTX_free(cipher);
    return NULL;
}

bool spool_seal(struct spool *spool, struct error *err)
{
    pthread_mutex_lock(&spool->lock);
    if (!spool->cipher && (spool->cipher = random_cipher()))
        spool->sealed_from = spool->size;
    bool ok = spool->cipher != NULL;
    pthread_mutex_unlock(&spool->lock);
    return ok || error_set(err, CODE_IO, "OpenSSL cannot make a key for the temporary space");
}

void spool_move_near(struct spool *spool, const char *result)
{
    if (!spool->may_move || spool->file.fs)
        return;
    struct path folder = fs_nearest(spool->fs, result);
    struct error ignored;
    if (fs_is_folder(spool->fs, folder.text) && fs_may_write(spool->fs, folder.text, &ignored)) {
        spool->near_result = folder;
        spool->folder = spool->near_result.text;
    }
}

uint8_t *spool_hold(struct spool *spool, size_t size, uint64_t memory)
{
    uint8_t *room = NULL;
    pthread_mutex_lock(&spool->lock);
    if (!spool->memory && (spool->memory = malloc(min_u64(memory / HELD_SHARE, HELD_MAX) + 1)))
        spool->memory_size = min_u64(memory / HELD_SHARE, HELD_MAX);
    if (spool->memory && size <= spool->memory_size - spool->memory_used) {
        room = spool->memory + spool->memory_used;
        spool->memory_used += size;
    }
    pthread_mutex_unlock(&spool->lock);
    return room;
}

bool spool_append(struct spool *spool, const void *bytes, size_t size, uint64_t *offset,
                  struct error *err)
{
    pthread_mutex_lock(&spool->lock);
    bool ok = spool->file.fs || file_temporary(&spool->file, &spool->sealing, spool->folder, err);
    *offset = spool->size;
    spool->size += size;
    pthread_mutex_unlock(&spool->lock);

    return (ok && file_write(&spool->file, bytes, size, *offset, err)) ||
           error_wrap(err, "temporary space (--tmpdir moves it)");
}
