/* The inspect command. It builds one JSON description, which the text and the HTML page show. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "chain/chain.h"

struct inspect_request {
    const char *const *paths;
    size_t count;
    struct chain_options chain;
    const char *table; /* by its SQL name or its file name; may be NULL */
    const char *until; /* as in `struct wish`; may be NULL */
    bool has_space;
    bool has_page;
    uint32_t space;
    uint32_t page;
    bool reads_pages; /* check every page, for the map of damaged ones */
};

/* An object with all that could be learned, however broken the input is; what is wrong goes into
 * `report`. NULL if there is nothing at all to show. */
json_t *inspect_describe(const struct context *context, const struct inspect_request *request,
                         struct report *report);

void inspect_print(const json_t *description, FILE *out);

/* `document` is the description with the "findings" of --json added. Replaces the file. */
bool inspect_write_html(const struct fs *fs, const char *path, const json_t *document,
                        struct error *err);
