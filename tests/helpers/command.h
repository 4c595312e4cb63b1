/* Runs the whole program inside the test's process, and reads its JSON report. */
#pragma once

#include <jansson.h>

#include "support/fs.h"

enum {
    STATUS_GOOD = 0,
    STATUS_DAMAGED = 1,
    STATUS_USAGE = 2,
    STATUS_SURROUNDINGS = 3,
    STATUS_SALVAGED = 4
};

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNDER_A_SANITIZER 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define UNDER_A_SANITIZER 1
#endif
#endif
#ifndef UNDER_A_SANITIZER
#define UNDER_A_SANITIZER 0
#endif

struct command {
    int status;
    json_t *report;
    char summary[3000]; /* the line, the status and the findings, for the message of a failure */
};

/* Splits the line at blanks, puts `folder` and a slash in the place of each leading "@", and adds
 * --json. Fails the test if no report is printed, or the run hangs. */
struct command command_run(const struct fs *fs, const char *folder, const char *format, ...)
    PRINTF_LIKE(3);
void command_free(struct command *command);

/* The first finding that fits, or NULL. Each of the three may be NULL for any. `place` is how the
 * finding's set and file end, as in "inc1/shop/t.ibd.delta". */
json_t *command_finding(const struct command *command, const char *severity, const char *code,
                        const char *place);

/* A number from the environment, for running a test by hand on a larger scale. */
unsigned long number_from_environment(const char *name, unsigned long otherwise);
