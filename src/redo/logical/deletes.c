/* Deletes. Unlike in the physical format, a row always goes to the free list, bytes and all. */
#include "innodb/record/page_directory.h"
#include "redo/logical/logical.h"

static bool delete_row(struct row_editor *editor, uint32_t previous, uint32_t row)
{
    struct row_size size;
    if (!size_of_row(&editor->page, editor->layout, row, &size) ||
        !index_unlink(&editor->page, previous, row))
        return false;
    index_release(&editor->page, row, row, size.header + size.data);
    return !editor->zip || zip_clear_row(editor->zip, row);
}

/* Deletes the rows between the two, one by one. The page's count of rows bounds the loop. */
static bool delete_between(struct row_editor *editor, uint32_t previous, uint32_t end)
{
    for (uint32_t row; (row = row_next(&editor->page, previous)) != end;) {
        if (!delete_row(editor, previous, row))
            return false;
    }
    return true;
}

/* Moves `first` and all after it to the free list in one step, and rebalances nothing. */
static bool cut_off(struct row_editor *editor, uint32_t previous, uint32_t first)
{
    struct index_page *page = &editor->page;
    uint32_t rows_left = index_get(page, INDEX_AT_ROW_COUNT);
    uint32_t freed = 0;
    uint32_t last = first;
    for (uint32_t row = first; row != page->supremum; row = row_next(page, row)) {
        struct row_size size;
        if (rows_left == 0 || !size_of_row(page, editor->layout, row, &size))
            return false;
        rows_left--;
        freed += size.header + size.data;
        last = row;
    }
    if (!directory_cut(page, first))
        return false;
    row_set_link(page, previous, page->supremum);
    index_release(page, first, last, freed);
    index_set(page, INDEX_AT_LAST_INSERT, ROW_NONE);
    index_set(page, INDEX_AT_ROW_COUNT, rows_left);
    return true;
}

bool legacy_delete(struct row_editor *editor, const struct legacy_record *record)
{
    struct index_page *page = &editor->page;
    enum action action = record->type->action;
    uint32_t row = record->offset;
    if (action == ACTION_DELETE_FROM_START)
        return row == page->infimum || delete_between(editor, page->infimum, row);
    if (action == ACTION_DELETE_TO_END && row == page->supremum)
        return true;

    uint32_t previous = index_has_user_row(page, row) ? directory_previous(page, row) : ROW_NONE;
    if (previous == ROW_NONE)
        return false;
    if (action == ACTION_DELETE)
        return delete_row(editor, previous, row);
    return editor->zip ? delete_between(editor, previous, page->supremum)
                       : cut_off(editor, previous, row);
}
