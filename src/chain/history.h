/* What the small files of two backups say about their history. An LSN is not a history: a server
 * that is restored from an older backup reaches the same LSNs again, with other changes.
 *
 * check/history.h weighs this together with the logs and the pages. */
#pragma once

#include "meta/backup.h"

/* Whether one run of one server, with no restart, gave both. Then they share one history. */
bool set_same_run(const struct set *a, const struct set *b);

/* Negative if `a` ended first by the clock, 0 if nothing tells. Time zones do not count where the
 * backups allow it, but a clock that was set back does. */
int set_compare_time(const struct set *a, const struct set *b);

enum binlog_course {
    BINLOG_UNKNOWN,    /* one of them has no position, or the files have other names */
    BINLOG_GOES_ON,    /* as it does on one server */
    BINLOG_BEGAN_ANEW, /* as it does after a restore, or after RESET MASTER */
};

enum binlog_course set_binlog_course(const struct set *parent, const struct set *child);

bool set_same_aria_log(const struct set *a, const struct set *b);

/* Whether an id shows that both go back to one installation. A restored server keeps such ids. */
bool set_same_origin(const struct set *a, const struct set *b);

/* What speaks against one server having made both; NULL if nothing does. */
const char *set_foreign_sign(const struct set *parent, const struct set *child);
