/* Proving a chain's keys before anything depends on them. */
#pragma once

#include "view/view.h"

/* Tries the keys of the view's spaces [first, end) on stored pages, and settles the cipher mode. */
bool view_try_keys(struct view *view, size_t first, size_t end, struct error *err);

/* Once all are tried. Fails with CODE_KEY_WRONG. */
bool view_judge_keys(struct view *view, struct error *err);

bool view_key_is_proven(const struct view *view, uint32_t key_id);
