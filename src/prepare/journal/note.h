/* What a journal keeps of a run's summary, for the run that finishes it. */
#pragma once

#include "prepare/prepare.h"

/* NULL if memory ran out. The caller frees it. */
char *note_make(const struct survey *survey, const struct report *report);

/* Fills in the survey, and adds the warnings. Fails unless it is the note of an apply. */
bool note_read(const char *note, struct survey *survey, struct report *report, struct error *err);
