/* The fields of rollback segment headers and undo logs. Each page is plain, and has `size` bytes.
 */
#pragma once

#include <stdint.h>

#include "innodb/undo/undo_record.h"
#include "support/error.h"

enum { BINLOG_NAME_MAX = 512 };

/* What InnoDB itself recorded at its last commit. */
struct commit_position {
    bool known;                        /* the rollback segments could be read */
    char binlog_file[BINLOG_NAME_MAX]; /* as stored, like "./bl.000001"; "" if there is none */
    uint64_t binlog_position;
    char galera[64];        /* "UUID:SEQNO"; "" if there is none */
    char galera_domain[12]; /* wsrep_gtid_domain_id; "" if the server did not record it */
};

/* The newest commit that the pages so far have recorded. A zeroed one has none. */
struct commit_search {
    struct commit_position position;
    int64_t galera_number;
};

void commit_search_segment(struct commit_search *search, const uint8_t *header, uint32_t size);

/* The older place for the same, which counts only if no segment has anything. */
void commit_search_trx_sys(struct commit_search *search, const uint8_t *page, uint32_t size);

enum undo_state { UNDO_FINISHED, UNDO_ACTIVE, UNDO_PREPARED, UNDO_INVALID };

/* Judges the first page of an undo log. `transaction` is set if that is still open. */
enum undo_state undo_log_state(const uint8_t *page, uint32_t size, uint64_t *transaction);

/* What undoing one record does to a table. */
struct undo_change {
    uint64_t table;
    bool empties; /* it stands for a whole load into an empty table, and not for one row */
};

typedef bool undo_record_visit(void *context, struct undo_record *record, struct error *err);

/* The records on one page of an open undo log, which follows page `previous` or else is the first
 * (PAGE_NONE). Gives the next page in `next`. Fails with CODE_UNDO_DAMAGED. */
bool undo_page_records(const uint8_t *page, uint32_t size, uint32_t previous, uint32_t *next,
                       undo_record_visit *visit, void *context, struct error *err);
