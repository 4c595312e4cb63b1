#include "view/sweep.h"

#include "store/tape.h"
#include "support/workers.h"

/* Large enough for the kernel to read ahead, small enough to keep the threads evenly loaded. */
#define TASK_BYTES (8 * MIB)

struct task {
    const struct space *space;
    const struct space_file *file;
    uint32_t first;
    uint32_t end;
    uint32_t rank; /* among the tasks of its file */
    enum read_scope scope;
};

struct sweeping {
    const struct view *view;
    const struct sweep *sweep;
    struct view_reader *readers;
    VEC(struct task) tasks;
    VEC(struct task) taped; /* each is all of a whole copy that is read as its tape passes */
    VEC(const struct store_entry *) taped_entries;
    uint64_t total_bytes;
};

static uint32_t next_page(const struct view *view, const struct task *task, uint32_t number)
{
    return scope_forces(task->scope, number)
               ? number
               : view_next_changed(view, task->space, task->file, number);
}

static bool add_tasks(struct sweeping *sweeping, const struct space *space,
                      const struct space_file *file)
{
    const struct sweep *sweep = sweeping->sweep;
    struct task task = {space, file, .scope = sweep->scope(sweep->context, space, file)};
    uint32_t end = file->first_page + file->page_count;
    uint64_t page_size = space->format.physical_size;

    task.first = task.end = file->first_page;
    if (view_file_is_taped(file)) {
        task.end += (uint32_t)min_u64(file->whole.copy->size / page_size, file->page_count);
        sweeping->total_bytes += (task.end - task.first) * page_size;
        if (!vec_push(&sweeping->taped, task) ||
            !vec_push(&sweeping->taped_entries, file->whole.copy->entry))
            return false;
    }
    for (; task.end < end; task.rank++) {
        task.first = next_page(sweeping->view, &task, task.end);
        if (task.first >= end)
            break;
        task.end = (uint32_t)min_u64(task.first + TASK_BYTES / page_size, end);
        sweeping->total_bytes += (task.end - task.first) * page_size;
        if (!vec_push(&sweeping->tasks, task))
            return false;
    }
    return true;
}

/* Whoever judges a tree reads its inodes again. */
static bool retain_inodes(const struct batch *batch, struct error *err)
{
    const struct space_layer *whole = &batch->file->whole;
    if (!view_file_is_taped(batch->file))
        return true;
    for (const struct page *page = batch->pages; page < batch->pages + batch->count; page++)
        if (page->state == PAGE_SOUND && page_type(page->head) == PAGE_TYPE_INODES &&
            page->image.layer == whole &&
            !tape_retain(whole->copy->entry, page->image.offset, batch->space->format.physical_size,
                         err))
            return false;
    return true;
}

static bool sweep_pages(struct sweeping *sweeping, unsigned worker, const struct task *task,
                        struct error *err)
{
    struct view_reader *reader = &sweeping->readers[worker];
    uint64_t page_size = task->space->format.physical_size;
    struct batch batch = {task->space, task->file, task->scope,
                          .first = next_page(sweeping->view, task, task->first)};

    reader->seals = sweeping->sweep->seals;
    while (batch.first < task->end) {
        batch.count = (uint32_t)min_u64(min_u64(BATCH_PAGES, BATCH_BYTES / page_size),
                                        task->end - batch.first);
        if (!view_read_batch(reader, &batch, err) || !retain_inodes(&batch, err) ||
            !sweeping->sweep->visit(sweeping->sweep->context, worker, reader, &batch, err))
            return false;
        batch.first = next_page(sweeping->view, task, batch.first + batch.count);
    }
    progress_advance(sweeping->view->context, (task->end - task->first) * page_size);
    return true;
}

static bool run_task(void *context, unsigned worker, size_t index, struct error *err)
{
    struct sweeping *sweeping = context;
    return sweep_pages(sweeping, worker, &sweeping->tasks.items[index], err);
}

/* A descriptor page is asked about all the pages that follow it. */
static bool run_stretch(void *context, unsigned worker, size_t item, uint64_t start, uint64_t end,
                        struct error *err)
{
    struct sweeping *sweeping = context;
    struct task task = sweeping->taped.items[item];
    const struct space_format *format = &task.space->format;
    uint32_t first_page = task.first;
    task.end = (uint32_t)min_u64(first_page + end / format->physical_size, task.end);
    task.first = (uint32_t)min_u64(first_page + start / format->physical_size, task.end);
    for (uint32_t number = task.first; number < task.end; number++)
        if (space_descriptor_page(format, number) == number &&
            !tape_retain(task.file->whole.copy->entry,
                         (uint64_t)(number - first_page) * format->physical_size,
                         format->physical_size, err))
            return false;
    return sweep_pages(sweeping, worker, &task, err);
}

/* Neighbouring tasks are on different files where they can be: a file system lets only one thread
 * write to a file at a time. */
static int compare_tasks(const void *left, const void *right)
{
    const struct task *a = left;
    const struct task *b = right;
    return a->rank != b->rank ? compare_u64(a->rank, b->rank)
                              : compare_u64(a->file->number, b->file->number);
}

bool view_sweep(const struct view *view, const struct sweep *sweep, struct error *err)
{
    struct sweeping sweeping = {view, sweep, .readers = view_readers_new(view, err)};
    bool ok = sweeping.readers;
    vec_each (space, &view->spaces)
        for (uint32_t i = 0; ok && space->state == SPACE_READABLE && i < space->file_count; i++)
            if (!sweep->takes || sweep->takes(sweep->context, space, &space->files[i]))
                ok = add_tasks(&sweeping, space, &space->files[i]) || error_no_memory(err);
    vec_sort(&sweeping.tasks, compare_tasks);

    progress_begin(view->context, sweep->phase, sweeping.total_bytes);
    ok = ok &&
         tape_play(view->context, sweeping.taped_entries.items, sweeping.taped.count, run_stretch,
                   &sweeping, err) &&
         workers_run(view->context->threads, sweeping.tasks.count, run_task, &sweeping, err);
    view_readers_free(sweeping.readers);
    vec_free(&sweeping.tasks);
    vec_free(&sweeping.taped);
    vec_free(&sweeping.taped_entries);
    return ok;
}
