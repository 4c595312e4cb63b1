/* Reads the records of a B-tree in the order of their keys. A compact tree needs its layout. For
 * the REDUNDANT format, which is that of InnoDB's SYS_ tables, the layout may be NULL. */
#pragma once

#include "innodb/record/fields.h"
#include "view/reader.h"

#define SDI_INDEX UINT64_MAX /* its pages have a type of their own */

/* A place in the list of records of one plain page. */
struct record {
    struct index_page page;
    uint32_t origin; /* that of the supremum after the last one */
    uint32_t number; /* from 1 */
    const struct rec_layout *layout;
    struct rec_fields fields;
    bool deleted;
};

struct record_field {
    const uint8_t *bytes;
    uint32_t size; /* 0 for NULL, and for a field that the record lacks */
};

/* These two fail with CODE_DICTIONARY_DAMAGED. */
bool record_first(struct record *record, uint8_t *page, uint32_t size,
                  const struct rec_layout *layout, struct error *err);
bool record_next(struct record *record, struct error *err);

/* The frame of a zip page, in which its records lie. A zeroed one is ready; free its `zip`. */
struct record_frame {
    struct zip_page *zip;
};

/* Gives the bytes that record_first() takes: `plain` itself, or else its unpacked form, which lasts
 * until the frame's next use. They have the space's logical size. */
bool record_frame_of(struct record_frame *frame, const struct space_format *format,
                     const uint8_t *plain, uint8_t **out, struct error *err);

/* Whether a page has the type of those of this index. */
bool btree_page_has_type(const uint8_t *page, uint64_t index);

static inline bool record_is_end(const struct record *record)
{
    return record->origin == record->page.supremum;
}

struct record_field record_field(const struct record *record, unsigned field);

/* A big-endian number of `size` bytes. False if the field has another size. */
bool record_number(const struct record *record, unsigned field, uint32_t size, uint64_t *out);

struct btree_cursor {
    struct view_reader *reader;
    const struct space *space;
    const struct rec_layout *layout;
    const struct page *page; /* pinned */
    uint64_t index;
    unsigned level;
    struct record_frame frame;
    struct record record; /* it is the end only after the last one of the tree */
};

/* Goes to the first record. These two also fail with CODE_KEY_MISSING. The cursor must be closed in
 * any case, and the reader may be used for other pages until then. */
bool btree_open(struct btree_cursor *cursor, struct view_reader *reader, const struct space *space,
                uint32_t root, const struct rec_layout *layout, struct error *err);
bool btree_next(struct btree_cursor *cursor, struct error *err);

static inline void btree_close(struct btree_cursor *cursor)
{
    page_put(&cursor->page);
    free(cursor->frame.zip);
    cursor->frame.zip = NULL;
}
