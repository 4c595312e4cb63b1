/* The backups of a folder in the order in which they were taken, and which of them share a server
 * and a history. This is what every command that chooses among backups looks at. */
#pragma once

#include "chain/discover.h"
#include "chain/when.h"

#define NO_HISTORY UINT_MAX

struct dated_backup {
    const struct found_backup *found;
    const struct backup *backup; /* that of `found` */
    char time[sizeof(
        struct time_text)]; /* its server's local time; failing that, when its files changed */
    time_t moment;          /* which sorts it; never before that of its parent */
    /* Both count from 0. They are NO_HISTORY if it is too broken to say which backup it is. */
    unsigned server;
    unsigned history;
    bool is_copy;          /* a better copy of the same backup is next in the timeline */
    bool is_being_written; /* so it is neither a backup nor a fault yet */
};

struct timeline {
    const struct discovery *discovery;
    VEC(struct dated_backup) backups; /* oldest first */
    unsigned servers;
    unsigned histories;
};

/* After each discovery_read(). Leaves out what is no backup, such as a data directory. */
bool timeline_build(struct timeline *timeline, const struct discovery *discovery,
                    struct error *err);
void timeline_close(struct timeline *timeline);

/* "full", "incremental", "differential", "prepared" or "unknown". */
const char *timeline_kind(const struct timeline *timeline, const struct dated_backup *dated);

/* Whether it is known which backup this is, and its parents lead to a full one with no gap. Reports
 * why not. */
bool found_is_linked(const struct found_backup *last, struct report *report);

typedef VEC(const char *) path_list;

/* Replaces the list by the chain that leads to a backup, oldest first. The texts are borrowed. */
bool chain_paths_to(const struct found_backup *last, path_list *out, struct error *err);
