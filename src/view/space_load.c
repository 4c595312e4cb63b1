#include "view/space_load.h"

#include <inttypes.h>

#include "support/workers.h"
#include "view/page_fault.h"
#include "view/reader.h"

/* No server opens a file of fewer logical pages. */
enum { FILE_PAGES_MIN = 4 };

static bool break_space(struct view *view, struct space *space, const struct space_layer *layer,
                        struct error *err)
{
    if (!error_is_local_damage(err))
        return false;
    struct place place = view_place(view, space, layer);
    report_failure(view->report, &place, err);
    space->state = SPACE_BROKEN;
    return true;
}

static bool read_index(struct view *view, struct space_layer *delta, struct error *err)
{
    struct source source;
    if (!store_open_entry(&view->backups[delta->backup].backup->store, delta->copy->entry, &source,
                          err))
        return false;
    bool ok = delta_read_index(&source, delta->copy->page_size, &delta->index, err);
    source_close(&source);
    return ok;
}

static bool read_indexes(struct view *view, struct space *space, struct error *err)
{
    for (struct space_file *file = space->files; file < space->files + space->file_count; file++)
        for (uint32_t i = 0; i < file->delta_count; i++)
            if (!read_index(view, &file->deltas[i], err) &&
                !break_space(view, space, &file->deltas[i], err))
                return false;
    return true;
}

/* A format good enough to read page 0 with: that of its image if the flags make sense. A page 0
 * that only the log has fits a buffer of the logical size, whatever its flags turn out to be. */
static bool guess_format(struct view *view, struct view_reader *reader, struct space *space,
                         struct error *err)
{
    uint8_t *head = reader->image_bytes;
    space->format.physical_size = PAGE_SIZE_MIN;
    struct image image = view_find_image(space, 0, reader->last_backup);
    memset(head, 0, PAGE_SIZE_MIN);
    if (image.layer && !view_read_image(reader, &image, head, PAGE_SIZE_MIN, err) &&
        !err->bad_sector)
        return false;

    if (image.layer && view_last(view)->store.kind == STORE_FILE) {
        size_t size = min_u64(image.layer->copy->size, PAGE_SIZE_MAX);
        if (!view_read_image(reader, &image, head, size, err) && !err->bad_sector)
            return false;
        view->dialect = space_format_guess_dialect(head, size);
    }
    uint32_t logical = view->page_size ? view->page_size : view_last(view)->config.page_size;
    logical = logical ? logical : PAGE_SIZE_DEFAULT;
    uint32_t stored = image.layer ? image.layer->copy->page_size : 0;
    if (all_zero(head, PAGE_SIZE_MIN) ||
        !space_format_parse(head, view->dialect, view->page_size, &space->format) ||
        (stored && stored != space->format.physical_size))
        space->format = (struct space_format){.logical_size = logical,
                                              .physical_size = stored ? stored : logical,
                                              .dialect = view->dialect};
    space->format.id = space->id;
    return true;
}

static bool read_header(struct view *view, struct view_reader *reader, struct space *space,
                        struct error *err)
{
    PINNED_PAGE(pinned);
    if (!guess_format(view, reader, space, err) || !page_get(reader, space, 0, &pinned, err))
        return false;
    struct page page = *pinned; /* its flags may yet change the verdict */

    bool unborn = page_is_blank(page.state) ||
                  (page_type(page.bytes) == PAGE_TYPE_ALLOCATED && page_lsn(page.bytes) == 0);
    if (!view->replayed && unborn) {
        space->state = SPACE_PENDING;
        return true;
    }
    if (page.plain &&
        !space_format_parse(page.plain, view->dialect, view->page_size, &space->format)) {
        page.plain = NULL;
        page.state = PAGE_MISFILED;
        strcpy(page.why, "its flags are invalid, or those of a server with another page size");
    }
    if (page.state != PAGE_SOUND)
        view_report_page(view, space, &page);
    if (!page.plain) {
        space->state = SPACE_BROKEN;
        return true;
    }
    space->format.id = space->id;
    space_format_read_crypt(&space->format, page.plain);
    space->size = get_be32(page.plain + FSP_AT_SIZE);
    space->free_limit = get_be32(page.plain + FSP_AT_FREE_LIMIT);
    return true;
}

static bool check_delta_sizes(const struct space *space, const struct space_file *file,
                              const struct space_layer **culprit, struct error *err)
{
    for (uint32_t i = 0; i < file->delta_count; i++) {
        *culprit = &file->deltas[i];
        if ((*culprit)->copy->page_size != space->format.physical_size)
            return error_set(err, CODE_DELTA_DAMAGED,
                             "its .meta gives pages of %" PRIu32
                             " bytes, but the tablespace has pages of %" PRIu32,
                             (*culprit)->copy->page_size, space->format.physical_size);
    }
    *culprit = &file->whole;
    return true;
}

/* Only the last file of the system tablespace grows. */
static bool size_fixed_file(const struct view *view, const struct space *space,
                            struct space_file *file, struct error *err)
{
    struct system_file files[SYSTEM_FILES_MAX];
    size_t count;
    if (!backup_system_files(view_last(view), files, &count, err))
        return false;
    uint64_t actual = file->whole.copy ? file->whole.copy->size : 0;
    uint64_t size = files[file - space->files].size ? files[file - space->files].size : actual;
    if (size == 0 || size < actual || size % space->format.physical_size ||
        size / space->format.physical_size > space->size - file->first_page)
        return error_set(err, CODE_CONFIG,
                         "the file has %" PRIu64 " bytes, but " CONFIG_FILE " gives it %" PRIu64,
                         actual, size);
    file->page_count = (uint32_t)(size / space->format.physical_size);
    return true;
}

static bool size_last_file(const struct view *view, const struct space *space,
                           struct space_file *file, struct error *err)
{
    uint64_t page_size = space->format.physical_size;
    uint64_t whole = file->whole.copy ? file->whole.copy->size / page_size : 0;
    uint64_t needed = space->size - file->first_page;
    uint64_t others = redo_index_count_pages(view->redo, space->id, file->first_page, PAGE_NONE);
    for (uint32_t i = 0; i < file->delta_count; i++) {
        const struct delta_index *index = &file->deltas[i].index;
        others += index->count;
        if (!view->replayed && index->count) /* page 0 may be older than the others */
            needed = max_u64(needed, min_u64(index->pages[index->count - 1] + UINT64_C(1),
                                             space->size + GROWTH_MAX / page_size));
    }

    /* A space has a descriptor page for every `page_size` pages, so a size that the pages at hand
     * cannot account for is no reason to read or write that far. */
    if (needed > whole + others * page_size + GROWTH_MAX / page_size)
        return error_set(err, CODE_FILE_SHORT,
                         "page 0 gives it %" PRIu64 " pages, but the file has %" PRIu64, needed,
                         whole);
    uint64_t count = max_u64(space->shrunk ? needed : max_u64(needed, whole),
                             FILE_PAGES_MIN * (uint64_t)space->format.logical_size / page_size);
    if (count >= PAGE_NONE - file->first_page)
        return error_set(err, CODE_LIMIT, "the file has more pages than a tablespace can");
    file->page_count = (uint32_t)count;
    return true;
}

static bool load_space(struct view *view, struct view_reader *reader, struct space *space,
                       struct error *err)
{
    if (space->state == SPACE_READABLE && !read_indexes(view, space, err))
        return false;
    if (space->state == SPACE_READABLE && !read_header(view, reader, space, err))
        return false;

    uint32_t first_page = 0;
    for (uint32_t i = 0; i < space->file_count && space->state == SPACE_READABLE; i++) {
        struct space_file *file = &space->files[i];
        const struct space_layer *culprit;
        file->first_page = first_page;
        bool sized = check_delta_sizes(space, file, &culprit, err) &&
                     (i + 1 < space->file_count ? size_fixed_file(view, space, file, err)
                                                : size_last_file(view, space, file, err));
        if (!sized && !break_space(view, space, culprit, err))
            return false;
        first_page += file->page_count;
    }
    return true;
}

/* --accept cannot get past a system or undo tablespace that cannot be read at all. */
static bool report_unusable(struct view *view, const struct space *space)
{
    if (space->state != SPACE_BROKEN || space_is_table(space))
        return true;
    if (!report_count(view->report, SEVERITY_ERROR))
        report_add(view->report, CODE_UNSUPPORTED, &(struct place){.file = space->files[0].name},
                   "no server starts without it, so this fault cannot be accepted");
    return false;
}

bool view_load_system_space(struct view *view)
{
    struct space *space = &view->spaces.items[0];
    struct view_reader reader;
    struct error err;
    bool ok = view_reader_init(&reader, view, &err) && load_space(view, &reader, space, &err);
    view_reader_free(&reader);
    if (!ok)
        return report_failure(view->report, NULL, &err);
    view->page_size = space->format.logical_size;
    return report_unusable(view, space);
}

struct loading {
    struct view *view;
    struct view_reader *readers;
};

static bool load_job(void *context, unsigned worker, size_t index, struct error *err)
{
    struct loading *loading = context;
    return load_space(loading->view, &loading->readers[worker],
                      &loading->view->spaces.items[index + 1], err);
}

bool view_load_other_spaces(struct view *view)
{
    struct error err;
    struct loading loading = {view, view_readers_new(view, &err)};
    bool ok = loading.readers &&
              workers_run(view->context->threads, view->spaces.count - 1, load_job, &loading, &err);
    view_readers_free(loading.readers);
    if (!ok)
        return report_failure(view->report, NULL, &err);
    vec_each (space, &view->spaces)
        ok = ok && report_unusable(view, space);
    return ok;
}

/* What the fixed pages of the system tablespace tell about the rest. */

enum {
    /* From the end of page 5 */
    DOUBLEWRITE_FROM_END = 200,
    DOUBLEWRITE_INODE_PAGE = 4,
    DOUBLEWRITE_INODE_OFFSET = 8,
    DOUBLEWRITE_MAGIC_AT = 10,
    DOUBLEWRITE_BLOCKS = 14,
    DOUBLEWRITE_MAGIC = 0x1FFFBD5F,
};

/* The doublewrite segment also owns single pages, which MariaDB never writes. */
static bool read_blank_pages(struct view *view, struct view_reader *reader, uint32_t inode_page,
                             uint32_t inode_offset, struct error *err)
{
    const struct space *system = &view->spaces.items[0];
    struct doublewrite *area = &view->doublewrite;
    PINNED_PAGE(page);
    struct segment_inode inode;
    if (!page_get(reader, system, inode_page, &page, err))
        return false;

    bool ok = true;
    if (page->plain && space_read_inode(&system->format, page->plain, inode_offset, &inode))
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
    PINNED_PAGE(page);
    if (!page_get(reader, system, PAGE_TRX_SYS, &page, err))
        return false;

    /* If the page is damaged, the usual place keeps that one fault from looking like hundreds. */
    if (!page->plain) {
        view->doublewrite = doublewrite_as_usual(&system->format);
        return read_blank_pages(view, reader, PAGE_FIRST_INODES, 0, err);
    }
    const uint8_t *header = page->plain + view->page_size - DOUBLEWRITE_FROM_END;
    if (get_be32(header + DOUBLEWRITE_MAGIC_AT) != DOUBLEWRITE_MAGIC)
        return true;
    view->doublewrite = (struct doublewrite){
        {get_be32(header + DOUBLEWRITE_BLOCKS), get_be32(header + DOUBLEWRITE_BLOCKS + 4)},
        space_extent_pages(&system->format),
        {0}};
    return read_blank_pages(view, reader, get_be32(header + DOUBLEWRITE_INODE_PAGE),
                            get_be16(header + DOUBLEWRITE_INODE_OFFSET), err);
}

static bool read_counters(struct view *view, struct view_reader *reader, struct error *err)
{
    for (reader->last_backup = 0; reader->last_backup < view->backup_count; reader->last_backup++) {
        struct view_backup *member = &view->backups[reader->last_backup];
        PINNED_PAGE(page);
        if (!page_get(reader, &view->spaces.items[0], PAGE_DICTIONARY, &page, err))
            return false;
        member->has_counters = page->plain;
        if (page->plain) {
            member->highest_table = get_be64(page->plain + DICTIONARY_AT_HIGHEST_TABLE);
            member->highest_space = get_be32(page->plain + DICTIONARY_AT_HIGHEST_SPACE);
        }
    }
    return true;
}

bool view_load_system_facts(struct view *view, struct error *err)
{
    const struct space *system = &view->spaces.items[0];
    if (system->id != SPACE_SYSTEM || system->state != SPACE_READABLE)
        return true;
    struct view_reader reader;
    bool ok = view_reader_init(&reader, view, err) && read_doublewrite(view, &reader, err) &&
              (!view->replayed || !view_last(view)->producer.has_sys_tables ||
               read_counters(view, &reader, err));
    view_reader_free(&reader);
    return ok;
}
