/* Gets tables out of a chain, a stopped server's data directory or a lone tablespace. It changes
 * no input, and reads the pages of no other table. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "commands/commands.h"

struct extract_request {
    const char *const *paths;
    size_t count;
    struct chain_options chain;
    const char *const *tables; /* "db.table", as SQL has the names */
    size_t table_count;
    const char *const *databases;
    size_t database_count;
    const char *format; /* NULL for "sql" */
    const char *output; /* NULL to write to `stream` */
    FILE *stream;       /* NULL if that is a terminal */
    bool exact;
    bool salvage;
};

/* `*extracted` becomes an array with the name and row count of each table that was written, for
 * the caller to release. */
struct summary command_extract(const struct context *context, const struct extract_request *request,
                               struct report *report, struct outcome *outcome, json_t **extracted);
