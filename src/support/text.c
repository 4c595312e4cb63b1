#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>

#include "support/vec.h"

enum { TEXT_CAPACITY_MIN = 256, U64_DIGITS = 20 };

bool text_grow(struct text *text, size_t more)
{
    text->failed = text->failed || more >= SIZE_MAX / 2 - text->size ||
                   !vec_grow(&text->bytes, &text->capacity,
                             max_u64(text->size + more + 1, TEXT_CAPACITY_MIN), 1);
    return !text->failed;
}

void text_printf(struct text *text, const char *format, ...)
{
    char *printed;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&printed, format, arguments);
    va_end(arguments);
    if (size < 0) {
        text->failed = true;
        return;
    }
    text_add(text, printed, (size_t)size);
    free(printed);
}

void text_number(struct text *text, uint64_t number, unsigned width)
{
    unsigned digits = 1;
    for (uint64_t limit = 10; digits < U64_DIGITS && number >= limit; limit *= 10)
        digits++;
    digits = digits < width ? width : digits;
    char *room = text_room(text, digits);
    if (!room)
        return;
    text->size += digits;
    for (; digits >= 2; digits -= 2, number /= 100) {
        unsigned pair = (unsigned)(number % 100);
        room[digits - 1] = (char)('0' + pair % 10);
        room[digits - 2] = (char)('0' + pair / 10);
    }
    if (digits)
        room[0] = (char)('0' + number);
}

void text_hex(struct text *text, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789ABCDEF";
    const uint8_t *in = bytes;
    char *room = text_room(text, 2 * size);
    if (!room)
        return;
    for (size_t i = 0; i < size; i++) {
        room[2 * i] = digits[in[i] >> 4];
        room[2 * i + 1] = digits[in[i] & 15];
    }
    text->size += 2 * size;
}

char *text_keep(struct text *text, struct arena *arena)
{
    char *kept = text->failed ? NULL : arena_alloc(arena, text->size + 1);
    if (kept && text->size)
        memcpy(kept, text->bytes, text->size);
    text_free(text);
    return kept;
}

void text_free(struct text *text)
{
    free(text->bytes);
    *text = (struct text){0};
}
