/* The header of a backup's redo log, and the log that a prepared backup is left with. */
#pragma once

#include "crypto/key_source.h"
#include "redo/records.h"
#include "support/source.h"

enum { LOG_KEY_ID = 1 }; /* the key with which MariaDB encrypts every log */

/* How one generation of the log is read, and what it can be relied on for. */
struct log_format {
    const struct container *(*container)(void);
    const struct record_format *(*records)(void);
    uint32_t first_reserved_space; /* from here on, space ids are not those of tablespaces */
    uint32_t dictionary_space;     /* the one id among those that is; 0 if none is */
    bool starts_inside_mtr;        /* its checkpoint can be at any byte of a record */
    bool runs_past_last_lsn;       /* what follows last_lsn is no part of the backup */
    bool has_flags;                /* its header says whether the server was logging */
    bool uses_keyring;             /* each block says whether it is encrypted, as MySQL does it */
    bool in_blocks;                /* of 512 bytes; else a plain stream of mtrs */
    bool ends_mtrs_with_zero;
    bool may_lack_checksums;    /* innodb_log_checksums=OFF, or a header that XtraBackup rewrote */
    bool has_checkpoint_record; /* which confirms the header's checkpoint */
    bool has_unlogged_changes;  /* its server changes some pages without a record */
    bool truncates_in_place;    /* TRUNCATE can give a table a new id, but keep its tablespace */
    bool carries_start_lsn;     /* once prepared; else a server takes it from page 0 of ibdata1 */
};

enum log_state {
    LOG_SPENT,   /* emptied or marked by a prepare; nothing else is known */
    LOG_FOREIGN, /* known, but not replayed: MySQL 8's encrypted, or older than MySQL 5.7 */
    LOG_READABLE
};

struct log_header {
    enum log_state state;
    struct log_format format; /* zeroed unless it is readable */
    uint32_t code;            /* the first four bytes */
    const char *description;  /* as in "MariaDB 10.8 or later, encrypted" */
    char creator[33];
    bool from_backup; /* the creator is a backup program, not a server */
    uint64_t checkpoint_lsn;
    uint64_t first_lsn;   /* in a stream: the LSN at the start of the data */
    uint64_t size_lsn;    /* the LSN that the file's length would reach */
    bool only_checkpoint; /* in a stream, as log_make_prepared() writes it; it ends at `size_lsn` */
    bool encrypted;       /* with LOG_KEY_ID, or else with the key in `key_info` */
    uint32_t key_version;
    uint8_t key_seed[KEY_SEED_SIZE];
    uint8_t nonce[4];
    uint8_t key_info[KEY_INFO_SIZE];
};

/* Whether it is encrypted, and `keys` lack its key. */
bool log_is_locked(const struct log_header *header, const struct key_source *keys);

/* Fails with CODE_REDO_CUT, CODE_REDO_DAMAGED, or CODE_REDO_FORMAT for an unknown code. */
bool log_read_header(const struct source *source, struct log_header *out, struct error *err);

static inline bool log_same_kind(const struct log_header *a, const struct log_header *b)
{
    return a->state == b->state && a->format.container == b->format.container &&
           a->format.records == b->format.records;
}

/* Whether it is as a prepare leaves it. The backup of an idle server can have such a log too. */
static inline bool log_is_emptied(const struct log_header *header)
{
    return header->state == LOG_SPENT || header->only_checkpoint;
}

enum { LOG_PREPARED_SIZE = 12304 };

/* The log on which MariaDB 10.8 and later start, at `end_lsn`. */
void log_make_prepared(uint8_t out[LOG_PREPARED_SIZE], const char *creator, uint64_t end_lsn);
