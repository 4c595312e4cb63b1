/* Files and folders in memory: what a simulated disk holds at one moment. */
#pragma once

#include "support/arena.h"
#include "support/fs.h"
#include "support/vec.h"

#define SIM_NONE UINT32_MAX

enum { SIM_ROOT_NODE = 0, SIM_BLOCK = 4096 };

struct sim_entry {
    const char *name;
    uint32_t node;
};

struct sim_node {
    bool is_folder;
    uint32_t links;
    struct owner owner;
    uint64_t size;
    VEC(struct sim_block *) blocks; /* NULL for a hole */
    VEC(struct sim_entry) entries;
};

struct sim_tree {
    VEC(struct sim_node) nodes; /* a node's number is its inode number */
    struct arena arena;         /* the names, and the blocks that are not shared */
};

/* A name in a folder. */
struct sim_name {
    uint32_t folder;
    const char *text; /* NULL for none */
};

enum sim_change_kind {
    SIM_MOVE,   /* node, from, to; without `from` it creates or links, without `to` it removes */
    SIM_WRITE,  /* node, bytes, size, offset; without `bytes` it writes zeros */
    SIM_RESIZE, /* node, size */
    SIM_OWN,    /* node, owner */
    SIM_SYNC,   /* node, or SIM_NONE for the whole disk; changes nothing in a tree */
    SIM_FORGET, /* the same, for a sync that failed */
};

struct sim_change {
    enum sim_change_kind kind;
    uint32_t node;
    bool is_folder;
    struct sim_name from;
    struct sim_name to;
    const uint8_t *bytes;
    uint64_t size;
    uint64_t offset;
    struct owner owner;
    const char *text; /* for messages */
};

/* A copy of a real folder. */
struct sim_tree *sim_tree_load(const char *folder);
/* Writes a tree into a new real folder, to look at it with other tools. */
void sim_tree_save(const struct sim_tree *tree, const char *folder);
/* Shares the blocks of `tree`, which must not change or be freed before the copy is. */
struct sim_tree *sim_tree_copy(const struct sim_tree *tree);
void sim_tree_free(struct sim_tree *tree);

/* Changes may come in any selection, as after a power loss. A name is never put into a folder that
 * does not exist, and a folder that is not empty stays. */
void sim_tree_apply(struct sim_tree *tree, const struct sim_change *change);

/* These two give SIM_NONE if there is no such name. `path` is relative to the root. */
uint32_t sim_tree_child(const struct sim_tree *tree, struct sim_name name);
uint32_t sim_tree_find(const struct sim_tree *tree, const char *path);

uint64_t sim_tree_read(const struct sim_tree *tree, uint32_t number, uint8_t *bytes, uint64_t size,
                       uint64_t offset);

struct sim_difference {
    char text[600]; /* empty if there is none */
};

/* Whether a name is left out of a comparison. */
typedef bool sim_filter(const char *name, bool is_folder);

/* The first difference in names, contents, owners or modes below `path`. `skip` may be NULL. */
struct sim_difference sim_tree_compare(const struct sim_tree *expected,
                                       const struct sim_tree *found, const char *path,
                                       sim_filter *skip);
