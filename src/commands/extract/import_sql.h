/* The statements that bring fresh tablespaces into a server.
 *
 * A tablespace has only the clustered index, so it is imported into a bare table, which then gets
 * the rest of its definition. That table has a name of ours until it is complete. So neither a
 * client that goes on after an error nor a file that is copied in can harm a table of the user's.
 */
#pragma once

#include "support/text.h"
#include "tables/table.h"

/* It needs no quotes, and is its own file name. */
struct staging_name {
    char text[64];
};

/* `number` must differ for each one of an output. */
struct staging_name staging_name(const struct table *table, uint64_t number);

/* Whether CREATE TABLE gives columns that are stored as this table's are, and IMPORT takes it. */
bool import_is_possible(const struct table *table);

/* The parts have the numbers from `first` on, and a partitioned table has the next one itself. */
bool import_put_statements(struct text *before, struct text *after, const struct table *table,
                           uint64_t first, struct error *err);
