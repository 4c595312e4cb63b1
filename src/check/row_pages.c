#include "check/row_pages.h"

#include <inttypes.h>

/* An entry of a page that has buffered changes. */
struct live_entry {
    uint64_t identity; /* a hash of all its fields */
    struct entry_sum sum;
};

/* The work on the records of one page. */
struct reading {
    const struct page_visit *visit;
    struct page_records *records;
    const struct checked_table *table;
    const struct index_recipes *recipes; /* of the page's index */
    struct entry_sum *sums;
    bool is_later; /* it takes just the rows that the pass left, and may read other pages */
    bool leaves_some;
    bool incomparable;
    uint64_t rows;
};

void row_worker_free(struct row_worker *worker)
{
    page_records_free(worker->records);
    row_version_free(&worker->version);
    vec_free(&worker->packer.bytes);
    vec_free(&worker->sums);
    vec_free(&worker->later);
    vec_free(&worker->entries);
}

bool rows_take_memory(struct row_context *context, struct checked_space *space, uint64_t size)
{
    if (space->lacks_room || context->memory_left < (int64_t)size) {
        space->lacks_room = true;
        return false;
    }
    context->memory_left -= (int64_t)size;
    space->memory += size;
    return true;
}

bool rows_keep_fault(struct checked_space *space, struct checked_index *index, uint32_t page,
                     struct error *err)
{
    if (!error_is_unreadable(err))
        return false;
    pthread_mutex_lock(&space->lock);
    bool is_lowest = !index->fault || page < index->fault_page;
    if (!index->fault)
        index->fault = malloc(sizeof *err);
    if (index->fault && is_lowest) {
        *index->fault = *err;
        index->fault_page = page;
    }
    bool ok = index->fault;
    pthread_mutex_unlock(&space->lock);
    return ok || error_no_memory(err);
}

static bool is_changed(const struct reading *reading, const struct stored_value *fields)
{
    return reading->table->has_changed_keys &&
           changed_keys_have(&reading->visit->context->changed, reading->table->stored.id,
                             short_entry_hash(&reading->recipes->key, fields));
}

/* Rows */

static bool test_long_values(const struct reading *reading, struct error *err)
{
    const struct page_visit *visit = reading->visit;
    const struct page_records *records = reading->records;
    for (uint32_t i = 0; i < records->index->field_count; i++) {
        const uint8_t *pointer = records->fields[i].pointer;
        if (!pointer || records->index->fields[i].column->kind == STORED_DROPPED)
            continue;
        struct later_work work = {visit->index, records->page, true, {0}};
        memcpy(work.pointer, pointer, sizeof work.pointer);
        if (reading->is_later ? !long_value_test(visit->reader, visit->space->space, pointer,
                                                 visit->space->parts, err)
                              : !vec_push(&visit->worker->later, work) && !error_no_memory(err))
            return false;
    }
    return true;
}

static bool indexes_long_value(const struct reading *reading)
{
    const struct checked_table *table = reading->table;
    for (uint32_t i = 1; i < table->stored.index_count; i++) {
        const struct entry_recipe *recipe = &table->recipes[i].of_row;
        for (const struct entry_part *part = recipe->parts;
             part && part < recipe->parts + recipe->count; part++)
            if (entry_part_needs_pages(part, &reading->records->fields[part->position]))
                return true;
    }
    return false;
}

static bool expect_entries(const struct reading *reading, struct error *err)
{
    const struct checked_table *table = reading->table;
    for (uint32_t i = 1; i < table->stored.index_count; i++) {
        uint64_t hash;
        if (!entry_hash(&table->recipes[i].of_row, reading->records->fields, reading->visit->reader,
                        table->stored.space, &hash, err))
            return false;
        reading->sums[i].hashes += hash;
        reading->sums[i].count++;
    }
    return true;
}

/* Only the long values of the committed version are sure to be whole. */
static bool take_row(struct reading *reading, struct error *err)
{
    const struct stored_table *table = &reading->table->stored;
    struct page_records *records = reading->records;
    struct row_version *version = &reading->visit->worker->version;
    version->exists = !records->record.deleted;
    version->unfinished = false;
    if (table->touched)
        row_version_begin(version, table, records);
    bool waits = version->unfinished ||
                 (records->has_long && version->exists && indexes_long_value(reading));
    reading->leaves_some |= waits;
    if (waits != reading->is_later)
        return true;

    bool changed = is_changed(reading, records->fields);
    /* Undo names the key that a row had, but not one that only a collation takes for the same. */
    reading->incomparable |= version->unfinished && !changed;
    while (version->unfinished)
        if (!row_version_back(version, table, reading->visit->reader, err))
            return false;
    if (!version->exists)
        return true;
    reading->rows++;
    return (!(records->has_long || waits) || test_long_values(reading, err)) &&
           (changed || expect_entries(reading, err));
}

/* Entries */

static struct entry_sum sum_of_entry(const struct reading *reading,
                                     const struct stored_value *fields)
{
    return is_changed(reading, fields)
               ? (struct entry_sum){0}
               : (struct entry_sum){short_entry_hash(&reading->recipes->of_entry, fields), 1};
}

static void add_sum(struct entry_sum *to, struct entry_sum sum)
{
    to->hashes += sum.hashes;
    to->count += sum.count;
}

static bool change_entry(void *context, const struct stored_value *fields, bool inserts,
                         struct error *err)
{
    const struct reading *reading = context;
    struct row_worker *worker = reading->visit->worker;
    uint64_t identity = short_entry_hash(&reading->recipes->whole, fields);
    vec_each (entry, &worker->entries) {
        if (entry->identity != identity)
            continue;
        if (!inserts)
            *entry = worker->entries.items[--worker->entries.count];
        return true;
    }
    return !inserts ||
           vec_push(&worker->entries,
                    (struct live_entry){identity, sum_of_entry(reading, fields)}) ||
           error_no_memory(err);
}

/* The entries that the page has once a server has read it. */
static bool take_buffered_leaf(struct reading *reading, struct error *err)
{
    const struct page_visit *visit = reading->visit;
    struct page_records *records = reading->records;
    const struct buffered_page *buffered;
    bool ok = change_buffer_find(&visit->context->source.buffer, visit->reader, visit->space->space,
                                 records->page, &buffered, err);
    visit->worker->entries.count = 0;
    while (ok && !page_records_ended(records))
        ok = (records->record.deleted || change_entry(reading, records->fields, true, err)) &&
             page_records_next(records, err);
    ok = ok && (!buffered || change_buffer_each(buffered, records->index, visit->reader,
                                                change_entry, reading, err));
    vec_each (entry, &visit->worker->entries)
        add_sum(reading->sums, entry->sum);
    return ok;
}

/* Pages */

static bool wrap_row(const struct page_records *records, struct error *err)
{
    return error_wrap(err, "page %" PRIu32 ": row %" PRIu32, records->page, records->record.number);
}

static bool start_reading(struct reading *reading, const struct page_visit *visit,
                          const uint8_t *plain, struct error *err)
{
    struct row_worker *worker = visit->worker;
    const struct checked_table *table = visit->index->table;
    if ((!worker->records && !(worker->records = page_records_new(err))) ||
        !vec_reserve(&worker->sums, table->stored.index_count))
        return error_no_memory(err);
    *reading = (struct reading){
        .visit = visit,
        .records = worker->records,
        .table = table,
        .recipes = &table->recipes[visit->index - table->indexes],
        .sums = memset(worker->sums.items, 0, table->stored.index_count * sizeof(struct entry_sum)),
    };
    worker->later.count = 0;
    return page_records_first(worker->records, &table->stored, visit->index->index, plain, err);
}

/* Needs the space's lock. The first sum is that of the page's own entries. */
static void hand_in_sums(const struct reading *reading)
{
    struct checked_table *table = reading->visit->index->table;
    add_sum(&reading->visit->index->found, reading->sums[0]);
    for (uint32_t i = 1; i < table->stored.index_count; i++)
        add_sum(&table->indexes[i].expected, reading->sums[i]);
    table->rows += reading->rows;
    table->incomparable |= reading->incomparable;
}

static bool hand_in(const struct reading *reading, struct error *err)
{
    const struct page_visit *visit = reading->visit;
    const struct row_worker *worker = visit->worker;
    struct checked_space *space = visit->space;
    uint32_t page = reading->records->page;
    size_t size = worker->packer.bytes.count;
    bool ok = true;
    pthread_mutex_lock(&space->lock);
    hand_in_sums(reading);
    if (reading->leaves_some)
        ok = vec_push(&space->later, (struct later_work){visit->index, page, false, {0}});
    if (rows_take_memory(visit->context, space,
                         size + worker->later.count * sizeof *worker->later.items)) {
        void *copy = arena_alloc(&space->arena, max_u64(size, sizeof(struct page_keys)));
        space->keys[page] = copy ? memcpy(copy, worker->packer.bytes.items, size) : NULL;
        ok = ok && copy;
        vec_each (work, &worker->later)
            ok = ok && vec_push(&space->later, *work);
    }
    pthread_mutex_unlock(&space->lock);
    return ok || error_no_memory(err);
}

/* The first record of a level above the leaves counts as the lowest, whatever its key. */
static bool read_records(struct reading *reading, const uint8_t *plain, struct error *err)
{
    struct row_worker *worker = reading->visit->worker;
    struct page_records *records = reading->records;
    const struct stored_index *index = records->index;
    bool is_leaf = !records->level;
    bool has_rows = is_leaf && index_is_clustered(index);
    bool has_entries = is_leaf && !has_rows && index_mirrors_rows(index);
    uint32_t unordered = !is_leaf && get_be32(plain + PAGE_AT_PREVIOUS) == PAGE_NONE ? 2 : 1;
    if (has_entries && change_buffer_has_page(&reading->visit->context->source.buffer,
                                              reading->table->stored.space->id, records->page)) {
        reading->leaves_some = true;
        has_entries = false;
    }
    uint32_t count = 0;
    while (!page_records_ended(records)) {
        int order =
            ++count > unordered ? compare_keys(index, worker->previous, records->fields) : -1;
        if (order == 0 || order == 1)
            return error_set(err, CODE_ROWS_DAMAGED, "page %" PRIu32 ": row %" PRIu32 " has %s",
                             records->page, records->record.number,
                             order ? "a lower key than the one before it"
                                   : "the key of the one before it");
        for (uint32_t i = 0; i < index->key_count; i++)
            worker->previous[i] = records->fields[i];
        if ((count == 1 || !is_leaf) && !key_packer_add(&worker->packer, records->fields, err))
            return false;
        if (has_rows && !take_row(reading, err))
            return wrap_row(records, err);
        if (has_entries && !records->record.deleted)
            add_sum(reading->sums, sum_of_entry(reading, records->fields));
        if (!page_records_next(records, err))
            return false;
    }
    return !is_leaf || count < 2 || key_packer_add(&worker->packer, worker->previous, err);
}

bool rows_visit_page(const struct page_visit *visit, const uint8_t *plain, bool *wanted_again,
                     struct error *err)
{
    struct reading reading;
    bool ok = start_reading(&reading, visit, plain, err) &&
              key_packer_begin(&visit->worker->packer, visit->index->index, plain, err) &&
              read_records(&reading, plain, err) && hand_in(&reading, err);
    *wanted_again = ok && reading.leaves_some;
    return ok || rows_keep_fault(visit->space, visit->index, page_number(plain), err);
}

static bool finish_leaf(const struct page_visit *visit, uint32_t number, struct error *err)
{
    struct reading reading;
    PINNED_PAGE(page);
    if (!rows_need_page(visit->reader, visit->space->space, number, &page, err) ||
        !start_reading(&reading, visit, page->plain, err))
        return false;
    reading.is_later = true;
    bool ok = index_is_clustered(visit->index->index) || take_buffered_leaf(&reading, err);
    while (ok && !page_records_ended(reading.records))
        ok = take_row(&reading, err) ? page_records_next(reading.records, err)
                                     : wrap_row(reading.records, err);
    pthread_mutex_lock(&visit->space->lock);
    hand_in_sums(&reading);
    pthread_mutex_unlock(&visit->space->lock);
    return ok;
}

bool rows_do_later(const struct page_visit *visit, const struct later_work *work, struct error *err)
{
    bool ok = work->is_value ? long_value_test(visit->reader, visit->space->space, work->pointer,
                                               visit->space->parts, err) ||
                                   error_wrap(err, "page %" PRIu32, work->page)
                             : finish_leaf(visit, work->page, err);
    return ok || rows_keep_fault(visit->space, visit->index, work->page, err);
}
