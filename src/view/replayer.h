/* Selects the records that a page lacks, and applies them: for the view and for a repair alike. */
#pragma once

#include "redo/index/index.h"

/* One thread's. A zeroed one needs only `records`. */
struct replayer {
    const struct record_format *records;
    /* In a chain across a server's upgrade, the records before this LSN are of another format. */
    uint64_t upgrade_lsn;
    const struct record_format *old_records;
    struct redo_cursor cursor; /* redo_index_read() puts a page's records here */
    struct replay_scratch scratch;
};

static inline bool selection_initialises(struct redo_selection selection)
{
    return selection.count && selection.pieces[0].kind == PIECE_INIT;
}

/* Takes the pieces from before the upgrade off the front of `all`. */
static inline struct redo_selection replayer_take_old(const struct replayer *replayer,
                                                      struct redo_selection *all)
{
    struct redo_selection old = {all->pieces, 0};
    for (; all->count && all->pieces->start_lsn < replayer->upgrade_lsn; all->count--, old.count++)
        all->pieces++;
    return old;
}

/* `image` is the page so far. If there is none, records are of use only if they begin it afresh. */
static inline struct redo_selection replayer_select(const struct replayer *replayer,
                                                    const uint8_t *image)
{
    struct redo_selection rest = {replayer->cursor.pieces.items, replayer->cursor.pieces.count};
    struct redo_selection old = replayer_take_old(replayer, &rest);
    uint64_t lsn = image ? page_lsn(image) : 0;
    struct redo_selection selection = {0};
    if (rest.count)
        selection = replayer->records->select(rest.pieces, rest.count, lsn);
    /* A selection runs to the end of its pieces, so the two join up. */
    if (old.count && selection.count == rest.count && !selection_initialises(selection)) {
        old = replayer->old_records->select(old.pieces, old.count, lsn);
        if (old.count)
            selection = (struct redo_selection){old.pieces, old.count + rest.count};
    }
    return image || selection_initialises(selection) ? selection : (struct redo_selection){0};
}

static inline bool replayer_apply(struct replayer *replayer, const struct space_format *format,
                                  uint32_t number, struct redo_selection selection, uint8_t *page,
                                  struct error *err)
{
    struct redo_selection old = replayer_take_old(replayer, &selection);
    struct replay_scratch *scratch = &replayer->scratch; /* only the older format needs one */
    return (!old.count || replayer->old_records->apply(scratch, format, number, old, page, err)) &&
           (!selection.count ||
            replayer->records->apply(scratch, format, number, selection, page, err));
}

static inline void replayer_free(struct replayer *replayer)
{
    redo_cursor_free(&replayer->cursor);
    replay_scratch_free(&replayer->scratch);
}
