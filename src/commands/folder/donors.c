#include "commands/folder/donors.h"

/* On each side of the chain. Every donor is unpacked, and has its log read. */
enum { NEIGHBOURS_MAX = 8 };

static bool is_among(const struct fs *fs, const struct dated_backup *dated, const struct wish *chain)
{
    for (size_t i = 0; i < chain->count; i++)
        if (is_same_path(fs, dated->backup->name, chain->paths[i]))
            return true;
    return false;
}

static bool add(const struct dated_backup *dated, path_list *out, struct report *report)
{
    report_add(report, CODE_CHOSEN, &(struct place){.backup = dated->backup->name},
               "a donor, from %s", dated->time);
    return vec_push(out, dated->found->member.path);
}

/* Goes from the chain's edge to the nearest full backup, which has every page. */
static bool add_neighbours(const struct timeline *timeline, const struct dated_backup *edge,
                           ptrdiff_t step, path_list *out, struct report *report)
{
    unsigned count = 0;
    for (ptrdiff_t i = edge - timeline->backups.items + step;
         i >= 0 && (size_t)i < timeline->backups.count; i += step) {
        const struct dated_backup *dated = &timeline->backups.items[i];
        bool is_copy = backup_is_same(dated->backup, edge->backup);
        bool is_full = !found_is_incremental(dated->found);
        if (dated->server != edge->server ||
            (!is_copy && (dated->is_copy || (!is_full && count++ >= NEIGHBOURS_MAX))))
            continue;
        if (!add(dated, out, report))
            return false;
        if (is_full && !is_copy)
            break;
    }
    return true;
}

static bool add_donors(const struct timeline *timeline, const struct wish *chain, path_list *out,
                       struct report *report)
{
    const struct fs *fs = timeline->discovery->context->fs;
    const struct dated_backup *first = NULL;
    const struct dated_backup *last = NULL;
    vec_each (dated, &timeline->backups) {
        if (dated->server != NO_HISTORY && is_among(fs, dated, chain)) {
            first = first ? first : dated;
            last = dated;
        }
    }
    /* Where the chain is too broken to be placed, the repair's own proofs must sort them out. */
    bool ok = true;
    vec_each (dated, &timeline->backups)
        if (dated->server != NO_HISTORY && !is_among(fs, dated, chain) &&
            (!first || (dated > first && dated < last && dated->server == first->server)))
            ok = ok && add(dated, out, report);
    return ok && (!first || (add_neighbours(timeline, first, -1, out, report) &&
                             add_neighbours(timeline, last, 1, out, report)));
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
