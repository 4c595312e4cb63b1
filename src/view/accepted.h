/* The faults that the user accepted table by table. A prepared base remembers them, so that later
 * commands give the verdict that its prepare did. docs/stored-formats.md has the file's format. */
#pragma once

#include "view/view.h"

#define ACCEPTED_FILE STATE_FOLDER "/oddities"

/* Tells the report what `base` remembers. */
bool accepted_load(const struct backup *base, const struct fs *fs, struct report *report,
                   struct error *err);

/* The file for the view's result, with the acceptances that this run had a use for: "" if there are
 * none, and NULL if memory ran out. */
const char *accepted_format(const struct view *view, struct arena *arena);

/* Whether the base has that very file. */
bool accepted_is_stored(const struct view *view);
