#include "commands/decompress.h"

#include <stdio.h>

#include "prepare/target/stage.h"
#include "prepare/writing.h"
#include "support/path.h"
#include "support/units.h"
#include "support/workers.h"

enum { CHECKPOINTS_FILE_MAX = 64 * 1024 };

struct unpacked {
    const struct store_entry *entry;
    uint64_t size;
};

struct decompression {
    const struct context *context;
    struct journal journal; /* no plan is recorded in it */
    struct store store;
    VEC(struct unpacked) files;
};

/* A prepare may have dropped or renamed a table, whose packed file would bring it back. */
static bool is_prepared(const struct store *store, bool *prepared, struct error *err)
{
    const struct store_entry *entry = store_find(store, XTRABACKUP_CHECKPOINTS);
    entry = entry ? entry : store_find(store, MARIADB_CHECKPOINTS);
    *prepared = false;
    if (!entry)
        return store->has_packed ||
               error_set(err, CODE_NOT_A_BACKUP, "%s has no checkpoints file and no packed files",
                         store->path);
    uint8_t *text;
    size_t size;
    struct checkpoints checkpoints;
    struct error ignored;
    if (!store_read_entry(store, entry, CHECKPOINTS_FILE_MAX, &text, &size, err))
        return false;
    *prepared = checkpoints_parse((char *)text, &checkpoints, &ignored) &&
                checkpoints.type != BACKUP_FULL && checkpoints.type != BACKUP_INCREMENTAL;
    free(text);
    return true;
}

static bool unpack(struct decompression *run, const struct decompress_request *request,
                   struct error *err)
{
    if (request->key)
        return store_unpack(&run->store, (const uint8_t *)request->key, strlen(request->key), err);
    struct backup_options options;
    bool ok = chain_backup_options(run->context, &request->chain, &options, err) &&
              store_unpack(&run->store, options.decrypt_key, options.decrypt_key_size, err);
    chain_backup_options_free(&options);
    return ok;
}

static bool stage_file(void *context, unsigned worker, size_t index, struct error *err)
{
    (void)worker;
    struct decompression *run = context;
    struct unpacked *unpacked = &run->files.items[index];
    const struct fs *fs = run->context->fs;
    struct path path;
    struct stat packed;
    bool found;
    if (!path_join(&path, run->store.path, store_entry_packed_path(unpacked->entry), err) ||
        !fs_stat(fs, path.text, &packed, &found, err))
        return false;
    struct owner owner = run->journal.file_owner;
    if (found)
        owner = (struct owner){packed.st_uid, packed.st_gid, .mode = packed.st_mode & 0777};

    struct source source = {0};
    bool ok = path_join(&path, run->store.path, staged_result_name(index).text, err) &&
              store_open_entry(&run->store, unpacked->entry, &source, err) &&
              write_copy(fs, path.text, &owner, &source, run->context->progress, err);
    /* The spool shrinks as the files grow, so that the disk need not hold all of it twice. */
    for (size_t i = 0; ok && i < source.piece_count; i++)
        ok = file_punch(&source.file, source.pieces[i].size, source.pieces[i].at, err);
    unpacked->size = source.size;
    source_close(&source);
    return ok;
}

/* A plain name appears only with all its bytes, and a packed file goes only after that. */
static bool publish(struct decompression *run, bool remove_packed, struct error *err)
{
    struct plan plan = {0};
    for (size_t i = 0; i < run->files.count; i++)
        plan_move(&plan, staged_result_name(i).text, run->files.items[i].entry->path);
    plan_barrier(&plan);
    for (size_t i = 0; remove_packed && i < run->files.count; i++)
        plan_path(&plan, STEP_REMOVE, store_entry_packed_path(run->files.items[i].entry));
    bool ok = journal_run_unrecorded(&run->journal, &plan, err);
    plan_free(&plan);
    return ok;
}

static bool write_files(struct decompression *run, bool remove_packed, struct outcome *outcome,
                        struct error *err)
{
    for (size_t i = 0; i < run->store.count; i++)
        if (store_entry_packed_path(&run->store.entries[i]) &&
            !vec_push(&run->files, (struct unpacked){&run->store.entries[i], 0}))
            return error_no_memory(err);
    if (!run->files.count)
        return true;
    progress_begin(run->context, "writing", run->context->spool->size);
    if (!journal_stage(&run->journal, err) ||
        !workers_run(run->context->threads, run->files.count, stage_file, run, err))
        return false;
    vec_each (file, &run->files)
        outcome->bytes_written += file->size;
    bool ok = publish(run, remove_packed, err);
    outcome->change = ok ? CHANGE_DONE : CHANGE_UNFINISHED;
    return ok;
}

static void report_left_packed(const struct store *store, bool prepared, struct report *report)
{
    size_t count = 0;
    for (size_t i = 0; i < store->count; i++)
        count += is_packed_name(store->entries[i].path);
    if (count)
        report_add(report, CODE_NOT_CHECKED, &(struct place){.backup = store->path},
                   "packed files left as they are, because %s: %zu",
                   prepared ? "the backup is already prepared"
                            : "their plain names exist or they are no part of a backup",
                   count);
}

static bool open_folder(struct decompression *run, const char *folder, struct error *err)
{
    if (!store_is_folder(run->context, folder))
        return error_set(err, CODE_NOT_A_BACKUP, "%s is not a folder", folder);
    if (!journal_open(&run->journal, run->context, folder, false, err))
        return false;
    if (run->journal.begun)
        return error_set(err, CODE_UNFINISHED, "an earlier run on %s did not finish", folder);
    return store_open(&run->store, run->context, folder, err);
}

struct summary decompress_in_place(const struct context *context,
                                   const struct decompress_request *request, struct report *report,
                                   struct outcome *outcome)
{
    struct decompression run = {.context = context};
    struct error err;
    bool prepared = false;
    snprintf(outcome->destination, sizeof outcome->destination, "%s", request->folder);
    bool ok =
        open_folder(&run, request->folder, &err) && is_prepared(&run.store, &prepared, &err) &&
        (prepared ||
         (unpack(&run, request, &err) && write_files(&run, request->remove_packed, outcome, &err)));
    if (ok)
        report_left_packed(&run.store, prepared, report);
    else
        report_failure(report, NULL, &err);
    struct summary summary = {0};
    say(&summary.if_good, "Unpacked %s in %s", phrase_counted(run.files.count, "file").text,
        request->folder);
    vec_free(&run.files);
    store_close(&run.store);
    if (run.journal.context)
        journal_close(&run.journal);
    return summary;
}
