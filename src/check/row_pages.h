/* What the check of the rows knows of one tablespace, and its work on one page. */
#pragma once

#include <pthread.h>

#include "check/page_keys.h"
#include "tables/rows/changed_keys.h"
#include "tables/rows/source.h"
#include "tables/rows/versions.h"

/* What the live records of an index add up to, or what the rows say that they should. */
struct entry_sum {
    uint64_t hashes;
    uint64_t count;
};

struct checked_table;

struct checked_index {
    uint64_t id;
    struct checked_table *table;
    const struct stored_index *index;
    struct entry_sum found;
    struct entry_sum expected;
    struct error *fault; /* that of its lowest page; NULL if it has none */
    uint32_t fault_page;
};

struct checked_table {
    struct stored_table stored;
    const struct index_recipes *recipes;
    struct checked_index *indexes; /* as in `stored`; `index` is NULL for one that is not checked */
    uint64_t rows;
    bool has_changed_keys; /* those of its open transactions are known */
    bool incomparable;     /* a changed row could not be left out on both sides */
};

/* What needs other pages: a long value, or else the rows of a leaf that were passed over. */
struct later_work {
    struct checked_index *index;
    uint32_t page;
    bool is_value;
    uint8_t pointer[BLOB_POINTER_SIZE];
};

struct checked_space {
    const struct space *space;
    pthread_mutex_t lock; /* for all that changes during the pass, but the places of `parts` */
    bool opened;
    uint32_t page_count;
    uint64_t pages_seen;
    VEC(struct checked_table *) tables;
    VEC(struct checked_index *) indexes; /* by id */
    VEC(struct later_work) later;

    /* By page number. They are NULL if there was no room for them. */
    const struct page_keys **keys;
    struct long_part *parts;
    bool lacks_room;
    uint64_t memory; /* that it has taken from the budget */
    struct arena arena;
};

/* What all threads share. */
struct row_context {
    struct row_source source;
    struct changed_keys changed;
    atomic_int_fast64_t memory_left;
};

/* One thread's room. */
struct row_worker {
    struct page_records *records;
    struct row_version version;
    struct key_packer packer;
    VEC(struct entry_sum) sums; /* of one page, by index */
    VEC(struct later_work) later;
    VEC(struct live_entry) entries;
    struct stored_value previous[REC_FIELDS_MAX + 1];
};

void row_worker_free(struct row_worker *worker);

struct page_visit {
    struct row_context *context;
    struct row_worker *worker;
    struct view_reader *reader;
    struct checked_space *space;
    struct checked_index *index;
};

/* These keep damage as the fault of the index, and fail only if the surroundings do. */
bool rows_visit_page(const struct page_visit *visit, const uint8_t *plain, bool *wanted_again,
                     struct error *err);
bool rows_do_later(const struct page_visit *visit, const struct later_work *work,
                   struct error *err);
bool rows_keep_fault(struct checked_space *space, struct checked_index *index, uint32_t page,
                     struct error *err);

/* Takes from the budget, or else sets `lacks_room`. The space must be locked. */
bool rows_take_memory(struct row_context *context, struct checked_space *space, uint64_t size);
