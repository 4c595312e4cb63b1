/* All the records of a chain's logs, each LSN once, gathered by page. */
#pragma once

#include "redo/container/log.h"
#include "support/context.h"

/* A file record. A path is its last two parts ("db/t.ibd"), or one for a file at top level, and is
 * safe to use inside a backup. */
struct file_op {
    enum file_op_kind kind;
    uint32_t space;
    uint64_t lsn; /* the start of its mtr */
    uint64_t value;
    const char *path;     /* NULL if the kind has none */
    const char *new_path; /* of a rename */
};

struct log_input {
    const struct source *source;
    const struct log_header *header;
    uint64_t last_lsn;            /* which it must reach; 0 takes as much as is valid */
    uint64_t next_checkpoint_lsn; /* where the next log of the chain begins; 0 if none does */
    /* Where the next backup's deltas begin; 0 if none does. XtraBackup before 8.0.23 can put that
     * beyond `last_lsn`. Only this log has the changes between the two, so they count as well. */
    uint64_t next_from_lsn;
};

/* What one log holds. It points into the index. */
struct log_summary {
    uint64_t end_lsn;     /* of the last whole mtr */
    uint64_t scanned_lsn; /* what the backup program calls last_lsn */
    uint64_t mtr_count;
    bool unverified;                /* its blocks have no checksums */
    bool overlaps;                  /* it repeats the last mtrs of the log before it */
    bool diverges;                  /* and the two differ there */
    const struct file_op *file_ops; /* all, the shared ones too, but no checkpoints */
    size_t file_op_count;
    struct log_notes {
        const struct log_note *items;
        size_t count;
    } notes[NOTE_KINDS]; /* of the whole log, folded as redo/scan/notes.h says */
};

struct file_op_list;
struct redo_index;

/* Keeps the records in at most half of the memory budget, and the rest in the spool. */
struct redo_index *redo_index_new(const struct context *context);
void redo_index_free(struct redo_index *index);

/* Checks the next log of the chain on all threads, and adds the mtrs that are new. Fails with
 * CODE_REDO_CUT, _DAMAGED, CODE_KEY_MISSING, CODE_KEY_WRONG, or CODE_UNSUPPORTED for records of the
 * reserved space ids of a newer server; `out` then tells of the part before the fault. If the log
 * decrypts only in the other cipher mode, sets that in `keys`. Advances the progress by the log's
 * size. */
bool redo_index_add(struct redo_index *index, const struct log_input *input,
                    struct key_source *keys, struct log_summary *out, struct error *err);

/* The same check of one log, for its end and its file records alone: it keeps no record of a page.
 * `out` points into `file_ops`, which the caller frees in any case. */
bool redo_scan(const struct context *context, const struct log_input *input,
               struct key_source *keys, struct file_op_list *file_ops, struct log_summary *out,
               struct error *err);

/* Checks the checksums and the length alone, for an encrypted log whose key is absent. */
bool redo_check_locked(const struct context *context, const struct log_input *input,
                       struct error *err);

/* Ends the adding. All that follows needs this first, and is thread-safe. */
bool redo_index_finish(struct redo_index *index, struct error *err);

/* The first space, from `space` on, that has records; or SPACE_NONE. */
uint32_t redo_index_next_space(const struct redo_index *index, uint32_t space);

/* The first page of a space, from `page` on, that has records; or PAGE_NONE. */
uint32_t redo_index_next_page(const struct redo_index *index, uint32_t space, uint32_t page);

/* How many pages of a space in [first, end) have records. */
uint64_t redo_index_count_pages(const struct redo_index *index, uint32_t space, uint32_t first,
                                uint32_t end);

/* One thread's means of reading records. A zeroed one is ready. */
struct redo_cursor {
    VEC(struct redo_piece) pieces;
    VEC(uint8_t) bytes; /* of the pieces that came from the spool */
};

/* Fills `cursor->pieces` with those of one page that start at or after `from_lsn` and end at or
 * before `to_lsn`, in log order. They last until the cursor's next use. */
bool redo_index_read(const struct redo_index *index, struct redo_cursor *cursor, uint32_t space,
                     uint32_t page, uint64_t from_lsn, uint64_t to_lsn, struct error *err);
void redo_cursor_free(struct redo_cursor *cursor);
