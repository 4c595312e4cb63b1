#include "check/duplicates.h"

#include "check/stored.h"
#include "innodb/page/codec.h"
#include "support/path.h"

struct side {
    struct duplicate *duplicate;
    struct stored stored;
    uint64_t lsn; /* of the page at hand; 0 if it is not sound */
    bool damaged;
    uint8_t page[PAGE_SIZE_MAX];
};

struct contest {
    const struct view_backup *member;
    struct space_format format;
    struct page_codec *codec;
    struct side sides[2];
};

static bool read_page(struct contest *contest, struct side *side, uint32_t number,
                      struct error *err)
{
    struct page_result result;
    if (!stored_read(&side->stored, number, side->page, err) ||
        !page_decode(contest->codec, &contest->format, number, side->page, &result, err))
        return false;
    bool sound = page_is_intact(result.state);
    side->lsn = sound ? page_lsn(side->page) : 0;
    side->damaged = !sound && result.state != PAGE_EMPTY;
    if (side->lsn > contest->member->end_lsn) {
        side->duplicate->wrong++;
        side->lsn = 0;
    }
    return true;
}

static void score(const struct contest *contest, const struct side *side, const struct side *other)
{
    const struct backup *backup = contest->member->backup;
    struct duplicate *duplicate = side->duplicate;
    uint64_t logged =
        backup_is_unprepared(backup) ? backup->log.checkpoint_lsn : contest->member->end_lsn;
    bool left_out =
        duplicate->copy->kind == COPY_DELTA && other->lsn <= backup->checkpoints.from_lsn;
    if (side->lsn < other->lsn && !left_out) {
        duplicate->behind++;
        duplicate->wrong += side->damaged || other->lsn <= logged;
    } else if (side->lsn && side->lsn == other->lsn) {
        size_t size = page_stored_size(&contest->format, side->page);
        duplicate->wrong += memcmp(side->page, other->page, size) != 0;
    }
}

static bool compare_pages(struct contest *contest, struct error *err)
{
    struct side *a = &contest->sides[0];
    struct side *b = &contest->sides[1];
    uint32_t size = contest->format.physical_size;
    bool ok = true;
    for (struct side *side = a; ok && side <= b; side++) {
        ok = !size ||
             stored_open(&side->stored, contest->member->backup, side->duplicate->copy, size, err);
        side->duplicate->wrong += !side->stored.copy;
    }
    for (uint32_t at = 0; ok && a->stored.copy && b->stored.copy; at++) {
        at = (uint32_t)min_u64(stored_next(&a->stored, at), stored_next(&b->stored, at));
        if (at == PAGE_NONE)
            break;
        ok = read_page(contest, a, at, err) && read_page(contest, b, at, err);
        score(contest, a, b);
        score(contest, b, a);
    }
    stored_close(&a->stored);
    stored_close(&b->stored);
    return ok;
}

bool duplicate_compare(const struct view *view, size_t backup, struct duplicate duplicates[2],
                       struct error *err)
{
    uint32_t id = duplicates->copy->space;
    const struct space *space = view_find_space(view, id);
    struct contest *contest = calloc(1, sizeof *contest);
    if (!contest)
        return error_no_memory(err);
    contest->member = &view->backups[backup];
    contest->codec = page_codec_new(&view->keys);
    if (space && space->size)
        contest->format = space->format;

    bool ok = contest->codec || error_no_memory(err);
    for (size_t i = 0; i < 2; i++) {
        contest->sides[i].duplicate = &duplicates[i];
        ok = ok && (contest->format.physical_size ||
                    stored_read_format(contest->member->backup, duplicates[i].copy, id, true,
                                       &contest->format, err));
    }
    ok = ok && compare_pages(contest, err);
    page_codec_free(contest->codec);
    free(contest);
    return ok;
}

bool duplicate_is_harmless(const struct view *view, const struct fault *fault, bool *harmless,
                           struct error *err)
{
    const struct space *space = view_find_space(view, fault->place.space);
    *harmless = false;
    if (!space || space->state != SPACE_READABLE)
        return true;
    for (size_t backup = 0; backup < view->backup_count; backup++) {
        size_t count;
        const struct space_copy *copies =
            catalog_find(&view->backups[backup].catalog, space->id, &count);
        if (count != 2 || !fault_is_in(fault, view->backups[backup].backup))
            continue;
        struct duplicate duplicates[2] = {{.copy = &copies[0]}, {.copy = &copies[1]}};
        if (!duplicate_compare(view, backup, duplicates, err))
            return false;
        *harmless = !duplicates[0].wrong;
    }
    return true;
}
