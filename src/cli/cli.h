/* The whole program as a function, so that tests can run it on a file system of their own. */
#pragma once

#include <stdio.h>

#include "support/fs.h"

struct cli_environment {
    const struct fs *fs;
    FILE *out;
    FILE *err;
};

/* Returns the exit code. */
int cli_main(int argc, const char *const *argv, const struct cli_environment *environment);
