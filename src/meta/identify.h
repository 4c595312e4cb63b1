/* Finds the space id of one copy, from its .meta or its own pages. */
#pragma once

#include "meta/catalog.h"

/* Fills in `space`, `size`, `page_size` and `meta_missing`, as far as the files tell. A space id
 * that is already set stays. */
bool identify_copy(const struct backup *backup, struct space_copy *copy, struct error *err);
