/* What a run that writes a prepared chain is asked to do, and how far it got. */
#pragma once

#include "chain/chain.h"
#include "check/summary.h"
#include "meta/settings.h"
#include "prepare/journal/plan.h"

struct prepare_request {
    const char *const *paths;
    size_t count;
    struct chain_options chain;
    bool dry_run;
    bool quick;
    bool checks_replaced; /* pages too, which can only add a note */
    bool salvage;
    bool keep_displaced;
    bool log_only;  /* --apply-log-only: leave the base so that the vendor can go on */
    bool refuse_xa; /* the caller wants prepared XA transactions gone, and only a server can do that
                     */
    bool exports;   /* in place only */
    const char *output; /* NULL to apply in place */
};

struct restore_request {
    struct prepare_request prepare;  /* without `output` and `keep_displaced` */
    const struct settings *settings; /* the server's */
    const char *datadir;             /* each text may be NULL; this one is then in the settings */
    const char *default_datadir;     /* if they have none either */
    const char *owner;               /* "USER" or "USER:GROUP" */
    const char *const *allowed_folders; /* DATA DIRECTORY tables may be put below these */
    size_t allowed_count;
    bool move;
    bool may_be_filled; /* the data directory need not be empty, as long as no file collides */
};

enum change {
    CHANGE_NONE,       /* refused, a dry run, or there was nothing to do */
    CHANGE_UNFINISHED, /* begun and not done: the same command finishes it */
    CHANGE_DONE,
};

/* Zeroed by the caller. The run succeeded if the report has no error. With --salvage it has a
 * CODE_TABLE_LOST warning for each table that was left out, whose errors have become warnings. */
struct outcome {
    enum change change;
    bool resumed;                    /* an earlier run was finished, so nothing was checked again */
    char destination[PATH_MAX];      /* the folder that holds the result */
    VEC(const char *) other_folders; /* outside it, that hold parts of the result; sorted */
    struct arena texts;
    struct check_summary checked;
    uint64_t bytes_written;
    uint64_t bytes_cloned; /* shared with the base, and so not read */
    struct plan plan;      /* of a dry run in place */
};

void outcome_free(struct outcome *outcome);
