/* Finds items by name, with tsearch(3). An item is a struct that begins with its `const char *`.
 * The tree is balanced, so no choice of names can make it slow. */
#pragma once

#include <search.h>

#include "support/path.h"

/* A zeroed one is empty. It does not own its items. */
struct name_tree {
    void *root;
};

/* NULL if there is none. */
static inline void *name_tree_find(const struct name_tree *tree, const char *name)
{
    void **node = tfind(&name, &tree->root, compare_texts);
    return node ? *node : NULL;
}

/* False if memory ran out. */
static inline bool name_tree_add(struct name_tree *tree, void *item)
{
    return tsearch(item, &tree->root, compare_texts);
}

static inline void name_tree_spare(void *item)
{
    (void)item;
}

static inline void name_tree_free(struct name_tree *tree)
{
    tdestroy(tree->root, name_tree_spare);
    tree->root = NULL;
}
