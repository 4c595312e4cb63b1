/* The documents that are made from the tables of commands, options and findings. */
#pragma once

#include <stdio.h>

#include "cli/args/commands.h"
#include "support/codes.h"

void generate_man_page(FILE *out);
void generate_findings(FILE *out);
void generate_bash(FILE *out);
void generate_zsh(FILE *out);

/* Writes `text` with a backslash before each of the characters in `special`. */
void put_escaped(const char *text, const char *special, FILE *out);
