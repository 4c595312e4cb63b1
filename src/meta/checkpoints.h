/* The checkpoints file: a backup's state and its LSNs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "support/error.h"

enum backup_type {
    BACKUP_FULL,
    BACKUP_INCREMENTAL,
    BACKUP_PREPARED,   /* log-applied: takes more incrementals */
    BACKUP_FINAL,      /* full-prepared: rolled back, and takes none */
    BACKUP_UNFINISHED, /* fenced off by a run of ours */
    BACKUP_NONE,       /* no backup: a data directory or a single file */
};

/* Keys that are the vendors' own, and are passed on. */
enum checkpoints_extra {
    EXTRA_COMPACT,
    EXTRA_RECOVER_BINLOG_INFO,
    EXTRA_FLUSHED_LSN,
    EXTRA_REDO_MEMORY,
    EXTRA_REDO_FRAMES,
    CHECKPOINTS_EXTRAS,
};

enum { CHECKPOINTS_TEXT_MAX = 512 };

struct checkpoints {
    enum backup_type type;
    /* BACKUP_PREPARED under a name that XtraBackup refuses: its prepare knows nothing of the start
     * log, and would lose what is in it. */
    bool has_start_log;
    uint64_t from_lsn; /* a delta holds the pages changed after this */
    uint64_t to_lsn;   /* the server's last checkpoint when the backup ended */
    uint64_t last_lsn; /* the end of the log: the point that is restored */
    struct {
        bool present;
        uint64_t value;
    } extras[CHECKPOINTS_EXTRAS];
};

/* Fails with CODE_CHECKPOINTS. */
bool checkpoints_parse(char *text, struct checkpoints *out, struct error *err);

/* In the order in which the vendors read the keys. Returns the length. */
size_t checkpoints_format(const struct checkpoints *checkpoints, char out[CHECKPOINTS_TEXT_MAX]);

/* As the file spells it. */
const char *backup_type_name(enum backup_type type);
