/* Carries out a parsed command line. */
#pragma once

#include "cli/cli.h"
#include "cli/output/conclusion.h"

/* Fills `result`, whose invocation and report are set up. */
void dispatch(const struct cli_environment *environment, struct conclusion *result);
