/* Reads the rows as their pages pass: each record, the order of the keys, the long values, and each
 * secondary index against its table. That finds a stale page whose checksum and links are good.
 *
 * The pass may come from a stream, and a writer may be changing the files behind it. So while it
 * runs, a page is judged by its own bytes alone, and what needs other pages waits for its end. */
#pragma once

#include "check/checking.h"

/* `*out` stays NULL if the rows cannot be checked, and must be freed in any case. */
bool row_check_begin(struct row_check **out, struct checking *checking, struct error *err);
void row_check_free(struct row_check *check);

/* Each batch must pass once, before a sink changes it. */
bool row_check_batch(struct row_check *check, unsigned worker, struct view_reader *reader,
                     const struct batch *batch, struct error *err);

/* After the pass and the check of the trees, whose faults it does not repeat. */
bool row_check_conclude(struct row_check *check, struct error *err);
