/* The result for people. */
#pragma once

#include "cli/output/conclusion.h"

/* Whether `out` is a terminal that can move its cursor. */
bool is_terminal(FILE *out);

/* False if memory ran out. */
bool print_as_text(const struct conclusion *result, FILE *out);

/* Prints the findings so far, which print_as_text() then leaves out. */
void print_findings_early(struct conclusion *result, FILE *out);
