/* MySQL 8's AUTO_INCREMENT counters. The newest are only in the log, and the others are rows of a
 * table in mysql.ibd. */
#pragma once

#include "view/reader.h"

typedef VEC(struct log_note) counter_list;

/* Those of the last backup's log, or of the start log that its prepare left. Sorted by table. */
bool counters_of_log(const struct view *view, counter_list *out, struct error *err);

/* The leaf in which a table's row belongs. `*leaf` is NULL if the way to it is not sound, which is
 * for the check to report. */
bool counters_find_leaf(struct view_reader *reader, uint64_t table, const struct page **leaf,
                        struct error *err);

/* Raises `counter->value` to the highest that is known for its table, in its version or later. */
bool counter_raise(struct log_note *counter, const counter_list *logged, struct view_reader *reader,
                   struct error *err);
