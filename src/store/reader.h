/* Bytes read once, in order, through a buffer. Readers stack: a decoder is a reader that draws on
 * another. Input that ends early fails with CODE_STREAM_CUT, and input that a decoder rejects with
 * CODE_PACKED_DAMAGED; the owner of the stack knows which of the two it is reading. */
#pragma once

#include "support/bytes.h"
#include "support/source.h"

/* Large enough to make calls rare, small enough to stay in the processor's cache. */
enum { READER_STEP = 256 * KIB };

struct reader {
    /* Adds bytes at `end`, or sets `ended`, or at least consumes some of its own input. */
    bool (*produce)(struct reader *reader, struct error *err);
    /* Optional: passes over bytes beyond the buffer without reading them. */
    bool (*jump)(struct reader *reader, uint64_t size);
    /* Optional: frees what the kind of reader owns. */
    void (*release)(struct reader *reader);
    struct reader *input; /* closed with this one */

    uint8_t *buffer;
    size_t capacity;
    size_t start; /* of the bytes that are produced but not consumed */
    size_t end;
    bool ended;
    uint64_t position; /* how many bytes were consumed */
};

/* These two read `step` bytes at a time, and return NULL if memory ran out. What they read from
 * must outlast them. */
struct reader *reader_of_source(const struct source *source, size_t step);
struct reader *reader_of_pipe(const struct file *file, size_t step);
/* Lets a thread of its own run the stack, ahead of the caller. Does nothing if there is none to be
 * had. */
void reader_work_ahead(struct reader **stack);
/* Closes the whole stack. Takes NULL too. */
void reader_close(struct reader *reader);

static inline uint8_t *reader_bytes(const struct reader *reader)
{
    return reader->buffer + reader->start;
}

static inline size_t reader_available(const struct reader *reader)
{
    return reader->end - reader->start;
}

static inline void reader_consume(struct reader *reader, size_t size)
{
    reader->start += size;
    reader->position += size;
}

/* How many bytes of its file a stack has consumed. Takes NULL too. */
static inline uint64_t reader_file_position(const struct reader *stack)
{
    while (stack && stack->input)
        stack = stack->input;
    return stack ? stack->position : 0;
}

/* Makes `size` bytes available, or all that are left. Earlier reader_bytes() become void. */
bool reader_fill(struct reader *reader, size_t size, struct error *err);
/* Likewise, but fewer is an error. */
bool reader_need(struct reader *reader, size_t size, struct error *err);
/* Consumes the next `size` bytes. `*bytes` is good until the reader is used again. */
bool reader_take(struct reader *reader, size_t size, const uint8_t **bytes, struct error *err);
bool reader_skip(struct reader *reader, uint64_t size, struct error *err);
/* Whether the available bytes begin with `text`. */
bool reader_starts_with(const struct reader *reader, const char *text);

/* For the kinds of reader. Each is a struct of `size` bytes that begins with a `struct reader`;
 * this puts a zeroed one on top of `*stack`. NULL if memory ran out. */
void *reader_push(struct reader **stack, size_t size,
                  bool (*produce)(struct reader *reader, struct error *err));
/* Room for `size` bytes at `end`. NULL if memory ran out. */
uint8_t *reader_room(struct reader *reader, size_t size);
