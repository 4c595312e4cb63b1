/* Finds the sets under the paths, and which is whose parent. */
#include "commands/inspect/inspection.h"
#include "support/path.h"

enum { DEPTH_MAX = 3 };

struct search {
    struct inquiry *inquiry;
    VEC(const char *) paths;
    const char *folder;
    unsigned depth;
};

static bool spot_set_file(void *context, const char *name, enum entry_type type, struct error *err)
{
    (void)err;
    *(bool *)context |=
        type != ENTRY_FOLDER && (starts_with(name, "ibdata1") || starts_with(name, CONFIG_FILE) ||
                                 starts_with(name, LOG_FILE) || ends_with(name, "p_checkpoints"));
    return true;
}

static bool is_set_folder(const struct fs *fs, const char *path)
{
    bool found = false;
    struct error ignored;
    /* One that cannot be listed may well be a set, and opening it says what is wrong. */
    return !fs_list(fs, path, spot_set_file, &found, &ignored) || found;
}

static bool may_be_stream(const struct fs *fs, const char *path)
{
    static const char *const magics[] = {"XBST", "\x1F\x8B", "\x28\xB5\x2F\xFD", "\x04\x22\x4D\x18",
                                         "qpre"};
    char start[5] = {0};
    struct file file = {0};
    struct error ignored;
    bool found = false;
    if (file_open(&file, fs, path, FILE_INSIDE, &ignored) &&
        file_read(&file, start, sizeof start - 1, 0, &ignored))
        for (size_t i = 0; i < COUNT_OF(magics); i++)
            found |= starts_with(start, magics[i]);
    file_close(&file);
    return found;
}

static bool search_entry(void *context, const char *name, enum entry_type type, struct error *err)
{
    struct search *search = context;
    const struct fs *fs = search->inquiry->context->fs;
    if (!folder_has_role(name) || (type != ENTRY_FILE && type != ENTRY_FOLDER))
        return true;
    const char *path = arena_printf(&search->inquiry->arena, "%s%s%s", search->folder,
                                    ends_with(search->folder, "/") ? "" : "/", name);
    if (!path)
        return error_no_memory(err);
    path += starts_with(path, "./") ? strspn(path + 1, "/") + 1 : 0;
    if (type == ENTRY_FILE ? may_be_stream(fs, path) : is_set_folder(fs, path))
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

static bool find_paths(struct search *search, bool *searched, struct error *err)
{
    const struct inspect_request *request = search->inquiry->request;
    const struct fs *fs = search->inquiry->context->fs;
    for (size_t i = 0; i < request->count; i++) {
        size_t before = search->paths.count;
        search->folder = request->paths[i];
        if (fs_is_folder(fs, search->folder) && !is_set_folder(fs, search->folder) &&
            !fs_list(fs, search->folder, search_entry, search, err))
            return false;
        *searched |= search->paths.count > before;
        if (search->paths.count == before && !vec_push(&search->paths, request->paths[i]))
            return error_no_memory(err);
    }
    if (!*searched)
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

static bool is_incremental(const struct set *set)
{
    return set->checkpoints.type == BACKUP_INCREMENTAL;
}

/* Without its checkpoints file, the length of its log may still place a set. */
static uint64_t age(const struct witness *witness)
{
    const struct set *set = witness->set;
    if (set_is_backup(set))
        return set_end_lsn(set);
    return set->log.from_backup ? set->log.size_lsn : witness->member->given ? UINT64_MAX : 0;
}

static int compare_witnesses(const void *left, const void *right)
{
    const struct witness *a = left;
    const struct witness *b = right;
    int order = compare_u64(age(a), age(b));
    if (!order && set_is_same(a->set, b->set)) /* a base is the result of what was applied to it */
        order = compare_u64(!set_is_raw(a->set), !set_is_raw(b->set));
    order = order ? order : set_compare_age(a->set, b->set);
    order = order ? order : compare_u64(is_incremental(a->set), is_incremental(b->set));
    return order ? order : compare_u64(a->member->given, b->member->given);
}

/* No backup names its parent, so it is the older set of the same server that fits best. */
static void find_parent(struct inquiry *inquiry, size_t index)
{
    static const char *const links[] = {
        [LINK_GAP] = "gap", [LINK_OVERLAP] = "overlap", [LINK_EXACT] = "exact"};
    struct witness *child = &inquiry->witnesses.items[index];
    unsigned best = 0;
    for (size_t i = 0; i < index && is_incremental(child->set); i++) {
        const struct set *set = inquiry->witnesses.items[i].set;
        if (!set_is_backup(set) || set_foreign_sign(set, child->set) ||
            (set_is_raw(set) && set_is_same(set, child->set)))
            continue;
        unsigned fit = set_link(set, child->set);
        unsigned score = 2 * fit + (set->store.kind == child->set->store.kind);
        bool twin = child->parent != NO_SET &&
                    set_is_same(set, inquiry->witnesses.items[child->parent].set);
        if (twin ? score > best : fit >= best / 2) {
            best = score;
            child->parent = i;
            child->link = links[fit];
        }
    }
}

/* Sets that were named as a chain are one, as for verify. Otherwise it leads to the newest. */
static void pick_chain(struct inquiry *inquiry, bool searched)
{
    struct witness *items = inquiry->witnesses.items;
    size_t bases = 0;
    vec_each (witness, &inquiry->witnesses)
        bases += set_is_backup(witness->set) && !is_incremental(witness->set);
    if (!searched && bases <= 1) {
        vec_each (witness, &inquiry->witnesses)
            witness->in_chain = true;
        return;
    }
    size_t newest = inquiry->witnesses.count - 1;
    while (newest &&
           (!set_is_backup(items[newest].set) ||
            (set_is_same(items[newest - 1].set, items[newest].set) &&
             items[newest - 1].set->checkpoints.type == items[newest].set->checkpoints.type)))
        newest--;
    for (size_t at = newest; at != NO_SET; at = items[at].parent)
        items[at].in_chain = true;
}

static bool borrow_chain(struct inquiry *inquiry)
{
    struct chain *chain = &inquiry->chain;
    *chain = inquiry->all;
    chain->count = 0;
    chain->members = arena_alloc(&inquiry->arena, inquiry->all.count * sizeof *chain->members);
    if (!chain->members)
        return false;
    /* The base goes first, even if it has been prepared past some of the incrementals. */
    for (int pass = 0; pass < 2; pass++)
        vec_each (witness, &inquiry->witnesses) {
            bool is_base = set_is_backup(witness->set) ? !is_incremental(witness->set)
                                                       : witness->member->given == 0;
            if (witness->in_chain && is_base == !pass)
                chain->members[chain->count++] = *witness->member;
        }
    return true;
}

bool inquiry_open_sets(struct inquiry *inquiry)
{
    struct search search = {.inquiry = inquiry, .depth = 1};
    struct error err;
    bool searched = false;
    bool ok =
        (find_paths(&search, &searched, &err) || report_failure(inquiry->report, NULL, &err)) &&
        chain_open(&inquiry->all, inquiry->context, search.paths.items, search.paths.count,
                   &inquiry->request->chain, inquiry->report);
    vec_free(&search.paths);
    if (!ok)
        return false;

    for (size_t i = 0; ok && i < inquiry->all.count; i++) {
        const struct member *member = &inquiry->all.members[i];
        if (searched && member->set.store.kind == STORE_FILE)
            continue;
        report_copy(&inquiry->aside, &member->faults);
        ok = vec_push(&inquiry->witnesses,
                      (struct witness){.member = member, .set = &member->set, .parent = NO_SET});
    }
    if (ok && !inquiry->witnesses.count) {
        report_add(inquiry->report, CODE_NOT_A_BACKUP,
                   &(struct place){.set = inquiry->request->paths[0]}, "no backup is in it");
        return false;
    }
    vec_sort(&inquiry->witnesses, compare_witnesses);
    for (size_t i = 0; i < inquiry->witnesses.count; i++)
        find_parent(inquiry, i);
    if (ok)
        pick_chain(inquiry, searched);
    return (ok && borrow_chain(inquiry)) || error_no_memory(&err) ||
           report_failure(inquiry->report, NULL, &err);
}
