/* A real file that leaves its place goes into the repair's folder, and from there to its new name
 * if it has one, so that names can be swapped. The checkpoints file leaves first and comes back
 * last: without it, the vendor's tool refuses a base that is half repaired. */
#include "commands/repair/commit.h"

#include <stdio.h>

#include "commands/repair/undo.h"
#include "meta/backup.h"
#include "prepare/journal/plan_file.h"
#include "prepare/writing.h"
#include "support/crc.h"
#include "support/path.h"

#define STAGED_NEW_PAGES STAGE_FOLDER "/new-pages"
#define STAGED_OLD_PAGES STAGE_FOLDER "/old-pages"
#define STAGED_UNDO STAGE_FOLDER "/" UNDO_FILE

struct name {
    char text[320];
};

struct commit {
    struct draft *draft;
    struct plan plan;
    struct plan undo;
    struct name folder; /* the repair's */
    struct name old_pages;
    struct name record;
    struct file new_file; /* both closed in a dry run */
    struct file old_file;
    uint64_t new_size;
    uint64_t old_size;
};

static bool is_fence(const struct draft_file *file)
{
    return !strchr(file->path, '/') && ends_with(file->path, "_checkpoints");
}

static bool stays(const struct draft_file *file)
{
    return file->content.backing == BACKING_FOLDER ||
           (file->content.home == file && !is_fence(file));
}

static bool leaves(const struct draft_file *file)
{
    return file->existed && !stays(file);
}

static bool arrives(const struct draft_file *file)
{
    return file->content.backing != BACKING_GONE && !stays(file);
}

/* A name that a person can find it by, and that no scan takes for a table. */
static struct name kept_name(const struct commit *commit, const struct draft_file *file)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%s/%zu-%.200s.kept", commit->folder.text, file->number,
             file->path);
    for (char *at = name.text + strlen(commit->folder.text) + 1; (at = strchr(at, '/'));)
        *at = '-';
    return name;
}

static struct name staged_name(const struct draft_file *file)
{
    struct name name;
    snprintf(name.text, sizeof name.text, STAGE_FOLDER "/%zu", file->number);
    return name;
}

/* Where the file that ends at this path is, before it arrives and after an undo takes it away. */
static struct name waiting_name(const struct commit *commit, const struct draft_file *file)
{
    return file->content.home ? kept_name(commit, file->content.home) : staged_name(file);
}

/* One phase of moves, of the fence or of all the rest; and its mirror image. */
static void plan_leaving(struct commit *commit, bool fence, bool undo)
{
    struct plan *plan = undo ? &commit->undo : &commit->plan;
    vec_each (each, &commit->draft->files) {
        const struct draft_file *file = *each;
        if (!leaves(file) || is_fence(file) != fence)
            continue;
        struct name kept = kept_name(commit, file);
        plan_move(plan, undo ? kept.text : file->path, undo ? file->path : kept.text);
    }
    plan_barrier(plan);
}

static void plan_arriving(struct commit *commit, bool fence, bool undo)
{
    struct plan *plan = undo ? &commit->undo : &commit->plan;
    vec_each (each, &commit->draft->files) {
        const struct draft_file *file = *each;
        if (!arrives(file) || is_fence(file) != fence)
            continue;
        struct name waiting = waiting_name(commit, file);
        plan_move(plan, undo ? file->path : waiting.text, undo ? waiting.text : file->path);
    }
    plan_barrier(plan);
}

static bool add_patch(struct plan *plan, const char *path, struct extent extent,
                      const uint8_t *bytes, const struct file *pages, struct error *err)
{
    plan_add(plan, (struct step){.kind = STEP_PATCH,
                                 .path = path,
                                 .extents = &extent,
                                 .extent_count = 1,
                                 .checksum = crc32c(0, bytes, extent.size)});
    return !pages->fs || file_write(pages, bytes, extent.size, extent.from, err);
}

static bool plan_patch(struct commit *commit, const struct draft_file *file,
                       const struct file *real, const struct draft_patch *patch, struct error *err)
{
    uint8_t page[PAGE_SIZE_MAX];
    struct extent extent = {STAGED_NEW_PAGES, commit->new_size, patch->offset, patch->size,
                            FROM_FOLDER};
    commit->new_size += patch->size;
    if (!file_read(&commit->draft->real->spool->file, page, patch->size, patch->spool_offset,
                   err) ||
        !add_patch(&commit->plan, file->path, extent, page, &commit->new_file, err))
        return false;
    if (patch->offset >= file->content.backing_size)
        return true;

    extent.path = commit->old_pages.text;
    extent.from = commit->old_size;
    extent.size = (uint32_t)min_u64(patch->size, file->content.backing_size - patch->offset);
    commit->old_size += extent.size;
    return file_read(real, page, extent.size, patch->offset, err) &&
           add_patch(&commit->undo, file->path, extent, page, &commit->old_file, err);
}

static bool plan_patches(struct commit *commit, const struct draft_file *file, struct error *err)
{
    const struct draft_content *content = &file->content;
    const struct fs *fs = commit->draft->real->fs;
    bool grows = content->size > content->backing_size;
    if (!content->home || (!content->patches.count && !grows))
        return true;

    struct path path;
    struct file real = {0};
    bool ok = path_join(&path, commit->draft->base, content->home->path, err) &&
              (!commit->new_file.fs || fs_may_write(fs, path.text, err)) &&
              file_open(&real, fs, path.text, FILE_INSIDE, err);
    if (grows) {
        struct step resize = {.kind = STEP_RESIZE, .path = file->path, .size = content->size};
        plan_add(&commit->plan, resize);
        resize.size = content->backing_size;
        plan_add(&commit->undo, resize);
    }
    vec_each (patch, &content->patches)
        ok = ok && plan_patch(commit, file, &real, patch, err);
    file_close(&real);
    return ok;
}

static bool is_new_folder(const struct draft_file *file)
{
    return file->content.backing == BACKING_FOLDER && !file->existed &&
           !same_text(file->path, STATE_FOLDER);
}

static void plan_folders(struct commit *commit)
{
    plan_path(&commit->plan, STEP_MAKE_FOLDER, REPAIRS_FOLDER);
    plan_path(&commit->plan, STEP_MAKE_FOLDER, commit->folder.text);
    vec_each (file, &commit->draft->files)
        if (is_new_folder(*file))
            plan_path(&commit->plan, STEP_MAKE_FOLDER, (*file)->path);
    plan_barrier(&commit->plan);
}

static void plan_pruning(struct commit *commit)
{
    vec_each (file, &commit->draft->files) {
        if (!(*file)->prunes)
            continue;
        plan_path(&commit->plan, STEP_REMOVE_FOLDER, (*file)->path);
        plan_path(&commit->undo, STEP_MAKE_FOLDER, (*file)->path);
    }
}

static void plan_clearing(struct commit *commit)
{
    plan_path(&commit->undo, STEP_REMOVE, commit->old_pages.text);
    plan_path(&commit->undo, STEP_REMOVE, commit->record.text);
    plan_barrier(&commit->undo);
    for (size_t i = commit->draft->files.count; i--;)
        if (is_new_folder(commit->draft->files.items[i]))
            plan_path(&commit->undo, STEP_REMOVE_FOLDER, commit->draft->files.items[i]->path);
    plan_path(&commit->undo, STEP_REMOVE_FOLDER, commit->folder.text);
    plan_path(&commit->undo, STEP_REMOVE_FOLDER, REPAIRS_FOLDER);
}

static bool make_plans(struct commit *commit, struct error *err)
{
    struct draft *draft = commit->draft;
    snprintf(commit->folder.text, sizeof(struct name), REPAIRS_FOLDER "/%u",
             undo_count(draft->real->fs, draft->base) + 1);
    snprintf(commit->old_pages.text, sizeof(struct name), "%s/pages", commit->folder.text);
    snprintf(commit->record.text, sizeof(struct name), "%s/" UNDO_FILE, commit->folder.text);
    if (!draft_touch(draft, XTRABACKUP_CHECKPOINTS, err) ||
        !draft_touch(draft, MARIADB_CHECKPOINTS, err))
        return false;

    plan_folders(commit);
    plan_leaving(commit, true, false);
    plan_leaving(commit, false, false);
    plan_move(&commit->plan, STAGED_OLD_PAGES, commit->old_pages.text);
    plan_move(&commit->plan, STAGED_UNDO, commit->record.text);
    plan_arriving(commit, false, false);
    plan_arriving(commit, true, true);
    vec_each (file, &draft->files)
        if (!plan_patches(commit, *file, err))
            return false;
    plan_pruning(commit);
    plan_barrier(&commit->plan);
    plan_arriving(commit, true, false);

    plan_barrier(&commit->undo);
    plan_arriving(commit, false, true);
    plan_leaving(commit, false, true);
    plan_leaving(commit, true, true);
    plan_clearing(commit);
    return (!commit->plan.out_of_memory && !commit->undo.out_of_memory) || error_no_memory(err);
}

bool commit_describe(struct draft *draft, struct plan *plan, struct error *err)
{
    struct commit commit = {.draft = draft};
    bool ok = make_plans(&commit, err);
    *plan = commit.plan;
    plan_free(&commit.undo);
    return ok;
}

static bool stage_files(struct draft *draft, const struct owner *owner, struct error *err)
{
    bool ok = true;
    vec_each (file, &draft->files) {
        struct path path;
        struct source source = {0};
        if (ok && arrives(*file) && !(*file)->content.home)
            ok = path_join(&path, draft->base, (*file)->path, err) &&
                 source_open_file(&source, &draft->fs, path.text, FILE_INSIDE, err) &&
                 path_join(&path, draft->base, staged_name(*file).text, err) &&
                 write_copy(draft->real->fs, path.text, owner, &source, NULL, err);
        source_close(&source);
    }
    return ok;
}

static bool create_staged(const struct journal *journal, const char *name, struct file *file,
                          struct error *err)
{
    struct path path;
    return path_join(&path, journal->folder, name, err) &&
           file_create(file, journal->context->fs, path.text, &journal->file_owner, err);
}

static bool stage_undo(struct commit *commit, const struct journal *journal, struct error *err)
{
    struct context drafted = *journal->context;
    struct undo_note note;
    struct path path;
    drafted.fs = &commit->draft->fs;
    return undo_make_note(&drafted, journal->folder, &note, err) &&
           path_join(&path, journal->folder, STAGED_UNDO, err) &&
           plan_file_write(journal->context->fs, path.text, &commit->undo, note.text,
                           &journal->file_owner, err);
}

/* Every backup program writes this file, with the owner and mode of all the others. */
static bool find_owner(struct journal *journal, struct error *err)
{
    struct path path;
    struct stat status = {0};
    bool found;
    if (!path_join(&path, journal->folder, CONFIG_FILE, err) ||
        !fs_stat(journal->context->fs, path.text, &status, &found, err))
        return false;
    if (found && S_ISREG(status.st_mode))
        journal->file_owner = owner_like(&status);
    return true;
}

bool commit_begin(struct draft *draft, struct journal *journal, struct error *err)
{
    struct commit commit = {.draft = draft};
    bool ok = find_owner(journal, err) && journal_stage(journal, err) &&
              create_staged(journal, STAGED_NEW_PAGES, &commit.new_file, err) &&
              create_staged(journal, STAGED_OLD_PAGES, &commit.old_file, err) &&
              make_plans(&commit, err) && stage_files(draft, &journal->file_owner, err) &&
              stage_undo(&commit, journal, err);
    file_close(&commit.new_file);
    file_close(&commit.old_file);
    ok = ok && journal_begin(journal, &commit.plan, REPAIR_NOTE, err);
    plan_free(&commit.plan);
    plan_free(&commit.undo);
    return ok;
}
