/* Hashes by which a row and its entry in a secondary index are matched, with no collation and no
 * sorting: an entry has exactly the bytes of its row. Virtual columns count for nothing. */
#pragma once

#include "tables/rows/leaf.h"

/* A field of an entry or of a key, and where a record has its column. */
struct entry_part {
    uint16_t position;
    uint16_t prefix;               /* still to be taken; else 0 */
    const struct charset *charset; /* if that is counted in characters of several sizes */
};

struct entry_recipe {
    struct entry_part *parts;
    uint32_t count;
};

/* How the two sides of one index are hashed. */
struct index_recipes {
    struct entry_recipe of_row;   /* the entry, from a clustered record */
    struct entry_recipe of_entry; /* the same, from a record of the index */
    struct entry_recipe key;      /* the clustered key, from a record of the index */
    struct entry_recipe whole;    /* all of such a record, with its virtual columns */
    bool has_virtual;
};

/* Whether each row has just one entry in it, at all times. */
static inline bool index_mirrors_rows(const struct stored_index *index)
{
    return !(index->type & (INDEX_CLUSTERED | INDEX_FULLTEXT | INDEX_SPATIAL | INDEX_CORRUPT |
                            INDEX_MULTI_VALUE));
}

/* One for each index of the table. Only `key` is made for the clustered index, and nothing for one
 * that does not mirror the rows. NULL if memory ran out. */
struct index_recipes *recipes_make(const struct stored_table *table, struct arena *arena,
                                   struct error *err);

/* The older row formats keep as much of a long value in the record as any index needs. */
static inline bool entry_part_needs_pages(const struct entry_part *part,
                                          const struct stored_value *value)
{
    return value->pointer && (!part->prefix || value->size < part->prefix);
}

/* The prefix of a long value may have to be read, which fails as stored_value_read() does. */
bool entry_hash(const struct entry_recipe *recipe, const struct stored_value *fields,
                struct view_reader *reader, const struct space *space, uint64_t *out,
                struct error *err);

/* For fields of which none is long. */
uint64_t short_entry_hash(const struct entry_recipe *recipe, const struct stored_value *fields);
