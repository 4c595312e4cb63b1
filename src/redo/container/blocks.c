/* The container of 512-byte blocks, up to MariaDB 10.7. Blocks are checked and decrypted as they
 * are loaded, and only their payloads stay in the window. */
#include <inttypes.h>

#include "redo/container/reader.h"
#include "support/crc.h"

#define NO_CHECKSUM UINT32_C(0xDEADBEEF) /* innodb_log_checksums=OFF */
#define NUMBER_MASK UINT32_C(0x7FFFFFFF) /* the top bit marks the start of a write */
#define NUMBER_PERIOD (UINT32_C(1) << 30)

enum { USED_ENCRYPTED = 1 << 15 }; /* MySQL's mark, in a block's length */

static bool check_number(struct log_reader *reader, const uint8_t *block, uint64_t lsn)
{
    return (get_be32(block) & NUMBER_MASK) == lsn / BLOCK_SIZE % NUMBER_PERIOD + 1 ||
           stop_damaged(&reader->load_limit, STOP_CHECKSUM,
                        "has a block from another place at LSN %" PRIu64, lsn);
}

static bool check_block(struct log_reader *reader, const uint8_t *block, uint64_t lsn)
{
    const struct log_header *header = reader->log->header;
    uint32_t stored = get_be32(block + BLOCK_CRC);
    bool sound = stored == crc32c(0, block, BLOCK_CRC);
    bool may_lack_sum =
        header->format.may_lack_checksums && (!header->encrypted || header->format.uses_keyring);
    if (!sound && (stored != NO_CHECKSUM || !may_lack_sum))
        return stop_damaged(&reader->load_limit, STOP_CHECKSUM,
                            "fails a checksum in the block at LSN %" PRIu64, lsn);
    reader->unverified |= !sound;
    return check_number(reader, block, lsn);
}

static bool decrypt_block(struct log_reader *reader, uint8_t *block, uint64_t lsn)
{
    const struct log_header *header = reader->log->header;
    uint32_t version =
        blocks_have_key_version(header) ? get_be32(block + BLOCK_KEY_VERSION) : header->key_version;
    uint8_t iv[CIPHER_IV_SIZE];
    put_be32(iv, get_be32(block) & NUMBER_MASK);
    memcpy(iv + sizeof(uint32_t), header->nonce, sizeof header->nonce);
    put_be64(iv + sizeof iv - sizeof lsn, lsn);
    return log_reader_use_key(reader, version, &reader->load_limit) &&
           log_reader_decrypt(reader, iv, block + BLOCK_USED,
                              block_payload_end(header) - BLOCK_USED, &reader->load_limit);
}

/* MySQL encrypts the checksum too, so without the key only the number can be checked. */
static bool open_keyring_block(struct log_reader *reader, uint8_t *block, uint64_t lsn)
{
    const struct log_file *log = reader->log;
    unsigned used = get_be16(block + BLOCK_USED);
    if (!(used & USED_ENCRYPTED))
        return check_block(reader, block, lsn);
    if (!check_number(reader, block, lsn))
        return false;
    if (log->locked)
        return true;

    put_be16(block + BLOCK_USED, used - USED_ENCRYPTED);
    if (!log->header->encrypted && get_be32(block + BLOCK_CRC) == crc32c(0, block, BLOCK_CRC))
        return stop_damaged(&reader->load_limit, STOP_CHECKSUM,
                            "has a damaged length in the block at LSN %" PRIu64, lsn);
    if (keyring_cipher_select(&reader->keyring_cipher, &log->keys, KEYRING_LOG_ID,
                              log->header->key_info) &&
        keyring_decrypt(&reader->keyring_cipher, block + BLOCK_PAYLOAD, BLOCK_SIZE - BLOCK_PAYLOAD))
        return check_block(reader, block, lsn);
    reader->load_limit.kind = STOP_ERROR;
    return error_set(&reader->load_limit.why, CODE_UNSUPPORTED,
                     "is encrypted from LSN %" PRIu64 " on, but its header has no key for that",
                     lsn);
}

/* Checks a block, and decrypts it unless the log is locked. */
static bool open_block(struct log_reader *reader, uint8_t *block, uint64_t lsn)
{
    const struct log_file *log = reader->log;
    if (log->header->format.uses_keyring)
        return open_keyring_block(reader, block, lsn);
    return check_block(reader, block, lsn) &&
           (!log->header->encrypted || log->locked || decrypt_block(reader, block, lsn));
}

/* Appends the payload to the window. False if no block can follow this one. */
static bool add_block(struct log_reader *reader, uint8_t *block)
{
    const struct log_file *log = reader->log;
    uint64_t lsn = reader->loaded_lsn;
    if (!open_block(reader, block, lsn))
        return false;

    unsigned payload_end = BLOCK_PAYLOAD + log->payload;
    unsigned used = log->locked ? BLOCK_SIZE : get_be16(block + BLOCK_USED);
    if (used != BLOCK_SIZE && (used < BLOCK_PAYLOAD || used >= payload_end))
        return stop_damaged(&reader->load_limit, STOP_CONTENT,
                            "has a block of the impossible length %u at LSN %" PRIu64, used, lsn);
    unsigned first = log->locked ? BLOCK_PAYLOAD : get_be16(block + BLOCK_FIRST_MTR);
    if (reader->first_start == POSITION_NONE && first >= BLOCK_PAYLOAD && first < payload_end)
        reader->first_start = log_reader_end(reader) + first - BLOCK_PAYLOAD;

    size_t size = min_u64(used, payload_end) - BLOCK_PAYLOAD;
    memmove(reader->bytes.items + reader->bytes.count, block + BLOCK_PAYLOAD, size);
    reader->bytes.count += size;
    reader->loaded_lsn += used;
    if (used == BLOCK_SIZE)
        return true;
    if (lsn + BLOCK_SIZE < log->header->size_lsn)
        return stop_damaged(&reader->load_limit, STOP_SHORT_BLOCK,
                            "breaks off at LSN %" PRIu64 ", before the end of the file",
                            reader->loaded_lsn);
    reader->load_limit.kind = STOP_FILE_END;
    return false;
}

static void load(struct log_reader *reader, uint64_t end)
{
    const struct log_file *log = reader->log;
    uint64_t count =
        (min_u64(end, log->end) - log_reader_end(reader) + log->payload - 1) / log->payload;
    if (!vec_reserve(&reader->bytes, reader->bytes.count + count * BLOCK_SIZE + 1)) {
        (void)stop_no_memory(&reader->load_limit);
        return;
    }
    uint8_t *blocks = reader->bytes.items + reader->bytes.count;
    if (!source_read(log->source, blocks, count * BLOCK_SIZE,
                     BLOCKS_START + (reader->loaded_lsn - log->base_lsn),
                     &reader->load_limit.why)) {
        reader->load_limit.kind = STOP_ERROR;
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (!add_block(reader, blocks + i * BLOCK_SIZE))
            return;
    if (log_reader_end(reader) == log->end)
        reader->load_limit.kind = STOP_FILE_END;
}

static uint64_t guess(struct log_reader *reader, uint64_t begin, uint64_t end)
{
    log_reader_seek(reader, begin);
    load(reader, end);
    return reader->first_start;
}

static enum mtr_status take(struct log_reader *reader, uint64_t position, size_t *size,
                            struct stop *stop)
{
    const struct log_file *log = reader->log;
    const uint8_t *bytes = reader->bytes.items + (position - reader->start);
    size_t available = log_reader_end(reader) - position;
    if (log->locked) {
        /* Where mtrs end cannot be seen, so the rest of each block stands for one. */
        *size = log->payload - position % log->payload;
    } else if (bytes[0] == 0 && log->header->format.ends_mtrs_with_zero) {
        *size = 1; /* an empty mtr, as MariaDB 10.5 writes behind each rename */
    } else {
        enum mtr_status status =
            log->records->split(bytes, available, &reader->parts, size, &stop->why);
        if (status != MTR_WHOLE)
            return status == MTR_FAILED ? log_reader_bad_records(reader, position, stop) : status;
        if (log->header->format.ends_mtrs_with_zero && bytes[*size - 1] != 0) {
            error_format(&stop->why, CODE_REDO_DAMAGED, 0, "it ends as in a newer format");
            return log_reader_bad_records(reader, position, stop);
        }
    }
    reader->plain_size = *size;

    /* An mtr that fills its block ends behind the header of the next, which must exist,
     * unless that is known to be the end of the backup. */
    if (*size < available)
        return MTR_WHOLE;
    uint64_t end_lsn = position_lsn(log, position + *size);
    return end_lsn > reader->loaded_lsn && end_lsn != log->stop_lsn ? MTR_INCOMPLETE : MTR_WHOLE;
}

const struct container *container_blocks(void)
{
    static const struct container container = {load, guess, take};
    return &container;
}
