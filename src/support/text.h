/* A growing run of bytes. A zeroed text is empty. When memory runs out it stops growing and
 * remembers that, so a writer tests once, at its end. */
#pragma once

#include "support/arena.h"
#include "support/bytes.h"

struct text {
    char *bytes; /* with no NUL at the end; NULL until something is added */
    size_t size;
    size_t capacity;
    bool failed;
};

bool text_grow(struct text *text, size_t more);

/* Where `more` bytes may be written; the caller then adds to `size`. NULL if memory ran out. */
static inline char *text_room(struct text *text, size_t more)
{
    bool fits = more < text->capacity - text->size || text_grow(text, more);
    return fits ? text->bytes + text->size : NULL;
}

static inline void text_add(struct text *text, const void *bytes, size_t size)
{
    char *room = size ? text_room(text, size) : NULL;
    if (room) {
        memcpy(room, bytes, size);
        text->size += size;
    }
}

static inline void text_put(struct text *text, const char *string)
{
    text_add(text, string, strlen(string));
}

static inline void text_char(struct text *text, char character)
{
    text_add(text, &character, 1);
}

void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2);

/* In decimal, with zeros in front up to `width` digits. */
void text_number(struct text *text, uint64_t number, unsigned width);

/* Two upper-case digits for each byte. */
void text_hex(struct text *text, const void *bytes, size_t size);

static inline bool text_ok(const struct text *text, struct error *err)
{
    return !text->failed || error_no_memory(err);
}

/* Moves the text into the arena, as a string, and frees it. NULL if memory ran out at any time. */
char *text_keep(struct text *text, struct arena *arena);
void text_free(struct text *text);
