/* The seam between the two generations of log records: MariaDB 10.5's physical ones, and the older
 * logical ones. Containers and the index know records only through this. */
#pragma once

#include "crypto/key_source.h"
#include "innodb/page/format.h"
#include "support/error.h"
#include "support/vec.h"

/* What the first record of a piece does to the page as a whole. */
enum piece_kind { PIECE_CHANGE, PIECE_INIT, PIECE_FREE };

/* Neighbouring records of one mini-transaction (mtr) on one page, as they are in the plain log. A
 * record that initialises or frees the page always begins a piece. */
struct mtr_piece {
    uint32_t space;
    uint32_t page;
    uint32_t offset; /* from the start of the mtr */
    uint32_t size;
    enum piece_kind kind;
};

enum file_op_kind {
    FILE_OP_CREATE, /* in a legacy log, `value` holds the tablespace's flags */
    FILE_OP_NAME,   /* only states the current name */
    FILE_OP_RENAME,
    FILE_OP_DELETE,
    FILE_OP_CHECKPOINT, /* `value` is the checkpoint's LSN */
    FILE_OP_SHRINK,     /* undo or system tablespace; `value` is its new size in pages */
    FILE_OP_TRUNCATE,   /* MySQL 5.7; mtrs that start below LSN `value` no longer count */
    FILE_OP_INDEX_LOAD, /* pages were written without being logged */
};

/* A record about a whole file. The paths point into the mtr, and are not terminated. */
struct mtr_file_op {
    enum file_op_kind kind;
    uint32_t space;
    uint64_t value;
    const uint8_t *path;
    size_t path_size;
    const uint8_t *new_path; /* of a rename */
    size_t new_path_size;
};

/* What a log of MySQL 8 tells, beside its changes to pages and files. */
enum note_kind {
    NOTE_COUNTER,       /* `value` is the highest AUTO_INCREMENT value that `table` has used */
    NOTE_CORRUPT_INDEX, /* the server marked index `value` of `table`, in `space`, as corrupt */
    NOTE_KEY_INFO,      /* page 0 of `space` got a wrapped key: KEY_INFO_SIZE `bytes` */

    /* Rows of `space` changed after an instant ALTER, and the log may say too little about them. */
    NOTE_FIELDS_UNNUMBERED, /* MySQL 8.0.29 does not say which fields were added or dropped */
    NOTE_FIELDS_UNMOVED,    /* no field is said to have moved, which older servers never say */

    NOTE_KINDS
};

struct log_note {
    enum note_kind kind;
    uint32_t space;
    uint64_t table;
    uint64_t table_version; /* ALTER TABLE raises it, and may then lower the counter */
    uint64_t value;
    const uint8_t *bytes;
};

struct mtr_parts {
    VEC(struct mtr_piece) pieces;
    VEC(struct mtr_file_op) file_ops;
    VEC(struct log_note) notes;
};

static inline void mtr_parts_clear(struct mtr_parts *parts)
{
    parts->pieces.count = parts->file_ops.count = parts->notes.count = 0;
}

static inline void mtr_parts_free(struct mtr_parts *parts)
{
    vec_free(&parts->pieces);
    vec_free(&parts->file_ops);
    vec_free(&parts->notes);
}

enum mtr_status { MTR_WHOLE, MTR_INCOMPLETE, MTR_FAILED };

/* A piece, with the LSNs of its mtr. */
struct redo_piece {
    uint64_t start_lsn;
    uint64_t end_lsn;
    const uint8_t *bytes;
    uint32_t size;
    enum piece_kind kind;
};

/* The pieces that one page still needs. If the first is a PIECE_INIT, its image is not needed. */
struct redo_selection {
    const struct redo_piece *pieces;
    size_t count;
};

/* One thread's buffers for replay. A zeroed one is ready. */
struct replay_scratch {
    void *memory;
    void (*release)(void *memory);
};

struct record_format {
    /* Parses the mtr at the start of `bytes`, and appends its parts to `out`. `*size` is its
     * length, which for physical records includes their one-byte terminator, 0 or 1. Unless the mtr
     * is whole, `out` is as it was; MTR_FAILED fills `err`, with CODE_REDO_DAMAGED if it is bad. */
    enum mtr_status (*split)(const uint8_t *bytes, size_t available, struct mtr_parts *out,
                             size_t *size, struct error *err);

    /* Picks from a page's pieces, in log order, those that an image with this LSN lacks. An image
     * that is absent, empty or damaged has LSN 0. A page that ends up freed needs none. */
    struct redo_selection (*select)(const struct redo_piece *pieces, size_t count,
                                    uint64_t image_lsn);

    /* Applies a selection that is not empty to a plain page of the physical size, and sets its LSN.
     * Uses only the id, sizes, `zip` and dialect of `format`. Fails with CODE_REDO_MISMATCH if a
     * record does not fit; the page is then garbage. */
    bool (*apply)(struct replay_scratch *scratch, const struct space_format *format,
                  uint32_t number, struct redo_selection selection, uint8_t *page,
                  struct error *err);

    /* Names the records of a piece for a person, as in "WRITE, INSERT_HEAP_DYNAMIC". */
    void (*describe)(const struct redo_piece *piece, char *text, size_t size);
};

const struct record_format *records_physical(void);
const struct record_format *records_legacy(void);
const struct record_format *records_mysql8(void);

static inline void replay_scratch_free(struct replay_scratch *scratch)
{
    if (scratch->memory)
        scratch->release(scratch->memory);
    *scratch = (struct replay_scratch){0};
}
