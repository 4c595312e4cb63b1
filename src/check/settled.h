/* What the checks of other chains on the same base have settled, so that the check of one more need
 * not read it again. */
#pragma once

#include "view/view.h"

/* A zeroed one has settled nothing. */
struct settled {
    /* The tables that a whole check found sound in a chain that does not change them; sorted. */
    VEC(uint32_t) tables;
    bool has_tables;
    bool all_but_last; /* the chain restores without its last backup */
};

/* Before the check: marks in the view what it may leave out. */
void settled_mark(const struct settled *settled, struct view *view);

/* After a whole check that found no error. Only the first counts, so it should be of the newest
 * backup: a delta that has lost its pages makes a table look unchanged. */
void settled_note(struct settled *settled, const struct view *view);

void settled_forget(struct settled *settled);
