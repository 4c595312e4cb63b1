/* Carries out the steps of a plan. */
#pragma once

#include "prepare/journal/journal.h"

/* Whether every step could be taken: no link on a path, one file system, and the rights. */
bool execute_check(const struct journal *journal, const struct plan *plan, struct error *err);

/* Takes the steps of one phase, whatever part of them was taken before. Does not sync. */
bool execute_phase(struct journal *journal, const struct step *steps, size_t count,
                   const struct store *const *stores, struct error *err);

/* A file with a second name is part of another snapshot too, which must stay as it is. This puts a
 * copy in its place, which may be written to. */
bool execute_unshare(const struct journal *journal, const char *name, struct error *err);

/* What a step writes. */
uint64_t step_bytes(const struct step *step);
