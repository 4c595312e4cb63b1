/* Finds the backups at and below some paths, and which is whose parent. */
#pragma once

#include "chain/chain.h"
#include "chain/search.h"

struct found_backup {
    struct member member; /* unless it is in the chain, it may only be probed */
    time_t written;       /* see `struct sighting` */
    /* Its checkpoints, or failing those what its info file says. BACKUP_NONE if nothing tells. */
    struct checkpoints lsns;
    const struct found_backup *parent; /* may be NULL */
    enum backup_link link;             /* to the parent */
    bool has_base; /* it leads back to a full backup, with no gap and no fault seen so far */
    bool in_chain;
};

/* It must not move. */
struct discovery {
    const struct context *context;
    const struct chain_options *options;
    struct search search;
    struct context probing;
    VEC(struct found_backup) backups; /* in the order of their LSNs */
    size_t unread;                    /* how many of the sightings are not among them yet */
    struct chain chain;               /* borrows those that are `in_chain` */
};

/* Finds what may be backups, and reads none. The caller fills in `context`, `options` and the
 * settings of `search`, and closes the discovery in any case. */
bool discovery_begin(struct discovery *discovery, const char *const *paths, size_t count,
                     struct error *err);

/* Adds the backups that are cheap to probe, and the others if they were written at `since` or
 * later. The faults of each stay with it, and `like` says which are accepted. Backups move. */
bool discovery_read(struct discovery *discovery, time_t since, struct report *like,
                    struct error *err);

/* When the newest of the unread backups was written; 0 if there is none. */
time_t discovery_next_unread(const struct discovery *discovery);

/* Opens the chain that leads to `last`. If that is NULL, backups that were named as a chain are
 * one, and otherwise it leads to the newest. There must be a backup. */
bool discovery_follow(struct discovery *discovery, const struct found_backup *last,
                      struct report *like, struct error *err);

void discovery_close(struct discovery *discovery);

static inline bool found_is_incremental(const struct found_backup *found)
{
    return found->lsns.type == BACKUP_INCREMENTAL;
}

/* The oldest backup that it leads back to. */
static inline const struct found_backup *found_root(const struct found_backup *found)
{
    while (found->parent)
        found = found->parent;
    return found;
}

/* The LSN up to which it holds every change, as far as anything tells. */
uint64_t found_reach(const struct found_backup *found);
