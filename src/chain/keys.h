/* Finding a chain's keys. */
#pragma once

#include "chain/chain.h"

/* Takes the options' files, or else those that a backup-my.cnf names. Only the former must work:
 * the paths in a backup are those of another host, and its keys may never be needed. */
bool chain_load_keys(struct chain *chain, const struct chain_options *options, struct error *err);
