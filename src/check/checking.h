/* What the checks of one view share. For this folder only.
 *
 * A check reports what is wrong with the backups and goes on. It fails only if the surroundings do.
 */
#pragma once

#include "check/check.h"

struct checking {
    struct view *view;
    struct report *report;
    const struct check_options *options;
    struct survey *survey;
    bool full;
    struct view_reader reader; /* for the main thread */
    VEC(uint32_t) suspects;    /* sorted ids of the spaces that even a quick check reads whole */
};

/* The one pass over the pages, which also feeds the sink. */
bool check_pages(struct checking *checking, struct error *err);
