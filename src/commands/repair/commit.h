/* Makes a draft real, by one run of the journal, and leaves the plan that takes it back. */
#pragma once

#include "commands/repair/draft.h"
#include "prepare/journal/journal.h"

/* What a dry run shows. */
bool commit_describe(struct draft *draft, struct plan *plan, struct error *err);

/* Stages the new files and begins the run. journal_finish() does the rest. */
bool commit_begin(struct draft *draft, struct journal *journal, struct error *err);
