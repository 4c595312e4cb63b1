#include "prepare/target/stage.h"

#include <inttypes.h>
#include <stdio.h>

#include "prepare/journal/fingerprint.h"
#include "prepare/writing.h"
#include "support/crc.h"

/* What a new file and a rename cost, in pages written. */
enum { REWRITE_COST = 64 };
enum { EARLY_STEP = 2 * MIB };

/* The replayed pages that one thread keeps for patches. */
struct pages_file {
    struct file file;
    struct staged_name name;
    uint64_t size;
    uint64_t started; /* this much is on its way to the disk */
};

struct staged_name staged_space_name(const struct space_file *file)
{
    struct staged_name name;
    snprintf(name.text, sizeof name.text, STAGE_FOLDER "/space-%" PRIu32, file->number);
    return name;
}

struct staged_name staged_result_name(size_t index)
{
    struct staged_name name;
    snprintf(name.text, sizeof name.text, STAGE_FOLDER "/file-%zu", index);
    return name;
}

struct plan_key plan_key(const struct backup *backup)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < backup->store.count; i++) {
        const struct store_entry *entry = &backup->store.entries[i];
        if (entry->role == ROLE_NEW || entry->role == ROLE_RENAMED || entry->role == ROLE_DELETED)
            digest += mix_u64(crc32c(1, entry->path, strlen(entry->path)));
    }
    struct plan_key key;
    snprintf(key.text, sizeof key.text, "%s-%016" PRIx64, backup_key(backup).text, digest);
    return key;
}

bool is_plan_backup(const struct chain *chain, size_t index)
{
    return index && !same_text(chain->members[index].backup.name, chain->members[0].backup.name);
}

static const struct fs *fs_of(const struct stage *stage)
{
    return stage->run->context->fs;
}

/* That of the base's file with this name, or else the usual one. */
static bool find_owner(const struct stage *stage, const char *name, struct owner *out,
                       struct error *err)
{
    struct path path;
    struct stat status;
    bool found = false;
    if (store_find(&view_base(&stage->run->view)->store, name) &&
        (!path_join(&path, stage->journal->folder, name, err) ||
         !fs_stat(fs_of(stage), path.text, &status, &found, err)))
        return false;
    *out = found ? owner_like(&status) : stage->journal->file_owner;
    return true;
}

/* Tablespaces */

/* A patch writes a replayed page twice, and a new file writes every page once. */
static bool rewriting_is_cheaper(const struct view *view, const struct space *space,
                                 const struct space_file *file)
{
    uint64_t from_deltas = 0;
    for (uint32_t i = 0; i < file->delta_count; i++)
        from_deltas = max_u64(from_deltas, file->deltas[i].index.count);
    uint64_t replayed = redo_index_count_pages(view->redo, space->id, file->first_page,
                                               file->first_page + file->page_count);
    return replayed + max_u64(replayed, from_deltas) > file->page_count + (uint64_t)REWRITE_COST;
}

static bool locate_space(void *context, const struct space_file *file, struct output_file *out,
                         struct error *err)
{
    const struct stage *stage = context;
    bool in_base = view_file_is_in_base(&stage->run->view, file);
    return find_owner(stage, in_base ? file->whole.copy->entry->path : file->name, &out->owner,
                      err) &&
           path_join(&out->path, stage->journal->folder, staged_space_name(file).text, err);
}

static bool choose_way(void *context, const struct space *space, const struct space_file *file,
                       enum way *out, struct error *err)
{
    struct stage *stage = context;
    const struct view *view = &stage->run->view;
    *out = view_file_is_in_base(view, file) ? WAY_REUSED : WAY_WRITTEN;
    if (*out == WAY_WRITTEN || !file_changes(stage->run, space, file))
        return true;

    struct path path;
    struct stat status = {0};
    bool found;
    if (!path_join(&path, stage->journal->folder, file->whole.copy->entry->path, err) ||
        !fs_stat(fs_of(stage), path.text, &status, &found, err))
        return false;
    /* A file with a second name is part of another copy too, which must stay as it is. */
    if (status.st_nlink > 1 || rewriting_is_cheaper(view, space, file))
        *out = WAY_WRITTEN;
    stage->files[file->number].room =
        file_bytes(space, file) -
        min_u64(file_bytes(space, file), (uint64_t)status.st_blocks * 512);
    return *out == WAY_WRITTEN || fs_may_write(fs_of(stage), path.text, err);
}

static bool keep_pages(struct stage *stage, struct pages_file *kept, const uint8_t *bytes,
                       const struct extent *extent, struct error *err)
{
    struct path path;
    if (stage->pretend)
        return true;
    if (!kept->file.fs &&
        !(path_join(&path, stage->journal->folder, kept->name.text, err) &&
          file_create(&kept->file, fs_of(stage), path.text, &stage->journal->file_owner, err)))
        return false;
    stage->writer.bytes_written += extent->size;
    return file_write(&kept->file, bytes, extent->size, extent->from, err);
}

/* Where a patch is to take a page from. */
static struct extent extent_of(const struct stage *stage, struct pages_file *kept,
                               const struct batch *batch, const struct page *page)
{
    uint32_t size = batch->space->format.physical_size;
    struct extent extent = {.to = (uint64_t)(page->image.number - batch->file->first_page) * size,
                            .size = size};
    if (page->discard) {
        extent.backup = FROM_ZEROS;
        extent.from = extent.to;
    } else if (page->replayed) {
        extent.backup = FROM_FOLDER;
        extent.path = kept->name.text;
        extent.from = kept->size;
        kept->size += size;
    } else {
        extent.backup = stage->backup_numbers[page->image.layer->backup];
        extent.path = page->image.layer->copy->entry->path;
        extent.from = page->image.offset;
    }
    return extent;
}

/* One step of the plan for the batch, in which neighbouring pages of one source are one extent. */
static bool note_patch(struct stage *stage, struct pages_file *kept, const struct batch *batch,
                       struct error *err)
{
    struct extent extents[BATCH_PAGES];
    struct step step = {.kind = STEP_PATCH,
                        .sparse = batch->space->format.page_compressed,
                        .path = batch->file->name,
                        .extents = extents};
    for (const struct page *page = batch->pages; page < batch->pages + batch->count; page++) {
        if (!page_differs(batch, page))
            continue;
        struct extent next = extent_of(stage, kept, batch, page);
        struct extent *last = step.extent_count ? &extents[step.extent_count - 1] : NULL;
        if (last && last->backup == next.backup && last->path == next.path &&
            last->to + last->size == next.to && last->from + last->size == next.from)
            last->size += next.size;
        else
            extents[step.extent_count++] = next;
    }

    uint64_t page_size = batch->space->format.physical_size;
    uint64_t start = (batch->first - batch->file->first_page) * page_size;
    uint64_t patched = 0;
    for (const struct extent *extent = extents; extent < extents + step.extent_count; extent++) {
        const uint8_t *bytes = batch->pages->bytes + (extent->to - start);
        step.checksum = crc32c(step.checksum, bytes, extent->size);
        patched += extent->size;
        if (extent->backup == FROM_FOLDER && !keep_pages(stage, kept, bytes, extent, err))
            return false;
    }
    if (kept->file.fs && kept->size - kept->started >= EARLY_STEP) {
        write_early(&kept->file, kept->size - kept->started, kept->started);
        kept->started = kept->size;
    }
    if (patched) {
        pthread_mutex_lock(&stage->lock);
        plan_add(&stage->plan, step);
        stage->files[batch->file->number].patched += patched;
        pthread_mutex_unlock(&stage->lock);
    }
    return true;
}

/* So that the journal can tell whether the staged file is still what was written. */
static void note_written(struct stage *stage, const struct batch *batch)
{
    uint64_t size = batch->space->format.physical_size;
    uint64_t start = (batch->first - batch->file->first_page) * size;
    uint64_t sum = 0;
    for (uint32_t i = 0; i < batch->count; i++)
        sum += fingerprint_bytes(batch->pages[i].bytes, size, start + i * size, stage->stride);
    pthread_mutex_lock(&stage->lock);
    stage->files[batch->file->number].fingerprint += sum;
    pthread_mutex_unlock(&stage->lock);
}

static void describe_spaces(struct stage *stage)
{
    vec_each (space, &stage->run->view.spaces) {
        for (uint32_t i = 0; i < space->file_count && space->state == SPACE_READABLE; i++) {
            const struct space_file *file = &space->files[i];
            const struct staged_file *staged = &stage->files[file->number];
            if (stage_rewrites(stage, file))
                plan_add_file(&stage->plan,
                              (struct known_file){staged_space_name(file).text,
                                                  file_bytes(space, file), staged->fingerprint,
                                                  .stride = stage->stride});
        }
    }
}

static bool see_batch(void *context, unsigned worker, const struct batch *batch, struct error *err)
{
    struct stage *stage = context;
    if (!stage_rewrites(stage, batch->file))
        return note_patch(stage, &stage->pages_files[worker], batch, err);
    note_written(stage, batch);
    return true;
}

/* The other files */

/* Whether the base has this file of the result already, so that it can stay as it is. */
static bool base_has(const struct stage *stage, const struct result_file *file, uint8_t *buffer,
                     bool *same, struct error *err)
{
    const struct store *base = &view_base(&stage->run->view)->store;
    const struct store_entry *own = store_find(base, file->name);
    *same = own && own == file->entry && store_entry_is_plain(base, own);
    /* The fence takes the place of some for a while. */
    if (file->kind != RESULT_OTHER)
        *same = false;
    else if (own && file->entry && own != file->entry && store_entry_is_plain(base, own)) {
        struct source ours = {0};
        struct source theirs = {0};
        bool ok = store_open_entry(base, own, &ours, err) &&
                  store_open_entry(file->store, file->entry, &theirs, err) &&
                  sources_are_equal(&ours, &theirs, buffer, same, err);
        source_close(&ours);
        source_close(&theirs);
        return ok;
    }
    return true;
}

static bool describe_result_file(struct stage *stage, size_t index, struct error *err)
{
    const struct result_file *file = &stage->writer.result.files.items[index];
    struct staged_name name = staged_result_name(index);
    struct known_file known = {name.text, file->size, .stride = 1};
    struct source source = {0};
    if (!file->entry)
        known.whole = fingerprint_bytes(file->bytes, file->size, 0, known.stride);
    bool ok = !file->entry || (store_open_entry(file->store, file->entry, &source, err) &&
                               fingerprint_source(&source, NULL, 0, &known, err));
    source_close(&source);
    pthread_mutex_lock(&stage->lock);
    plan_add_file(&stage->plan, known);
    pthread_mutex_unlock(&stage->lock);
    return ok;
}

static bool locate_file(void *context, unsigned worker, size_t index, struct output_file *out,
                        struct error *err)
{
    struct stage *stage = context;
    const struct result_file *file = &stage->writer.result.files.items[index];
    bool same;
    if (!base_has(stage, file, writer_buffer(&stage->writer, worker), &same, err))
        return false;
    stage->result_is_staged[index] = !same;
    if (same || stage->pretend)
        return true;
    return find_owner(stage, file->name, &out->owner, err) &&
           path_join(&out->path, stage->journal->folder, staged_result_name(index).text, err) &&
           describe_result_file(stage, index, err);
}

static bool stage_result(struct stage *stage, struct error *err)
{
    const struct run *run = stage->run;
    if (!result_list(&stage->writer.result, run, &run->outcome->checked, err))
        return false;
    stage->result_is_staged = calloc(stage->writer.result.files.count, sizeof(bool));
    return stage->result_is_staged ? writer_put_files(&stage->writer, err) : error_no_memory(err);
}

/* The whole */

static void list_backups(struct stage *stage)
{
    const struct run *run = stage->run;
    for (size_t i = 0, next = 1; i < run->chain.count; i++) {
        const struct backup *backup = &run->chain.members[i].backup;
        if (next < run->view.backup_count && run->view.backups[next].backup == backup)
            stage->backup_numbers[next++] = (uint32_t)stage->plan.backups.count;
        if (is_plan_backup(&run->chain, i))
            plan_add_backup(&stage->plan, backup->name, plan_key(backup).text);
    }
}

static bool begin(struct stage *stage, struct error *err)
{
    const struct view *view = &stage->run->view;
    unsigned threads = stage->run->context->threads;
    stage->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    stage->files = calloc(view->file_count, sizeof *stage->files);
    stage->backup_numbers = calloc(view->backup_count, sizeof *stage->backup_numbers);
    stage->pages_files = calloc(threads, sizeof *stage->pages_files);
    if (!stage->files || !stage->backup_numbers || !stage->pages_files)
        return error_no_memory(err);
    for (unsigned i = 0; i < threads; i++)
        snprintf(stage->pages_files[i].name.text, sizeof(struct staged_name),
                 STAGE_FOLDER "/pages-%u", i);
    list_backups(stage);

    uint64_t bytes = 0;
    vec_each (space, &view->spaces)
        for (uint32_t i = 0; i < space->file_count; i++)
            bytes += file_bytes(space, &space->files[i]);
    stage->stride = fingerprint_stride(bytes);

    return find_owner(stage, view_base(view)->checkpoints_entry->path, &stage->journal->file_owner,
                      err) &&
           (stage->pretend || journal_stage(stage->journal, err)) &&
           writer_create_spaces(&stage->writer, err);
}

bool stage_chain(struct stage *stage)
{
    static const struct target target = {choose_way, locate_space, see_batch, locate_file};
    struct run *run = stage->run;
    struct error err;
    stage->writer = (struct writer){run, &target, stage, .pretend = stage->pretend};
    if (!begin(stage, &err))
        return run_fail(run, &err);
    bool ok = writer_put_pages(&stage->writer);
    for (unsigned i = 0; i < run->context->threads; i++)
        file_close(&stage->pages_files[i].file);
    if (!ok)
        return false;
    describe_spaces(stage);
    return stage_result(stage, &err) || run_fail(run, &err);
}

void stage_free(struct stage *stage)
{
    writer_close(&stage->writer);
    free(stage->pages_files);
    free(stage->files);
    free(stage->backup_numbers);
    free(stage->result_is_staged);
    plan_free(&stage->plan);
}
