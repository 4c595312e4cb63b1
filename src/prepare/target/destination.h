/* The folders that a copy is written into: free before, fenced off meanwhile, and left as they were
 * if the copy fails.
 *
 * A copy needs no journal, as its sources stay. Its fence names the chain, and a run that finds its
 * own fence starts again. For one that finds the fence gone, see finished.h. */
#pragma once

#include "prepare/journal/fence.h"
#include "prepare/target/layout.h"
#include "support/path.h"

struct mount {
    struct file folder; /* open from before the first write, so that its syncs miss no failure */
    dev_t device;
};

struct destination {
    const struct fs *fs;
    struct layout *layout;
    char fence_text[FENCE_SIZE_MAX];
    const char *fences[2]; /* in a backup folder the checkpoints file; then the log */
    size_t fence_count;
    bool was_begun;  /* by an earlier run */
    bool is_filled;  /* it may hold this result already, and must not be written to */
    bool is_ours;    /* locked, and found as expected */
    bool is_claimed; /* this run has the lock already, and the folder is durable */

    VEC(const char *) paths;         /* every other file that the copy may have, sorted */
    VEC(const char *) folders;       /* that are not there yet, parents first */
    VEC(const char *) empty_folders; /* that the copy has, each with "/." at its end */
    struct file lock;
    VEC(struct mount) to_sync; /* a folder on each file system */
};

/* Whether the folder looks like a finished copy that no server has started on. Reads no backup. */
bool destination_may_be_finished(struct layout *layout, const struct run *run);

/* Fails if a server is using the folder, or it is neither empty, nor fenced, nor possibly finished.
 * Reads no backup. */
bool destination_check_empty(struct layout *layout, const struct run *run, struct error *err);

/* Reads the fence that is made first and goes last. `text` is "" if there is none. */
bool destination_find_fence(struct layout *layout, const struct fs *fs, char *text, size_t size,
                            struct error *err);

/* Whether the destination is the folder `backup`, or would lie below it. */
bool destination_is_inside(const struct layout *layout, const struct fs *fs, const char *backup);

/* For arrival.h: makes and locks the folder before the chain is known, and puts up a first fence
 * that names none. To all other functions here, that one is as good as no file.
 * destination_abandon() removes the folders again. It must be closed in any case. */
bool destination_claim(struct destination *claim, struct layout *layout, const struct run *run,
                       struct error *err);
/* Does nothing if another has taken its place. */
bool destination_remove_first_fence(const struct layout *layout, const struct fs *fs,
                                    struct error *err);

/* Finds all that is in the way, and writes nothing. It must be closed in any case. */
bool destination_open(struct destination *destination, struct layout *layout, const struct run *run,
                      const struct result *result, struct error *err);

bool destination_has_room(const struct destination *destination, uint64_t bytes, struct error *err);

bool destination_lock(struct destination *destination, struct error *err);
bool destination_sync(const struct destination *destination, struct error *err);

/* Makes the folders and the fence. */
bool destination_begin(struct destination *destination, struct error *err);

/* The name under which a file is written that is to replace a fence. */
bool destination_draft(const char *path, struct path *out, struct error *err);

/* Makes everything durable, and then replaces each fence by its draft, or removes it if there is
 * none. `*published` tells whether it got that far. */
bool destination_publish(struct destination *destination, bool *published, struct error *err);

/* Removes all that destination_begin() and the copy made. False if a fence stays. */
bool destination_abandon(struct destination *destination, struct error *err);

void destination_close(struct destination *destination);
