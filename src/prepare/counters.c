#include "prepare/counters.h"

#include "redo/logical/counter_row.h"
#include "tables/counters.h"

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

static bool put_counter(struct editing *editing, const struct log_note *counter, struct error *err)
{
    uint32_t size = editing->page_size;
    PINNED_PAGE(leaf);
    if (!counters_find_leaf(&editing->reader, counter->table, &leaf, err))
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
    counter_list counters = {0};
    struct editing editing = {pages, .space = view_find_space(view, SPACE_DICTIONARY_8)};
    if (!editing.space || editing.space->state != SPACE_READABLE || editing.space->format.zip)
        return true;

    editing.page_size = editing.space->format.physical_size;
    editing.spare = malloc(3 * (size_t)editing.page_size);
    bool ok = view_reader_init(&editing.reader, view, err) &&
              (editing.spare || error_no_memory(err)) && counters_of_log(view, &counters, err);
    vec_each (counter, &counters)
        ok = ok && put_counter(&editing, counter, err);
    ok = ok && seal_pages(&editing, view_last(view)->checkpoints.last_lsn, err);
    vec_free(&counters);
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
