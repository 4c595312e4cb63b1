#include "meta/producer/producer.h"

#include "meta/backup.h"
#include "redo/container/start_log.h"
#include "support/path.h"

/* What holds for every release; mariadb_release() adds the rest. */
static const struct producer mariadb = {
    .tool_name = "MariaDB",
    .server_name = "MariaDB",
    .dialect = DIALECT_MARIADB,
    .log_file = LOG_FILE,
    .prepare_stamps_end = true,
    .prepare_empties_log = true,
    .prepare_leaves_stubs = true,
    .has_sys_tables = true,
    .has_par_files = true,
    .has_mariadb_sql = true,
    .has_aria = true,
    .segments_have_position = true,
};

static const struct producer xtrabackup_2 = {
    .tool_name = "Percona XtraBackup",
    .server_name = "MySQL",
    .dialect = DIALECT_MYSQL,
    .log_file = XTRABACKUP_LOG_FILE,
    .copies_all_first_files = true,
    .prepare_changes_pages = true,
    .prepare_rolls_back = true,
    .position_file = POSITION_FILE_IF_BINLOG,
    .has_sys_tables = true,
    .purge_needs_files = true,
};

static const struct producer xtrabackup_8 = {
    .tool_name = "Percona XtraBackup",
    .server_name = "MySQL",
    .dialect = DIALECT_MYSQL,
    .log_file = XTRABACKUP_LOG_FILE,
    .copies_all_first_files = true,
    .prepare_changes_pages = true,
    .prepare_rolls_back = true,
    .copies_binlog = true,
    .lists_space_paths = true,
    .position_file = POSITION_FILE_NEVER,
    .needs_start_log = true,
    .purge_needs_files = true,
};

/* Up to 10.3 no release is known to copy the log always. Until May 2023 the later ones left it out
 * if the server had aria_log_dir_path. */
static bool always_copies_aria_log(unsigned version)
{
    static const unsigned first_releases[] = {100429, 100520, 100613, 100808,
                                              100906, 101004, 101103, 110002};
    for (size_t i = 0; i < COUNT_OF(first_releases); i++)
        if (version / 100 == first_releases[i] / 100)
            return version >= first_releases[i];
    return version > first_releases[COUNT_OF(first_releases) - 1];
}

/* `version` is as 100213 for 10.2.13, or 0 if it is not known. */
static struct producer mariadb_release(unsigned version, const struct log_format *log)
{
    struct producer producer = mariadb;
    producer.has_markers = !version || version >= 100310 || (version >= 100218 && version < 100300);
    producer.always_copies_aria_log = always_copies_aria_log(version);
    producer.position_file = log->carries_start_lsn ? POSITION_FILE_ALWAYS : POSITION_FILE_NEVER;
    producer.segments_have_counter = version >= 100305;
    producer.roots_have_counter = true;
    producer.needs_aria = version >= 100400;
    producer.logs_every_change = version >= 100500 && !log->has_unlogged_changes;
    if (version >= 110800)
        producer.generated_sum = GENERATED_SUM_AS_VALUE;
    else if (version >= 100500 && version < 110000)
        producer.generated_sum = GENERATED_SUM_AS_NULL;
    producer.needs_prepared_log = version >= 100800;
    return producer;
}

struct producer producer_of(const struct backup *backup)
{
    unsigned version = info_tool_version(&backup->info);
    bool is_mysql_8 = backup->log.format.records == records_mysql8 ||
                      store_find(&backup->store, "mysql.ibd") ||
                      store_find(&backup->store, "mysql.ibd.meta") ||
                      store_find(&backup->store, "undo_001"); /* the others write "undo001" */

    /* The name of the log is the weakest sign. A data directory has only its engines to go by. */
    bool is_mariadb =
        !is_mysql_8 && (!backup->log_entry || same_text(backup->log_entry->path, LOG_FILE));
    if (*backup->info.tool_version)
        is_mariadb =
            strstr(backup->info.tool_version, "MariaDB") || (is_mariadb && version >= 100000);
    else if (!backup_has_checkpoints(backup))
        is_mariadb = store_find(&backup->store, ARIA_CONTROL) ||
                     backup->log.format.records == records_physical;

    if (is_mariadb)
        return mariadb_release(version, &backup->log.format);
    if (!is_mysql_8)
        return xtrabackup_2;
    struct producer producer = xtrabackup_8;
    producer.copies_again = backup->info.reduced_lock;
    return producer;
}

static bool is_own_binlog(const struct backup *backup, const char *path)
{
    const char *binlog = path_name(backup->info.binlog_file);
    return *binlog &&
           (same_text(path, binlog) || same_text(path, with_extension(binlog, ".index").text));
}

void producer_assign_roles(struct backup *backup)
{
    const struct producer *producer = &backup->producer;
    for (size_t i = 0; i < backup->store.count; i++) {
        struct store_entry *entry = &backup->store.entries[i];
        const char *path = entry->path;
        /* These describe the end of one backup, and are wrong for that of any other. */
        if ((producer->copies_binlog && is_own_binlog(backup, path)) ||
            (producer->needs_start_log &&
             (same_text(path, START_LOG_FILE) || same_text(path, START_LOG_SECOND_FILE))))
            entry->role = ROLE_POSITION;
        else if (producer->copies_again && entry->role == ROLE_STRAY)
            entry->role = reduced_lock_role(path);
    }
}

bool described_producer_has_aria(const char *description)
{
    return starts_with(description, mariadb.tool_name);
}
