#include "prepare/target/finished.h"

#include "prepare/salvage.h"
#include "prepare/writer.h"
#include "prepare/writing.h"

struct comparison {
    struct run *run;
    struct destination *destination;
    struct layout *layout;
    const struct fs *fs;
    bool replaces_base;
    struct writer writer; /* which only pretends */
};

_Static_assert((size_t)BATCH_BYTES <= (size_t)COPY_BUFFER_SIZE, "a batch must fit a buffer");

static bool differs(const struct comparison *comparison, const char *path, struct error *err)
{
    return error_set(err, CODE_DESTINATION,
                     "%s is not empty, and %s is not as this command would leave it",
                     layout_folder(comparison->layout), path);
}

/* A linked folder or a second mount can make the base's only copy look like the destination's. */
static bool is_only_copy(const struct comparison *comparison, const char *name,
                         const struct stat *status)
{
    struct path path;
    struct stat own;
    struct error ignored;
    bool found;
    return status->st_nlink < 2 &&
           path_join(&path, view_base(&comparison->run->view)->name, name, &ignored) &&
           fs_stat(comparison->fs, path.text, &own, &found, &ignored) && found &&
           own.st_dev == status->st_dev && own.st_ino == status->st_ino;
}

/* All but the bytes. */
static bool check_file(const struct comparison *comparison, const char *name, const char *path,
                       uint64_t size, struct error *err)
{
    const struct layout *layout = comparison->layout;
    struct stat status = {0};
    bool found;
    if (!fs_stat(comparison->fs, path, &status, &found, err))
        return false;
    if (!found || !S_ISREG(status.st_mode) || (uint64_t)status.st_size != size ||
        (layout->restore && layout->restore->owner && status.st_uid != layout->file_owner.user) ||
        (comparison->replaces_base && is_only_copy(comparison, name, &status)))
        return differs(comparison, path, err);

    /* Another program may have made this copy, and not synced it. */
    struct file file = {0};
    bool ok = !comparison->replaces_base ||
              (file_open(&file, comparison->fs, path, FILE_INSIDE, err) && file_sync(&file, err));
    file_close(&file);
    return ok;
}

/* A page that is discarded means nothing, and a file that was cloned or linked still has it. A file
 * may be missing because it is salvaged away; check_spaces() knows. */
static bool compare_batch(void *context, unsigned worker, const struct batch *batch,
                          struct error *err)
{
    const struct comparison *comparison = context;
    const char *path = comparison->layout->space_paths[batch->file->number];
    uint8_t *buffer = writer_buffer(&comparison->writer, worker);
    size_t page_size = batch->space->format.physical_size;
    if (!fs_exists(comparison->fs, path))
        return comparison->run->request->salvage || differs(comparison, path, err);

    struct source source;
    bool ok =
        source_open_file(&source, comparison->fs, path, FILE_INSIDE, err) &&
        (source.size == file_bytes(batch->space, batch->file) || differs(comparison, path, err)) &&
        source_read(&source, buffer, batch->count * page_size,
                    (uint64_t)(batch->first - batch->file->first_page) * page_size, err);
    source_close(&source);
    for (uint32_t i = 0; ok && i < batch->count; i++) {
        const struct page *page = &batch->pages[i];
        ok = page->discard || memcmp(page->bytes, buffer + i * page_size, page_size) == 0 ||
             differs(comparison, path, err);
    }
    return ok;
}

static bool check_absent(const struct comparison *comparison, const char *path, struct error *err)
{
    return !fs_exists(comparison->fs, path) || differs(comparison, path, err);
}

static bool check_spaces(const struct comparison *comparison, struct error *err)
{
    vec_each (space, &comparison->run->view.spaces) {
        for (uint32_t i = 0; i < space->file_count && space->state == SPACE_READABLE; i++) {
            const struct space_file *file = &space->files[i];
            const char *path = comparison->layout->space_paths[file->number];
            if (salvage_leaves_out(comparison->run, space)
                    ? !check_absent(comparison, path, err)
                    : !check_file(comparison, file->name, path, file_bytes(space, file), err))
                return false;
        }
    }
    return true;
}

static bool compare_result_file(const struct comparison *comparison, const struct result_file *file,
                                struct error *err)
{
    const char *path = layout_path(comparison->layout, file->name);
    struct source ours = {.size = file->size};
    struct source theirs = {0};
    uint8_t *bytes = NULL;
    size_t size;
    bool equal = false;
    bool ok = (path || error_no_memory(err)) &&
              (!file->entry || store_open_entry(file->store, file->entry, &ours, err)) &&
              check_file(comparison, file->name, path, ours.size, err);
    if (ok && file->entry) {
        ok = source_open_file(&theirs, comparison->fs, path, FILE_INSIDE, err) &&
             sources_are_equal(&ours, &theirs, writer_buffer(&comparison->writer, 0), &equal, err);
    } else if (ok) {
        ok = fs_read_file(comparison->fs, path, file->size, &bytes, &size, err);
        equal = ok && size == file->size && memcmp(bytes, file->bytes, size) == 0;
    }
    free(bytes);
    source_close(&ours);
    source_close(&theirs);
    return ok && (equal || differs(comparison, path, err));
}

static bool compare_result(const struct comparison *comparison, struct result *result,
                           struct error *err)
{
    const struct run *run = comparison->run;
    const struct destination *destination = comparison->destination;
    if (!result_list(result, run, &run->outcome->checked, err))
        return false;
    vec_each (file, &result->files)
        if (layout_takes(comparison->layout, file) && !compare_result_file(comparison, file, err))
            return false;
    vec_each (folder, &destination->empty_folders)
        if (!fs_is_folder(comparison->fs, *folder))
            return differs(comparison, *folder, err);
    return result_find(result, LOG_FILE) ||
           check_absent(comparison, destination->fences[destination->fence_count - 1], err);
}

static bool compare_all(struct comparison *comparison, struct result *result)
{
    struct error err;
    if (!destination_lock(comparison->destination, &err) ||
        !writer_create_spaces(&comparison->writer, &err))
        return run_fail(comparison->run, &err);
    if (!writer_put_pages(&comparison->writer))
        return false;
    if (!check_spaces(comparison, &err) || !compare_result(comparison, result, &err))
        return run_fail(comparison->run, &err);
    return true;
}

bool finished_check(struct run *run, struct destination *destination, struct result *result,
                    bool replaces_base)
{
    static const struct target target = {.see_batch = compare_batch};
    struct comparison comparison = {
        .run = run,
        .destination = destination,
        .layout = destination->layout,
        .fs = destination->fs,
        .replaces_base = replaces_base,
        .writer = {run, &target, &comparison, .pretend = true},
    };
    struct error err;
    bool ok = compare_all(&comparison, result);
    writer_close(&comparison.writer);
    return ok &&
           (run->request->dry_run || destination_sync(destination, &err) || run_fail(run, &err));
}
