/* The last lines of a good run of a vendor's command line, in the words that wrappers look for. */
#pragma once

#include <stdio.h>

#include "cli/output/conclusion.h"

void print_vendor_ending(const struct conclusion *result, FILE *out);
