/* The end of `restore --move`: emptying the base, once the data directory is durable.
 *
 * Without the base, a rerun could not tell what the data directory should hold. So a receipt is
 * left first. It counts only for the same command, while the base has no checkpoints file and every
 * file of the data directory is as it was left. */
#pragma once

#include "prepare/target/destination.h"

struct move {
    struct run *run; /* of the whole command, with its incrementals and its findings */
    uint64_t key;    /* stands for the incrementals and the destination */
};

struct move move_of(struct run *run, const struct layout *layout);

/* Whether the base's `entry` leaves it as `file`. The notes of the backup's position stay, and so
 * they must be copied: a link would give them the server's owner. Either may be NULL. */
bool move_takes(const struct result_file *file, const struct store_entry *entry);

/* `run` has the prepared base open, and `lock` is its folder. */
bool move_empty_base(const struct move *move, const struct run *run,
                     const struct destination *destination, const struct result *result,
                     const struct file *lock, struct error *err);

/* Finishes the move if a receipt counts, and then sets the outcome's `resumed`. */
bool move_resume(const struct move *move, struct error *err);
