/* Paths and other short strings. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "support/error.h"

/* The longest path inside a backup, as xbstream has it. */
enum { PATH_IN_BACKUP_MAX = 512 };

struct path {
    char text[PATH_MAX];
};

/* Fails, and never truncates, if the result is too long. */
bool path_format(struct path *out, struct error *err, const char *format, ...) PRINTF_LIKE(3);
bool path_join(struct path *out, const char *folder, const char *name, struct error *err);

/* The folder that holds `path`: "." if it has no slash. */
void path_parent(struct path *out, const char *path);

/* The part after the last slash. */
const char *path_name(const char *path);

/* Whether a path from a backup stays inside it: relative, not too long, and with no empty, "." or
 * ".." part. */
bool path_is_safe(const char *path);

static inline bool path_same_folder(const char *a, const char *b)
{
    size_t length = (size_t)(path_name(a) - a);
    return length == (size_t)(path_name(b) - b) && memcmp(a, b, length) == 0;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static inline bool same_text(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* For sorting and searching an array of strings, or of structs that begin with one. */
int compare_texts(const void *a, const void *b);
int compare_texts_caseless(const void *a, const void *b);
