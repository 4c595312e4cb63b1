/* Going on without the tables that are lost. */
#pragma once

#include "prepare/result.h"
#include "prepare/run.h"

/* With --salvage, and if leaving tables out removes every error, turns the errors into warnings.
 * Fills `run->lost` and `run->lossy`, and reports each table that the result lacks. */
bool salvage_tables(struct run *run, struct error *err);

bool salvage_leaves_out(const struct run *run, const struct space *space);

/* Takes the rows and indexes of lost tables that are not InnoDB's out of a sorted result. */
void salvage_prune(struct result *result, const struct report *report);
