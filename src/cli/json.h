/* The result for scripts. docs/commands.md has the keys, which are never renamed. */
#pragma once

#include "cli/result.h"

/* One object. False if memory ran out or a write failed. */
bool json_print_result(const struct result *result, FILE *out);

/* The "findings" array. NULL if memory ran out. */
json_t *json_of_findings(const struct report *report);
