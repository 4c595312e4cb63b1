#include "prepare/target/copy_out.h"

#include "prepare/page_writer.h"
#include "prepare/salvage.h"
#include "prepare/target/destination.h"
#include "prepare/target/finished.h"
#include "prepare/watch.h"
#include "prepare/writing.h"
#include "support/workers.h"

enum way {
    WAY_WRITTEN,
    WAY_CLONED, /* it shares the blocks of the base's file, and gets the pages that differ */
    WAY_LINKED, /* it is the base's file */
};

struct copy_worker {
    struct page_writer writer;
    uint8_t *buffer;
    uint64_t bytes_copied;
    uint64_t bytes_cloned;
};

struct copying {
    struct run *run;
    struct layout *layout;
    const struct move *move; /* NULL for a copy */
    const struct fs *fs;
    struct file base_lock; /* closed if the base is no folder */
    struct watch watch;
    struct destination destination;
    struct result result;
    const char **result_paths; /* NULL for a file that the copy does not have */
    enum way *ways;            /* by file number */
    struct copy_worker *workers;
};

/* A file that has a second name already belongs to another copy too, so it is not linked. */
static bool try_link(const struct copying *copying, const struct store *store,
                     const struct store_entry *entry, const char *path, bool *linked,
                     struct error *err)
{
    struct path own;
    struct stat status;
    struct file file = {0};
    bool found;
    *linked = copying->move && store_entry_is_plain(store, entry) &&
              path_join(&own, store->path, entry->path, err) &&
              fs_stat(copying->fs, own.text, &status, &found, err) && found &&
              status.st_nlink == 1 && fs_link(copying->fs, own.text, path, err);
    bool ok = !*linked || (file_open(&file, copying->fs, path, FILE_INSIDE, err) &&
                           file_set_owner(&file, &copying->layout->file_owner, err));
    file_close(&file);
    return ok;
}

static bool try_clone(struct copying *copying, struct copy_worker *state, const struct space *space,
                      const struct space_file *file, struct error *err)
{
    const struct store *base = &view_base(&copying->run->view)->store;
    const struct file *target = &state->writer.file;
    struct source source;
    if (!store_open_entry(base, file->whole.copy->entry, &source, err))
        return false;
    bool ok = file_resize(target, 0, err);
    if (ok && file_clone(target, &source.file)) {
        copying->ways[file->number] = WAY_CLONED;
        state->bytes_cloned += min_u64(source.size, file_bytes(space, file));
    }
    source_close(&source);
    return ok && file_resize(target, file_bytes(space, file), err);
}

static bool create_space(void *context, unsigned worker, size_t index, struct error *err)
{
    struct copying *copying = context;
    const struct view *view = &copying->run->view;
    const struct space *space = &view->spaces.items[index];
    struct copy_worker *state = &copying->workers[worker];

    for (uint32_t i = 0; i < space->file_count && space->state == SPACE_READABLE; i++) {
        const struct space_file *file = &space->files[i];
        const char *path = copying->layout->space_paths[file->number];
        bool in_base = view_file_is_in_base(view, file);
        bool linked = false;
        if (in_base && !run_changes_file(copying->run, space, file) &&
            !try_link(copying, &view_base(view)->store, file->whole.copy->entry, path, &linked,
                      err))
            return false;
        if (linked)
            copying->ways[file->number] = WAY_LINKED;
        else if (!is_one_batch(space, file) &&
                 (!page_writer_create(&state->writer, copying->fs, path,
                                      &copying->layout->file_owner, space, file, err) ||
                  (in_base && !try_clone(copying, state, space, file, err))))
            return false;
    }
    return true;
}

static enum read_scope scope(void *context, const struct space *space,
                             const struct space_file *file)
{
    static const enum read_scope scopes[] = {
        [WAY_WRITTEN] = READ_ALL, [WAY_CLONED] = READ_CHANGED, [WAY_LINKED] = READ_NOTHING};
    (void)space;
    return scopes[((const struct copying *)context)->ways[file->number]];
}

static bool take(void *context, unsigned worker, struct batch *batch, struct error *err)
{
    struct copying *copying = context;
    struct page_writer *writer = &copying->workers[worker].writer;
    const char *path = copying->layout->space_paths[batch->file->number];
    enum way way = copying->ways[batch->file->number];
    return way == WAY_LINKED ||
           ((!is_one_batch(batch->space, batch->file) ||
             page_writer_create(writer, copying->fs, path, &copying->layout->file_owner,
                                batch->space, batch->file, err)) &&
            page_writer_put(writer, copying->fs, path, batch, way == WAY_WRITTEN, err));
}

static bool copy_result_file(void *context, unsigned worker, size_t index, struct error *err)
{
    struct copying *copying = context;
    struct copy_worker *state = &copying->workers[worker];
    const struct result_file *file = &copying->result.files.items[index];
    const char *path = copying->result_paths[index];
    bool replaces_fence = file->kind == RESULT_LOG || file->kind == RESULT_CHECKPOINTS;
    struct path draft;
    bool linked = false;
    if (!path)
        return true;
    if (!state->buffer && !(state->buffer = malloc(COPY_BUFFER_SIZE)))
        return error_no_memory(err);
    if (replaces_fence
            ? !destination_draft(path, &draft, err)
            : file->entry && !try_link(copying, file->store, file->entry, path, &linked, err))
        return false;
    return linked ||
           result_write(file, copying->fs, replaces_fence ? draft.text : path,
                        &copying->layout->file_owner, state->buffer, &state->bytes_copied, err);
}

static bool copy_the_rest(struct copying *copying, struct error *err)
{
    const struct run *run = copying->run;
    struct result *result = &copying->result;
    vec_each (space, &run->view.spaces) {
        const char *path = copying->layout->space_paths[space->files[0].number];
        if (path && salvage_leaves_out(run, space) && !fs_remove(copying->fs, path, err))
            return false;
    }
    if (!result_list(result, &run->view, &run->outcome->checked.commit, err))
        return false;
    if (!(copying->result_paths = calloc(result->files.count, sizeof *copying->result_paths)))
        return error_no_memory(err);
    for (size_t i = 0; i < result->files.count; i++)
        if (layout_takes(copying->layout, &result->files.items[i]) &&
            !(copying->result_paths[i] = layout_path(copying->layout, result->files.items[i].name)))
            return error_no_memory(err);

    struct path state;
    return workers_run(run->context->threads, result->files.count, copy_result_file, copying,
                       err) &&
           path_join(&state, layout_folder(copying->layout), STATE_FOLDER, err) &&
           fs_remove_folder(copying->fs, state.text, err);
}

/* A server needs the blocks of all pages up to the free limit, even where the copy leaves holes. */
static bool check_room(const struct copying *copying, struct error *err)
{
    uint64_t needed = 0;
    vec_each (space, &copying->run->view.spaces) {
        bool dense = space->state == SPACE_READABLE && !space->format.page_compressed;
        for (const struct space_file *file = space->files;
             dense && file < space->files + space->file_count; file++)
            if (copying->ways[file->number] == WAY_WRITTEN && space->free_limit > file->first_page)
                needed += min_u64(file->page_count, space->free_limit - file->first_page) *
                          space->format.physical_size;
    }
    return destination_has_room(&copying->destination, needed, err);
}

static void close_workers(struct copying *copying)
{
    for (unsigned i = 0; copying->workers && i < copying->run->context->threads; i++)
        page_writer_close(&copying->workers[i].writer);
}

static bool write_all(struct copying *copying)
{
    struct run *run = copying->run;
    struct error err;
    bool published = false;
    bool ok =
        (destination_begin(&copying->destination, &err) &&
         workers_run(run->context->threads, run->view.spaces.count, create_space, copying, &err) &&
         check_room(copying, &err)) ||
        run_fail(run, &err);
    ok = ok && run_check(run, &(struct page_sink){scope, take, copying});
    close_workers(copying);
    ok = ok && ((copy_the_rest(copying, &err) && watch_check(&copying->watch, &err) &&
                 destination_publish(&copying->destination, &published, &err)) ||
                run_fail(run, &err));
    if (!ok && (published || !destination_abandon(&copying->destination, &err)))
        run->outcome->change = CHANGE_UNFINISHED;
    return ok;
}

static bool fill_destination(struct copying *copying)
{
    struct run *run = copying->run;
    struct destination *destination = &copying->destination;
    struct error err;
    if (destination->is_filled &&
        !finished_check(run, destination, &copying->result, copying->move))
        return false;
    if (run->request->dry_run)
        return destination->is_filled || run_check(run, NULL);
    if (!destination->is_filled && !write_all(copying))
        return false;

    run->outcome->change = CHANGE_DONE;
    if (!copying->move || move_empty_base(copying->move, run, destination, &copying->result,
                                          &copying->base_lock, &err))
        return true;
    error_prefix(&err, "the restore is complete, but the base is not emptied");
    return run_fail(run, &err);
}

static bool begin(struct copying *copying, struct error *err)
{
    struct run *run = copying->run;
    copying->ways = calloc(run->view.file_count, sizeof *copying->ways);
    copying->workers = calloc(run->context->threads, sizeof *copying->workers);
    if (!copying->ways || !copying->workers)
        return error_no_memory(err);
    if (!copying->base_lock.fs || !view_is_prepared(&run->view))
        copying->move = NULL;
    if (!layout_place_spaces(copying->layout, run, err) ||
        !result_list(&copying->result, &run->view, NULL, err))
        return false;
    added_files_report(&copying->result.added, &run->view, false);
    return layout_name_folders(copying->layout, run, &copying->result, err) &&
           destination_open(&copying->destination, copying->layout, run, &copying->result, err);
}

bool copy_out(struct run *run, struct layout *layout, const struct move *move)
{
    const char *base = run->request->paths[0];
    struct copying copying = {run, layout, move, .fs = run->context->fs};
    struct error err;

    bool ok = ((layout->server.is_guess || destination_check_empty(layout, run, &err)) &&
               (!fs_is_folder(copying.fs, base) ||
                (file_open(&copying.base_lock, copying.fs, base, FILE_FOLDER, &err) &&
                 file_lock(&copying.base_lock, move, &err)))) ||
              run_fail(run, &err);
    if (ok)
        watch_begin(&copying.watch, copying.fs, run->request->paths, run->request->count);
    ok = ok && run_open(run) && (begin(&copying, &err) || run_fail(run, &err)) &&
         fill_destination(&copying);

    for (unsigned i = 0; copying.workers && i < run->context->threads; i++) {
        const struct copy_worker *state = &copying.workers[i];
        run->outcome->bytes_written += state->writer.bytes_written + state->bytes_copied;
        run->outcome->bytes_cloned += state->bytes_cloned;
        free(state->buffer);
    }
    free(copying.workers);
    free(copying.ways);
    free(copying.result_paths);
    watch_free(&copying.watch);
    result_free(&copying.result);
    destination_close(&copying.destination);
    file_close(&copying.base_lock);
    run_close(run);
    return ok;
}
