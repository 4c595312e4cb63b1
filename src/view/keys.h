/* Finding a chain's keys, and proving them before anything depends on them. */
#pragma once

#include "view/view.h"

/* Takes the options' files, or else those that a backup-my.cnf names. Only the former must work:
 * the paths in a backup are those of another host, and its keys may never be needed. */
bool chain_load_keys(struct chain *chain, const struct chain_options *options, struct error *err);

/* Tries the keys of the view's spaces [first, end) on stored pages, and settles the cipher mode. */
bool view_try_keys(struct view *view, size_t first, size_t end, struct error *err);

/* Once all are tried. Fails with CODE_KEY_WRONG. */
bool view_judge_keys(struct view *view, struct error *err);

bool view_key_is_proven(const struct view *view, uint32_t key_id);
