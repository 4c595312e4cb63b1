/* One space id under two names, as when tables swap names while a backup copies them. Two copies
 * made during one backup differ only in changes that its log has, so either will do. Any other
 * difference shows which of them is not the backup's. */
#pragma once

#include "view/view.h"

struct duplicate {
    const struct space_copy *copy;
    uint64_t wrong;  /* pages that no copy made by this backup would have so */
    uint64_t behind; /* pages that the other has in a later version */
};

/* Compares two copies in one backup of the view, page by page. The caller fills in `copy`. */
bool duplicate_compare(const struct view *view, size_t backup, struct duplicate duplicates[2],
                       struct error *err);

/* For a CODE_SPACE_DUPLICATE fault: whether the copy that the view reads is proven right. */
bool duplicate_is_harmless(const struct view *view, const struct fault *fault, bool *harmless,
                           struct error *err);
