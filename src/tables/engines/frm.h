/* A table's definition. It has no checksum, but its parts state their lengths and counts. */
#pragma once

#include "tables/engines/table_file.h"

/* How a .frm names the engines that have files of their own. */
enum frm_engine {
    FRM_MYISAM = 9,
    FRM_MERGE = 10,
    FRM_ARCHIVE = 16,
    FRM_CSV = 17,
    FRM_ARIA = 42, /* MySQL gives this number to whichever plugin comes first */
};

/* Takes a view's .frm too, whose engine is 0. */
bool frm_check(struct table_file *file, uint8_t *engine, struct error *err);

/* Whether it defines an Aria table whose options rule transactions out. False if unreadable. */
bool frm_is_aria_without_log(struct table_file *file);

/* The list of a table's partitions. */
bool par_check(struct table_file *file, struct error *err);
