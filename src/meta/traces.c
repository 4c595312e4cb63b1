#include "meta/traces.h"

#include "support/path.h"

struct vendor_traces vendor_traces_find(const struct backup *backup)
{
    struct vendor_traces traces = {0};
    size_t split_pairs = 0; /* of which it has renamed one file: such a delta is not used up */
    for (size_t i = 0; i < backup->store.count; i++) {
        const struct store_entry *entry = &backup->store.entries[i];
        const char *path = entry->path;
        if (is_parked(entry) && ++traces.parked == 1)
            traces.first_parked = path;
        bool is_meta = entry->role == ROLE_META;
        if (!is_meta && entry->role != ROLE_DELTA)
            continue;
        bool alone = !backup_find_twin(backup, path, is_meta ? ".delta" : ".meta");
        bool renamed = ends_with(path, "#.ibd.delta") || ends_with(path, "#.ibd.meta");
        traces.metas += is_meta;
        traces.used_deltas += is_meta && alone;
        traces.has_deltas |= !is_meta;
        traces.half_renamed |= renamed;
        split_pairs += renamed && alone;
    }
    traces.used_deltas -= min_u64(split_pairs, traces.used_deltas);
    return traces;
}
