/* The search for a backup to fall back on, over all the chains of a folder. */
#pragma once

#include "chain/pick.h"
#include "check/verify.h"

/* For a pick whose chain was refused. `checked->fallback` has the newest backup of that chain that
 * restores, if any, and gets a newer one if another chain has it. */
void folder_find_fallback(struct pick *pick, const struct verify_request *request,
                          struct report *report, struct check_summary *checked);
