/* Builds one index of a fresh tablespace from records that come in its order. So it needs no
 * collation and splits no page, and it holds one page of each level. */
#pragma once

#include "tables/fresh/long_value.h"
#include "tables/fresh/record.h"

typedef bool piece_taker(void *taker, const uint8_t *bytes, size_t size, struct error *err);

/* Gives all bytes of a value's `source` to `take`, in order. */
typedef bool value_reader(void *context, const void *source, piece_taker *take, void *taker,
                          struct error *err);

enum { FRESH_LEVELS_MAX = 50 }; /* as in InnoDB */

/* The caller fills in the first part, and closes it in any case. */
struct fresh_tree {
    struct fresh_space *space;
    unsigned index; /* its place among the space's indexes */
    uint64_t id;
    struct record_style style;
    value_reader *read;
    void *context;           /* for `read` */
    uint64_t auto_increment; /* the highest value used, which MariaDB keeps in the clustered root */

    struct fresh_level *levels[FRESH_LEVELS_MAX];
    struct blob_writer blob;
};

/* Takes a value for each field of the layout. */
bool fresh_tree_add(struct fresh_tree *tree, const struct fresh_value *values, struct error *err);
bool fresh_tree_finish(struct fresh_tree *tree, struct error *err);
void fresh_tree_close(struct fresh_tree *tree);
