/* Carries out a parsed command line. */
#pragma once

#include "cli/cli.h"
#include "cli/result.h"

/* Fills `result`, whose invocation and report are set up. */
void run_command(const struct cli_environment *environment, struct result *result);
