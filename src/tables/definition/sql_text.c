#include "tables/definition/sql_text.h"

#include <strings.h>

#include "support/utf8.h"

void sql_put_name(struct text *out, const char *name)
{
    text_char(out, '`');
    for (; *name; name++) {
        if (*name == '`')
            text_char(out, '`');
        text_char(out, *name);
    }
    text_char(out, '`');
}

void sql_put_escaped(struct text *out, const void *bytes, size_t size)
{
    static const char escapes[256] = {
        [0] = '0', ['\n'] = 'n', ['\r'] = 'r', [26] = 'Z', ['\''] = '\'', ['\\'] = '\\'};
    char *room = text_room(out, 2 * size);
    if (!room)
        return;
    const uint8_t *in = bytes;
    for (size_t i = 0; i < size; i++) {
        char escape = escapes[in[i]];
        if (escape) {
            /* A doubled quote stays inside the string under NO_BACKSLASH_ESCAPES too. */
            *room++ = escape == '\'' ? '\'' : '\\';
            *room++ = escape;
        } else {
            *room++ = (char)in[i];
        }
    }
    out->size = (size_t)(room - out->bytes);
}

void sql_put_string(struct text *out, const void *bytes, size_t size)
{
    text_char(out, '\'');
    sql_put_escaped(out, bytes, size);
    text_char(out, '\'');
}

bool sql_is_utf8(const void *bytes, size_t size)
{
    const uint8_t *in = bytes;
    uint32_t character;
    for (size_t at = 0, step; at < size; at += step)
        if (!in[at] || !(step = utf8_decode(in + at, size - at, &character)))
            return false;
    return true;
}

/* Tokens */

static bool is_space(char character)
{
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static bool is_of_word(char character)
{
    uint8_t byte = (uint8_t)character;
    return byte >= 0x80 || (byte >= '0' && byte <= '9') ||
           ((byte | 32) >= 'a' && (byte | 32) <= 'z') || byte == '_' || byte == '$' || byte == '@';
}

static bool comes(const struct sql_lexer *lexer, const char *text)
{
    size_t size = strlen(text);
    return size <= (size_t)(lexer->end - lexer->at) && memcmp(lexer->at, text, size) == 0;
}

/* MySQL's client looks for quotes and delimiters within a hint. Its server, and MariaDB's, let
 * some comments nest. */
static bool skip_block_comment(struct sql_lexer *lexer)
{
    if (comes(lexer, "/*!") || comes(lexer, "/*M!"))
        return false;
    bool is_hint = comes(lexer, "/*+");
    for (lexer->at += 2; !comes(lexer, "*/"); lexer->at++)
        if (lexer->at == lexer->end || !*lexer->at || comes(lexer, "/*") ||
            (is_hint && strchr("'\"`\\;#-", *lexer->at)))
            return false;
    lexer->at += 2;
    return true;
}

static bool skip_blanks(struct sql_lexer *lexer)
{
    while (lexer->at < lexer->end) {
        size_t rest = (size_t)(lexer->end - lexer->at);
        if (is_space(*lexer->at)) {
            lexer->at++;
        } else if (comes(lexer, "/*")) {
            if (!skip_block_comment(lexer))
                return false;
        } else if (comes(lexer, "--") && (rest == 2 || (uint8_t)lexer->at[2] >= 0x7F)) {
            return false; /* whether a comment begins here depends on who reads it */
        } else if (*lexer->at == '#' || (comes(lexer, "--") && is_space(lexer->at[2]))) {
            const char *line_end = memchr(lexer->at, '\n', rest);
            if (!line_end || memchr(lexer->at, 0, (size_t)(line_end - lexer->at)))
                return false;
            lexer->at = line_end;
        } else {
            break;
        }
    }
    return true;
}

static bool skip_quoted(struct sql_lexer *lexer)
{
    char quote = *lexer->at++;
    bool has_escapes = quote != '`' && !(lexer->plain_quotes && strchr(lexer->plain_quotes, quote));
    for (bool escaped = false; lexer->at < lexer->end; lexer->at++) {
        /* The client drops a carriage return or a backslash at the end of a line. */
        if (!*lexer->at || comes(lexer, "\r\n") || (!escaped && comes(lexer, "\\\n")))
            return false;
        if (escaped || *lexer->at != quote) {
            escaped = !escaped && has_escapes && *lexer->at == '\\';
        } else if (++lexer->at == lexer->end || *lexer->at != quote) {
            return true;
        }
    }
    return false;
}

static enum token_kind read_token(struct sql_lexer *lexer)
{
    bool safe = skip_blanks(lexer);
    lexer->token = lexer->at;
    if (!safe)
        return TOKEN_UNSAFE;
    if (lexer->at == lexer->end)
        return TOKEN_END;
    char first = *lexer->at;
    if (first == '\'' || first == '"' || first == '`')
        return skip_quoted(lexer) ? TOKEN_QUOTED : TOKEN_UNSAFE;
    /* A word behind a dot is never a keyword, so the dot stays with it. */
    if (is_of_word(first) || first == '.') {
        do
            lexer->at++;
        while (lexer->at < lexer->end && (is_of_word(*lexer->at) || *lexer->at == '.'));
        return TOKEN_WORD;
    }
    lexer->at++;
    return first == '\\' || (uint8_t)first < ' ' || first == 0x7F ? TOKEN_UNSAFE : TOKEN_SYMBOL;
}

bool sql_next_token(struct sql_lexer *lexer)
{
    if (lexer->kind != TOKEN_UNSAFE)
        lexer->kind = read_token(lexer);
    return lexer->kind != TOKEN_END && lexer->kind != TOKEN_UNSAFE;
}

static bool token_equals(const struct sql_lexer *lexer, const char *text, size_t size)
{
    return (lexer->kind == TOKEN_WORD || lexer->kind == TOKEN_SYMBOL) &&
           (size_t)(lexer->at - lexer->token) == size && strncasecmp(lexer->token, text, size) == 0;
}

bool sql_token_is(const struct sql_lexer *lexer, const char *text)
{
    return token_equals(lexer, text, strlen(text));
}

bool sql_token_among(const struct sql_lexer *lexer, const char *list)
{
    for (size_t size; *list; list += size + (list[size] == ' '))
        if (token_equals(lexer, list, size = strcspn(list, " ")))
            return true;
    return false;
}

bool sql_is_contained(const char *sql, size_t size)
{
    struct sql_lexer lexer = {.at = sql, .end = sql + size};
    size_t depth = 0;
    while (sql_next_token(&lexer)) {
        if (sql_token_is(&lexer, ";") || (sql_token_is(&lexer, ")") && depth-- == 0))
            return false;
        depth += sql_token_is(&lexer, "(");
    }
    return lexer.kind == TOKEN_END && depth == 0;
}
