/* Whether the pages of each index form one tree. That takes no column definitions, and finds pages
 * that have a good checksum but are of another time than their neighbours. */
#include <inttypes.h>
#include <stdio.h>

#include "check/checking.h"
#include "support/workers.h"
#include "tables/btree.h"
#include "view/page_fault.h"

/* Its free list keeps pages that look like the tree's. */
#define CHANGE_BUFFER_INDEX UINT64_C(0xFFFFFFFF00000000)
/* The indexes of the first SYS_ tables have no rows in SYS_INDEXES. */
enum { LAST_BUILT_IN_INDEX = 5 };

/* The levels of one index, from the leaves up. */
struct tree {
    const struct space *space;
    const struct level *levels;
    size_t count;
};

struct forest {
    const struct checking *checking;
    struct view_reader *readers;
    VEC(const struct dictionary_table *) tables; /* the settled ones, by id */
};

/* One thread's work on one space. */
struct visit {
    const struct forest *forest;
    struct view_reader *reader;
};

static bool check_level(const struct tree *tree, uint32_t height, struct error *err)
{
    const struct level *level = &tree->levels[height];
    if (level->height != height)
        return error_set(err, CODE_BTREE_DAMAGED, "it has no page on level %" PRIu32, height);
    if (level->heads != 1 || level->links != 0)
        return error_set(err, CODE_BTREE_DAMAGED,
                         "the %" PRIu32 " pages on level %" PRIu32 " are not linked in one chain",
                         level->pages, height);
    if (height && level->rows != level[-1].pages)
        return error_set(err, CODE_BTREE_DAMAGED,
                         "level %" PRIu32 " points to %" PRIu64 " pages, but there are %" PRIu32,
                         height, level->rows, level[-1].pages);
    return true;
}

static bool count_segment(struct visit *visit, const struct space *space, const uint8_t *header,
                          uint64_t *pages, struct error *err)
{
    PINNED_PAGE(inodes);
    struct segment_inode inode;
    if (!view_need_page(visit->reader, space, get_be32(header + 4), CODE_BTREE_DAMAGED, &inodes,
                        err))
        return error_wrap(err, "its segment");
    if (get_be32(header) != space->id ||
        !space_read_inode(&space->format, inodes->plain, get_be16(header + 8), &inode))
        return error_set(err, CODE_BTREE_DAMAGED, "its root names a segment that is not in use");
    *pages += inode.used_pages;
    return true;
}

/* `root` is PAGE_NONE if no dictionary gives it. */
static bool check_tree(struct visit *visit, const struct tree *tree, uint32_t root,
                       struct error *err)
{
    if (!tree->count)
        return error_set(err, CODE_BTREE_DAMAGED, "no page in use belongs to it");
    uint64_t pages = 0;
    for (uint32_t height = 0; height < tree->count; height++) {
        if (!check_level(tree, height, err))
            return false;
        pages += tree->levels[height].pages;
    }
    const struct level *top = &tree->levels[tree->count - 1];
    if (top->pages != 1)
        return error_set(err, CODE_BTREE_DAMAGED, "its top level has %" PRIu32 " pages",
                         top->pages);
    if (root != PAGE_NONE && top->head != root)
        return error_set(err, CODE_BTREE_DAMAGED,
                         "its top is page %" PRIu32 ", but its root is page %" PRIu32, top->head,
                         root);

    /* The segments also hold the pages of long values. */
    uint64_t owned = 0;
    return count_segment(visit, tree->space, top->segments[0], &owned, err) &&
           count_segment(visit, tree->space, top->segments[1], &owned, err) &&
           (owned >= pages ||
            error_set(err, CODE_BTREE_DAMAGED,
                      "it has %" PRIu64 " pages, but its segments own %" PRIu64, pages, owned));
}

/* The first tree of a space whose index id is `index` or above. */
static struct tree next_tree(const struct levels *levels, const struct space *space, uint64_t index)
{
    const struct level *all = levels->all.items;
    size_t first;
    vec_lower_bound(first, &levels->all, at,
                    all[at].space != space->id ? all[at].space < space->id : all[at].index < index);
    struct tree tree = {.space = space};
    for (size_t at = first;
         at < levels->all.count && all[at].space == space->id && all[at].index == all[first].index;
         at++)
        tree = (struct tree){space, &all[first], tree.count + 1};
    return tree;
}

static bool report_tree(const struct visit *visit, const struct space *space, const char *table,
                        const char *index, const struct error *err)
{
    const struct view *view = visit->forest->checking->view;
    if (!error_is_damage(err))
        return err->code == CODE_KEY_MISSING;
    struct place place = place_of_stale_page(view, space);
    marks_of(visit->forest->checking, space)->broken_tree = true;
    report_add(view->report, CODE_BTREE_DAMAGED, &place, "index %s%s%s: %s", index,
               table ? " of " : "", table ? table : "", err->text);
    return true;
}

static int compare_tables(const void *a, const void *b)
{
    return compare_u64((*(const struct dictionary_table *const *)a)->id,
                       (*(const struct dictionary_table *const *)b)->id);
}

/* Pages of an index that the dictionary lacks are those of one that is being dropped. */
static bool check_listed_trees(struct visit *visit, const struct space *space, struct error *err)
{
    const struct checking *checking = visit->forest->checking;
    size_t count;
    const struct dictionary_index *first =
        dictionary_space_indexes(&checking->dictionary, space->id, &count);
    for (size_t i = 0; i < count; i++) {
        const struct dictionary_index *index = &first[i];
        const struct dictionary_table *key = &(struct dictionary_table){.id = index->table};
        const struct dictionary_table *const *table =
            vec_search(&visit->forest->tables, &key, compare_tables);
        if (!table || !index->settled || index->root == PAGE_NONE || index->type & INDEX_CORRUPT ||
            leftovers_have_tree(&checking->leftovers, index) ||
            index_shares_its_id(index, first, count))
            continue;
        struct tree tree = next_tree(&checking->levels, space, index->id);
        if (tree.count && tree.levels->index != index->id)
            tree.count = 0;
        if (!check_tree(visit, &tree, index->root, err) &&
            !report_tree(visit, space, (*table)->name, index->name, err))
            return false;
    }
    return true;
}

static bool check_found_trees(struct visit *visit, const struct space *space, uint64_t first_index,
                              uint64_t last_index, struct error *err)
{
    const struct levels *levels = &visit->forest->checking->levels;
    for (struct tree tree = next_tree(levels, space, first_index); tree.count;) {
        uint64_t index = tree.levels->index;
        char name[24];
        snprintf(name, sizeof name, "%" PRIu64, index);
        if (index <= last_index && index != CHANGE_BUFFER_INDEX &&
            !check_tree(visit, &tree, PAGE_NONE, err) &&
            !report_tree(visit, space, NULL, name, err))
            return false;
        if (index >= last_index)
            break;
        tree = next_tree(levels, space, index + 1);
    }
    return true;
}

static bool check_space(void *context, unsigned worker, size_t number, struct error *err)
{
    const struct forest *forest = context;
    const struct space *space = &forest->checking->view->spaces.items[number];
    struct visit visit = {.forest = forest, .reader = &forest->readers[worker]};
    const struct space_marks *marks = marks_of(forest->checking, space);
    /* A tree with a page missing would only repeat that fault. */
    if (space->state != SPACE_READABLE || marks->damaged || marks->has_locked)
        return true;
    if (!forest->checking->has_dictionary)
        return check_found_trees(&visit, space, 0, UINT64_MAX, err);
    return check_listed_trees(&visit, space, err) &&
           check_found_trees(&visit, space, SDI_INDEX, SDI_INDEX, err) &&
           (space->id != SPACE_SYSTEM ||
            check_found_trees(&visit, space, 0, LAST_BUILT_IN_INDEX, err));
}

bool check_trees(struct checking *checking, struct error *err)
{
    const struct view *view = checking->view;
    struct forest forest = {checking, .readers = view_readers_new(view, err)};
    bool ok = forest.readers;
    vec_each (table, &checking->dictionary.tables)
        if (ok && !table->uncommitted && !table->discarded &&
            !leftovers_have_table(&checking->leftovers, table))
            ok = vec_push(&forest.tables, table) || error_no_memory(err);
    vec_sort(&forest.tables, compare_tables);
    levels_merge(&checking->levels);

    ok = ok && workers_run(view->context->threads, view->spaces.count, check_space, &forest, err);
    view_readers_free(forest.readers);
    vec_free(&forest.tables);
    return ok;
}
