#include "view/page_fault.h"

#include <inttypes.h>

#include "view/keys.h"
#include "view/lineage.h"

static void report_gap_in_delta(const struct view *view, const struct space *space,
                                const struct space_file *file, uint32_t number)
{
    struct place place = view_place(view, space, &file->deltas[file->delta_count - 1]);
    place.has_page = true;
    place.page = number;
    report_add(view->report, CODE_PAGE_LOST, &place,
               "page %" PRIu32 " is in use, but in no backup: the table is new here, so this "
               "delta should have all its pages, unless they came from IMPORT TABLESPACE",
               number);
}

static void report_lost(const struct view *view, const struct space *space, const struct page *page,
                        struct place *place)
{
    const struct space_file *file = view_file_of_page(space, page->image.number);
    uint32_t number = page->image.number;

    if (page->state == PAGE_EMPTY) {
        report_add(view->report, CODE_PAGE_LOST, place, "page %" PRIu32 " is in use, but all zero",
                   number);
    } else if (file->whole.copy) {
        struct place whole = view_place(view, space, &file->whole);
        place->backup = whole.backup;
        place->file = whole.file;
        report_add(view->report, CODE_FILE_SHORT, place,
                   "the file ends after %" PRIu64 " bytes, and page %" PRIu32
                   ", which is in use, is in no later backup",
                   file->whole.copy->size, number);
    } else if (space->first_backup == 0 && space->id != SPACE_SYSTEM) {
        place->backup = view_base(view)->name;
        report_add(view->report, CODE_FILE_MISSING, place,
                   "there is no file, and the log alone does not give page %" PRIu32, number);
    } else {
        struct hole hole = view_explain_hole(
            view, space->id, space->first_backup ? space->first_backup - 1 : 0, NULL);
        /* An imported table seldom has them all. */
        if (hole.code == CODE_TABLE_IMPORTED && view_has_first_pages(view, space)) {
            report_gap_in_delta(view, space, file, number);
            return;
        }
        hole_locate(&hole, file->name, place);
        report_add(view->report, hole.code, place, "page %" PRIu32 " is in no backup: %s", number,
                   hole.why);
    }
}

void view_report_page(const struct view *view, const struct space *space, const struct page *page)
{
    static const enum code codes[] = {
        [PAGE_DAMAGED] = CODE_PAGE_DAMAGED,        [PAGE_MISFILED] = CODE_PAGE_MISFILED,
        [PAGE_UNDECIPHERABLE] = CODE_PAGE_DAMAGED, [PAGE_MISMATCH] = CODE_REDO_MISMATCH,
        [PAGE_FUTURE] = CODE_PAGE_FUTURE,          [PAGE_UNREADABLE] = CODE_PAGE_UNREADABLE,
    };
    struct place place = view_place(view, space, page->image.layer);
    place.has_page = true;
    place.page = page->image.number;

    if (page_is_blank(page->state))
        report_lost(view, space, page, &place);
    else if (page->state == PAGE_UNDECIPHERABLE && !view_key_is_proven(view, space->format.key_id))
        report_add(view->report, CODE_KEY_WRONG, &place,
                   "page %" PRIu32 " is intact, but key %" PRIu32 " does not decrypt it",
                   place.page, space->format.key_id);
    else
        report_add(view->report, codes[page->state], &place, "page %" PRIu32 ": %s", place.page,
                   page->why);
}

bool view_need_page(struct view_reader *reader, const struct space *space, uint32_t number,
                    enum code code, const struct page **page, struct error *err)
{
    page_put(page);
    if (number < space->size && !page_get(reader, space, number, page, err))
        return false;
    enum page_state state = *page ? (*page)->state : PAGE_ABSENT;
    if (reader->reports && state >= PAGE_DAMAGED) {
        view_report_page(reader->view, space, *page);
        code = CODE_PAGE_DAMAGED;
    }
    if (*page && (*page)->plain)
        return true;
    if (state == PAGE_LOCKED)
        return error_set(err, CODE_KEY_MISSING, "page %" PRIu32 " needs key id %" PRIu32, number,
                         space->format.key_id);
    return error_set(err, code, "page %" PRIu32 ": %s", number,
                     state >= PAGE_DAMAGED ? (*page)->why
                     : state == PAGE_EMPTY ? "it is all zero"
                                           : "it is in no backup");
}
