#include "redo/container/reader.h"

#include <inttypes.h>
#include <openssl/crypto.h>

void log_file_init(struct log_file *log, const struct source *source,
                   const struct log_header *header)
{
    *log = (struct log_file){.source = source,
                             .header = header,
                             .stop_lsn = UINT64_MAX,
                             .container = header->format.container(),
                             .records = header->format.records()};
    if (!header->format.in_blocks) {
        log->base_lsn = header->first_lsn;
        log->first = header->checkpoint_lsn - header->first_lsn;
        log->end = header->size_lsn - header->first_lsn;
        return;
    }
    uint64_t in_block = header->checkpoint_lsn % BLOCK_SIZE;
    log->payload = block_payload_end(header) - BLOCK_PAYLOAD;
    log->base_lsn = header->checkpoint_lsn - in_block;
    log->first = max_u64(in_block, BLOCK_PAYLOAD) - BLOCK_PAYLOAD;
    log->end = (header->size_lsn - log->base_lsn) / BLOCK_SIZE * log->payload;
}

void log_reader_seek(struct log_reader *reader, uint64_t position)
{
    const struct log_file *log = reader->log;
    reader->start = min_u64(position, log->end);
    reader->loaded_lsn = log->base_lsn + reader->start;
    if (log->payload) {
        uint64_t block = reader->start / log->payload;
        reader->start = block * log->payload;
        reader->loaded_lsn = log->base_lsn + block * BLOCK_SIZE;
    }
    reader->bytes.count = 0;
    reader->load_limit.kind = STOP_NONE;
    reader->first_start = POSITION_NONE;
    reader->unverified = false;
}

void log_reader_free(struct log_reader *reader)
{
    vec_free(&reader->bytes);
    vec_free(&reader->message);
    mtr_parts_free(&reader->parts);
    cipher_free(reader->cipher);
    keyring_cipher_free(&reader->keyring_cipher);
}

static bool cipher_failed(struct stop *stop)
{
    stop->kind = STOP_ERROR;
    return error_set(&stop->why, CODE_IO, "OpenSSL cannot decrypt it");
}

bool log_reader_use_key(struct log_reader *reader, uint32_t version, struct stop *stop)
{
    const struct log_file *log = reader->log;
    if (reader->has_key && reader->key_version == version)
        return true;
    if (!reader->cipher && !(reader->cipher = cipher_new()))
        return stop_no_memory(stop);

    uint8_t key[DERIVED_KEY_SIZE];
    if (!key_derive(&log->keys, LOG_KEY_ID, version, log->header->key_seed, key)) {
        stop->kind = STOP_ERROR;
        return error_set(&stop->why, CODE_KEY_MISSING,
                         "is encrypted with version %" PRIu32 " of key %d, which was not given",
                         version, LOG_KEY_ID);
    }
    reader->has_key = cipher_set_key(reader->cipher, key, log->keys.mode);
    reader->key_version = version;
    OPENSSL_cleanse(key, sizeof key);
    return reader->has_key || cipher_failed(stop);
}

bool log_reader_decrypt(struct log_reader *reader, const uint8_t iv[CIPHER_IV_SIZE], uint8_t *bytes,
                        size_t size, struct stop *stop)
{
    return cipher_decrypt(reader->cipher, iv, bytes, size) || cipher_failed(stop);
}

enum mtr_status log_reader_bad_records(const struct log_reader *reader, uint64_t position,
                                       struct stop *stop)
{
    stop->kind = error_is_damage(&stop->why) ? STOP_CONTENT : STOP_ERROR;
    if (stop->kind == STOP_CONTENT)
        error_prefix(&stop->why, "has a bad record in the mini-transaction at LSN %" PRIu64,
                     position_lsn(reader->log, position));
    return MTR_FAILED;
}
