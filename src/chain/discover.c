#include "chain/discover.h"

#include "chain/keys.h"
#include "store/wrapping.h"
#include "support/path.h"

enum { DEPTH_MAX = 3 };

struct search {
    const struct context *context;
    struct discovery *discovery;
    VEC(const char *) paths;
    bool went_below; /* some of them were not named, but found in a folder */
    const char *folder;
    unsigned depth;
};

static bool spot_backup_file(void *context, const char *name, enum entry_type type,
                             struct error *err)
{
    (void)err;
    *(bool *)context |=
        type != ENTRY_FOLDER && (starts_with(name, "ibdata1") || starts_with(name, CONFIG_FILE) ||
                                 starts_with(name, LOG_FILE) || ends_with(name, "p_checkpoints"));
    return true;
}

static bool is_backup_folder(const struct fs *fs, const char *path)
{
    bool found = false;
    struct error ignored;
    /* One that cannot be listed may well be a backup, and opening it says what is wrong. */
    return !fs_list(fs, path, spot_backup_file, &found, &ignored) || found;
}

static bool may_be_stream(const struct context *context, const char *path)
{
    struct file_start start = wrapping_of_file(context, path);
    return start.may_be_backup && start.holds != HOLDS_FOREIGN;
}

static bool search_entry(void *context, const char *name, enum entry_type type, struct error *err)
{
    struct search *search = context;
    const struct fs *fs = search->context->fs;
    if (!folder_has_role(name) || (type != ENTRY_FILE && type != ENTRY_FOLDER))
        return true;
    const char *path = arena_printf(&search->discovery->paths, "%s%s%s", search->folder,
                                    ends_with(search->folder, "/") ? "" : "/", name);
    if (!path)
        return error_no_memory(err);
    path += starts_with(path, "./") ? strspn(path + 1, "/") + 1 : 0;
    if (type == ENTRY_FILE ? may_be_stream(search->context, path) : is_backup_folder(fs, path))
        return vec_push(&search->paths, path) || error_no_memory(err);
    if (type == ENTRY_FILE || search->depth == DEPTH_MAX)
        return true;

    const char *folder = search->folder;
    search->folder = path;
    search->depth++;
    bool ok = fs_list(fs, path, search_entry, search, err);
    search->depth--;
    search->folder = folder;
    return ok;
}

static bool find_paths(struct search *search, const char *const *paths, size_t count,
                       struct error *err)
{
    const struct fs *fs = search->context->fs;
    for (size_t i = 0; i < count; i++) {
        size_t before = search->paths.count;
        search->folder = paths[i];
        if (fs_is_folder(fs, search->folder) && !is_backup_folder(fs, search->folder) &&
            !fs_list(fs, search->folder, search_entry, search, err))
            return false;
        search->went_below |= search->paths.count > before;
        if (search->paths.count == before && !vec_push(&search->paths, paths[i]))
            return error_no_memory(err);
    }
    if (!search->went_below)
        return true;

    /* Only the first path is asked for the fixes that repair has stored. */
    vec_sort(&search->paths, compare_texts);
    vec_each (path, &search->paths) {
        struct path fixes;
        if (path_join(&fixes, *path, FIXES_FOLDER, err) && fs_exists(fs, fixes.text)) {
            const char *first = search->paths.items[0];
            search->paths.items[0] = *path;
            *path = first;
        }
    }
    return true;
}

static bool is_incremental(const struct backup *backup)
{
    return backup->checkpoints.type == BACKUP_INCREMENTAL;
}

/* Without its checkpoints file, the length of its log may still place a backup. */
static uint64_t reach(const struct member *member)
{
    const struct backup *backup = &member->backup;
    if (backup_has_checkpoints(backup))
        return backup_end_lsn(backup);
    return backup->log.from_backup ? backup->log.size_lsn : member->given ? UINT64_MAX : 0;
}

static int compare_found(const void *left, const void *right)
{
    const struct member *first = &((const struct found_backup *)left)->member;
    const struct member *second = &((const struct found_backup *)right)->member;
    const struct backup *a = &first->backup;
    const struct backup *b = &second->backup;
    int order = compare_u64(reach(first), reach(second));
    if (!order && backup_is_same(a, b)) /* a base is the result of what was applied to it */
        order = compare_u64(!backup_is_unprepared(a), !backup_is_unprepared(b));
    order = order ? order : backup_compare_age(a, b);
    order = order ? order : compare_u64(is_incremental(a), is_incremental(b));
    return order ? order : compare_u64(first->given, second->given);
}

/* The higher, the likelier a parent. LSNs count first. Where they fit alike, as on an idle or a
 * restored server, the signs of one history decide. */
static unsigned rank_parent(const struct backup *parent, const struct backup *child)
{
    bool doubtful = backup_compare_time(parent, child) > 0 ||
                    backup_binlog_course(parent, child) == BINLOG_BEGAN_ANEW;
    return 3 * backup_link(parent, child) + (backup_same_run(parent, child) ? 2 : !doubtful);
}

/* No backup names its parent. It is the last of those that rank highest, and of several copies of
 * that backup the first that is stored as the child is. */
static void find_parent(const struct found_backup *first, struct found_backup *found)
{
    const struct backup *child = &found->member.backup;
    unsigned best = 0;
    for (const struct found_backup *older = first; older < found; older++) {
        const struct backup *backup = &older->member.backup;
        if (!backup_has_checkpoints(backup) || backup_foreign_sign(backup, child) ||
            (backup_is_unprepared(backup) && backup_is_same(backup, child)))
            continue;
        unsigned rank = rank_parent(backup, child);
        unsigned score = 2 * rank + (backup->store.kind == child->store.kind);
        bool is_copy = found->parent && backup_is_same(backup, &found->parent->member.backup);
        if (is_copy ? score > best : rank >= best / 2) {
            best = score;
            found->parent = older;
            found->link = backup_link(backup, child);
        }
    }
}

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
    while (found->parent && found->link == LINK_EXACT && found != other)
        found = found->parent;
    return found == other || backup_compare_time(a, b) >= 0;
}

/* Backups that were named as a chain are one, as for verify. Otherwise it leads to the newest. */
static void pick_chain(struct discovery *discovery, bool went_below)
{
    const struct found_backup *next = discovery->backups.items;
    size_t bases = 0;
    vec_each (found, &discovery->backups) {
        const struct backup *backup = &found->member.backup;
        bases += backup_has_checkpoints(backup) && !is_incremental(backup);
        if (is_incremental(backup))
            find_parent(discovery->backups.items, found);
        if (is_newer(found, next))
            next = found;
    }
    /* A parent sorts before its child, so one walk back meets all of the newest's. */
    for (size_t i = discovery->backups.count; i--;) {
        struct found_backup *found = &discovery->backups.items[i];
        found->in_chain = found == next || (!went_below && bases <= 1);
        if (found == next)
            next = found->parent;
    }
}

/* Backups that were named are most likely a chain, so they are not probed first. */
static bool open_all(const struct search *search, struct backup_options options,
                     struct report *report, struct error *err)
{
    struct discovery *discovery = search->discovery;
    struct chain *chain = &discovery->chain;
    options.probe = search->went_below && search->paths.count > 1;
    if (!vec_reserve(&discovery->backups, search->paths.count))
        return error_no_memory(err);
    if (!chain_open_members(chain, search->paths.items, search->paths.count, options, report, err))
        return false;
    for (size_t i = 0; i < chain->count; i++) {
        struct member *member = &chain->members[i];
        if (search->went_below && member->backup.store.kind == STORE_FILE)
            member_close(member); /* a compressed dump, say */
        else
            discovery->backups.items[discovery->backups.count++] =
                (struct found_backup){.member = *member};
    }
    chain->count = 0;
    vec_sort(&discovery->backups, compare_found);
    return true;
}

/* The base goes first, even if it has been prepared past some of the incrementals. */
static void gather_chain(const struct search *search, struct backup_options options,
                         struct report *report)
{
    struct chain *chain = &search->discovery->chain;
    size_t bases = 0;
    vec_each (found, &search->discovery->backups) {
        struct member *member = &found->member;
        if (!found->in_chain)
            continue;
        if (member->backup.store.has_heads) {
            options.base = member->given && search->paths.count ? search->paths.items[0] : NULL;
            member_close(member);
            member_open(member, search->context, &options, report);
        }
        bool is_base = backup_has_checkpoints(&member->backup) ? !is_incremental(&member->backup)
                                                               : member->given == 0;
        size_t at = is_base ? bases++ : chain->count;
        memmove(&chain->members[at + 1], &chain->members[at],
                (chain->count++ - at) * sizeof *member);
        chain->members[at] = *member;
    }
}

bool discovery_open(struct discovery *discovery, const struct context *context,
                    const char *const *paths, size_t count, const struct chain_options *options,
                    struct report *report)
{
    struct search search = {context, discovery, .depth = 1};
    struct backup_options backup_options = {0};
    struct error err;
    *discovery = (struct discovery){.chain.context = context};
    bool ok = find_paths(&search, paths, count, &err) &&
              chain_backup_options(context, options, &backup_options, &err) &&
              open_all(&search, backup_options, report, &err);
    if (ok && discovery->backups.count) {
        pick_chain(discovery, search.went_below);
        gather_chain(&search, backup_options, report);
        ok = chain_load_keys(&discovery->chain, options, &err);
    }
    chain_backup_options_free(&backup_options);
    vec_free(&search.paths);
    if (!ok)
        return report_failure(report, NULL, &err);
    if (!discovery->backups.count)
        report_add(report, CODE_NOT_A_BACKUP, &(struct place){.backup = paths[0]},
                   "no backup is in it");
    return discovery->backups.count > 0;
}

void discovery_close(struct discovery *discovery)
{
    vec_each (found, &discovery->backups)
        member_close(&found->member);
    discovery->chain.count = 0;
    chain_close(&discovery->chain);
    vec_free(&discovery->backups);
    arena_free(&discovery->paths);
}
