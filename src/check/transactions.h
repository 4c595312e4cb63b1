/* What the rollback segments tell: the open transactions, and the position of the last commit. */
#pragma once

#include "chain/reader.h"
#include "check/survey.h"

struct transaction {
    uint64_t id;
    bool prepared; /* by XA; otherwise it is active */
};

struct transactions {
    VEC(struct transaction) open; /* by id */
    struct commit_position commit;
    struct place fault; /* where reading failed */
};

/* Needs a replayed view with `has_sys_tables`. Fails with CODE_UNDO_DAMAGED, CODE_FILE_MISSING for
 * an undo tablespace, or CODE_KEY_MISSING. It must be freed in any case. */
bool transactions_read(struct transactions *out, struct view_reader *reader, struct error *err);
void transactions_free(struct transactions *transactions);

bool transaction_is_open(const struct transactions *transactions, uint64_t id);
