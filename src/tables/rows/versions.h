/* Takes a clustered record back, through undo, to the version that was last committed. */
#pragma once

#include "tables/rows/leaf.h"

/* One thread's room for the old values of one row. A zeroed one is ready. */
struct row_version {
    struct stored_value *fields; /* the record's, which each step back changes */
    bool exists;                 /* it is neither delete-marked nor yet to be inserted */
    bool unfinished;             /* it is the work of an open transaction */

    uint64_t transaction;
    uint64_t roll_pointer;
    uint64_t serial; /* of the last undo record, in that transaction */
    unsigned transactions_met;
    VEC(struct old_value) old; /* by field */
};

void row_version_free(struct row_version *version);

/* Starts at the current record of a clustered leaf. */
void row_version_begin(struct row_version *version, const struct stored_table *table,
                       struct page_records *records);

/* One step, while it is `unfinished`. Fails with CODE_UNDO_DAMAGED or CODE_KEY_MISSING. */
bool row_version_back(struct row_version *version, const struct stored_table *table,
                      struct view_reader *reader, struct error *err);
