/* Edits to any backup of the chain. The base's files change in the draft; an incremental's never
 * do, and the draft gets a fix for it instead. `name` is a path inside the backup. */
#pragma once

#include "commands/repair/pass.h"
#include "support/path.h"

bool edit_write(struct repair_pass *pass, const struct backup *backup, const char *name,
                const void *bytes, size_t size, struct error *err);
bool edit_copy(struct repair_pass *pass, const struct backup *backup, const char *name,
               const struct backup *from, const struct store_entry *entry, struct error *err);
bool edit_set_aside(struct repair_pass *pass, const struct backup *backup,
                    const struct store_entry *entry, struct error *err);

/* These two begin a file that is not there, and leave zeros where nothing is written. */
bool edit_patch(struct repair_pass *pass, const struct backup *backup, const char *name,
                uint64_t offset, const void *bytes, uint32_t size, struct error *err);
bool edit_extend(struct repair_pass *pass, const struct backup *backup, const char *name,
                 uint64_t size, struct error *err);

/* Sets aside a copy's file, and its .meta. */
bool edit_drop_copy(struct repair_pass *pass, const struct backup *backup,
                    const struct space_copy *copy, struct error *err);

/* Whether this repair has edited the file, or an earlier one has, if it is an incremental's. */
bool edit_was_made(const struct repair_pass *pass, const struct backup *backup, const char *name);

/* A copy's path without ".delta" or ".meta", as in "db/t.ibd" or "db/t.new". */
struct file_name copy_stem(const struct space_copy *copy, const char *suffix);

/* Whether a file or a marker of the backup goes by the table name of `name`, "db/t.ibd". `but` is a
 * file that does not count, or NULL. */
bool backup_uses_name(const struct backup *backup, const char *name, const struct store_entry *but);
