#include "meta/backup.h"

#include <inttypes.h>
#include <stdio.h>

#include "meta/exported.h"
#include "meta/text.h"
#include "redo/container/start_log.h"
#include "store/cache.h"
#include "support/crc.h"
#include "support/path.h"

const struct store_entry *backup_find_sibling(const struct backup *backup, const char *stem,
                                              size_t length, const char *suffix)
{
    return store_find(&backup->store, file_name_of(stem, length, suffix).text);
}

const struct store_entry *backup_find_metadata(const struct backup *backup, const char *name)
{
    return store_find(&backup->store, metadata_name(backup->prefix, name).text);
}

bool backup_read_text(const struct backup *backup, const struct store_entry *entry, char **text,
                      struct error *err)
{
    uint8_t *bytes = NULL;
    size_t size;
    bool ok = !entry || store_read_entry(&backup->store, entry, TEXT_FILE_MAX, &bytes, &size, err);
    *text = ok ? (char *)bytes : NULL;
    return ok;
}

bool backup_report_failure(const struct backup *backup, const char *file, const struct error *err,
                           struct report *report)
{
    return report_failure(report, &(struct place){.backup = backup->name, .file = file}, err);
}

struct backup_key backup_key(const struct backup *backup)
{
    uint64_t digest = *backup->info.uuid ? backup->info.to_lsn : backup->log.checkpoint_lsn;
    digest = mix_u64(digest ^ (*backup->info.uuid ? 0 : mix_u64(backup->log.size_lsn)));
    for (const char *at = backup->info.uuid; *at; at++)
        digest = mix_u64(digest ^ (uint8_t)*at);
    struct backup_key key;
    snprintf(key.text, sizeof key.text, "%016" PRIx64, digest);
    return key;
}

static bool has_system_file(const struct backup *backup, const char *name)
{
    return store_find(&backup->store, name) ||
           backup_find_sibling(backup, name, strlen(name), ".delta") ||
           backup_find_sibling(backup, name, strlen(name), ".meta");
}

bool backup_system_files(const struct backup *backup, struct system_file out[SYSTEM_FILES_MAX],
                         size_t *count, struct error *err)
{
    if (!config_system_files(&backup->config, out, count, err))
        return false;
    if (*count && (has_system_file(backup, out[0].name) || !has_system_file(backup, "ibdata1")))
        return true;
    for (*count = 0; *count < SYSTEM_FILES_MAX; ++*count) {
        out[*count].size = 0;
        snprintf(out[*count].name, sizeof out->name, "ibdata%zu", *count + 1);
        if (*count && !has_system_file(backup, out[*count].name))
            break;
    }
    return true;
}

/* A prepare leaves its end LSN in the new log, or where it leaves none, in the first page. */
bool backup_read_start_lsn(const struct backup *backup, uint64_t *lsn, struct error *err)
{
    if (backup->log.format.carries_start_lsn) {
        *lsn = backup->log.size_lsn;
        return true;
    }

    struct system_file files[SYSTEM_FILES_MAX];
    size_t count;
    if (!backup_system_files(backup, files, &count, err))
        return false;
    const struct store_entry *entry = store_find(&backup->store, files[0].name);
    struct source source = {0};
    uint8_t stamp[8] = {0};
    bool ok = !entry || (store_open_entry(&backup->store, entry, &source, err) &&
                         (source.size < PAGE_SIZE_MIN ||
                          source_read(&source, stamp, sizeof stamp, PAGE_AT_FLUSH_LSN, err)));
    source_close(&source);
    *lsn = get_be64(stamp);
    return ok;
}

void backup_describe_producer(const struct backup *backup, char *text, size_t size)
{
    const char *version = backup->info.tool_version;
    const char *name =
        backup_has_checkpoints(backup) ? backup->producer.tool_name : backup->producer.server_name;
    snprintf(text, size, "%s%s%.*s", name, *version ? " " : "", (int)strcspn(version, "-"),
             version);
}

void backup_close(struct backup *backup)
{
    if (backup->config_text)
        explicit_bzero(backup->config_text, backup->config_size);
    free(backup->config_text);
    free(backup->info_text);
    manifest_free(&backup->manifest);
    store_close(&backup->store);
    *backup = (struct backup){0};
}

/* Reading a backup's own small files, and testing them against each other. */

enum { LOG_CHECKPOINT_MTR_SIZE = 16 };

#define UNFINISHED_TEXT "xbprepare began to write here and did not finish"

struct opening {
    struct backup *backup;
    struct report *report;
    struct error err;
    struct error manifest_fault; /* which counts only if the backup proves to be unprepared */
    bool has_manifest_fault;
};

/* Reports the error at hand. */
static void fault(struct opening *opening, const char *file)
{
    backup_report_failure(opening->backup, file, &opening->err, opening->report);
    if (!code_can_be_accepted(opening->err.code))
        opening->backup->sound = false;
}

#define FAULT(opening, file, code, ...) \
    (error_format(&(opening)->err, code, 0, __VA_ARGS__), fault(opening, file))

static void find_entries(struct backup *backup)
{
    backup->prefix = "mariadb_backup";
    if (!backup_find_metadata(backup, "checkpoints") &&
        (!backup_find_metadata(backup, "info") ||
         store_find(&backup->store, XTRABACKUP_CHECKPOINTS)))
        backup->prefix = "xtrabackup";
    backup->checkpoints_entry = backup_find_metadata(backup, "checkpoints");
    backup->info_entry = backup_find_metadata(backup, "info");
    backup->config_entry = store_find(&backup->store, CONFIG_FILE);
    backup->log_entry = store_find(&backup->store, XTRABACKUP_LOG_FILE);
    if (!backup->log_entry)
        backup->log_entry = store_find(&backup->store, LOG_FILE);
}

static bool read_checkpoints(struct backup *backup, struct error *err)
{
    char *text;
    bool ok = backup_read_text(backup, backup->checkpoints_entry, &text, err) &&
              (!text || checkpoints_parse(text, &backup->checkpoints, err));
    free(text);
    if (!ok)
        backup->checkpoints = (struct checkpoints){.type = BACKUP_NONE};
    return ok;
}

static bool read_info(struct backup *backup, struct error *err)
{
    free(backup->info_text);
    backup->info_text = NULL;
    bool ok = backup_read_text(backup, backup->info_entry, &backup->info_text, err);
    info_parse(backup->info_text, &backup->info);
    return ok;
}

static bool read_log_header(struct backup *backup, struct error *err)
{
    struct source source = {0};
    bool ok =
        !backup->log_entry || (store_open_entry(&backup->store, backup->log_entry, &source, err) &&
                               log_read_header(&source, &backup->log, err));
    source_close(&source);
    if (!ok || !backup->log_entry)
        backup->log = (struct log_header){.state = LOG_SPENT, .description = "none"};
    return ok;
}

/* A prepared folder may still have the packed files that it was made from; they are out of date. */
static bool is_prepared_in_clear(struct backup *backup)
{
    struct error ignored;
    find_entries(backup);
    return backup->log_entry && backup->checkpoints_entry && read_checkpoints(backup, &ignored) &&
           !backup_is_unprepared(backup);
}

/* The key needs the info file or the log, so both are read before the fixes as well as after. */
static bool lay_fixes_over(struct backup *backup, const char *base, struct error *err)
{
    struct path folder;
    struct error ignored;
    if (!path_join(&folder, base, FIXES_FOLDER, err))
        return false;
    if (!fs_exists(backup->store.context->fs, folder.text))
        return true;
    find_entries(backup);
    read_info(backup, &ignored);
    read_log_header(backup, &ignored);
    return path_format(&folder, err, "%s/" FIXES_FOLDER "/%s", base, backup_key(backup).text) &&
           store_overlay(&backup->store, folder.text, err);
}

/* How much of a file is read to open a backup, or to compare it as chain/history.h does. */
static size_t probed_size(const char *path)
{
    enum { FRM_HEAD_SIZE = 128 };
    if (strchr(path, '/'))
        return ends_with(path, ".frm") ? FRM_HEAD_SIZE : 0;
    bool is_text =
        ends_with(path, "_checkpoints") || ends_with(path, "_info") || same_text(path, CONFIG_FILE);
    return is_text ? TEXT_FILE_MAX : LOG_PREPARED_SIZE; /* a log has the longest header */
}

/* A tap also needs the manifest, and the block that is written again in an Aria log. */
static size_t tapped_size(const char *path)
{
    if (same_text(path, MANIFEST_FILE))
        return MANIFEST_SIZE_MAX;
    size_t size = probed_size(file_name_of(path, plain_name_length(path), "").text);
    return strchr(path, '/') ? size : max_u64(size, DIGEST_BLOCK);
}

/* It comes before the unpacking, as it knows the files as they are stored. */
static bool read_manifest(struct opening *opening, const struct backup_options *options)
{
    struct backup *backup = opening->backup;
    if (options->probe && !options->tap)
        return true;
    if (options->tap && !store_find(&backup->store, MANIFEST_FILE))
        return manifest_list(&backup->store, &backup->manifest, &opening->err);
    if (manifest_read(&backup->store, &backup->manifest, &opening->err))
        return true;
    manifest_free(&backup->manifest);
    opening->manifest_fault = opening->err;
    return opening->has_manifest_fault = error_is_local_damage(&opening->err);
}

static bool list_store(struct store *store, const struct context *context, const char *path,
                       const struct backup_options *options, struct error *err)
{
    if (options->listed) {
        *store = options->listed->store;
        *err = options->listed->err;
        return !options->listed->failed;
    }
    if (options->tap)
        return store_tap_input(store, context, tapped_size, options->tap, err);
    if (options->probe)
        return store_probe(store, context, path, probed_size, err);
    return context->stores ? store_reopen(store, context, path, err)
                           : store_open_planned(store, context, path, &options->plan, err);
}

static bool open_store(struct opening *opening, const struct context *context, const char *path,
                       const struct backup_options *options)
{
    struct backup *backup = opening->backup;
    struct store *store = &backup->store;
    struct error *err = &opening->err;
    bool ok = list_store(store, context, path, options, err);
    if (store->path)
        backup->name = store->path;
    return ok && export_see_through(store, err) && read_manifest(opening, options) &&
           (is_prepared_in_clear(backup) ||
            store_unpack(store, options->decrypt_key, options->decrypt_key_size, err)) &&
           (!options->base || lay_fixes_over(backup, options->base, err));
}

/* A manifest of another backup shows that this one was copied over it, and so may be part of each.
 */
static void check_manifest(struct opening *opening)
{
    struct backup *backup = opening->backup;
    struct manifest_identity own = backup_identity(backup);
    const struct manifest_identity *sealed = &backup->manifest.backup;
    if (!backup_is_unprepared(backup)) {
        manifest_free(&backup->manifest);
    } else if (opening->has_manifest_fault) {
        FAULT(opening, MANIFEST_FILE, CODE_MANIFEST, "%s", opening->manifest_fault.text);
    } else if (backup_is_sealed(backup) && backup->has_lsns && !manifest_is_same(sealed, &own)) {
        FAULT(opening, MANIFEST_FILE, CODE_MANIFEST,
              "it is of another backup, which ended at LSN %" PRIu64
              ": one was copied over the other, and files of both may be here",
              sealed->to_lsn);
        manifest_free(&backup->manifest);
    }
}

static void read_aria(struct opening *opening)
{
    struct backup *backup = opening->backup;
    const struct store_entry *entry = store_find(&backup->store, ARIA_CONTROL);
    uint8_t *bytes = NULL;
    size_t size;
    struct error err;

    /* Only the last backup's file matters, so check_aria_log() reports a bad one. */
    backup->has_aria =
        entry && store_read_entry(&backup->store, entry, ARIA_CONTROL_MAX, &bytes, &size, &err) &&
        aria_control_parse(bytes, size, &backup->aria, &err);
    free(bytes);
    if (!backup->has_aria)
        return;

    /* The file is copied first, so the log may have moved on to further files since. */
    uint32_t last = backup->aria.last_log;
    for (bool later = true; later && last < UINT32_MAX; last += later)
        if (!aria_log_is_later(&backup->store, last, last + 1, &later, &opening->err))
            fault(opening, aria_log_name(last).text);
    aria_control_set_last_log(&backup->aria, last);

    struct source source = {0};
    entry = store_find(&backup->store, aria_log_name(last).text);
    if (entry && !store_open_entry(&backup->store, entry, &source, &opening->err))
        fault(opening, entry->path);
    backup->aria_log_size = source.size;
    source_close(&source);
}

/* Without its start log a server would run, and give out AUTO_INCREMENT values a second time. */
static bool check_start_log(struct backup *backup, struct error *err)
{
    const struct store_entry *entry;
    size_t files = store_find_below(&backup->store, START_LOG_FOLDER, &entry);
    if (!files)
        entry = store_find(&backup->store, LOG_FILE);
    if (!entry)
        return error_set(err, CODE_REDO_MISSING,
                         "it has lost the log that its prepare left, " START_LOG_FILE
                         " or " LOG_FILE ", with the AUTO_INCREMENT counters");

    struct source source = {0};
    bool is_unused = false;
    bool ok =
        files > 1 || (store_open_entry(&backup->store, entry, &source, err) &&
                      start_log_check(&source, backup->checkpoints.last_lsn, &is_unused, err));
    source_close(&source);
    backup->server_ran = ok && !is_unused;
    backup->start_log_entry = ok && is_unused ? entry : NULL;
    return ok || error_wrap(err, "%s", entry->path);
}

/* If XtraBackup has gone on from our --apply-log-only, the held log is of an earlier LSN. */
static bool find_held_start_log(struct backup *backup, struct error *err)
{
    const struct store_entry *entry;
    backup->server_ran = store_find_below(&backup->store, START_LOG_FOLDER, &entry) ||
                         store_find(&backup->store, LOG_FILE);
    backup->start_log = START_LOG_ABSENT;
    if (backup->server_ran || !backup->log_entry)
        return true;

    struct source source = {0};
    bool is_unused = false;
    bool ok = store_open_entry(&backup->store, backup->log_entry, &source, err) &&
              (!start_log_has_label(&source, backup->checkpoints.last_lsn) ||
               start_log_check(&source, backup->checkpoints.last_lsn, &is_unused, err));
    source_close(&source);
    if (ok && is_unused) {
        backup->start_log = START_LOG_HELD;
        backup->start_log_entry = backup->log_entry;
    }
    return ok || error_wrap(err, "%s", backup->log_entry->path);
}

static bool read_prepared_state(struct backup *backup, bool probe, struct error *err)
{
    if (backup->checkpoints.has_start_log)
        return probe || (check_start_log(backup, err) &&
                         backup_read_start_lsn(backup, &backup->start_lsn, err));
    if (backup->producer.needs_start_log && backup->checkpoints.type == BACKUP_PREPARED)
        return probe || (find_held_start_log(backup, err) &&
                         backup_read_start_lsn(backup, &backup->start_lsn, err));

    const struct store_entry *server_log = store_find(&backup->store, LOG_FILE);
    backup->server_ran =
        server_log && (server_log != backup->log_entry ||
                       (backup->log.state != LOG_SPENT && !backup->log.from_backup));
    return backup_read_start_lsn(backup, &backup->start_lsn, err);
}

static void refuse_newer_features(struct opening *opening)
{
    const struct store *store = &opening->backup->store;
    for (size_t i = 0; i < store->count; i++) {
        const char *path = store->entries[i].path;
        if (ends_with(path, ".ibb") && starts_with(path_name(path), "binlog-")) {
            FAULT(opening, path, CODE_UNSUPPORTED,
                  "the binlog is kept in InnoDB (MariaDB 12.3's binlog_storage_engine)");
            return;
        }
        if (starts_with(path, "ib_") && ends_with(path, ".log") && !opening->backup->log_entry &&
            strspn(path + 3, "0123456789abcdef") == 16) {
            FAULT(opening, path, CODE_UNSUPPORTED,
                  "the log is in archive files (MariaDB 13's innodb_log_archive)");
            return;
        }
    }
}

static void check_info(struct opening *opening)
{
    const struct backup *backup = opening->backup;
    const struct checkpoints *own = &backup->checkpoints;
    const struct info *info = &backup->info;
    struct file_name file = metadata_name(backup->prefix, "info");

    if (!info->whole && backup_is_unprepared(backup))
        FAULT(opening, file.text, CODE_INFO_MISSING,
              backup->info_entry ? "it is cut" : "it is missing");
    if (!info->has_lsns)
        return;
    if (backup_is_unprepared(backup) &&
        (info->from_lsn != own->from_lsn || info->to_lsn != own->to_lsn))
        FAULT(opening, backup->checkpoints_entry->path, CODE_CHECKPOINTS,
              "it gives LSNs %" PRIu64 " to %" PRIu64 ", but %s gives %" PRIu64 " to %" PRIu64,
              own->from_lsn, own->to_lsn, file.text, info->from_lsn, info->to_lsn);
    if (own->type == BACKUP_PREPARED && info->to_lsn < own->to_lsn)
        FAULT(opening, file.text, CODE_VENDOR_UNFINISHED,
              "InnoDB is at LSN %" PRIu64 ", but the other files are of the backup at %" PRIu64,
              own->to_lsn, info->to_lsn);
}

/* A log that no prepare has replayed yet. */
static bool has_unreplayed_log(const struct backup *backup)
{
    return backup->log.from_backup && !log_is_emptied(&backup->log);
}

static void check_log(struct opening *opening)
{
    const struct backup *backup = opening->backup;
    const struct checkpoints *own = &backup->checkpoints;
    const char *file = backup->log_entry ? backup->log_entry->path : backup->producer.log_file;

    if (!backup_is_unprepared(backup)) {
        if (own->type == BACKUP_PREPARED && has_unreplayed_log(backup) &&
            backup->producer.prepare_empties_log &&
            backup->log.checkpoint_lsn + LOG_CHECKPOINT_MTR_SIZE < own->last_lsn)
            FAULT(opening, file, CODE_CHECKPOINTS,
                  "the backup is marked log-applied, but its log has not been replayed");
        else if (own->type == BACKUP_PREPARED && !backup->log_entry &&
                 backup->producer.needs_prepared_log)
            FAULT(opening, file, CODE_REDO_MISSING,
                  "it is missing, and no server starts without it");
    } else if (!backup->log_entry) {
        FAULT(opening, file, CODE_REDO_MISSING, "it is missing");
    } else if (backup->log.state == LOG_SPENT) {
        FAULT(opening, file, CODE_REDO_MISSING, "it is empty, or a prepare has used it up");
    } else if (backup->log.state == LOG_FOREIGN) {
        return;
    } else if (!backup->log.from_backup) {
        FAULT(opening, file, CODE_REDO_MISSING,
              "a server has replaced it: one was started on this backup before it was prepared");
    } else if (backup->log.checkpoint_lsn < own->from_lsn ||
               backup->log.checkpoint_lsn > own->to_lsn) {
        FAULT(opening, file, backup->log.only_checkpoint ? CODE_REDO_MISSING : CODE_REDO_DAMAGED,
              "it starts at LSN %" PRIu64 ", outside the backup's %" PRIu64 " to %" PRIu64 ": %s",
              backup->log.checkpoint_lsn, own->from_lsn, own->to_lsn,
              backup->log.only_checkpoint ? "a prepare has used it up" : "it is another backup's");
    }
}

static bool was_moved(const struct store *store)
{
    struct path path;
    struct error ignored;
    return path_join(&path, store->path, RECEIPT_FILE, &ignored) &&
           fs_exists(store->context->fs, path.text);
}

/* Without a checkpoints file: a broken backup, a data directory, a single file, or none of them. */
static void check_plain_files(struct opening *opening)
{
    const struct backup *backup = opening->backup;
    struct file_name file = metadata_name(backup->prefix, "checkpoints");

    if (backup->store.kind == STORE_FILE)
        return;
    if (backup->config_entry || has_unreplayed_log(backup) ||
        store_find(&backup->store, "ibdata1.meta") || store_find(&backup->store, "ibdata1.delta")) {
        error_format(&opening->err, CODE_CHECKPOINTS, 0, "it is missing%s",
                     backup->info_entry ? "" : ", as is the info file: the backup did not finish");
        if (was_moved(&backup->store))
            opening->err.hint = "restore --move has moved this backup into a data directory: use "
                                "that directory, or another copy of the backup";
        else if (!backup->info_entry)
            opening->err.hint = "nothing can finish a backup that was killed: use an earlier one, "
                                "or copy this one again if it is whole elsewhere";
        fault(opening, file.text);
    } else if (!backup->store.count)
        FAULT(opening, NULL, CODE_NOT_A_BACKUP,
              "it is empty, as a backup leaves it that stops at once: read that backup's log");
    else if (!store_find(&backup->store, "ibdata1"))
        FAULT(opening, NULL, CODE_NOT_A_BACKUP, "it has no checkpoints file and no ibdata1");
}

static void read_small_files(struct opening *opening)
{
    struct backup *backup = opening->backup;
    uint8_t *config = NULL;

    find_entries(backup);
    backup->checkpoints = (struct checkpoints){.type = BACKUP_NONE};
    if (!read_checkpoints(backup, &opening->err))
        fault(opening, backup->checkpoints_entry->path);
    if (!read_info(backup, &opening->err))
        fault(opening, backup->info_entry->path);
    if (backup->config_entry &&
        !store_read_entry(&backup->store, backup->config_entry, TEXT_FILE_MAX, &config,
                          &backup->config_size, &opening->err))
        fault(opening, CONFIG_FILE);
    backup->config_text = (char *)config;
    config_parse(backup->config_text, &backup->config);
    /* A server's own log is not needed, and a fence is not a log. */
    if (!read_log_header(backup, &opening->err) && backup_has_checkpoints(backup) &&
        backup->checkpoints.type != BACKUP_UNFINISHED)
        fault(opening, backup->log_entry->path);
    backup->producer = producer_of(backup);
    producer_assign_roles(backup);
    read_aria(opening);
}

/* A half-restored data directory has no checkpoints file, and so only the fence in its log. */
static bool is_unfinished(const struct backup *backup)
{
    struct path journal;
    struct error ignored;
    if (backup->store.kind == STORE_FOLDER &&
        path_join(&journal, backup->store.path, STATE_FOLDER "/journal", &ignored) &&
        fs_exists(backup->store.context->fs, journal.text))
        return true;

    const struct store_entry *log = store_find(&backup->store, LOG_FILE);
    struct source source = {0};
    char start[sizeof FENCE_TEXT - 1];
    bool fenced = log && store_open_entry(&backup->store, log, &source, &ignored) &&
                  source.size >= sizeof start &&
                  source_read(&source, start, sizeof start, 0, &ignored) &&
                  memcmp(start, FENCE_TEXT, sizeof start) == 0;
    source_close(&source);
    return fenced;
}

/* Reads on for what can be shown, when whatever else is wrong only follows from a known fault. */
static void read_unheard(struct backup *backup)
{
    struct report unheard;
    report_init(&unheard, NULL);
    read_small_files(&(struct opening){.backup = backup, .report = &unheard});
    report_free(&unheard);
}

void backup_open(struct backup *backup, const struct context *context, const char *path,
                 const struct backup_options *options, struct report *report)
{
    *backup = (struct backup){.name = path, .sound = true};
    struct opening opening = {.backup = backup, .report = report};

    if (!open_store(&opening, context, path, options)) {
        fault(&opening, NULL);
        read_unheard(backup);
        return;
    }
    if (is_unfinished(backup)) {
        FAULT(&opening, NULL, CODE_UNFINISHED, UNFINISHED_TEXT);
        read_unheard(backup);
        return;
    }
    read_small_files(&opening);
    if (backup->checkpoints.type == BACKUP_UNFINISHED)
        FAULT(&opening, NULL, CODE_UNFINISHED, UNFINISHED_TEXT);
    if (backup->sound && backup_has_checkpoints(backup))
        refuse_newer_features(&opening);
    if (backup->sound && !backup_has_checkpoints(backup)) {
        check_plain_files(&opening);
    } else if (backup->sound) {
        check_info(&opening);
        backup->has_lsns = backup->sound;
        check_log(&opening);
        if (!backup_is_unprepared(backup) &&
            !read_prepared_state(backup, options->probe, &opening.err))
            fault(&opening, NULL);
    }
    check_manifest(&opening);
}
