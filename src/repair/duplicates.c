/* One space id under two names, as when tables swap names while a backup copies them. Two copies
 * made during one backup differ only in changes that its log has, so either will do. Any other
 * difference shows which of them is not the backup's. */
#include <inttypes.h>

#include "repair/edit.h"
#include "repair/stored.h"
#include "repair/witness.h"

struct rival {
    struct stored stored;
    const struct copy *copy;
    uint64_t wrong;  /* pages that no copy made by this backup would have so */
    uint64_t behind; /* pages that the other has in a later version */
    uint64_t lsn;    /* of the page at hand; 0 if it is not sound */
    bool damaged;
    uint8_t page[PAGE_SIZE_MAX];
};

struct contest {
    struct round *round;
    const struct view_set *member;
    struct space_format format;
    struct page_codec *codec;
    struct rival rivals[2];
};

static bool read_page(struct contest *contest, struct rival *rival, uint32_t number,
                      struct error *err)
{
    struct page_result result;
    if (!stored_read(&rival->stored, number, rival->page, err) ||
        !page_decode(contest->codec, &contest->format, number, rival->page, &result, err))
        return false;
    bool sound = result.state == PAGE_SOUND || result.state == PAGE_LOCKED;
    rival->lsn = sound ? page_lsn(rival->page) : 0;
    rival->damaged = !sound && result.state != PAGE_EMPTY;
    if (rival->lsn > contest->member->end_lsn) {
        rival->wrong++;
        rival->lsn = 0;
    }
    return true;
}

static void score(const struct contest *contest, struct rival *rival, const struct rival *other)
{
    const struct set *set = contest->member->set;
    uint64_t logged = set_is_raw(set) ? set->log.checkpoint_lsn : contest->member->end_lsn;
    bool left_out = rival->copy->kind == COPY_DELTA && other->lsn <= set->checkpoints.from_lsn;
    if (rival->lsn < other->lsn && !left_out) {
        rival->behind++;
        rival->wrong += rival->damaged || other->lsn <= logged;
    } else if (rival->lsn && rival->lsn == other->lsn) {
        rival->wrong +=
            memcmp(rival->page, other->page, page_stored_size(&contest->format, rival->page)) != 0;
    }
}

static bool compare_pages(struct contest *contest, struct error *err)
{
    struct rival *a = &contest->rivals[0];
    struct rival *b = &contest->rivals[1];
    bool ok = true;
    for (struct rival *rival = a; ok && rival <= b; rival++) {
        ok = stored_open(&rival->stored, contest->member->set, rival->copy,
                         contest->format.physical_size, err);
        rival->wrong += !rival->stored.copy;
    }
    for (uint32_t at = 0; ok; at++) {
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

/* Between equals, the one that will not have to be renamed. */
static bool has_right_name(const struct round *round, const struct copy *copy)
{
    const struct dictionary_table *table = round_table_in(round, copy->space);
    const char *path = copy->entry->path;
    if (table)
        return starts_with(path, table->name) && path[strlen(table->name)] == '.';
    return starts_with(path, copy->name) && parked_space(path) == SPACE_NONE;
}

static struct place place_of(const struct view_set *member, const struct copy *copy,
                             const char *file)
{
    return (struct place){member->set->name, file,
                          ends_with(copy->name, ".ibd") ? copy->name : NULL, true,
                          .space = copy->space};
}

static bool decide(struct contest *contest, struct error *err)
{
    struct round *round = contest->round;
    const struct rival *a = &contest->rivals[0];
    const struct rival *b = &contest->rivals[1];
    int order = compare_u64(a->wrong != 0, b->wrong != 0);
    order = order ? order : compare_u64(a->behind, b->behind);
    order =
        order ? order : compare_u64(has_right_name(round, b->copy), has_right_name(round, a->copy));
    const struct rival *kept = order <= 0 ? a : b;
    const struct rival *lost = order <= 0 ? b : a;

    struct place place = place_of(contest->member, lost->copy, lost->copy->entry->path);
    if (kept->wrong)
        return round_refuse(round, &place,
                            "%s has the same space id, and each has pages that are damaged, stale "
                            "or at odds with the other's",
                            kept->copy->entry->path);
    round_fixed(round, &place,
                "set it aside for %s, which has the same space id and lacks no change that is not "
                "in the log; this copy has %" PRIu64 " older pages, and %" PRIu64 " wrong ones",
                kept->copy->entry->path, lost->behind, lost->wrong);
    return edit_drop_copy(round, contest->member->set, lost->copy, err);
}

static bool settle(struct round *round, const struct view_set *member, const struct copy *copies,
                   struct error *err)
{
    if (!copies[0].entry || !copies[1].entry) {
        const struct copy *lone = copies[0].entry ? &copies[1] : &copies[0];
        const struct copy *other = copies[0].entry ? &copies[0] : &copies[1];
        struct stem file = copy_stem(lone, ".meta");
        struct place place = place_of(member, lone, file.text);
        if (!other->entry)
            return true;
        round_fixed(round, &place, "set it aside: it has no delta, and %s is of its tablespace",
                    other->entry->path);
        return edit_drop_copy(round, member->set, lone, err);
    }

    struct contest *contest = calloc(1, sizeof *contest);
    if (!contest)
        return error_no_memory(err);
    contest->round = round;
    contest->member = member;
    contest->rivals[0].copy = &copies[0];
    contest->rivals[1].copy = &copies[1];
    contest->codec = page_codec_new(round->chain.keys);
    bool ok = (contest->codec || error_no_memory(err)) && round_read_dictionary(round, err) &&
              witnesses_find_format(round, copies->space, "", &contest->format, err);
    for (size_t i = 0; ok && i < 2 && !contest->format.physical_size; i++)
        ok = stored_read_format(member->set, &copies[i], copies->space, &contest->format, err);
    ok = ok &&
         (!contest->format.physical_size || (compare_pages(contest, err) && decide(contest, err)));
    if (contest->codec)
        page_codec_free(contest->codec);
    free(contest);
    return ok;
}

bool repair_duplicates(struct round *round, struct error *err)
{
    const struct view *view = &round->view;
    for (size_t index = 0; round_is_traced(round) && index < view->set_count; index++) {
        vec_each (copy, &view->sets[index].catalog.copies) {
            size_t count;
            bool first = catalog_find(&view->sets[index].catalog, copy->space, &count) == copy;
            /* A .new may repeat an id on purpose. */
            if (first && count > 1 && copy->space != SPACE_SYSTEM && copy->space != SPACE_NONE &&
                (!copy[0].late || copy[1].late) && !settle(round, &view->sets[index], copy, err))
                return false;
        }
    }
    return true;
}
