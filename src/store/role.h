/* What a file in a backup is, going by its path. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Where xbprepare keeps its own state inside a base. No store lists it. */
#define STATE_FOLDER ".xbprepare"
#define RECEIPT_FILE STATE_FOLDER "/moved" /* restore --move has emptied the base */

#define MANIFEST_FILE "xbprepare.manifest" /* of a sealed backup */

enum file_role {
    ROLE_STRAY,      /* unknown to us: never read or removed, and copied unless it is a leftover */
    ROLE_TABLESPACE, /* NAME.ibd, or an undo tablespace */
    ROLE_UNSURE,     /* at top level and unknown: a system tablespace file, or else a stray */
    ROLE_DELTA,
    ROLE_META,
    ROLE_NEW,
    ROLE_RENAMED,
    ROLE_DELETED,
    ROLE_TABLE_FILE,  /* .frm, .MYD and so on, in a database's folder */
    ROLE_ENGINE_FILE, /* Aria's log, RocksDB's folder, and others that a server needs */
    ROLE_POSITION,    /* binlog, replica and Galera positions, and other notes of the backup */
    ROLE_CONTROL,     /* the checkpoints file, backup-my.cnf, the log, the manifest and the like */
};

enum file_role file_role(const char *path);

/* The role of a stray in a backup that XtraBackup made with --lock-ddl=REDUCED. */
enum file_role reduced_lock_role(const char *path);

/* Whether a folder at top level can hold a backup's files. */
bool folder_has_role(const char *name);

/* The start of `path`, with its slash, if that is the folder of RocksDB; else NULL. */
const char *rocksdb_folder_of(const char *path);

/* Whether a file of this name shows its folder to be a backup. The files that --extra-lsndir copies
 * do not. */
bool marks_backup_folder(const char *name);

/* Why no data directory wants a file or folder, going by the last part of its path; or NULL. */
const char *leftover_reason(const char *path, bool is_folder);

/* Whether an engine's file is still of use when a later backup lacks it, as a binlog or a key is.
 */
bool outlasts_its_backup(const char *path);

/* Whether a backup program may have packed this file, although its name gives it no role: a binlog
 * index, a binlog with seven digits, or a file of --lock-ddl=REDUCED. */
bool is_packed_by_producer(const char *path);

/* The length of `path` without the suffixes of compression and encryption: .qp, .zst, .lz4 and
 * .xbcrypt, in any number. */
size_t plain_name_length(const char *path);

static inline bool is_packed_name(const char *path)
{
    return path[plain_name_length(path)] != '\0';
}
