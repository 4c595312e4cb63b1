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

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,   /* a keyword, a number, a variable, or a name without quotes */
    TOKEN_QUOTED, /* a string or a name */
    TOKEN_SYMBOL,
    /* A command to the client, a comment that a server runs, an open quote or comment, or anything
     * else that a client and a server may read in different ways. It ends the text. */
    TOKEN_UNSAFE,
};

/* Cuts ready-made SQL into tokens, and skips comments. Set the first members. */
struct sql_lexer {
    const char *at;
    const char *end;
    const char *plain_quotes; /* besides backticks, those within which a backslash is no escape */

    enum token_kind kind;
    const char *token; /* it ends at `at` */
};

/* False at TOKEN_END and TOKEN_UNSAFE. */
bool sql_next_token(struct sql_lexer *lexer);
/* Whether the token is this word, in any letter case, or this symbol. */
bool sql_token_is(const struct sql_lexer *lexer, const char *text);
/* The same for one of several, which have spaces between them. */
bool sql_token_among(const struct sql_lexer *lexer, const char *list);

/* Whether the client and the server will both take ready-made SQL as a part of one statement: its
 * quotes and parentheses are closed, and it has no semicolon and nothing unsafe. */
bool sql_is_contained(const char *sql, size_t size);
