#include "store/role.h"

#include <stdio.h>

#include "support/bytes.h"
#include "support/path.h"

static bool is_one_of(const char *text, const char *const *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (same_text(text, list[i]))
            return true;
    return false;
}

/* Whether `name` is `prefix` and then digits. */
static bool is_numbered(const char *name, const char *prefix)
{
    if (!starts_with(name, prefix))
        return false;
    const char *digits = name + strlen(prefix);
    return *digits && digits[strspn(digits, "0123456789")] == '\0';
}

static enum file_role database_file_role(const char *name)
{
    static const char *const table_suffixes[] = {
        "frm", "par", "isl", "opt", "TRG", "TRN", "MYD", "MYI",
        "MRG", "MAD", "MAI", "CSV", "CSM", "ARZ", "ARM", "sdi",
    };
    static const struct {
        const char *suffix;
        enum file_role role;
    } suffixes[] = {
        {"ibd", ROLE_TABLESPACE},  {"ibd.meta", ROLE_META}, {"ibd.delta", ROLE_DELTA},
        {"new.delta", ROLE_DELTA}, {"new.meta", ROLE_META}, {"new", ROLE_NEW},
        {"ren", ROLE_RENAMED},     {"del", ROLE_DELETED},
    };

    /* The vendor's prepare parks a tablespace under such a name, with no suffix. */
    if (is_numbered(name, "xtrabackup_tmp_#") || is_numbered(name, "xtrabackup_tmp#"))
        return ROLE_TABLESPACE;

    /* A server encodes any dot in a table's name, so the first one starts the suffix. */
    const char *dot = strchr(name, '.');
    if (!dot || dot == name)
        return ROLE_STRAY;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (same_text(dot + 1, suffixes[i].suffix))
            return suffixes[i].role;
    if (is_one_of(dot + 1, table_suffixes, COUNT_OF(table_suffixes)))
        return ROLE_TABLE_FILE;
    return ROLE_STRAY;
}

static enum file_role top_level_role(const char *name)
{
    static const char *const control[] = {
        "xtrabackup_checkpoints", "mariadb_backup_checkpoints", "backup-my.cnf", "ib_logfile0",
        "xtrabackup_logfile",     "innodb_corrupted_pages",     MANIFEST_FILE,
    };
    static const char *const positions[] = {
        "info",        "binlog_info",     "binlog_pos_innodb", "slave_info",
        "galera_info", "galera_info_SST", "tablespaces",       "keys",
        "binary",      "master_key_id",
    };
    static const char *const prefixes[] = {"xtrabackup_", "mariadb_backup_", "donor_"};

    if (name[0] == '.')
        return ROLE_STRAY;
    if (is_one_of(name, control, COUNT_OF(control)))
        return ROLE_CONTROL;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i]) &&
            is_one_of(name + strlen(prefixes[i]), positions, COUNT_OF(positions)))
            return ROLE_POSITION;
    if (ends_with(name, ".delta"))
        return ROLE_DELTA;
    if (ends_with(name, ".meta"))
        return ROLE_META;
    if (ends_with(name, ".ibd") || ends_with(name, ".ibu") || is_numbered(name, "undo") ||
        is_numbered(name, "undo_"))
        return ROLE_TABLESPACE;

    const char *dot = strrchr(name, '.');
    bool is_binlog = dot && strlen(dot) == 7 && is_numbered(dot, ".");
    if (is_binlog || same_text(name, "aria_log_control") || is_numbered(name, "aria_log.") ||
        same_text(name, "ib_buffer_pool") || starts_with(name, "aws-kms-key") ||
        strstr(name, ".mrn") || ends_with(name, ".ibb"))
        return ROLE_ENGINE_FILE;
    return dot ? ROLE_STRAY : ROLE_UNSURE;
}

const char *rocksdb_folder_of(const char *path)
{
    static const char *const folders[] = {"#rocksdb/" /* MariaDB's */, ".rocksdb/" /* Percona's */};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (starts_with(path, folders[i]))
            return folders[i];
    return NULL;
}

enum file_role file_role(const char *path)
{
    const char *slash = strchr(path, '/');
    if (!slash)
        return top_level_role(path);
    if (rocksdb_folder_of(path))
        return slash[1] == '.' || strchr(slash + 1, '/') ? ROLE_STRAY : ROLE_ENGINE_FILE;
    if (path[0] == '.' || starts_with(path, "lost+found/") || strchr(slash + 1, '/'))
        return ROLE_STRAY;
    return database_file_role(slash + 1);
}

/* Whether `path` is the name of a tablespace's file, and then `suffix`. */
static bool is_space_with(const char *path, const char *suffix)
{
    char stem[PATH_IN_BACKUP_MAX];
    if (!ends_with(path, suffix))
        return false;
    snprintf(stem, sizeof stem, "%.*s", (int)(strlen(path) - strlen(suffix)), path);
    return file_role(stem) == ROLE_TABLESPACE || file_role(stem) == ROLE_UNSURE;
}

enum file_role reduced_lock_role(const char *path)
{
    if (is_space_with(path, ".new"))
        return ROLE_NEW;
    if (is_space_with(path, ".new.delta"))
        return ROLE_DELTA;
    if (is_space_with(path, ".new.meta"))
        return ROLE_META;
    const char *after_id = path + strspn(path, "0123456789");
    if (is_space_with(path, ".crpt") || same_text(after_id, ".del"))
        return ROLE_DELETED;
    return same_text(after_id, ".ren") ? ROLE_RENAMED : ROLE_STRAY;
}

bool folder_has_role(const char *name)
{
    return name[0] != '.' && !same_text(name, "lost+found");
}

bool marks_backup_folder(const char *name)
{
    static const char *const marks[] = {"backup-my.cnf", "ibdata1", "ibdata1.delta", "ib_logfile0",
                                        "xtrabackup_logfile"};
    char plain[PATH_IN_BACKUP_MAX];
    snprintf(plain, sizeof plain, "%.*s", (int)plain_name_length(name), name);
    return is_one_of(plain, marks, COUNT_OF(marks));
}

const char *leftover_reason(const char *path, bool is_folder)
{
    static const char *const file_systems[] = {"lost+found", ".snapshot", ".snapshots", ".zfs"};
    const char *name = path_name(path);
    if (is_folder && is_one_of(name, file_systems, COUNT_OF(file_systems)))
        return "it belongs to the file system";
    if (ends_with(name, STATE_FOLDER))
        return "it is xbprepare's own";
    if (!is_folder && (ends_with(name, ".tmp") || ends_with(name, ".pmap")))
        return "it is a temporary file, which mariadb-backup does not restore either";
    /* A server would take "._t.frm" for a table. */
    if (!is_folder && (starts_with(name, "._") || same_text(name, ".DS_Store")))
        return "macOS made it";
    return NULL;
}

bool outlasts_its_backup(const char *path)
{
    return !strchr(path, '/') && !starts_with(path, "aria_log") && !strstr(path, ".mrn");
}

bool is_packed_by_producer(const char *path)
{
    char plain[PATH_IN_BACKUP_MAX];
    snprintf(plain, sizeof plain, "%.*s", (int)plain_name_length(path), path);
    const char *dot = strrchr(plain, '.');
    bool is_binlog = !strchr(path, '/') && dot &&
                     (same_text(dot, ".index") || (strlen(dot) == 8 && is_numbered(dot, ".")));
    return is_packed_name(path) && (is_binlog || reduced_lock_role(plain) != ROLE_STRAY);
}

static size_t packed_suffix_length(const char *path, size_t length)
{
    static const char *const suffixes[] = {".qp", ".zst", ".lz4", ".xbcrypt"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t size = strlen(suffixes[i]);
        if (length > size && memcmp(path + length - size, suffixes[i], size) == 0 &&
            path[length - size - 1] != '/')
            return size;
    }
    return 0;
}

size_t plain_name_length(const char *path)
{
    size_t length = strlen(path);
    for (size_t size; (size = packed_suffix_length(path, length)) > 0;)
        length -= size;
    return length;
}
