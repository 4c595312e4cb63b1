/* A delta's page lists, from the numbers that its pages carry under their own checksums. */
#include <inttypes.h>

#include "commands/repair/edit.h"
#include "commands/repair/page_source.h"

struct listing {
    struct repair_pass *pass;
    const struct view_backup *member;
    const struct space_copy *copy;
    struct space_format format;
    struct source source;
    uint32_t first_page; /* of the file */
    uint32_t count;
    uint32_t *numbers; /* PAGE_NONE for a page that does not vouch for one */
    const struct place *place;
    bool obstructed;
    uint8_t page[PAGE_SIZE_MAX];
};

static bool obstruct(struct listing *listing, const char *why)
{
    listing->obstructed = true;
    return pass_refuse(listing->pass, listing->place, "%s", why);
}

static bool read_numbers(struct listing *listing, struct error *err)
{
    const struct checkpoints *lsns = &listing->member->backup->checkpoints;
    uint32_t size = listing->copy->page_size;
    struct page_codec *codec = page_codec_new(&listing->pass->view.keys);
    bool ok = codec || error_no_memory(err);
    for (uint32_t at = 0; ok && at < listing->count; at++) {
        struct page_result result;
        const uint8_t *page = listing->page;
        ok = source_read(&listing->source, listing->page, size, delta_offset(size, at), err) &&
             page_decode(codec, &listing->format, page_number(page), page, &result, err);
        /* An older page has no business here: it was written over the one that has. */
        bool belongs = ok && page_is_intact(result.state) && page_lsn(page) >= lsns->from_lsn &&
                       page_number(page) >= listing->first_page &&
                       (listing->format.id != SPACE_SYSTEM ||
                        get_be32(page + PAGE_AT_SPACE) == SPACE_SYSTEM || result.encrypted);
        listing->numbers[at] = belongs ? page_number(page) - listing->first_page : PAGE_NONE;
    }
    page_codec_free(codec);
    return ok;
}

/* Doublewrite pages carry the numbers of the pages that they copy. They lie between a rising start
 * and a rising end, and nothing reads them, so any of their places will do. One that passes for the
 * page itself is a true version of it. */
static void place_doublewrite(struct listing *listing)
{
    const struct doublewrite *area = &listing->pass->view.doublewrite;
    uint32_t extent = space_extent_pages(&listing->format);
    uint32_t start = area->block_pages ? area->blocks[0] : extent;
    uint32_t *numbers = listing->numbers;
    uint32_t low = 0;
    uint32_t high = listing->count;
    while (low < high && numbers[low] < start && (!low || numbers[low] > numbers[low - 1]))
        low++;
    while (high > low && numbers[high - 1] >= start + 2 * extent &&
           numbers[high - 1] < (high < listing->count ? numbers[high] : PAGE_NONE))
        high--;
    for (uint32_t at = low; at < high && high - low <= 2 * extent; at++)
        numbers[at] = start + (at - low);
}

/* A damaged real page must not pass for a doublewrite page, and so be lost without a word. */
static bool has_damaged_page(struct listing *listing, bool *damaged, struct error *err)
{
    uint32_t size = listing->copy->page_size;
    for (uint32_t at = 0; at < listing->count && !*damaged; at++) {
        if (listing->numbers[at] != PAGE_NONE)
            continue;
        if (!source_read(&listing->source, listing->page, size, delta_offset(size, at), err))
            return false;
        *damaged = get_be32(listing->page + PAGE_AT_SPACE) == SPACE_SYSTEM;
    }
    return true;
}

/* Whether the last list, as far as it can be read, goes on after the `stored` pages. */
static bool shows_cut(const struct listing *listing, uint32_t stored)
{
    const uint8_t *list = listing->page;
    uint32_t full = delta_cluster_pages(listing->copy->page_size);
    uint32_t previous = listing->count ? listing->numbers[listing->count - 1] : 0;
    if (get_be32(list) == DELTA_MORE)
        return true;
    for (uint32_t i = stored + 1; i <= full; i++) {
        uint32_t entry = get_be32(list + (size_t)4 * i);
        if (entry == PAGE_NONE)
            return i > stored + 1;
        if (entry <= previous && (listing->count || i > 1))
            return false;
        previous = entry;
    }
    return stored < full;
}

static uint64_t list_offset(uint32_t page_size, uint32_t cluster)
{
    return (uint64_t)cluster * (page_size / 4) * page_size;
}

static bool check_numbers(struct listing *listing, uint32_t lists, struct error *err)
{
    uint32_t size = listing->copy->page_size;
    uint32_t last = (lists - 1) * delta_cluster_pages(size);
    bool damaged = listing->format.id != SPACE_SYSTEM || listing->first_page;
    if (!has_damaged_page(listing, &damaged, err))
        return false;
    if (!damaged)
        place_doublewrite(listing);
    for (uint32_t at = 0; at < listing->count; at++)
        if (listing->numbers[at] == PAGE_NONE ||
            (at && listing->numbers[at] <= listing->numbers[at - 1])) {
            listing->obstructed = true;
            return pass_refuse(listing->pass, listing->place,
                               "the page at byte %" PRIu64
                               " is damaged or out of place, so the pages do not give the list",
                               delta_offset(size, at));
        }
    if (!source_read(&listing->source, listing->page, size, list_offset(size, lists - 1), err))
        return false;
    return !shows_cut(listing, listing->count - last) ||
           obstruct(listing, "its list names more pages than are there: the file is cut");
}

static bool write_lists(struct listing *listing, uint32_t lists, bool *changed, struct error *err)
{
    uint32_t size = listing->copy->page_size;
    uint32_t full = delta_cluster_pages(size);
    uint8_t list[PAGE_SIZE_MAX];
    for (uint32_t i = 0; i < lists; i++) {
        uint32_t stored = (uint32_t)min_u64(listing->count - i * full, full);
        uint64_t offset = list_offset(size, i);
        memset(list, 0, size);
        put_be32(list, i + 1 < lists ? DELTA_MORE : DELTA_LAST);
        for (uint32_t k = 0; k < min_u64(stored + 1, full); k++)
            put_be32(list + (size_t)4 * (k + 1),
                     k < stored ? listing->numbers[i * full + k] : PAGE_NONE);
        if (!source_read(&listing->source, listing->page, size, offset, err))
            return false;
        if (memcmp(list, listing->page, size) == 0)
            continue;
        *changed = true;
        if (!edit_patch(listing->pass, listing->member->backup, listing->copy->entry->path, offset,
                        list, size, err))
            return false;
    }
    return true;
}

static bool find_first_page(struct listing *listing, struct error *err)
{
    struct system_file files[SYSTEM_FILES_MAX];
    size_t count;
    if (listing->format.id != SPACE_SYSTEM)
        return true;
    if (!backup_system_files(listing->member->backup, files, &count, err))
        return false;
    for (size_t i = 0; i < count && !same_text(files[i].name, listing->copy->name); i++) {
        if (!files[i].size)
            return obstruct(listing, CONFIG_FILE " does not say at which page this file begins");
        listing->first_page += (uint32_t)(files[i].size / listing->format.physical_size);
    }
    return true;
}

static bool rebuild(struct listing *listing, struct error *err)
{
    uint32_t size = listing->copy->page_size;
    if (size != listing->format.physical_size)
        return obstruct(listing, "no sound page 0 confirms the page size in its .meta");
    uint64_t total = listing->source.size / size;
    if (!total || total > UINT32_MAX || listing->source.size % size)
        return obstruct(listing, "the file is cut, and its lost pages are in no other backup");
    uint32_t lists = (uint32_t)((total + size / 4 - 1) / (size / 4));
    listing->count = (uint32_t)total - lists;
    if (!(listing->numbers = calloc(listing->count + 1, sizeof *listing->numbers)))
        return error_no_memory(err);

    bool changed = false;
    if (!find_first_page(listing, err))
        return false;
    if (!listing->obstructed && !(read_numbers(listing, err) && check_numbers(listing, lists, err)))
        return false;
    if (!listing->obstructed && !write_lists(listing, lists, &changed, err))
        return false;
    if (changed)
        pass_fixed(listing->pass, listing->place,
                   "rebuilt its page list: each of its %" PRIu32 " pages is sound and carries its "
                   "number, the numbers rise, and nothing shows that the file was cut",
                   listing->count);
    return !changed || repair_claim(listing->pass->repair, listing->place, err);
}

static bool repair_delta(struct repair_pass *pass, size_t index, const struct place *place,
                         struct error *err)
{
    struct listing listing = {.pass = pass, .member = &pass->view.backups[index], .place = place};
    const struct space *space = view_find_space(&pass->view, place->space);
    size_t count;
    const struct space_copy *copies = catalog_find(&listing.member->catalog, place->space, &count);
    for (size_t i = 0; i < count; i++)
        if (copies[i].entry && same_text(copies[i].entry->path, place->file))
            listing.copy = &copies[i];
    if (!space || !listing.copy || listing.copy->kind != COPY_DELTA || !listing.copy->page_size)
        return true;

    bool ok =
        page_sources_find_format(pass, space->id, space->files[0].name, &listing.format, err) &&
        store_open_entry(&listing.member->backup->store, listing.copy->entry, &listing.source,
                         err) &&
        rebuild(&listing, err);
    source_close(&listing.source);
    free(listing.numbers);
    return ok;
}

bool repair_page_lists(struct repair_pass *pass, struct error *err)
{
    fault_each (fault, &pass->found) {
        struct place place = fault->place;
        place.has_page = false;
        if (fault->code != CODE_DELTA_DAMAGED && fault->code != CODE_PAGE_MISFILED)
            continue;
        size_t index = pass_backup_of(pass, fault);
        if (index != SIZE_MAX && place.has_space && place.file &&
            !repair_is_barred(pass->repair, &place) && !repair_delta(pass, index, &place, err))
            return false;
    }
    return true;
}
