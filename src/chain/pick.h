/* Chooses the chain that a command is to work on, among all the backups of a folder. It takes the
 * newest, even if that is broken, and never guesses between servers or histories. */
#pragma once

#include "chain/presence.h"
#include "chain/timeline.h"

struct wish {
    const char *const *paths;
    size_t count;
    struct chain_options chain;
    const char *excluded; /* as in `struct search` */
    const char *until;    /* a time, or the path of a backup; may be NULL */
    /* The backup should have all of these. */
    const char *const *tables;
    size_t table_count;
    const char *const *databases;
    size_t database_count;
    /* listing_find(), for when their files do not tell. The dictionary lies above this folder. */
    enum presence (*ask_dictionary)(const struct discovery *discovery,
                                    const struct found_backup *last, const struct wish *wish);
};

struct dictionary_answer {
    const char *path; /* of a backup */
    enum presence presence;
};

/* A zeroed one is closed. It must not move. */
struct pick {
    const struct wish *wish;
    struct discovery discovery;
    struct timeline timeline;
    struct time_text until;          /* "" unless the wish has a time */
    const struct dated_backup *last; /* may be NULL */
    path_list paths;                 /* of the chain that leads to `last` */
    VEC(struct dictionary_answer) answers;
};

/* Reports its choice as CODE_CHOSEN, or why it has none. If the newest backup is too broken to tell
 * its chain, that is refused too, but it is in `last`. The pick must be closed in any case. */
bool pick_chain(struct pick *pick, const struct context *context, const struct wish *wish,
                struct report *report);

/* The same search, but it reads every backup and chooses none. */
bool pick_read_all(struct pick *pick, const struct context *context, const struct wish *wish,
                   struct report *report);

/* Reads the backups that the choice did not need. `last` stays the same backup. */
bool pick_read_rest(struct pick *pick, struct report *report);

void pick_close(struct pick *pick);

/* Whether it has the tables that are wished for, or is too broken to tell. */
bool pick_suits(struct pick *pick, const struct dated_backup *dated);

/* Sets `*out` to the newest backup up to `until`, which may be NULL, of whatever history. */
bool timeline_newest(const struct timeline *timeline, const char *until,
                     const struct dated_backup **out, struct error *err);
