/* The stored pages that the result does not use.
 *
 * A delta's page list has no checksum. A wrong entry that keeps the list in order hides a page, and
 * an older image takes its place. Such an entry is always next to a gap in the numbers, and the
 * stored page still has its true one. */
#include <inttypes.h>

#include "check/checking.h"
#include "store/tape.h"
#include "support/workers.h"

enum { TASK_ENTRIES = 2048 };

struct task {
    const struct space *space;
    const struct space_file *file;
    const struct space_layer *delta;
    uint32_t first; /* position in its list */
};

struct work {
    const struct checking *checking;
    struct view_reader *readers;
    VEC(struct task) tasks;
    VEC(struct task) taped; /* each is all of a delta that is read as its tape passes */
    VEC(const struct store_entry *) taped_entries;
};

/* Whether the entry at `position` could be `page`, with the list still in order. */
static bool fits_list(const struct delta_index *index, uint32_t position, uint32_t page)
{
    return page != index->pages[position] && (!position || page > index->pages[position - 1]) &&
           (position + 1 == index->count || page < index->pages[position + 1]);
}

static bool is_entry_for(const struct space *space, const struct image *image, uint32_t actual)
{
    const struct delta_index *index = &image->layer->index;
    uint32_t first_page = view_file_of_page(space, image->number)->first_page;
    uint32_t position = delta_seek(index, image->number - first_page);
    return position < index->count && actual >= first_page &&
           fits_list(index, position, actual - first_page);
}

bool report_wrong_entry(const struct checking *checking, const struct space *space,
                        const struct image *image, uint32_t actual)
{
    if (!is_entry_for(space, image, actual))
        return false;
    struct place place = view_place(checking->view, space, image->layer);
    report_add(checking->report, CODE_DELTA_DAMAGED, &place,
               "it lists page %" PRIu32 " where it stores page %" PRIu32, image->number, actual);
    marks_of(checking, space)->damaged = true;
    return true;
}

static bool check_entry(const struct checking *checking, struct view_reader *reader,
                        const struct space *space, const struct image *image, struct error *err)
{
    const struct view *view = reader->view;
    uint8_t head[PAGE_AT_BODY];
    if (!view_read_image(reader, image, head, sizeof head, err))
        return err->bad_sector; /* which the pass over the pages reports */
    uint32_t actual = page_number(head);
    if (!is_entry_for(space, image, actual))
        return true;
    /* A doublewrite page may be ahead of the page that it copies, but not by a checkpoint. */
    if (view_is_doublewrite(view, space, image->number) &&
        (get_be32(head + PAGE_AT_SPACE) != SPACE_SYSTEM ||
         page_lsn(head) >= view->backups[image->layer->backup].floor_lsn ||
         page_lsn(head) <= view->backups[image->layer->backup].backup->checkpoints.from_lsn))
        return true;

    struct page_result page;
    if (!view_decode_image(reader, space, image, actual, &page, err))
        return false;
    if (page_is_intact(page.state))
        report_wrong_entry(checking, space, image, actual);
    return true;
}

bool check_replaced(struct view_reader *reader, const struct space *space,
                    const struct image *image, struct error *err)
{
    struct page_result page;
    if (!image->layer || view_is_doublewrite(reader->view, space, image->number))
        return true;
    if (!view_decode_image(reader, space, image, image->number, &page, err))
        return false;
    struct place place = view_place(reader->view, space, image->layer);
    place.has_page = true;
    place.page = image->number;
    if (page.state == PAGE_DAMAGED)
        report_add(reader->view->report, CODE_PAGE_UNUSED_DAMAGED, &place,
                   "page %" PRIu32 " is replaced by a later backup: %s", image->number, page.why);
    return true;
}

/* Whether the pass over the pages judges this image as it is stored. */
static bool is_swept(const struct view *view, const struct task *task, uint32_t number)
{
    return number - task->file->first_page < task->file->page_count &&
           view_find_image(task->space, number, view->backup_count - 1).layer == task->delta &&
           redo_index_next_page(view->redo, task->space->id, number) != number &&
           !view_is_doublewrite(view, task->space, number);
}

static struct image image_at(const struct task *task, uint32_t position)
{
    uint64_t number = (uint64_t)task->file->first_page + task->delta->index.pages[position];
    return (struct image){task->delta, delta_offset(task->delta->copy->page_size, position),
                          (uint32_t)min_u64(number, PAGE_NONE)};
}

/* The delta that has the next newer copy of an entry's page, or NULL. */
static const struct space_layer *find_replacer(const struct task *task,
                                               const struct space_layer *delta, uint32_t number)
{
    while (delta > task->file->deltas)
        if (view_layer_image(task->space, task->file, --delta, number).layer)
            return delta;
    return NULL;
}

/* Whether the pass over the pages will read an image that `replacer` replaces. It compares the two
 * if the newer is in the result, and has not changed since the backup before it ended. */
static bool is_compared(struct view_reader *reader, const struct task *task,
                        const struct space_layer *replacer, uint32_t number)
{
    if (find_replacer(task, replacer, number))
        return false;
    struct image newer = view_layer_image(task->space, task->file, replacer, number);
    uint8_t head[PAGE_AT_BODY];
    struct error ignored;
    return store_entry_is_taped(replacer->copy->entry) ||
           !view_read_image(reader, &newer, head, sizeof head, &ignored) ||
           page_lsn(head) <= reader->view->backups[replacer->backup - 1].end_lsn;
}

static bool check_position(const struct work *work, struct view_reader *reader,
                           const struct task *task, uint32_t at, bool is_taped, struct error *err)
{
    const struct delta_index *index = &task->delta->index;
    struct image image = image_at(task, at);
    uint32_t page = index->pages[at];
    bool at_gap = (page && fits_list(index, at, page - 1)) || fits_list(index, at, page + 1);
    if (at_gap && !is_swept(reader->view, task, image.number) &&
        !check_entry(work->checking, reader, task->space, &image, err))
        return false;
    if (!checks_replaced(work->checking) && !is_taped)
        return true;

    const struct space_layer *replacer = find_replacer(task, task->delta, image.number);
    if (replacer && checks_replaced(work->checking) &&
        !check_replaced(reader, task->space, &image, err))
        return false;
    return !is_taped || (replacer && !is_compared(reader, task, replacer, image.number)) ||
           tape_retain(task->delta->copy->entry, image.offset, task->delta->copy->page_size, err);
}

static bool run_task(void *context, unsigned worker, size_t number, struct error *err)
{
    const struct work *work = context;
    const struct task *task = &work->tasks.items[number];
    uint32_t end =
        (uint32_t)min_u64((uint64_t)task->first + TASK_ENTRIES, task->delta->index.count);
    for (uint32_t at = task->first; at < end; at++)
        if (!check_position(work, &work->readers[worker], task, at, false, err))
            return false;
    return true;
}

/* Of a taped delta, only the pages that will be read again are kept. */
static bool run_stretch(void *context, unsigned worker, size_t item, uint64_t start, uint64_t end,
                        struct error *err)
{
    const struct work *work = context;
    const struct task *task = &work->taped.items[item];
    uint32_t page_size = task->delta->copy->page_size;
    uint64_t last = min_u64(delta_position(page_size, end), task->delta->index.count);
    for (uint64_t at = delta_position(page_size, start); at < last; at++)
        if (!check_position(work, &work->readers[worker], task, (uint32_t)at, true, err))
            return false;
    return true;
}

static bool add_tasks(struct work *work, struct task task)
{
    const struct store_entry *entry = task.delta->copy->entry;
    if (store_entry_is_taped(entry))
        return vec_push(&work->taped, task) && vec_push(&work->taped_entries, entry);
    for (uint64_t first = 0; first < task.delta->index.count; first += TASK_ENTRIES) {
        task.first = (uint32_t)first;
        if (!vec_push(&work->tasks, task))
            return false;
    }
    return true;
}

static bool add_space(struct work *work, const struct space *space)
{
    for (const struct space_file *file = space->files; file < space->files + space->file_count;
         file++)
        for (uint32_t i = 0; i < file->delta_count; i++)
            if (!add_tasks(work, (struct task){space, file, &file->deltas[i], 0}))
                return false;
    return true;
}

bool check_deltas(struct checking *checking, struct error *err)
{
    const struct view *view = checking->view;
    struct work work = {checking, .readers = view_readers_new(view, err)};
    bool ok = work.readers;
    vec_each (space, &view->spaces)
        if (ok && space->state == SPACE_READABLE)
            ok = add_space(&work, space) || error_no_memory(err);
    ok = ok && workers_run(view->context->threads, work.tasks.count, run_task, &work, err) &&
         tape_play(view->context, work.taped_entries.items, work.taped.count, run_stretch, &work,
                   err);
    view_readers_free(work.readers);
    vec_free(&work.tasks);
    vec_free(&work.taped);
    vec_free(&work.taped_entries);
    return ok;
}
