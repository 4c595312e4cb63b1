/* How a run ended, and what that means: the text, the JSON and the metrics all show this. */
#pragma once

#include <jansson.h>

#include "cli/args/invocation.h"
#include "commands/folder/survey.h"

struct conclusion {
    const struct invocation *invocation;
    int argc;
    const char *const *argv;
    struct report report;
    struct outcome outcome; /* verify fills only `checked` */
    struct summary summary;
    json_t *chosen;                   /* the paths of the chain that was picked from a folder */
    struct sentence fallback_command; /* the same command for the fallback, if it was picked */
    struct survey survey;             /* from verify of a folder */
    json_t *description;              /* from inspect */
    json_t *extracted;                /* from extract */
    FILE *stream;                     /* where that writes its tables without --output */
    bool output_failed;               /* the file of --html could not be written */
    atomic_uint_least64_t bytes_read;
    double seconds;
};

enum exit_code conclusion_exit_code(const struct conclusion *result);

/* The exit code's word, but "inspected" for a run that only described, and "unsupported". */
const char *conclusion_verdict(const struct conclusion *result);

/* The verdict for people. It may hold any bytes. */
struct sentence conclusion_sentence(const struct conclusion *result);

/* Whether the chain passed, so that the summary's point is one that can be restored. */
bool conclusion_reaches_point(const struct conclusion *result);

/* A part of the chain that a run did not look at. */
struct blind_spot {
    const char *key; /* for scripts */
    const char *text;
};

enum { BLIND_SPOTS_MAX = 4 };

size_t conclusion_blind_spots(const struct conclusion *result,
                              struct blind_spot out[BLIND_SPOTS_MAX]);

/* "" if there is none. */
const char *finding_hint(const struct finding *finding);

/* For a missing file: how to go on without its table, in words fit for a shell. Otherwise "". */
struct sentence finding_way_on(const struct finding *finding);
