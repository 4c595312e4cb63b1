/* Follows each live tablespace back through the sets, by its space id. */
#pragma once

#include "support/path.h"
#include "view/view.h"

/* Fills `view->spaces` with the last set's spaces and their layers. Reads no file. */
bool view_trace_spaces(struct view *view, struct error *err);

struct hole {
    enum code code;
    const struct set *set; /* that lacks it */
    char why[700];
    char file[PATH_IN_SET_MAX + sizeof ".delta"]; /* for hole_locate() */
};

/* The likeliest reason why set `index` has no copy of a space that lives on after it. */
struct hole view_explain_hole(const struct view *view, uint32_t space, size_t index);

/* Points `place` at the file that the set should have had for the tablespace file `name`. */
void hole_locate(struct hole *hole, const char *name, struct place *place);
