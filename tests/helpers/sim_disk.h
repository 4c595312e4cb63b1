/* A disk in memory that stands in for the file system below SIM_ROOT. It records each change, so
 * that one run tells what a kill or a power loss at any of its calls could have left.
 *
 * It promises no more than fs.h does. Until a sync of the whole disk, or of each folder that it
 * touches, each new name, rename and removal may be lost on its own, in any order. Until a sync of
 * the file, so may each change of its size or owner and each 512 bytes written to it. After a sync
 * that fails, the writes that it should have covered can still be read, but never become durable:
 * that is what Linux does. */
#pragma once

#include <pthread.h>

#include "helpers/sim_tree.h"

#define SIM_ROOT "/simulated"

enum { SIM_SECTOR = 512 };

struct sim_handle {
    bool open;
    bool writable;
    bool lost_a_write;
    uint32_t node;
    uint64_t position;
    struct sim_name temporary_name;
    const char *path;
};

/* How a mount differs from a local disk. */
struct sim_mount {
    bool can_clone;
    bool ignores_sync_all; /* and says that it is not to be trusted */
    bool fails_late;       /* a failing write is dropped; only its file's sync and close tell */
    bool ignores_case;
    bool names_temporaries; /* as FUSE does, while they are open */
};

struct sim_disk {
    struct fs fs;

    /* For the test to backup. The calls that change the disk are counted from 0. */
    size_t failing_call; /* SIZE_MAX for none */
    int failure; /* an errno value. ENOSPC lasts, and lets the first sectors of a write through */
    uint64_t free_space;
    struct sim_mount mount;

    /* For the test to read. */
    size_t calls;
    const char *failed; /* the call that was made to fail */
    bool sync_failed;
    bool went_on;         /* after that, it did more than to clear away what it had made */
    struct sim_tree *now; /* what a program sees */
    VEC(struct sim_change) changes;

    const struct sim_tree *origin;
    pthread_mutex_t lock;
    VEC(struct sim_handle) handles;
    struct arena arena;
};

/* `origin` is durable, and must outlive the disk. */
struct sim_disk *sim_disk_new(const struct sim_tree *origin);
void sim_disk_free(struct sim_disk *disk);

/* The disk as the next process finds it, if the program was killed after `count` changes. What was
 * not durable still is not. `disk` must outlive the result. */
struct sim_disk *sim_after_kill(const struct sim_disk *disk, size_t count);

/* What becomes of the changes that were not durable. */
enum sim_loss {
    SIM_LOSE_ALL,
    SIM_LOSE_DATA,  /* names, sizes and owners are kept, and nothing that was written */
    SIM_LOSE_NAMES, /* the other way round */
    SIM_LOSE_OLDER, /* only the newest change is kept */
    SIM_LOSE_SOME,  /* each is kept, dropped or torn, by chance */
    SIM_LOSSES
};

struct sim_power_loss {
    size_t count; /* of the changes that were made before it */
    enum sim_loss loss;
    uint64_t seed;
    size_t swallowed; /* the position, from 1, of a sync that did nothing; or 0 */
};

struct sim_tree *sim_after_power_loss(const struct sim_disk *disk, struct sim_power_loss how);
const char *sim_loss_name(enum sim_loss loss);

/* The first write that holds these bytes, or NULL. Temporary files count. */
const struct sim_change *sim_find_written(const struct sim_disk *disk, const void *bytes,
                                          size_t size);
