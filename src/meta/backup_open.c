/* Reading a set's own small files, and testing them against each other. */
#include <inttypes.h>
#include <stdio.h>

#include "meta/backup.h"
#include "meta/text.h"
#include "support/path.h"

enum { LOG_CHECKPOINT_MTR_SIZE = 16 };

#define UNFINISHED_TEXT "xbprepare began to write here and did not finish"

struct opening {
    struct set *set;
    struct report *report;
    struct error err;
};

/* Reports the error at hand. */
static void fault(struct opening *opening, const char *file)
{
    set_report_failure(opening->set, file, &opening->err, opening->report);
    if (!code_can_be_accepted(opening->err.code))
        opening->set->sound = false;
}

#define FAULT(opening, file, code, ...) \
    (error_format(&(opening)->err, code, 0, __VA_ARGS__), fault(opening, file))

static void find_entries(struct set *set)
{
    set->prefix = "mariadb_backup";
    if (!set_find_metadata(set, "checkpoints") &&
        (!set_find_metadata(set, "info") || store_find(&set->store, "xtrabackup_checkpoints")))
        set->prefix = "xtrabackup";
    set->checkpoints_entry = set_find_metadata(set, "checkpoints");
    set->info_entry = set_find_metadata(set, "info");
    set->config_entry = store_find(&set->store, CONFIG_FILE);
    set->log_entry = store_find(&set->store, XTRABACKUP_LOG_FILE);
    if (!set->log_entry)
        set->log_entry = store_find(&set->store, LOG_FILE);
}

static bool read_checkpoints(struct set *set, struct error *err)
{
    char *text;
    bool ok = set_read_text(set, set->checkpoints_entry, &text, err) &&
              (!text || checkpoints_parse(text, &set->checkpoints, err));
    free(text);
    if (!ok)
        set->checkpoints = (struct checkpoints){.type = BACKUP_NONE};
    return ok;
}

static bool read_info(struct set *set, struct error *err)
{
    free(set->info_text);
    set->info_text = NULL;
    bool ok = set_read_text(set, set->info_entry, &set->info_text, err);
    info_parse(set->info_text, &set->info);
    return ok;
}

static bool read_log_header(struct set *set, struct error *err)
{
    struct source source = {0};
    bool ok = !set->log_entry || (store_open_entry(&set->store, set->log_entry, &source, err) &&
                                  log_read_header(&source, &set->log, err));
    source_close(&source);
    if (!ok || !set->log_entry)
        set->log = (struct log_header){.family = LOG_SPENT, .description = "none"};
    return ok;
}

/* A prepared folder may still have the packed files that it was made from; they are out of date. */
static bool is_prepared_in_clear(struct set *set)
{
    struct error ignored;
    find_entries(set);
    return set->log_entry && set->checkpoints_entry && read_checkpoints(set, &ignored) &&
           !set_is_raw(set);
}

/* The key needs the info file or the log, so both are read before the fixes as well as after. */
static bool lay_fixes_over(struct set *set, const char *base, struct error *err)
{
    struct path folder;
    struct error ignored;
    if (!path_join(&folder, base, FIXES_FOLDER, err))
        return false;
    if (!fs_exists(set->store.context->fs, folder.text))
        return true;
    find_entries(set);
    read_info(set, &ignored);
    read_log_header(set, &ignored);
    return path_format(&folder, err, "%s/" FIXES_FOLDER "/%s", base, set_key(set).text) &&
           store_overlay(&set->store, folder.text, err);
}

static bool open_store(struct set *set, const struct context *context, const char *path,
                       const struct set_options *options, struct error *err)
{
    bool ok = store_open(&set->store, context, path, err);
    if (set->store.path)
        set->name = set->store.path;
    return ok &&
           (is_prepared_in_clear(set) ||
            store_unpack(&set->store, options->decrypt_key, options->decrypt_key_size, err)) &&
           (!options->base || lay_fixes_over(set, options->base, err));
}

static void identify_producer(struct set *set)
{
    unsigned version = info_tool_version(&set->info);
    bool mysql8 = store_find(&set->store, "mysql.ibd") || store_find(&set->store, "mysql.ibd.meta");
    bool mariadb = !mysql8 && (!set->log_entry || same_text(set->log_entry->path, LOG_FILE));
    if (*set->info.tool_version)
        mariadb = strstr(set->info.tool_version, "MariaDB") || (mariadb && version >= 100000);
    else if (!set_is_backup(set))
        mariadb = store_find(&set->store, ARIA_CONTROL) || set->log.family == LOG_STREAM ||
                  set->log.family == LOG_BLOCKS;

    bool before_markers = version && (version < 100218 || (version >= 100300 && version < 100310));
    set->dialect = mariadb ? DIALECT_MARIADB : DIALECT_MYSQL;
    set->has_markers = mariadb && !before_markers;
    set->has_sys_tables = mariadb || !mysql8;
}

static void read_aria(struct opening *opening)
{
    struct set *set = opening->set;
    const struct store_entry *entry = store_find(&set->store, ARIA_CONTROL);
    uint8_t *bytes = NULL;
    size_t size;
    struct error err;

    /* Only the last set's file matters, so check_aria_log() reports a bad one. */
    set->has_aria = entry &&
                    store_read_entry(&set->store, entry, ARIA_CONTROL_MAX, &bytes, &size, &err) &&
                    aria_control_parse(bytes, size, &set->aria, &err);
    free(bytes);
    if (!set->has_aria)
        return;

    /* The file is copied first, so the log may have moved on to further files since. */
    uint32_t last = set->aria.last_log;
    for (bool later = true; later && last < UINT32_MAX; last += later)
        if (!aria_log_is_later(&set->store, last, last + 1, &later, &opening->err))
            fault(opening, aria_log_name(last).text);
    aria_control_set_last_log(&set->aria, last);

    struct source source = {0};
    entry = store_find(&set->store, aria_log_name(last).text);
    if (entry && !store_open_entry(&set->store, entry, &source, &opening->err))
        fault(opening, entry->path);
    set->aria_log_size = source.size;
    source_close(&source);
}

static bool read_prepared_state(struct set *set, struct error *err)
{
    const struct store_entry *server_log = store_find(&set->store, LOG_FILE);
    set->used = server_log && (server_log != set->log_entry ||
                               (set->log.family != LOG_SPENT && !set->log.from_backup));
    return set_read_start_lsn(set, &set->start_lsn, err);
}

static void refuse_newer_features(struct opening *opening)
{
    const struct store *store = &opening->set->store;
    for (size_t i = 0; i < store->count; i++) {
        const char *path = store->entries[i].path;
        if (ends_with(path, ".ibb") && starts_with(path_name(path), "binlog-")) {
            FAULT(opening, path, CODE_UNSUPPORTED,
                  "the binlog is kept in InnoDB (MariaDB 12.3's binlog_storage_engine)");
            return;
        }
        if (starts_with(path, "ib_") && ends_with(path, ".log") && !opening->set->log_entry &&
            strspn(path + 3, "0123456789abcdef") == 16) {
            FAULT(opening, path, CODE_UNSUPPORTED,
                  "the log is in archive files (MariaDB 13's innodb_log_archive)");
            return;
        }
    }
}

static void check_info(struct opening *opening)
{
    const struct set *set = opening->set;
    const struct checkpoints *own = &set->checkpoints;
    const struct info *info = &set->info;
    char file[64];
    snprintf(file, sizeof file, "%s_info", set->prefix);

    if (!info->whole && set_is_raw(set))
        FAULT(opening, file, CODE_INFO_MISSING, set->info_entry ? "it is cut" : "it is missing");
    if (!info->has_lsns)
        return;
    if (set_is_raw(set) && (info->from_lsn != own->from_lsn || info->to_lsn != own->to_lsn))
        FAULT(opening, set->checkpoints_entry->path, CODE_CHECKPOINTS,
              "it gives LSNs %" PRIu64 " to %" PRIu64 ", but %s gives %" PRIu64 " to %" PRIu64,
              own->from_lsn, own->to_lsn, file, info->from_lsn, info->to_lsn);
    if (own->type == BACKUP_PREPARED && info->to_lsn < own->to_lsn)
        FAULT(opening, file, CODE_VENDOR_UNFINISHED,
              "InnoDB is at LSN %" PRIu64 ", but the other files are of the backup at %" PRIu64,
              own->to_lsn, info->to_lsn);
}

/* A log that no prepare has replayed yet. */
static bool has_raw_log(const struct set *set)
{
    return set->log.from_backup && set->log.family != LOG_SPENT && !set->log.only_checkpoint;
}

static void check_log(struct opening *opening)
{
    const struct set *set = opening->set;
    const struct checkpoints *own = &set->checkpoints;
    const char *usual = set->dialect == DIALECT_MARIADB ? LOG_FILE : XTRABACKUP_LOG_FILE;
    const char *file = set->log_entry ? set->log_entry->path : usual;

    if (!set_is_raw(set)) {
        if (own->type == BACKUP_PREPARED && has_raw_log(set) && set->dialect == DIALECT_MARIADB &&
            set->log.checkpoint_lsn + LOG_CHECKPOINT_MTR_SIZE < own->last_lsn)
            FAULT(opening, file, CODE_CHECKPOINTS,
                  "the backup is marked log-applied, but its log has not been replayed");
        else if (own->type == BACKUP_PREPARED && !set->log_entry &&
                 set->dialect == DIALECT_MARIADB && info_tool_version(&set->info) >= 100800)
            FAULT(opening, file, CODE_REDO_MISSING,
                  "it is missing, and no server starts without it");
    } else if (!set->log_entry) {
        FAULT(opening, file, CODE_REDO_MISSING, "it is missing");
    } else if (set->log.family == LOG_SPENT) {
        FAULT(opening, file, CODE_REDO_MISSING, "it is empty, or a prepare has used it up");
    } else if (set->log.family == LOG_FOREIGN) {
        return;
    } else if (!set->log.from_backup) {
        FAULT(opening, file, CODE_REDO_MISSING,
              "a server has replaced it: one was started on this backup before it was prepared");
    } else if (set->log.checkpoint_lsn < own->from_lsn || set->log.checkpoint_lsn > own->to_lsn) {
        FAULT(opening, file, set->log.only_checkpoint ? CODE_REDO_MISSING : CODE_REDO_DAMAGED,
              "it starts at LSN %" PRIu64 ", outside the backup's %" PRIu64 " to %" PRIu64 ": %s",
              set->log.checkpoint_lsn, own->from_lsn, own->to_lsn,
              set->log.only_checkpoint ? "a prepare has used it up" : "it is another backup's");
    }
}

/* Without a checkpoints file: a broken backup, a data directory, a single file, or none of them. */
static void check_plain_files(struct opening *opening)
{
    const struct set *set = opening->set;
    char file[64];
    snprintf(file, sizeof file, "%s_checkpoints", set->prefix);

    if (set->store.kind == STORE_FILE)
        return;
    if (set->config_entry || has_raw_log(set) || store_find(&set->store, "ibdata1.meta") ||
        store_find(&set->store, "ibdata1.delta")) {
        error_format(&opening->err, CODE_CHECKPOINTS, 0, "it is missing%s",
                     set->info_entry ? "" : ", as is the info file: the backup did not finish");
        if (!set->info_entry)
            opening->err.hint = "nothing can finish a backup that was killed: use an earlier one, "
                                "or copy this one again if it is whole elsewhere";
        fault(opening, file);
    } else if (!set->store.count)
        FAULT(opening, NULL, CODE_NOT_A_BACKUP,
              "it is empty, as a backup leaves it that stops at once: read that backup's log");
    else if (!store_find(&set->store, "ibdata1"))
        FAULT(opening, NULL, CODE_NOT_A_BACKUP, "it has no checkpoints file and no ibdata1");
}

static void read_small_files(struct opening *opening)
{
    struct set *set = opening->set;
    uint8_t *config = NULL;

    find_entries(set);
    set->checkpoints = (struct checkpoints){.type = BACKUP_NONE};
    if (!read_checkpoints(set, &opening->err))
        fault(opening, set->checkpoints_entry->path);
    if (!read_info(set, &opening->err))
        fault(opening, set->info_entry->path);
    if (set->config_entry && !store_read_entry(&set->store, set->config_entry, TEXT_FILE_MAX,
                                               &config, &set->config_size, &opening->err))
        fault(opening, CONFIG_FILE);
    set->config_text = (char *)config;
    config_parse(set->config_text, &set->config);
    /* A server's own log is not needed, and a fence is not a log. */
    if (!read_log_header(set, &opening->err) && set_is_backup(set) &&
        set->checkpoints.type != BACKUP_UNFINISHED)
        fault(opening, set->log_entry->path);
    identify_producer(set);
    read_aria(opening);
}

/* A half-restored data directory has no checkpoints file, and so only the fence in its log. */
static bool is_unfinished(const struct set *set)
{
    struct path journal;
    struct error ignored;
    if (set->store.kind == STORE_FOLDER &&
        path_join(&journal, set->store.path, STATE_FOLDER "/journal", &ignored) &&
        fs_exists(set->store.context->fs, journal.text))
        return true;

    const struct store_entry *log = store_find(&set->store, LOG_FILE);
    struct source source = {0};
    char start[sizeof FENCE_TEXT - 1];
    bool fenced = log && store_open_entry(&set->store, log, &source, &ignored) &&
                  source.size >= sizeof start &&
                  source_read(&source, start, sizeof start, 0, &ignored) &&
                  memcmp(start, FENCE_TEXT, sizeof start) == 0;
    source_close(&source);
    return fenced;
}

/* Reads on for what can be shown, when whatever else is wrong only follows from a known fault. */
static void read_unheard(struct set *set)
{
    struct report unheard;
    report_init(&unheard, NULL);
    read_small_files(&(struct opening){.set = set, .report = &unheard});
    report_free(&unheard);
}

void set_open(struct set *set, const struct context *context, const char *path,
              const struct set_options *options, struct report *report)
{
    *set = (struct set){.name = path, .sound = true};
    struct opening opening = {.set = set, .report = report};

    if (!open_store(set, context, path, options, &opening.err)) {
        fault(&opening, NULL);
        read_unheard(set);
        return;
    }
    if (is_unfinished(set)) {
        FAULT(&opening, NULL, CODE_UNFINISHED, UNFINISHED_TEXT);
        read_unheard(set);
        return;
    }
    read_small_files(&opening);
    if (set->checkpoints.type == BACKUP_UNFINISHED)
        FAULT(&opening, NULL, CODE_UNFINISHED, UNFINISHED_TEXT);
    if (set->sound && set_is_backup(set))
        refuse_newer_features(&opening);
    if (set->sound && !set_is_backup(set)) {
        check_plain_files(&opening);
    } else if (set->sound) {
        check_info(&opening);
        set->dated = set->sound;
        check_log(&opening);
        if (!set_is_raw(set) && !read_prepared_state(set, &opening.err))
            fault(&opening, NULL);
    }
}
