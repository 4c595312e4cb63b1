/* What CHECKSUM TABLE gives for a table's committed rows: the sum of a CRC-32 of each row, in the
 * server's form. It is an aid for comparing, and no proof. */
#pragma once

#include "meta/producer/producer.h"
#include "tables/definition/value.h"
#include "tables/rows/scan.h"

/* NULL, or why only a server can work it out. */
const char *checksum_why_not(const struct definition *table, const struct producer *producer);

/* One for each thread. Set the first members, zero the rest, and free `scratch` at the end. */
struct row_summer {
    const struct definition *table;
    const struct producer *producer;
    const uint32_t *stored_columns; /* for each column of the table, its place in a stored row */
    struct view_reader *reader;
    const struct space *space;

    uint32_t sum;
    struct text scratch;
};

/* Fails as value_print() does. */
bool checksum_add_row(struct row_summer *summer, const struct stored_row *row, struct error *err);
