/* Ties a plan to the files that it was made for.
 *
 * A journal lists each file of the folder with a fingerprint. Following the plan's steps tells
 * where each must be after any number of phases, and which of its bytes are still the same. */
#pragma once

#include "prepare/journal/journal.h"

/* Lists the folder's files in the journal's plan. A staged file that is listed already must be as
 * its writer described it. */
bool evidence_take(struct journal *journal, struct error *err);

/* Fails with CODE_BASE_CHANGED unless the folder is one that the run can have left, in the phase
 * that the journal is at. A journal of version 1 lists no files: its plan still tells which names
 * must be there or gone, and what its patches wrote. */
bool evidence_check(const struct journal *journal, struct error *err);

/* Sets `*fresh` if every file is again as the run first found it, because the backup was copied
 * over the folder. What the run has added beside them may still be there. */
bool evidence_is_fresh(const struct journal *journal, bool *fresh, struct error *err);
