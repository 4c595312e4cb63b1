/* Finds the backups under the paths, and which is whose parent. */
#include "commands/inspect/inspection.h"
#include "support/path.h"

enum { DEPTH_MAX = 3 };

struct search {
    struct inspection *inspection;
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

static bool is_backup_folder(const struct fs *fs, const char *path)
{
    bool found = false;
    struct error ignored;
    /* One that cannot be listed may well be a backup, and opening it says what is wrong. */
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
    const struct fs *fs = search->inspection->context->fs;
    if (!folder_has_role(name) || (type != ENTRY_FILE && type != ENTRY_FOLDER))
        return true;
    const char *path = arena_printf(&search->inspection->arena, "%s%s%s", search->folder,
                                    ends_with(search->folder, "/") ? "" : "/", name);
    if (!path)
        return error_no_memory(err);
    path += starts_with(path, "./") ? strspn(path + 1, "/") + 1 : 0;
    if (type == ENTRY_FILE ? may_be_stream(fs, path) : is_backup_folder(fs, path))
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
    const struct inspect_request *request = search->inspection->request;
    const struct fs *fs = search->inspection->context->fs;
    for (size_t i = 0; i < request->count; i++) {
        size_t before = search->paths.count;
        search->folder = request->paths[i];
        if (fs_is_folder(fs, search->folder) && !is_backup_folder(fs, search->folder) &&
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

static bool is_incremental(const struct backup *backup)
{
    return backup->checkpoints.type == BACKUP_INCREMENTAL;
}

/* Without its checkpoints file, the length of its log may still place a backup. */
static uint64_t age(const struct backup_info *known)
{
    const struct backup *backup = known->backup;
    if (backup_has_checkpoints(backup))
        return backup_end_lsn(backup);
    return backup->log.from_backup ? backup->log.size_lsn : known->member->given ? UINT64_MAX : 0;
}

static int compare_infos(const void *left, const void *right)
{
    const struct backup_info *a = left;
    const struct backup_info *b = right;
    int order = compare_u64(age(a), age(b));
    if (!order &&
        backup_is_same(a->backup, b->backup)) /* a base is the result of what was applied to it */
        order = compare_u64(!backup_is_unprepared(a->backup), !backup_is_unprepared(b->backup));
    order = order ? order : backup_compare_age(a->backup, b->backup);
    order = order ? order : compare_u64(is_incremental(a->backup), is_incremental(b->backup));
    return order ? order : compare_u64(a->member->given, b->member->given);
}

/* No backup names its parent, so it is the older backup of the same server that fits best. */
static void find_parent(struct inspection *inspection, size_t index)
{
    static const char *const links[] = {
        [LINK_GAP] = "gap", [LINK_OVERLAP] = "overlap", [LINK_EXACT] = "exact"};
    struct backup_info *child = &inspection->known.items[index];
    unsigned best = 0;
    for (size_t i = 0; i < index && is_incremental(child->backup); i++) {
        const struct backup *backup = inspection->known.items[i].backup;
        if (!backup_has_checkpoints(backup) || backup_foreign_sign(backup, child->backup) ||
            (backup_is_unprepared(backup) && backup_is_same(backup, child->backup)))
            continue;
        unsigned fit = backup_link(backup, child->backup);
        unsigned score = 2 * fit + (backup->store.kind == child->backup->store.kind);
        bool twin = child->parent != NO_BACKUP &&
                    backup_is_same(backup, inspection->known.items[child->parent].backup);
        if (twin ? score > best : fit >= best / 2) {
            best = score;
            child->parent = i;
            child->link = links[fit];
        }
    }
}

/* Sets that were named as a chain are one, as for verify. Otherwise it leads to the newest. */
static void pick_chain(struct inspection *inspection, bool searched)
{
    struct backup_info *items = inspection->known.items;
    size_t bases = 0;
    vec_each (known, &inspection->known)
        bases += backup_has_checkpoints(known->backup) && !is_incremental(known->backup);
    if (!searched && bases <= 1) {
        vec_each (known, &inspection->known)
            known->in_chain = true;
        return;
    }
    size_t newest = inspection->known.count - 1;
    while (newest &&
           (!backup_has_checkpoints(items[newest].backup) ||
            (backup_is_same(items[newest - 1].backup, items[newest].backup) &&
             items[newest - 1].backup->checkpoints.type == items[newest].backup->checkpoints.type)))
        newest--;
    for (size_t at = newest; at != NO_BACKUP; at = items[at].parent)
        items[at].in_chain = true;
}

static bool borrow_chain(struct inspection *inspection)
{
    struct chain *chain = &inspection->chain;
    *chain = inspection->all;
    chain->count = 0;
    chain->members =
        arena_alloc(&inspection->arena, inspection->all.count * sizeof *chain->members);
    if (!chain->members)
        return false;
    /* The base goes first, even if it has been prepared past some of the incrementals. */
    for (int pass = 0; pass < 2; pass++)
        vec_each (known, &inspection->known) {
            bool is_base = backup_has_checkpoints(known->backup) ? !is_incremental(known->backup)
                                                                 : known->member->given == 0;
            if (known->in_chain && is_base == !pass)
                chain->members[chain->count++] = *known->member;
        }
    return true;
}

bool inspection_open_backups(struct inspection *inspection)
{
    struct search search = {.inspection = inspection, .depth = 1};
    struct error err;
    bool searched = false;
    bool ok =
        (find_paths(&search, &searched, &err) || report_failure(inspection->report, NULL, &err)) &&
        chain_open(&inspection->all, inspection->context, search.paths.items, search.paths.count,
                   &inspection->request->chain, inspection->report);
    vec_free(&search.paths);
    if (!ok)
        return false;

    for (size_t i = 0; ok && i < inspection->all.count; i++) {
        const struct member *member = &inspection->all.members[i];
        if (searched && member->backup.store.kind == STORE_FILE)
            continue;
        report_merge(&inspection->aside, &member->faults, NULL, NULL);
        ok = vec_push(
            &inspection->known,
            (struct backup_info){.member = member, .backup = &member->backup, .parent = NO_BACKUP});
    }
    if (ok && !inspection->known.count) {
        report_add(inspection->report, CODE_NOT_A_BACKUP,
                   &(struct place){.backup = inspection->request->paths[0]}, "no backup is in it");
        return false;
    }
    vec_sort(&inspection->known, compare_infos);
    for (size_t i = 0; i < inspection->known.count; i++)
        find_parent(inspection, i);
    if (ok)
        pick_chain(inspection, searched);
    return (ok && borrow_chain(inspection)) || error_no_memory(&err) ||
           report_failure(inspection->report, NULL, &err);
}
