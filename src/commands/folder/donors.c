#include "commands/folder/donors.h"

/* On each side of the chain. Every donor is unpacked, and has its log read. */
enum { NEIGHBOURS_MAX = 8 };

enum part { PART_NONE, PART_MEMBER, PART_DONOR };

/* Goes from the chain's edge to the nearest full backup, which has every page. */
static void mark_neighbours(const struct timeline *timeline, size_t edge, bool goes_back,
                            enum part *parts)
{
    const struct dated_backup *all = timeline->backups.items;
    unsigned count = 0;
    for (size_t i = edge; goes_back ? i-- > 0 : ++i < timeline->backups.count;) {
        bool is_full = !found_is_incremental(all[i].found);
        if (parts[i] != PART_NONE || all[i].server != all[edge].server || all[i].is_copy ||
            (!is_full && count++ >= NEIGHBOURS_MAX))
            continue;
        parts[i] = PART_DONOR;
        if (is_full)
            break;
    }
}

static void mark_donors(const struct timeline *timeline, const struct wish *chain, enum part *parts)
{
    const struct dated_backup *all = timeline->backups.items;
    size_t count = timeline->backups.count;
    size_t first = count;
    size_t last = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < chain->count && parts[i] != PART_MEMBER; k++)
            if (is_same_path(timeline->discovery->context->fs, all[i].backup->name,
                             chain->paths[k]))
                parts[i] = PART_MEMBER;
        if (parts[i] != PART_MEMBER || all[i].server == NO_HISTORY)
            continue;
        first = min_u64(first, i);
        last = i;
        for (size_t k = 0; k < count; k++)
            if (parts[k] == PART_NONE &&
                same_text(all[k].backup->info.uuid, all[i].backup->info.uuid))
                parts[k] = PART_DONOR;
    }
    /* If the chain is too broken to be placed, the repair's own proofs must sort them out. */
    for (size_t i = 0; i < count; i++)
        if (parts[i] == PART_NONE && all[i].server != NO_HISTORY &&
            (first == count || (i > first && i < last && all[i].server == all[first].server)))
            parts[i] = PART_DONOR;
    if (first < count) {
        mark_neighbours(timeline, first, true, parts);
        mark_neighbours(timeline, last, false, parts);
    }
}

static bool add_donors(const struct timeline *timeline, const struct wish *chain, path_list *out,
                       struct report *report)
{
    enum part *parts = calloc(timeline->backups.count, sizeof *parts);
    bool ok = parts != NULL;
    if (ok)
        mark_donors(timeline, chain, parts);
    for (size_t i = 0; ok && i < timeline->backups.count; i++) {
        const struct dated_backup *dated = &timeline->backups.items[i];
        if (parts[i] != PART_DONOR)
            continue;
        report_add(report, CODE_CHOSEN, &(struct place){.backup = dated->backup->name},
                   "a donor, from %s", dated->time);
        ok = vec_push(out, dated->found->member.path);
    }
    free(parts);
    return ok;
}

bool folder_find_donors(struct pick *pick, const struct context *context, const struct wish *chain,
                        const char *folder, path_list *out, struct report *report)
{
    path_list paths = {0};
    struct error err;
    bool ok = vec_push(&paths, folder);
    for (size_t i = 0; ok && i < chain->count; i++)
        ok = vec_push(&paths, chain->paths[i]);
    struct wish wish = {paths.items, paths.count, .chain = chain->chain};
    bool has_read = ok && pick_read_all(pick, context, &wish, report);
    pick->wish = NULL;
    vec_free(&paths);
    if (!ok || (has_read && !add_donors(&pick->timeline, chain, out, report)))
        return error_no_memory(&err) || report_failure(report, NULL, &err);
    return has_read;
}
