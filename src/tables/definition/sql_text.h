/* Untrusted text within a statement.
 *
 * All SQL from this folder is UTF-8, for a session with NAMES utf8mb4, time_zone '+00:00',
 * explicit_defaults_for_timestamp on, and an sql_mode that is not strict and has neither
 * NO_BACKSLASH_ESCAPES nor ANSI_QUOTES. The stock client must read it as utf8mb4 too. */
#pragma once

#include "support/text.h"

/* In backticks. */
void sql_put_name(struct text *out, const char *name);

/* In single quotes, on one line. The text must be UTF-8. */
void sql_put_string(struct text *out, const void *bytes, size_t size);
/* The same without the quotes, for a text that comes in pieces. */
void sql_put_escaped(struct text *out, const void *bytes, size_t size);

/* Whether it is UTF-8 without a NUL. */
bool sql_is_utf8(const void *bytes, size_t size);

/* Whether the client and the server will both take ready-made SQL as a part of one statement: its
 * quotes and parentheses are closed, and it has no delimiter, client command or open comment. */
bool sql_is_contained(const char *sql, size_t size);
