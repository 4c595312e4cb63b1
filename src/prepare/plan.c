#include "prepare/plan.h"

#include <string.h>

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

void plan_add_set(struct plan *plan, const char *name, const char *key)
{
    struct plan_set set = {keep_text(plan, name), keep_text(plan, key)};
    plan->out_of_memory |= !vec_push(&plan->sets, set);
}

void plan_free(struct plan *plan)
{
    vec_free(&plan->steps);
    vec_free(&plan->sets);
    arena_free(&plan->arena);
    *plan = (struct plan){0};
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
