/* What the fixed pages of the system tablespace tell about the rest. */
#include "view/reader.h"
#include "view/space_load.h"
#include "view/sys_rows.h"

enum {
    /* From the end of page 5 */
    DOUBLEWRITE_FROM_END = 200,
    DOUBLEWRITE_INODE_PAGE = 4,
    DOUBLEWRITE_INODE_OFFSET = 8,
    DOUBLEWRITE_MAGIC_AT = 10,
    DOUBLEWRITE_BLOCKS = 14,
    DOUBLEWRITE_MAGIC = 0x1FFFBD5F,

    /* On page 7 */
    DICTIONARY_HIGHEST_TABLE = 46,
    DICTIONARY_HIGHEST_SPACE = 62,
};

/* The doublewrite segment also owns single pages, which MariaDB never writes. */
static bool read_blank_pages(struct view *view, struct view_reader *reader, uint32_t inode_page,
                             uint32_t inode_offset, struct error *err)
{
    const struct space *system = &view->spaces.items[0];
    struct doublewrite *area = &view->doublewrite;
    struct page page;
    struct segment_inode inode;
    if (!view_read_page(reader, system, inode_page, &page, err))
        return false;

    bool ok = true;
    if (page.plain && space_read_inode(&system->format, page.plain, inode_offset, &inode))
        for (size_t i = 0; ok && i < inode.fragment_count; i++)
            ok = vec_push(&area->blank, get_be32(inode.fragments + 4 * i));
    else /* Without the inode, any page that could be one of them. */
        for (uint32_t number = PAGE_DICTIONARY + 1; ok && number < area->block_pages; number++)
            ok = vec_push(&area->blank, number);
    return ok || error_no_memory(err);
}

static bool read_doublewrite(struct view *view, struct view_reader *reader, struct error *err)
{
    const struct space *system = &view->spaces.items[0];
    struct page page;
    if (!view_read_page(reader, system, PAGE_TRX_SYS, &page, err))
        return false;

    /* If the page is damaged, the usual place keeps that one fault from looking like hundreds. */
    uint32_t extent = space_extent_pages(&system->format);
    if (!page.plain) {
        view->doublewrite = (struct doublewrite){{extent, 2 * extent}, extent, {0}};
        return read_blank_pages(view, reader, PAGE_FIRST_INODES, 0, err);
    }
    const uint8_t *header = page.plain + view->page_size - DOUBLEWRITE_FROM_END;
    if (get_be32(header + DOUBLEWRITE_MAGIC_AT) != DOUBLEWRITE_MAGIC)
        return true;
    view->doublewrite = (struct doublewrite){
        {get_be32(header + DOUBLEWRITE_BLOCKS), get_be32(header + DOUBLEWRITE_BLOCKS + 4)},
        extent,
        {0}};
    return read_blank_pages(view, reader, get_be32(header + DOUBLEWRITE_INODE_PAGE),
                            get_be16(header + DOUBLEWRITE_INODE_OFFSET), err);
}

static bool read_counters(struct view *view, struct view_reader *reader, struct error *err)
{
    for (reader->last_backup = 0; reader->last_backup < view->backup_count; reader->last_backup++) {
        struct view_backup *member = &view->backups[reader->last_backup];
        struct page page;
        if (!view_read_page(reader, &view->spaces.items[0], PAGE_DICTIONARY, &page, err))
            return false;
        member->has_counters = page.plain;
        if (page.plain) {
            member->highest_table = get_be64(page.plain + DICTIONARY_HIGHEST_TABLE);
            member->highest_space = get_be32(page.plain + DICTIONARY_HIGHEST_SPACE);
        }
    }
    return true;
}

static bool add_work_space(void *context, const struct sys_row *row, struct error *err)
{
    struct view_backup *member = context;
    const struct sys_field *name = &row->fields[TABLE_NAME];
    uint64_t space;
    return row->deleted || !memmem(name->bytes, name->size, "/#sql", strlen("/#sql")) ||
           !sys_row_number(row, TABLE_SPACE, 4, &space) ||
           vec_push(&member->work_spaces, (uint32_t)space) || error_no_memory(err);
}

bool view_load_work_spaces(struct view *view, size_t index, struct error *err)
{
    struct view_backup *member = &view->backups[index];
    if (member->has_work_spaces || !member->has_counters)
        return true;
    member->has_work_spaces = true;

    struct view_reader reader;
    bool ok = view_reader_init(&reader, view, err);
    reader.last_backup = index;
    ok = ok && sys_table_rows(&reader, SYS_TABLES, add_work_space, member, err);
    view_reader_free(&reader);
    return ok || error_is_damage(err) || err->code == CODE_KEY_MISSING;
}

/* A space that is older than its first copy may need explaining. */
static bool read_work_spaces(struct view *view, struct error *err)
{
    vec_each (space, &view->spaces)
        if (space->first_backup && !space->files[0].whole.copy &&
            space->id <= view->backups[space->first_backup - 1].highest_space &&
            !view_load_work_spaces(view, space->first_backup - 1, err))
            return false;
    return true;
}

bool view_load_system_facts(struct view *view, struct error *err)
{
    const struct space *system = &view->spaces.items[0];
    if (system->id != SPACE_SYSTEM || system->state != SPACE_READABLE)
        return true;
    struct view_reader reader;
    bool ok =
        view_reader_init(&reader, view, err) && read_doublewrite(view, &reader, err) &&
        (!view->replayed || !view_last(view)->has_sys_tables || read_counters(view, &reader, err));
    view_reader_free(&reader);
    return ok && read_work_spaces(view, err);
}
