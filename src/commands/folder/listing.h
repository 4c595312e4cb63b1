/* Asks a backup's dictionary for tables, since MySQL 8 has no file for one in a shared tablespace.
 */
#pragma once

#include "chain/pick.h"

/* Whether the chain that leads to `last` has all the tables and databases that are wished for. It
 * reads the chain's logs, but no table. */
enum presence listing_find(const struct discovery *discovery, const struct found_backup *last,
                           const struct wish *wish);
