#include "cli/output/plan_summary.h"

#include "meta/backup.h"
#include "support/bytes.h"
#include "support/path.h"

#define DROPPED SIZE_MAX

const char *action_name(enum action_kind kind)
{
    static const char *const names[ACTION_KIND_COUNT] = {
        [ACTION_MAKE_FOLDER] = "make-folder", [ACTION_RENAME] = "rename",
        [ACTION_SET_ASIDE] = "set-aside",     [ACTION_WRITE] = "write",
        [ACTION_RESIZE] = "resize",           [ACTION_PATCH] = "patch",
        [ACTION_REMOVE] = "remove",
    };
    return names[kind];
}

static bool is_staged(const char *path)
{
    return starts_with(path, STAGE_FOLDER);
}

static bool is_state(const char *path)
{
    return starts_with(path, STATE_FOLDER);
}

/* False for a step that only serves the plan itself. */
static bool describe_move(const struct step *step, struct action *action)
{
    if (is_staged(step->path)) {
        action->kind = ACTION_WRITE;
        action->path = step->to;
        return !is_state(step->to) || starts_with(step->to, FIXES_FOLDER);
    }
    if (is_staged(step->to)) {
        action->kind = ACTION_REMOVE;
        return true;
    }
    action->kind = is_state(step->to) ? ACTION_SET_ASIDE : ACTION_RENAME;
    action->to = step->to;
    return true;
}

static bool describe(const struct step *step, struct action *action)
{
    switch (step->kind) {
    case STEP_BARRIER:
    case STEP_REMOVE_FOLDER: /* it is tried on every folder that a file leaves */
        return false;
    case STEP_MOVE:
        return describe_move(step, action);
    case STEP_MAKE_FOLDER:
        action->kind = ACTION_MAKE_FOLDER;
        break;
    case STEP_RESIZE:
        action->kind = ACTION_RESIZE;
        action->bytes = step->size;
        break;
    case STEP_PATCH:
        action->kind = ACTION_PATCH;
        for (uint32_t i = 0; i < step->extent_count; i++)
            action->bytes += step->extents[i].size;
        break;
    case STEP_REMOVE:
        action->kind = ACTION_REMOVE;
        break;
    }
    return !is_state(step->path);
}

static int compare_subjects(const struct action *a, const struct action *b)
{
    return a->kind != b->kind ? compare_u64(a->kind, b->kind) : strcmp(a->path, b->path);
}

static int compare_actions(const void *left, const void *right)
{
    const struct action *a = left;
    const struct action *b = right;
    int order = compare_subjects(a, b);
    return order ? order : compare_u64(a->sequence, b->sequence);
}

/* Adds a patch or a whole write to an earlier one of the same file, if `last` is that. */
static bool absorb(struct action *last, const struct action *action)
{
    if ((action->kind != ACTION_PATCH && action->kind != ACTION_WRITE) ||
        compare_subjects(last, action) != 0)
        return false;
    last->bytes += action->bytes;
    return true;
}

static int search_subject(const void *a, const void *b)
{
    return compare_subjects(a, b);
}

/* A file that is parked on its way somewhere is shown going there at once. The actions are sorted.
 */
static void skip_parking(action_list *actions)
{
    static const enum action_kind onward[] = {ACTION_RENAME, ACTION_SET_ASIDE, ACTION_REMOVE};
    vec_each (action, actions) {
        if (!action->to ||
            !(is_state(action->to) || starts_with(path_name(action->to), "xtrabackup_tmp#")))
            continue;
        for (size_t i = 0; i < COUNT_OF(onward); i++) {
            struct action key = {.kind = onward[i], .path = action->to};
            struct action *next = vec_search(actions, &key, search_subject);
            if (!next || next->sequence == DROPPED || next->sequence < action->sequence)
                continue;
            next->from = action->path;
            next->sequence = action->sequence;
            action->sequence = DROPPED;
            break;
        }
    }
    size_t kept = 0;
    vec_each (action, actions) {
        action->path = action->from ? action->from : action->path;
        if (action->sequence != DROPPED && !(action->to && same_text(action->path, action->to)))
            actions->items[kept++] = *action;
    }
    actions->count = kept;
}

bool plan_summarize(const struct plan *plan, action_list *out)
{
    *out = (action_list){0};
    vec_each (step, &plan->steps) {
        struct action action = {.path = step->path, .sequence = out->count};
        if (!describe(step, &action) ||
            (out->count && absorb(&out->items[out->count - 1], &action)))
            continue;
        if (!vec_push(out, action)) {
            vec_free(out);
            return false;
        }
    }
    vec_sort(out, compare_actions);
    size_t kept = 0;
    vec_each (action, out)
        if (!kept || !absorb(&out->items[kept - 1], action))
            out->items[kept++] = *action;
    out->count = kept;
    skip_parking(out);
    vec_sort(out, compare_actions);
    return true;
}
