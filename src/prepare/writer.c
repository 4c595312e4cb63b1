#include "prepare/writer.h"

#include <inttypes.h>

#include "prepare/salvage.h"
#include "prepare/writing.h"
#include "support/workers.h"
#include "view/sweep.h"

struct open_file {
    const struct space_file *of; /* NULL if none is open */
    struct file file;
};

struct discard {
    const struct space *space;
    const struct space_file *file;
    uint32_t page;
};

/* Unless the log carries its start LSN, a server takes it from the first page. */
static bool stamps(const struct view *view, const struct space *space)
{
    return space->id == SPACE_SYSTEM && !view_is_prepared(view) &&
           !view_last(view)->log.format.carries_start_lsn;
}

bool file_changes(const struct run *run, const struct space *space, const struct space_file *file)
{
    const struct view *view = &run->view;
    return !file->whole.copy || file->whole.copy->size != file_bytes(space, file) ||
           view_next_changed(view, space, file, file->first_page) - file->first_page <
               file->page_count ||
           (stamps(view, space) && file == space->files) ||
           counter_pages_touch(&run->counters, view, space);
}

bool page_differs(const struct batch *batch, const struct page *page)
{
    return page->state != PAGE_UNREAD &&
           (page->replayed || page->discard ||
            (page->image.layer && page->image.layer != &batch->file->whole));
}

uint8_t *writer_buffer(const struct writer *writer, unsigned worker)
{
    return writer->buffers + (size_t)worker * COPY_BUFFER_SIZE;
}

/* A file that comes in one batch is created by the thread that gets the batch, which saves opening
 * it twice. Several threads write to a larger one, so that is created beforehand. So is one on a
 * tape, which comes in stretches of any size, and apart from the pages that it has gained since. */
static bool is_one_batch(const struct space *space, const struct space_file *file)
{
    bool is_taped = view_file_is_taped(file);
    return !is_taped && file->page_count <= BATCH_PAGES && file_bytes(space, file) <= BATCH_BYTES;
}

static void close_file(struct open_file *open)
{
    file_close(&open->file);
    open->of = NULL;
}

static void close_files(const struct writer *writer)
{
    for (unsigned i = 0; writer->open_files && i < writer->run->context->threads; i++)
        close_file(&writer->open_files[i]);
}

/* Makes it the file that this thread has open. */
static bool switch_file(const struct writer *writer, struct open_file *open,
                        const struct space_file *file, bool creates, struct error *err)
{
    const struct fs *fs = writer->run->context->fs;
    struct output_file output;
    close_file(open);
    if (!writer->target->locate_space(writer->context, file, &output, err))
        return false;
    bool ok = creates ? file_create(&open->file, fs, output.path.text, &output.owner, err)
                      : file_open(&open->file, fs, output.path.text, FILE_WRITE, err);
    open->of = ok ? file : NULL;
    return ok;
}

static bool try_clone(struct writer *writer, const struct file *clone, const struct space *space,
                      const struct space_file *file, struct error *err)
{
    struct source source;
    if (!store_open_entry(&view_base(&writer->run->view)->store, file->whole.copy->entry, &source,
                          err))
        return false;
    if (file_clone(clone, &source.file))
        writer->bytes_cloned += min_u64(source.size, file_bytes(space, file));
    else
        writer->ways[file->number] = WAY_WRITTEN;
    source_close(&source);
    return true;
}

/* At its full length. What is not cloned is a hole. */
static bool create_file(struct writer *writer, struct open_file *open, const struct space *space,
                        const struct space_file *file, struct error *err)
{
    if (!switch_file(writer, open, file, true, err))
        return false;
    if (writer->ways[file->number] == WAY_CLONED &&
        !try_clone(writer, &open->file, space, file, err))
        return false;
    return file_resize(&open->file, file_bytes(space, file), err);
}

static bool create_space(void *context, unsigned worker, size_t index, struct error *err)
{
    struct writer *writer = context;
    const struct space *space = &writer->run->view.spaces.items[index];
    for (uint32_t i = 0; i < space->file_count && space->state == SPACE_READABLE; i++) {
        const struct space_file *file = &space->files[i];
        enum way *way = &writer->ways[file->number];
        if (!writer->target->choose_way(writer->context, space, file, way, err))
            return false;
        if (*way == WAY_REUSED || *way == WAY_LANDED || writer->pretend)
            continue;
        if (is_one_batch(space, file))
            *way = WAY_WRITTEN;
        else if (!create_file(writer, &writer->open_files[worker], space, file, err))
            return false;
    }
    return true;
}

bool writer_create_spaces(struct writer *writer, struct error *err)
{
    const struct view *view = &writer->run->view;
    unsigned threads = writer->run->context->threads;
    writer->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    writer->ways = calloc(view->file_count, sizeof *writer->ways);
    writer->open_files = calloc(threads, sizeof *writer->open_files);
    writer->buffers = malloc((size_t)threads * COPY_BUFFER_SIZE);
    if (!writer->ways || !writer->open_files || !writer->buffers)
        return error_no_memory(err);
    if (result_places_start_log(writer->run) &&
        !counter_pages_make(&writer->run->counters, view, err))
        return false;
    return !writer->target->choose_way ||
           workers_run(threads, view->spaces.count, create_space, writer, err);
}

static enum read_scope scope(void *context, const struct space *space,
                             const struct space_file *file)
{
    const struct writer *writer = context;
    if (writer->ways[file->number] == WAY_WRITTEN ||
        counter_pages_touch(&writer->run->counters, &writer->run->view, space))
        return READ_ALL;
    return stamps(&writer->run->view, space) ? READ_CHANGED_AND_FIRST : READ_CHANGED;
}

/* Gives each page that was read the bytes that the result is to have. */
static bool settle(const struct run *run, struct batch *batch, struct error *err)
{
    const struct view *view = &run->view;
    const struct space_format *format = &batch->space->format;
    for (struct page *page = batch->pages; page < batch->pages + batch->count; page++) {
        if (page->state == PAGE_UNREAD)
            continue;
        if (page->needs_key)
            return error_set(err, CODE_KEY_MISSING,
                             "%s: the log changes page %" PRIu32 ", which needs key id %" PRIu32,
                             batch->file->name, page->image.number, format->key_id);
        if (page->discard || page->state == PAGE_ABSENT || (!page->replayed && !page->image.layer))
            memset(page->bytes, 0, format->physical_size);
    }
    if (batch->first == 0 && stamps(view, batch->space)) {
        page_stamp_flush_lsn(format, batch->pages->bytes,
                             view->backups[view->backup_count - 1].end_lsn);
        batch->pages->replayed = true; /* no backup has it as it is now */
    }
    if (counter_pages_touch(&run->counters, view, batch->space))
        counter_pages_put(&run->counters, view, batch);
    return true;
}

/* Each run of neighbouring pages is one write. */
static bool write_batch(struct writer *writer, const struct file *file, const struct batch *batch,
                        struct error *err)
{
    bool fresh = writer->ways[batch->file->number] == WAY_WRITTEN;
    size_t page_size = batch->space->format.physical_size;
    size_t block = batch->space->format.page_compressed ? HOLE_SIZE : max_u64(page_size, HOLE_SIZE);
    uint64_t start = (uint64_t)(batch->first - batch->file->first_page) * page_size;
    for (uint32_t first = 0, end; first < batch->count; first = end + 1) {
        for (end = first; end < batch->count && (fresh || page_differs(batch, &batch->pages[end]));)
            end++;
        if (!write_sparse(file, batch->pages[first].bytes, (end - first) * page_size,
                          start + first * page_size, block, fresh, err))
            return false;
        writer->bytes_written += (end - first) * page_size;
    }
    write_early(file, batch->count * page_size, start);
    return true;
}

static bool note_discards(struct writer *writer, const struct batch *batch, struct error *err)
{
    bool ok = true;
    for (uint32_t i = 0; ok && i < batch->count; i++) {
        if (!batch->pages[i].discard)
            continue;
        pthread_mutex_lock(&writer->lock);
        ok = vec_push(&writer->discards,
                      (struct discard){batch->space, batch->file, batch->first + i});
        pthread_mutex_unlock(&writer->lock);
    }
    return ok || error_no_memory(err);
}

static bool take(void *context, unsigned worker, struct batch *batch, struct error *err)
{
    struct writer *writer = context;
    const struct target *target = writer->target;
    struct open_file *open = &writer->open_files[worker];
    if (!settle(writer->run, batch, err))
        return false;
    if (target->see_batch && !target->see_batch(writer->context, worker, batch, err))
        return false;
    if (writer->pretend || writer->ways[batch->file->number] == WAY_REUSED)
        return true;
    if (writer->ways[batch->file->number] == WAY_LANDED)
        return note_discards(writer, batch, err);

    bool is_small = is_one_batch(batch->space, batch->file);
    if (is_small && !create_file(writer, open, batch->space, batch->file, err))
        return false;
    if (open->of != batch->file && !switch_file(writer, open, batch->file, false, err))
        return false;
    open->file.uncached = !is_small;
    return write_batch(writer, &open->file, batch, err);
}

bool writer_put_pages(struct writer *writer)
{
    bool ok = run_check(writer->run, &(struct page_sink){scope, take, writer});
    close_files(writer);
    return ok;
}

/* A landed file is the only copy of the base's pages, which the check reads in any order, and again
 * if it must look for a backup to fall back on. So it changes only afterwards, in a second pass
 * over the pages that differ. That pass reads each page just before it writes it. */

static bool is_landed(void *context, const struct space *space, const struct space_file *file)
{
    const struct writer *writer = context;
    return space->state == SPACE_READABLE && writer->ways[file->number] == WAY_LANDED &&
           !salvage_leaves_out(writer->run, space);
}

/* The part of a page at its end is no page of the result. */
static bool resize_landed(void *context, unsigned worker, size_t index, struct error *err)
{
    struct writer *writer = context;
    struct open_file *open = &writer->open_files[worker];
    const struct space *space = &writer->run->view.spaces.items[index];
    for (const struct space_file *file = space->files; file < space->files + space->file_count;
         file++) {
        if (!is_landed(writer, space, file))
            continue;
        uint64_t size = file->whole.copy->size;
        uint64_t whole = size - size % space->format.physical_size;
        if (size != file_bytes(space, file) &&
            !(switch_file(writer, open, file, false, err) && file_resize(&open->file, whole, err) &&
              file_resize(&open->file, file_bytes(space, file), err)))
            return false;
    }
    return true;
}

static bool patch_landed(void *context, unsigned worker, struct view_reader *reader,
                         struct batch *batch, struct error *err)
{
    (void)reader;
    struct writer *writer = context;
    struct open_file *open = &writer->open_files[worker];
    return settle(writer->run, batch, err) &&
           (open->of == batch->file || switch_file(writer, open, batch->file, false, err)) &&
           write_batch(writer, &open->file, batch, err);
}

static bool blank_discards(struct writer *writer, struct error *err)
{
    struct open_file *open = writer->open_files;
    uint8_t *zeros = memset(writer_buffer(writer, 0), 0, PAGE_SIZE_MAX);
    vec_each (discard, &writer->discards) {
        const struct space_file *file = discard->file;
        size_t size = discard->space->format.physical_size;
        if (is_landed(writer, discard->space, file) &&
            !((open->of == file || switch_file(writer, open, file, false, err)) &&
              write_sparse(&open->file, zeros, size,
                           (uint64_t)(discard->page - file->first_page) * size, size, false, err)))
            return false;
    }
    return true;
}

bool writer_finish_landed(struct writer *writer, struct error *err)
{
    const struct view *view = &writer->run->view;
    struct sweep sweep = {"writing pages", true, scope, patch_landed, writer, is_landed};
    bool ok = workers_run(view->context->threads, view->spaces.count, resize_landed, writer, err) &&
              view_sweep(view, &sweep, err) && blank_discards(writer, err);
    close_files(writer);
    return ok;
}

static bool put_file(void *context, unsigned worker, size_t index, struct error *err)
{
    struct writer *writer = context;
    const struct fs *fs = writer->run->context->fs;
    const struct result_file *file = &writer->result.files.items[index];
    struct output_file output = {0};
    if (!writer->target->locate_file(writer->context, worker, index, &output, err))
        return false;
    if (!*output.path.text)
        return true;
    if (!file->entry) {
        writer->bytes_written += file->size;
        return fs_write_file(fs, output.path.text, file->bytes, file->size, &output.owner, err);
    }
    struct source source;
    if (!store_open_entry(file->store, file->entry, &source, err))
        return false;
    bool ok = write_copy(fs, output.path.text, &output.owner, &source, NULL, err);
    writer->bytes_written += source.size;
    source_close(&source);
    return ok;
}

bool writer_put_files(struct writer *writer, struct error *err)
{
    return workers_run(writer->run->context->threads, writer->result.files.count, put_file, writer,
                       err);
}

void writer_close(struct writer *writer)
{
    close_files(writer);
    free(writer->ways);
    free(writer->open_files);
    free(writer->buffers);
    vec_free(&writer->discards);
    result_free(&writer->result);
    if (writer->run)
        counter_pages_free(&writer->run->counters);
}
