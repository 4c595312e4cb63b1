/* Why a function failed. A function that can fail returns false and fills the caller's `err`;
 * each caller adds what only it knows. The helpers return false, for `return error_set(...)`. */
#pragma once

#include <stdbool.h>

#include "support/codes.h"

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

struct error {
    enum code code;
    int os_code;      /* errno, or 0 */
    bool bad_sector;  /* the disk could not read a part of an input */
    const char *hint; /* a constant that helps more than the code's own hint, or NULL */
    char text[1024];
};

void error_format(struct error *err, enum code code, int os_code, const char *format, ...)
    PRINTF_LIKE(4);
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_append(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* The results are spelled out here so that static analysis sees them. */
static inline bool error_result(void)
{
    return false;
}

#define error_set(err, code, ...) (error_format(err, code, 0, __VA_ARGS__), error_result())

/* A failed system call. The errno value picks the code, and its text is appended. */
#define error_os(err, os_code, ...) \
    (error_format(err, CODE_IO, os_code, __VA_ARGS__), error_result())

/* Puts "context: " in front of the text. */
#define error_wrap(err, ...) (error_prefix(err, __VA_ARGS__), error_result())

#define error_no_memory(err) error_set(err, CODE_NO_MEMORY, "out of memory")

/* Whether the backup is at fault, rather than the machine or the command line. */
bool error_is_damage(const struct error *err);

/* The same, for a caller that can go on without the file. To that one a bad sector is damage, and
 * `err` gets the code for it. To all others it is a fault of the machine. */
bool error_is_local_damage(struct error *err);

/* The backup's bytes could not be understood: they are damaged, or their key is missing. */
static inline bool error_is_unreadable(const struct error *err)
{
    return error_is_damage(err) || err->code == CODE_KEY_MISSING;
}
