/* Deletes. Unlike in the physical format, an index record always goes to the free list, bytes and
 * all. */
#include "innodb/record/page_directory.h"
#include "redo/logical/logical.h"

static bool delete_rec(struct rec_editor *editor, uint32_t previous, uint32_t rec)
{
    struct rec_size size;
    if (!size_of_rec(&editor->page, editor->layout, rec, &size) ||
        !index_unlink(&editor->page, previous, rec))
        return false;
    index_release(&editor->page, rec, rec, size.header + size.data);
    return !editor->zip || zip_clear_rec(editor->zip, rec);
}

/* Deletes the index records between the two, one by one. The page's count of index records bounds
 * the loop. */
static bool delete_between(struct rec_editor *editor, uint32_t previous, uint32_t end)
{
    for (uint32_t rec; (rec = rec_next(&editor->page, previous)) != end;) {
        if (!delete_rec(editor, previous, rec))
            return false;
    }
    return true;
}

/* Moves `first` and all after it to the free list in one step, and rebalances nothing. */
static bool cut_off(struct rec_editor *editor, uint32_t previous, uint32_t first)
{
    struct index_page *page = &editor->page;
    uint32_t recs_left = index_get(page, INDEX_AT_REC_COUNT);
    uint32_t freed = 0;
    uint32_t last = first;
    for (uint32_t rec = first; rec != page->supremum; rec = rec_next(page, rec)) {
        struct rec_size size;
        if (recs_left == 0 || !size_of_rec(page, editor->layout, rec, &size))
            return false;
        recs_left--;
        freed += size.header + size.data;
        last = rec;
    }
    if (!directory_cut(page, first))
        return false;
    rec_set_link(page, previous, page->supremum);
    index_release(page, first, last, freed);
    index_set(page, INDEX_AT_LAST_INSERT, REC_NONE);
    index_set(page, INDEX_AT_REC_COUNT, recs_left);
    return true;
}

bool legacy_delete(struct rec_editor *editor, const struct legacy_record *record)
{
    struct index_page *page = &editor->page;
    enum record_action action = record->type->action;
    uint32_t rec = record->offset;
    if (action == ACTION_DELETE_FROM_START)
        return rec == page->infimum || delete_between(editor, page->infimum, rec);
    if (action == ACTION_DELETE_TO_END && rec == page->supremum)
        return true;

    uint32_t previous = index_has_user_rec(page, rec) ? directory_previous(page, rec) : REC_NONE;
    if (previous == REC_NONE)
        return false;
    if (action == ACTION_DELETE)
        return delete_rec(editor, previous, rec);
    return editor->zip ? delete_between(editor, previous, page->supremum)
                       : cut_off(editor, previous, rec);
}
