#include "view/source_pages.h"

#include "support/crc.h"
#include "view/reader.h"

/* It has the place of a log's creator. XtraBackup marks a used log with the first two words. */
#define MARK "    bkup xbprepare pages "
#define VERSION '1'

enum {
    AT_CRC = 0, /* of all that follows it */
    AT_PAGE_SIZE = 4,
    AT_END_LSN = 8,
    AT_MARK = 16,
    AT_VERSION = AT_MARK + sizeof MARK - 1,
    AT_PAGES = 2048,
};

uint8_t *source_pages_format(const struct source_pages *pages, uint64_t end_lsn, size_t *size)
{
    *size = AT_PAGES + (size_t)pages->count * pages->page_size;
    uint8_t *file = calloc(1, *size);
    if (!file)
        return NULL;
    put_be32(file + AT_PAGE_SIZE, pages->count ? pages->page_size : 0);
    put_be64(file + AT_END_LSN, end_lsn);
    memcpy(file + AT_MARK, MARK, sizeof MARK);
    file[AT_VERSION] = VERSION;
    if (pages->count)
        memcpy(file + AT_PAGES, pages->bytes, *size - AT_PAGES);
    put_be32(file + AT_CRC, crc32c(0, file + AT_PAGE_SIZE, *size - AT_PAGE_SIZE));
    return file;
}

static bool damaged(struct error *err)
{
    return error_set(err, CODE_REDO_DAMAGED,
                     "it is not as the prepare left it, with the pages of mysql.ibd that a further "
                     "incremental needs");
}

bool source_pages_parse(const uint8_t *file, size_t size, uint64_t end_lsn, struct arena *arena,
                        struct source_pages *out, struct error *err)
{
    *out = (struct source_pages){0};
    if (size < AT_PAGES || memcmp(file + AT_MARK, MARK, sizeof MARK - 1) != 0 ||
        get_be32(file + AT_CRC) != crc32c(0, file + AT_PAGE_SIZE, size - AT_PAGE_SIZE))
        return damaged(err);
    if (file[AT_VERSION] != VERSION)
        return error_set(err, CODE_UNSUPPORTED, "a newer release of xbprepare wrote it");

    uint32_t page_size = get_be32(file + AT_PAGE_SIZE);
    size -= AT_PAGES;
    if (get_be64(file + AT_END_LSN) != end_lsn ||
        (size && (page_size < PAGE_SIZE_MIN || size % page_size)))
        return damaged(err);
    if (!size)
        return true;
    if (!(out->bytes = arena_alloc(arena, size)))
        return error_no_memory(err);
    memcpy(out->bytes, file + AT_PAGES, size);
    out->count = (uint32_t)(size / page_size);
    out->page_size = page_size;
    return true;
}

bool source_pages_read(struct view *view, struct error *err)
{
    const struct backup *base = view_base(view);
    if (!base->checkpoints.has_start_log)
        return true;

    const struct store_entry *entry = store_find(&base->store, XTRABACKUP_LOG_FILE);
    uint8_t *file = NULL;
    size_t size;
    bool ok = (entry || error_set(err, CODE_REDO_MISSING,
                                  "it is missing, with the pages of mysql.ibd that a further "
                                  "incremental needs")) &&
              store_read_entry(&base->store, entry, UINT32_MAX, &file, &size, err) &&
              source_pages_parse(file, size, base->checkpoints.last_lsn, &view->arena,
                                 &view->kept.pages, err);
    free(file);
    if (!ok && error_is_damage(err))
        err->hint = "apply the whole chain at once, to an unprepared copy of the full backup";
    return ok || error_wrap(err, XTRABACKUP_LOG_FILE);
}

void source_pages_lay_over(const struct view *view, const struct image *image, uint8_t *bytes,
                           size_t size)
{
    const struct source_pages *pages = &view->kept.pages;
    if (!pages->count || image->layer->backup || image->layer->copy->space != SPACE_DICTIONARY_8)
        return;
    for (size_t i = 0; i < pages->count; i++) {
        const uint8_t *page = pages->bytes + i * pages->page_size;
        uint64_t at = (uint64_t)page_number(page) * pages->page_size - image->offset;
        if (at < size)
            memcpy(bytes + at, page, min_u64(pages->page_size, size - at));
    }
}

const uint8_t *source_pages_find(const struct source_pages *pages, uint32_t number)
{
    for (size_t i = 0; i < pages->count; i++)
        if (page_number(pages->bytes + i * pages->page_size) == number)
            return pages->bytes + i * pages->page_size;
    return NULL;
}
