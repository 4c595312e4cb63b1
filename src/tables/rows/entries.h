/* The entries that a table's committed rows have in its secondary indexes, in their stored order.
 * That order is the collation's, so whoever copies them needs to know none. */
#pragma once

#include "tables/rows/scan.h"

struct committed_entries;

/* Reads the clustered index once, to learn what each other index must hold. Fails as a scan does.
 * `*out` must be freed in any case. */
bool committed_entries_new(struct committed_entries **out, const struct stored_table *table,
                           struct view_reader *reader, struct error *err);
void committed_entries_free(struct committed_entries *entries);

/* `fields` are those of the index, `field_count` of them. None is long. */
typedef bool entry_visit(void *context, const struct stored_value *fields, struct error *err);

/* `index` is one of the table's, but not the first. Only at the end is it known that the entries
 * were exactly those of the committed rows, so after a failure none may be used. Fails with
 * CODE_INDEX_MISMATCH if they were not, and with CODE_UNSUPPORTED if they cannot be had:
 * - of a FULLTEXT or SPATIAL index, or one that is marked as corrupt;
 * - while the change buffer holds entries for it;
 * - if an unfinished transaction changed an entry in place, as for a letter's case, or changed the
 *   table and the index is on a virtual column. */
bool committed_entries_scan(const struct committed_entries *entries,
                            const struct stored_index *index, struct view_reader *reader,
                            entry_visit *visit, void *context, struct error *err);
