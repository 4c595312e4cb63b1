/* The phases:
 *
 *   fence    the log, the checkpoints, backup-my.cnf and Aria's control file become files that
 *            every program rejects
 *   park     a file whose name is wanted by another, in any letter case, makes way
 *   write    each live tablespace takes its name, new files move in, and pages are patched
 *   clear    what is dead is removed or set aside
 *   publish  the fence is replaced */
#include "prepare/target/planner.h"

#include <inttypes.h>

#include "prepare/journal/fence.h"
#include "prepare/salvage.h"
#include "support/path.h"

/* What becomes of a file of the base. */
struct base_file_plan {
    const char *now;     /* its name after the park phase */
    const char *claimed; /* the name that its space gives it, if it stays */
    bool holds_pages;
};

struct folders {
    VEC(const char *) names;
};

struct planner {
    struct stage *stage;
    const struct view *view;
    const struct store *base;
    struct plan *plan;
    struct base_file_plan *file_plans; /* one for each entry of the base */
    struct folders new_folders;        /* that files move into */
    struct folders left_folders;       /* that files leave */
    VEC(const char *) wanted; /* the names of the result's files, sorted without regard to case */
    struct arena arena;
};

static const char *checked(struct planner *planner, const char *text)
{
    planner->plan->out_of_memory |= !text;
    return text ? text : "";
}

#define TEXT(planner, ...) checked(planner, arena_printf(&(planner)->arena, __VA_ARGS__))

/* NULL unless the base has such a file on its disk. */
static struct base_file_plan *file_plan_of(const struct planner *planner, const char *name)
{
    const struct store_entry *entry = store_find(planner->base, name);
    return entry && store_entry_is_plain(planner->base, entry)
               ? &planner->file_plans[entry - planner->base->entries]
               : NULL;
}

/* Notes each folder on a path, unless it is the last that was noted. */
static void note_folders(struct planner *planner, struct folders *folders, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        int length = (int)(slash - path);
        const char *last =
            folders->names.count ? folders->names.items[folders->names.count - 1] : "";
        if (strncmp(last, path, (size_t)length) != 0 || last[length])
            planner->plan->out_of_memory |=
                !vec_push(&folders->names, TEXT(planner, "%.*s", length, path));
    }
}

static void move(struct planner *planner, const char *from, const char *to)
{
    note_folders(planner, &planner->new_folders, to);
    plan_move(planner->plan, from, to);
}

/* Puts the folders that the steps from `first` on need in front of them. */
static void make_folders(struct planner *planner, size_t first)
{
    struct plan *plan = planner->plan;
    const struct journal *journal = planner->stage->journal;
    size_t end = plan->steps.count;
    vec_sort(&planner->new_folders.names, compare_texts);
    for (size_t i = 0; i < planner->new_folders.names.count; i++) {
        const char *folder = planner->new_folders.names.items[i];
        if ((i == 0 || !same_text(folder, planner->new_folders.names.items[i - 1])) &&
            !fs_exists(journal->context->fs, TEXT(planner, "%s/%s", journal->folder, folder)))
            plan_path(plan, STEP_MAKE_FOLDER, folder);
    }
    planner->new_folders.names.count = 0;

    size_t count = plan->steps.count - end;
    plan->out_of_memory |= !vec_reserve(&plan->steps, plan->steps.count + count);
    if (count && !plan->out_of_memory) {
        struct step *steps = plan->steps.items;
        memmove(steps + first + count, steps + first, (end - first + count) * sizeof *steps);
        memcpy(steps + first, steps + end + count, count * sizeof *steps);
    }
}

static void want(struct planner *planner, const char *name)
{
    planner->plan->out_of_memory |= !vec_push(&planner->wanted, name);
}

static void find_file_plans(struct planner *planner)
{
    const struct store_entry *entries = planner->base->entries;
    for (size_t i = 0; i < planner->base->count; i++)
        planner->file_plans[i].now = entries[i].path;
    vec_each (copy, &planner->view->backups[0].catalog.copies) {
        if (copy->entry)
            planner->file_plans[copy->entry - entries].holds_pages = true;
    }

    vec_each (space, &planner->view->spaces) {
        for (const struct space_file *file = space->files; file < space->files + space->file_count;
             file++) {
            struct base_file_plan *own =
                view_file_is_in_base(planner->view, file)
                    ? &planner->file_plans[file->whole.copy->entry - entries]
                    : NULL;
            struct base_file_plan *namesake = file_plan_of(planner, file->name);
            bool readable = space->state == SPACE_READABLE;
            if (own && readable && (!stage_rewrites(planner->stage, file) || own == namesake))
                own->claimed = file->name;
            if (readable)
                want(planner, file->name);
        }
    }
    vec_each (file, &planner->stage->writer.result.files) {
        struct base_file_plan *namesake = file_plan_of(planner, file->name);
        want(planner, file->name);
        if (namesake &&
            (!namesake->holds_pages || file->entry == store_find(planner->base, file->name)))
            namesake->claimed = file->name;
    }
    vec_sort(&planner->wanted, compare_texts_caseless);
}

static bool fence(struct planner *planner, const char *name, struct error *err)
{
    const struct journal *journal = planner->stage->journal;
    const char *staged = TEXT(planner, STAGE_FOLDER "/fence-%s", name);
    struct path path;
    plan_move(planner->plan, staged, name);
    return planner->stage->pretend || (path_join(&path, journal->folder, staged, err) &&
                                       fs_write_file(journal->context->fs, path.text, FENCE,
                                                     strlen(FENCE), &journal->file_owner, err));
}

static bool plan_fence(struct planner *planner, struct error *err)
{
    const char *own = view_base(planner->view)->checkpoints_entry->path;
    bool ok = fence(planner, LOG_FILE, err) && fence(planner, own, err);
    vec_each (file, &planner->stage->writer.result.files)
        if (file->kind == RESULT_CONFIG || file->kind == RESULT_ARIA_CONTROL ||
            (file->kind == RESULT_CHECKPOINTS && !same_text(file->name, own)))
            ok = ok && fence(planner, file->name, err);
    return ok;
}

/* Where case is ignored, writing "orders" replaces "Orders", and then removing "Orders" removes it.
 */
static bool is_in_the_way(const struct planner *planner, const struct base_file_plan *file_plan)
{
    return !(file_plan->claimed && same_text(file_plan->claimed, file_plan->now)) &&
           vec_search(&planner->wanted, &file_plan->now, compare_texts_caseless);
}

static void park_spaces(struct planner *planner)
{
    const struct catalog *catalog = &planner->view->backups[0].catalog;
    vec_each (copy, &catalog->copies) {
        struct base_file_plan *file_plan =
            copy->entry ? file_plan_of(planner, copy->entry->path) : NULL;
        if (!file_plan || !is_in_the_way(planner, file_plan))
            continue;
        const char *name = file_plan->now;
        int folder = (int)(path_name(name) - name);
        file_plan->now =
            TEXT(planner, "%.*s" PARKED_PREFIX "%" PRIu32 ".ibd", folder, name, copy->space);

        bool shares_id = copy > catalog->copies.items && copy[-1].space == copy->space;
        for (size_t turn = (size_t)(copy - catalog->copies.items);
             shares_id || store_find(planner->base, file_plan->now);
             turn += catalog->copies.count, shares_id = false)
            file_plan->now = TEXT(planner, "%.*s" PARKED_PREFIX "%" PRIu32 "#%zu.ibd", folder, name,
                                  copy->space, turn);
        plan_move(planner->plan, name, file_plan->now);
    }
}

static void plan_spaces(struct planner *planner, enum step_kind kind)
{
    vec_each (space, &planner->view->spaces) {
        for (uint32_t i = 0; i < space->file_count && space->state == SPACE_READABLE; i++) {
            const struct space_file *file = &space->files[i];
            if (stage_rewrites(planner->stage, file)) {
                if (kind == STEP_MOVE)
                    move(planner, staged_space_name(file).text, file->name);
                continue;
            }
            const char *now =
                planner->file_plans[file->whole.copy->entry - planner->base->entries].now;
            if (kind == STEP_MOVE && !same_text(now, file->name)) {
                move(planner, now, file->name);
                note_folders(planner, &planner->left_folders, now);
            }
            if (kind == STEP_RESIZE && file->whole.copy->size != file_bytes(space, file))
                plan_add(planner->plan, (struct step){.kind = STEP_RESIZE,
                                                      .path = file->name,
                                                      .size = file_bytes(space, file)});
        }
    }
}

static void plan_result(struct planner *planner, bool publishing)
{
    const struct stage *stage = planner->stage;
    for (size_t i = 0; i < stage->writer.result.files.count; i++) {
        const struct result_file *file = &stage->writer.result.files.items[i];
        if (stage->result_is_staged[i] && (file->kind != RESULT_OTHER) == publishing)
            move(planner, staged_result_name(i).text, file->name);
    }
}

/* Nothing under the state folder ends in .ibd, so that no scan takes it for a table. */
static void set_aside(struct planner *planner, const char *now, const char *name, const char *why)
{
    const struct view *view = planner->view;
    move(planner, now,
         TEXT(planner, STATE_FOLDER "/%s/%" PRIu64 "-%s/%s.kept", why,
              view->backups[view->backup_count - 1].end_lsn, backup_key(view_last(view)).text,
              name));
}

/* A binlog or a key file that the last backup lacks may well be the user's own. */
static bool is_dead(const struct planner *planner, const struct store_entry *entry)
{
    const struct base_file_plan *file_plan = &planner->file_plans[entry - planner->base->entries];
    if (file_plan->claimed || !store_entry_is_plain(planner->base, entry))
        return false;
    switch (entry->role) {
    case ROLE_ENGINE_FILE:
        return !outlasts_its_backup(entry->path);
    case ROLE_CONTROL:
        return !same_text(entry->path, LOG_FILE) &&
               entry != view_base(planner->view)->checkpoints_entry;
    case ROLE_RENAMED:
    case ROLE_DELETED:
    case ROLE_TABLE_FILE:
    case ROLE_POSITION:
        return true;
    default:
        return file_plan->holds_pages;
    }
}

static void park_other_files(struct planner *planner)
{
    for (size_t i = 0; i < planner->base->count; i++) {
        const struct store_entry *entry = &planner->base->entries[i];
        struct base_file_plan *file_plan = &planner->file_plans[i];
        if (file_plan->holds_pages || !is_dead(planner, entry) ||
            !is_in_the_way(planner, file_plan))
            continue;
        file_plan->now = TEXT(planner, STAGE_FOLDER "/parked-%zu", i);
        plan_move(planner->plan, entry->path, file_plan->now);
    }
}

/* Whether the result takes the file of this name from a later backup, in which it differs. */
static bool is_overwritten(const struct stage *stage, const char *name)
{
    const struct result_file *file = result_find(&stage->writer.result, name);
    return file && stage->result_is_staged[file - stage->writer.result.files.items];
}

/* A file that we do not know may be the user's only copy, so it is never removed or overwritten. */
static void set_added_files_aside(struct planner *planner)
{
    size_t first = planner->plan->steps.count;
    vec_each (file, &planner->stage->writer.result.added.files) {
        struct base_file_plan *file_plan =
            file->backup == 0 ? file_plan_of(planner, file->path) : NULL;
        bool overwritten =
            file_plan && file->fate == ADDED_REPLACED && is_overwritten(planner->stage, file->path);
        if (overwritten)
            report_add(planner->view->report, CODE_FILE_SKIPPED,
                       &(struct place){.backup = planner->base->path, .file = file->path},
                       "a later backup has another; this one goes to " DISPLACED_FOLDER);
        if (overwritten || (file_plan && file->fate == ADDED_DISPLACED)) {
            set_aside(planner, file->path, file->path, "displaced");
            note_folders(planner, &planner->left_folders, file->path);
        } else if (file->backup == 0 && file->type == ENTRY_FOLDER &&
                   file->fate == ADDED_DISPLACED) {
            note_folders(planner, &planner->left_folders, TEXT(planner, "%s/", file->path));
        }
    }
    make_folders(planner, first);
}

static void note_empty_folders(struct planner *planner)
{
    vec_each (file, &planner->stage->writer.result.added.files)
        if (file->type == ENTRY_FOLDER && file->fate == ADDED_COPIED)
            note_folders(planner, &planner->new_folders, TEXT(planner, "%s/", file->path));
}

/* A folder is never renamed, so those of dead files count as well as the files that stay. */
static bool check_case(struct planner *planner, struct error *err)
{
    for (size_t i = 0; i < planner->base->count; i++) {
        const struct store_entry *entry = &planner->base->entries[i];
        bool stays = !planner->file_plans[i].claimed && !store_entry_packed_path(entry) &&
                     !is_dead(planner, entry);
        int folder = (int)(path_name(entry->path) - entry->path);
        if (stays)
            want(planner, entry->path);
        else if (i == 0 || !path_same_folder(entry->path, entry[-1].path))
            want(planner, TEXT(planner, "%.*s", folder, entry->path));
    }
    const struct journal *journal = planner->stage->journal;
    return fs_check_case(journal->context->fs, journal->folder, planner->wanted.items,
                         planner->wanted.count, err);
}

static void plan_clearing(struct planner *planner)
{
    const struct run *run = planner->stage->run;
    bool keep = run->request->keep_displaced || run->lossy;
    size_t first = planner->plan->steps.count;

    vec_each (space, &planner->view->spaces)
        if (space->state == SPACE_READABLE && salvage_leaves_out(run, space))
            set_aside(planner, space->files[0].name, space->files[0].name, "lost");
    for (size_t i = 0; i < planner->base->count; i++) {
        const struct store_entry *entry = &planner->base->entries[i];
        const struct base_file_plan *file_plan = &planner->file_plans[i];
        const char *packed = store_entry_packed_path(entry);
        /* A packed file of a kind that we do not know may be the user's own. */
        if (packed ? !file_plan->holds_pages &&
                         (entry->role == ROLE_STRAY || entry->role == ROLE_UNSURE)
                   : !is_dead(planner, entry))
            continue;
        const char *now = packed ? packed : file_plan->now;
        note_folders(planner, &planner->left_folders, entry->path);
        if (keep && (packed || file_plan->holds_pages || entry->role == ROLE_TABLE_FILE))
            set_aside(planner, now, packed ? packed : entry->path, "displaced");
        else
            plan_path(planner->plan, STEP_REMOVE, now);
    }
    vec_each (name, &planner->view->kept.names)
        if (!result_find(&planner->stage->writer.result, *name))
            plan_path(planner->plan, STEP_REMOVE, *name);
    make_folders(planner, first);

    /* Backwards, so that a folder goes before the one that holds it. */
    vec_sort(&planner->left_folders.names, compare_texts);
    const char *const *folders = planner->left_folders.names.items;
    for (size_t i = planner->left_folders.names.count; i--;)
        if ((i == 0 || !same_text(folders[i], folders[i - 1])) &&
            !added_files_have_folder(&planner->stage->writer.result.added, folders[i]))
            plan_path(planner->plan, STEP_REMOVE_FOLDER, folders[i]);
}

static void plan_publishing(struct planner *planner)
{
    const char *fenced[] = {LOG_FILE, view_base(planner->view)->checkpoints_entry->path};
    size_t first = planner->plan->steps.count;
    plan_result(planner, true);
    make_folders(planner, first);
    for (size_t i = 0; i < COUNT_OF(fenced); i++)
        if (!result_find(&planner->stage->writer.result, fenced[i]))
            plan_path(planner->plan, STEP_REMOVE, fenced[i]);
}

static bool plan_phases(struct planner *planner, struct error *err)
{
    struct plan *plan = planner->plan;
    __typeof__(plan->steps) patches = plan->steps;
    memset(&plan->steps, 0, sizeof plan->steps);

    added_files_report(&planner->stage->writer.result.added, planner->view, true);
    find_file_plans(planner);
    bool ok = plan_fence(planner, err);
    plan_barrier(plan);
    park_spaces(planner);
    park_other_files(planner);
    set_added_files_aside(planner);
    plan_barrier(plan);

    size_t first = plan->steps.count;
    plan_spaces(planner, STEP_MOVE);
    plan_result(planner, false);
    note_empty_folders(planner);
    make_folders(planner, first);
    plan_spaces(planner, STEP_RESIZE);
    vec_each (patch, &patches)
        plan->out_of_memory |= !vec_push(&plan->steps, *patch);
    vec_free(&patches);
    plan_barrier(plan);

    plan_clearing(planner);
    plan_barrier(plan);
    plan_publishing(planner);
    return ok && check_case(planner, err) && (!plan->out_of_memory || error_no_memory(err));
}

bool plan_in_place(struct stage *stage, struct error *err)
{
    const struct view *view = &stage->run->view;
    struct planner planner = {stage, view, &view_base(view)->store, .plan = &stage->plan};
    planner.file_plans = calloc(planner.base->count, sizeof *planner.file_plans);
    bool ok = planner.file_plans ? plan_phases(&planner, err) : error_no_memory(err);
    free(planner.file_plans);
    vec_free(&planner.new_folders.names);
    vec_free(&planner.left_folders.names);
    vec_free(&planner.wanted);
    arena_free(&planner.arena);
    return ok;
}
