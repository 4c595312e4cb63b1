/* The tables of a space are opened when its first batch passes, and closed after its last, so that
 * memory does not grow with the number of small tables. */
#include "check/rows.h"

#include <inttypes.h>

#include "check/row_pages.h"
#include "store/tape.h"
#include "support/workers.h"

/* The part of the budget for what is kept of pages, and the works that make one job. */
enum { MEMORY_SHARE = 4, LATER_JOB_SIZE = 64 };

/* A fault that counts only if the pages and the trees of its space prove to be sound. */
struct row_fault {
    const struct space *space;
    enum code code;
    const char *text;
};

struct later_job {
    struct checked_space *space;
    size_t first;
};

struct space_slot {
    struct checked_space *space; /* from its first batch until it is judged */
    bool is_judged;
};

struct row_check {
    struct checking *checking;
    struct row_context context;
    VEC(const struct listed_table *) listed; /* by space */
    struct row_worker *workers;
    VEC(const struct checked_table *) touched; /* by id; only before the pass */

    struct view_reader *readers; /* these two only after it */
    VEC(struct later_job) jobs;

    pthread_mutex_t lock;     /* for the rest */
    struct space_slot *slots; /* in the order of the view's spaces */
    VEC(struct row_fault) faults;
    struct arena texts;
    uint64_t rows;
    bool lacked_room;
};

static bool add_fault(struct row_check *check, const struct space *space, const char *table,
                      const char *index, const struct error *cause, struct error *err)
{
    if (cause->code == CODE_KEY_MISSING)
        return true;
    pthread_mutex_lock(&check->lock);
    struct row_fault fault = {
        space, cause->code,
        index
            ? arena_printf(&check->texts, "index %s of %s: %s", index, table, cause->text)
            : arena_printf(&check->texts, "the rows of %s cannot be read: %s", table, cause->text)};
    bool ok = fault.text && vec_push(&check->faults, fault);
    pthread_mutex_unlock(&check->lock);
    return ok || error_no_memory(err);
}

/* Opening */

static int compare_indexes(const void *a, const void *b)
{
    return compare_u64((*(struct checked_index *const *)a)->id,
                       (*(struct checked_index *const *)b)->id);
}

/* MySQL 8's descriptions are copies, so only an index that the dictionary has too is believed. */
static bool is_settled(const struct checking *checking, const struct stored_table *table,
                       const struct stored_index *index)
{
    size_t count;
    const struct dictionary_index *all =
        dictionary_space_indexes(&checking->dictionary, table->space->id, &count);
    struct {
        const struct dictionary_index *items;
        size_t count;
    } listed = {all, count};
    size_t at;
    vec_lower_bound(at, &listed, middle, all[middle].id < index->id);
    return at < count && all[at].id == index->id && all[at].settled &&
           !leftovers_have_tree(&checking->leftovers, &all[at]) &&
           !index_shares_its_id(&all[at], all, count);
}

static bool prepare_table(struct row_check *check, struct checked_space *space,
                          struct checked_table *table, struct error *err)
{
    struct stored_table *stored = &table->stored;
    /* It takes many times the memory of all the rest. */
    json_decref(stored->description);
    stored->description = NULL;
    table->recipes = recipes_make(stored, &stored->arena, err);
    table->indexes = arena_alloc(&stored->arena, stored->index_count * sizeof *table->indexes);
    if (!table->recipes || !table->indexes)
        return error_no_memory(err);
    if (stored->emptied || !is_settled(check->checking, stored, stored->indexes))
        return true;
    for (uint32_t i = 0; i < stored->index_count; i++) {
        const struct stored_index *index = &stored->indexes[i];
        if (i && (!index_mirrors_rows(index) || !is_settled(check->checking, stored, index)))
            continue;
        table->indexes[i] = (struct checked_index){.id = index->id, .table = table, .index = index};
        if (!vec_push(&space->indexes, &table->indexes[i]))
            return error_no_memory(err);
    }
    return true;
}

/* Other checks report missing files and keys. A server does not need MySQL 8's descriptions. */
static bool excuse_table(struct row_check *check, const struct checked_space *space,
                         const struct listed_table *listed, struct error *err)
{
    struct error cause = *err;
    if (cause.code == CODE_DDL_UNFINISHED || cause.code == CODE_FILE_MISSING ||
        cause.code == CODE_KEY_MISSING)
        return true;
    if (!error_is_damage(err))
        return false;
    cause.code = cause.code == CODE_UNSUPPORTED || !check->context.source.sys ? CODE_NOT_CHECKED
                                                                              : CODE_ROWS_DAMAGED;
    return add_fault(check, space->space, listed->name, NULL, &cause, err);
}

static bool open_table(struct row_check *check, struct checked_space *space,
                       struct view_reader *reader, const struct listed_table *listed,
                       struct error *err)
{
    struct checked_table *table = calloc(1, sizeof *table);
    if (!table || !vec_push(&space->tables, table)) {
        free(table);
        return error_no_memory(err);
    }
    return stored_table_open(&table->stored, &check->context.source, reader, listed, err)
               ? prepare_table(check, space, table, err)
               : excuse_table(check, space, listed, err);
}

static bool open_space(struct row_check *check, struct checked_space *space,
                       struct view_reader *reader, struct error *err)
{
    if (space->opened)
        return true;
    space->opened = true;
    uint32_t id = space->space->id;
    size_t at;
    vec_lower_bound(at, &check->listed, middle, check->listed.items[middle]->space < id);
    bool ok = true;
    for (; ok && at < check->listed.count && check->listed.items[at]->space == id; at++)
        ok = open_table(check, space, reader, check->listed.items[at], err);
    vec_sort(&space->indexes, compare_indexes);
    if (!ok)
        space->indexes.count = 0;
    if (!space->indexes.count ||
        !rows_take_memory(&check->context, space,
                          space->page_count * (sizeof(void *) + sizeof *space->parts)))
        return ok;
    space->keys = (const struct page_keys **)calloc(space->page_count + 1, sizeof(void *));
    space->parts =
        calloc((size_t)max_u64(space->page_count, space->space->size) + 1, sizeof *space->parts);
    space->lacks_room = !space->keys || !space->parts;
    return true;
}

static struct space_slot *slot_of(const struct row_check *check, const struct space *space)
{
    return &check->slots[space - check->checking->view->spaces.items];
}

/* `*out` is NULL if the space has been judged. */
static bool take_space(struct row_check *check, const struct space *space,
                       struct view_reader *reader, struct checked_space **out, struct error *err)
{
    struct space_slot *slot = slot_of(check, space);
    pthread_mutex_lock(&check->lock);
    bool is_judged = slot->is_judged;
    if (!is_judged && !slot->space && (slot->space = malloc(sizeof *slot->space))) {
        *slot->space = (struct checked_space){.space = space, .lock = PTHREAD_MUTEX_INITIALIZER};
        for (uint32_t i = 0; i < space->file_count; i++)
            slot->space->page_count += space->files[i].page_count;
    }
    *out = slot->space;
    pthread_mutex_unlock(&check->lock);
    if (!*out)
        return is_judged || error_no_memory(err);

    pthread_mutex_lock(&(*out)->lock);
    bool ok = open_space(check, *out, reader, err);
    pthread_mutex_unlock(&(*out)->lock);
    return ok;
}

static void close_space(struct row_check *check, struct checked_space *space)
{
    vec_each (index, &space->indexes)
        free((*index)->fault);
    vec_each (table, &space->tables) {
        stored_table_close(&(*table)->stored);
        free(*table);
    }
    vec_free(&space->tables);
    vec_free(&space->indexes);
    vec_free(&space->later);
    free((void *)space->keys);
    free(space->parts);
    arena_free(&space->arena);
    check->context.memory_left += (int64_t)space->memory;
    free(space);
}

static struct checked_index *find_index(const struct checked_space *space, uint64_t id)
{
    struct checked_index *key = &(struct checked_index){.id = id};
    struct checked_index **found =
        (struct checked_index **)vec_search(&space->indexes, (void *)&key, compare_indexes);
    return found ? *found : NULL;
}

/* Judging */

static bool judge_index(struct row_check *check, const struct checked_index *index,
                        struct error *err)
{
    const struct checked_table *table = index->table;
    const struct stored_table *stored = &table->stored;
    struct error cause;
    if (index->fault)
        return add_fault(check, stored->space, stored->name, index->index->name, index->fault, err);
    if (table->indexes->fault || memcmp(&index->found, &index->expected, sizeof index->found) == 0)
        return true;
    if (table->incomparable || check->context.source.buffer.unknown)
        error_format(&cause, CODE_NOT_CHECKED, 0,
                     "it cannot be compared with the table, because %s",
                     table->incomparable ? "an open transaction has changed a primary key in place"
                                         : "the change buffer cannot be read");
    else if (index->found.count != index->expected.count)
        error_format(&cause, CODE_INDEX_MISMATCH, 0,
                     "it has %" PRIu64 " entries for %" PRIu64 " rows", index->found.count,
                     index->expected.count);
    else
        error_format(&cause, CODE_INDEX_MISMATCH, 0,
                     "some of its %" PRIu64 " entries differ from their rows", index->found.count);
    return add_fault(check, stored->space, stored->name, index->index->name, &cause, err);
}

static bool judge_space(struct row_check *check, struct checked_space *space, struct error *err)
{
    bool ok = true;
    for (uint32_t number = 0; ok && space->keys && !space->lacks_room && number < space->page_count;
         number++) {
        struct checked_index *index =
            space->keys[number] ? find_index(space, space->keys[number]->index->id) : NULL;
        if (index && !index->fault && !page_keys_check(space->keys, space->page_count, number, err))
            ok = rows_keep_fault(space, index, number, err);
    }
    vec_each (index, &space->indexes)
        ok = ok && judge_index(check, *index, err);
    pthread_mutex_lock(&check->lock);
    vec_each (table, &space->tables)
        check->rows += (*table)->rows;
    check->lacked_room |= space->lacks_room;
    *slot_of(check, space->space) = (struct space_slot){.is_judged = true};
    pthread_mutex_unlock(&check->lock);
    close_space(check, space);
    return ok;
}

/* The pass */

/* A batch keeps the plain form of a page only if that is how it is stored, or will be. */
static bool find_plain(struct view_reader *reader, const struct space *space,
                       const struct page *page, const uint8_t **out, struct error *err)
{
    struct page_result result;
    *out = page->bytes;
    if (page->plain == page->bytes || (page->replayed && (!reader->seals || page->needs_key)))
        return true;
    if (!page_decode(reader->codec, &space->format, page->image.number, page->bytes, &result, err))
        return false;
    *out = result.state == PAGE_SOUND ? result.plain : NULL;
    return true;
}

static bool visit_page(struct row_check *check, struct page_visit *visit, const struct page *page,
                       struct error *err)
{
    const struct space *space = visit->space->space;
    uint32_t number = page->image.number;
    enum page_use use;
    if (!leftovers_page_use(&check->checking->leftovers, visit->reader, space, number, &use, err))
        return false;
    if (use != USE_IN_USE)
        return true;
    bool wanted_again = false;
    if (!page_is_index(page->head, space->id)) {
        struct long_part part = long_part_of(&space->format, page->head, &wanted_again);
        if (visit->space->parts)
            visit->space->parts[number] = part;
    } else if ((visit->index = find_index(visit->space, get_be64(page->head + INDEX_AT_ID)))) {
        const uint8_t *plain;
        if (!find_plain(visit->reader, space, page, &plain, err) ||
            (plain && !rows_visit_page(visit, plain, &wanted_again, err)))
            return false;
    }
    const struct space_layer *layer = page->image.layer;
    return !wanted_again || !layer || !store_entry_is_taped(layer->copy->entry) ||
           layer != &view_file_of_page(space, number)->whole ||
           tape_retain(layer->copy->entry, page->image.offset, space->format.physical_size, err);
}

bool row_check_batch(struct row_check *check, unsigned worker, struct view_reader *reader,
                     const struct batch *batch, struct error *err)
{
    struct checked_space *space;
    bool ok = take_space(check, batch->space, reader, &space, err);
    if (!space)
        return ok;
    struct page_visit visit = {&check->context, &check->workers[worker], reader, space, NULL};
    for (uint32_t i = 0; ok && space->indexes.count && i < batch->count; i++)
        if (batch->pages[i].state == PAGE_SOUND && batch->first + i < space->page_count)
            ok = visit_page(check, &visit, &batch->pages[i], err);

    pthread_mutex_lock(&space->lock);
    space->pages_seen += batch->count;
    bool is_done = space->pages_seen == space->page_count && !space->later.count;
    pthread_mutex_unlock(&space->lock);
    return ok && (!is_done || judge_space(check, space, err));
}

/* Before it */

static int compare_spaces(const void *a, const void *b)
{
    return compare_u64((*(const struct listed_table *const *)a)->space,
                       (*(const struct listed_table *const *)b)->space);
}

static int compare_tables(const void *a, const void *b)
{
    return compare_u64((*(const struct checked_table *const *)a)->stored.id,
                       (*(const struct checked_table *const *)b)->stored.id);
}

static const struct entry_recipe *find_key(void *context, uint64_t id)
{
    const struct row_check *check = context;
    size_t at;
    vec_lower_bound(at, &check->touched, middle, check->touched.items[middle]->stored.id < id);
    return at < check->touched.count && check->touched.items[at]->stored.id == id
               ? &check->touched.items[at]->recipes->key
               : NULL;
}

static bool read_changed_keys(struct row_check *check, struct view_reader *reader,
                              struct error *err)
{
    const struct checking *checking = check->checking;
    const struct view *view = checking->view;
    vec_each (index, &checking->dictionary.indexes) {
        const struct space *space = view_find_space(view, index->space);
        struct checked_space *taken;
        size_t count;
        if (transactions_touches(&checking->transactions, index->table_id, &count) && space &&
            space->state == SPACE_READABLE && !take_space(check, space, reader, &taken, err))
            return false;
    }
    for (size_t i = 0; i < view->spaces.count; i++) {
        if (!check->slots[i].space)
            continue;
        vec_each (table, &check->slots[i].space->tables) {
            (*table)->has_changed_keys = (*table)->stored.touched && (*table)->recipes;
            if ((*table)->has_changed_keys && !vec_push(&check->touched, *table))
                return error_no_memory(err);
        }
    }
    vec_sort(&check->touched, compare_tables);
    return !check->touched.count ||
           changed_keys_read(&check->context.changed, &checking->transactions, reader,
                             view->context->memory / MEMORY_SHARE / 2, find_key, check, err);
}

static bool list_tables(struct row_check *check, struct view_reader *reader, struct error *err)
{
    const struct checking *checking = check->checking;
    struct row_source *source = &check->context.source;
    if (!row_source_open(source, reader, &checking->dictionary, &checking->transactions, err))
        return false;
    /* MySQL 8 does not describe the tables behind a FULLTEXT index as it stores them. */
    vec_each (table, &source->tables)
        if ((source->sys || !table->internal) &&
            !leftovers_have_table(&checking->leftovers, table->row) &&
            !vec_push(&check->listed, table))
            return error_no_memory(err);
    vec_sort(&check->listed, compare_spaces);
    return true;
}

bool row_check_begin(struct row_check **out, struct checking *checking, struct error *err)
{
    const struct view *view = checking->view;
    *out = NULL;
    /* Without the open transactions, their half-made changes would look like faults. */
    if (!checks_trees(checking) || !checking->has_dictionary ||
        !checking->transactions.commit.known)
        return true;
    struct row_check *check = calloc(1, sizeof *check);
    if (!check)
        return error_no_memory(err);
    check->checking = checking;
    check->context.memory_left = (int64_t)(view->context->memory / MEMORY_SHARE);
    check->slots = calloc(view->spaces.count, sizeof *check->slots);
    check->workers = calloc(view->context->threads, sizeof *check->workers);
    pthread_mutex_init(&check->lock, NULL);

    /* The pass reports the damaged pages. */
    checking->reader.reports = false;
    bool ok = ((check->slots && check->workers) || error_no_memory(err)) &&
              list_tables(check, &checking->reader, err) &&
              read_changed_keys(check, &checking->reader, err);
    checking->reader.reports = true;
    if (ok) {
        *out = check;
        return true;
    }
    row_check_free(check);
    if (!error_is_unreadable(err))
        return false;
    report_add(checking->report, CODE_NOT_CHECKED, NULL, "the rows could not be read: %s",
               err->text);
    return true;
}

void row_check_free(struct row_check *check)
{
    if (!check)
        return;
    const struct view *view = check->checking->view;
    for (size_t i = 0; check->slots && i < view->spaces.count; i++)
        if (check->slots[i].space)
            close_space(check, check->slots[i].space);
    for (unsigned i = 0; check->workers && i < view->context->threads; i++)
        row_worker_free(&check->workers[i]);
    row_source_close(&check->context.source);
    view_readers_free(check->readers);
    pthread_mutex_destroy(&check->lock);
    free(check->context.changed.bits);
    free(check->slots);
    free(check->workers);
    vec_free(&check->listed);
    vec_free(&check->touched);
    vec_free(&check->jobs);
    vec_free(&check->faults);
    arena_free(&check->texts);
    free(check);
}

/* After it */

static bool is_sound(const struct checking *checking, const struct space *space)
{
    const struct space_marks *marks = marks_of(checking, space);
    return !marks->damaged && !marks->broken_tree && !marks->has_locked;
}

static bool run_later_job(void *context, unsigned worker, size_t number, struct error *err)
{
    struct row_check *check = context;
    const struct later_job *job = &check->jobs.items[number];
    struct page_visit visit = {&check->context, &check->workers[worker], &check->readers[worker],
                               job->space, NULL};
    size_t end = min_u64(job->first + LATER_JOB_SIZE, job->space->later.count);
    for (size_t i = job->first; i < end; i++) {
        visit.index = job->space->later.items[i].index;
        if (!rows_do_later(&visit, &job->space->later.items[i], err))
            return false;
    }
    return true;
}

static bool run_judgement(void *context, unsigned worker, size_t number, struct error *err)
{
    struct row_check *check = context;
    struct checked_space *space = check->slots[number].space;
    (void)worker;
    return !space || !space->later.count || !is_sound(check->checking, space->space) ||
           judge_space(check, space, err);
}

/* A damaged page of the undo logs or of the change buffer has its own finding. */
static void report_faults(const struct row_check *check)
{
    const struct checking *checking = check->checking;
    const struct view *view = checking->view;
    bool system_is_sound = true;
    vec_each (space, &view->spaces)
        system_is_sound &= space_is_table(space) || is_sound(checking, space);
    vec_each (fault, &check->faults) {
        bool is_systems = fault->code == CODE_UNDO_DAMAGED || fault->code == CODE_NOT_CHECKED;
        if (!is_sound(checking, fault->space) || (is_systems && !system_is_sound))
            continue;
        struct place place = place_of_stale_page(view, fault->space);
        report_add(checking->report, fault->code, &place, "%s", fault->text);
    }
}

bool row_check_conclude(struct row_check *check, struct error *err)
{
    struct checking *checking = check->checking;
    const struct view *view = checking->view;
    bool ok = (check->readers = view_readers_new(view, err));
    for (size_t i = 0; i < view->spaces.count; i++) {
        struct checked_space *space = check->slots[i].space;
        size_t count = space && is_sound(checking, space->space) ? space->later.count : 0;
        for (size_t first = 0; ok && first < count; first += LATER_JOB_SIZE)
            ok = vec_push(&check->jobs, (struct later_job){space, first}) || error_no_memory(err);
    }
    ok = ok && workers_run(view->context->threads, check->jobs.count, run_later_job, check, err) &&
         workers_run(view->context->threads, view->spaces.count, run_judgement, check, err);
    if (!ok)
        return false;
    report_faults(check);
    checking->checked->rows_checked = check->rows;
    checking->checked->rows_lacked_memory = check->lacked_room;
    return true;
}
