/* The backups that a command was given, opened and put in order. */
#pragma once

#include "chain/history.h"

enum { CHAIN_SETS_MAX = 10000 };

struct chain_options {
    const char *key_file; /* each of these may be NULL */
    const char *key_password_file;
    const char *decrypt_key_file;
};

struct member {
    struct set set;
    struct report faults; /* of the set alone; they count only if the view needs the set */
    size_t given;         /* its place on the command line */
};

struct chain {
    const struct context *context;
    struct member *members; /* the base, then the others from oldest to newest */
    size_t count;
    struct keyring *keys; /* NULL if there are none */
    char no_keys[512];    /* then why, for a message about a key that is needed */
};

/* Fails only if an option's file cannot be used. The chain must be closed in any case. */
bool chain_open(struct chain *chain, const struct context *context, const char *const *paths,
                size_t count, const struct chain_options *options, struct report *report);
void chain_close(struct chain *chain);

/* Reads --decrypt-key-file into `options`, for set_open(). Release it with the next function. */
bool chain_set_options(const struct context *context, const struct chain_options *options,
                       struct set_options *out, struct error *err);
void chain_set_options_free(struct set_options *options);

/* The LSN up to which a set, once prepared, holds every change. */
uint64_t set_end_lsn(const struct set *set);

/* Where an incremental's LSNs begin, seen from a backup that may be its parent; worst first. */
enum set_link { LINK_GAP, LINK_OVERLAP, LINK_EXACT };
enum set_link set_link(const struct set *parent, const struct set *child);

/* Negative if `a` is the older backup, 0 if nothing tells. */
int set_compare_age(const struct set *a, const struct set *b);

/* Whether the two are one backup, or one is a base that the other has been applied to. */
bool set_is_same(const struct set *a, const struct set *b);

/* Picks the sets that lead to the state of member `count` - 1, and reports what is wrong with them
 * or between them. `out` has room for `count`. False if no view can be made of them. */
bool chain_select(const struct chain *chain, size_t count, const struct set **out, size_t *selected,
                  struct report *report);
