#include "chain/timeline.h"

#include <inttypes.h>
#include <stdio.h>

/* An incremental can read for long without writing anything. */
enum { PAUSE_MAX_SECONDS = 30 * 60 };

static bool has_file_of_a_backup(const struct store *store)
{
    for (size_t i = 0; i < store->count; i++) {
        const char *name = path_name(store->entries[i].path);
        if (marks_backup_folder(name) || strstr(name, ".ibd") || strstr(name, ".delta"))
            return true;
    }
    return false;
}

/* A data directory is sound without checkpoints, and an archive of other things has other files. */
static bool is_backup(const struct found_backup *found)
{
    const struct backup *backup = &found->member.backup;
    if (found->lsns.type != BACKUP_NONE)
        return true;
    return report_count(&found->member.faults, SEVERITY_ERROR) &&
           (backup->store.kind != STORE_STREAM || !backup->store.count || backup->info_entry ||
            has_file_of_a_backup(&backup->store));
}

static time_t time_of_change(const struct fs *fs, const char *path)
{
    struct path real;
    struct stat status;
    struct error ignored;
    bool found = fs_resolve(fs, path, real.text, &ignored) &&
                 fs_stat(fs, real.text, &status, &found, &ignored) && found;
    return found ? status.st_mtime : 0;
}

static const char *last_part(const struct found_backup *found)
{
    const struct store *store = &found->member.backup.store;
    return store->parts.count ? store->parts.items[store->parts.count - 1] : found->member.path;
}

static time_t last_change(const struct fs *fs, const struct found_backup *found)
{
    const struct store *store = &found->member.backup.store;
    time_t newest = time_of_change(fs, last_part(found));
    for (size_t i = 0; store->kind == STORE_FOLDER && i < store->count; i++) {
        struct path path;
        struct error ignored;
        time_t changed = path_join(&path, store->path, store->entries[i].path, &ignored)
                             ? time_of_change(fs, path.text)
                             : 0;
        newest = changed > newest ? changed : newest;
    }
    return newest;
}

/* It lacks the files that a backup writes last, and has changed of late. A stream is open all the
 * while that it is written, which tells it from a copy that broke off a moment ago. */
static bool is_being_written(const struct fs *fs, const struct found_backup *found, time_t changed)
{
    const struct backup *backup = &found->member.backup;
    if (backup->info_entry || time(NULL) - changed > PAUSE_MAX_SECONDS ||
        report_has(&found->member.faults, CODE_UNFINISHED) ||
        report_has_error_of(&found->member.faults, KIND_SURROUNDINGS))
        return false;
    struct path state;
    struct error ignored;
    if (backup->store.kind == STORE_FOLDER)
        return !backup->checkpoints_entry &&
               path_join(&state, backup->name, STATE_FOLDER, &ignored) &&
               !fs_exists(fs, state.text);
    struct file file = {0};
    bool is_open =
        file_open(&file, fs, last_part(found), FILE_READ, &ignored) && file_may_have_writer(&file);
    file_close(&file);
    return is_open;
}

static struct dated_backup date_backup(const struct fs *fs, const struct found_backup *found)
{
    const struct backup *backup = &found->member.backup;
    struct dated_backup dated = {found, backup, .moment = backup_end_time(backup),
                                 .server = NO_HISTORY, .history = NO_HISTORY};
    snprintf(dated.time, sizeof dated.time, "%s", backup->info.end_time);
    if (!dated.moment) {
        dated.moment = last_change(fs, found);
        dated.is_being_written = is_being_written(fs, found, dated.moment);
    }
    struct tm parts;
    if (!*dated.time && localtime_r(&dated.moment, &parts))
        strftime(dated.time, sizeof dated.time, "%Y-%m-%d %H:%M:%S", &parts);
    return dated;
}

/* LSNs are surer than clocks and the times of files. A backup comes after its parent, and one that
 * only its files date comes before a later backup whose log begins after its own. */
static void correct_moments(struct timeline *timeline)
{
    vec_each (dated, &timeline->backups) {
        const struct found_backup *found = dated->found;
        for (const struct dated_backup *older = dated;
             found->parent && found->link == LINK_EXACT && older > timeline->backups.items;)
            if ((--older)->found == found->parent) {
                dated->moment = older->moment > dated->moment ? older->moment : dated->moment;
                break;
            }
        if (*dated->backup->info.end_time || !dated->backup->log.from_backup ||
            dated->is_being_written)
            continue;
        vec_each (later, &timeline->backups)
            if (later->moment < dated->moment && *later->backup->info.end_time &&
                later->backup->log.checkpoint_lsn > found_reach(found) &&
                backup_same_origin(later->backup, dated->backup))
                dated->moment = later->moment;
    }
}

static bool are_copies(const struct dated_backup *a, const struct dated_backup *b)
{
    return *a->backup->info.uuid && same_text(a->backup->info.uuid, b->backup->info.uuid) &&
           a->found->lsns.to_lsn == b->found->lsns.to_lsn;
}

/* Of copies, the best is as it was taken, and needs no unpacking. */
static unsigned rank_copy(const struct dated_backup *dated)
{
    const struct backup *backup = dated->backup;
    return 8U * dated->found->has_base + 4U * backup_is_unprepared(backup) +
           2U * !backup->server_ran + (backup->store.kind == STORE_FOLDER);
}

static int compare_dated(const void *left, const void *right)
{
    const struct dated_backup *a = left;
    const struct dated_backup *b = right;
    int order = (a->moment > b->moment) - (a->moment < b->moment);
    if (!order && are_copies(a, b)) {
        order = compare_u64(rank_copy(a), rank_copy(b));
        return order ? order : compare_u64(b->found->member.given, a->found->member.given);
    }
    return order ? order : (a->found > b->found) - (a->found < b->found);
}

/* How well `next` goes on from `last`, the newest of a history so far; 0 if it cannot. A server
 * that was restored has lower LSNs than before, or a binlog that began anew. */
static unsigned rank_sequel(const struct dated_backup *last, const struct dated_backup *next)
{
    const struct found_backup *parent =
        next->found->link == LINK_EXACT ? next->found->parent : NULL;
    if (are_copies(last, next) || backup_same_run(last->backup, next->backup))
        return 3;
    if (parent && backup_is_same(&parent->member.backup, last->backup))
        return 2;
    return found_reach(next->found) >= found_reach(last->found) &&
           backup_binlog_course(last->backup, next->backup) != BINLOG_BEGAN_ANEW;
}

/* Clones share all their ids, and their LSNs may take turns. But one run of a server does not go on
 * after another host has taken its place. */
static bool takes_turns(const struct timeline *timeline, const struct dated_backup *last,
                        const struct dated_backup *next)
{
    if (!backup_other_host(last->backup, next->backup))
        return false;
    for (const struct dated_backup *older = timeline->backups.items; older < last; older++)
        if (older->history == last->history && backup_same_run(older->backup, next->backup))
            return true;
    return false;
}

static bool find_histories(struct timeline *timeline, struct error *err)
{
    const struct dated_backup **lasts =
        calloc(timeline->backups.count + 1, sizeof(const struct dated_backup *));
    if (!lasts)
        return error_no_memory(err);
    timeline->servers = timeline->histories = 0;
    vec_each (dated, &timeline->backups) {
        if (dated->found->lsns.type == BACKUP_NONE || dated->is_being_written)
            continue;
        unsigned best = 0;
        for (unsigned i = 0; lasts[i]; i++) {
            if (backup_foreign_sign(lasts[i]->backup, dated->backup))
                continue;
            dated->server = lasts[i]->server;
            unsigned rank = rank_sequel(lasts[i], dated);
            if (rank && rank >= best && !takes_turns(timeline, lasts[i], dated)) {
                best = rank;
                dated->history = i;
            }
        }
        dated->server = dated->server == NO_HISTORY ? timeline->servers++ : dated->server;
        dated->history = best ? dated->history : timeline->histories++;
        lasts[dated->history] = dated;
    }
    free(lasts);
    return true;
}

bool timeline_build(struct timeline *timeline, const struct discovery *discovery, struct error *err)
{
    timeline->discovery = discovery;
    timeline->backups.count = 0;
    vec_each (found, &timeline->discovery->backups)
        if (is_backup(found) &&
            !vec_push(&timeline->backups, date_backup(timeline->discovery->context->fs, found)))
            return error_no_memory(err);
    correct_moments(timeline);
    vec_sort(&timeline->backups, compare_dated);
    for (size_t i = 1; i < timeline->backups.count; i++)
        timeline->backups.items[i - 1].is_copy =
            are_copies(&timeline->backups.items[i - 1], &timeline->backups.items[i]);
    return find_histories(timeline, err);
}

void timeline_close(struct timeline *timeline)
{
    vec_free(&timeline->backups);
}

/* A differential passes over an incremental that was taken since its parent. */
const char *timeline_kind(const struct timeline *timeline, const struct dated_backup *dated)
{
    const struct found_backup *found = dated->found;
    if (found->lsns.type == BACKUP_NONE || found->lsns.type == BACKUP_UNFINISHED)
        return "unknown";
    if (!found_is_incremental(found))
        return found->lsns.type == BACKUP_FULL ? "full" : "prepared";
    for (const struct dated_backup *older = dated; older > timeline->backups.items;)
        if ((--older)->history == dated->history && !are_copies(older, dated))
            return found_is_incremental(older->found) &&
                           found->lsns.from_lsn < older->found->lsns.to_lsn
                       ? "differential"
                       : "incremental";
    return "incremental";
}

bool found_is_linked(const struct found_backup *last, struct report *report)
{
    for (const struct found_backup *found = last; found; found = found->parent) {
        struct place place = {.backup = found->member.backup.name};
        uint64_t from_lsn = found->lsns.from_lsn;
        if (found->lsns.type == BACKUP_NONE)
            report_merge(report, &found->member.faults, NULL, NULL);
        else if (found_is_incremental(found) && !found->parent)
            report_add(report, CODE_CHAIN_GAP, &place,
                       "it has the changes since LSN %" PRIu64
                       ", but no older backup of its server is here",
                       from_lsn);
        else if (found->parent && found->link == LINK_GAP)
            report_add(report, CODE_CHAIN_GAP, &place,
                       "it has the changes since LSN %" PRIu64
                       ", but the backup before it, %s, ends at %" PRIu64,
                       from_lsn, found->parent->member.backup.name, found_reach(found->parent));
        else
            continue;
        return false;
    }
    return true;
}

bool chain_paths_to(const struct found_backup *last, path_list *out, struct error *err)
{
    size_t count = 0;
    for (const struct found_backup *found = last; found; found = found->parent)
        count++;
    if (!vec_reserve(out, count))
        return error_no_memory(err);
    out->count = count;
    for (const struct found_backup *found = last; found; found = found->parent)
        out->items[--count] = found->member.path;
    return true;
}
