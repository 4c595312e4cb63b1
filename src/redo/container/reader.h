/* Reads plain mtrs from any place in a log, whatever its container and encryption.
 *
 * A position counts the bytes that carry mtrs: in a stream all those after the header, in blocks
 * only the payloads. */
#pragma once

#include "crypto/cipher.h"
#include "crypto/keyring.h"
#include "redo/container/layout.h"
#include "support/bytes.h"

/* Servers recover mtrs of up to 2 MiB. */
enum { MTR_SIZE_MAX = 64 * MIB };

/* What all readers of one log share. */
struct log_file {
    const struct source *source;
    const struct log_header *header;
    const struct container *container;
    const struct record_format *records;
    struct key_source keys;
    bool locked;       /* only checksums are checked; there are no parts */
    uint64_t base_lsn; /* of the first byte after the header */
    uint64_t first;    /* the position of the checkpoint */
    uint64_t end;      /* the position at which the file ends */
    uint64_t stop_lsn; /* mtrs that start here or later do not count; UINT64_MAX if all do */
    unsigned payload;  /* the size of a block's; 0 in a stream */
};

/* Why no mtr follows. Whether that is a fault depends on where the log should end. */
enum stop_kind {
    STOP_NONE,
    STOP_FILE_END,
    STOP_SHORT_BLOCK, /* it ends the log, though the file goes on */
    STOP_CHECKSUM,
    STOP_CONTENT, /* nonsense under a good checksum, as a wrong key makes it */
    STOP_ERROR,   /* a fault wherever it is */
};

struct stop {
    enum stop_kind kind;
    uint64_t lsn; /* up to which the log is sound */
    struct error why;
};

/* One thread's window on a log. It is ready when it is zeroed and has its `log`. */
struct log_reader {
    const struct log_file *log;
    uint64_t start; /* the position of the window's first byte */
    VEC(uint8_t) bytes;
    uint64_t loaded_lsn;
    struct stop load_limit; /* why no more can be loaded */
    uint64_t first_start;   /* the first position at which a block says that an mtr starts */
    bool unverified;        /* some block had no checksum */

    struct mtr_parts parts; /* of the last mtr */
    size_t plain_size;      /* of its records */

    struct cipher *cipher;
    struct keyring_cipher keyring_cipher;
    bool has_key;
    uint32_t key_version;
    VEC(uint8_t) message;
};

#define POSITION_NONE UINT64_MAX

struct container {
    /* Loads on, up to position `end` at least, or else sets the load limit. */
    void (*load)(struct log_reader *reader, uint64_t end);

    /* Loads from `begin` to `end`, and guesses where the first mtr there starts; or POSITION_NONE.
     * `begin` is a multiple of a block's payload, and is not 0. */
    uint64_t (*guess)(struct log_reader *reader, uint64_t begin, uint64_t end);

    /* Checks, decrypts in place and splits the loaded mtr at a position. `*size` is how far on the
     * next one is. MTR_FAILED fills the kind and reason of `stop`. */
    enum mtr_status (*take)(struct log_reader *reader, uint64_t position, size_t *size,
                            struct stop *stop);
};

const struct container *container_blocks(void);
const struct container *container_stream(void);

/* For a readable log. The caller adds keys, or sets `locked`. */
void log_file_init(struct log_file *log, const struct source *source,
                   const struct log_header *header);

static inline uint64_t position_lsn(const struct log_file *log, uint64_t position)
{
    if (!log->payload)
        return log->base_lsn + position;
    return log->base_lsn + position / log->payload * BLOCK_SIZE + BLOCK_PAYLOAD +
           position % log->payload;
}

static inline uint64_t log_reader_end(const struct log_reader *reader)
{
    return reader->start + reader->bytes.count;
}

/* Empties the window, and moves it so that it will include `position`. */
void log_reader_seek(struct log_reader *reader, uint64_t position);
void log_reader_free(struct log_reader *reader);

/* For the containers. These three fill `stop` if they fail. */
bool log_reader_use_key(struct log_reader *reader, uint32_t version, struct stop *stop);
bool log_reader_decrypt(struct log_reader *reader, const uint8_t iv[CIPHER_IV_SIZE], uint8_t *bytes,
                        size_t size, struct stop *stop);
/* Explains a failure of the record format's split() on the mtr at a position. */
enum mtr_status log_reader_bad_records(const struct log_reader *reader, uint64_t position,
                                       struct stop *stop);

/* These two return false. */
#define stop_damaged(stop, stop_kind, ...) \
    ((stop)->kind = (stop_kind), error_set(&(stop)->why, CODE_REDO_DAMAGED, __VA_ARGS__))
#define stop_no_memory(stop) ((stop)->kind = STOP_ERROR, error_no_memory(&(stop)->why))
