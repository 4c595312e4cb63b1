/* Many small allocations that are freed together. A zeroed arena is empty. Not thread-safe.
 * Every function returns NULL if memory ran out. */
#pragma once

#include <stddef.h>

#include "support/error.h"

struct arena {
    struct arena_block *block;
};

/* Zeroed, and aligned for pointers and 64-bit numbers. */
void *arena_alloc(struct arena *arena, size_t size);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
void arena_free(struct arena *arena);
