#include "store/zstd_frames.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "support/workers.h"

/* Whoever takes the bytes is one thread, and could not keep up with more. */
enum { FRAMES_MAX = 8 };
/* A smaller frame is not worth a thread. */
enum { FRAME_MIN = 64 * KIB };

struct frame {
    size_t start; /* in the input */
    size_t end;
    size_t size; /* unpacked, or zstd's error */
};

struct team {
    const uint8_t *in;
    uint8_t *out;
    size_t room; /* for each frame */
    struct frame frames[FRAMES_MAX];
    size_t count;
};

/* Sets `*size` to that of the frame at `start`, or to 0 if no whole one ends before `limit`. */
static bool measure_frame(struct reader *input, size_t start, size_t limit, size_t *size,
                          struct error *err)
{
    for (;;) {
        size_t seen = reader_available(input);
        *size = ZSTD_findFrameCompressedSize(reader_bytes(input) + start, seen - start);
        if (!ZSTD_isError(*size))
            return true;
        bool is_cut = ZSTD_getErrorCode(*size) == ZSTD_error_srcSize_wrong;
        *size = 0;
        if (!is_cut || input->ended || seen >= limit)
            return true;
        if (!reader_fill(input, seen + MIB, err))
            return false;
    }
}

/* A frame takes in the skippable ones before it. */
static bool find_frames(struct team *team, struct reader *input, size_t wanted, struct error *err)
{
    size_t limit = wanted * ZSTD_compressBound(team->room);
    for (size_t start = 0, end = 0, size; team->count < wanted;) {
        if (!measure_frame(input, end, limit, &size, err))
            return false;
        if (size == 0)
            break;
        bool has_data = get_le32(reader_bytes(input) + end) == ZSTD_MAGICNUMBER;
        end += size;
        if (has_data) {
            team->frames[team->count++] = (struct frame){start, end, 0};
            start = end;
        }
    }
    return true;
}

static bool decode_frame(void *context, unsigned worker, size_t index, struct error *err)
{
    (void)worker;
    (void)err;
    struct team *team = context;
    struct frame *frame = &team->frames[index];
    frame->size = ZSTD_decompress(team->out + index * team->room, team->room,
                                  team->in + frame->start, frame->end - frame->start);
    return true;
}

bool zstd_frames_produce(struct reader *reader, const struct decoder_options *options,
                         uint64_t *frame_size, struct error *err)
{
    struct team team = {.room = *frame_size};
    size_t wanted = min_u64(options->threads, FRAMES_MAX);
    wanted = team.room < FRAME_MIN ? 0 : min_u64(wanted, options->frames_memory / team.room);
    *frame_size = 0;
    if (wanted < 2)
        return true;
    if (!find_frames(&team, reader->input, wanted, err))
        return false;
    team.in = reader_bytes(reader->input);
    if (!(team.out = reader_room(reader, team.count * team.room)))
        return error_no_memory(err);
    workers_run(options->threads, team.count, decode_frame, &team, err);

    for (size_t i = 0; i < team.count; i++) {
        const struct frame *frame = &team.frames[i];
        *frame_size = ZSTD_isError(frame->size) ? 0 : frame->size;
        if (ZSTD_isError(frame->size))
            break;
        if (reader->buffer + reader->end != team.out + i * team.room)
            memmove(reader->buffer + reader->end, team.out + i * team.room, frame->size);
        reader->end += frame->size;
        reader_consume(reader->input, frame->end - frame->start);
    }
    return true;
}
