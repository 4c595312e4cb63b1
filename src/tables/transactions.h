/* What the rollback segments tell: the open transactions, and the position of the last commit. */
#pragma once

#include "innodb/undo/undo_log.h"
#include "view/reader.h"

struct transaction {
    uint64_t id;
    bool prepared; /* by XA; otherwise it is active */
};

struct transactions {
    VEC(struct transaction) open;    /* by id */
    VEC(struct undo_change) changes; /* that they made: each kind once for a table, sorted */
    struct commit_position commit;
    struct place fault; /* where reading failed */
};

/* Needs a replayed view. Fails with CODE_UNDO_DAMAGED, CODE_FILE_MISSING for
 * an undo tablespace, or CODE_KEY_MISSING. It must be freed in any case. */
bool transactions_read(struct transactions *out, struct view_reader *reader, struct error *err);
void transactions_free(struct transactions *transactions);

bool transaction_is_open(const struct transactions *transactions, uint64_t id);
/* Open and not prepared, so that a server rolls it back. */
bool transaction_is_active(const struct transactions *transactions, uint64_t id);

bool transactions_have_change(const struct transactions *transactions, struct undo_change change);
