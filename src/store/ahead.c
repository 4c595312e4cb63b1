/* A reader that runs a stack of others on a thread of its own, so that decompressing does not wait
 * for what is done with the bytes. Buffers change hands, and are not copied. */
#include <pthread.h>
#include <stdlib.h>

#include "store/reader.h"

enum { SLOTS = 4 };

struct slot {
    uint8_t *buffer;
    size_t capacity;
    size_t start;
    size_t end;
    uint64_t file_position;
    bool is_last;
};

struct ahead {
    struct reader reader;
    struct reader *stack; /* the thread's alone */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct slot slots[SLOTS];
    size_t filled; /* these two only grow */
    size_t taken;
    bool stops;
    bool failed; /* after the bytes of the last slot */
    struct error err;
};

static void swap_buffers(struct reader *reader, struct slot *slot)
{
    struct slot old = *slot;
    slot->buffer = reader->buffer;
    slot->capacity = reader->capacity;
    slot->start = reader->start;
    slot->end = reader->end;
    reader->buffer = old.buffer;
    reader->capacity = old.capacity;
    reader->start = old.start;
    reader->end = old.end;
}

static void *work_ahead(void *argument)
{
    struct ahead *self = argument;
    for (bool goes_on = true; goes_on;) {
        struct slot *slot = &self->slots[self->filled % SLOTS];
        bool ok = reader_fill(self->stack, 2 * READER_STEP, &self->err);
        slot->start = slot->end = 0;
        self->stack->position += reader_available(self->stack);
        swap_buffers(self->stack, slot);
        slot->file_position = reader_file_position(self->stack);
        bool is_last = slot->is_last = !ok || self->stack->ended;

        pthread_mutex_lock(&self->lock);
        self->failed = !ok;
        self->filled++;
        pthread_cond_signal(&self->changed);
        while (!is_last && !self->stops && self->filled - self->taken == SLOTS)
            pthread_cond_wait(&self->changed, &self->lock);
        goes_on = !is_last && !self->stops;
        pthread_mutex_unlock(&self->lock);
    }
    return NULL;
}

static bool take_slot(struct reader *reader, struct slot *slot, struct error *err)
{
    size_t size = slot->end - slot->start;
    if (reader_available(reader) == 0) {
        swap_buffers(reader, slot);
        return true;
    }
    uint8_t *room = reader_room(reader, size);
    if (!room)
        return error_no_memory(err);
    memcpy(room, slot->buffer + slot->start, size);
    reader->end += size;
    slot->start = slot->end;
    return true;
}

static bool produce_ahead(struct reader *reader, struct error *err)
{
    struct ahead *self = (struct ahead *)reader;
    struct slot *slot = &self->slots[self->taken % SLOTS];
    pthread_mutex_lock(&self->lock);
    while (self->filled == self->taken)
        pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);

    reader->input->position = slot->file_position;
    if (slot->start < slot->end) {
        if (!take_slot(reader, slot, err))
            return false;
        if (slot->is_last)
            return true;
    } else if (slot->is_last) {
        if (self->failed)
            *err = self->err;
        return reader->ended = !self->failed;
    }
    pthread_mutex_lock(&self->lock);
    self->taken++;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return true;
}

static void free_slots(struct ahead *self)
{
    for (size_t i = 0; i < SLOTS; i++)
        free(self->slots[i].buffer);
}

static void release_ahead(struct reader *reader)
{
    struct ahead *self = (struct ahead *)reader;
    pthread_mutex_lock(&self->lock);
    self->stops = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    reader_close(self->stack);
    free_slots(self);
}

void reader_work_ahead(struct reader **stack)
{
    /* The one below only tells reader_file_position() how far the thread had come. */
    struct reader *own = NULL;
    struct ahead *self = reader_push(&own, sizeof *own, NULL)
                             ? reader_push(&own, sizeof *self, produce_ahead)
                             : NULL;
    if (self) {
        bool ok = true;
        self->stack = *stack;
        self->reader.position = (*stack)->position;
        self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        self->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
        /* No reader may be left with NULL for a buffer. */
        for (size_t i = 0; ok && i < SLOTS; i++)
            ok = (self->slots[i].buffer = malloc(1)) != NULL;
        if (ok && pthread_create(&self->thread, NULL, work_ahead, self) == 0) {
            self->reader.release = release_ahead;
            *stack = own;
            return;
        }
        free_slots(self);
    }
    reader_close(own);
}
