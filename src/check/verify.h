/* The verify command, and the search for a backup to fall back on. */
#pragma once

#include "chain/chain.h"
#include "check/survey.h"

struct verify_request {
    const char *const *paths;
    size_t count;
    struct chain_options chain;
    bool quick;
};

/* Changes nothing. The chain is good if `report` has no error afterwards. */
void verify_chain(const struct context *context, const struct verify_request *request,
                  struct report *report, struct survey *survey);

/* For a chain that `report` has errors about: the newest of its backups that passes the check.
 * `out->set` is "" if none does. */
void verify_find_fallback(const struct chain *chain, const struct report *report, bool full,
                          struct restore_point *out);
