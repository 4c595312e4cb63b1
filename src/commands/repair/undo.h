/* Each repair has a numbered folder, with what it replaced and the plan that puts that back. */
#pragma once

#include "prepare/journal/journal.h"

#define REPAIRS_FOLDER STATE_FOLDER "/repairs"
#define UNDO_FILE "undo"

/* The notes of the journal. */
#define REPAIR_NOTE "{\"command\": \"repair\", \"undo\": false}"
#define UNDO_NOTE "{\"command\": \"repair\", \"undo\": true}"

/* How many repairs the base has had, and not had undone. */
unsigned undo_count(const struct fs *fs, const char *base);

/* The note of an undo record: its version, and a digest of the base as `context` shows it. */
struct undo_note {
    char text[80];
};
bool undo_make_note(const struct context *context, const char *base, struct undo_note *out,
                    struct error *err);

/* The plan that takes back the last repair. Fails with CODE_UNDO_REFUSED. */
bool undo_read(const struct context *context, const char *base, struct plan *plan,
               struct error *err);
