/* The logs that a prepared base keeps for an ALTER that was running when its last backup ended.
 *
 * MariaDB's backups leave such an ALTER's new tables out, so their early pages are in the logs
 * alone. A later incremental needs them, just as it does when the whole chain is applied at once.
 * A backup whose to_lsn is above its last_lsn has its log kept too, for what lies between them.
 * Each log is kept as it is, encrypted or not, where no server or vendor's program looks. */
#pragma once

#include "meta/backup.h"
#include "redo/index/index.h"
#include "view/source_pages.h"

struct view;

struct kept_log {
    struct store_entry entry; /* of the base, whose own list leaves this folder out */
    uint64_t last_lsn;
    struct log_header header; /* these two are zero until it is read */
    struct log_summary summary;
};

struct kept_logs {
    VEC(struct kept_log) own;  /* those that were kept for this very base, the oldest first */
    VEC(const char *) names;   /* of all that the folder has */
    uint64_t end_lsn;          /* 0 unless they were read */
    struct source_pages pages; /* what the used log of XtraBackup 8 holds instead */
};

/* Lists the base's. If incrementals follow, adds them to the index, which must still be empty. */
bool kept_logs_read(struct view *view, struct error *err);

/* The name for a log that ends at `last_lsn`, in a base that is prepared up to `last`. It holds the
 * version of this format, and the key of that backup. NULL if memory ran out. */
const char *kept_log_name(struct arena *arena, const struct backup *last, uint64_t last_lsn);
