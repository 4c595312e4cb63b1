/* The body of a trigger may have semicolons, so the client is given another delimiter for it. But
 * the server too ends a statement at a semicolon, unless that lies within BEGIN ... END or the
 * like, and then runs what follows. */
#pragma once

#include "tables/definition/sql_text.h"

/* Whether the rest of the text is surely one statement. In doubt the answer is no. */
bool sql_is_one_statement(struct sql_lexer *lexer);
