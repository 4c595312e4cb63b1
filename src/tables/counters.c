#include "tables/counters.h"

#include "redo/container/start_log.h"
#include "redo/logical/counter_row.h"

static int compare_tables(const void *a, const void *b)
{
    return compare_u64(((const struct log_note *)a)->table, ((const struct log_note *)b)->table);
}

static bool add_counters(counter_list *out, const struct log_note *notes, size_t count,
                         struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (notes[i].kind == NOTE_COUNTER && !vec_push(out, notes[i]))
            return error_no_memory(err);
    vec_sort(out, compare_tables);
    return true;
}

bool counters_of_log(const struct view *view, counter_list *out, struct error *err)
{
    const struct view_backup *last = &view->backups[view->backup_count - 1];
    const struct store_entry *start_log = last->backup->start_log_entry;
    if (!start_log)
        return add_counters(out, last->log.notes[NOTE_COUNTER].items,
                            last->log.notes[NOTE_COUNTER].count, err);
    struct mtr_parts parts = {0};
    uint8_t *log = NULL;
    size_t size;
    bool ok = store_read_entry(&last->backup->store, start_log, UINT32_MAX, &log, &size, err) &&
              start_log_split(log, size, &parts, err) &&
              add_counters(out, parts.notes.items, parts.notes.count, err);
    free(log);
    mtr_parts_free(&parts);
    return ok;
}

bool counters_find_leaf(struct view_reader *reader, uint64_t table, const struct page **leaf,
                        struct error *err)
{
    const struct space *space = view_find_space(reader->view, SPACE_DICTIONARY_8);
    if (!space || space->state != SPACE_READABLE || space->format.zip)
        return true;
    uint32_t number = COUNTERS_ROOT;
    for (unsigned level, above = UINT16_MAX; number < space->size; above = level) {
        if (!page_get(reader, space, number, leaf, err))
            return false;
        if ((*leaf)->state != PAGE_SOUND || !counter_page_level((*leaf)->plain, &level) ||
            level >= above)
            break;
        if (level == 0)
            return true;
        number = counter_page_child((*leaf)->bytes, space->format.physical_size, table);
    }
    page_put(leaf);
    return true;
}

static void take(struct log_note *counter, const struct log_note *known)
{
    if (known && known->table_version >= counter->table_version)
        counter->value = max_u64(counter->value, known->value);
}

bool counter_raise(struct log_note *counter, const counter_list *logged, struct view_reader *reader,
                   struct error *err)
{
    PINNED_PAGE(leaf);
    if (!counters_find_leaf(reader, counter->table, &leaf, err))
        return false;
    struct log_note stored = {NOTE_COUNTER, .table = counter->table};
    if (leaf &&
        counter_page_read(leaf->bytes,
                          view_find_space(reader->view, SPACE_DICTIONARY_8)->format.physical_size,
                          &stored))
        take(counter, &stored);
    take(counter, vec_search(logged, counter, compare_tables));
    return true;
}
