/* Which damaged tablespaces a salvage can keep, because one statement on the server mends them. */
#pragma once

#include "tables/rows/source.h"

enum mending {
    MEND_NOTHING,    /* it must be left out */
    MEND_REBUILD,    /* all its rows can be read, and a rebuild reads nothing else */
    MEND_TRUNCATE,   /* a partition that a server can open, and so empty */
    MEND_BY_EXTRACT, /* all its rows can be read, but a server may meet the damage */
};

/* A zeroed one is ready. It reads the dictionary when it is first asked. */
struct mender {
    bool began;
    bool knows_tables;
    struct view_reader reader;
    struct committed_tables committed;
};

/* By the errors that `report` has about the space. Fails only if the surroundings do. */
bool mender_judge(struct mender *mender, const struct view *view, const struct report *report,
                  const struct space *space, enum mending *out, struct error *err);
void mender_free(struct mender *mender);
