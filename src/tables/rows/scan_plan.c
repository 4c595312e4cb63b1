/* Finds the leaves of an index: from the root down, or for a salvage among all pages if need be. */
#include <ctype.h>
#include <inttypes.h>

#include "tables/rows/leaf.h"
#include "tables/rows/scan.h"

bool scan_plan_need_page(const struct scan_plan *plan, struct view_reader *reader, size_t position,
                         const struct page **page, struct error *err)
{
    const uint32_t *number = &plan->leaves.items[position];
    if (!index_need_page(reader, plan->table, plan->index, *number, page, err))
        return false;
    const uint8_t *plain = (*page)->plain;
    return (get_be16(plain + INDEX_AT_LEVEL) == plan->level &&
            get_be32(plain + PAGE_AT_PREVIOUS) == (position ? number[-1] : PAGE_NONE) &&
            get_be32(plain + PAGE_AT_NEXT) ==
                (position + 1 < plan->leaves.count ? number[1] : PAGE_NONE)) ||
           error_set(err, CODE_ROWS_DAMAGED,
                     "page %" PRIu32 " is not where the pages above it have it", *number);
}

/* Replaces the pages of one level by their children. */
static bool descend(struct scan_plan *plan, struct view_reader *reader,
                    struct page_records *records, struct error *err)
{
    struct scan_plan above = *plan;
    memset(&plan->leaves, 0, sizeof plan->leaves);
    plan->level--;
    bool ok = true;
    for (size_t i = 0; ok && i < above.leaves.count; i++) {
        PINNED_PAGE(page);
        ok = scan_plan_need_page(&above, reader, i, &page, err) &&
             page_records_first(records, plan->table, plan->index, page->plain, err);
        if (ok && (page_records_ended(records) || plan->leaves.count > plan->table->space->size))
            ok = error_set(err, CODE_ROWS_DAMAGED, "page %" PRIu32 " has no children of its own",
                           records->page);
        while (ok && !page_records_ended(records))
            ok = (vec_push(&plan->leaves, page_records_child(records)) || error_no_memory(err)) &&
                 page_records_next(records, err);
    }
    scan_plan_free(&above);
    return ok;
}

bool scan_plan_of_index(struct scan_plan *plan, const struct stored_table *table,
                        const struct stored_index *index, struct view_reader *reader,
                        struct error *err)
{
    *plan = (struct scan_plan){.table = table, .index = index};
    if (table->emptied)
        return true;
    PINNED_PAGE(root);
    if (!index_need_page(reader, table, index, index->root, &root, err))
        return false;
    plan->level = get_be16(root->plain + INDEX_AT_LEVEL);
    struct page_records *records = page_records_new(err);
    bool ok = records && (vec_push(&plan->leaves, index->root) || error_no_memory(err));
    while (ok && plan->level)
        ok = descend(plan, reader, records, err);
    page_records_free(records);
    plan->range_count = 1;
    plan->range_leaves = plan->leaves.count;
    return ok;
}

bool scan_plan_make(struct scan_plan *plan, const struct stored_table *table,
                    struct view_reader *reader, uint64_t range_bytes, struct error *err)
{
    if (!scan_plan_of_index(plan, table, table->indexes, reader, err))
        return false;
    uint64_t wanted = range_bytes / table->space->format.logical_size;
    plan->range_leaves = max_u64(min_u64(wanted, plan->leaves.count), 1);
    plan->range_count = (plan->leaves.count + plan->range_leaves - 1) / plan->range_leaves;
    return true;
}

void scan_plan_free(struct scan_plan *plan)
{
    vec_free(&plan->leaves);
}

/* Salvage */

struct loose_leaf {
    uint32_t number;
    uint32_t previous;
    uint32_t next;
    bool surely_used;
};

/* Leaves that name each other as neighbours. */
struct leaf_run {
    const struct loose_leaf *first;
    const struct stored_index *index;
    struct kept_key key; /* its first, if that can be read */
};

struct search {
    struct scan_plan *plan;
    struct view_reader *reader;
    VEC(struct loose_leaf) leaves; /* by number */
    VEC(struct leaf_run) runs;
};

static bool note_page(struct search *search, uint32_t number, struct error *err)
{
    const struct scan_plan *plan = search->plan;
    enum page_use use;
    PINNED_PAGE(page);
    if (!view_page_use(search->reader, plan->table->space, number, &use, err))
        return false;
    if (use == USE_FREE)
        return true;
    if (!index_need_page(search->reader, plan->table, plan->index, number, &page, err))
        return error_is_damage(err);
    struct loose_leaf leaf = {number, get_be32(page->plain + PAGE_AT_PREVIOUS),
                              get_be32(page->plain + PAGE_AT_NEXT), use == USE_IN_USE};
    return get_be16(page->plain + INDEX_AT_LEVEL) || vec_push(&search->leaves, leaf) ||
           error_no_memory(err);
}

static const struct loose_leaf *neighbour(const struct search *search,
                                          const struct loose_leaf *leaf, bool forward)
{
    const struct loose_leaf *found =
        vec_search(&search->leaves, forward ? &leaf->next : &leaf->previous, compare_ids);
    return found && (forward ? found->previous : found->next) == leaf->number ? found : NULL;
}

/* Where a collation decides, this guess is right for plain ASCII. A wrong one loses no row. */
static int guess_order(const struct stored_index *index, const struct stored_value *a,
                       const struct stored_value *b)
{
    int order = compare_keys(index, a, b);
    for (uint32_t i = 0; order == KEY_ORDER_UNKNOWN && i < index->key_count; i++) {
        int found = 0;
        for (uint32_t at = 0; !found && at < a[i].size && at < b[i].size; at++)
            found = toupper(a[i].bytes[at]) - toupper(b[i].bytes[at]);
        found = found ? found : compare_u64(a[i].size, b[i].size);
        if (found)
            return index->fields[i].descending ? -found : found;
    }
    return order == KEY_ORDER_UNKNOWN ? 0 : order;
}

static int compare_runs(const void *left, const void *right)
{
    const struct leaf_run *a = left;
    const struct leaf_run *b = right;
    if (!a->key.fields || !b->key.fields)
        return !b->key.fields - !a->key.fields;
    return guess_order(a->index, a->key.fields, b->key.fields);
}

/* A page that may be free is an old copy unless a neighbour vouches for it. */
static bool note_run(struct search *search, struct page_records *records,
                     const struct loose_leaf *leaf, struct error *err)
{
    const struct scan_plan *plan = search->plan;
    if (neighbour(search, leaf, false) || (!leaf->surely_used && !neighbour(search, leaf, true)))
        return true;
    if (!vec_push(&search->runs, (struct leaf_run){leaf, plan->index, {0}}))
        return error_no_memory(err);
    PINNED_PAGE(page);
    if (!index_need_page(search->reader, plan->table, plan->index, leaf->number, &page, err))
        return false;
    if (page_records_first(records, plan->table, plan->index, page->plain, err))
        return page_records_ended(records) ||
               key_keep(&search->runs.items[search->runs.count - 1].key, plan->index,
                        records->fields, err);
    return error_is_damage(err);
}

static bool search_leaves(struct scan_plan *plan, struct view_reader *reader, struct error *err)
{
    const struct space *space = plan->table->space;
    const struct space_file *last = &space->files[space->file_count - 1];
    struct search search = {.plan = plan, .reader = reader};
    struct page_records *records = page_records_new(err);
    bool ok = records;
    for (uint32_t number = 0; ok && number < (uint64_t)last->first_page + last->page_count;
         number++)
        ok = note_page(&search, number, err);
    vec_each (leaf, &search.leaves)
        ok = ok && note_run(&search, records, leaf, err);
    vec_sort(&search.runs, compare_runs);

    plan->leaves.count = plan->level = 0;
    vec_each (run, &search.runs) {
        for (const struct loose_leaf *leaf = run->first; ok && leaf;
             leaf = neighbour(&search, leaf, true))
            ok = vec_push(&plan->leaves, leaf->number) || error_no_memory(err);
        free(run->key.fields);
    }
    page_records_free(records);
    vec_free(&search.leaves);
    vec_free(&search.runs);
    return ok;
}

/* Only the root tells that a table had an instant ALTER, and which fields its old records have. */
static bool check_layout_is_known(const struct scan_plan *plan, struct view_reader *reader,
                                  struct error *err)
{
    const struct stored_table *table = plan->table;
    struct index_page leaf;
    PINNED_PAGE(page);
    if (table->instant || table->space->format.zip || !plan->leaves.count)
        return true;
    if (!index_need_page(reader, table, plan->index, plan->leaves.items[0], &page, err))
        return false;
    uint32_t first = index_open(&leaf, page->bytes, table->space->format.logical_size,
                                table->flags & TABLE_COMPACT)
                         ? rec_next(&leaf, leaf.infimum)
                         : REC_NONE;
    return first == REC_NONE || !(*rec_flags(&leaf, first) & REC_INFO_MINIMUM) ||
           error_set(err, CODE_ROWS_DAMAGED,
                     "the table had an instant ALTER, so its rows cannot be cut without its root, "
                     "page %" PRIu32,
                     plan->index->root);
}

bool scan_plan_salvage(struct scan_plan *plan, const struct stored_table *table,
                       struct view_reader *reader, struct error *err)
{
    bool ok = scan_plan_of_index(plan, table, table->indexes, reader, err) ||
              (error_is_damage(err) && search_leaves(plan, reader, err) &&
               check_layout_is_known(plan, reader, err));
    plan->salvages = true;
    plan->range_count = !table->emptied;
    return ok;
}
