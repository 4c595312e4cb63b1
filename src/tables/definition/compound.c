/* BEGIN, END and DO may also be names, so a word opens a block only where a statement must begin.
 * To count too few open blocks is safe, and to count too many is not. */
#include "tables/definition/compound.h"

static bool next_is(const struct sql_lexer *lexer, const char *words)
{
    struct sql_lexer ahead = *lexer;
    return sql_next_token(&ahead) && sql_token_among(&ahead, words);
}

/* Whether a name may follow the token within an expression. */
static bool wants_operand(const struct sql_lexer *lexer)
{
    if (lexer->kind == TOKEN_SYMBOL)
        return !sql_token_is(lexer, ")");
    return lexer->at[-1] == '.' || lexer->at[-1] == '@' ||
           sql_token_among(lexer,
                           "IF ELSEIF WHILE FOR IN REVERSE CASE WHEN THEN ELSE AND OR XOR NOT "
                           "LIKE ILIKE REGEXP RLIKE BETWEEN DIV MOD BINARY INTERVAL ESCAPE "
                           "COLLATE AGAINST OVER MATCH");
}

/* Goes to the word that ends a condition, past any CASE ... END within it. */
static bool skip_condition(struct sql_lexer *lexer, const char *last_word)
{
    size_t parentheses = 0, cases = 0;
    for (bool wanted = true; sql_next_token(lexer) && !sql_token_is(lexer, ";");
         wanted = wants_operand(lexer)) {
        if (sql_token_is(lexer, "(") || sql_token_is(lexer, "{"))
            parentheses++;
        else if (parentheses)
            parentheses -= sql_token_among(lexer, ") }");
        else if (sql_token_is(lexer, "CASE"))
            cases++;
        else if (!wanted && cases)
            cases -= sql_token_is(lexer, "END");
        else if (!wanted && sql_token_is(lexer, last_word))
            return true;
    }
    return false;
}

/* Goes to the last token before the statement of DECLARE ... HANDLER FOR. */
static void skip_handler(struct sql_lexer *lexer)
{
    for (int words = 0; words < 2; words++)
        sql_next_token(lexer);
    do {
        sql_next_token(lexer); /* FOR, or a comma */
        sql_next_token(lexer);
        if (sql_token_is(lexer, "SQLSTATE") && next_is(lexer, "VALUE"))
            sql_next_token(lexer);
        else if (!sql_token_among(lexer, "SQLSTATE NOT"))
            continue;
        sql_next_token(lexer);
    } while (next_is(lexer, ","));
}

static bool is_handler(const struct sql_lexer *lexer)
{
    struct sql_lexer ahead = *lexer;
    return sql_token_is(lexer, "DECLARE") && sql_next_token(&ahead) &&
           sql_token_among(&ahead, "CONTINUE EXIT") && next_is(&ahead, "HANDLER");
}

static bool is_label(const struct sql_lexer *lexer)
{
    struct sql_lexer ahead = *lexer;
    return sql_next_token(&ahead) && sql_token_is(&ahead, ":") && !next_is(&ahead, "=");
}

/* At the first token of a statement. If that only leads up to another statement, it goes to the
 * last token before that one, and is true. */
static bool skip_opening(struct sql_lexer *lexer, size_t *depth)
{
    if (is_label(lexer))
        return sql_next_token(lexer);
    if (is_handler(lexer)) {
        skip_handler(lexer);
        return true;
    }
    bool opens = sql_token_among(lexer, "BEGIN LOOP REPEAT IF CASE WHILE FOR");
    if (sql_token_among(lexer, "IF CASE ELSEIF WHEN")) {
        if (!skip_condition(lexer, "THEN"))
            return false;
    } else if (sql_token_among(lexer, "WHILE FOR")) {
        if (!skip_condition(lexer, "DO"))
            return false;
    } else if (sql_token_is(lexer, "BEGIN") && next_is(lexer, "NOT")) {
        for (int words = 0; words < 2; words++) /* NOT ATOMIC */
            sql_next_token(lexer);
    } else if (!opens && !sql_token_is(lexer, "ELSE")) {
        return false;
    }
    *depth += opens;
    return true;
}

bool sql_is_one_statement(struct sql_lexer *lexer)
{
    size_t depth = 0;
    while (sql_next_token(lexer)) {
        if (skip_opening(lexer, &depth))
            continue;
        if (sql_token_among(lexer, "END UNTIL") && depth-- == 0)
            return false;
        while (!sql_token_is(lexer, ";") && sql_next_token(lexer))
            continue;
        if (depth == 0)
            return !sql_next_token(lexer) && lexer->kind == TOKEN_END;
    }
    return false;
}
