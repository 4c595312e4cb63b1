/* InnoDB's own list of tables and indexes: SYS_TABLES and SYS_INDEXES, or MySQL 8's
 * data dictionary.
 *
 * A prepare rolls nothing back, so a row counts for sure only if it is settled. */
#pragma once

#include "tables/transactions.h"

struct dictionary_table {
    const char *name; /* "db/t", in the encoding of file names; untrusted */
    uint64_t id;
    uint32_t space;
    uint32_t flags;   /* of the table, from SYS_TABLES */
    uint32_t columns; /* how many it has there, with the virtual ones */
    bool deleted;     /* delete-marked */
    bool uncommitted; /* by a transaction that is still open */
    bool rolled_back; /* that transaction inserted the row, and a server will undo it */
    bool discarded;   /* it has no tablespace, on purpose */
    bool remote;      /* DATA DIRECTORY */

    /* MySQL 8 lists its system, general and undo tablespaces too. NULL for a table's own. */
    const char *shared_name;
    const char *shared_file;
};

enum index_type {
    INDEX_CLUSTERED = 1,
    INDEX_UNIQUE = 2,
    INDEX_CORRUPT = 16,
    INDEX_FULLTEXT = 32,
    INDEX_SPATIAL = 64,
    INDEX_MULTI_VALUE = 512, /* MySQL 8: a row has an entry for each item of an array */
};

struct dictionary_index {
    const char *name;
    uint64_t id;
    uint64_t table;    /* the id of its `struct dictionary_table` */
    uint64_t table_id; /* that which undo records have; the same but in MySQL 8 */
    uint32_t space;
    uint32_t root;  /* PAGE_NONE if it has no tree */
    uint32_t type;  /* bits of `enum index_type` */
    bool settled;   /* committed, not delete-marked, and not being built or dropped */
    bool abandoned; /* its creation had not ended, and a server will drop it */
};

/* A zeroed one is empty. Rows whose deletion is committed are left out. */
struct dictionary {
    VEC(struct dictionary_table) tables;  /* by name */
    VEC(struct dictionary_index) indexes; /* by space, then id */
    VEC(uint32_t) moving_spaces; /* sorted; a starting server may rename or delete their files */
    struct arena names;
};

/* Whether the view has a dictionary that can be read at all. */
bool view_has_dictionary(const struct view *view);

/* Reads the state at the end of `reader->last_backup`. Without `transactions`, every row is
 * taken for committed. It fails with CODE_DICTIONARY_DAMAGED or CODE_KEY_MISSING; for MySQL 8 also
 * with CODE_FILE_MISSING, and with CODE_UNSUPPORTED if its tables have unknown columns. */
bool dictionary_read(struct dictionary *dictionary, struct view_reader *reader,
                     const struct transactions *transactions, struct error *err);
void dictionary_free(struct dictionary *dictionary);

/* Fills `out` from the dictionary at the end of an earlier backup, as far as that can be read, and
 * only once. */
bool dictionary_list_work_spaces(const struct view *view, size_t backup, struct work_spaces *out,
                                 struct error *err);

/* The table "db/t" whose name is the first `length` bytes of `path`, or NULL. */
const struct dictionary_table *dictionary_find_table(const struct dictionary *dictionary,
                                                     const char *path, size_t length);

bool dictionary_space_is_moving(const struct dictionary *dictionary, uint32_t space);

/* The indexes that are in a space. */
const struct dictionary_index *dictionary_space_indexes(const struct dictionary *dictionary,
                                                        uint32_t space, size_t *count);

/* The upgrade from MySQL 5.7 gives two indexes in mysql.ibd one id. Nothing tells whose a page is.
 * `first` and `count` are from dictionary_space_indexes(). */
static inline bool index_shares_its_id(const struct dictionary_index *index,
                                       const struct dictionary_index *first, size_t count)
{
    return index->space == SPACE_DICTIONARY_8 &&
           ((index > first && index[-1].id == index->id) ||
            (index + 1 < first + count && index[1].id == index->id));
}
