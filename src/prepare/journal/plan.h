/* Changes to one folder, as plain data: --dry-run prints it, the journal stores it, and one
 * executor carries it out.
 *
 * Barriers cut a plan into phases. After a crash the whole of one phase runs again, on a disk that
 * kept any part of its first run. So that this is harmless, a path that a phase moves or removes
 * must not be made again in that phase, and no patch may read what a patch writes. Neighbouring
 * steps of one kind may run at the same time. */
#pragma once

#include "store/role.h"
#include "support/arena.h"
#include "support/fs.h"
#include "support/vec.h"

/* New files wait here until a step moves them into place. It is removed when a run ends. */
#define STAGE_FOLDER STATE_FOLDER "/staged"

/* The numbers are stored in journals. */
enum step_kind {
    STEP_BARRIER = 0,
    STEP_MAKE_FOLDER = 1,   /* path; its parent is made by an earlier step, or is there */
    STEP_MOVE = 2,          /* path, to; replaces what is there */
    STEP_RESIZE = 3,        /* path, size */
    STEP_PATCH = 4,         /* path, extents, checksum, sparse */
    STEP_REMOVE = 5,        /* path */
    STEP_REMOVE_FOLDER = 6, /* path; stays if it is not empty */
};

#define FROM_FOLDER UINT32_C(0xFFFFFFFF) /* a file in the plan's own folder */
#define FROM_ZEROS UINT32_C(0xFFFFFFFE)

/* Bytes for a patch to copy. */
struct extent {
    const char *path; /* inside the backup or the folder */
    uint64_t from;
    uint64_t to;
    uint32_t size;
    uint32_t backup; /* an index into the plan's backups, or one of the two above */
};

/* The most that lies between the first byte of one patch and its last. */
enum { PATCH_SPAN_MAX = 512 * 1024 };

/* Paths are relative to the folder. */
struct step {
    enum step_kind kind;
    bool sparse; /* blocks of zeros become holes */
    const char *path;
    const char *to;
    uint64_t size;
    const struct extent *extents; /* by rising `to`, not overlapping */
    uint32_t extent_count;
    uint32_t checksum; /* CRC-32C of the extents' bytes in order, tested before they are written */
};

/* A backup that the plan was made for. */
struct plan_backup {
    const char *name; /* as it was given */
    const char *key;  /* its backup_key() */
};

/* A file as it was before the first step. The fingerprints are explained in fingerprint.h. */
struct known_file {
    const char *path;
    uint64_t size;
    uint64_t whole;
    uint64_t unwritten; /* without the bytes that the plan's steps write */
    uint32_t stride;
    uint64_t stamp; /* its watch_stamp() in the run that made the plan; not stored, so else 0 */
};

/* A zeroed plan is empty. */
struct plan {
    VEC(struct step) steps;
    VEC(struct plan_backup) backups; /* the incrementals */
    VEC(struct known_file) files;
    struct arena arena;
    bool out_of_memory; /* something was not added; the plan must not be used */
};

/* These copy their texts and extents. A barrier that would end an empty phase is left out. */
void plan_add(struct plan *plan, struct step step);
void plan_add_backup(struct plan *plan, const char *name, const char *key);
void plan_add_file(struct plan *plan, struct known_file file);
void plan_free(struct plan *plan);

/* Tests the two rules above that make it harmless to repeat a phase. */
bool plan_validate(const struct plan *plan, struct error *err);

static inline void plan_barrier(struct plan *plan)
{
    plan_add(plan, (struct step){.kind = STEP_BARRIER});
}

static inline void plan_move(struct plan *plan, const char *path, const char *to)
{
    plan_add(plan, (struct step){.kind = STEP_MOVE, .path = path, .to = to});
}

/* For the kinds that have only a path. */
static inline void plan_path(struct plan *plan, enum step_kind kind, const char *path)
{
    plan_add(plan, (struct step){.kind = kind, .path = path});
}

/* "move", "make-folder" and so on. */
const char *step_kind_name(enum step_kind kind);
