/* An entry of a row that no open transaction has changed is committed unless it is delete-marked.
 * Of a changed row, the entry is committed that equals the one of its committed version, marked or
 * not. The sums of hashes prove that the picked entries are all and only those of the rows. */
#include "tables/rows/entries.h"

#include <inttypes.h>

#include "tables/rows/entry_hash.h"
#include "tables/rows/source.h"
#include "tables/rows/versions.h"

typedef VEC(uint64_t) hash_list;

struct expectation {
    uint64_t sum;
    hash_list of_changed; /* the committed entries of changed rows; sorted */
};

struct committed_entries {
    const struct stored_table *table;
    const struct index_recipes *recipes;
    struct expectation *expected; /* by index */
    uint64_t rows;
    hash_list changed_keys; /* in every version; sorted */
    struct arena arena;
};

typedef bool record_visit(void *context, struct page_records *records, struct error *err);

static bool each_record(const struct stored_table *table, const struct stored_index *index,
                        struct view_reader *reader, record_visit *visit, void *context,
                        struct error *err)
{
    struct scan_plan plan = {0};
    struct page_records *records = page_records_new(err);
    bool ok = records && scan_plan_of_index(&plan, table, index, reader, err);
    for (size_t i = 0; ok && i < plan.leaves.count; i++) {
        const struct buffered_page *buffered = NULL;
        PINNED_PAGE(page);
        ok = index_is_clustered(index) ||
             change_buffer_find(&table->source->buffer, reader, table->space, plan.leaves.items[i],
                                &buffered, err);
        if (ok && !index_is_clustered(index) && (buffered || table->source->buffer.unknown))
            ok = error_set(err, CODE_UNSUPPORTED, "some of its entries are in the change buffer");
        ok = ok && scan_plan_need_page(&plan, reader, i, &page, err) &&
             page_records_first(records, table, index, page->plain, err);
        while (ok && !page_records_ended(records))
            ok = visit(context, records, err) && page_records_next(records, err);
    }
    scan_plan_free(&plan);
    page_records_free(records);
    return ok;
}

/* The rows */

struct learning {
    struct committed_entries *entries;
    struct view_reader *reader;
    struct row_version version;
};

static bool learn_row(void *context, struct page_records *records, struct error *err)
{
    struct learning *learning = context;
    struct committed_entries *entries = learning->entries;
    const struct stored_table *table = entries->table;
    struct row_version *version = &learning->version;
    row_version_begin(version, table, records);
    bool changed = version->unfinished;
    for (bool more = changed; more;) {
        if (!vec_push(&entries->changed_keys,
                      short_entry_hash(&entries->recipes->key, records->fields)))
            return error_no_memory(err);
        more = version->unfinished;
        if (more && !row_version_back(version, table, learning->reader, err))
            return false;
    }
    entries->rows += version->exists;
    for (uint32_t i = 1; version->exists && i < table->index_count; i++) {
        uint64_t hash;
        if (!entry_hash(&entries->recipes[i].of_row, records->fields, learning->reader,
                        table->space, &hash, err))
            return false;
        entries->expected[i].sum += hash;
        if (changed && !vec_push(&entries->expected[i].of_changed, hash))
            return error_no_memory(err);
    }
    return true;
}

bool committed_entries_new(struct committed_entries **out, const struct stored_table *table,
                           struct view_reader *reader, struct error *err)
{
    struct committed_entries *entries = *out = calloc(1, sizeof *entries);
    if (!entries)
        return error_no_memory(err);
    entries->table = table;
    entries->recipes = recipes_make(table, &entries->arena, err);
    entries->expected =
        arena_alloc(&entries->arena, table->index_count * sizeof *entries->expected);
    if (!entries->recipes || !entries->expected)
        return error_no_memory(err);
    struct learning learning = {.entries = entries, .reader = reader};
    bool ok = each_record(table, table->indexes, reader, learn_row, &learning, err);
    row_version_free(&learning.version);
    vec_sort_unique(&entries->changed_keys, compare_numbers);
    for (uint32_t i = 1; i < table->index_count; i++)
        vec_sort(&entries->expected[i].of_changed, compare_numbers);
    return ok;
}

void committed_entries_free(struct committed_entries *entries)
{
    if (!entries)
        return;
    for (uint32_t i = 0; entries->expected && i < entries->table->index_count; i++)
        vec_free(&entries->expected[i].of_changed);
    vec_free(&entries->changed_keys);
    arena_free(&entries->arena);
    free(entries);
}

/* The entries */

struct picking {
    const struct committed_entries *entries;
    size_t index;
    entry_visit *visit;
    void *context;
    uint64_t sum;
    uint64_t count;
    uint64_t of_changed;
};

static bool pick_entry(void *context, struct page_records *records, struct error *err)
{
    struct picking *picking = context;
    const struct committed_entries *entries = picking->entries;
    const struct index_recipes *recipes = &entries->recipes[picking->index];
    uint64_t key = short_entry_hash(&recipes->key, records->fields);
    uint64_t hash = short_entry_hash(&recipes->of_entry, records->fields);
    bool changed = vec_search(&entries->changed_keys, &key, compare_numbers);
    if (changed ? !vec_search(&entries->expected[picking->index].of_changed, &hash, compare_numbers)
                : records->record.deleted)
        return true;
    picking->sum += hash;
    picking->count++;
    picking->of_changed += changed;
    return picking->visit(picking->context, records->fields, err);
}

bool committed_entries_scan(const struct committed_entries *entries,
                            const struct stored_index *index, struct view_reader *reader,
                            entry_visit *visit, void *context, struct error *err)
{
    const struct stored_table *table = entries->table;
    struct picking picking = {entries, (size_t)(index - table->indexes), visit, context, 0, 0, 0};
    const struct expectation *expected = &entries->expected[picking.index];
    if (!index_mirrors_rows(index))
        return error_set(err, CODE_UNSUPPORTED, "it does not have one entry for each row");
    if (entries->changed_keys.count && entries->recipes[picking.index].has_virtual)
        return error_set(err, CODE_UNSUPPORTED,
                         "it is on a virtual column, and an open transaction has changed rows");
    if (!each_record(table, index, reader, pick_entry, &picking, err))
        return false;
    if (picking.of_changed < expected->of_changed.count)
        return error_set(err, CODE_UNSUPPORTED,
                         "an open transaction has overwritten some of its entries");
    return (picking.sum == expected->sum && picking.count == entries->rows) ||
           error_set(err, CODE_INDEX_MISMATCH,
                     "its %" PRIu64 " entries are not those of the table's %" PRIu64 " rows",
                     picking.count, entries->rows);
}
