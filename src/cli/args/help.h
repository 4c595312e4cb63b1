/* --help. */
#pragma once

#include <stdio.h>

#include "cli/args/commands.h"

/* With COMMAND_NONE, the overview. */
void help_print(enum command command, FILE *out);
