/* The file records of one log. */
#pragma once

#include "redo/index/index.h"
#include "redo/index/key_set.h"
#include "redo/scan/notes.h"
#include "support/arena.h"

/* Makes the paths those inside a backup. Fails with CODE_UNSAFE_PATH. */
bool file_op_from_record(const struct mtr_file_op *record, uint64_t lsn, struct arena *paths,
                         struct file_op *out, struct error *err);

/* A zeroed list is empty. */
struct file_op_list {
    VEC(struct file_op) ops;
    struct note_list notes; /* of the same log */
    struct arena paths;
    struct key_set spaces;
    VEC(const char *)
    names; /* the latest, by the space's number in `spaces`; NULL if it has none */
};

/* Copies the op, unless it only repeats a name. False if memory ran out. */
bool file_op_list_add(struct file_op_list *list, const struct file_op *op);
void file_op_list_free(struct file_op_list *list);
