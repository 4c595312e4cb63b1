/* Moments and spans of time, as --until and --max-age take them. */
#pragma once

#include <stdint.h>

#include "support/error.h"

struct time_text {
    char text[sizeof "YYYY-MM-DD HH:MM:SS"];
};

/* "2026-12-24", which means that day's end, or that and "02:00" or "02:00:30". The result can be
 * compared as text with the times in backups. False if it is no such time. */
bool when_parse(const char *text, struct time_text *out);

/* "90m", "26h", "8d" or "1d12h". */
bool age_parse(const char *text, uint64_t *seconds, struct error *err);
