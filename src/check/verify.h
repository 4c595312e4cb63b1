/* Checking a chain, and the search for a backup to fall back on. */
#pragma once

#include "check/settled.h"
#include "check/summary.h"
#include "view/view.h"

struct verify_request {
    const char *const *paths;
    size_t count;
    struct chain_options chain;
    bool quick;
    bool without_keys;
    bool seeks_no_fallback;
    /* If not NULL: set, with nothing checked, if the paths are no list of one full backup and then
     * incrementals, but a folder's worth. */
    bool *is_several;
    struct settled *settled; /* may be NULL; a whole check that passes adds to it */
};

/* Changes nothing. The chain is good if `report` has no error afterwards. */
void verify_chain(const struct context *context, const struct verify_request *request,
                  struct report *report, struct check_summary *checked);

/* For a chain that `report` has errors about: puts the newest of its backups that passes the check
 * into `checked->fallback`, whose `backup` is "" if none does. */
void verify_find_fallback(const struct chain *chain, const struct report *report, bool full,
                          enum replay_need need, struct check_summary *checked);

/* Checks the first `members` of an open chain, and looks for no fallback. */
void verify_members(const struct chain *chain, size_t members, bool full, enum replay_need need,
                    struct report *report, struct check_summary *checked);
