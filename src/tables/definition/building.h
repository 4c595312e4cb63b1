/* What the readers of .frm files and of SDI share.
 *
 * A reader goes on after a fault, with empty texts and zeros, and the builder keeps the first
 * message. So a reader needs to test `failed` only before it uses a number as an index. */
#pragma once

#include "tables/definition/definition.h"

enum { COLUMNS_MAX = 4096 + 128, PARTITIONS_MAX = 8192, COLUMN_FORMAT_PERCONA = 3 };

struct builder {
    struct definition *table;
    struct error *err;
    const char *column; /* the name of the one that is being read, for messages */
    bool failed;
};

void build_fail(struct builder *builder, enum code code, const char *format, ...) PRINTF_LIKE(3);
#define build_damaged(builder, ...) build_fail(builder, CODE_TABLE_FILE_DAMAGED, __VA_ARGS__)
#define build_unknown(builder, ...) build_fail(builder, CODE_UNSUPPORTED, __VA_ARGS__)

/* Zeroed. NULL only on failure. */
void *build_array(struct builder *builder, size_t count, size_t size);

/* The next three never give NULL. A name must be UTF-8, and ready-made SQL must be contained. */
const char *build_name(struct builder *builder, const void *bytes, size_t size);
const char *build_sql(struct builder *builder, const void *bytes, size_t size);
/* A name that is printed without quotes. */
const char *build_word(struct builder *builder, const void *bytes, size_t size);

/* Takes the text over. NULL if it is empty. */
const char *build_keep(struct builder *builder, struct text *text);
/* A quoted string, or NULL for an empty one. */
const char *build_comment(struct builder *builder, const void *bytes, size_t size);
/* Appends " NAME=number", unless that is 0. */
void build_option(struct text *out, const char *name, uint64_t number);

/* Sets the column's character set, or with a NULL column the table's. */
void build_collation(struct builder *builder, struct column *column, uint32_t collation);

/* Once a column has its type, lengths, character set and items: tests them, and sets `size` and
 * `items_by_name`. */
void build_column_shape(struct builder *builder, struct column *column);

/* "enum('a','b')" or "set(...)". */
void build_put_items(struct text *out, const struct column *column);

/* Sets `default_bytes` from the column's place in a row of the server, of which `size` bytes may be
 * read. If `is_value`, they are also its `default_sql`. */
void build_default(struct builder *builder, struct column *column, const uint8_t *row, size_t size,
                   bool is_value);

/* For a key on `bytes` of the column: the characters of its prefix, or 0 if that is all of it. */
uint32_t build_prefix(const struct column *column, enum key_kind kind, uint32_t bytes);

/* MySQL's TABLESPACE option. A general tablespace is left out: the server may not have it. */
void build_put_tablespace(struct text *out, const char *name);
