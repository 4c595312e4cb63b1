/* Telling the formats apart, and those that a library decodes. Each may hold many frames.
 * libarchive is slower at gzip and does not test its checksum, and it cannot read `zstd --long=31`.
 * So those two have their own libraries, as has lz4, which like zstd also packs single files. */
#include "store/decoder.h"

#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "store/unarchive.h"
#include "store/zstd_frames.h"

static const struct {
    const char *name;
    const char *magic;
    int (*filter)(struct archive *archive); /* if libarchive decodes it */
} packings[] = {
    [PACKING_NONE] = {"", "", NULL},
    [PACKING_GZIP] = {"gzip", "\x1f\x8b\x08", NULL},
    [PACKING_ZSTD] = {"zstd", "\x28\xb5\x2f\xfd", NULL},
    [PACKING_LZ4] = {"lz4", "\x04\x22\x4d\x18", NULL},
    [PACKING_LZ4_LEGACY] = {"legacy lz4", "\x02\x21\x4c\x18", archive_read_support_filter_lz4},
    [PACKING_BZIP2] = {"bzip2", "BZh", archive_read_support_filter_bzip2},
    [PACKING_XZ] = {"xz", "\3757zXZ", archive_read_support_filter_xz},
    [PACKING_QPRESS] = {"qpress", "qpress10", NULL},
    [PACKING_XBCRYPT] = {"xbcrypt", "XBCRYP0", NULL},
};

enum {
    MAGIC_MAX = 8,
    SKIPPABLE_HEADER = 8,
    SKIPPABLE_LOOKAHEAD_MAX = MIB,
    GZIP_HEADER_MAX = 128 * KIB,
    WINDOW_LOG_DEFAULT = 27,
    WINDOW_LOG_MAX = 31,
};

/* One call of a library: it is told what there is, and leaves what it used. */
struct step {
    uint8_t *in;
    size_t in_size;
    uint8_t *out;
    size_t out_size;
    bool frame_ended;
};

struct frame_decoder {
    struct reader reader;
    bool (*step)(struct frame_decoder *self, struct step *step, struct error *err);
    size_t header_max; /* how much a frame's first step must be able to see */
    bool in_frame;
    uint64_t frame_size; /* what the current frame has unpacked to, or else the last one */
    struct decoder_options options;
    struct inflate_state *gzip;
    ZSTD_DCtx *zstd;
    LZ4F_dctx *lz4;
};

static bool gzip_step(struct frame_decoder *self, struct step *step, struct error *err)
{
    struct inflate_state *state = self->gzip;
    if (!self->in_frame) {
        isal_inflate_reset(state);
        state->crc_flag = ISAL_GZIP_NO_HDR_VER;
    }
    state->next_in = step->in;
    state->avail_in = (uint32_t)step->in_size;
    state->next_out = step->out;
    state->avail_out = (uint32_t)step->out_size;

    int result = ISAL_DECOMP_OK;
    if (!self->in_frame) {
        struct isal_gzip_header header = {0};
        result = isal_read_gzip_header(state, &header);
        if (result == ISAL_END_INPUT && step->in_size < GZIP_HEADER_MAX)
            return error_set(err, CODE_STREAM_CUT, "ends early, inside a gzip header");
    }
    if (result == ISAL_DECOMP_OK)
        result = isal_inflate(state);
    if (result != ISAL_DECOMP_OK)
        return error_set(err, CODE_PACKED_DAMAGED, "gzip: %s",
                         result == ISAL_INCORRECT_CHECKSUM ? "wrong checksum" : "invalid data");
    step->in_size -= state->avail_in;
    step->out_size -= state->avail_out;
    step->frame_ended = state->block_state == ISAL_BLOCK_FINISH;
    return true;
}

static bool zstd_step(struct frame_decoder *self, struct step *step, struct error *err)
{
    ZSTD_inBuffer in = {step->in, step->in_size, 0};
    ZSTD_outBuffer out = {step->out, step->out_size, 0};
    size_t result = ZSTD_decompressStream(self->zstd, &out, &in);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return error_no_memory(err);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return error_set(err, CODE_NO_MEMORY, "zstd: the window is larger than --use-memory");
    if (ZSTD_isError(result))
        return error_set(err, CODE_PACKED_DAMAGED, "zstd: %s", ZSTD_getErrorName(result));
    step->in_size = in.pos;
    step->out_size = out.pos;
    step->frame_ended = result == 0;
    return true;
}

static bool lz4_step(struct frame_decoder *self, struct step *step, struct error *err)
{
    size_t result =
        LZ4F_decompress(self->lz4, step->out, &step->out_size, step->in, &step->in_size, NULL);
    if (LZ4F_isError(result))
        return error_set(err, CODE_PACKED_DAMAGED, "lz4: %s", LZ4F_getErrorName(result));
    step->frame_ended = result == 0;
    return true;
}

/* Tapes and `dd conv=sync` fill the last block with zeros, which gzip itself passes over. */
static bool skip_padding(struct reader *input, struct error *err)
{
    while (reader_available(input) > 0) {
        if (!all_zero(reader_bytes(input), reader_available(input)))
            return error_set(err, CODE_PACKED_DAMAGED, "gzip: more data follows a run of zeros");
        reader_consume(input, reader_available(input));
        if (!reader_fill(input, 1, err))
            return false;
    }
    return true;
}

static bool produce_frames(struct reader *reader, struct error *err)
{
    struct frame_decoder *self = (struct frame_decoder *)reader;
    struct reader *input = reader->input;
    if (!reader_fill(input, self->in_frame ? 1 : self->header_max, err))
        return false;
    bool is_padded =
        self->gzip && !self->in_frame && reader_available(input) > 0 && *reader_bytes(input) == 0;
    if (is_padded && !skip_padding(input, err))
        return false;
    if (reader_available(input) == 0 && !self->in_frame) {
        reader->ended = true;
        return true;
    }

    if (self->zstd && !self->in_frame && self->frame_size)
        return zstd_frames_produce(reader, &self->options, &self->frame_size, err);

    struct step step = {reader_bytes(input), reader_available(input),
                        reader_room(reader, READER_STEP), READER_STEP, false};
    if (!step.out)
        return error_no_memory(err);
    if (!self->step(self, &step, err))
        return false;
    reader_consume(input, step.in_size);
    reader->end += step.out_size;
    self->frame_size += step.out_size;
    self->in_frame = !step.frame_ended;
    if (step.in_size > 0 || step.out_size > 0 || step.frame_ended)
        return true;
    return reader_need(input, 1, err) &&
           error_set(err, CODE_PACKED_DAMAGED, "a compressed frame cannot be decoded");
}

static void release_frames(struct reader *reader)
{
    struct frame_decoder *self = (struct frame_decoder *)reader;
    free(self->gzip);
    ZSTD_freeDCtx(self->zstd);
    LZ4F_freeDecompressionContext(self->lz4);
}

/* `zstd --long` needs more than the library allows by default. */
static int window_log(uint64_t memory)
{
    int log = WINDOW_LOG_DEFAULT;
    while (log < WINDOW_LOG_MAX && memory >> (log + 1) > 0)
        log++;
    return log;
}

static bool start_library(struct frame_decoder *self, enum packing packing,
                          const struct decoder_options *options)
{
    self->reader.release = release_frames;
    self->options = *options;
    self->header_max = 1;
    if (packing == PACKING_GZIP) {
        self->step = gzip_step;
        self->header_max = GZIP_HEADER_MAX;
        self->gzip = calloc(1, sizeof *self->gzip);
        if (self->gzip)
            isal_inflate_init(self->gzip);
        return self->gzip != NULL;
    }
    if (packing == PACKING_ZSTD) {
        self->step = zstd_step;
        self->zstd = ZSTD_createDCtx();
        if (self->zstd)
            ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, window_log(options->memory));
        return self->zstd != NULL;
    }
    self->step = lz4_step;
    return !LZ4F_isError(LZ4F_createDecompressionContext(&self->lz4, LZ4F_VERSION));
}

bool decoder_push(struct reader **stack, enum packing packing,
                  const struct decoder_options *options, struct error *err)
{
    if (packing == PACKING_NONE)
        return true;
    if (packings[packing].filter)
        return unarchiver_push(stack, packings[packing].name, packings[packing].filter, err);
    if (packing == PACKING_QPRESS)
        return qpress_push(stack, err);
    if (packing == PACKING_XBCRYPT)
        return xbcrypt_push(stack, options->key, options->key_size, err);
    struct frame_decoder *self = reader_push(stack, sizeof *self, produce_frames);
    return (self && start_library(self, packing, options)) || error_no_memory(err);
}

const char *packing_name(enum packing packing)
{
    return packings[packing].name;
}

static enum packing packing_at(const struct reader *reader, size_t offset)
{
    for (size_t i = PACKING_GZIP; i < COUNT_OF(packings); i++) {
        size_t size = strlen(packings[i].magic);
        if (reader_available(reader) >= offset + size &&
            memcmp(reader_bytes(reader) + offset, packings[i].magic, size) == 0)
            return (enum packing)i;
    }
    return PACKING_NONE;
}

bool decoder_detect(struct reader *reader, enum packing *packing, struct error *err)
{
    /* zstd and lz4 share one form of skippable frame, with which pzstd begins its files. */
    *packing = PACKING_NONE;
    for (uint64_t offset = 0; offset < SKIPPABLE_LOOKAHEAD_MAX;) {
        if (!reader_fill(reader, offset + MAGIC_MAX, err))
            return false;
        if (reader_available(reader) < offset + SKIPPABLE_HEADER ||
            (get_le32(reader_bytes(reader) + offset) & ZSTD_MAGIC_SKIPPABLE_MASK) !=
                ZSTD_MAGIC_SKIPPABLE_START) {
            *packing = packing_at(reader, offset);
            break;
        }
        offset += SKIPPABLE_HEADER + (uint64_t)get_le32(reader_bytes(reader) + offset + 4);
    }
    return true;
}
