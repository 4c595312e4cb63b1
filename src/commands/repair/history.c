/* How far a backup outside the chain shares its history. No backup names its server or its parent,
 * so this goes by pages: two servers that have parted do not write the same page at the same LSN,
 * and one server does not write two. */
#include <inttypes.h>
#include <stdio.h>

#include "check/stored.h"
#include "commands/repair/page_source.h"

struct comparison {
    const struct view *view;
    struct page_source *page_source;
    struct view_reader reader;
    struct page_codec *codec;
    uint8_t page[PAGE_SIZE_MAX];
};

static bool compare_page(struct comparison *comparison, const struct space *space, uint32_t number,
                         struct error *err)
{
    const struct view *view = comparison->view;
    struct page_source *page_source = comparison->page_source;
    uint64_t lsn = page_lsn(comparison->page);
    PINNED_PAGE(ours);
    struct page_result theirs;
    if (lsn == 0 || lsn > view->end_lsn || view_is_doublewrite(view, space, number))
        return true;
    if (!page_get(&comparison->reader, space, number, &ours, err))
        return false;
    if (ours->state != PAGE_SOUND || ours->unverified || page_lsn(ours->plain) != lsn)
        return true;
    if (!page_decode(comparison->codec, &space->format, number, comparison->page, &theirs, err))
        return false;
    if (theirs.state != PAGE_SOUND)
        return true;

    size_t size = space->format.physical_size - PAGE_AT_BODY - PAGE_TRAILER_SIZE;
    if (memcmp(ours->plain + PAGE_AT_BODY, theirs.plain + PAGE_AT_BODY, size) == 0) {
        if (lsn > page_source->shared_lsn)
            snprintf(page_source->kinship, sizeof page_source->kinship,
                     "the newest page that it shares with the chain has LSN %" PRIu64, lsn);
        page_source->shared_lsn = max_u64(page_source->shared_lsn, lsn);
    } else if (!ours->replayed &&
               backup_is_unprepared(view->backups[ours->image.layer->backup].backup) &&
               backup_is_unprepared(page_source->backup)) {
        /* Replay need not leave the same unused bytes as the server did, so only copies count. */
        page_source->foreign = true;
        page_source->shared_lsn = 0;
        snprintf(page_source->kinship, sizeof page_source->kinship,
                 "page %" PRIu32 " of space %" PRIu32 " has the same LSN there, and other content",
                 number, space->id);
    }
    return true;
}

static bool compare_file(struct comparison *comparison, const struct space *space,
                         const struct space_file *file, struct error *err)
{
    struct page_source *page_source = comparison->page_source;
    struct stored stored;
    bool ok = stored_open(&stored, page_source->backup,
                          page_source_copy(page_source, space->id, file->name),
                          space->format.physical_size, err);
    for (uint32_t at = 0;
         ok && !page_source->foreign && (at = stored_next(&stored, at)) < file->page_count; at++)
        ok = stored_read(&stored, at, comparison->page, err) &&
             compare_page(comparison, space, file->first_page + at, err);
    stored_close(&stored);
    return ok;
}

static bool compare_pages(const struct view *view, struct page_source *page_source,
                          struct error *err)
{
    struct comparison comparison = {view, page_source, .codec = page_codec_new(&view->keys)};
    bool ok = view_reader_init(&comparison.reader, view, err) &&
              (comparison.codec || error_no_memory(err));
    vec_each (space, &view->spaces)
        for (uint32_t i = 0; ok && space->state == SPACE_READABLE && i < space->file_count; i++)
            ok = compare_file(&comparison, space, &space->files[i], err);
    view_reader_free(&comparison.reader);
    page_codec_free(comparison.codec);
    return ok;
}

/* The link that holds any chain together: an incremental begins exactly at its parent's to_lsn. */
static bool follow_link(struct page_source *parent, const struct page_source *child)
{
    uint64_t lsn = child->backup->checkpoints.from_lsn;
    if (parent->foreign || !parent->current_lsn || lsn <= parent->shared_lsn ||
        lsn > child->shared_lsn || backup_link(parent->backup, child->backup) != LINK_EXACT)
        return false;
    parent->shared_lsn = lsn;
    snprintf(parent->kinship, sizeof parent->kinship, "%s begins at its to_lsn %" PRIu64,
             child->backup->name, lsn);
    return true;
}

bool page_sources_trace_history(struct repair_pass *pass, struct error *err)
{
    if (pass->history_known || !pass->checked)
        return true;
    pass->history_known = true;
    vec_each (page_source, &pass->page_sources)
        if (!page_source->shared_lsn && !page_source->foreign &&
            !compare_pages(&pass->view, page_source, err))
            return error_wrap(err, "%s", page_source->backup->name);

    for (bool more = true; more;) {
        more = false;
        for (size_t i = pass->page_sources.count; i--;)
            vec_each (parent, &pass->page_sources)
                more |= follow_link(parent, &pass->page_sources.items[i]);
    }
    return true;
}
