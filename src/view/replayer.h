/* Selects the records that a page lacks, and applies them: for the view and for a repair alike. */
#pragma once

#include "redo/index/index.h"

/* One thread's. A zeroed one needs only `records`. */
struct replayer {
    const struct record_format *records;
    struct redo_cursor cursor; /* redo_index_read() puts a page's records here */
    struct replay_scratch scratch;
};

static inline bool selection_initialises(struct redo_selection selection)
{
    return selection.count && selection.pieces[0].kind == PIECE_INIT;
}

/* `image` is the page so far. If there is none, records are of use only if they begin it afresh. */
static inline struct redo_selection replayer_select(const struct replayer *replayer,
                                                    const uint8_t *image)
{
    const struct redo_cursor *cursor = &replayer->cursor;
    struct redo_selection selection = {0};
    if (cursor->pieces.count)
        selection = replayer->records->select(cursor->pieces.items, cursor->pieces.count,
                                              image ? page_lsn(image) : 0);
    return image || selection_initialises(selection) ? selection : (struct redo_selection){0};
}

static inline bool replayer_apply(struct replayer *replayer, const struct space_format *format,
                                  uint32_t number, struct redo_selection selection, uint8_t *page,
                                  struct error *err)
{
    return replayer->records->apply(&replayer->scratch, format, number, selection, page, err);
}

static inline void replayer_free(struct replayer *replayer)
{
    redo_cursor_free(&replayer->cursor);
    replay_scratch_free(&replayer->scratch);
}
