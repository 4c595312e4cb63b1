/* InnoDB's change buffer: changes to leaves of secondary indexes that were not in memory, which a
 * server makes when it next reads them. Without it, a healthy index lacks entries. */
#pragma once

#include "tables/rows/schema.h"

/* The changes to one page, which may go on over the next leaves of the buffer. */
struct buffered_page {
    uint32_t space;
    uint32_t page;
    uint32_t leaf; /* of the buffer, that has the first */
};

/* A zeroed one is empty. */
struct change_buffer {
    VEC(struct buffered_page) changes; /* by space and page */
    bool unknown;                      /* it could not be read */
};

/* Fails only if the surroundings do. */
bool change_buffer_read(struct change_buffer *buffer, struct view_reader *reader,
                        struct error *err);

bool change_buffer_has_space(const struct change_buffer *buffer, uint32_t space);
bool change_buffer_has_page(const struct change_buffer *buffer, uint32_t space, uint32_t page);

/* What a server will apply to the page. `*out` is NULL if that is nothing. */
bool change_buffer_find(const struct change_buffer *buffer, struct view_reader *reader,
                        const struct space *space, uint32_t page, const struct buffered_page **out,
                        struct error *err);

/* An entry that is inserted, or else delete-marked. */
typedef bool buffered_visit(void *context, const struct stored_value *fields, bool inserts,
                            struct error *err);

/* In the order of the changes. Fails with CODE_ROWS_DAMAGED if one is not of this index. */
bool change_buffer_each(const struct buffered_page *page, const struct stored_index *index,
                        struct view_reader *reader, buffered_visit *visit, void *context,
                        struct error *err);
