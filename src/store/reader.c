#include "store/reader.h"

#include <inttypes.h>
#include <stdlib.h>

struct source_reader {
    struct reader reader;
    const struct source *source;
    uint64_t offset;
    size_t step;
};

struct pipe_reader {
    struct reader reader;
    const struct file *file;
    size_t step;
};

void *reader_push(struct reader **stack, size_t size,
                  bool (*produce)(struct reader *reader, struct error *err))
{
    struct reader *reader = calloc(1, size);
    if (!reader)
        return NULL;
    *reader = (struct reader){.produce = produce, .input = *stack};
    /* So that reader_bytes() never does arithmetic on NULL. */
    if (!reader_room(reader, 1)) {
        free(reader);
        return NULL;
    }
    *stack = reader;
    return reader;
}

void reader_close(struct reader *reader)
{
    while (reader) {
        struct reader *input = reader->input;
        if (reader->release)
            reader->release(reader);
        free(reader->buffer);
        free(reader);
        reader = input;
    }
}

uint8_t *reader_room(struct reader *reader, size_t size)
{
    if (reader->start > 0) {
        memmove(reader->buffer, reader_bytes(reader), reader_available(reader));
        reader->end -= reader->start;
        reader->start = 0;
    }
    if (size > reader->capacity - reader->end) {
        size_t capacity = reader->end + max_u64(size, reader->end);
        uint8_t *buffer = realloc(reader->buffer, capacity);
        if (!buffer)
            return NULL;
        reader->buffer = buffer;
        reader->capacity = capacity;
    }
    return reader->buffer + reader->end;
}

bool reader_fill(struct reader *reader, size_t size, struct error *err)
{
    while (reader_available(reader) < size && !reader->ended)
        if (!reader->produce(reader, err))
            return false;
    return true;
}

static bool ended_early(uint64_t end, struct error *err)
{
    return error_set(err, CODE_STREAM_CUT, "ends early, after %" PRIu64 " bytes", end);
}

bool reader_need(struct reader *reader, size_t size, struct error *err)
{
    return reader_fill(reader, size, err) &&
           (reader_available(reader) >= size ||
            ended_early(reader->position + reader_available(reader), err));
}

bool reader_take(struct reader *reader, size_t size, const uint8_t **bytes, struct error *err)
{
    if (!reader_need(reader, size, err))
        return false;
    *bytes = reader_bytes(reader);
    reader_consume(reader, size);
    return true;
}

bool reader_skip(struct reader *reader, uint64_t size, struct error *err)
{
    for (;;) {
        size_t part = min_u64(size, reader_available(reader));
        reader_consume(reader, part);
        size -= part;
        if (size == 0)
            return true;
        if (reader->jump)
            return reader->jump(reader, size) || ended_early(reader->position, err);
        if (!reader_need(reader, 1, err))
            return false;
    }
}

bool reader_starts_with(const struct reader *reader, const char *text)
{
    size_t length = strlen(text);
    return reader_available(reader) >= length && memcmp(reader_bytes(reader), text, length) == 0;
}

static bool produce_from_source(struct reader *reader, struct error *err)
{
    struct source_reader *self = (struct source_reader *)reader;
    size_t size = min_u64(self->step, self->source->size - self->offset);
    uint8_t *room = reader_room(reader, size);
    if (!room)
        return error_no_memory(err);
    if (!source_read(self->source, room, size, self->offset, err))
        return false;
    reader->end += size;
    self->offset += size;
    reader->ended = self->offset == self->source->size;
    return true;
}

static bool jump_in_source(struct reader *reader, uint64_t size)
{
    struct source_reader *self = (struct source_reader *)reader;
    uint64_t possible = min_u64(size, self->source->size - self->offset);
    self->offset += possible;
    reader->position += possible;
    return possible == size;
}

struct reader *reader_of_source(const struct source *source, size_t step)
{
    struct reader *reader = NULL;
    struct source_reader *self = reader_push(&reader, sizeof *self, produce_from_source);
    if (self) {
        self->reader.jump = jump_in_source;
        self->source = source;
        self->step = step;
    }
    return reader;
}

static bool produce_from_pipe(struct reader *reader, struct error *err)
{
    struct pipe_reader *self = (struct pipe_reader *)reader;
    size_t got;
    uint8_t *room = reader_room(reader, self->step);
    if (!room)
        return error_no_memory(err);
    if (!file_read_next(self->file, room, self->step, &got, err))
        return false;
    reader->end += got;
    reader->ended = got < self->step;
    return true;
}

struct reader *reader_of_pipe(const struct file *file, size_t step)
{
    struct reader *reader = NULL;
    struct pipe_reader *self = reader_push(&reader, sizeof *self, produce_from_pipe);
    if (self) {
        self->file = file;
        self->step = step;
    }
    return reader;
}
