/* A plan as a person thinks of it: one line for each thing that happens to a file. */
#pragma once

#include "prepare/journal/plan.h"

/* In the order in which they are shown. */
enum action_kind {
    ACTION_REMOVE,
    ACTION_SET_ASIDE, /* into the state folder */
    ACTION_RENAME,
    ACTION_MAKE_FOLDER,
    ACTION_WRITE, /* a whole file, new or replaced */
    ACTION_RESIZE,
    ACTION_PATCH,
    ACTION_KIND_COUNT,
};

/* Its texts point into the plan. */
struct action {
    const char *path;
    const char *to; /* of a rename, or of setting aside */
    enum action_kind kind;
    uint64_t bytes;  /* the new size, or the sum of the patches */
    size_t sequence; /* these two serve the summing up */
    const char *from;
};

typedef VEC(struct action) action_list;

/* By kind, then path. False if memory ran out. */
bool plan_summarize(const struct plan *plan, action_list *out);

const char *action_name(enum action_kind kind);
