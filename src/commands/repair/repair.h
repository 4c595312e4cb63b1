/* The repair command: fixes what can be proven right, and deletes nothing. */
#pragma once

#include "commands/commands.h"

struct repair_request {
    const char *const *paths;
    size_t count;
    struct chain_options chain;
    const char *const *donors;
    size_t donor_count;
    bool dry_run;
    bool undo;
    bool without_keys;
};

/* Reports each fix as CODE_REPAIRED, with its evidence, and then what a full verify still finds.
 * A dry run reports the fixes that it would make, and fills `outcome->plan`. */
struct summary repair_chain(const struct context *context, const struct repair_request *request,
                            struct report *report, struct outcome *outcome);
