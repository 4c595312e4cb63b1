/* The vendor's --decompress and --decrypt: unpacks a backup's files where they are. No command of
 * ours needs that, but the scripts that were written for the vendor's tools do it. */
#pragma once

#include "commands/commands.h"

struct decompress_request {
    const char *folder;
    struct chain_options chain; /* for its decrypt_key_file */
    const char *key;            /* the key itself instead; may be NULL */
    bool remove_packed;
};

/* Never replaces a file. */
struct summary decompress_in_place(const struct context *context,
                                   const struct decompress_request *request, struct report *report,
                                   struct outcome *outcome);
