/* The base as it would be after the repair. Nothing is written while a repair thinks: each fix goes
 * into the draft, and the chain is opened again through a file system that shows it. So a fix can
 * be checked before it is made, and a dry run sees all that a real one does. */
#pragma once

#include "support/arena.h"
#include "support/context.h"
#include "support/name_tree.h"
#include "support/source.h"
#include "support/vec.h"

/* Where a file's bytes are, apart from its patches. */
enum backing {
    BACKING_GONE,
    BACKING_FOLDER, /* no file: a folder that has something of the draft in it */
    BACKING_KEPT,   /* a real file of the base, which is moved and patched but never copied */
    BACKING_COPY,   /* a file elsewhere */
    BACKING_SPOOL,
};

struct draft_patch {
    uint64_t offset;
    uint64_t spool_offset;
    uint32_t size;
};

struct draft_content {
    enum backing backing;
    const char *origin;      /* BACKING_COPY: its whole path */
    struct draft_file *home; /* BACKING_KEPT: where it really is */
    uint64_t spool_offset;
    uint64_t backing_size;
    uint64_t size;                   /* never less; the rest is zeros */
    VEC(struct draft_patch) patches; /* by offset */
};

/* A path that the repair has something to say about. */
struct draft_file {
    const char *path; /* inside the base; "" is the base itself */
    size_t number;    /* its place in `files`, which is after that of its folder */
    bool existed;     /* something is really at this path */
    bool prunes;      /* a folder that goes if it ends up empty */
    struct draft_content content;
    struct draft_file *first_child;
    struct draft_file *next_sibling;
};

struct draft {
    struct fs fs;       /* read-only; first, so that its calls find the draft */
    struct draft *self; /* a call gets a const `fs`, and changes what follows */
    const struct context *real;
    const char *base; /* with no final slash */
    size_t edits;

    VEC(struct draft_file *) files;
    struct name_tree by_path;
    VEC(struct draft_handle *) handles;
    pthread_mutex_t lock; /* of `handles` */
    struct arena arena;
};

void draft_init(struct draft *draft, const struct context *real, const char *base);
void draft_free(struct draft *draft);

/* NULL if the path is as it really is. */
struct draft_file *draft_find(const struct draft *draft, const char *path);

/* Takes a path into the draft as it is. NULL on failure. */
struct draft_file *draft_touch(struct draft *draft, const char *path, struct error *err);

/* These replace what is at `path`, or at `to`. */
bool draft_write(struct draft *draft, const char *path, const void *bytes, size_t size,
                 struct error *err);
bool draft_copy(struct draft *draft, const char *path, const struct source *source,
                struct error *err);
bool draft_move(struct draft *draft, const char *path, const char *to, struct error *err);
bool draft_set_aside(struct draft *draft, const char *path, struct error *err);

/* Lets a folder at top level go if it ends up empty. */
bool draft_prune(struct draft *draft, const char *folder, struct error *err);

/* Makes the file longer if it must be. Patches of one file are all of one size, and aligned. */
bool draft_patch(struct draft *draft, const char *path, uint64_t offset, const void *bytes,
                 uint32_t size, struct error *err);
bool draft_extend(struct draft *draft, const char *path, uint64_t size, struct error *err);

/* The `call` of `draft->fs`. */
int64_t draft_fs_call(const struct fs *fs, const struct fs_call *call);
