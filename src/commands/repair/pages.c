/* Pages in use that are damaged, empty or out of place. */
#include <inttypes.h>
#include <stdio.h>

#include "commands/repair/edit.h"
#include "commands/repair/page_recovery.h"

struct mending {
    struct repair_pass *pass;
    const struct space_file *file;
    const struct space_layer *layer;
    struct page_recovery recovery;
    struct stored stored;
    struct place place;
    uint64_t mended;
    char evidence[sizeof(struct page_recovery){0}.text]; /* for the first */
    uint8_t damaged[PAGE_SIZE_MAX];
};

static bool mend_page(struct mending *mending, uint32_t number, struct error *err)
{
    struct page_recovery *recovery = &mending->recovery;
    uint32_t size = recovery->format.physical_size;
    uint32_t relative = number - mending->file->first_page;
    if ((size && !stored_read(&mending->stored, relative, mending->damaged, err)) ||
        !recovery_page(recovery, number, mending->damaged, err))
        return false;
    if (recovery->found && (!stored_has(&mending->stored, relative) ||
                            memcmp(recovery->page, mending->damaged, size) == 0)) {
        recovery->found = false;
        snprintf(recovery->text, sizeof recovery->text, "the donor's page is no better");
    }
    if (!recovery->found)
        return pass_refuse(mending->pass, &mending->place, "page %" PRIu32 ": %s", number,
                           recovery->text);

    if (!mending->mended++)
        snprintf(mending->evidence, sizeof mending->evidence, "%s", recovery->text);
    uint64_t offset = mending->layer->copy->kind == COPY_WHOLE
                          ? (uint64_t)relative * size
                          : delta_offset(size, delta_seek(&mending->stored.index, relative));
    return edit_patch(mending->pass, mending->stored.backup, mending->layer->copy->entry->path,
                      offset, recovery->page, size, err);
}

/* Stops at the first page that cannot be had, as the table is lost anyway. */
static bool mend_ranges(struct mending *mending, const struct fault *fault, struct error *err)
{
    mending->recovery.found = true;
    vec_each (range, &fault->pages)
        for (uint32_t i = 0; i < range->count && mending->recovery.found; i++)
            if (!mend_page(mending, range->first + i, err))
                return false;
    if (!mending->mended)
        return true;

    char others[48] = "";
    if (mending->mended > 1)
        snprintf(others, sizeof others, " and %" PRIu64 " more, each on its own proof",
                 mending->mended - 1);
    pass_fixed(mending->pass, &mending->place, "replaced page %" PRIu32 "%s: %s",
               fault->pages.items->first, others, mending->evidence);
    return repair_claim(mending->pass->repair, &mending->place, err);
}

static const struct space_layer *find_layer(const struct space_file *file, size_t backup)
{
    for (uint32_t i = 0; i < file->delta_count; i++)
        if (file->deltas[i].backup == backup)
            return &file->deltas[i];
    return file->whole.copy && file->whole.backup == backup ? &file->whole : NULL;
}

static bool mend_file(struct repair_pass *pass, const struct fault *fault, struct error *err)
{
    const struct space *space = view_find_space(&pass->view, fault->place.space);
    const struct space_file *file = space ? view_file_of_page(space, fault->place.page) : NULL;
    const struct space_layer *layer = file ? find_layer(file, pass_backup_of(pass, fault)) : NULL;
    if (!layer)
        return true;
    struct mending *mending = calloc(1, sizeof *mending);
    if (!mending)
        return error_no_memory(err);
    mending->pass = pass;
    mending->file = file;
    mending->layer = layer;
    mending->place = fault->place;
    mending->place.has_page = false;

    struct page_recovery *recovery = &mending->recovery;
    bool ok = recovery_open(recovery, pass, space->id, file, layer->backup, err) &&
              (layer->backup || recovery_use_remains(recovery, layer->copy, err)) &&
              (!recovery->format.physical_size ||
               stored_open(&mending->stored, pass->view.backups[layer->backup].backup, layer->copy,
                           recovery->format.physical_size, err)) &&
              mend_ranges(mending, fault, err);
    stored_close(&mending->stored);
    recovery_close(recovery);
    free(mending);
    return ok;
}

bool repair_pages(struct repair_pass *pass, struct error *err)
{
    fault_each (fault, &pass->found) {
        struct place place = fault->place;
        place.has_page = false;
        if (!fault->is_error || !place.has_space || repair_is_barred(pass->repair, &place))
            continue;
        /* To replace these would wipe out the only sign that other pages are stale too. */
        if (fault->code == CODE_PAGE_FUTURE || fault->code == CODE_REDO_MISMATCH ||
            fault->code == CODE_BTREE_DAMAGED || fault->code == CODE_ROWS_DAMAGED ||
            fault->code == CODE_INDEX_MISMATCH)
            pass_refuse(pass, &place,
                        "it has sound pages from another time, and nothing tells which they all "
                        "are; move the file away, and a donor can supply the whole of it");
        else if (fault->place.has_page &&
                 (fault->code == CODE_PAGE_DAMAGED || fault->code == CODE_PAGE_MISFILED ||
                  fault->code == CODE_PAGE_LOST) &&
                 !mend_file(pass, fault, err))
            return false;
    }
    return true;
}
