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

#define HAS(list, number) (vec_search(list, &(uint64_t){number}, compare_numbers) != NULL)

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

/* A root or an inode that cannot be read excuses nothing; the pass over the pages reports it. */
static bool add_tree(struct leftovers *out, struct view_reader *reader,
                     const struct dictionary_index *index, struct error *err)
{
    const struct space *space = view_find_space(reader->view, index->space);
    if (!vec_push(&out->trees, index->id))
        return error_no_memory(err);
    return !space || space->state != SPACE_READABLE ||
           tree_pages_add(&out->pages, reader, space, index->id, index->root, err);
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
    tree_pages_sort(&out->pages);
    return ok;
}

void leftovers_free(struct leftovers *leftovers)
{
    vec_free(&leftovers->tables);
    vec_free(&leftovers->trees);
    tree_pages_free(&leftovers->pages);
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
    bool is_left_over = false;
    if (!view_page_use(reader, space, number, out, err) ||
        (*out == USE_IN_USE &&
         !tree_pages_have(&leftovers->pages, reader, space, number, &is_left_over, err)))
        return false;
    if (is_left_over)
        *out = USE_FREE;
    return true;
}
