/* verify, for a folder: which of its backups restore. */
#pragma once

#include "chain/pick.h"
#include "commands/commands.h"

enum standing {
    STANDING_RESTORES,
    STANDING_BROKEN,
    STANDING_UNKNOWN, /* the check was stopped, as by a missing key */
    STANDING_MERGED,  /* an incremental that its base has since been prepared past */
    STANDING_BEING_WRITTEN,
    STANDING_COUNT,
};

struct surveyed_backup {
    const char *path;
    const char *parent; /* these two may be NULL */
    const char *blamed; /* the backup that `code` is about, if that is another */
    const char *time;
    const char *kind;
    uint64_t bytes;   /* as it is stored */
    unsigned history; /* from 1; 0 if it is not known */
    enum standing standing;
    enum code code; /* of its first error */
    bool is_sealed;
    bool was_quick; /* only what it adds to its parent was read; the rest was read for others */
};

/* A zeroed one is empty. */
struct survey {
    VEC(struct surveyed_backup) backups; /* oldest first */
    unsigned histories;
    struct arena texts;
};

/* `checked` gets the newest backup that restores: as its point if all is well, and else as its
 * fallback. `max_age` is in seconds, or 0. */
struct summary command_survey(const struct context *context, const struct wish *wish,
                              const struct verify_request *request, uint64_t max_age,
                              struct report *report, struct check_summary *checked,
                              struct survey *survey);
void survey_free(struct survey *survey);

size_t survey_count(const struct survey *survey, enum standing standing);

/* For scripts. */
const char *standing_name(enum standing standing);

#define TOO_OLD_TEXT "Restorable, but too old"

/* Reports CODE_TOO_OLD if a backup that ended at `moment` is. */
void check_age(const char *backup, time_t moment, uint64_t max_age, struct report *report);
