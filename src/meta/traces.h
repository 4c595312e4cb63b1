/* What a prepare by the vendor's tool leaves in a backup when it stops half-way. A bad copy can
 * look the same, so each caller weighs these with what else it knows. */
#pragma once

#include "meta/catalog.h"

struct vendor_traces {
    size_t parked; /* tablespaces that it has moved out of the way */
    const char *first_parked;
    size_t metas;
    size_t used_deltas; /* it deletes each delta that it has copied, and leaves the .meta */
    bool has_deltas;
    bool half_renamed; /* it adds "#" to the name of a delta that is in the way */
};

struct vendor_traces vendor_traces_find(const struct backup *backup);

static inline bool is_parked(const struct store_entry *entry)
{
    return entry->role == ROLE_TABLESPACE && parked_space(entry->path) != SPACE_NONE;
}
