/* The bytes of an entry that is not simply the file of its name. */
#pragma once

#include "store/landing.h"
#include "store/tap.h"
#include "support/digest.h"
#include "support/source.h"
#include "support/spool.h"
#include "support/vec.h"

/* InnoDB's largest tablespace: 2^32 pages of 64 KiB. */
#define CONTENT_SIZE_MAX (UINT64_C(1) << 48)

enum content_place {
    CONTENT_STREAM, /* pieces of the store's own file */
    CONTENT_SPOOL,
    CONTENT_FILE, /* the whole of another file */
    CONTENT_LANDED,
    CONTENT_TAPE, /* pieces of what a compressed file unpacks to */
};

/* The CRC-32 that `size` bytes at `at` of the stream must have. */
struct content_sum {
    uint64_t at;
    uint64_t size;
    uint32_t crc;
};

struct store_content {
    enum content_place place;
    const char *origin; /* the other file, or the packed entry that was unpacked; else NULL */
    uint64_t size;
    VEC(struct source_piece) pieces;
    VEC(struct content_sum) sums;
    bool head_only;    /* in place of the spool, `head` gets up to `head_max` bytes */
    bool has_digest;   /* its bytes pass by as the stream is listed */
    bool is_withdrawn; /* see store_entry_is_withdrawn() */
    size_t head_max;
    VEC(uint8_t) head;
    struct running_digest digest;
    struct store_tap *tap; /* may be NULL */
    void *tap_state;
    const char *tap_path;

    /* See store/landing.h. */
    struct landing *landing;
    size_t number; /* 0 until it has a file */
    uint64_t landed_size;
    bool has_small_holes;

    /* See store/tape.h. */
    struct tape *tape;
    VEC(struct source_piece) retained; /* from the tape's positions to the spool's; sorted */
    uint64_t retains_until;            /* an offset in the file, while it is listed */
    bool is_delta;
    bool lacks_bytes; /* some are not retained */
};

void content_free(struct store_content *content);

/* Notes where some bytes are, in place of any that were noted for the same range. */
bool content_put(struct store_content *content, struct source_piece piece, struct error *err);

/* One thread's unpacking of files. Its lander must be closed. */
struct intake {
    struct spool *spool;
    struct lander lander;
    uint64_t position; /* of the bytes that come next, in what the input unpacks to */
    uint64_t kept;     /* how many it has spooled or landed */
};

/* Takes bytes for `start` of the content, to wherever its place is. Fails with CODE_NO_SPACE rather
 * than let the spool fill the disk, since a small input can unpack to any size. */
bool content_take(struct store_content *content, struct intake *intake, uint64_t start,
                  const uint8_t *bytes, size_t size, struct error *err);
/* After its last bytes. */
bool content_finish(struct store_content *content, struct intake *intake, struct error *err);

/* Adds `piece->size` bytes to the spool in the same way, and sets `piece->at`. */
bool content_append(struct spool *spool, const uint8_t *bytes, struct source_piece *piece,
                    struct error *err);

/* Frees the room that a range of a spooled content takes. It reads as zeros afterwards. */
void content_release(const struct store_content *content, const struct spool *spool, uint64_t start,
                     uint64_t end);

/* How far the unpacking of a backup had come. */
struct unpacked_share {
    uint64_t kept;
    uint64_t read;  /* of its packed bytes */
    uint64_t total; /* 0 for a pipe */
};

/* If `err` is for lack of space, adds an estimate of what is needed. */
void content_tell_space(const struct spool *spool, const struct unpacked_share *share,
                        struct error *err);

/* Lets the content reach `size`, with zeros. */
bool content_extend(struct store_content *content, uint64_t size, struct error *err);

bool content_test_sums(const struct store_content *content, const struct file *stream,
                       struct error *err);
