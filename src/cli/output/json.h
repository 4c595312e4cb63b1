/* The result for scripts. docs/commands.md has the keys, which are never renamed. */
#pragma once

#include "cli/output/conclusion.h"

/* One object. False if memory ran out or a write failed. */
bool print_as_json(const struct conclusion *result, FILE *out);

/* The "findings" array. NULL if memory ran out. */
json_t *findings_as_json(const struct report *report);
