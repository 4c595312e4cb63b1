/* The pages of a table's indexes, and the records of their leaves as values. Damage gives
 * CODE_ROWS_DAMAGED, with a text that names the page. */
#pragma once

#include "tables/rows/long_value.h"

/* Pins a page that the table leads to. It must be sound, in use, and not newer than the backup. */
bool rows_need_page(struct view_reader *reader, const struct space *space, uint32_t number,
                    const struct page **page, struct error *err);

/* The same, for a page that must belong to the index. */
bool index_need_page(struct view_reader *reader, const struct stored_table *table,
                     const struct stored_index *index, uint32_t number, const struct page **page,
                     struct error *err);

/* Reads the records of one page after another, of any index. */
struct page_records {
    const struct stored_index *index;
    uint32_t page;
    uint32_t level;
    uint32_t bytes; /* of the records so far */
    bool has_long;  /* the record has a long value */
    struct record_frame frame;
    struct record record;
    /* Of the record; above the leaves only the key's, and then the child's page number. */
    struct stored_value fields[REC_FIELDS_MAX + 1];
};

/* NULL if memory ran out. */
struct page_records *page_records_new(struct error *err);
void page_records_free(struct page_records *records);

/* These pass over the metadata record of an instant ALTER. After the last record they test that all
 * of them add up to the page's heap, which they would not if they were cut wrongly. */
bool page_records_first(struct page_records *records, const struct stored_table *table,
                        const struct stored_index *index, const uint8_t *plain, struct error *err);
bool page_records_next(struct page_records *records, struct error *err);

static inline bool page_records_ended(const struct page_records *records)
{
    return record_is_end(&records->record);
}

static inline uint32_t page_records_child(const struct page_records *records)
{
    return get_be32(records->fields[records->index->layout.key_count].bytes);
}

/* Gives a failure of btree.h the code and the place that it has here. Returns false. */
bool rows_page_damaged(uint32_t page, struct error *err);

static inline bool index_is_clustered(const struct stored_index *index)
{
    return index->type & INDEX_CLUSTERED;
}

/* Of a clustered record. */
static inline uint64_t fields_transaction(const struct stored_index *index,
                                          const struct stored_value *fields)
{
    const uint8_t *id = fields[index->key_count].bytes;
    return (uint64_t)get_be16(id) << 32 | get_be32(id + 2);
}

/* Whether its values can be compared without a collation. */
bool column_has_known_order(const struct stored_column *column);

/* The order of two keys: as compare_u64() has it, or unknown where only a collation could tell. */
enum { KEY_ORDER_UNKNOWN = 2 };
int compare_keys(const struct stored_index *index, const struct stored_value *a,
                 const struct stored_value *b);

/* A key that outlasts its page. A zeroed one is empty; free its `fields`. */
struct kept_key {
    struct stored_value *fields;
    size_t size; /* of the memory */
};

bool key_keep(struct kept_key *key, const struct stored_index *index,
              const struct stored_value *fields, struct error *err);
