/* What a request names, found in the input. For this folder only. */
#pragma once

#include "commands/extract/input.h"
#include "tables/definition/objects.h"

struct chosen_database {
    const char *name;
    const char *folder;
    VEC(const struct table_name *) tables;
    /* For a whole database, all that it has, in the order to create them. Else the views that were
     * named, and the triggers of the tables that were. */
    struct schema_objects objects;
};

/* A zeroed one is empty. */
struct selection {
    VEC(struct chosen_database) databases;
    struct arena arena;
};

/* Fails with CODE_TABLE_UNKNOWN or CODE_USAGE for a wrong name. A view or trigger that cannot be
 * read is reported, and is no failure. */
bool selection_make(struct selection *selection, struct input *input,
                    const struct extract_request *request, struct report *report,
                    struct error *err);
void selection_free(struct selection *selection);
