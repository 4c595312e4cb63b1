#include "prepare/target/move.h"

#include <inttypes.h>
#include <stdio.h>

#include "prepare/journal/note.h"
#include "prepare/salvage.h"
#include "prepare/watch.h"
#include "prepare/writing.h"
#include "support/bytes.h"
#include "support/crc.h"

/* docs/stored-formats.md describes it. */
#define RECEIPT_HEADER "xbprepare moved, format 1, %016" PRIx64
#define RECEIPT_END "end"
#define RECEIPT_SIZE_MAX GIB

enum entry_kind { IN_DESTINATION = '=', IN_BASE = '-' };
enum { STAMP_LENGTH = 16 };

static const char *const checkpoints_names[] = {XTRABACKUP_CHECKPOINTS, MARIADB_CHECKPOINTS};

struct stamp {
    char text[STAMP_LENGTH + 1]; /* "" if there is no such file */
};

/* Not the change time, which the removal of a file's other name sets. */
static struct stamp stamp_of(const struct fs *fs, const char *path)
{
    struct stamp stamp = {""};
    struct stat status = {0};
    struct error ignored;
    bool found;
    if (fs_stat(fs, path, &status, &found, &ignored) && found)
        snprintf(stamp.text, sizeof stamp.text, "%016" PRIx64, watch_stamp(&status));
    return stamp;
}

static uint64_t add_text(uint64_t key, const char *text)
{
    return mix_u64(key ^ crc32c(1, text, strlen(text)));
}

struct move move_of(struct run *run, const struct layout *layout)
{
    const struct fs *fs = run->context->fs;
    const char *owner = layout->restore->owner;
    const char *folder = layout_folder(layout);
    uint64_t key = add_text(add_text(0, folder ? folder : ""), owner ? owner : "");
    for (size_t i = 1; i < run->request->count; i++) {
        const char *name = run->request->paths[i];
        struct path backup;
        struct path path;
        struct error ignored;
        /* Nothing tells whether a pipe will bring the same again. */
        if (!fs_resolve(fs, name, backup.text, &ignored))
            return (struct move){run, 0};
        key = add_text(add_text(key, backup.text), stamp_of(fs, backup.text).text);
        for (size_t k = 0; k < COUNT_OF(checkpoints_names); k++)
            if (path_join(&path, backup.text, checkpoints_names[k], &ignored))
                key = add_text(key, stamp_of(fs, path.text).text);
    }
    return (struct move){run, key};
}

static bool remove_from_base(const struct run *run, const char *name, struct error *err)
{
    const struct fs *fs = run->context->fs;
    struct path path;
    struct path folder;
    if (!path_join(&path, run->request->paths[0], name, err))
        return false;
    path_parent(&folder, path.text);
    return fs_remove(fs, path.text, err) &&
           (!strchr(name, '/') || fs_remove_folder(fs, folder.text, err));
}

/* The first run */

struct names {
    VEC(const char *) all;
};

bool move_takes(const struct result_file *file, const struct store_entry *entry)
{
    return file && entry && file->kind != RESULT_CONFIG && entry->role != ROLE_POSITION;
}

/* Leftovers and lost tables stay. */
static bool list_moved(const struct run *run, const struct result *result, struct names *names)
{
    const struct backup *base = view_base(&run->view);
    bool ok = true;
    vec_each (space, &run->view.spaces)
        for (uint32_t i = 0; i < space->file_count && !salvage_leaves_out(run, space); i++)
            ok = ok && (!view_file_is_in_base(&run->view, &space->files[i]) ||
                        vec_push(&names->all, space->files[i].whole.copy->entry->path));
    for (size_t i = 0; i < base->store.count; i++) {
        const struct store_entry *entry = &base->store.entries[i];
        if (move_takes(result_find(result, entry->path), entry))
            ok = ok && vec_push(&names->all, entry->path);
    }
    return ok;
}

static void put_entry(FILE *out, enum entry_kind kind, struct stamp stamp, const char *path)
{
    if (*stamp.text)
        fprintf(out, "%c%s%s%c", kind, stamp.text, path, '\0');
}

static bool make_receipt(const struct move *move, const struct run *run,
                         const struct destination *destination, const struct names *names,
                         FILE *out, struct error *err)
{
    const struct fs *fs = run->context->fs;
    char *note = note_make(&move->run->outcome->checked, move->run->report);
    if (!note)
        return error_no_memory(err);
    fprintf(out, RECEIPT_HEADER "%c%s%c", move->key, '\0', note, '\0');
    free(note);

    for (size_t i = 0; i < destination->fence_count; i++)
        put_entry(out, IN_DESTINATION, stamp_of(fs, destination->fences[i]),
                  destination->fences[i]);
    vec_each (path, &destination->paths)
        put_entry(out, IN_DESTINATION, stamp_of(fs, *path), *path);
    vec_each (name, &names->all) {
        struct path path;
        if (!path_join(&path, run->request->paths[0], *name, err))
            return false;
        put_entry(out, IN_BASE, stamp_of(fs, path.text), *name);
    }
    fprintf(out, RECEIPT_END "%c", '\0');
    return true;
}

static bool write_receipt(const struct move *move, const struct run *run,
                          const struct destination *destination, const struct names *names,
                          const struct file *lock, struct error *err)
{
    const struct fs *fs = run->context->fs;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return error_no_memory(err);
    bool ok = make_receipt(move, run, destination, names, out, err) &&
              (!ferror(out) || error_no_memory(err));
    ok = (fclose(out) == 0 || error_no_memory(err)) && ok;

    struct stat status = {0};
    struct path path;
    ok = ok && file_stat(lock, &status, err);
    struct owner owner = owner_like(&status);
    ok = ok && path_join(&path, lock->path, STATE_FOLDER, err) &&
         fs_make_folder(fs, path.text, &owner, err) &&
         path_join(&path, lock->path, RECEIPT_FILE, err) && fs_remove(fs, path.text, err);
    owner.mode &= 0660;
    ok = ok && fs_write_file(fs, path.text, text, size, &owner, err);
    free(text);
    /* A full disk is the last reason not to empty the base. */
    return ok || err->code == CODE_NO_SPACE;
}

/* The checkpoints file goes first, so that what is left is never taken for a backup. */
bool move_empty_base(const struct move *move, const struct run *run,
                     const struct destination *destination, const struct result *result,
                     const struct file *lock, struct error *err)
{
    struct names names = {0};
    bool ok = (list_moved(run, result, &names) || error_no_memory(err)) &&
              write_receipt(move, run, destination, &names, lock, err) &&
              file_sync_file_system(lock, err) &&
              remove_from_base(run, view_base(&run->view)->checkpoints_entry->path, err) &&
              file_sync_file_system(lock, err);
    vec_each (name, &names.all)
        ok = ok && remove_from_base(run, *name, err);
    vec_free(&names.all);
    return ok && file_sync_file_system(lock, err);
}

/* The rerun */

static const char *next_field(const char *field)
{
    return field + strlen(field) + 1;
}

static const char *entry_path(const char *entry)
{
    return entry + 1 + STAMP_LENGTH;
}

static bool has_stamp(const struct fs *fs, const char *path, const char *entry)
{
    return strncmp(stamp_of(fs, path).text, entry + 1, STAMP_LENGTH) == 0;
}

/* There is a NUL at `end`. */
static bool receipt_counts(const struct move *move, const char *receipt, const char *end)
{
    char header[64];
    size_t matches = 0;
    snprintf(header, sizeof header, RECEIPT_HEADER, move->key);
    if (!same_text(receipt, header) || next_field(receipt) >= end)
        return false;
    for (const char *at = next_field(next_field(receipt)); at < end; at = next_field(at)) {
        if (same_text(at, RECEIPT_END))
            return matches > 0;
        if (strlen(at) <= 1 + STAMP_LENGTH)
            return false;
        if (*at == IN_DESTINATION && has_stamp(move->run->context->fs, entry_path(at), at))
            matches++;
        else if (*at != IN_BASE || !path_is_safe(entry_path(at)))
            return false;
    }
    return false;
}

/* Leaves a file that has been replaced, or that is reached through a link. */
static bool remove_the_rest(const struct run *run, const char *entries, struct error *err)
{
    const struct fs *fs = run->context->fs;
    struct path base;
    if (!fs_resolve(fs, run->request->paths[0], base.text, err))
        return false;
    for (const char *at = entries; !same_text(at, RECEIPT_END); at = next_field(at)) {
        struct path path;
        struct path folder;
        struct path resolved;
        struct error ignored;
        if (*at != IN_BASE)
            continue;
        if (!path_join(&path, base.text, entry_path(at), err))
            return false;
        path_parent(&folder, path.text);
        if (fs_resolve(fs, folder.text, resolved.text, &ignored) &&
            same_text(folder.text, resolved.text) &&
            (has_stamp(fs, path.text, at) || !fs_exists(fs, path.text)) &&
            !remove_from_base(run, entry_path(at), err))
            return false;
    }
    return true;
}

/* NULL if there is none, or the base is a backup again. The caller frees it. */
static char *read_receipt(const struct fs *fs, const char *base, size_t *size)
{
    struct path path;
    struct error ignored;
    struct stat status = {0};
    uint8_t *bytes = NULL;
    bool found;
    for (size_t i = 0; i < COUNT_OF(checkpoints_names); i++)
        if (!path_join(&path, base, checkpoints_names[i], &ignored) || fs_exists(fs, path.text))
            return NULL;
    if (path_join(&path, base, RECEIPT_FILE, &ignored) &&
        fs_stat(fs, path.text, &status, &found, &ignored) && S_ISREG(status.st_mode) &&
        status.st_size > 0)
        (void)fs_read_file(fs, path.text, RECEIPT_SIZE_MAX, &bytes, size, &ignored);
    return (char *)bytes;
}

bool move_resume(const struct move *move, struct error *err)
{
    const struct run *run = move->run;
    const char *base = run->request->paths[0];
    size_t size = 0;
    char *receipt = move->key ? read_receipt(run->context->fs, base, &size) : NULL;
    struct file lock = {0};
    bool ok = true;
    if (receipt && receipt_counts(move, receipt, receipt + size)) {
        const char *note = next_field(receipt);
        run->outcome->resumed = true;
        /* The first sync is for the removal of the checkpoints file. */
        ok = file_open(&lock, run->context->fs, base, FILE_FOLDER, err) &&
             file_lock(&lock, true, err) &&
             note_read(note, &run->outcome->checked, run->report, err) &&
             file_sync_file_system(&lock, err) && remove_the_rest(run, next_field(note), err) &&
             file_sync_file_system(&lock, err);
        run->outcome->change = ok ? CHANGE_DONE : CHANGE_UNFINISHED;
    }
    file_close(&lock);
    free(receipt);
    return ok;
}
