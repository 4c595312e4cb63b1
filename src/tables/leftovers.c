#include "tables/leftovers.h"

#include "support/path.h"

enum { ID_DIGITS = 16 };

/* Sorted ids, from which follows what a server keeps. */
struct sorting {
    VEC(uint64_t) kept_tables;
    VEC(uint64_t) kept_indexes;       /* the FULLTEXT ones */
    VEC(uint64_t) with_kept_fulltext; /* tables */
    VEC(uint64_t) with_abandoned_fulltext;
};

static int compare_numbers(const void *a, const void *b)
{
    return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

#define HAS(list, number) (vec_search(list, &(uint64_t){number}, compare_numbers) != NULL)

static int compare_parts(const void *left, const void *right)
{
    const struct leftover_part *a = left;
    const struct leftover_part *b = right;
    return a->space != b->space ? compare_u64(a->space, b->space)
                                : compare_u64(a->number, b->number);
}

/* Tables */

/* A table that is being renamed has two rows, and stays if one of them does. */
static bool sort_rows(struct sorting *sorting, const struct dictionary *dictionary)
{
    bool ok = true;
    vec_each (table, &dictionary->tables)
        if (!table->rolled_back && !is_work_table(table->name))
            ok = ok && vec_push(&sorting->kept_tables, table->id);
    vec_each (index, &dictionary->indexes) {
        bool fulltext = index->type & INDEX_FULLTEXT;
        if (fulltext && index->abandoned)
            ok = ok && vec_push(&sorting->with_abandoned_fulltext, index->table);
        else if (fulltext)
            ok = ok && vec_push(&sorting->with_kept_fulltext, index->table) &&
                 vec_push(&sorting->kept_indexes, index->id);
    }
    vec_sort(&sorting->kept_tables, compare_numbers);
    vec_sort(&sorting->kept_indexes, compare_numbers);
    vec_sort(&sorting->with_kept_fulltext, compare_numbers);
    vec_sort(&sorting->with_abandoned_fulltext, compare_numbers);
    return ok;
}

/* Takes an id and the underscore after it. */
static bool take_id(const char **text, uint64_t *out)
{
    if (strspn(*text, "0123456789abcdef") != ID_DIGITS || (*text)[ID_DIGITS] != '_')
        return false;
    *out = strtoull(*text, NULL, 16);
    *text += ID_DIGITS + 1;
    return true;
}

/* FTS_<table>_<index>_INDEX_1 serves one FULLTEXT index, and FTS_<table>_CONFIG all of a table's.
 * Their rows are committed long before the ALTER that makes them is. */
static bool serves_no_index(const struct sorting *sorting, const char *name)
{
    uint64_t table, index;
    name = path_name(name);
    if (!starts_with(name, "FTS_"))
        return false;
    name += strlen("FTS_");
    if (!take_id(&name, &table))
        return false;
    if (!HAS(&sorting->kept_tables, table))
        return true;
    return take_id(&name, &index) ? !HAS(&sorting->kept_indexes, index)
                                  : HAS(&sorting->with_abandoned_fulltext, table) &&
                                        !HAS(&sorting->with_kept_fulltext, table);
}

static bool find_tables(struct leftovers *out, const struct dictionary *dictionary)
{
    struct sorting sorting = {0};
    bool ok = sort_rows(&sorting, dictionary);
    vec_each (table, &dictionary->tables)
        if (!HAS(&sorting.kept_tables, table->id) || serves_no_index(&sorting, table->name))
            ok = ok && vec_push(&out->tables, table->id);
    vec_sort(&out->tables, compare_numbers);
    vec_free(&sorting.kept_tables);
    vec_free(&sorting.kept_indexes);
    vec_free(&sorting.with_kept_fulltext);
    vec_free(&sorting.with_abandoned_fulltext);
    return ok;
}

/* Trees */

/* To undo the change of a row, a server looks for that row, even in a table that it drops next. */
static bool is_freed_unread(const struct leftovers *leftovers,
                            const struct transactions *transactions,
                            const struct dictionary_index *index)
{
    return index->abandoned ||
           ((HAS(&leftovers->tables, index->table) ||
             transactions_have_change(transactions, (struct undo_change){index->table, true})) &&
            !transactions_have_change(transactions, (struct undo_change){index->table, false}));
}

static bool add_segment(struct leftovers *out, struct view_reader *reader,
                        const struct space *space, uint32_t root, const uint8_t *header,
                        struct error *err)
{
    PINNED_PAGE(page);
    struct segment_inode inode;
    if (!page_get(reader, space, get_be32(header + 4), &page, err))
        return false;
    if (!page->plain ||
        !space_read_inode(&space->format, page->plain, get_be16(header + 8), &inode))
        return true;

    bool ok = vec_push(&out->segments, (struct leftover_part){space->id, inode.id});
    for (size_t i = 0; ok && i < inode.fragment_count; i++) {
        uint32_t number = get_be32(inode.fragments + 4 * i);
        ok = number == PAGE_NONE || number == root ||
             vec_push(&out->fragments, (struct leftover_part){space->id, number});
    }
    return ok || error_no_memory(err);
}

/* A root or an inode that cannot be read excuses nothing; the pass over the pages reports it. */
static bool add_tree(struct leftovers *out, struct view_reader *reader,
                     const struct dictionary_index *index, struct error *err)
{
    const struct space *space = view_find_space(reader->view, index->space);
    PINNED_PAGE(root);
    if (!vec_push(&out->trees, index->id))
        return error_no_memory(err);
    if (!space || space->state != SPACE_READABLE || index->root >= space->size)
        return true;
    if (!page_get(reader, space, index->root, &root, err))
        return false;
    return !root->plain || get_be64(root->plain + INDEX_AT_ID) != index->id ||
           (add_segment(out, reader, space, index->root, root->plain + INDEX_AT_LEAF_SEGMENT,
                        err) &&
            add_segment(out, reader, space, index->root, root->plain + INDEX_AT_TOP_SEGMENT, err));
}

bool leftovers_find(struct leftovers *out, const struct dictionary *dictionary,
                    const struct transactions *transactions, struct view_reader *reader,
                    struct error *err)
{
    bool ok = find_tables(out, dictionary) || error_no_memory(err);
    vec_each (index, &dictionary->indexes)
        if (is_freed_unread(out, transactions, index))
            ok = ok && add_tree(out, reader, index, err);
    vec_sort(&out->trees, compare_numbers);
    vec_sort(&out->segments, compare_parts);
    vec_sort(&out->fragments, compare_parts);
    return ok;
}

void leftovers_free(struct leftovers *leftovers)
{
    vec_free(&leftovers->tables);
    vec_free(&leftovers->trees);
    vec_free(&leftovers->segments);
    vec_free(&leftovers->fragments);
}

bool leftovers_have_table(const struct leftovers *leftovers, const struct dictionary_table *table)
{
    return HAS(&leftovers->tables, table->id);
}

bool leftovers_have_tree(const struct leftovers *leftovers, const struct dictionary_index *index)
{
    return HAS(&leftovers->trees, index->id);
}

bool leftovers_page_use(const struct leftovers *leftovers, struct view_reader *reader,
                        const struct space *space, uint32_t number, enum page_use *out,
                        struct error *err)
{
    if (!view_page_use(reader, space, number, out, err))
        return false;
    if (*out != USE_IN_USE || !leftovers->segments.count)
        return true;
    PINNED_PAGE(descriptors);
    if (!page_get(reader, space, space_descriptor_page(&space->format, number), &descriptors, err))
        return false;
    struct leftover_part page = {space->id, number};
    struct leftover_part segment = {
        space->id, space_descriptor_segment(&space->format, descriptors->plain, number)};
    if (vec_search(&leftovers->segments, &segment, compare_parts) ||
        vec_search(&leftovers->fragments, &page, compare_parts))
        *out = USE_FREE;
    return true;
}
