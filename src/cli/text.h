/* The result for people. */
#pragma once

#include "cli/result.h"

/* Whether `out` is a terminal that can move its cursor. */
bool is_terminal(FILE *out);

/* False if memory ran out. */
bool text_print_result(const struct result *result, FILE *out);
