#include "commands/seal/seal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "check/manifest.h"
#include "commands/seal/passing_pages.h"
#include "delta/delta.h"
#include "prepare/run.h"
#include "redo/scan/file_ops.h"
#include "store/xbstream.h"
#include "support/units.h"
#include "support/workers.h"

struct sealing {
    const struct context *context;
    const struct seal_request *request;
    struct report *report;
    struct backup_options options;
    struct backup parent;
    struct passing_pages pages;
    struct manifest manifest;
    bool was_sealed;
    uint64_t file_count;
};

/* The parent may be the copy of its small files that --extra-lsndir made, so its faults are no
 * concern. It is read first, as the new backup may write over that copy when it ends. */
static bool open_parent(struct sealing *sealing, struct error *err)
{
    const char *path = sealing->request->parent;
    if (!path)
        return true;
    struct backup_options options = sealing->options;
    struct report unheard;
    options.probe = true;
    report_init(&unheard, NULL);
    backup_open(&sealing->parent, sealing->context, path, &options, &unheard);
    report_free(&unheard);
    return (backup_has_checkpoints(&sealing->parent) && *backup_identity(&sealing->parent).uuid) ||
           error_set(err, CODE_NOT_A_BACKUP,
                     "the parent, %s, has no checkpoints file and info file that can be read",
                     path);
}

static bool check_parent(struct sealing *sealing, const struct backup *backup, struct error *err)
{
    const struct backup *parent = &sealing->parent;
    if (!sealing->request->parent)
        return true;
    if (backup->checkpoints.type != BACKUP_INCREMENTAL)
        return error_set(err, CODE_NOT_INCREMENTAL, "a full backup has no --parent");
    if (backup->checkpoints.from_lsn != parent->checkpoints.to_lsn ||
        backup_is_same(backup, parent))
        return error_set(err, CODE_CHAIN_GAP,
                         "%s is not its parent: that ends at LSN %" PRIu64
                         ", and this has the changes since %" PRIu64,
                         parent->name, parent->checkpoints.to_lsn, backup->checkpoints.from_lsn);
    sealing->manifest.parent = backup_identity(parent);
    return true;
}

struct hashing {
    const struct store *store; /* with the files as they are stored */
    struct manifest *manifest;
};

static bool hash_file(void *context, unsigned worker, size_t index, struct error *err)
{
    (void)worker;
    const struct hashing *hashing = context;
    struct manifest_file *file = &hashing->manifest->files.items[index];
    struct file_hash hash;
    if (!store_hash_entry(hashing->store, &file->stored, true, &hash, err))
        return error_wrap(err, "%s", file->path);
    file->size = hash.size;
    file->sum = hash.sum;
    return true;
}

/* NULL on failure. The caller frees it. */
static char *make_manifest(struct sealing *sealing, const struct backup *backup,
                           const struct store *store, size_t *size, struct error *err)
{
    struct manifest *manifest = &sealing->manifest;
    struct hashing hashing = {store, manifest};
    bool ok = check_parent(sealing, backup, err);
    manifest->backup = backup_identity(backup);
    if (!ok ||
        !workers_run(sealing->context->threads, manifest->files.count, hash_file, &hashing, err))
        return NULL;
    sealing->file_count = manifest->files.count;
    char *text = manifest_format(manifest, size);
    if (!text)
        error_no_memory(err);
    return text;
}

static bool is_refused(const struct sealing *sealing)
{
    return report_refuses(sealing->report, false);
}

static bool check_kind(struct sealing *sealing, const struct backup *backup, struct error *err)
{
    sealing->was_sealed = backup_is_sealed(backup);
    sealing->file_count = backup->manifest.files.count;
    return backup_is_unprepared(backup) ||
           error_set(err, CODE_USAGE,
                     "%s is no backup as it was taken; a prepare changes the files, so seal a "
                     "backup before it is prepared",
                     backup->name);
}

/* A folder */

static bool pass_file(struct sealing *sealing, const struct store *store,
                      const struct store_entry *entry, struct error *err)
{
    struct store_tap *tap = &sealing->pages.tap;
    struct source source;
    void *state = NULL;
    if (!store_open_entry(store, entry, &source, err))
        return false;
    struct reader *reader = reader_of_source(&source, READER_STEP);
    bool ok = reader || error_no_memory(err);
    while (ok && reader->position < source.size) {
        ok = reader_need(reader, 1, err) &&
             tap->take(tap, &state, entry->path, reader->position, reader_bytes(reader),
                       reader_available(reader), err);
        reader_consume(reader, reader_available(reader));
    }
    struct delta_index index = {0};
    uint32_t page_size = passing_delta_page_size(state);
    ok = ok && (!page_size || delta_read_index(&source, page_size, &index, err)) &&
         tap->end(tap, &state, source.size, err);
    delta_index_free(&index);
    reader_close(reader);
    source_close(&source);
    return ok || error_wrap(err, "%s/%s", store->path, entry->path);
}

static bool check_log(struct sealing *sealing, struct chain *chain, struct error *err)
{
    const struct backup *backup = &chain->members->backup;
    struct source source;
    struct log_input input = {&source, &backup->log, .last_lsn = backup->checkpoints.last_lsn};
    struct file_op_list file_ops = {0};
    struct log_summary summary;
    if (!store_open_entry(&backup->store, backup->log_entry, &source, err))
        return false;
    bool ok = redo_scan(sealing->context, &input, &chain->keys, &file_ops, &summary, err) ||
              (err->code == CODE_KEY_MISSING && redo_check_locked(sealing->context, &input, err));
    file_op_list_free(&file_ops);
    source_close(&source);
    return ok || error_wrap(err, "%s/%s", backup->name, backup->log_entry->path);
}

/* An incremental has no view without its parents, so only its log and its stored pages tell. */
static bool check_incremental(struct sealing *sealing, struct chain *chain, struct error *err)
{
    const struct backup *backup = &chain->members->backup;
    const struct store *store = &backup->store;
    bool ok = check_log(sealing, chain, err);
    for (const struct store_entry *entry = store->entries;
         ok && entry < store->entries + store->count; entry++) {
        const struct store_entry *meta =
            entry->role == ROLE_DELTA ? backup_find_twin(backup, entry->path, ".meta") : NULL;
        if (entry->role == ROLE_DELTA && !meta)
            report_add(sealing->report, CODE_META_MISSING,
                       &(struct place){.backup = backup->name, .file = entry->path},
                       "it has no .meta");
        else if (entry->role == ROLE_META && !backup_find_twin(backup, entry->path, ".delta"))
            report_add(sealing->report, CODE_DELTA_MISSING,
                       &(struct place){.backup = backup->name, .file = entry->path},
                       "it has no .delta");
        else if (meta || entry->role == ROLE_NEW || entry->role == ROLE_TABLESPACE)
            ok = (!meta || pass_file(sealing, store, meta, err)) &&
                 pass_file(sealing, store, entry, err);
    }
    return ok && check_manifest_alone(backup, sealing->report, err);
}

static bool write_manifest(struct sealing *sealing, const struct backup *backup,
                           struct outcome *outcome, struct error *err)
{
    const struct fs *fs = sealing->context->fs;
    struct store stored = {0};
    struct stat like = {0};
    struct path path;
    struct file folder = {0};
    char *text = NULL;
    size_t size = 0;
    bool ok =
        store_open(&stored, sealing->context, backup->name, err) &&
        manifest_list(&stored, &sealing->manifest, err) &&
        (text = make_manifest(sealing, backup, &stored, &size, err)) &&
        file_open(&folder, fs, backup->name, FILE_FOLDER, err) && file_stat(&folder, &like, err) &&
        path_join(&path, backup->name, MANIFEST_FILE, err) &&
        fs_replace_file(fs, path.text, text, size,
                        &(struct owner){like.st_uid, like.st_gid, .mode = like.st_mode & 0666},
                        err) &&
        file_sync(&folder, err);
    outcome->change = ok ? CHANGE_DONE : CHANGE_NONE;
    outcome->bytes_written = ok ? size : 0;
    file_close(&folder);
    free(text);
    store_close(&stored);
    return ok;
}

static bool seal_folder(struct sealing *sealing, struct outcome *outcome, struct error *err)
{
    const struct context *context = sealing->context;
    const struct seal_request *request = sealing->request;
    struct chain chain = {0};
    struct file lock = {0};
    if (fs_exists(context->fs, request->path) && !store_is_folder(context, request->path))
        return error_set(err, CODE_USAGE,
                         "a stream is sealed as it passes, before any compression: "
                         "xbprepare seal - <STREAM >SEALED");
    bool ok = lock_base(context->fs, request->path, false, &lock, err);
    if (ok && chain_open(&chain, context, &request->path, 1, &request->chain, sealing->report)) {
        const struct backup *backup = &chain.members->backup;
        bool is_full = backup->checkpoints.type == BACKUP_FULL;
        if (is_full) {
            verify_members(&chain, 1, true, REPLAY_WITHOUT_KEYS, sealing->report,
                           &outcome->checked);
        } else {
            report_merge(sealing->report, &chain.members->faults, NULL, NULL);
            restore_point_of_backup(backup, &outcome->checked.point);
        }
        ok = is_refused(sealing) || (check_kind(sealing, backup, err) &&
                                     (is_full || check_incremental(sealing, &chain, err)));
        if (ok && !is_refused(sealing) && !sealing->was_sealed)
            ok = write_manifest(sealing, backup, outcome, err);
    }
    chain_close(&chain);
    file_close(&lock);
    return ok;
}

/* A stream */

/* Passes on whatever is read from standard input, at once. */
struct tee_fs {
    struct fs fs;
    const struct fs *real;
    FILE *out;
};

static int64_t tee_call(const struct fs *fs, const struct fs_call *call)
{
    const struct tee_fs *tee = (const struct tee_fs *)fs;
    int64_t result = tee->real->call(tee->real, call);
    if (call->op != FS_READ_NEXT || call->fd != STDIN_FILENO || result <= 0)
        return result;
    bool ok = fwrite(call->buffer, (size_t)result, 1, tee->out) == 1 && fflush(tee->out) == 0;
    return ok ? result : -errno;
}

/* A stream in which we find a fault may still be the best backup there is. */
static bool pass_rest(const struct fs *fs, struct error *err)
{
    char name[] = "standard input";
    struct file input = {fs, STDIN_FILENO, .path = name};
    struct reader *reader = reader_of_pipe(&input, READER_STEP);
    bool ok = reader || error_no_memory(err);
    while (ok && !reader->ended) {
        reader_consume(reader, reader_available(reader));
        ok = reader_fill(reader, 1, err);
    }
    reader_close(reader);
    return ok;
}

/* Of a packed log, too little was kept to unpack its header. */
static bool is_of_stream(const struct fault *fault, const void *context)
{
    const struct backup *backup = context;
    return fault->code != CODE_REDO_MISSING || !backup->store.has_packed;
}

static bool append_manifest(struct sealing *sealing, struct backup *backup, struct outcome *outcome,
                            struct error *err)
{
    size_t size;
    memcpy(&sealing->manifest.files, &backup->manifest.files, sizeof backup->manifest.files);
    backup->manifest = (struct manifest){0};
    char *text = make_manifest(sealing, backup, &backup->store, &size, err);
    if (text) {
        xbstream_write_file(sealing->request->out, MANIFEST_FILE, text, size);
        outcome->change = CHANGE_DONE;
    }
    free(text);
    return text;
}

static bool seal_stream(struct sealing *sealing, struct outcome *outcome, struct error *err)
{
    FILE *out = sealing->request->out;
    if (!out)
        return error_set(err, CODE_USAGE, "send the stream to a file or a pipe, not a terminal");
    /* Larger pipes save an eighth of the time. It does no harm if they are none, or stay small. */
    fcntl(STDIN_FILENO, F_SETPIPE_SZ, (int)MIB);
    fcntl(fileno(out), F_SETPIPE_SZ, (int)MIB);
    struct tee_fs tee = {{tee_call}, sealing->context->fs, out};
    struct context context = *sealing->context;
    struct backup_options options = sealing->options;
    struct backup backup = {0};
    struct report faults;
    context.fs = &tee.fs;
    options.probe = true;
    options.tap = &sealing->pages.tap;
    if (is_refused(sealing))
        return pass_rest(&tee.fs, err);
    report_init(&faults, sealing->report);
    backup_open(&backup, &context, "-", &options, &faults);
    bool ok = !ferror(out) && pass_rest(&tee.fs, err);
    if (ok)
        report_merge(sealing->report, &faults, is_of_stream, &backup);
    report_free(&faults);

    restore_point_of_backup(&backup, &outcome->checked.point);
    if (backup.store.has_packed)
        report_add(sealing->report, CODE_NOT_CHECKED, NULL,
                   "the stream's files are compressed or encrypted one by one, so their pages were "
                   "not tested; verify does that");
    if (ok && !is_refused(sealing) && !same_text(backup.store.form, "xbstream"))
        ok = error_set(err, CODE_USAGE, "only a plain xbstream can be sealed, and this is: %s",
                       backup.store.form);
    if (ok && !is_refused(sealing))
        ok = check_kind(sealing, &backup, err) &&
             (sealing->was_sealed ? check_manifest_alone(&backup, sealing->report, err)
                                  : append_manifest(sealing, &backup, outcome, err));
    backup_close(&backup);
    if (fflush(out) != 0 || ferror(out))
        return error_set(err, CODE_IO, "cannot write the stream to standard output");
    return ok;
}

struct summary command_seal(const struct context *context, const struct seal_request *request,
                            struct report *report, struct outcome *outcome)
{
    struct sealing sealing = {context, request, .report = report};
    struct error err;
    bool is_stream = same_text(request->path, "-");
    bool ok = passing_pages_init(&sealing.pages, request->path, report, &err) &&
              chain_backup_options(context, &request->chain, &sealing.options, &err) &&
              open_parent(&sealing, &err);
    if (!ok)
        report_failure(report, NULL, &err);
    if (is_stream ? !seal_stream(&sealing, outcome, &err)
                  : ok && !seal_folder(&sealing, outcome, &err))
        report_failure(report, NULL, &err);
    if (sealing.pages.unchecked_files)
        report_add(report, CODE_NOT_CHECKED, NULL,
                   "some pages of %s were not tested, as nothing told their size",
                   phrase_counted(sealing.pages.unchecked_files, "file").text);

    struct check_summary *checked = &outcome->checked;
    checked->backups = checked->sealed = 1;
    checked->full = true;
    checked->pages_checked += sealing.pages.pages;
    checked->spaces += sealing.pages.files;
    struct summary summary = {.if_damaged = "Not sealed", .only_reads = is_stream};
    say(&summary.if_good, "%s: %s", sealing.was_sealed ? "Already sealed, and unchanged" : "Sealed",
        phrase_counted(sealing.file_count, "file").text);
    manifest_free(&sealing.manifest);
    backup_close(&sealing.parent);
    passing_pages_free(&sealing.pages);
    chain_backup_options_free(&sealing.options);
    return summary;
}
