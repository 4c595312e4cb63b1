/* What a journal keeps of a run's summary, for the run that finishes it. */
#pragma once

#include "prepare/prepare.h"

/* NULL if memory ran out. The caller frees it. */
char *note_make(const struct check_summary *checked, const struct report *report);

/* Fills in the summary, and adds the warnings. Fails unless it is the note of an apply. */
bool note_read(const char *note, struct check_summary *checked, struct report *report,
               struct error *err);
