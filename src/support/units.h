/* Numbers as people read them. */
#pragma once

#include <stdint.h>

struct phrase {
    char text[64];
};

struct phrase phrase_count(uint64_t count);                     /* 133,441 */
struct phrase phrase_counted(uint64_t count, const char *noun); /* 1 page, 2 pages */
struct phrase phrase_bytes(uint64_t bytes);                     /* 1.5 GiB */
struct phrase phrase_duration(double seconds);                  /* 0.25 s, 3 min 20 s */

/* Seconds on a clock that only goes forward. */
double steady_seconds(void);
