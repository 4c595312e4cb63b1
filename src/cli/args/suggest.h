/* Finds the word that a mistyped one was meant to be. */
#pragma once

#include <stddef.h>

/* Set `typed`, offer each candidate, and read `best`, which is NULL if none is near. */
struct suggestion {
    const char *typed;
    const char *best;
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
