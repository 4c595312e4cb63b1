/* Follows each live tablespace back through the backups, by its space id. */
#pragma once

#include "support/path.h"
#include "view/view.h"

/* Fills `view->spaces` with the last backup's spaces and their layers. Reads no file. */
bool view_trace_spaces(struct view *view, struct error *err);

struct hole {
    enum code code;
    const struct backup *backup; /* that lacks it */
    char why[700];
    char file[PATH_IN_BACKUP_MAX + sizeof ".delta"]; /* for hole_locate() */
};

/* The likeliest reason why backup `index` has no copy of a space that lives on after it.
 * `work_spaces` are that backup's; NULL for those that the view has listed. */
struct hole view_explain_hole(const struct view *view, uint32_t space, size_t index,
                              const struct work_spaces *work_spaces);

/* Points `place` at the file that the backup should have had for the tablespace file `name`. */
void hole_locate(struct hole *hole, const char *name, struct place *place);
