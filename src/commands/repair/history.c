/* How far a backup outside the chain shares its history. No backup names its server or its parent,
 * so this goes by pages: two servers that have parted do not write the same page at the same LSN,
 * and one server does not write two. */
#include <inttypes.h>
#include <stdio.h>

#include "check/stored.h"
#include "commands/repair/page_source.h"

struct comparison {
    const struct view *view;
    struct witness *witness;
    struct view_reader reader;
    struct page_codec *codec;
    uint8_t page[PAGE_SIZE_MAX];
};

static bool compare_page(struct comparison *comparison, const struct space *space, uint32_t number,
                         struct error *err)
{
    const struct view *view = comparison->view;
    struct witness *witness = comparison->witness;
    uint64_t lsn = page_lsn(comparison->page);
    struct page ours;
    struct page_result theirs;
    if (lsn == 0 || lsn > view->end_lsn || view_is_doublewrite(view, space, number))
        return true;
    if (!view_read_page(&comparison->reader, space, number, &ours, err))
        return false;
    if (ours.fate != FATE_SOUND || ours.unverified || page_lsn(ours.plain) != lsn)
        return true;
    if (!page_decode(comparison->codec, &space->format, number, comparison->page, &theirs, err))
        return false;
    if (theirs.state != PAGE_SOUND)
        return true;

    size_t size = space->format.physical_size - PAGE_AT_BODY - PAGE_TRAILER_SIZE;
    if (memcmp(ours.plain + PAGE_AT_BODY, theirs.plain + PAGE_AT_BODY, size) == 0) {
        if (lsn > witness->shared_lsn)
            snprintf(witness->kinship, sizeof witness->kinship,
                     "the newest page that it shares with the chain has LSN %" PRIu64, lsn);
        witness->shared_lsn = max_u64(witness->shared_lsn, lsn);
    } else if (!ours.replayed && set_is_raw(view->sets[ours.image.layer->set].set) &&
               set_is_raw(witness->set)) {
        /* Replay need not leave the same unused bytes as the server did, so only copies count. */
        witness->foreign = true;
        witness->shared_lsn = 0;
        snprintf(witness->kinship, sizeof witness->kinship,
                 "page %" PRIu32 " of space %" PRIu32 " has the same LSN there, and other content",
                 number, space->id);
    }
    return true;
}

static bool compare_file(struct comparison *comparison, const struct space *space,
                         const struct space_file *file, struct error *err)
{
    struct witness *witness = comparison->witness;
    struct stored stored;
    bool ok = stored_open(&stored, witness->set, witness_copy(witness, space->id, file->name),
                          space->format.physical_size, err);
    for (uint32_t at = 0;
         ok && !witness->foreign && (at = stored_next(&stored, at)) < file->page_count; at++)
        ok = stored_read(&stored, at, comparison->page, err) &&
             compare_page(comparison, space, file->first_page + at, err);
    stored_close(&stored);
    return ok;
}

static bool compare_pages(const struct view *view, struct witness *witness, struct error *err)
{
    struct comparison comparison = {view, witness, .codec = page_codec_new(view->chain->keys)};
    bool ok = view_reader_init(&comparison.reader, view, err) &&
              (comparison.codec || error_no_memory(err));
    vec_each (space, &view->spaces)
        for (uint32_t i = 0; ok && space->state == SPACE_READABLE && i < space->file_count; i++)
            ok = compare_file(&comparison, space, &space->files[i], err);
    view_reader_free(&comparison.reader);
    if (comparison.codec)
        page_codec_free(comparison.codec);
    return ok;
}

/* The link that holds any chain together: an incremental begins exactly at its parent's to_lsn. */
static bool follow_link(struct witness *parent, const struct witness *child)
{
    uint64_t lsn = child->set->checkpoints.from_lsn;
    if (parent->foreign || !parent->current_lsn || lsn <= parent->shared_lsn ||
        lsn > child->shared_lsn || set_link(parent->set, child->set) != LINK_EXACT)
        return false;
    parent->shared_lsn = lsn;
    snprintf(parent->kinship, sizeof parent->kinship, "%s begins at its to_lsn %" PRIu64,
             child->set->name, lsn);
    return true;
}

bool witnesses_trace_history(struct round *round, struct error *err)
{
    if (round->history_known || !round->checked)
        return true;
    round->history_known = true;
    vec_each (witness, &round->witnesses)
        if (!witness->shared_lsn && !witness->foreign && !compare_pages(&round->view, witness, err))
            return error_wrap(err, "%s", witness->set->name);

    for (bool more = true; more;) {
        more = false;
        for (size_t i = round->witnesses.count; i--;)
            vec_each (parent, &round->witnesses)
                more |= follow_link(parent, &round->witnesses.items[i]);
    }
    return true;
}
