/* One table as the server knows it: what its columns mean, and all that CREATE TABLE says. It is
 * read from a .frm, or from MySQL 8's SDI. InnoDB's side of the table is in rows/schema.h.
 *
 * It is plain data: a caller may copy the struct and its arrays, edit them and print the copy.
 * Names are UTF-8 and untrusted. Members marked "SQL" are ready to print: they were
 * built here, or tested not to reach beyond their place in a statement. Text is NULL if absent. */
#pragma once

#include <jansson.h>

#include "tables/definition/charset.h"

/* The server's own numbers, but for the last three, which MariaDB knows by name. */
enum column_type {
    COLUMN_TINYINT = 1,
    COLUMN_SMALLINT = 2,
    COLUMN_INT = 3,
    COLUMN_FLOAT = 4,
    COLUMN_DOUBLE = 5,
    COLUMN_OLD_TIMESTAMP = 7, /* "old" is from before MySQL 5.6 and MariaDB 10.1 */
    COLUMN_BIGINT = 8,
    COLUMN_MEDIUMINT = 9,
    COLUMN_OLD_TIME = 11,
    COLUMN_OLD_DATETIME = 12,
    COLUMN_YEAR = 13,
    COLUMN_DATE = 14,
    COLUMN_VARCHAR = 15,
    COLUMN_BIT = 16,
    COLUMN_TIMESTAMP = 17,
    COLUMN_DATETIME = 18,
    COLUMN_TIME = 19,
    COLUMN_VECTOR = 242,
    COLUMN_JSON = 245, /* MySQL's binary form. MariaDB's JSON is a LONGTEXT */
    COLUMN_DECIMAL = 246,
    COLUMN_ENUM = 247,
    COLUMN_SET = 248,
    COLUMN_TINYBLOB = 249, /* these four are TEXT unless the character set is binary */
    COLUMN_MEDIUMBLOB = 250,
    COLUMN_LONGBLOB = 251,
    COLUMN_BLOB = 252,
    COLUMN_CHAR = 254,
    COLUMN_GEOMETRY = 255,
    COLUMN_INET4,
    COLUMN_INET6,
    COLUMN_UUID,
};

enum column_generation { GENERATED_NOT, GENERATED_VIRTUAL, GENERATED_STORED };

enum column_visibility {
    COLUMN_VISIBLE,
    COLUMN_INVISIBLE,
    /* The server made it, and no statement declares it: an implicit row_start or row_end, the hash
     * of a long UNIQUE key, the value of a functional index. */
    COLUMN_IMPLICIT,
};

/* Of an ENUM or SET, in the column's character set. */
struct column_item {
    const uint8_t *bytes;
    uint32_t size;
};

enum { DECIMALS_NOT_STATED = 31 };

struct column {
    const char *name;
    enum column_type type;
    uint32_t length;   /* bytes of a string, bits of a BIT, digits of a DECIMAL, or display width */
    uint32_t decimals; /* of a number, or the fraction digits of a time */
    uint32_t size;     /* of every value, or 0 if that varies. A CHAR has 0 */
    uint32_t collation;            /* COLLATION_BINARY unless it is a text, an ENUM or a SET */
    const struct charset *charset; /* never NULL */
    const struct column_item *items;
    uint32_t item_count;
    enum column_generation generation;
    enum column_visibility visibility;
    bool nullable;
    bool is_unsigned;
    bool auto_increment;
    bool compressed;
    bool states_collation; /* even if it is the table's */
    bool items_by_name;    /* no two of its items can be taken for each other, or for a number */
    bool old_uuid;         /* always stored with its groups in reverse order */

    const char *type_sql;         /* SQL: "varchar(20)", "int(10) unsigned"; no character set */
    const char *expression;       /* SQL: of a generated column */
    const char *default_sql;      /* SQL: what follows DEFAULT */
    const char *attributes;       /* SQL: ON UPDATE, SRID and the like, with a space in front */
    const char *check;            /* SQL: the expression of its own CHECK */
    const char *comment;          /* SQL: a quoted string */
    const uint8_t *default_bytes; /* in the server's form, with no length in front */
    uint32_t default_size;
};

enum key_kind { KEY_PRIMARY, KEY_UNIQUE, KEY_PLAIN, KEY_FULLTEXT, KEY_SPATIAL, KEY_VECTOR };

struct key_part {
    uint32_t column;
    uint32_t prefix; /* in characters; 0 for the whole column */
    bool descending;
};

struct key_definition {
    const char *name;
    enum key_kind kind;
    const struct key_part *parts;
    uint32_t part_count;
    bool without_overlaps; /* its last two parts are the table's period */
    const char *options;   /* SQL: all that follows the parts, with a space in front */
};

/* A foreign key or a CHECK. */
struct constraint {
    const char *name;
    const char *sql; /* SQL: all that follows the name */
};

enum row_format {
    ROW_FORMAT_NOT_STATED,
    ROW_FORMAT_FIXED,
    ROW_FORMAT_DYNAMIC,
    ROW_FORMAT_COMPRESSED,
    ROW_FORMAT_REDUNDANT,
    ROW_FORMAT_COMPACT,
    ROW_FORMAT_PAGE,
};

/* What holds rows: a partition, or a subpartition if there are any. */
struct partition {
    const char *name;   /* as a statement names it */
    const char *parent; /* of a subpartition */
};

/* Two columns that span a time. */
struct period {
    const char *name; /* NULL if the table has no such period */
    uint32_t start;
    uint32_t end;
};

struct definition {
    const char *name;
    const char *engine;      /* "InnoDB"; of a partitioned table, that of its partitions */
    uint32_t server_version; /* that wrote it, as 101118 */
    uint32_t collation;
    const char *comment; /* SQL: a quoted string */
    bool for_mysql;      /* else for MariaDB */

    struct column *columns; /* in the table's order; none of InnoDB's own, and no dropped one */
    struct key_definition *keys;
    struct constraint *foreign_keys;
    struct constraint *checks;
    uint32_t column_count;
    uint32_t key_count;
    uint32_t foreign_key_count;
    uint32_t check_count;
    struct period period;      /* the application's */
    struct period system_time; /* of a table WITH SYSTEM VERSIONING */

    uint64_t auto_increment; /* the next value; 0 or 1 is not printed */
    enum row_format row_format;
    uint32_t key_block_size;
    bool sequence;
    bool packed_rows; /* the server's rows have no bit for "deleted"; see checksum.h */

    /* SQL, each with a space in front. */
    const char *options;        /* MAX_ROWS, STATS_PERSISTENT and the like */
    const char *engine_options; /* how the file is kept: PAGE_COMPRESSED, ENCRYPTED, ENCRYPTION */
    const char *partitioning;   /* PARTITION BY ... */
    struct partition *partitions;
    uint32_t partition_count;

    struct arena arena;
};

/* Each of these readers fails with CODE_TABLE_FILE_DAMAGED or CODE_TABLE_FILE_MISSING (a cut file),
 * or with CODE_UNSUPPORTED and the name of what it does not know. The definition must be freed in
 * any case. It does not point into the input. */

enum { DEFINITION_FILE_MAX = 16 * MIB };

/* `name` is the table's, in UTF-8. For a view see objects.h. */
bool definition_from_frm(struct definition *table, const char *name, const uint8_t *frm,
                         size_t size, struct error *err);
/* Adds `partitions`, if the .frm gave `partitioning`. */
bool definition_add_par(struct definition *table, const uint8_t *par, size_t size,
                        struct error *err);

/* From a "dd_object", which has the partitions, foreign keys and counter too. */
bool definition_from_sdi(struct definition *table, const json_t *description, struct error *err);

/* Adds what only InnoDB knows: the foreign keys and the counter. Call it for each partition. */
struct stored_table;
bool definition_add_stored(struct definition *table, const struct stored_table *stored,
                           struct error *err);

void definition_free(struct definition *table);

/* The partition that InnoDB calls "db/t#P#p0", or NULL. */
const struct partition *definition_find_partition(const struct definition *table,
                                                  const char *stored_name);

static inline bool column_is_old_time(const struct column *column)
{
    return column->type == COLUMN_OLD_TIMESTAMP || column->type == COLUMN_OLD_TIME ||
           column->type == COLUMN_OLD_DATETIME;
}

static inline bool column_is_blob(const struct column *column)
{
    return column->type >= COLUMN_TINYBLOB && column->type <= COLUMN_BLOB;
}

/* Whether it has a character set, which may be the binary one. */
static inline bool column_is_string(const struct column *column)
{
    return column->type == COLUMN_CHAR || column->type == COLUMN_VARCHAR || column_is_blob(column);
}
