#include "prepare/journal/plan.h"

#include "support/path.h"

static const char *keep_text(struct plan *plan, const char *text)
{
    const char *copy = text ? arena_strdup(&plan->arena, text) : NULL;
    plan->out_of_memory |= text && !copy;
    return copy;
}

static const struct extent *keep_extents(struct plan *plan, const struct extent *extents,
                                         uint32_t count)
{
    struct extent *copies = arena_alloc(&plan->arena, count * sizeof *copies);
    plan->out_of_memory |= !copies;
    for (uint32_t i = 0; copies && i < count; i++) {
        uint32_t twin = i;
        while (twin && extents[twin - 1].path != extents[i].path)
            twin--;
        copies[i] = extents[i];
        copies[i].path = twin ? copies[twin - 1].path : keep_text(plan, extents[i].path);
    }
    return copies;
}

void plan_add(struct plan *plan, struct step step)
{
    size_t count = plan->steps.count;
    if (step.kind == STEP_BARRIER && (!count || plan->steps.items[count - 1].kind == STEP_BARRIER))
        return;
    step.path = keep_text(plan, step.path);
    step.to = keep_text(plan, step.to);
    if (step.extent_count)
        step.extents = keep_extents(plan, step.extents, step.extent_count);
    plan->out_of_memory |= !vec_push(&plan->steps, step);
}

void plan_add_backup(struct plan *plan, const char *name, const char *key)
{
    struct plan_backup backup = {keep_text(plan, name), keep_text(plan, key)};
    plan->out_of_memory |= !vec_push(&plan->backups, backup);
}

void plan_add_file(struct plan *plan, struct known_file file)
{
    file.path = keep_text(plan, file.path);
    plan->out_of_memory |= !file.path || !vec_push(&plan->files, file);
}

void plan_free(struct plan *plan)
{
    vec_free(&plan->files);
    vec_free(&plan->steps);
    vec_free(&plan->backups);
    arena_free(&plan->arena);
    *plan = (struct plan){0};
}

struct paths {
    VEC(const char *) names;
    bool out_of_memory;
};

static void add_path(struct paths *paths, const char *path)
{
    paths->out_of_memory |= !vec_push(&paths->names, path);
}

/* A path that is in both, or NULL. It empties them. */
static const char *take_common(struct paths *one, struct paths *other)
{
    const char *common = NULL;
    vec_sort(&one->names, compare_texts);
    vec_each (path, &other->names)
        if (vec_search(&one->names, path, compare_texts))
            common = *path;
    vec_free(&one->names);
    vec_free(&other->names);
    return common;
}

bool plan_validate(const struct plan *plan, struct error *err)
{
    struct paths left = {0}, made = {0}, read = {0}, written = {0};
    const char *remade = NULL;
    vec_each (step, &plan->steps) {
        if (step->kind == STEP_MOVE || step->kind == STEP_REMOVE)
            add_path(&left, step->path);
        if (step->kind == STEP_MOVE)
            add_path(&made, step->to);
        if (step->kind == STEP_PATCH)
            add_path(&written, step->path);
        for (uint32_t i = 0; i < step->extent_count; i++)
            if (step->extents[i].backup == FROM_FOLDER)
                add_path(&read, step->extents[i].path);
        if (step->kind == STEP_BARRIER || step + 1 == plan->steps.items + plan->steps.count) {
            const char *common = take_common(&left, &made);
            remade = remade ? remade : common;
        }
    }
    const char *reread = take_common(&written, &read);
    if (left.out_of_memory || made.out_of_memory || read.out_of_memory || written.out_of_memory)
        return error_no_memory(err);
    return (!remade && !reread) ||
           error_set(err, CODE_UNSUPPORTED,
                     "the plan could not be repeated after a crash, since %s %s",
                     remade ? "one phase both frees and fills" : "patches both read and write",
                     remade ? remade : reread);
}

const char *step_kind_name(enum step_kind kind)
{
    static const char *const names[] = {
        [STEP_BARRIER] = "barrier",
        [STEP_MAKE_FOLDER] = "make-folder",
        [STEP_MOVE] = "move",
        [STEP_RESIZE] = "resize",
        [STEP_PATCH] = "patch",
        [STEP_REMOVE] = "remove",
        [STEP_REMOVE_FOLDER] = "remove-folder",
    };
    return names[kind];
}
