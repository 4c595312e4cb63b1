#include "prepare/counters.h"

#include "redo/container/start_log.h"
#include "redo/logical/counter_row.h"

struct editing {
    struct counter_pages *pages;
    const struct space *space;
    uint32_t page_size;
    struct view_reader reader;
    uint8_t *spare; /* three pages: one to try a change on, and two for counter_page_raise() */
};

static struct counter_page *find_changed(const struct counter_pages *pages, uint32_t number)
{
    vec_each (page, &pages->changed)
        if (page->number == number)
            return page;
    return NULL;
}

/* `*leaf` is NULL if the way to it is not sound, which is for the check to report. */
static bool find_leaf(struct editing *editing, uint64_t table, const struct page **leaf,
                      struct error *err)
{
    const struct space *space = editing->space;
    uint32_t number = COUNTERS_ROOT;
    for (unsigned level, above = UINT16_MAX; number < space->size; above = level) {
        if (!page_get(&editing->reader, space, number, leaf, err))
            return false;
        if ((*leaf)->state != PAGE_SOUND || !counter_page_level((*leaf)->plain, &level) ||
            level >= above)
            break;
        if (level == 0)
            return true;
        number = counter_page_child((*leaf)->bytes, editing->page_size, table);
    }
    page_put(leaf);
    return true;
}

static bool put_counter(struct editing *editing, const struct log_note *counter, struct error *err)
{
    uint32_t size = editing->page_size;
    PINNED_PAGE(leaf);
    if (!find_leaf(editing, counter->table, &leaf, err))
        return false;
    if (!leaf || !page_can_seal(editing->reader.codec, &editing->space->format, leaf->image.number))
        return true;

    const struct counter_page *known = find_changed(editing->pages, leaf->image.number);
    uint8_t *bytes = known ? known->bytes : memcpy(editing->spare, leaf->plain, size);
    if (!counter_page_raise(bytes, size, counter, editing->spare + size) || known)
        return true;
    struct counter_page page = {leaf->image.number, arena_alloc(&editing->pages->arena, size)};
    if (!page.bytes || !vec_push(&editing->pages->changed, page))
        return error_no_memory(err);
    memcpy(page.bytes, bytes, size);
    return true;
}

static bool put_counters(struct editing *editing, const struct log_note *counters, size_t count,
                         struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (counters[i].kind == NOTE_COUNTER && !put_counter(editing, &counters[i], err))
            return false;
    return true;
}

static bool put_held_counters(struct editing *editing, const struct backup *base, struct error *err)
{
    struct mtr_parts parts = {0};
    uint8_t *log = NULL;
    size_t size;
    bool ok = store_read_entry(&base->store, base->log_entry, UINT32_MAX, &log, &size, err) &&
              start_log_split(log, size, &parts, err) &&
              put_counters(editing, parts.notes.items, parts.notes.count, err);
    free(log);
    mtr_parts_free(&parts);
    return ok;
}

/* The bytes that the result would have without the counters. */
static bool keep_source_page(struct editing *editing, uint32_t number, uint8_t *out,
                             struct error *err)
{
    PINNED_PAGE(page);
    if (!page_get(&editing->reader, editing->space, number, &page, err))
        return false;
    if (!page->replayed)
        return view_read_image(&editing->reader, &page->image, out, editing->page_size, err);
    memcpy(out, page->bytes, editing->page_size);
    return page_seal(editing->reader.codec, &editing->space->format, number, out, err);
}

static bool seal_pages(struct editing *editing, uint64_t end_lsn, struct error *err)
{
    struct counter_pages *pages = editing->pages;
    struct source_pages *before = &pages->before;
    before->page_size = editing->page_size;
    before->bytes = arena_alloc(&pages->arena, pages->changed.count * editing->page_size + 1);
    if (!before->bytes)
        return error_no_memory(err);
    vec_each (page, &pages->changed) {
        uint8_t *kept = before->bytes + (size_t)before->count++ * editing->page_size;
        put_be64(page->bytes + PAGE_AT_LSN, end_lsn);
        if (!keep_source_page(editing, page->number, kept, err) ||
            !page_seal(editing->reader.codec, &editing->space->format, page->number, page->bytes,
                       err))
            return false;
    }
    return true;
}

bool counter_pages_make(struct counter_pages *pages, const struct view *view, struct error *err)
{
    const struct view_backup *last = &view->backups[view->backup_count - 1];
    const struct log_notes *counters = &last->log.notes[NOTE_COUNTER];
    struct editing editing = {pages, .space = view_find_space(view, SPACE_DICTIONARY_8)};
    if (!editing.space || editing.space->state != SPACE_READABLE || editing.space->format.zip)
        return true;

    editing.page_size = editing.space->format.physical_size;
    editing.spare = malloc(3 * (size_t)editing.page_size);
    bool ok =
        view_reader_init(&editing.reader, view, err) && (editing.spare || error_no_memory(err)) &&
        (view_is_prepared(view) ? put_held_counters(&editing, last->backup, err)
                                : put_counters(&editing, counters->items, counters->count, err)) &&
        seal_pages(&editing, last->backup->checkpoints.last_lsn, err);
    view_reader_free(&editing.reader);
    free(editing.spare);
    return ok;
}

void counter_pages_free(struct counter_pages *pages)
{
    vec_free(&pages->changed);
    arena_free(&pages->arena);
    *pages = (struct counter_pages){0};
}

bool counter_pages_touch(const struct counter_pages *pages, const struct view *view,
                         const struct space *space)
{
    return space->id == SPACE_DICTIONARY_8 && (pages->changed.count || view->kept.pages.count);
}

void counter_pages_put(const struct counter_pages *pages, const struct view *view,
                       struct batch *batch)
{
    for (struct page *page = batch->pages; page < batch->pages + batch->count; page++) {
        const struct counter_page *changed = find_changed(pages, page->image.number);
        if (changed) {
            memcpy(page->bytes, changed->bytes, batch->space->format.physical_size);
            page->discard = false;
        }
        page->replayed |= changed || source_pages_find(&view->kept.pages, page->image.number);
    }
}
