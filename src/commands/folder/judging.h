/* Checks the chains of one folder, one after another. */
#pragma once

#include "chain/pick.h"
#include "check/verify.h"
#include "store/cache.h"

/* What was unpacked or settled is kept for as long as the chains begin with the same backup. It
 * must not move. */
struct judging {
    struct context context;
    struct verify_request request;
    const struct found_backup *root; /* of the last chain */
    struct spool spool;
    struct store_cache stores;
    struct settled settled;
    path_list paths;
};

/* Of `request`, only the settings count. */
void judging_begin(struct judging *judging, const struct context *context,
                   const struct verify_request *request);
void judging_end(struct judging *judging);

/* Whether the chain that leads to `last` restores. `report` must have no error yet. If `is_between`
 * two backups that restore, it is checked only for what it adds to its parent. */
bool judging_check(struct judging *judging, const struct found_backup *last, bool is_between,
                   struct report *report, struct check_summary *checked);
