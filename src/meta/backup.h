/* One backup: its files, and what its own small files say about it. */
#pragma once

#include "findings/report.h"
#include "meta/aria.h"
#include "meta/checkpoints.h"
#include "meta/config.h"
#include "meta/info.h"
#include "meta/manifest.h"
#include "meta/names.h"
#include "meta/producer/producer.h"
#include "redo/container/log.h"
#include "store/store.h"

/* How the LOG_FILE that fences off an unfinished folder begins. */
#define FENCE_TEXT "xbprepare unfinished"

/* Repairs to an incremental are kept with the base, in a folder per backup below this one. */
#define FIXES_FOLDER STATE_FOLDER "/fixes"

/* What store_open_planned() gave. */
struct listed_store {
    struct store store;
    bool failed;
    struct error err;
};

struct backup_options {
    struct store_plan plan;            /* unless it is probed, or the context has a cache */
    const struct listed_store *listed; /* if not NULL, the backup takes this store over */
    uint8_t *decrypt_key;              /* for .xbcrypt files; may be NULL */
    size_t decrypt_key_size;
    const char *base;      /* the folder whose fixes apply; may be NULL */
    bool probe;            /* keep only enough to learn which backup it is, as store_probe() does */
    struct store_tap *tap; /* with `probe`, for "-": see store_tap_input(). May be NULL */
};

/* Where a prepared backup has the log of redo/container/start_log.h. */
enum start_log_place {
    START_LOG_SETTLED, /* where a server reads it, or else none is needed */
    START_LOG_HELD,    /* in place of the used log, where XtraBackup passes over it */
    START_LOG_ABSENT,  /* XtraBackup's own prepare makes none */
};

struct backup {
    struct store store;
    const char *name; /* the path, as it was given */
    bool sound;       /* nothing fatal was found in it so far */
    bool has_lsns;    /* its LSNs could be read, and its info file does not contradict them */

    const char *prefix; /* of the metadata files: "xtrabackup" or "mariadb_backup" */
    const struct store_entry *checkpoints_entry; /* each of these may be NULL */
    const struct store_entry *info_entry;
    const struct store_entry *config_entry;
    const struct store_entry *log_entry;

    struct checkpoints checkpoints;
    struct info info;
    struct config config;
    struct log_header log; /* LOG_SPENT if there is none to read */
    struct producer producer;

    uint64_t start_lsn; /* of a prepared backup: the LSN at which a server would start on it */
    bool server_ran;    /* a server has run on it since it was prepared */
    enum start_log_place start_log;
    const struct store_entry *start_log_entry; /* NULL unless it is as our prepare left it */

    bool has_aria;
    struct aria_control aria; /* with the last log that is there */
    uint64_t aria_log_size;   /* of that log */

    /* Empty unless it is sealed. A stream that was tapped has its files listed all the same. */
    struct manifest manifest;

    char *info_text;
    char *config_text;
    size_t config_size;
};

/* Reads all that it can, and reports what is wrong. The backup must be closed in any case. */
void backup_open(struct backup *backup, const struct context *context, const char *path,
                 const struct backup_options *options, struct report *report);
void backup_close(struct backup *backup);

static inline bool backup_has_checkpoints(const struct backup *backup)
{
    return backup->checkpoints.type != BACKUP_NONE;
}

/* Whether its log is still to be replayed. */
static inline bool backup_is_unprepared(const struct backup *backup)
{
    return backup->checkpoints.type == BACKUP_FULL ||
           backup->checkpoints.type == BACKUP_INCREMENTAL;
}

/* A prepare changes the files, so it ends that. A probe of a file does not tell. */
static inline bool backup_is_sealed(const struct backup *backup)
{
    return backup->manifest.text != NULL;
}

/* As a manifest names it. A prepared base has the uuid of the last backup that went into it. */
static inline struct manifest_identity backup_identity(const struct backup *backup)
{
    return manifest_identity(backup->info.uuid, backup->checkpoints.from_lsn,
                             backup->checkpoints.to_lsn);
}

/* Names the backup whatever its path, for fixes and journals: 16 hex digits. It follows from the
 * info file, or without one from the log's header. */
struct backup_key {
    char text[17];
};
struct backup_key backup_key(const struct backup *backup);

/* The entry "PREFIX_`name`", or NULL. */
const struct store_entry *backup_find_metadata(const struct backup *backup, const char *name);

/* The entry whose path is `stem` (its first `length` bytes) and then `suffix`, or NULL. */
const struct store_entry *backup_find_sibling(const struct backup *backup, const char *stem,
                                              size_t length, const char *suffix);

/* The entry "db/t.ibd.meta" for "db/t.ibd.delta" and ".meta", or NULL. */
static inline const struct store_entry *backup_find_twin(const struct backup *backup,
                                                         const char *path, const char *extension)
{
    return store_find(&backup->store, with_extension(path, extension).text);
}

/* Reads a small text file. `*text` is NULL if `entry` is; the caller frees it. */
bool backup_read_text(const struct backup *backup, const struct store_entry *entry, char **text,
                      struct error *err);

/* The files of the system tablespace: those of backup-my.cnf, or failing that ibdata1 and on. */
bool backup_system_files(const struct backup *backup, struct system_file out[SYSTEM_FILES_MAX],
                         size_t *count, struct error *err);

/* The LSN at which a server would start on the backup, if it is prepared. */
bool backup_read_start_lsn(const struct backup *backup, uint64_t *lsn, struct error *err);

/* "MariaDB 10.11.18", "Percona XtraBackup 2.4.7", or what else is known. */
void backup_describe_producer(const struct backup *backup, char *text, size_t size);

/* Reports a failure about one of the backup's files, and returns false. `file` may be NULL. */
bool backup_report_failure(const struct backup *backup, const char *file, const struct error *err,
                           struct report *report);

static inline bool fault_is_in(const struct fault *fault, const struct backup *backup)
{
    return fault->place.backup_id == backup->name;
}
