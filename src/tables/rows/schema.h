/* One table, or one partition, as InnoDB knows it: how its records are cut into fields. What the
 * bytes of a field mean is for the server's definition to say. Join the two by column name. */
#pragma once

#include <jansson.h>

#include "innodb/record/fields.h"
#include "tables/dictionary.h"

/* InnoDB's MTYPE. */
enum main_type {
    MTYPE_VARCHAR = 1, /* these two are in latin1_swedish_ci */
    MTYPE_CHAR = 2,
    MTYPE_FIXBINARY = 3,
    MTYPE_BINARY = 4,
    MTYPE_BLOB = 5,
    MTYPE_INT = 6,
    MTYPE_SYS = 8,
    MTYPE_FLOAT = 9,
    MTYPE_DOUBLE = 10,
    MTYPE_DECIMAL = 11,
    MTYPE_VARMYSQL = 12,
    MTYPE_MYSQL = 13,
    MTYPE_GEOMETRY = 14,
};

/* InnoDB's PRTYPE. */
enum precise_type {
    PRTYPE_SERVER_TYPE = 0xFF,
    PRTYPE_NOT_NULL = 0x100,
    PRTYPE_UNSIGNED = 0x200,
    PRTYPE_BINARY = 0x400,
    PRTYPE_VIRTUAL = 0x2000,
    PRTYPE_COLLATION_SHIFT = 16,
    PRTYPE_COLLATION_MASK = 0x7FFF,
};

enum table_flags { TABLE_COMPACT = 1, TABLE_ZIP_SIZE = 0x1E, TABLE_ATOMIC_BLOBS = 0x20 };

enum stored_kind {
    STORED_COLUMN,
    STORED_VIRTUAL,
    STORED_DROPPED, /* by an instant ALTER; older records still have it */
    STORED_SYSTEM,  /* DB_ROW_ID, DB_TRX_ID and DB_ROLL_PTR, with the numbers 0, 1 and 2 */
};

struct stored_column {
    const char *name; /* UTF-8, untrusted */
    enum stored_kind kind;
    uint32_t number; /* among the columns of its kind */
    uint32_t mtype;
    uint32_t prtype; /* of MySQL 8, only the parts that `enum precise_type` names */
    uint32_t length;
    uint8_t shortest; /* bytes of a character; 0 unless it is a string */
    uint8_t longest;
};

struct value_patch;

/* A value as InnoDB stores it. Of a long one, the first `size` bytes are here, perhaps none, and
 * stored_value_read() gives all of it. */
struct stored_value {
    const uint8_t *bytes; /* never NULL */
    uint32_t size;
    bool null;
    const uint8_t *pointer;            /* to the rest of a long value, or NULL */
    const struct value_patch *patches; /* what an unfinished JSON update overwrote in it */
};

struct index_field {
    const struct stored_column *column;
    uint32_t prefix;     /* in bytes; 0 for the whole column */
    uint32_t fixed_size; /* 0 if it varies */
    bool descending;
    uint8_t added; /* MySQL 8: as in `struct field_life` */
    uint8_t dropped;
    struct stored_value absent; /* its value in a record from before its instant ADD COLUMN */
};

struct stored_index {
    const char *name;
    uint64_t id;
    uint32_t root; /* PAGE_NONE for FULLTEXT */
    uint32_t type; /* bits of `enum index_type` */

    struct index_field *fields; /* of a leaf record, in its order */
    uint32_t field_count;
    uint32_t declared_count; /* the first ones, which the key's definition names */
    uint32_t key_count;      /* those that order the records */
    struct rec_layout layout;
};

enum foreign_action {
    FOREIGN_DELETE_CASCADE = 1,
    FOREIGN_DELETE_SET_NULL = 2,
    FOREIGN_UPDATE_CASCADE = 4,
    FOREIGN_UPDATE_SET_NULL = 8,
    FOREIGN_DELETE_NO_ACTION = 16,
    FOREIGN_UPDATE_NO_ACTION = 32,
};

struct stored_foreign_key {
    const char *id;     /* "db/constraint" */
    const char *parent; /* "db/t", in the encoding of file names */
    uint32_t actions;   /* bits of `enum foreign_action` */
    uint32_t column_count;
    const char **columns;
    const char **parent_columns;
};

struct row_source;

/* It is read-only once it is open, so threads may share it. */
struct stored_table {
    const struct row_source *source;
    const char *name; /* as it is listed */
    uint64_t id;
    const struct space *space;
    uint32_t flags; /* as a .cfg has them; of MySQL 8, only those of `enum table_flags` */

    struct stored_column *columns; /* of the kind STORED_COLUMN, by number; FTS_DOC_ID is one */
    uint32_t column_count;
    struct stored_index *indexes; /* the clustered one first; none that is half built */
    uint32_t index_count;

    /* By id. MySQL 8 has them in `description` instead, and its counter too. */
    struct stored_foreign_key *foreign_keys;
    uint32_t foreign_key_count;
    uint64_t auto_increment; /* the highest value used; 0 if none is recorded */
    json_t *description;     /* MySQL 8's "dd_object", of the whole table; else NULL */

    bool instant;  /* records differ in their fields, or have them in another order */
    bool touched;  /* by an unfinished transaction */
    bool buffered; /* the change buffer has entries for its tablespace, or cannot be read */
    bool emptied;  /* all that its pages hold is an unfinished load into an empty table */
    struct arena arena;
};

static inline unsigned stored_collation(const struct stored_column *column)
{
    return column->prtype >> PRTYPE_COLLATION_SHIFT & PRTYPE_COLLATION_MASK;
}
