/* Reads what must be known of a space before its other pages can be: its deltas' page lists, and
 * its page 0 after replay, which gives its size, format and crypt data. */
#pragma once

#include "view/view.h"

/* The system tablespace, which gives the page size. False, with a finding, if it is unusable. */
bool view_load_system_space(struct view *view);

/* The doublewrite area, and each backup's counters. Needs the keys to be proven, if there are any.
 */
bool view_load_system_facts(struct view *view, struct error *err);

/* All the others, on all threads. False, with a finding, if an undo tablespace is unusable. */
bool view_load_other_spaces(struct view *view);
