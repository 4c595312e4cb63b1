/* --export: makes each table of a prepared base fit for IMPORT TABLESPACE into its own definition.
 *
 * Most files are fit as they are, and only get a .cfg. But IMPORT reads no undo log and no change
 * buffer, so some are replaced by fresh ones. No server may start on the base then. It is fenced,
 * and keeps the originals, which is what all our commands go on to see. */
#pragma once

#include "prepare/journal/journal.h"
#include "prepare/run.h"

/* After a successful apply in place. Reports why it fails, and counts the tables with a .cfg. */
bool export_base(const struct run *applied, size_t *exported);

/* Before anything else changes a base: makes it what it was before its export, if it had one. If
 * the journal is read-only, fails if that would matter. */
bool export_take_back(const struct journal *journal, struct report *report, struct error *err);

/* The same for an apply, but the export stays if a quick check already refuses the incrementals,
 * and in a dry run. Reports why it fails. */
bool export_make_way(const struct run *run, const struct journal *journal);
