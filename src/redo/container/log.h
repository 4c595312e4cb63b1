/* The header of a backup's redo log, and the log that a prepared backup is left with. */
#pragma once

#include "crypto/keyring.h"
#include "redo/records.h"
#include "support/source.h"

enum log_family {
    LOG_LEGACY, /* logical records in blocks: MySQL 5.7, MariaDB 10.2 to 10.4 */
    LOG_BLOCKS, /* physical records in blocks: MariaDB 10.5 to 10.7 */
    LOG_STREAM, /* MariaDB 10.8 and later */
    LOG_SPENT,  /* emptied or marked by a prepare; nothing else is known */
    LOG_FOREIGN /* known, but not replayed: MySQL 8, or older than MySQL 5.7 */
};

struct log_header {
    enum log_family family;
    uint32_t code;           /* the first four bytes */
    const char *description; /* as in "MariaDB 10.8 or later, encrypted" */
    char creator[33];
    bool from_backup; /* the creator is a backup program, not a server */
    uint64_t checkpoint_lsn;
    uint64_t first_lsn;   /* LOG_STREAM: the LSN at the start of the data */
    uint64_t size_lsn;    /* the LSN that the file's length would reach */
    bool only_checkpoint; /* LOG_STREAM, as log_make_prepared() writes it; it ends at `size_lsn` */
    bool encrypted;       /* with key id 1 */
    uint32_t key_version;
    uint8_t key_seed[KEY_SEED_SIZE];
    uint8_t nonce[4];
};

/* Fails with CODE_REDO_CUT, CODE_REDO_DAMAGED, or CODE_REDO_FORMAT for an unknown code. */
bool log_read_header(const struct source *source, struct log_header *out, struct error *err);

/* For the first three families. */
const struct record_format *log_records(enum log_family family);

enum { LOG_PREPARED_SIZE = 12304 };

/* The log on which MariaDB 10.8 and later start, at `end_lsn`. */
void log_make_prepared(uint8_t out[LOG_PREPARED_SIZE], const char *creator, uint64_t end_lsn);
