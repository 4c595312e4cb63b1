/* Puts exported files into a base, and takes them out again. See meta/exported.h for the state.
 *
 * Neither needs a plan in the journal. After each single step the overlays show the base as it was
 * before the export, and whatever was interrupted can be taken back. */
#pragma once

#include "prepare/journal/journal.h"

/* What waits in STAGE_FOLDER for one table. */
struct exported_table {
    const char *stem; /* "db/t"; NULL if there is nothing to do */
    bool has_cfg;     /* if not, one that is there already goes */
    bool has_file;
};

/* The staged file of table `index` with this suffix. */
bool swap_staged_path(struct path *out, const struct journal *journal, size_t index,
                      const char *suffix, struct error *err);

/* `checkpoints` is the name of that file in the base. */
bool swap_in(const struct journal *journal, const char *checkpoints,
             const struct exported_table *tables, size_t count, struct error *err);

bool swap_is_there(const struct fs *fs, const char *base);
bool swap_back(const struct journal *journal, struct report *report, struct error *err);
