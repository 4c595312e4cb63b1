/* Gathering, choosing and naming pieces, as far as the two record formats agree. */
#pragma once

#include "redo/records.h"

/* Gathers the parts of one mtr, and takes them back unless it turns out whole. */
struct mtr_builder {
    struct mtr_parts *parts;
    size_t first_piece;
    size_t first_file_op;
    size_t first_note;
};

static inline struct mtr_builder mtr_builder_start(struct mtr_parts *parts)
{
    return (struct mtr_builder){parts, parts->pieces.count, parts->file_ops.count,
                                parts->notes.count};
}

/* Adds one record, joining it to the piece before where it can. False if memory ran out. */
static inline bool mtr_builder_add(const struct mtr_builder *builder, struct mtr_piece record)
{
    struct mtr_parts *parts = builder->parts;
    if (record.kind == PIECE_CHANGE && parts->pieces.count > builder->first_piece) {
        struct mtr_piece *last = &parts->pieces.items[parts->pieces.count - 1];
        if (last->page == record.page && last->space == record.space &&
            last->offset + last->size == record.offset) {
            last->size += record.size;
            return true;
        }
    }
    return vec_push(&parts->pieces, record);
}

static inline enum mtr_status mtr_builder_finish(const struct mtr_builder *builder,
                                                 enum mtr_status status)
{
    if (status != MTR_WHOLE) {
        builder->parts->pieces.count = builder->first_piece;
        builder->parts->file_ops.count = builder->first_file_op;
        builder->parts->notes.count = builder->first_note;
    }
    return status;
}

/* These two fill `err`, and return MTR_FAILED. */
enum mtr_status mtr_bad_record(struct error *err, const uint8_t *mtr, const uint8_t *record);
enum mtr_status mtr_no_memory(struct error *err);

/* Whether the bytes can be the path in a file record. */
bool is_tablespace_path(const uint8_t *path, size_t size);

/* Drops the pieces that an image with this LSN already has. */
struct redo_selection selection_after(struct redo_selection selection, uint64_t image_lsn);

/* Drops all before the last piece that initialises the page, or all if the page ends up freed. */
struct redo_selection selection_since_init(struct redo_selection selection);

/* Zeroes a page, and gives it its identity. */
void page_reset(uint8_t *page, uint32_t size, uint32_t space, uint32_t number);

/* Fills `err` for a record that does not fit its page, and returns false. */
bool piece_mismatch(struct error *err, const struct redo_piece *piece, const char *record_name);

/* Adds to a list of names in `text`, which is terminated and has room for `size` bytes. */
void describe_append(char *text, size_t size, const char *record_name);
