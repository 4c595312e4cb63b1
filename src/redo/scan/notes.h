/* What one log tells beside pages and files. A busy log says the same things very often, so only
 * what matters at its end is kept. */
#pragma once

#include "redo/index/key_set.h"
#include "redo/records.h"
#include "support/arena.h"

/* A zeroed list is empty. Each kind is in the order of first mention.
 *
 *   NOTE_COUNTER    one for each table: the highest counter of its highest version
 *   NOTE_FIELDS_*   one for each space
 *   the others      all, even if they repeat */
struct note_list {
    VEC(struct log_note) of[NOTE_KINDS];
    struct key_set subjects[NOTE_KINDS]; /* the tables or spaces in `of` */
    struct arena bytes;
};

/* Both copy what they keep. False if memory ran out. */
bool note_list_add(struct note_list *list, const struct log_note *note);
bool note_list_append(struct note_list *list, const struct note_list *later);

void note_list_free(struct note_list *list);
