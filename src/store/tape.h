/* Reading a compressed file again, in place of keeping all that it unpacks to.
 *
 * A tape is what the file unpacks to. It can only be read from its start. As a backup is listed,
 * the spool gets just the first pages of each table and the page lists of each delta. Whoever needs
 * the rest plays the tape, and gets the files' bytes in the order in which they pass.
 *
 * Any other read is right too, but slow: the tape is wound through once more, and the spool gets
 * the whole of that file. After a few of those it gets every file. */
#pragma once

#include "store/store.h"

/* Whether the entry should be read by tape_play(). */
bool store_entry_is_taped(const struct store_entry *entry);

/* Bytes `start` to `end` of entry number `item` can be read at no cost during the call. No page
 * lies in two stretches, and `end` may be beyond the file. Called on many threads. */
typedef bool stretch_visitor(void *context, unsigned worker, size_t item, uint64_t start,
                             uint64_t end, struct error *err);

/* Visits all of each entry, with one pass over each tape. They must be taped and all different. */
bool tape_play(const struct context *context, const struct store_entry *const *entries,
               size_t count, stretch_visitor *visit, void *visit_context, struct error *err);

/* For a visitor: puts some bytes of its stretch in the spool, for later reads. */
bool tape_retain(const struct store_entry *entry, uint64_t start, size_t size, struct error *err);

/* The rest is for the files of this folder. */

struct reader;

/* Sets `*stack` to read the tape from its start. The caller closes that and `source` in any case.
 */
typedef bool tape_opener(const struct store *store, const struct store_entry *packed,
                         struct source *source, struct reader **stack, struct error *err);

/* A tape that lasts as long as the store. `packed` is NULL for the store's own stream. NULL if
 * memory ran out. */
struct tape *tape_new(struct store *store, const struct store_entry *packed, tape_opener *open);
void tape_free(struct tape *tape);

/* Whether the store's plan puts a file of this name on a tape. */
bool tape_takes(const struct store *store, const char *name);
/* False if memory ran out. */
bool tape_add(struct tape *tape, struct store_content *content, const char *name);

/* Notes that the content's bytes from `start` on are at `at` of its tape. */
bool tape_note(struct store_content *content, struct source_piece piece, const uint8_t *bytes,
               struct error *err);
/* Says that the content's next bytes are elsewhere on the tape than those before `start`. */
void tape_note_break(struct store_content *content, uint64_t start);

/* A source's `fetch`, for a content. */
bool tape_fetch(void *content, void *buffer, size_t size, uint64_t at, struct error *err);
