/* Edits to any set of the chain. The base's files change in the draft; an incremental's never do,
 * and the draft gets a fix for it instead. `name` is a path inside the set. */
#pragma once

#include "commands/repair/pass.h"
#include "support/path.h"

bool edit_write(struct round *round, const struct set *set, const char *name, const void *bytes,
                size_t size, struct error *err);
bool edit_copy(struct round *round, const struct set *set, const char *name, const struct set *from,
               const struct store_entry *entry, struct error *err);
bool edit_set_aside(struct round *round, const struct set *set, const struct store_entry *entry,
                    struct error *err);

/* These two begin a file that is not there, and leave zeros where nothing is written. */
bool edit_patch(struct round *round, const struct set *set, const char *name, uint64_t offset,
                const void *bytes, uint32_t size, struct error *err);
bool edit_extend(struct round *round, const struct set *set, const char *name, uint64_t size,
                 struct error *err);

/* Sets aside a copy's file, and its .meta. */
bool edit_drop_copy(struct round *round, const struct set *set, const struct copy *copy,
                    struct error *err);

/* Whether this repair has edited the file, or an earlier one has, if it is an incremental's. */
bool edit_was_made(const struct round *round, const struct set *set, const char *name);

/* A copy's path without ".delta" or ".meta", as in "db/t.ibd" or "db/t.new". */
struct stem {
    char text[PATH_IN_SET_MAX + 16];
};
struct stem copy_stem(const struct copy *copy, const char *suffix);

/* Whether a file or a marker of the set goes by the table name of `name`, "db/t.ibd". `but` is a
 * file that does not count, or NULL. */
bool set_uses_name(const struct set *set, const char *name, const struct store_entry *but);
