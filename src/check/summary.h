/* What a check learned about a chain, besides its findings. */
#pragma once

#include <limits.h>

#include "innodb/undo/undo_log.h"
#include "meta/backup.h"
#include "meta/replica_info.h"

/* The moment that a chain restores. A text is "" where the backup does not tell. */
struct restore_point {
    char backup[PATH_MAX]; /* the last backup, as it was named; "" if there is no such point */
    char producer[64];
    char time[32]; /* the server's local time, "YYYY-MM-DD HH:MM:SS" */
    time_t moment; /* the same, since 1970; 0 if it is not known */
    uint64_t lsn;
    char binlog_file[BINLOG_NAME_MAX];
    uint64_t binlog_position;
    char gtid[GTID_TEXT_MAX];
    struct source_position source; /* if the server was a replica */
};

struct check_summary {
    struct restore_point point;
    struct restore_point fallback; /* of a broken chain: the newest backup that does restore */
    struct commit_position commit;
    bool full;               /* every page was read */
    bool lacked_keys;        /* for a log or a page that apply would need them for */
    bool prepared;           /* there is no log left to replay */
    bool keeps_logs;         /* a later backup will need them: see view/kept_logs.h */
    uint32_t first_aria_log; /* a server needs none before this one; 0 if not known */
    uint64_t backups;
    uint64_t sealed; /* of those, how many were held against a manifest */
    uint64_t spaces;
    uint64_t pages_checked;
    uint64_t pages_replayed;
    uint64_t rows_checked;   /* committed ones */
    bool rows_lacked_memory; /* for what reaches from one page to another */
};

/* The moment at which a backup ends, as far as its own files tell. */
void restore_point_of_backup(const struct backup *backup, struct restore_point *out);
