#include "view/sweep.h"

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

    for (task.end = file->first_page; task.end < end; task.rank++) {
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

static bool run_task(void *context, unsigned worker, size_t index, struct error *err)
{
    struct sweeping *sweeping = context;
    const struct task *task = &sweeping->tasks.items[index];
    struct view_reader *reader = &sweeping->readers[worker];
    uint64_t page_size = task->space->format.physical_size;
    struct batch batch = {task->space, task->file, task->scope, .first = task->first};

    reader->seals = sweeping->sweep->seals;
    while (batch.first < task->end) {
        batch.count = (uint32_t)min_u64(min_u64(BATCH_PAGES, BATCH_BYTES / page_size),
                                        task->end - batch.first);
        if (!view_read_batch(reader, &batch, err) ||
            !sweeping->sweep->visit(sweeping->sweep->context, worker, reader, &batch, err))
            return false;
        batch.first = next_page(sweeping->view, task, batch.first + batch.count);
    }
    progress_advance(sweeping->view->context, (task->end - task->first) * page_size);
    return true;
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
            ok = add_tasks(&sweeping, space, &space->files[i]) || error_no_memory(err);
    vec_sort(&sweeping.tasks, compare_tasks);

    progress_begin(view->context, sweep->phase, sweeping.total_bytes);
    ok = ok && workers_run(view->context->threads, sweeping.tasks.count, run_task, &sweeping, err);
    view_readers_free(sweeping.readers);
    vec_free(&sweeping.tasks);
    return ok;
}
