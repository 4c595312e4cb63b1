/* A definition as SQL. Each function appends to `out`, and ends no statement. */
#pragma once

#include "tables/definition/definition.h"

void create_put_table(struct text *out, const struct definition *table);

/* NULL for ROW_FORMAT_NOT_STATED. */
const char *create_row_format_name(enum row_format format);

/* Single clauses, as they follow ADD or MODIFY in an ALTER TABLE. */
void create_put_column(struct text *out, const struct definition *table,
                       const struct column *column);
void create_put_key(struct text *out, const struct definition *table,
                    const struct key_definition *key);
void create_put_constraint(struct text *out, const struct constraint *constraint);
