#include "chain/discover.h"

#include "chain/keys.h"
#include "support/path.h"
#include "support/workers.h"

static struct checkpoints read_lsns(const struct member *member)
{
    const struct backup *backup = &member->backup;
    const struct info *info = &backup->info;
    if ((backup_has_checkpoints(backup) && backup->checkpoints.type != BACKUP_UNFINISHED) ||
        backup->sound || !info->has_lsns)
        return backup->checkpoints;
    /* A base that a run is changing may have the info file of an incremental by now. */
    bool is_base = !info->incremental || report_has(&member->faults, CODE_UNFINISHED);
    return (struct checkpoints){.type = is_base ? BACKUP_FULL : BACKUP_INCREMENTAL,
                                .from_lsn = is_base ? 0 : info->from_lsn,
                                .to_lsn = info->to_lsn,
                                .last_lsn = max_u64(info->to_lsn, backup->log.size_lsn)};
}

/* Without its checkpoints file, the length of its log may still place a backup. */
uint64_t found_reach(const struct found_backup *found)
{
    const struct backup *backup = &found->member.backup;
    if (found->lsns.type != BACKUP_NONE)
        return max_u64(backup_end_lsn(backup), found->lsns.last_lsn);
    return backup->log.from_backup ? backup->log.size_lsn : found->member.given ? UINT64_MAX : 0;
}

static int compare_found(const void *left, const void *right)
{
    const struct found_backup *first = left;
    const struct found_backup *second = right;
    const struct backup *a = &first->member.backup;
    const struct backup *b = &second->member.backup;
    int order = compare_u64(found_reach(first), found_reach(second));
    if (!order && backup_is_same(a, b)) /* a base is the result of what was applied to it */
        order = compare_u64(!backup_is_unprepared(a), !backup_is_unprepared(b));
    order = order ? order : backup_compare_age(a, b);
    order = order ? order : compare_u64(found_is_incremental(first), found_is_incremental(second));
    return order ? order : compare_u64(first->member.given, second->member.given);
}

static enum backup_link link_of(const struct found_backup *parent, const struct found_backup *child)
{
    if (child->lsns.from_lsn > found_reach(parent))
        return LINK_GAP;
    return child->lsns.from_lsn == parent->lsns.to_lsn ? LINK_EXACT : LINK_OVERLAP;
}

static bool takes_incrementals(const struct found_backup *found)
{
    return found->has_base && found->lsns.type != BACKUP_FINAL && !found->member.backup.server_ran;
}

enum { RANK_PER_LINK = 3, RANK_WHOLE = 3 * RANK_PER_LINK, RANK_BEST = 2 * RANK_WHOLE - 1 };

/* The higher, the likelier a parent. One that makes a whole chain counts first, and then how the
 * LSNs fit. Where they fit alike, as on an idle or a restored server, the signs of one history
 * decide. */
static unsigned rank_parent(const struct found_backup *older, const struct found_backup *found,
                            enum backup_link link)
{
    const struct backup *parent = &older->member.backup;
    const struct backup *child = &found->member.backup;
    bool same_run = backup_same_run(parent, child);
    bool doubtful = !same_run && (backup_compare_time(parent, child) > 0 ||
                                  backup_binlog_course(parent, child) == BINLOG_BEGAN_ANEW);
    bool is_whole = takes_incrementals(older) &&
                    (link == LINK_EXACT ? !doubtful : link == LINK_OVERLAP && same_run);
    return RANK_WHOLE * is_whole + RANK_PER_LINK * link + (same_run ? 2 : !doubtful);
}

/* No backup names its parent. It is the last of those that rank highest, and of several copies of
 * that backup the first that is stored as the child is. */
static void find_parent(const struct found_backup *first, struct found_backup *found)
{
    const struct backup *child = &found->member.backup;
    unsigned best = 0;
    for (size_t i = (size_t)(found - first); i--;) {
        const struct found_backup *older = &first[i];
        const struct backup *backup = &older->member.backup;
        enum backup_link link = link_of(older, found);
        if (link == LINK_GAP && found->parent)
            break; /* all before it end sooner still */
        if (older->lsns.type == BACKUP_NONE ||
            (backup_is_unprepared(backup) && backup_is_same(backup, child)))
            continue;
        bool is_copy = found->parent && backup_is_same(backup, &found->parent->member.backup);
        if (!is_copy && best / 2 == RANK_BEST)
            break;
        unsigned rank = rank_parent(older, found, link);
        unsigned score = 2 * rank + (backup->store.kind == child->store.kind);
        if ((!found->parent || (is_copy ? score >= best : rank > best / 2)) &&
            !backup_foreign_sign(backup, child)) {
            best = score;
            found->parent = older;
            found->link = link;
        }
    }
}

static void link_backups(struct discovery *discovery)
{
    vec_sort(&discovery->backups, compare_found);
    vec_each (found, &discovery->backups) {
        found->parent = NULL;
        if (found_is_incremental(found))
            find_parent(discovery->backups.items, found);
        found->has_base =
            found->member.backup.sound && found->lsns.type != BACKUP_NONE &&
            (!found_is_incremental(found) ||
             (found->parent && found->link != LINK_GAP && takes_incrementals(found->parent)));
    }
}

/* Reading */

/* Only one backup is asked for the fixes that repair has stored, and it goes first. */
static void put_repaired_first(const struct discovery *discovery)
{
    const struct search *search = &discovery->search;
    vec_each (sighting, &search->sightings) {
        struct path fixes;
        struct error ignored;
        if (path_join(&fixes, sighting->path, FIXES_FOLDER, &ignored) &&
            fs_exists(discovery->context->fs, fixes.text)) {
            struct sighting first = search->sightings.items[0];
            search->sightings.items[0] = *sighting;
            *sighting = first;
        }
    }
}

bool discovery_begin(struct discovery *discovery, const char *const *paths, size_t count,
                     struct error *err)
{
    struct search *search = &discovery->search;
    discovery->chain.context = discovery->context;
    if (!search_paths(search, discovery->context, paths, count, err))
        return false;
    if (search->sightings.count > CHAIN_BACKUPS_MAX)
        return error_set(err, CODE_USAGE,
                         "there are more than %d backups: name a folder with fewer",
                         CHAIN_BACKUPS_MAX);
    if (search->went_below || search->sifts)
        put_repaired_first(discovery);
    discovery->unread = search->sightings.count;
    return true;
}

struct reading {
    struct discovery *discovery;
    struct found_backup *first;
    struct backup_options options;
    struct report *like;
};

static bool read_one(void *context, unsigned worker, size_t index, struct error *err)
{
    (void)worker, (void)err;
    const struct reading *reading = context;
    struct found_backup *found = &reading->first[index];
    struct backup_options options = reading->options;
    options.base = found->member.given ? reading->discovery->search.sightings.items->path : NULL;
    member_open(&found->member, &reading->discovery->probing, &options, reading->like);
    found->lsns = read_lsns(&found->member);
    return true;
}

/* What only looked like a backup: a compressed dump, say, or a later part of a split stream. */
static void drop_others(struct discovery *discovery)
{
    const struct search *search = &discovery->search;
    vec_each (whole, &discovery->backups)
        for (size_t i = 0; whole->member.backup.store.parts.count && i < discovery->backups.count;
             i++)
            if (discovery->backups.items[i].member.path &&
                store_has_part(&whole->member.backup.store,
                               discovery->backups.items[i].member.path))
                discovery->backups.items[i].member.path = NULL;
    size_t kept = 0;
    vec_each (found, &discovery->backups) {
        const struct backup *backup = &found->member.backup;
        if (!found->member.path ||
            ((search->went_below || search->sifts) && backup->store.kind == STORE_FILE &&
             !report_has_error_of(&found->member.faults, KIND_SURROUNDINGS)))
            member_close(&found->member);
        else
            discovery->backups.items[kept++] = *found;
    }
    discovery->backups.count = kept;
}

bool discovery_read(struct discovery *discovery, time_t since, struct report *like,
                    struct error *err)
{
    struct search *search = &discovery->search;
    const struct context *context = discovery->context;
    struct reading reading = {discovery, .like = like};
    size_t before = discovery->backups.count;
    if (!vec_reserve(&discovery->backups, search->sightings.count + 1))
        return error_no_memory(err);
    if (!chain_backup_options(context, discovery->options, &reading.options, err))
        return false;
    vec_each (sighting, &search->sightings) {
        if (sighting->is_read || (sighting->is_costly && sighting->written < since))
            continue;
        sighting->is_read = true;
        discovery->unread--;
        discovery->backups.items[discovery->backups.count++] =
            (struct found_backup){.member = {.path = sighting->path,
                                             .given = (size_t)(sighting - search->sightings.items)},
                                  .written = sighting->written};
    }

    /* Backups that were named are most likely a chain, so they are not probed first. */
    reading.options.probe = search->sifts || (search->went_below && search->sightings.count > 1);
    reading.first = discovery->backups.items + before;
    size_t count = discovery->backups.count - before;
    unsigned at_once = reading.options.probe && count ? min_u64(context->threads, count) : 1;
    discovery->probing = *context;
    discovery->probing.threads /= at_once;
    progress_begin(context, "finding backups", 0);
    bool ok = workers_run(at_once, count, read_one, &reading, err);
    discovery->probing = *context;
    chain_backup_options_free(&reading.options);
    drop_others(discovery);
    link_backups(discovery);
    return ok;
}

time_t discovery_next_unread(const struct discovery *discovery)
{
    time_t newest = 0;
    vec_each (sighting, &discovery->search.sightings)
        if (!sighting->is_read && sighting->written > newest)
            newest = sighting->written;
    return newest;
}

/* The chain */

/* Whether `found`, which reaches at least the LSN of `other`, is also the newer. It need not be: a
 * restored server goes on from a lower LSN. So the clock decides, unless `found` was taken on top
 * of `other`, which shows that the clock was set back. */
static bool is_newer(const struct found_backup *found, const struct found_backup *other)
{
    const struct backup *a = &found->member.backup;
    const struct backup *b = &other->member.backup;
    if (!backup_has_checkpoints(a) || !backup_has_checkpoints(b))
        return backup_has_checkpoints(a);
    if (backup_is_same(a, b))
        return a->checkpoints.type != b->checkpoints.type;
    if (backup_compare_time(a, b) >= 0)
        return true;
    while (found->parent && found->link == LINK_EXACT && found != other)
        found = found->parent;
    return found == other;
}

static void mark_chain(struct discovery *discovery, const struct found_backup *last)
{
    const struct found_backup *next = discovery->backups.items;
    size_t bases = 0;
    vec_each (found, &discovery->backups) {
        bases += backup_has_checkpoints(&found->member.backup) && !found_is_incremental(found);
        if (is_newer(found, next))
            next = found;
    }
    bool takes_all = !last && !discovery->search.went_below && bases <= 1;
    next = last ? last : next;
    /* A parent sorts before its child, so one walk back meets them all. */
    for (size_t i = discovery->backups.count; i--;) {
        struct found_backup *found = &discovery->backups.items[i];
        found->in_chain = found == next || takes_all;
        if (found == next)
            next = found->parent;
    }
}

/* The base goes first, even if it has been prepared past some of the incrementals. */
static void gather_chain(struct discovery *discovery, struct backup_options options,
                         struct report *like)
{
    struct chain *chain = &discovery->chain;
    size_t bases = 0;
    vec_each (found, &discovery->backups) {
        struct member *member = &found->member;
        if (!found->in_chain)
            continue;
        if (member->backup.store.has_heads) {
            options.base = member->given ? discovery->search.sightings.items->path : NULL;
            member_close(member);
            member_open(member, discovery->context, &options, like);
        }
        bool is_base =
            found->lsns.type != BACKUP_NONE ? !found_is_incremental(found) : member->given == 0;
        size_t at = is_base ? bases++ : chain->count;
        memmove(&chain->members[at + 1], &chain->members[at],
                (chain->count++ - at) * sizeof *member);
        chain->members[at] = *member;
    }
}

bool discovery_follow(struct discovery *discovery, const struct found_backup *last,
                      struct report *like, struct error *err)
{
    struct chain *chain = &discovery->chain;
    struct backup_options options;
    if (!(chain->members = calloc(discovery->backups.count, sizeof *chain->members)))
        return error_no_memory(err);
    if (!chain_backup_options(discovery->context, discovery->options, &options, err))
        return false;
    mark_chain(discovery, last);
    gather_chain(discovery, options, like);
    chain_backup_options_free(&options);
    return chain_load_keys(chain, discovery->options, err);
}

void discovery_close(struct discovery *discovery)
{
    vec_each (found, &discovery->backups)
        member_close(&found->member);
    discovery->chain.count = 0;
    chain_close(&discovery->chain);
    vec_free(&discovery->backups);
    search_free(&discovery->search);
}
