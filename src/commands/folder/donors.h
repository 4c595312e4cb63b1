/* Which of a folder's backups are worth having as donors to a repair. */
#pragma once

#include "chain/pick.h"

/* Adds to `out` those of the server that made the backups `chain->paths`, less these themselves:
 * other copies of them, and the backups nearest in time. The paths last as long as `pick`, which
 * must be closed in any case. */
bool folder_find_donors(struct pick *pick, const struct context *context, const struct wish *chain,
                        const char *folder, path_list *out, struct report *report);
