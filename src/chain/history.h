/* What the small files of two backups say about their history. An LSN is not a history: a server
 * that is restored from an older backup reaches the same LSNs again, with other changes.
 *
 * check/history.h weighs this together with the logs and the pages. */
#pragma once

#include <time.h>

#include "meta/backup.h"

/* Whether one run of one server, with no restart, gave both. Then they share one history. */
bool backup_same_run(const struct backup *a, const struct backup *b);

/* Negative if `a` ended first by the clock, 0 if nothing tells. Time zones do not count where the
 * backups allow it, but a clock that was set back does. */
int backup_compare_time(const struct backup *a, const struct backup *b);

/* Whether the ids of the two show that they were taken on different hosts. */
bool backup_other_host(const struct backup *a, const struct backup *b);

/* When it ended, in seconds since 1970; 0 if nothing tells. Its time has no zone, so the id
 * supplies that, or failing that ours is taken. */
time_t backup_end_time(const struct backup *backup);

enum binlog_course {
    BINLOG_UNKNOWN,    /* one of them has no position, or the files have other names */
    BINLOG_GOES_ON,    /* as it does on one server */
    BINLOG_BEGAN_ANEW, /* as it does after a restore, or after RESET MASTER */
};

enum binlog_course backup_binlog_course(const struct backup *parent, const struct backup *child);

bool backup_same_aria_log(const struct backup *a, const struct backup *b);

/* Whether an id shows that both go back to one installation. A restored server keeps such ids. */
bool backup_same_origin(const struct backup *a, const struct backup *b);

/* What speaks against one server having made both; NULL if nothing does. */
const char *backup_foreign_sign(const struct backup *parent, const struct backup *child);
