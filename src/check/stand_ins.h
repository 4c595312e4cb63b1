/* When the vendor's prepare has used up a delta, repair puts an empty one in its place, because the
 * pages are in the base. That is true of that base alone, so it is proven again at each use. */
#pragma once

#include "view/view.h"

/* Follows the empty page list of such a delta. */
#define STAND_IN_MARK "in base"
enum { STAND_IN_MARK_AT = 8 };

bool check_stand_ins(const struct view *view, struct error *err);
