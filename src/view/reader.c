#include "view/reader.h"

#include <inttypes.h>
#include <stdio.h>

#define BAD_SECTOR "the disk cannot read it"

bool view_reader_init(struct view_reader *reader, const struct view *view, struct error *err)
{
    *reader = (struct view_reader){
        .view = view,
        .replayer = {view->records, view->upgrade_lsn, .old_records = view->old_records},
        .last_backup = view->backup_count - 1,
        .codec = page_codec_new(&view->keys),
        .image_bytes = malloc(PAGE_SIZE_MAX),
    };
    return (reader->codec && reader->image_bytes) || error_no_memory(err);
}

void view_reader_free(struct view_reader *reader)
{
    page_codec_free(reader->codec);
    replayer_free(&reader->replayer);
    source_close(&reader->source);
    free(reader->batch_bytes);
    free(reader->batch_pages);
    free(reader->image_bytes);
    for (size_t i = 0; i < CACHED_PAGES; i++)
        free(reader->cache[i].page.bytes);
    *reader = (struct view_reader){0};
}

struct view_reader *view_readers_new(const struct view *view, struct error *err)
{
    /* A zeroed one ends the array. */
    struct view_reader *readers = calloc(view->context->threads + 1, sizeof *readers);
    bool ok = readers || error_no_memory(err);
    for (unsigned i = 0; ok && i < view->context->threads; i++)
        ok = view_reader_init(&readers[i], view, err);
    if (!ok)
        view_readers_free(readers);
    return ok ? readers : NULL;
}

void view_readers_free(struct view_reader *readers)
{
    for (struct view_reader *reader = readers; reader && reader->view; reader++)
        view_reader_free(reader);
    free(readers);
}

/* Images */

bool view_read_image(struct view_reader *reader, const struct image *image, void *buffer,
                     size_t size, struct error *err)
{
    const struct space_copy *copy = image->layer->copy;
    if (reader->open_copy != copy) {
        const struct backup *backup = reader->view->backups[image->layer->backup].backup;
        source_close(&reader->source);
        reader->open_copy = NULL;
        if (!store_open_entry(&backup->store, copy->entry, &reader->source, err))
            return false;
        reader->open_copy = copy;
    }
    if (!source_read(&reader->source, buffer, size, image->offset, err))
        return false;
    source_pages_lay_over(reader->view, image, buffer, size);
    return true;
}

bool view_decode_image(struct view_reader *reader, const struct space *space,
                       const struct image *image, uint32_t number, struct page_result *out,
                       struct error *err)
{
    if (view_read_image(reader, image, reader->image_bytes, space->format.physical_size, err))
        return page_decode(reader->codec, &space->format, number, reader->image_bytes, out, err);
    *out = (struct page_result){.state = PAGE_DAMAGED, .why = BAD_SECTOR};
    return err->bad_sector;
}

static bool read_stored_bytes(struct view_reader *reader, const struct space *space,
                              struct page *page, struct error *err)
{
    if (view_read_image(reader, &page->image, page->bytes, space->format.physical_size, err))
        return true;
    memset(page->bytes, 0, space->format.physical_size);
    page->state = PAGE_UNREADABLE;
    strcpy(page->why, BAD_SECTOR);
    return err->bad_sector;
}

/* Replay */

static bool judge_image(struct view_reader *reader, const struct space *space, struct page *page,
                        struct error *err)
{
    struct page_result result;
    if (!page->image.layer) {
        page->state = PAGE_ABSENT;
        return true;
    }
    if (page->state == PAGE_UNREADABLE)
        return true;
    if (!page_decode(reader->codec, &space->format, page->image.number, page->bytes, &result, err))
        return error_wrap(err, "%s", space->files[0].name);
    page->state = result.state;
    page->unverified = result.unverified;
    page->plain = result.state == PAGE_SOUND ? result.plain : NULL;
    if (page->state >= PAGE_DAMAGED)
        snprintf(page->why, sizeof page->why, "%s", result.why);
    return true;
}

static bool read_records(struct view_reader *reader, const struct space *space,
                         const struct image *image, struct error *err)
{
    const struct view *view = reader->view;
    uint64_t floor =
        image->layer ? view->backups[image->layer->backup].floor_lsn : space->absent_lsn;
    uint64_t ceiling = reader->last_backup + 1 < view->backup_count
                           ? view->backups[reader->last_backup].end_lsn
                           : UINT64_MAX;
    return redo_index_read(view->redo, &reader->replayer.cursor, space->id, image->number,
                           max_u64(floor, space->floor_lsn), ceiling, err);
}

static bool apply_records(struct view_reader *reader, const struct space *space, struct page *page,
                          struct redo_selection selection, struct error *err)
{
    size_t size = space->format.physical_size;
    if (!selection_initialises(selection) && page->plain && page->plain != page->bytes)
        memcpy(page->bytes, page->plain, size);
    if (replayer_apply(&reader->replayer, &space->format, page->image.number, selection,
                       page->bytes, err)) {
        page->state = PAGE_SOUND;
        page->replayed = true;
        page->unverified = false;
        page->plain = page->bytes;
        return true;
    }
    if (!error_is_damage(err))
        return false;

    /* What is left of the page must never reach a disk, least of all in clear. */
    page->state = PAGE_MISMATCH;
    page->plain = NULL;
    snprintf(page->why, sizeof page->why, "%s", err->text);
    memset(page->bytes, 0, size);
    return !page->image.layer || read_stored_bytes(reader, space, page, err);
}

/* XtraBackup's own prepare merges buffered changes into pages, which then fit no later log. */
static uint64_t lsn_limit(const struct view *view, const struct page *page)
{
    const struct backup *base = view_base(view);
    bool own_prepare = view->backup_count > 1 && base->producer.prepare_changes_pages &&
                       !backup_is_unprepared(base);
    return own_prepare && !page->replayed && page->image.layer->backup == 0
               ? view->backups[0].end_lsn
               : view->end_lsn;
}

static bool replay(struct view_reader *reader, const struct space *space, struct page *page,
                   struct error *err)
{
    if (!read_records(reader, space, &page->image, err))
        return false;

    /* An image that the log starts afresh does not matter, whatever state it is in; unless the
     * page may have been filled since without logging. */
    struct redo_selection selection =
        replayer_select(&reader->replayer, page->image.layer ? page->bytes : NULL);
    if (selection_initialises(selection) && !space->partly_unlogged)
        return apply_records(reader, space, page, selection, err);
    if (!judge_image(reader, space, page, err))
        return false;

    if (page->state == PAGE_LOCKED && !selection_initialises(selection)) {
        page->needs_key = selection.count;
        return true;
    }
    if (!page_is_intact(page->state)) {
        /* The image's LSN means nothing then, so any record that starts the page will do. */
        if (space->partly_unlogged && page->state >= PAGE_DAMAGED)
            return true;
        selection = replayer_select(&reader->replayer, NULL);
    } else if (page_lsn(page->bytes) > lsn_limit(reader->view, page) &&
               !selection_initialises(selection)) {
        return true; /* records would hide that the image is from the future */
    }
    return !selection.count || apply_records(reader, space, page, selection, err);
}

static bool finish_page(struct view_reader *reader, const struct space *space, struct page *page,
                        struct error *err)
{
    const struct view *view = reader->view;
    if (view_is_doublewrite(view, space, page->image.number)) {
        page->state = page->image.layer ? PAGE_EXEMPT : PAGE_ABSENT;
        return true;
    }
    page->image_lsn = page->image.layer ? page_lsn(page->bytes) : 0;
    if (page->has_records ? !replay(reader, space, page, err)
                          : !judge_image(reader, space, page, err))
        return false;
    if (page_is_intact(page->state) && page_lsn(page->bytes) > lsn_limit(view, page)) {
        page->state = PAGE_FUTURE;
        snprintf(page->why, sizeof page->why,
                 "its LSN is %" PRIu64 ", but the log ends at %" PRIu64, page_lsn(page->bytes),
                 lsn_limit(view, page));
    }
    if (page->plain)
        memcpy(page->head, page->plain, sizeof page->head);
    return true;
}

/* Single pages */

static struct cached_page *find_cached(struct view_reader *reader, const struct space *space,
                                       uint32_t number)
{
    for (struct cached_page *slot = reader->cache; slot < reader->cache + CACHED_PAGES; slot++)
        if (slot->space == space && slot->page.image.number == number &&
            slot->last_backup == reader->last_backup)
            return slot;
    return NULL;
}

/* Empties the slot that was used longest ago, of those that are not pinned. NULL on failure. */
static struct cached_page *take_slot(struct view_reader *reader, struct error *err)
{
    struct cached_page *oldest = NULL;
    for (struct cached_page *slot = reader->cache; slot < reader->cache + CACHED_PAGES; slot++)
        if (!slot->pins && (!oldest || slot->last_use < oldest->last_use))
            oldest = slot;
    uint8_t *bytes = !oldest              ? NULL
                     : oldest->page.bytes ? oldest->page.bytes
                                          : malloc(PAGE_SIZE_MAX);
    if (!bytes) {
        error_no_memory(err);
        return NULL;
    }
    *oldest = (struct cached_page){.last_backup = reader->last_backup, .page.bytes = bytes};
    return oldest;
}

/* A decoded page lies in a buffer that the next one will use, so the slot gets a copy. */
static void fill_slot(struct view_reader *reader, struct cached_page *slot,
                      const struct space *space, const struct page *page)
{
    uint8_t *bytes = slot->page.bytes;
    const uint8_t *content = page->plain ? page->plain : page->bytes;
    if (content != bytes)
        memcpy(bytes, content, space->format.physical_size);
    slot->space = space;
    slot->last_use = ++reader->uses;
    slot->page = *page;
    slot->page.bytes = bytes;
    slot->page.plain = page->plain ? bytes : NULL;
    slot->page.pins = &slot->pins;
}

bool page_get(struct view_reader *reader, const struct space *space, uint32_t number,
              const struct page **page, struct error *err)
{
    page_put(page);
    struct cached_page *slot = find_cached(reader, space, number);
    if (!slot) {
        if (!(slot = take_slot(reader, err)))
            return false;
        struct page read = {
            .image = view_find_image(space, number, reader->last_backup),
            .has_records = redo_index_next_page(reader->view->redo, space->id, number) == number,
            .bytes = slot->page.bytes,
        };
        if ((read.image.layer && !read_stored_bytes(reader, space, &read, err)) ||
            !finish_page(reader, space, &read, err))
            return false;
        fill_slot(reader, slot, space, &read);
    }
    slot->pins++;
    slot->last_use = ++reader->uses;
    *page = &slot->page;
    return true;
}

/* Batches */

static void locate_batch(const struct view_reader *reader, struct batch *batch)
{
    const struct space *space = batch->space;
    const struct space_file *file = batch->file;
    uint32_t relative = batch->first - file->first_page;

    for (uint32_t i = 0; i < batch->count; i++) {
        struct page *page = &batch->pages[i];
        memset(page, 0, offsetof(struct page, head));
        page->image = view_layer_image(space, file, &file->whole, batch->first + i);
        page->bytes = reader->batch_bytes + (size_t)i * space->format.physical_size;
    }
    for (uint32_t k = file->delta_count; k--;) {
        const struct space_layer *delta = &file->deltas[k];
        for (uint32_t at = delta_seek(&delta->index, relative);
             at < delta->index.count && delta->index.pages[at] - relative < batch->count; at++) {
            struct image *image = &batch->pages[delta->index.pages[at] - relative].image;
            image->layer = delta;
            image->offset = delta_offset(delta->copy->page_size, at);
        }
    }
    for (uint32_t number = batch->first;
         (number = redo_index_next_page(reader->view->redo, space->id, number)) - batch->first <
         batch->count;
         number++)
        batch->pages[number - batch->first].has_records = true;
}

static bool is_wanted(const struct batch *batch, const struct page *page)
{
    return scope_forces(batch->scope, page->image.number) || page->has_records ||
           page->image.layer != &batch->file->whole;
}

/* One layer at a time, so that its file is opened once, with one read for each run of pages. */
static bool read_layer(struct view_reader *reader, const struct batch *batch,
                       const struct space_layer *layer, struct error *err)
{
    size_t size = batch->space->format.physical_size;
    const struct page *end = batch->pages + batch->count;
    for (struct page *page = batch->pages; page < end;) {
        size_t run = 0;
        while (page + run < end && page[run].image.layer == layer && is_wanted(batch, page + run) &&
               page[run].image.offset == page->image.offset + run * size)
            run++;
        if (run && !view_read_image(reader, &page->image, page->bytes, run * size, err)) {
            if (!err->bad_sector)
                return false;
            /* Its neighbours may well be readable. */
            for (size_t i = 0; i < run; i++)
                if (!read_stored_bytes(reader, batch->space, page + i, err))
                    return false;
        }
        page += run ? run : 1;
    }
    return true;
}

static bool seal(struct view_reader *reader, const struct space *space, struct page *page,
                 struct error *err)
{
    const struct space_format *format = &space->format;
    page->plain = NULL;
    page->needs_key = !page_can_seal(reader->codec, format, page->image.number);
    return page->needs_key || !reader->seals ||
           page_seal(reader->codec, format, page->image.number, page->bytes, err);
}

/* view_page_use() is about to be asked about the pages that follow a descriptor page. */
static bool keep_descriptors(struct view_reader *reader, const struct space *space,
                             const struct page *page, struct error *err)
{
    uint32_t number = page->image.number;
    if (space_descriptor_page(&space->format, number) != number ||
        find_cached(reader, space, number))
        return true;
    struct cached_page *slot = take_slot(reader, err);
    if (slot)
        fill_slot(reader, slot, space, page);
    return slot;
}

bool view_read_batch(struct view_reader *reader, struct batch *batch, struct error *err)
{
    if (!reader->batch_bytes)
        reader->batch_bytes = aligned_alloc(4096, BATCH_BYTES);
    if (!reader->batch_pages)
        reader->batch_pages = calloc(BATCH_PAGES, sizeof *reader->batch_pages);
    if (!reader->batch_bytes || !reader->batch_pages)
        return error_no_memory(err);
    batch->pages = reader->batch_pages;
    locate_batch(reader, batch);

    if (!read_layer(reader, batch, &batch->file->whole, err))
        return false;
    for (uint32_t k = 0; k < batch->file->delta_count; k++)
        if (!read_layer(reader, batch, &batch->file->deltas[k], err))
            return false;

    for (struct page *page = batch->pages; page < batch->pages + batch->count; page++) {
        if (!is_wanted(batch, page))
            continue;
        if (!finish_page(reader, batch->space, page, err))
            return false;
        if (page == batch->pages && !keep_descriptors(reader, batch->space, page, err))
            return false;
        if (page->replayed && !seal(reader, batch->space, page, err))
            return false;
    }
    return true;
}

bool view_page_use(struct view_reader *reader, const struct space *space, uint32_t number,
                   enum page_use *out, struct error *err)
{
    *out = USE_FREE;
    if (number >= space->size || number >= space->free_limit)
        return true;

    PINNED_PAGE(descriptors);
    if (!page_get(reader, space, space_descriptor_page(&space->format, number), &descriptors, err))
        return false;
    if (!descriptors->plain)
        *out = descriptors->state == PAGE_LOCKED ? USE_LOCKED : USE_UNKNOWN;
    else if (space_descriptor_in_use(&space->format, descriptors->plain, number))
        *out = USE_IN_USE;
    return true;
}

/* Where each page of the view is stored. */

const struct space_file *view_file_of_page(const struct space *space, uint32_t number)
{
    const struct space_file *file = space->files;
    while (file + 1 < space->files + space->file_count && file[1].first_page &&
           number >= file[1].first_page)
        file++;
    return file;
}

static uint64_t whole_pages(const struct space *space, const struct space_file *file)
{
    return file->whole.copy ? file->whole.copy->size / space->format.physical_size : 0;
}

struct image view_layer_image(const struct space *space, const struct space_file *file,
                              const struct space_layer *layer, uint32_t number)
{
    uint32_t relative = number - file->first_page;
    struct image image = {.number = number};
    if (layer == &file->whole) {
        if (relative < whole_pages(space, file))
            image = (struct image){layer, (uint64_t)relative * space->format.physical_size, number};
        return image;
    }
    uint32_t position = delta_seek(&layer->index, relative);
    if (position < layer->index.count && layer->index.pages[position] == relative)
        image = (struct image){layer, delta_offset(layer->copy->page_size, position), number};
    return image;
}

struct image view_find_image(const struct space *space, uint32_t number, size_t last_backup)
{
    const struct space_file *file = view_file_of_page(space, number);
    for (const struct space_layer *delta = file->deltas;
         delta && delta < file->deltas + file->delta_count; delta++) {
        struct image image = view_layer_image(space, file, delta, number);
        if (image.layer && delta->backup <= last_backup)
            return image;
    }
    return view_layer_image(space, file, &file->whole, number);
}

bool view_has_first_pages(const struct view *view, const struct space *space)
{
    for (uint32_t number = 0; number <= PAGE_FIRST_INODES; number++)
        if (!view_find_image(space, number, view->backup_count - 1).layer)
            return false;
    return true;
}

uint32_t view_next_changed(const struct view *view, const struct space *space,
                           const struct space_file *file, uint32_t number)
{
    uint64_t next = max_u64(number, file->first_page + whole_pages(space, file));
    next = min_u64(next, redo_index_next_page(view->redo, space->id, number));
    for (uint32_t i = 0; i < file->delta_count; i++) {
        const struct delta_index *index = &file->deltas[i].index;
        uint32_t position = delta_seek(index, number - file->first_page);
        if (position < index->count)
            next = min_u64(next, (uint64_t)file->first_page + index->pages[position]);
    }
    return (uint32_t)next;
}

bool view_is_doublewrite(const struct view *view, const struct space *space, uint32_t number)
{
    return doublewrite_has(&view->doublewrite, space->id, number);
}
