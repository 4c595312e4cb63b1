/* The backups that a command was given, opened and put in order. */
#pragma once

#include "chain/history.h"

enum { CHAIN_BACKUPS_MAX = 10000 };

struct chain_options {
    const char *key_file; /* each of these may be NULL */
    const char *key_password_file;
    const char *decrypt_key_file;
    struct landing *landing;          /* for the base's files, if they have to be unpacked */
    bool unpacks_all;                 /* the backups will be read in any order: see store/tape.h */
    const char *key_password;         /* the text itself, or "FILE:" and a path */
    const struct config *server_keys; /* by the server's options, if the backup's cannot be read */
};

struct member {
    struct backup backup;
    struct report faults; /* of the backup alone; they count only if the view needs the backup */
    const char *path;
    size_t given; /* its place on the command line */
};

struct chain {
    const struct context *context;
    struct member *members; /* the base, then the others from oldest to newest */
    size_t count;
    struct key_source keys; /* with the configured mode; a view has the proven one */
    char no_keys[512];      /* why a key that is needed is not there */
};

/* Fails only if an option's file cannot be used. The chain must be closed in any case. */
bool chain_open(struct chain *chain, const struct context *context, const char *const *paths,
                size_t count, const struct chain_options *options, struct report *report);
void chain_close(struct chain *chain);

/* The parts of those two, for chain/discover.c. The members stay in the order of the paths. */
bool chain_open_members(struct chain *chain, const char *const *paths, size_t count,
                        struct backup_options options, struct report *report, struct error *err);
void member_open(struct member *member, const struct context *context,
                 const struct backup_options *options, struct report *report);
void member_close(struct member *member);

/* Reads --decrypt-key-file into `options`, for backup_open(). Release it with the next function. */
bool chain_backup_options(const struct context *context, const struct chain_options *options,
                          struct backup_options *out, struct error *err);
void chain_backup_options_free(struct backup_options *options);

/* The LSN up to which a backup, once prepared, holds every change. */
uint64_t backup_end_lsn(const struct backup *backup);

/* Where an incremental's LSNs begin, seen from a backup that may be its parent; worst first. */
enum backup_link { LINK_GAP, LINK_OVERLAP, LINK_EXACT };
enum backup_link backup_link(const struct backup *parent, const struct backup *child);

/* Negative if `a` is the older backup, 0 if nothing tells. */
int backup_compare_age(const struct backup *a, const struct backup *b);

/* Whether the two are one backup, or one is a base that the other has been applied to. */
bool backup_is_same(const struct backup *a, const struct backup *b);

/* Picks the backups that lead to the state of member `count` - 1, and reports what is wrong with
 * them or between them. `out` has room for `count`. False if no view can be made of them. */
bool chain_select(const struct chain *chain, size_t count, const struct backup **out,
                  size_t *selected, struct report *report);
