/* What the rollback segments tell: the open transactions, and the position of the last commit. */
#pragma once

#include "innodb/undo/undo_log.h"
#include "innodb/undo/undo_page.h"
#include "view/reader.h"

enum { XID_TEXT_SIZE = 280 };

struct transaction {
    uint64_t id;
    bool prepared;           /* by XA; otherwise it is active */
    char xid[XID_TEXT_SIZE]; /* of a prepared one, as XA COMMIT takes it: X'6162',X'',1 */
};

/* That an open transaction changed a table. */
struct table_change {
    uint64_t table;
    uint64_t transaction;
    bool empties; /* as in `struct undo_change`, but of prepared transactions too */
};

struct undo_log_start {
    const struct space *space;
    uint32_t page;
};

struct transactions {
    VEC(struct transaction) open;     /* by id */
    VEC(struct undo_change) changes;  /* that they made: each kind once for a table, sorted */
    VEC(struct table_change) touches; /* sorted by table, then transaction */
    uint32_t segment_spaces[TRX_SYS_SEGMENTS]; /* the space id for each number in a roll pointer */
    VEC(struct undo_log_start) logs;           /* of the open transactions */
    uint64_t record_count;                     /* in those */
    struct commit_position commit;
    struct place fault; /* where reading failed */
};

/* Needs a replayed view. Fails with CODE_UNDO_DAMAGED, CODE_FILE_MISSING for
 * an undo tablespace, or CODE_KEY_MISSING. It must be freed in any case. */
bool transactions_read(struct transactions *out, struct view_reader *reader, struct error *err);
void transactions_free(struct transactions *transactions);

/* Reads the undo records of the open transactions again. */
bool transactions_each_record(const struct transactions *transactions, struct view_reader *reader,
                              undo_record_visit *visit, void *context, struct error *err);

/* NULL unless it is open. */
const struct transaction *transaction_find(const struct transactions *transactions, uint64_t id);
bool transaction_is_open(const struct transactions *transactions, uint64_t id);
/* Open and not prepared, so that a server rolls it back. */
bool transaction_is_active(const struct transactions *transactions, uint64_t id);
/* Prepared by a client, which must also end it. A server prepares each of its own commits too, and
 * settles those by itself when it starts. */
bool transaction_is_xa(const struct transaction *transaction);

bool transactions_have_change(const struct transactions *transactions, struct undo_change change);

/* Those of one table. */
const struct table_change *transactions_touches(const struct transactions *transactions,
                                                uint64_t table, size_t *count);
