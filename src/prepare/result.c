#include "prepare/result.h"

#include <inttypes.h>
#include <stdio.h>

#include "meta/text.h"
#include "prepare/salvage.h"
#include "redo/container/start_log.h"
#include "support/path.h"
#include "view/accepted.h"

#define INNODB_POSITION_FILE "xtrabackup_binlog_pos_innodb"
enum { SPENT_LOG_SIZE = 2048 };

struct listing {
    struct result *result;
    const struct view *view;
    const struct backup *last;
    bool holds_start_log; /* so that the vendor's program can go on */
    const struct source_pages *source_pages;
    uint32_t first_aria_log;
    bool failed;
};

static void add_entry(struct listing *listing, enum result_kind kind, const char *name,
                      const struct backup *backup, const struct store_entry *entry)
{
    listing->failed |=
        !name || !vec_push(&listing->result->files,
                           (struct result_file){name, &backup->store, entry, .kind = kind});
}

/* Takes the place of an entry with that name. NULL `bytes` are zeros. */
static void add_bytes(struct listing *listing, enum result_kind kind, const char *name,
                      const void *bytes, size_t size)
{
    struct result *result = listing->result;
    uint8_t *copy = arena_alloc(&result->arena, size + 1);
    listing->failed |= !name || !copy;
    if (listing->failed)
        return;
    if (bytes)
        memcpy(copy, bytes, size);
    struct result_file file = {name, .bytes = copy, .size = (uint32_t)size, .kind = kind};
    vec_each (other, &result->files) {
        if (same_text(other->name, name)) {
            *other = file;
            return;
        }
    }
    listing->failed = !vec_push(&result->files, file);
}

static void add_text(struct listing *listing, const char *name, const char *text)
{
    listing->failed |= !text;
    add_bytes(listing, RESULT_OTHER, name, text, text ? strlen(text) : 0);
}

static const char *prefixed(struct listing *listing, const char *name)
{
    return arena_printf(&listing->result->arena, "%s_%s", listing->last->prefix, name);
}

/* The vendor's prepare removes these, as a server does by default. */
static bool is_spent_aria_log(const struct listing *listing, const char *path)
{
    uint64_t number;
    return starts_with(path, ARIA_LOG ".") && text_to_u64(path + strlen(ARIA_LOG "."), &number) &&
           number < listing->first_aria_log;
}

static void add_stored_files(struct listing *listing)
{
    const struct backup *last = listing->last;
    for (size_t i = 0; i < last->store.count; i++) {
        const struct store_entry *entry = &last->store.entries[i];
        if (entry->role == ROLE_TABLE_FILE || entry->role == ROLE_POSITION ||
            (entry->role == ROLE_ENGINE_FILE && !is_spent_aria_log(listing, entry->path)))
            add_entry(listing, RESULT_OTHER, entry->path, last, entry);
    }

    listing->failed |= !added_files_list(&listing->result->added, listing->view);
    vec_each (file, &listing->result->added.files)
        if (file->entry && file->fate == ADDED_COPIED)
            add_entry(listing, RESULT_OTHER, file->path,
                      listing->view->backups[file->backup].backup, file->entry);

    /* A file whose space id nothing tells is kept as it is, if the check lets it pass. */
    size_t count;
    const struct space_copy *copies = catalog_find(
        &listing->view->backups[listing->view->backup_count - 1].catalog, SPACE_NONE, &count);
    for (size_t i = 0; i < count; i++)
        if (copies[i].kind == COPY_WHOLE)
            add_entry(listing, RESULT_OTHER, copies[i].name, last, copies[i].entry);

    /* The base's may have been edited to suit this host. */
    const struct backup *base = view_base(listing->view);
    const struct backup *configured =
        base->config_entry && (!last->config_entry ||
                               same_text(base->config.data_file_path, last->config.data_file_path))
            ? base
            : last;
    if (configured->config_entry)
        add_entry(listing, RESULT_CONFIG, CONFIG_FILE, configured, configured->config_entry);
}

static void add_stored_state(struct listing *listing)
{
    const struct backup *last = listing->last;
    for (size_t i = 0; i < last->store.count; i++) {
        const struct store_entry *entry = &last->store.entries[i];
        if (entry == last->checkpoints_entry)
            add_entry(listing, RESULT_CHECKPOINTS, entry->path, last, entry);
        else if (same_text(entry->path, LOG_FILE))
            add_entry(listing, RESULT_LOG, entry->path, last, entry);
        else if (same_text(entry->path, XTRABACKUP_LOG_FILE))
            add_entry(listing, RESULT_REMNANT, entry->path, last, entry);
    }
}

static void add_checkpoints(struct listing *listing)
{
    char text[CHECKPOINTS_TEXT_MAX];
    struct checkpoints checkpoints = listing->last->checkpoints;
    checkpoints.type = BACKUP_PREPARED;
    checkpoints.has_start_log =
        listing->last->producer.needs_start_log && !listing->holds_start_log;
    checkpoints.from_lsn = 0;
    add_bytes(listing, RESULT_CHECKPOINTS, prefixed(listing, "checkpoints"), text,
              checkpoints_format(&checkpoints, text));
}

static void add_source_pages(struct listing *listing)
{
    size_t size;
    uint8_t *bytes =
        source_pages_format(listing->source_pages, listing->last->checkpoints.last_lsn, &size);
    listing->failed |= !bytes;
    add_bytes(listing, RESULT_REMNANT, XTRABACKUP_LOG_FILE, bytes, size);
    free(bytes);
}

/* XtraBackup would leave a start log where it is, however many incrementals it went on to apply.
 * But it takes any xtrabackup_logfile that it did not write for used up, and never restores it. */
static void place_start_log(struct listing *listing, uint8_t *bytes, size_t size)
{
    start_log_label(bytes, size,
                    listing->holds_start_log ? listing->last->checkpoints.last_lsn : 0);
    if (listing->holds_start_log) {
        add_bytes(listing, RESULT_REMNANT, XTRABACKUP_LOG_FILE, bytes, size);
        return;
    }
    add_source_pages(listing);
    if (start_log_is_one_file(bytes)) {
        add_bytes(listing, RESULT_OTHER, START_LOG_FILE, bytes, size);
    } else {
        add_bytes(listing, RESULT_LOG, LOG_FILE, bytes, size);
        add_bytes(listing, RESULT_OTHER, START_LOG_SECOND_FILE, NULL, size);
    }
}

static bool release_start_log(struct listing *listing, struct error *err)
{
    const struct backup *last = listing->last;
    uint8_t *bytes = NULL;
    size_t size;
    if (!store_read_entry(&last->store, last->log_entry, UINT32_MAX, &bytes, &size, err))
        return false;
    place_start_log(listing, bytes, size);
    add_checkpoints(listing);
    free(bytes);
    return true;
}

/* What came before the last log's checkpoint is in the pages, so only that log's notes count. */
static void add_start_log(struct listing *listing)
{
    const struct log_summary *log = &listing->view->backups[listing->view->backup_count - 1].log;
    const struct log_notes *counters = &log->notes[NOTE_COUNTER];
    const struct log_notes *marks = &log->notes[NOTE_CORRUPT_INDEX];
    struct start_log start = {&listing->last->log, listing->last->checkpoints.last_lsn,
                              counters->items,     counters->count,
                              marks->items,        marks->count};
    size_t size;
    uint8_t *bytes = start_log_make(&start, &size);
    listing->failed |= !bytes;
    if (bytes)
        place_start_log(listing, bytes, size);
    free(bytes);
}

/* The backup's index has the path that the binlog had on its source. */
static void add_binlog_index(struct listing *listing)
{
    const struct backup *last = listing->last;
    const char *binlog = path_name(last->info.binlog_file);
    const struct store_entry *index = backup_find_twin(last, binlog, ".index");
    if (index && store_find(&last->store, binlog))
        add_text(listing, index->path, arena_printf(&listing->result->arena, "./%s\n", binlog));
}

static void add_new_state(struct listing *listing)
{
    const struct backup *last = listing->last;
    if (last->producer.copies_binlog)
        add_binlog_index(listing);
    if (last->log.format.carries_start_lsn) {
        uint8_t log[LOG_PREPARED_SIZE];
        log_make_prepared(log, last->log.creator,
                          listing->view->backups[listing->view->backup_count - 1].end_lsn);
        add_bytes(listing, RESULT_LOG, LOG_FILE, log, sizeof log);
    } else if (same_text(last->log_entry->path, LOG_FILE)) {
        add_bytes(listing, RESULT_LOG, LOG_FILE, NULL, 0);
    } else {
        add_bytes(listing, RESULT_REMNANT, XTRABACKUP_LOG_FILE, NULL, SPENT_LOG_SIZE);
    }
    if (last->producer.needs_start_log)
        add_start_log(listing);
    add_checkpoints(listing);
}

/* The versions that write a donor's file trust InnoDB more than what the server told the backup,
 * and keep that under another name. The older ones leave it as it is, as all do an incremental's.
 */
static void add_galera_position(struct listing *listing, const struct commit_position *commit)
{
    const struct backup *last = listing->last;
    const struct store_entry *told = backup_find_metadata(last, "galera_info");
    if (told && (last->checkpoints.type == BACKUP_INCREMENTAL ||
                 !store_find(&last->store, "donor_galera_info")))
        return;
    if (told) {
        char *text = NULL;
        struct error ignored;
        if (!backup_read_text(last, told, &text, &ignored))
            return;
        add_text(listing, prefixed(listing, "galera_info_SST"), text);
        free(text);
    }
    add_text(listing, prefixed(listing, "galera_info"),
             commit ? arena_printf(&listing->result->arena, "%s%s%s", commit->galera,
                                   *commit->galera_domain ? " " : "", commit->galera_domain)
                    : "");
}

/* A backup that took no lock leaves its positions for the prepare to take from InnoDB. */
static void add_positions(struct listing *listing, const struct commit_position *commit)
{
    const struct backup *last = listing->last;
    struct arena *arena = &listing->result->arena;
    const char *binlog = commit ? arena_printf(arena, "%s\t%" PRIu64 "\n", commit->binlog_file,
                                               commit->binlog_position)
                                : "";
    bool has_binlog = !commit || *commit->binlog_file;
    if (commit && !commit->known)
        return;

    if (last->producer.position_file == POSITION_FILE_ALWAYS ||
        (last->producer.position_file == POSITION_FILE_IF_BINLOG && has_binlog))
        add_text(listing, INNODB_POSITION_FILE, binlog);
    if (has_binlog && last->checkpoints.extras[EXTRA_RECOVER_BINLOG_INFO].value)
        add_text(listing, prefixed(listing, "binlog_info"), binlog);
    if (!commit || *commit->galera)
        add_galera_position(listing, commit);
}

static void add_accepted(struct listing *listing, bool always)
{
    const char *text = accepted_format(listing->view, &listing->result->arena);
    listing->failed |= !text;
    if (text && (always || *text))
        add_bytes(listing, RESULT_REMNANT, ACCEPTED_FILE, text, strlen(text));
}

/* Older logs are of use only if no gap parts them from the last. */
static void add_kept_logs(struct listing *listing)
{
    const struct view *view = listing->view;
    struct arena *arena = &listing->result->arena;
    uint64_t from_lsn = view->backups[view->backup_count - 1].unbroken_lsn;
    uint64_t kept_lsn = 0;
    vec_each (log, &view->kept.own) {
        if (log->header.checkpoint_lsn < from_lsn)
            continue;
        kept_lsn = log->last_lsn;
        add_entry(listing, RESULT_REMNANT, kept_log_name(arena, listing->last, kept_lsn),
                  view_base(view), &log->entry);
    }
    for (size_t i = 0; i < view->backup_count; i++) {
        const struct backup *backup = view->backups[i].backup;
        if (!backup_is_unprepared(backup) || backup->log.checkpoint_lsn < from_lsn ||
            backup->checkpoints.last_lsn <= kept_lsn)
            continue;
        kept_lsn = backup->checkpoints.last_lsn;
        add_entry(listing, RESULT_REMNANT, kept_log_name(arena, listing->last, kept_lsn), backup,
                  backup->log_entry);
    }
}

bool result_releases_start_log(const struct run *run)
{
    return view_last(&run->view)->start_log == START_LOG_HELD && !run->request->log_only;
}

bool result_places_start_log(const struct run *run)
{
    if (view_is_prepared(&run->view))
        return result_releases_start_log(run);
    return view_last(&run->view)->producer.needs_start_log && !run->request->log_only;
}

bool result_list(struct result *result, const struct run *run, const struct check_summary *checked,
                 struct error *err)
{
    const struct view *view = &run->view;
    struct listing listing = {result,
                              view,
                              view_last(view),
                              run->request->log_only,
                              &run->counters.before,
                              .first_aria_log =
                                  checked && !view_is_prepared(view) ? checked->first_aria_log : 0};
    result_free(result);
    add_stored_files(&listing);
    if (result_releases_start_log(run)) {
        if (!release_start_log(&listing, err))
            return false;
    } else if (view_is_prepared(view)) {
        add_stored_state(&listing);
    } else {
        add_new_state(&listing);
        add_positions(&listing, checked ? &checked->commit : NULL);
    }
    add_accepted(&listing, !checked);
    if (!checked || checked->keeps_logs || view_is_prepared(view))
        add_kept_logs(&listing);
    if (listing.last->has_aria)
        add_bytes(&listing, RESULT_ARIA_CONTROL, ARIA_CONTROL, listing.last->aria.bytes,
                  listing.last->aria.size);
    vec_sort(&result->files, compare_texts);
    salvage_prune(result, view->report);
    return !listing.failed || error_no_memory(err);
}

void result_free(struct result *result)
{
    vec_free(&result->files);
    vec_free(&result->added.files);
    arena_free(&result->arena);
}

const struct result_file *result_find(const struct result *result, const char *name)
{
    return vec_search(&result->files, &name, compare_texts);
}
