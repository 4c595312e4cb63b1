/* Pages in use that are damaged, empty or out of place. */
#include <inttypes.h>
#include <stdio.h>

#include "commands/repair/edit.h"
#include "commands/repair/page_recovery.h"

struct mending {
    struct round *round;
    const struct space_file *file;
    const struct layer *layer;
    struct supply supply;
    struct stored stored;
    struct place place;
    uint64_t mended;
    char evidence[sizeof(struct supply){0}.text]; /* for the first */
    uint8_t damaged[PAGE_SIZE_MAX];
};

static bool mend_page(struct mending *mending, uint32_t number, struct error *err)
{
    struct supply *supply = &mending->supply;
    uint32_t size = supply->format.physical_size;
    uint32_t relative = number - mending->file->first_page;
    if ((size && !stored_read(&mending->stored, relative, mending->damaged, err)) ||
        !supply_page(supply, number, mending->damaged, err))
        return false;
    if (supply->found && (!stored_has(&mending->stored, relative) ||
                          memcmp(supply->page, mending->damaged, size) == 0)) {
        supply->found = false;
        snprintf(supply->text, sizeof supply->text, "the donor's page is no better");
    }
    if (!supply->found)
        return round_refuse(mending->round, &mending->place, "page %" PRIu32 ": %s", number,
                            supply->text);

    if (!mending->mended++)
        snprintf(mending->evidence, sizeof mending->evidence, "%s", supply->text);
    uint64_t offset = mending->layer->copy->kind == COPY_WHOLE
                          ? (uint64_t)relative * size
                          : delta_offset(size, delta_seek(&mending->stored.index, relative));
    return edit_patch(mending->round, mending->stored.set, mending->layer->copy->entry->path,
                      offset, supply->page, size, err);
}

/* Stops at the first page that cannot be had, as the table is lost anyway. */
static bool mend_ranges(struct mending *mending, const struct finding *finding, struct error *err)
{
    mending->supply.found = true;
    vec_each (range, &finding->pages)
        for (uint32_t i = 0; i < range->count && mending->supply.found; i++)
            if (!mend_page(mending, range->first + i, err))
                return false;
    if (!mending->mended)
        return true;

    char others[48] = "";
    if (mending->mended > 1)
        snprintf(others, sizeof others, " and %" PRIu64 " more, each on its own proof",
                 mending->mended - 1);
    round_fixed(mending->round, &mending->place, "replaced page %" PRIu32 "%s: %s",
                finding->pages.items->first, others, mending->evidence);
    return repair_claim(mending->round->repair, &mending->place, err);
}

static const struct layer *find_layer(const struct space_file *file, size_t set)
{
    for (uint32_t i = 0; i < file->delta_count; i++)
        if (file->deltas[i].set == set)
            return &file->deltas[i];
    return file->whole.copy && file->whole.set == set ? &file->whole : NULL;
}

static bool mend_file(struct round *round, const struct finding *finding, struct error *err)
{
    const struct space *space = view_find_space(&round->view, finding->place.space);
    const struct space_file *file = space ? view_file_of_page(space, finding->place.page) : NULL;
    const struct layer *layer = file ? find_layer(file, round_set_of(round, finding)) : NULL;
    if (!layer)
        return true;
    struct mending *mending = calloc(1, sizeof *mending);
    if (!mending)
        return error_no_memory(err);
    mending->round = round;
    mending->file = file;
    mending->layer = layer;
    mending->place = finding->place;
    mending->place.has_page = false;

    struct supply *supply = &mending->supply;
    bool ok = supply_open(supply, round, space->id, file, layer->set, err) &&
              (layer->set || supply_use_remains(supply, layer->copy, err)) &&
              (!supply->format.physical_size ||
               stored_open(&mending->stored, round->view.sets[layer->set].set, layer->copy,
                           supply->format.physical_size, err)) &&
              mend_ranges(mending, finding, err);
    stored_close(&mending->stored);
    supply_close(supply);
    free(mending);
    return ok;
}

bool repair_pages(struct round *round, struct error *err)
{
    vec_each (finding, &round->found.findings) {
        struct place place = finding->place;
        place.has_page = false;
        if (finding->severity != SEVERITY_ERROR || !place.has_space ||
            repair_is_barred(round->repair, &place))
            continue;
        /* To replace these would wipe out the only sign that other pages are stale too. */
        if (finding->code == CODE_PAGE_FUTURE || finding->code == CODE_REDO_MISMATCH ||
            finding->code == CODE_BTREE_DAMAGED)
            round_refuse(round, &place,
                         "it has sound pages from another time, and nothing tells which they all "
                         "are; move the file away, and a donor can supply the whole of it");
        else if (finding->place.has_page &&
                 (finding->code == CODE_PAGE_DAMAGED || finding->code == CODE_PAGE_MISFILED ||
                  finding->code == CODE_PAGE_LOST) &&
                 !mend_file(round, finding, err))
            return false;
    }
    return true;
}
