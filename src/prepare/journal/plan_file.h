/* A plan as a file: versioned, checksummed, and with every path checked when it is read. */
#pragma once

#include "prepare/journal/plan.h"

/* Creates the file, and does not sync. `note` is a text that is kept with the steps. */
bool plan_file_write(const struct fs *fs, const char *path, const struct plan *plan,
                     const char *note, const struct owner *owner, struct error *err);

/* Reads the plan at the start of `bytes`, and tells its length. `*note` lives in the plan, which
 * must be freed in any case. Fails with CODE_JOURNAL_DAMAGED. */
bool plan_file_parse(const uint8_t *bytes, size_t size, struct plan *plan, const char **note,
                     size_t *length, struct error *err);
