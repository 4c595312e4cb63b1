/* Checks a fresh backup, and adds its manifest: to a folder, or to a stream that passes through. */
#pragma once

#include <stdio.h>

#include "commands/commands.h"

struct seal_request {
    const char *path;   /* a folder, or "-" */
    const char *parent; /* may be NULL */
    struct chain_options chain;
    FILE *out; /* gets all of standard input, whatever is found in it; NULL for a terminal */
};

struct summary command_seal(const struct context *context, const struct seal_request *request,
                            struct report *report, struct outcome *outcome);
