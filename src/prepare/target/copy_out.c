#include "prepare/target/copy_out.h"

#include <unistd.h>

#include "prepare/salvage.h"
#include "prepare/target/arrival.h"
#include "prepare/target/finished.h"
#include "prepare/watch.h"
#include "prepare/writer.h"
#include "support/workers.h"

struct copying {
    struct run *run;
    struct layout *layout;
    const struct move *move; /* NULL for a copy */
    const struct fs *fs;
    struct file base_lock; /* closed if the base is no folder */
    struct watch watch;
    struct arrival arrival;
    struct destination destination;
    struct writer writer;
    const char **result_paths; /* NULL for a file that the copy does not have */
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

static bool has_landed(const struct space_file *file)
{
    return file->whole.copy && store_entry_has_landed(file->whole.copy->entry);
}

/* Whether it needs nothing but its name. */
static bool is_landed_result(const struct result_file *file)
{
    return file->kind == RESULT_OTHER && store_entry_has_landed(file->entry);
}

static bool choose_way(void *context, const struct space *space, const struct space_file *file,
                       enum way *out, struct error *err)
{
    const struct copying *copying = context;
    const struct view *view = &copying->run->view;
    bool linked = false;
    *out = has_landed(file) ? WAY_LANDED : WAY_WRITTEN;
    if (!view_file_is_in_base(view, file))
        return true;
    if (!file_changes(copying->run, space, file) &&
        !try_link(copying, &view_base(view)->store, file->whole.copy->entry,
                  copying->layout->space_paths[file->number], &linked, err))
        return false;
    *out = linked ? WAY_REUSED : WAY_CLONED;
    return true;
}

static bool locate_space(void *context, const struct space_file *file, struct output_file *out,
                         struct error *err)
{
    const struct layout *layout = ((const struct copying *)context)->layout;
    out->owner = layout->file_owner;
    if (has_landed(file))
        return landing_path(file->whole.copy->entry->content, &out->path, err);
    return path_format(&out->path, err, "%s", layout->space_paths[file->number]);
}

static bool locate_file(void *context, unsigned worker, size_t index, struct output_file *out,
                        struct error *err)
{
    (void)worker;
    const struct copying *copying = context;
    const struct result_file *file = &copying->writer.result.files.items[index];
    const char *path = copying->result_paths[index];
    bool linked = false;
    out->owner = copying->layout->file_owner;
    if (!path || is_landed_result(file))
        return true;
    /* The fence has these names until destination_publish(). */
    if (file->kind == RESULT_LOG || file->kind == RESULT_CHECKPOINTS)
        return destination_draft(path, &out->path, err);
    if (move_takes(file, file->entry) &&
        !try_link(copying, file->store, file->entry, path, &linked, err))
        return false;
    return linked || path_format(&out->path, err, "%s", path);
}

static bool copy_the_rest(struct copying *copying, struct error *err)
{
    const struct run *run = copying->run;
    struct result *result = &copying->writer.result;
    vec_each (space, &run->view.spaces) {
        const char *path = copying->layout->space_paths[space->files[0].number];
        if (path && salvage_leaves_out(run, space) && !fs_remove(copying->fs, path, err))
            return false;
    }
    if (!result_list(result, run, &run->outcome->checked, err))
        return false;
    if (!(copying->result_paths = calloc(result->files.count, sizeof *copying->result_paths)))
        return error_no_memory(err);
    for (size_t i = 0; i < result->files.count; i++)
        if (layout_takes(copying->layout, &result->files.items[i]) &&
            !(copying->result_paths[i] = layout_path(copying->layout, result->files.items[i].name)))
            return error_no_memory(err);

    struct path state;
    return writer_put_files(&copying->writer, err) &&
           path_join(&state, layout_folder(copying->layout), STATE_FOLDER, err) &&
           fs_remove_folder(copying->fs, state.text, err);
}

static bool name_landed_space(void *context, unsigned worker, size_t index, struct error *err)
{
    (void)worker;
    const struct copying *copying = context;
    const struct space *space = &copying->run->view.spaces.items[index];
    if (space->state != SPACE_READABLE || salvage_leaves_out(copying->run, space))
        return true;
    for (const struct space_file *file = space->files; file < space->files + space->file_count;
         file++)
        if (has_landed(file) && !arrival_name_file(&copying->arrival, file->whole.copy->entry,
                                                   copying->layout->space_paths[file->number], err))
            return false;
    return true;
}

/* The long wait for the disk comes first. A kill during it then leaves only what a rerun knows to
 * remove before it needs the room. */
static bool name_landed(struct copying *copying, struct error *err)
{
    const struct run *run = copying->run;
    const struct result *result = &copying->writer.result;
    if (!destination_sync(&copying->arrival.claim, err) ||
        !workers_run(run->context->threads, run->view.spaces.count, name_landed_space, copying,
                     err))
        return false;
    for (size_t i = 0; i < result->files.count; i++) {
        const struct result_file *file = &result->files.items[i];
        if (copying->result_paths[i] && is_landed_result(file) &&
            !arrival_name_file(&copying->arrival, file->entry, copying->result_paths[i], err))
            return false;
    }
    copying->writer.bytes_written += run->context->spool->landed;
    return arrival_clear(copying->layout, copying->fs, err);
}

/* A server needs the blocks of all pages up to the free limit, even where the copy leaves holes. */
static bool check_room(const struct copying *copying, struct error *err)
{
    uint64_t needed = 0;
    vec_each (space, &copying->run->view.spaces) {
        bool dense = space->state == SPACE_READABLE && !space->format.page_compressed;
        for (const struct space_file *file = space->files;
             dense && file < space->files + space->file_count; file++)
            if (copying->writer.ways[file->number] == WAY_WRITTEN &&
                space->free_limit > file->first_page)
                needed += min_u64(file->page_count, space->free_limit - file->first_page) *
                          space->format.physical_size;
    }
    return destination_has_room(&copying->destination, needed, err);
}

/* A user expects to own what it writes. Root does not, and a server could not open such files. */
static void check_owner(struct copying *copying)
{
    const char *log = layout_path(copying->layout, LOG_FILE);
    uid_t wanted = copying->layout->file_owner.user;
    struct stat status = {0};
    struct error ignored;
    bool found;
    if (copying->layout->restore && geteuid() == 0 && log &&
        fs_stat(copying->fs, log, &status, &found, &ignored) && found && status.st_uid != wanted)
        report_add(copying->run->report, CODE_OWNER_NOT_SET, NULL,
                   "the files in %s could not be given to user %u", layout_folder(copying->layout),
                   (unsigned)wanted);
}

static bool write_and_publish(struct copying *copying, bool *published)
{
    struct error err;
    bool lands = arrival_has_begun(&copying->arrival);
    copying->destination.is_claimed = lands;
    if (!destination_begin(&copying->destination, &err) ||
        (!lands && !arrival_clear(copying->layout, copying->fs, &err)) ||
        !writer_create_spaces(&copying->writer, &err) || !check_room(copying, &err))
        return run_fail(copying->run, &err);
    check_owner(copying);
    if (!writer_put_pages(&copying->writer))
        return false;
    if ((lands && !writer_finish_landed(&copying->writer, &err)) || !copy_the_rest(copying, &err))
        return run_fail(copying->run, &err);
    /* Or else a sync would write it to the disk, just before it goes. */
    spool_close(copying->run->context->spool);
    if ((lands && !name_landed(copying, &err)) || !watch_check(&copying->watch, &err) ||
        !destination_publish(&copying->destination, published, &err))
        return run_fail(copying->run, &err);
    return true;
}

static bool fill_destination(struct copying *copying)
{
    struct run *run = copying->run;
    struct destination *destination = &copying->destination;
    struct error err;
    if (destination->is_filled &&
        !finished_check(run, destination, &copying->writer.result, copying->move))
        return false;
    if (run->request->dry_run)
        return destination->is_filled || run_check(run, NULL);
    bool published = false;
    if (!destination->is_filled && !write_and_publish(copying, &published)) {
        if (published || !destination_abandon(destination, &err))
            run->outcome->change = CHANGE_UNFINISHED;
        return false;
    }

    run->outcome->change = CHANGE_DONE;
    if (!copying->move || move_empty_base(copying->move, run, destination, &copying->writer.result,
                                          &copying->base_lock, &err))
        return true;
    error_prefix(&err, "the restore is complete, but the base is not emptied");
    return run_fail(run, &err);
}

static bool open_destination(struct copying *copying, struct error *err)
{
    struct run *run = copying->run;
    if (!copying->base_lock.fs || !view_is_prepared(&run->view))
        copying->move = NULL;
    if (!layout_place_spaces(copying->layout, run, err) ||
        !result_list(&copying->writer.result, run, NULL, err))
        return false;
    added_files_report(&copying->writer.result.added, &run->view, false);
    return layout_name_folders(copying->layout, run, &copying->writer.result, err) &&
           destination_open(&copying->destination, copying->layout, run, &copying->writer.result,
                            err);
}

static bool begin(struct copying *copying)
{
    struct run *run = copying->run;
    struct error err;
    /* Before the chain is opened, which can take long. */
    if (!copying->layout->server.is_guess && !destination_check_empty(copying->layout, run, &err))
        return run_fail(run, &err);
    if (!lock_base(copying->fs, run->request->paths[0], copying->move, &copying->base_lock, &err))
        return run_fail(run, &err);
    watch_begin(&copying->watch, copying->fs, run->request->paths, run->request->count);
    run->is_copy = true;
    run->landing = arrival_offer(&copying->arrival, run, copying->layout);
    return run_open(run) && (open_destination(copying, &err) || run_fail(run, &err));
}

bool copy_out(struct run *run, struct layout *layout, const struct move *move)
{
    static const struct target target = {choose_way, locate_space, NULL, locate_file};
    struct copying copying = {run, layout, move, .fs = run->context->fs,
                              .writer = {run, &target, .context = &copying}};
    bool ok = begin(&copying) && fill_destination(&copying);
    struct error ignored;
    if (!ok && !arrival_abandon(&copying.arrival, &ignored))
        run->outcome->change = CHANGE_UNFINISHED;
    run->outcome->bytes_written += copying.writer.bytes_written;
    run->outcome->bytes_cloned += copying.writer.bytes_cloned;
    free(copying.result_paths);
    watch_free(&copying.watch);
    writer_close(&copying.writer);
    destination_close(&copying.destination);
    file_close(&copying.base_lock);
    run_close(run);
    arrival_close(&copying.arrival);
    return ok;
}
