/* Notices that something else writes to a backup while a run reads it. What was checked and what
 * is then copied would not be the same files.
 *
 * It goes by size and time of change, so it holds within one run only. */
#pragma once

#include "store/role.h"
#include "support/arena.h"
#include "support/fs.h"
#include "support/vec.h"

/* A chain can have a million files, so each leaves only a hash of its path and its stamp. */
struct watched_input {
    const char *path;
    VEC(uint64_t) marks; /* sorted */
};

/* A zeroed one watches nothing. */
struct watch {
    const struct fs *fs;
    VEC(struct watched_input) inputs;
    struct arena arena;
    bool out_of_memory;
};

/* Call it before the backups are opened. What cannot be listed is left for that to report. */
void watch_begin(struct watch *watch, const struct fs *fs, const char *const *paths, size_t count);
/* Fails with CODE_INPUT_CHANGED. */
bool watch_check(const struct watch *watch, struct error *err);
void watch_free(struct watch *watch);

/* Never 0. */
uint64_t watch_stamp(const struct stat *status);

/* Whether a file is surely a backup's own. Others, such as this run's log, may change at will. */
bool is_backup_file(const char *name, const struct stat *status);
