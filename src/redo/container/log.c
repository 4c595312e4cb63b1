#include "redo/container/log.h"

#include <inttypes.h>

#include "crypto/keyring.h"
#include "redo/container/reader.h"
#include "support/bytes.h"
#include "support/crc.h"
#include "support/path.h"

/* Far above any real LSN, and low enough that adding a file's size cannot overflow. */
#define LSN_MAX (UINT64_C(1) << 62)

enum { CHECKPOINT_RECORD_SIZE = 11, CHECKPOINT_MTR_SIZE = LOG_PREPARED_SIZE - STREAM_START };

#define FIRST_RESERVED_SPACE UINT32_C(0xFFFFFFF0)

static const struct log_format logical_blocks = {container_blocks,
                                                 records_legacy,
                                                 FIRST_RESERVED_SPACE,
                                                 .in_blocks = true,
                                                 .may_lack_checksums = true,
                                                 .has_checkpoint_record = true,
                                                 .has_unlogged_changes = true,
                                                 .truncates_in_place = true};
static const struct log_format mysql8_blocks = {container_blocks,
                                                records_mysql8,
                                                FIRST_RESERVED_SPACE,
                                                .dictionary_space = UINT32_C(0xFFFFFFFE),
                                                .starts_inside_mtr = true,
                                                .runs_past_last_lsn = true,
                                                .has_flags = true,
                                                .uses_keyring = true,
                                                .in_blocks = true,
                                                .may_lack_checksums = true,
                                                .has_unlogged_changes = true};
static const struct log_format physical_blocks = {container_blocks,
                                                  records_physical,
                                                  FIRST_RESERVED_SPACE,
                                                  .in_blocks = true,
                                                  .ends_mtrs_with_zero = true,
                                                  .has_checkpoint_record = true};
static const struct log_format physical_stream = {
    container_stream, records_physical, FIRST_RESERVED_SPACE, .has_checkpoint_record = true,
    .carries_start_lsn = true};

struct known_format {
    uint32_t code;
    const struct log_format *format; /* NULL if it is not replayed */
    const char *plain; /* the descriptions; NULL if the code does not occur in that form */
    const char *encrypted;
};

static const struct known_format known_formats[] = {
    {0, NULL, "MySQL 5.6, MariaDB 10.1 or older", NULL},
    {FORMAT_5_7, &logical_blocks, "MySQL 5.7 or MariaDB 10.2", NULL},
    {FORMAT_5_7 | FORMAT_ENCRYPTED, &logical_blocks, NULL, "MariaDB 10.2, encrypted"},
    {2, NULL, "MySQL 8.0", NULL},
    {3, &mysql8_blocks, "MySQL 8.0", NULL},
    {4, &mysql8_blocks, "MySQL 8.0", NULL},
    {5, &mysql8_blocks, "MySQL 8.0", NULL},
    {6, &mysql8_blocks, "MySQL 8.0.30 or later", NULL},
    {FORMAT_10_3, &logical_blocks, "MariaDB 10.2 or 10.3", NULL},
    {FORMAT_10_3 | FORMAT_ENCRYPTED, &logical_blocks, NULL, "MariaDB 10.2 or 10.3, encrypted"},
    {FORMAT_10_4, &logical_blocks, "MariaDB 10.4", NULL},
    {FORMAT_10_4 | FORMAT_ENCRYPTED, &logical_blocks, NULL, "MariaDB 10.4, encrypted"},
    {FORMAT_10_5, &physical_blocks, "MariaDB 10.5 to 10.7", NULL},
    {FORMAT_10_5 | FORMAT_ENCRYPTED, &physical_blocks, NULL, "MariaDB 10.5 to 10.7, encrypted"},
    {FORMAT_10_8, &physical_stream, "MariaDB 10.8 or later", "MariaDB 10.8 or later, encrypted"},
    {FORMAT_10_8_SEALED, &physical_stream, NULL, "MariaDB 10.8 or later, encrypted"},
};

static const struct known_format *find_format(uint32_t code)
{
    for (size_t i = 0; i < COUNT_OF(known_formats); i++)
        if (known_formats[i].code == code)
            return &known_formats[i];
    return NULL;
}

static bool ends_in_crc(const uint8_t *bytes, size_t size)
{
    return crc32c(0, bytes, size - LOG_CRC_SIZE) == get_be32(bytes + size - LOG_CRC_SIZE);
}

static void put_crc_at_end(uint8_t *bytes, size_t size)
{
    put_be32(bytes + size - LOG_CRC_SIZE, crc32c(0, bytes, size - LOG_CRC_SIZE));
}

/* The text ends up in messages, so it is made printable. */
static void read_creator(const uint8_t *start, struct log_header *out)
{
    const uint8_t *text = start + HEADER_CREATOR;
    for (size_t i = 0; i + 1 < sizeof out->creator && text[i]; i++)
        out->creator[i] = (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
}

/* Slots of both containers begin with a number that grows. From MySQL 8.0.30 it is always 0, and
 * the LSN behind it decides. NULL if neither is valid. */
static const uint8_t *newer_slot(const uint8_t *first, const uint8_t *second, size_t size)
{
    if (!ends_in_crc(first, size))
        return ends_in_crc(second, size) ? second : NULL;
    size_t at = get_be64(first) || get_be64(second) ? 0 : BLOCKS_SLOT_LSN;
    return ends_in_crc(second, size) && get_be64(second + at) > get_be64(first + at) ? second
                                                                                     : first;
}

static bool no_checkpoint(struct error *err)
{
    return error_set(err, CODE_REDO_DAMAGED, "has no checkpoint with a good checksum");
}

static bool impossible_checkpoint(const struct log_header *header, struct error *err)
{
    return error_set(err, CODE_REDO_DAMAGED, "has its checkpoint at the impossible LSN %" PRIu64,
                     header->checkpoint_lsn);
}

static bool cut_in_header(uint64_t size, struct error *err)
{
    return error_set(err, CODE_REDO_CUT, "ends inside its header, after %" PRIu64 " bytes", size);
}

static bool read_blocks_header(const uint8_t *start, uint64_t size, struct log_header *out,
                               struct error *err)
{
    if (size < BLOCKS_START)
        return cut_in_header(size, err);
    const uint8_t *slot = newer_slot(start + BLOCKS_SLOT_1, start + BLOCKS_SLOT_2, BLOCK_SIZE);
    if (!slot)
        return no_checkpoint(err);

    out->checkpoint_lsn = get_be64(slot + BLOCKS_SLOT_LSN);
    uint64_t in_block = out->checkpoint_lsn % BLOCK_SIZE;
    if (out->checkpoint_lsn > LSN_MAX || in_block >= block_payload_end(out))
        return impossible_checkpoint(out, err);
    out->size_lsn =
        out->checkpoint_lsn - in_block + (size - BLOCKS_START) / BLOCK_SIZE * BLOCK_SIZE;
    if (out->format.uses_keyring) {
        memcpy(out->key_info, start + HEADER_KEY_INFO, sizeof out->key_info);
        out->encrypted = key_info_is_known(out->key_info);
    } else if (out->encrypted) {
        out->key_version = get_be32(slot + BLOCKS_SLOT_KEY_VERSION);
        memcpy(out->nonce, slot + BLOCKS_SLOT_NONCE, sizeof out->nonce);
        memcpy(out->key_seed, slot + BLOCKS_SLOT_KEY_SEED, sizeof out->key_seed);
    }
    return true;
}

static void make_checkpoint_mtr(uint8_t out[CHECKPOINT_MTR_SIZE], uint64_t lsn)
{
    static const uint8_t head[] = {0xFA, 0, 0}; /* FILE_CHECKPOINT of 10 bytes, space 0, page 0 */
    memcpy(out, head, sizeof head);
    put_be64(out + sizeof head, lsn);
    out[CHECKPOINT_RECORD_SIZE] = STREAM_TERMINATOR;
    put_be32(out + CHECKPOINT_RECORD_SIZE + 1, crc32c(0, out, CHECKPOINT_RECORD_SIZE));
}

static bool read_stream_header(const uint8_t *start, uint64_t size, struct log_header *out,
                               struct error *err)
{
    if (size < STREAM_START)
        return cut_in_header(size, err);
    const uint8_t *slot =
        newer_slot(start + STREAM_SLOT_1, start + STREAM_SLOT_2, STREAM_SLOT_SIZE);
    if (!slot)
        return no_checkpoint(err);

    out->checkpoint_lsn = get_be64(slot);
    out->first_lsn = get_be64(start + HEADER_FIRST_LSN);
    if (out->checkpoint_lsn > LSN_MAX || out->checkpoint_lsn < out->first_lsn)
        return impossible_checkpoint(out, err);
    out->size_lsn = out->first_lsn + (size - STREAM_START);
    if (out->encrypted) {
        out->key_version = get_be32(start + HEADER_KEY_VERSION);
        memcpy(out->key_seed, start + HEADER_KEY_SEED, sizeof out->key_seed);
    } else if (size == LOG_PREPARED_SIZE && out->checkpoint_lsn == out->first_lsn) {
        uint8_t mtr[CHECKPOINT_MTR_SIZE];
        make_checkpoint_mtr(mtr, out->checkpoint_lsn);
        out->only_checkpoint = memcmp(start + STREAM_START, mtr, sizeof mtr) == 0;
    }
    return true;
}

static bool is_spent(const uint8_t *start, uint64_t size, const char *creator)
{
    return size == 0 || (size == BLOCKS_START && all_zero(start, BLOCKS_START)) ||
           starts_with(creator, "    bkup");
}

bool log_read_header(const struct source *source, struct log_header *out, struct error *err)
{
    uint8_t start[LOG_PREPARED_SIZE] = {0};
    *out = (struct log_header){.state = LOG_FOREIGN, .description = "unknown"};
    if (source->size && !source_read(source, start, min_u64(source->size, sizeof start), 0, err))
        return false;

    out->code = get_be32(start);
    read_creator(start, out);
    if (is_spent(start, source->size, out->creator)) {
        out->state = LOG_SPENT;
        out->description = "used up by a prepare";
        return true;
    }
    if (source->size < HEADER_SIZE)
        return cut_in_header(source->size, err);
    if (all_zero(start, HEADER_SIZE))
        return error_set(err, CODE_REDO_DAMAGED, "has only zeros for a header");

    const struct known_format *known = find_format(out->code);
    if (!known)
        return error_set(err, CODE_REDO_FORMAT,
                         "has the unknown format code 0x%08" PRIX32 ", and the creator \"%s\"",
                         out->code, out->creator);
    bool by_xtrabackup = starts_with(out->creator, "xtrabkup");
    out->from_backup = by_xtrabackup || starts_with(out->creator, "Backup ");
    out->encrypted = known->encrypted && (!known->plain || get_be32(start + HEADER_KEY_ID));
    out->description = out->encrypted ? known->encrypted : known->plain;
    if (!known->format)
        return true;
    if (known->format->uses_keyring && !all_zero(start + HEADER_KEY_INFO, KEY_INFO_SIZE) &&
        !key_info_is_known(start + HEADER_KEY_INFO)) {
        out->description = "MySQL 8 with an unknown kind of encryption";
        return true;
    }
    out->state = LOG_READABLE;
    out->format = *known->format;

    /* XtraBackup writes its name into the server's header, and leaves the CRC as it was. */
    if (!(by_xtrabackup && out->format.may_lack_checksums) && !ends_in_crc(start, HEADER_SIZE))
        return error_set(err, CODE_REDO_DAMAGED, "has a header that fails its checksum");
    if (out->format.has_flags && get_be32(start + HEADER_FLAGS) & HEADER_FLAGS_UNLOGGED)
        return error_set(err, CODE_REDO_FORMAT,
                         "was copied while the server's redo log was disabled");
    return out->format.in_blocks ? read_blocks_header(start, source->size, out, err)
                                 : read_stream_header(start, source->size, out, err);
}

bool log_is_locked(const struct log_header *header, const struct key_source *keys)
{
    if (header->format.uses_keyring)
        return header->encrypted && !key_info_opens(keys, KEYRING_LOG_ID, header->key_info);
    return header->encrypted && !key_newest_version(keys, LOG_KEY_ID);
}

void log_make_prepared(uint8_t out[LOG_PREPARED_SIZE], const char *creator, uint64_t end_lsn)
{
    uint64_t checkpoint = end_lsn - CHECKPOINT_MTR_SIZE;
    memset(out, 0, LOG_PREPARED_SIZE);
    put_be32(out, FORMAT_10_8);
    put_be64(out + HEADER_FIRST_LSN, checkpoint);
    memcpy(out + HEADER_CREATOR, creator, strnlen(creator, HEADER_KEY_ID - HEADER_CREATOR - 1));
    put_crc_at_end(out, HEADER_SIZE);

    put_be64(out + STREAM_SLOT_1, checkpoint);
    put_be64(out + STREAM_SLOT_1 + STREAM_SLOT_RECORD_LSN, checkpoint);
    put_crc_at_end(out + STREAM_SLOT_1, STREAM_SLOT_SIZE);
    make_checkpoint_mtr(out + STREAM_START, checkpoint);
}
