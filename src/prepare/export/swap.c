#include "prepare/export/swap.h"

#include "meta/exported.h"
#include "meta/names.h"
#include "prepare/added_files.h"
#include "store/folder.h"
#include "support/text.h"

#define KEPT_SUFFIX ".fix"
#define ADDED_SUFFIX ".hide"

enum { SMALL_FILE_SIZE_MAX = MIB };

static bool sync_base(const struct journal *journal, struct error *err)
{
    return file_sync_file_system(&journal->lock, err);
}

bool swap_staged_path(struct path *out, const struct journal *journal, size_t index,
                      const char *suffix, struct error *err)
{
    return path_format(out, err, "%s/" STAGE_FOLDER "/%zu%s", journal->folder, index, suffix);
}

/* Putting in */

/* Names a file in an overlay, and makes its folders. */
static bool overlay_path(struct path *out, const struct journal *journal, const char *overlay,
                         const char *name, const char *suffix, struct error *err)
{
    if (!path_format(out, err, "%s/%s/%s%s", journal->folder, overlay, name, suffix))
        return false;
    char *slash = out->text + strlen(journal->folder) + strlen("/" STATE_FOLDER);
    while ((slash = strchr(slash + 1, '/'))) {
        *slash = '\0';
        bool ok = fs_make_folder(journal->context->fs, out->text, &journal->folder_owner, err);
        *slash = '/';
        if (!ok)
            return false;
    }
    return true;
}

static bool mark_added(const struct journal *journal, const char *overlay, const char *name,
                       struct error *err)
{
    struct path mark;
    return overlay_path(&mark, journal, overlay, name, ADDED_SUFFIX, err) &&
           fs_write_file(journal->context->fs, mark.text, "", 0, &journal->file_owner, err);
}

/* Frees a name for a new file. */
static bool make_way(const struct journal *journal, const char *name, struct error *err)
{
    const struct fs *fs = journal->context->fs;
    struct path path;
    struct path kept;
    if (!path_join(&path, journal->folder, name, err))
        return false;
    if (!fs_exists(fs, path.text))
        return mark_added(journal, EXPORT_ORIGINALS, name, err);
    return overlay_path(&kept, journal, EXPORT_ORIGINALS, name, KEPT_SUFFIX, err) &&
           fs_rename(fs, path.text, kept.text, err);
}

static bool move_in(const struct journal *journal, size_t index, const char *staged_suffix,
                    const char *name, struct error *err)
{
    struct path staged;
    struct path path;
    return swap_staged_path(&staged, journal, index, staged_suffix, err) &&
           path_join(&path, journal->folder, name, err) &&
           fs_rename(journal->context->fs, staged.text, path.text, err);
}

/* Scripts read the source's settings after an export, so those stay behind the fence's text. */
static bool stage_fence(const struct journal *journal, size_t index, const char *name,
                        struct error *err)
{
    const struct fs *fs = journal->context->fs;
    struct path path;
    struct text fence = {0};
    uint8_t *settings = NULL;
    size_t size = 0;
    bool ok = path_join(&path, journal->folder, name, err) &&
              (!same_text(name, CONFIG_FILE) || !fs_exists(fs, path.text) ||
               fs_read_file(fs, path.text, SMALL_FILE_SIZE_MAX, &settings, &size, err));
    text_put(&fence, EXPORT_FENCE);
    if (settings)
        text_add(&fence, settings, size);
    ok = ok && text_ok(&fence, err) && swap_staged_path(&path, journal, index, ".fence", err) &&
         fs_write_file(fs, path.text, fence.bytes, fence.size, &journal->file_owner, err);
    text_free(&fence);
    free(settings);
    return ok;
}

/* It is copied, and not moved: the name must hold either it or the fence at all times. */
static bool keep_checkpoints(const struct journal *journal, const char *name, struct error *err)
{
    const struct fs *fs = journal->context->fs;
    struct path path;
    struct path kept;
    uint8_t *bytes = NULL;
    size_t size;
    bool ok = path_join(&path, journal->folder, name, err) &&
              fs_read_file(fs, path.text, SMALL_FILE_SIZE_MAX, &bytes, &size, err) &&
              overlay_path(&kept, journal, EXPORT_ORIGINALS, name, KEPT_SUFFIX, err) &&
              fs_write_file(fs, kept.text, bytes, size, &journal->file_owner, err);
    free(bytes);
    return ok;
}

/* In the same files as the fence of an unfinished apply. */
static bool put_up_fence(const struct journal *journal, const char *checkpoints, struct error *err)
{
    const char *names[] = {checkpoints, LOG_FILE, CONFIG_FILE, ARIA_CONTROL};
    struct path aria;
    bool ok = path_join(&aria, journal->folder, ARIA_CONTROL, err);
    size_t count = COUNT_OF(names) - !(ok && fs_exists(journal->context->fs, aria.text));
    for (size_t i = 0; ok && i < count; i++)
        ok = stage_fence(journal, i, names[i], err);
    ok = ok && keep_checkpoints(journal, checkpoints, err) && sync_base(journal, err) &&
         move_in(journal, 0, ".fence", checkpoints, err) && sync_base(journal, err);
    for (size_t i = 1; ok && i < count; i++)
        ok = make_way(journal, names[i], err);
    ok = ok && sync_base(journal, err);
    for (size_t i = 1; ok && i < count; i++)
        ok = move_in(journal, i, ".fence", names[i], err);
    return ok && sync_base(journal, err);
}

enum swap_phase { CLEAR_CFGS, KEEP_ORIGINALS, PUT_FILES, PUT_CFGS };

static bool swap_table(const struct journal *journal, enum swap_phase phase, size_t index,
                       const struct exported_table *table, struct error *err)
{
    const char *suffix = phase == CLEAR_CFGS || phase == PUT_CFGS ? ".cfg" : ".ibd";
    struct file_name name = file_name_of(table->stem, strlen(table->stem), suffix);
    struct path path;
    switch (phase) {
    case CLEAR_CFGS:
        return path_join(&path, journal->folder, name.text, err) &&
               fs_remove(journal->context->fs, path.text, err) &&
               (!table->has_cfg || mark_added(journal, EXPORT_CFGS, name.text, err));
    case KEEP_ORIGINALS:
        return !table->has_file || make_way(journal, name.text, err);
    case PUT_FILES:
        return !table->has_file || move_in(journal, index, suffix, name.text, err);
    case PUT_CFGS:
        return !table->has_cfg || move_in(journal, index, suffix, name.text, err);
    }
    return true;
}

bool swap_in(const struct journal *journal, const char *checkpoints,
             const struct exported_table *tables, size_t count, struct error *err)
{
    bool replaces = false;
    for (size_t i = 0; i < count; i++)
        replaces |= tables[i].has_file;
    for (enum swap_phase phase = CLEAR_CFGS; phase <= PUT_CFGS; phase++) {
        if (!replaces && (phase == KEEP_ORIGINALS || phase == PUT_FILES))
            continue;
        if (phase == KEEP_ORIGINALS && !put_up_fence(journal, checkpoints, err))
            return false;
        for (size_t i = 0; i < count; i++)
            if (tables[i].stem && !swap_table(journal, phase, i, &tables[i], err))
                return false;
        if (!sync_base(journal, err))
            return false;
    }
    return true;
}

/* Taking back */

bool swap_is_there(const struct fs *fs, const char *base)
{
    struct path path;
    struct error ignored;
    return path_join(&path, base, EXPORT_FOLDER, &ignored) && fs_exists(fs, path.text);
}

/* The order in which files return: the fence goes last, and of it the checkpoints file. */
enum rank { RANK_TABLE_FILE, RANK_FENCE, RANK_CHECKPOINTS };

struct mark {
    const char *name; /* in the base */
    enum rank rank;
    bool is_kept;
};

struct marks {
    struct path folder;
    VEC(struct mark) list;
    struct arena arena;
};

static bool note_mark(void *context, const char *path, enum entry_type type, struct error *err)
{
    struct marks *marks = context;
    struct mark mark = {.is_kept = ends_with(path, KEPT_SUFFIX)};
    if (type != ENTRY_FILE || (!mark.is_kept && !ends_with(path, ADDED_SUFFIX)) ||
        strchr(path, '/') != strrchr(path, '/'))
        return true;
    mark.name = arena_strndup(&marks->arena, path, (size_t)(strrchr(path, '.') - path));
    if (!mark.name)
        return error_no_memory(err);
    if (!strchr(path, '/'))
        mark.rank = ends_with(mark.name, "_checkpoints") ? RANK_CHECKPOINTS : RANK_FENCE;
    return vec_push(&marks->list, mark) || error_no_memory(err);
}

/* Nothing is moved or removed through a link. */
static bool find_folder(const struct fs *fs, const char *path, bool *found, struct error *err)
{
    struct stat status = {0};
    return fs_stat(fs, path, &status, found, err) &&
           (!*found || S_ISDIR(status.st_mode) ||
            error_set(err, CODE_UNSAFE_PATH, "%s is not a folder", path));
}

static bool read_marks(struct marks *marks, const struct journal *journal, const char *overlay,
                       struct error *err)
{
    const struct fs *fs = journal->context->fs;
    bool found;
    return path_join(&marks->folder, journal->folder, overlay, err) &&
           find_folder(fs, marks->folder.text, &found, err) &&
           (!found || folder_walk(fs, marks->folder.text, note_mark, marks, err));
}

static bool undo_mark(const struct journal *journal, const struct marks *marks,
                      const struct mark *mark, struct error *err)
{
    const struct fs *fs = journal->context->fs;
    struct path path;
    struct path other;
    bool found;
    if (!path_join(&path, journal->folder, mark->name, err))
        return false;
    path_parent(&other, path.text);
    if (mark->rank == RANK_TABLE_FILE && !find_folder(fs, other.text, &found, err))
        return false;
    if (!mark->is_kept)
        return fs_remove(fs, path.text, err);
    return path_format(&other, err, "%s/%s" KEPT_SUFFIX, marks->folder.text, mark->name) &&
           fs_rename(fs, other.text, path.text, err);
}

static bool undo_marks(const struct journal *journal, const struct marks *marks, struct error *err)
{
    for (enum rank rank = RANK_TABLE_FILE; rank <= RANK_CHECKPOINTS; rank++) {
        bool has_changed = false;
        vec_each (mark, &marks->list) {
            if (mark->rank == rank && !undo_mark(journal, marks, mark, err))
                return false;
            has_changed |= mark->rank == rank;
        }
        if (has_changed && !sync_base(journal, err))
            return false;
    }
    return true;
}

/* Originals without their fence may be all that is left of an earlier backup. */
static bool set_aside(const struct journal *journal, const struct marks *marks,
                      struct report *report, struct error *err)
{
    const struct fs *fs = journal->context->fs;
    bool has_tables = false;
    vec_each (mark, &marks->list)
        has_tables |= mark->is_kept && mark->rank == RANK_TABLE_FILE;
    if (!has_tables)
        return true;
    struct path to;
    if (!path_join(&to, journal->folder, DISPLACED_FOLDER, err) ||
        !fs_make_folder(fs, to.text, &journal->folder_owner, err))
        return false;
    for (unsigned turn = 1; fs_exists(fs, to.text); turn++)
        if (!path_format(&to, err, "%s/" DISPLACED_FOLDER "/export-%u", journal->folder, turn))
            return false;
    report_add(report, CODE_STATE_DROPPED, &(struct place){.backup = journal->folder},
               "a backup was copied over an export; what that had kept goes to %s", to.text);
    return fs_rename(fs, marks->folder.text, to.text, err) && sync_base(journal, err);
}

bool swap_back(const struct journal *journal, struct report *report, struct error *err)
{
    const struct fs *fs = journal->context->fs;
    struct marks cfgs = {0};
    struct marks originals = {0};
    struct path folder;
    bool found = false;
    bool ok = path_join(&folder, journal->folder, EXPORT_FOLDER, err) &&
              find_folder(fs, folder.text, &found, err);
    if (!ok || !found)
        return ok;
    /* The first sync is for what an interrupted run did last. */
    ok = sync_base(journal, err) && read_marks(&cfgs, journal, EXPORT_CFGS, err) &&
         read_marks(&originals, journal, EXPORT_ORIGINALS, err) &&
         undo_marks(journal, &cfgs, err) &&
         (export_is_fenced(fs, journal->folder) ? undo_marks(journal, &originals, err)
                                                : set_aside(journal, &originals, report, err)) &&
         fs_remove_tree(fs, folder.text, err) && sync_base(journal, err);
    vec_free(&cfgs.list);
    vec_free(&originals.list);
    arena_free(&cfgs.arena);
    arena_free(&originals.arena);
    return ok;
}
