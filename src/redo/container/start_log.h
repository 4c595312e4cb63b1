/* The log on which MySQL 8 starts a prepared backup. It changes no page, and has two jobs.
 *
 * - AUTO_INCREMENT counters and the marks of corrupt indexes are logged by table, and reach
 *   mysql.ibd only at a checkpoint. This log hands them to the server, even those that
 *   prepare/counters.h cannot write into a page.
 * - A server that finds no log assumes a clean shutdown, and then mishandles unfinished DDL. */
#pragma once

#include "redo/container/log.h"

/* From 8.0.30 the log is this one file. Before, it is ib_logfile0 and a second file of zeros. */
#define START_LOG_FOLDER "#innodb_redo"
#define START_LOG_FILE START_LOG_FOLDER "/#ib_redo0"
#define START_LOG_SECOND_FILE "ib_logfile1"

struct start_log {
    const struct log_header *source; /* the backup's log, whose format it takes */
    uint64_t end_lsn;
    const struct log_note *counters;
    size_t counter_count;
    const struct log_note *corrupt_indexes;
    size_t corrupt_index_count;
};

/* The caller frees the bytes. NULL if memory ran out. */
uint8_t *start_log_make(const struct start_log *log, size_t *size);

bool start_log_is_one_file(const uint8_t *bytes);

/* Whether start_log_make() made the file, going by its header. */
bool start_log_is_ours(const struct source *source);

/* While a start log is held back, its last bytes say at exactly which LSN its backup ends. An LSN
 * of 0 takes that label off again. */
void start_log_label(uint8_t *bytes, size_t size, uint64_t end_lsn);
bool start_log_has_label(const struct source *source, uint64_t end_lsn);

/* `*is_unused` is false if a server has written to the log. Fails with CODE_REDO_DAMAGED. */
bool start_log_check(const struct source *source, uint64_t end_lsn, bool *is_unused,
                     struct error *err);

/* Appends the parts of all its mtrs to `out`, and overwrites `bytes` on the way. */
bool start_log_split(uint8_t *bytes, size_t size, struct mtr_parts *out, struct error *err);

/* Writes a counter as both a record and a row have it, and returns its end. */
enum { COUNTER_ITEM_SIZE_MAX = 12 };
uint8_t *put_counter_item(uint8_t *at, uint64_t counter);
