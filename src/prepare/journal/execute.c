#include "prepare/journal/execute.h"

#include <inttypes.h>

#include "prepare/writing.h"
#include "support/bytes.h"
#include "support/crc.h"
#include "support/path.h"
#include "support/workers.h"

uint64_t step_bytes(const struct step *step)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < step->extent_count; i++)
        bytes += step->extents[i].size;
    return bytes;
}

/* Before the first step */

struct inspection {
    const struct journal *journal;
    dev_t device;
    struct path passed[2]; /* the folders that the last step's two paths were in */
};

static bool check_folders(struct inspection *inspection, const char *path, struct path *passed,
                          struct error *err)
{
    const struct fs *fs = inspection->journal->context->fs;
    struct path parent;
    path_parent(&parent, path);
    if (same_text(parent.text, passed->text))
        return true;

    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        struct path folder;
        struct stat status;
        bool found;
        if (!path_format(&folder, err, "%s/%.*s", inspection->journal->folder, (int)(slash - path),
                         path) ||
            !fs_stat(fs, folder.text, &status, &found, err))
            return false;
        if (found && !S_ISDIR(status.st_mode))
            return error_set(err, S_ISLNK(status.st_mode) ? CODE_UNSAFE_PATH : CODE_DESTINATION,
                             "%s is not a folder", folder.text);
        if (found && status.st_dev != inspection->device)
            return error_set(err, CODE_DESTINATION,
                             "%s is on another file system than the base; use --output",
                             folder.text);
        if (found && !fs_may_write(fs, folder.text, err))
            return false;
    }
    memcpy(passed->text, parent.text, strlen(parent.text) + 1);
    return true;
}

/* What is at a path that a step replaces, removes or writes into. */
static bool check_target(const struct journal *journal, const struct step *step, struct error *err)
{
    const struct fs *fs = journal->context->fs;
    struct path path;
    struct stat status;
    bool found;
    if (!path_join(&path, journal->folder, step->to ? step->to : step->path, err) ||
        !fs_stat(fs, path.text, &status, &found, err))
        return false;
    bool is_folder = step->kind == STEP_MAKE_FOLDER || step->kind == STEP_REMOVE_FOLDER;
    if (found && !(is_folder ? S_ISDIR(status.st_mode) : S_ISREG(status.st_mode)))
        return error_set(err, CODE_DESTINATION, "%s is in the way of a %s of that name", path.text,
                         is_folder ? "folder" : "file");
    return true;
}

bool execute_check(const struct journal *journal, const struct plan *plan, struct error *err)
{
    struct inspection inspection = {.journal = journal};
    struct stat status;
    if (!file_stat(&journal->lock, &status, err) ||
        !fs_may_write(journal->context->fs, journal->folder, err))
        return false;
    inspection.device = status.st_dev;

    vec_each (step, &plan->steps) {
        if (step->kind == STEP_BARRIER)
            continue;
        if (!check_folders(&inspection, step->path, &inspection.passed[0], err) ||
            (step->to && !check_folders(&inspection, step->to, &inspection.passed[1], err)) ||
            (step->kind != STEP_PATCH && !check_target(journal, step, err)))
            return false;
        for (uint32_t i = 0; i < step->extent_count; i++)
            if (step->extents[i].backup == FROM_FOLDER &&
                !check_folders(&inspection, step->extents[i].path, &inspection.passed[1], err))
                return false;
    }
    return true;
}

/* Hard links */

#define UNSHARED_FILE STAGE_FOLDER "/unshared"

static bool copy_with_holes(const struct source *source, const struct file *copy, struct error *err)
{
    if (file_clone(copy, &source->file))
        return true;
    uint8_t *buffer = malloc(COPY_BUFFER_SIZE);
    bool ok = (buffer || error_no_memory(err)) && file_resize(copy, source->size, err);
    for (uint64_t at = 0; ok && at < source->size; at += COPY_BUFFER_SIZE) {
        size_t size = min_u64(COPY_BUFFER_SIZE, source->size - at);
        ok = source_read(source, buffer, size, at, err) &&
             write_sparse(copy, buffer, size, at, HOLE_SIZE, true, err);
    }
    free(buffer);
    return ok;
}

bool execute_unshare(const struct journal *journal, const char *name, struct error *err)
{
    const struct fs *fs = journal->context->fs;
    struct path path;
    struct stat status;
    bool found;
    if (!path_join(&path, journal->folder, name, err) ||
        !fs_stat(fs, path.text, &status, &found, err))
        return false;
    if (!found || status.st_nlink <= 1)
        return true;

    struct path draft;
    struct source source = {0};
    struct file copy = {0};
    struct owner owner = owner_like(&status);
    bool ok = path_join(&draft, journal->folder, UNSHARED_FILE, err) &&
              fs_remove(fs, draft.text, err) &&
              source_open_file(&source, fs, path.text, FILE_INSIDE, err) &&
              file_create(&copy, fs, draft.text, &owner, err) &&
              copy_with_holes(&source, &copy, err) && file_sync(&copy, err);
    file_close(&copy);
    source_close(&source);
    return ok && fs_rename(fs, draft.text, path.text, err);
}

static bool unshare_targets(const struct journal *journal, const struct step *steps, size_t count,
                            struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if ((steps[i].kind == STEP_PATCH || steps[i].kind == STEP_RESIZE) &&
            (!i || !same_text(steps[i - 1].path, steps[i].path)) &&
            !execute_unshare(journal, steps[i].path, err))
            return false;
    return true;
}

/* The steps */

struct hand {
    uint8_t *buffer;
    struct file target;
    const char *target_name;
    struct source source;
    const struct extent *source_extent; /* one that `source` is open for */
};

struct execution {
    const struct journal *journal;
    const struct store *const *stores;
    const struct step *steps;
    struct hand *hands;
};

static bool same_source(const struct extent *a, const struct extent *b)
{
    return a->backup == b->backup &&
           (a->backup == FROM_ZEROS || a->path == b->path || same_text(a->path, b->path));
}

static bool open_source(const struct execution *execution, struct hand *hand,
                        const struct extent *extent, struct error *err)
{
    if (hand->source_extent && same_source(hand->source_extent, extent))
        return true;
    source_close(&hand->source);
    hand->source_extent = NULL;

    if (extent->backup == FROM_FOLDER) {
        struct path path;
        if (!path_join(&path, execution->journal->folder, extent->path, err) ||
            !source_open_file(&hand->source, execution->journal->context->fs, path.text,
                              FILE_INSIDE, err))
            return false;
    } else {
        const struct store *store = execution->stores[extent->backup];
        const struct store_entry *entry = store_find(store, extent->path);
        if (!entry)
            return error_set(err, CODE_IO, "%s has lost %s since it was checked", store->path,
                             extent->path);
        if (!store_open_entry(store, entry, &hand->source, err))
            return false;
    }
    hand->source_extent = extent;
    return true;
}

/* One source at a time, so that each is opened once. */
static bool gather(const struct execution *execution, struct hand *hand, const struct step *step,
                   struct error *err)
{
    const struct extent *end = step->extents + step->extent_count;
    for (const struct extent *first = step->extents; first < end; first++) {
        const struct extent *earlier = first;
        while (earlier > step->extents && !same_source(earlier - 1, first))
            earlier--;
        for (const struct extent *at = first; earlier == step->extents && at < end; at++) {
            uint8_t *place = hand->buffer + (at->to - step->extents->to);
            if (!same_source(at, first))
                continue;
            if (at->backup == FROM_ZEROS)
                memset(place, 0, at->size);
            else if (!open_source(execution, hand, at, err) ||
                     !source_read(&hand->source, place, at->size, at->from, err))
                return false;
        }
    }

    uint32_t checksum = 0;
    for (const struct extent *at = step->extents; at < end; at++)
        checksum = crc32c(checksum, hand->buffer + (at->to - step->extents->to), at->size);
    return checksum == step->checksum ||
           error_set(err, CODE_IO,
                     "the pages for %s at byte %" PRIu64
                     " are not as they were when checked: a backup or a staged file has changed",
                     step->path, step->extents->to);
}

static bool open_target(const struct execution *execution, struct hand *hand, const char *name,
                        struct error *err)
{
    struct path path;
    if (hand->target.fs && same_text(hand->target_name, name))
        return true;
    file_close(&hand->target);
    hand->target_name = name;
    return path_join(&path, execution->journal->folder, name, err) &&
           file_open(&hand->target, execution->journal->context->fs, path.text, FILE_WRITE, err);
}

static bool patch(const struct execution *execution, struct hand *hand, const struct step *step,
                  struct error *err)
{
    if (!hand->buffer && !(hand->buffer = aligned_alloc(HOLE_SIZE, PATCH_SPAN_MAX)))
        return error_no_memory(err);
    if (!gather(execution, hand, step, err) || !open_target(execution, hand, step->path, err))
        return false;

    const struct extent *end = step->extents + step->extent_count;
    uint64_t start = step->extents->to;
    for (const struct extent *at = step->extents; at < end;) {
        uint64_t to = at->to;
        size_t size = 0;
        while (at < end && at->to == to + size)
            size += at++->size;
        const uint8_t *bytes = hand->buffer + (to - start);
        if (!(step->sparse ? write_sparse(&hand->target, bytes, size, to, HOLE_SIZE, false, err)
                           : file_write(&hand->target, bytes, size, to, err)))
            return false;
    }
    write_early(&hand->target, end[-1].to + end[-1].size - start, start);
    progress_advance(execution->journal->context, step_bytes(step));
    return true;
}

/* If the file is gone and its new name is taken, an earlier run moved it. */
static bool move(const struct journal *journal, const char *from, const char *name,
                 struct error *err)
{
    const struct fs *fs = journal->context->fs;
    struct path to;
    struct stat status;
    bool found;
    if (!path_join(&to, journal->folder, name, err) || !fs_stat(fs, from, &status, &found, err))
        return false;
    if (found && S_ISREG(status.st_mode))
        return fs_rename(fs, from, to.text, err);
    return (!found && fs_exists(fs, to.text)) ||
           error_set(err, CODE_IO, "%s, which is to become %s, is gone or is no file", from, name);
}

static bool take_step(void *context, unsigned worker, size_t index, struct error *err)
{
    const struct execution *execution = context;
    const struct journal *journal = execution->journal;
    const struct fs *fs = journal->context->fs;
    const struct step *step = &execution->steps[index];
    struct hand *hand = &execution->hands[worker];
    struct path path;
    if (!path_join(&path, journal->folder, step->path, err))
        return false;

    switch (step->kind) {
    case STEP_MAKE_FOLDER:
        return fs_make_folder(fs, path.text, &journal->folder_owner, err);
    case STEP_MOVE:
        return move(journal, path.text, step->to, err);
    case STEP_RESIZE:
        return open_target(execution, hand, step->path, err) &&
               file_resize(&hand->target, step->size, err);
    case STEP_PATCH:
        return patch(execution, hand, step, err);
    case STEP_REMOVE:
        return fs_remove(fs, path.text, err);
    case STEP_REMOVE_FOLDER:
        return fs_remove_folder(fs, path.text, err);
    case STEP_BARRIER:
        break;
    }
    return true;
}

bool execute_phase(struct journal *journal, const struct step *steps, size_t count,
                   const struct store *const *stores, struct error *err)
{
    unsigned threads = journal->context->threads;
    struct execution execution = {journal, stores, steps, calloc(threads, sizeof(struct hand))};
    bool ok = execution.hands || error_no_memory(err);

    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        enum step_kind kind = steps[first].kind;
        uint64_t bytes = 0;
        while (end < count && steps[end].kind == kind)
            bytes += step_bytes(&steps[end++]);
        bool nested = kind == STEP_MAKE_FOLDER || kind == STEP_REMOVE_FOLDER;
        execution.steps = steps + first;
        ok = unshare_targets(journal, steps + first, end - first, err) &&
             workers_run(nested ? 1 : threads, end - first, take_step, &execution, err);
        journal->bytes_written += bytes;

        for (struct hand *hand = execution.hands; hand < execution.hands + threads; hand++) {
            file_close(&hand->target);
            source_close(&hand->source);
            free(hand->buffer);
            *hand = (struct hand){0};
        }
    }
    free(execution.hands);
    return ok;
}
