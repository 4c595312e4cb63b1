#include "helpers/sim_tree.h"

#include <fts.h>
#include <inttypes.h>
#include <stdio.h>

#include "helpers/scratch.h"
#include "support/bytes.h"
#include "support/path.h"

struct sim_block {
    const struct sim_tree *tree; /* the only one that may change it */
    uint8_t bytes[SIM_BLOCK];
};

#define MUST(condition) ((condition) ? (void)0 : abort())

static struct sim_node *node_at(struct sim_tree *tree, uint32_t number)
{
    while (tree->nodes.count <= number)
        MUST(vec_push(&tree->nodes, (struct sim_node){0}));
    return &tree->nodes.items[number];
}

static struct sim_entry *entry_at(const struct sim_tree *tree, struct sim_name name)
{
    if (name.text && name.folder < tree->nodes.count)
        vec_each (entry, &tree->nodes.items[name.folder].entries)
            if (same_text(entry->name, name.text))
                return entry;
    return NULL;
}

uint32_t sim_tree_child(const struct sim_tree *tree, struct sim_name name)
{
    const struct sim_entry *entry = entry_at(tree, name);
    return entry ? entry->node : SIM_NONE;
}

uint32_t sim_tree_find(const struct sim_tree *tree, const char *path)
{
    struct path copy;
    snprintf(copy.text, sizeof copy.text, "%s", path);
    uint32_t node = SIM_ROOT_NODE;
    for (char *rest = copy.text, *part; node != SIM_NONE && (part = strsep(&rest, "/"));)
        if (*part && !same_text(part, "."))
            node = sim_tree_child(tree, (struct sim_name){node, part});
    return node;
}

static const uint8_t *block_bytes(const struct sim_node *node, uint64_t index)
{
    static const uint8_t hole[SIM_BLOCK];
    return index < node->blocks.count && node->blocks.items[index]
               ? node->blocks.items[index]->bytes
               : hole;
}

uint64_t sim_tree_read(const struct sim_tree *tree, uint32_t number, uint8_t *bytes, uint64_t size,
                       uint64_t offset)
{
    const struct sim_node *node = &tree->nodes.items[number];
    size = offset < node->size ? min_u64(size, node->size - offset) : 0;
    for (uint64_t done = 0, part; done < size; done += part) {
        uint64_t at = offset + done;
        part = min_u64(size - done, SIM_BLOCK - at % SIM_BLOCK);
        memcpy(bytes + done, block_bytes(node, at / SIM_BLOCK) + at % SIM_BLOCK, part);
    }
    return size;
}

static void write_bytes(struct sim_tree *tree, struct sim_node *node, const uint8_t *bytes,
                        uint64_t size, uint64_t offset)
{
    for (uint64_t done = 0, part; done < size; done += part) {
        uint64_t index = (offset + done) / SIM_BLOCK;
        uint64_t within = (offset + done) % SIM_BLOCK;
        part = min_u64(size - done, SIM_BLOCK - within);
        const uint8_t *old = block_bytes(node, index);
        if (bytes ? memcmp(old + within, bytes + done, part) == 0 : all_zero(old + within, part))
            continue;

        while (node->blocks.count <= index)
            MUST(vec_push(&node->blocks, NULL));
        struct sim_block **block = &node->blocks.items[index];
        if (!*block || (*block)->tree != tree) {
            MUST(*block = arena_alloc(&tree->arena, sizeof **block));
            (*block)->tree = tree;
            memcpy((*block)->bytes, old, SIM_BLOCK);
        }
        if (bytes)
            memcpy((*block)->bytes + within, bytes + done, part);
        else
            memset((*block)->bytes + within, 0, part);
    }
    node->size = max_u64(node->size, offset + size);
}

static void resize(struct sim_tree *tree, struct sim_node *node, uint64_t size)
{
    if (size < node->size) {
        write_bytes(tree, node, NULL, SIM_BLOCK - size % SIM_BLOCK, size);
        node->blocks.count = min_u64(node->blocks.count, size / SIM_BLOCK + 1);
    }
    node->size = size;
}

static void drop_entry(struct sim_tree *tree, uint32_t folder, struct sim_entry *entry)
{
    struct sim_node *parent = &tree->nodes.items[folder];
    tree->nodes.items[entry->node].links--;
    *entry = parent->entries.items[--parent->entries.count];
}

static void move(struct sim_tree *tree, const struct sim_change *change)
{
    bool has_folder = change->to.text && node_at(tree, change->to.folder)->links > 0;
    struct sim_node *node = node_at(tree, change->node);
    if (change->to.text ? !has_folder : node->entries.count > 0)
        return;

    struct sim_entry *entry = entry_at(tree, change->from);
    if (entry && entry->node == change->node)
        drop_entry(tree, change->from.folder, entry);
    if (!change->to.text)
        return;
    if ((entry = entry_at(tree, change->to)))
        drop_entry(tree, change->to.folder, entry);

    const char *name = arena_strdup(&tree->arena, change->to.text);
    MUST(name && vec_push(&tree->nodes.items[change->to.folder].entries,
                          (struct sim_entry){name, change->node}));
    node->is_folder = change->is_folder;
    node->links++;
    if (!node->owner.mode)
        node->owner = change->owner;
}

void sim_tree_apply(struct sim_tree *tree, const struct sim_change *change)
{
    if (change->kind == SIM_MOVE)
        move(tree, change);
    else if (change->kind == SIM_WRITE)
        write_bytes(tree, node_at(tree, change->node), change->bytes, change->size, change->offset);
    else if (change->kind == SIM_RESIZE)
        resize(tree, node_at(tree, change->node), change->size);
    else if (change->kind == SIM_OWN)
        node_at(tree, change->node)->owner = change->owner;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

struct sim_tree *sim_tree_load(const char *folder)
{
    struct sim_tree *tree = calloc(1, sizeof *tree);
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    MUST(tree && walk);
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DP)
            continue;
        /* Not the owner and mode that a new file gets, so that a comparison sees theirs. */
        bool is_folder = entry->fts_info == FTS_D;
        struct owner owner = {.user = 27, .group = 28, .mode = is_folder ? 0750 : 0640};
        uint32_t number = (uint32_t)tree->nodes.count;
        entry->fts_number = number;
        *node_at(tree, number) = (struct sim_node){
            .is_folder = is_folder, .links = entry->fts_level == 0, .owner = owner};
        if (entry->fts_level > 0)
            move(tree, &(struct sim_change){
                           .node = number,
                           .is_folder = is_folder,
                           .to = {(uint32_t)entry->fts_parent->fts_number, entry->fts_name}});
        if (!is_folder) {
            size_t size = disk_size(entry->fts_path);
            uint8_t *bytes = malloc(size + 1);
            MUST(bytes);
            disk_read_at(entry->fts_path, 0, bytes, size);
            write_bytes(tree, node_at(tree, number), bytes, size, 0);
            free(bytes);
        }
    }
    fts_close(walk);
    return tree;
}

static void save_node(const struct sim_tree *tree, uint32_t number, const char *path)
{
    const struct sim_node *node = &tree->nodes.items[number];
    if (node->is_folder) {
        MUST(mkdir(path, S_IRWXU) == 0);
        vec_each (entry, &node->entries)
            save_node(tree, entry->node, scratch_text("%s/%s", path, entry->name));
        return;
    }
    uint8_t *bytes = malloc(node->size + 1);
    MUST(bytes);
    disk_write(path, bytes, sim_tree_read(tree, number, bytes, node->size, 0));
    free(bytes);
}

void sim_tree_save(const struct sim_tree *tree, const char *folder)
{
    save_node(tree, SIM_ROOT_NODE, folder);
}

#define COPY_VEC(to, from)                                                             \
    do {                                                                               \
        *(to) = (__typeof__(*(to))){0};                                                \
        MUST(vec_reserve(to, (from)->count));                                          \
        if (((to)->count = (from)->count))                                             \
            memcpy((to)->items, (from)->items, (from)->count * sizeof *(from)->items); \
    } while (0)

struct sim_tree *sim_tree_copy(const struct sim_tree *tree)
{
    struct sim_tree *copy = calloc(1, sizeof *copy);
    MUST(copy);
    COPY_VEC(&copy->nodes, &tree->nodes);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        COPY_VEC(&copy->nodes.items[i].blocks, &tree->nodes.items[i].blocks);
        COPY_VEC(&copy->nodes.items[i].entries, &tree->nodes.items[i].entries);
    }
    return copy;
}

void sim_tree_free(struct sim_tree *tree)
{
    vec_each (node, &tree->nodes) {
        vec_free(&node->blocks);
        vec_free(&node->entries);
    }
    vec_free(&tree->nodes);
    arena_free(&tree->arena);
    free(tree);
}

struct comparison {
    const struct sim_tree *expected;
    const struct sim_tree *found;
    sim_filter *skip;
    struct sim_difference difference;
};

#define DIFFERS(comparison, ...) \
    (snprintf((comparison)->difference.text, sizeof(comparison)->difference.text, __VA_ARGS__) < 0)

static bool same_content(struct comparison *c, const struct sim_node *a, const struct sim_node *b,
                         const char *path)
{
    if (a->size != b->size)
        return DIFFERS(c, "%s has %" PRIu64 " bytes, not %" PRIu64, path, b->size, a->size);
    for (uint64_t i = 0; i < max_u64(a->blocks.count, b->blocks.count); i++)
        if (block_bytes(a, i) != block_bytes(b, i) &&
            memcmp(block_bytes(a, i), block_bytes(b, i), SIM_BLOCK) != 0)
            return DIFFERS(c, "%s differs in the block at byte %" PRIu64, path, i * SIM_BLOCK);
    return true;
}

static bool same_node(struct comparison *c, uint32_t expected, uint32_t found, const char *path)
{
    if (expected == SIM_NONE || found == SIM_NONE)
        return expected == found ||
               DIFFERS(c, "%s %s", path, found == SIM_NONE ? "is missing" : "should not be there");
    const struct sim_node *a = &c->expected->nodes.items[expected];
    const struct sim_node *b = &c->found->nodes.items[found];
    if (a->is_folder != b->is_folder || a->owner.user != b->owner.user ||
        a->owner.group != b->owner.group || a->owner.mode != b->owner.mode)
        return DIFFERS(c, "%s is %u:%u %o, not %u:%u %o", path, b->owner.user, b->owner.group,
                       b->owner.mode, a->owner.user, a->owner.group, a->owner.mode);

    struct path below;
    struct error err;
    vec_each (entry, &a->entries) {
        if (c->skip && c->skip(entry->name, c->expected->nodes.items[entry->node].is_folder))
            continue;
        MUST(path_join(&below, path, entry->name, &err));
        uint32_t other = sim_tree_child(c->found, (struct sim_name){found, entry->name});
        if (!same_node(c, entry->node, other, below.text))
            return false;
    }
    vec_each (entry, &b->entries)
        if (!(c->skip && c->skip(entry->name, c->found->nodes.items[entry->node].is_folder)) &&
            sim_tree_child(c->expected, (struct sim_name){expected, entry->name}) == SIM_NONE)
            return DIFFERS(c, "%s/%s should not be there", path, entry->name);
    return same_content(c, a, b, path);
}

struct sim_difference sim_tree_compare(const struct sim_tree *expected,
                                       const struct sim_tree *found, const char *path,
                                       sim_filter *skip)
{
    struct comparison comparison = {.expected = expected, .found = found, .skip = skip};
    same_node(&comparison, sim_tree_find(expected, path), sim_tree_find(found, path), path);
    return comparison.difference;
}
