/* Finds the backups at and below some paths, which is whose parent, and the newest chain. */
#pragma once

#include "chain/chain.h"
#include "support/arena.h"

struct found_backup {
    struct member member;              /* unless it is in the chain, it may only be probed */
    const struct found_backup *parent; /* may be NULL */
    enum backup_link link;             /* to the parent */
    bool in_chain;
};

struct discovery {
    VEC(struct found_backup) backups; /* at least one, in the order of their LSNs */
    struct chain chain;               /* borrows those that are `in_chain` */
    struct arena paths;
};

/* The faults of each backup stay with it. The discovery must be closed in any case. */
bool discovery_open(struct discovery *discovery, const struct context *context,
                    const char *const *paths, size_t count, const struct chain_options *options,
                    struct report *report);
void discovery_close(struct discovery *discovery);
