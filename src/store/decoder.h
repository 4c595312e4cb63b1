/* The compressed and encrypted formats, each as a reader on top of another. */
#pragma once

#include "store/reader.h"

enum packing {
    PACKING_NONE,
    PACKING_GZIP,
    PACKING_ZSTD,
    PACKING_LZ4,
    PACKING_LZ4_LEGACY,
    PACKING_BZIP2,
    PACKING_XZ,
    PACKING_QPRESS,
    PACKING_XBCRYPT
};

/* The most that a format may ask to have in memory at once. Real blocks have 64 KiB by default. */
enum { DECODER_BLOCK_MAX = 256 * MIB };

struct decoder_options {
    uint64_t memory; /* bounds the window of zstd */
    const uint8_t *key;
    size_t key_size;
    unsigned threads;       /* for frames of zstd that are decoded at once; may be 0 */
    uint64_t frames_memory; /* bounds what they unpack to */
};

/* For people: "gzip". */
const char *packing_name(enum packing packing);

/* Tells the format by the first bytes, and consumes none. */
bool decoder_detect(struct reader *reader, enum packing *packing, struct error *err);

/* Each puts a decoder on top of `*stack`, which the caller closes whatever the result. */
bool decoder_push(struct reader **stack, enum packing packing,
                  const struct decoder_options *options, struct error *err);
bool qpress_push(struct reader **stack, struct error *err);
bool xbcrypt_push(struct reader **stack, const uint8_t *key, size_t key_size, struct error *err);

/* Whether `reader` decrypts a version of xbcrypt that cannot tell a wrong key. */
bool xbcrypt_key_is_unproven(const struct reader *reader);
