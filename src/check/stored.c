#include "check/stored.h"

#include "innodb/page/codec.h"

bool stored_open(struct stored *stored, const struct backup *backup, const struct space_copy *copy,
                 uint32_t page_size, struct error *err)
{
    *stored = (struct stored){0};
    if (!copy || !copy->entry || (copy->kind == COPY_DELTA && copy->page_size != page_size))
        return true;
    *stored = (struct stored){.backup = backup, .copy = copy, .page_size = page_size};
    bool ok = copy->kind == COPY_WHOLE ||
              (store_open_entry(&backup->store, copy->entry, &stored->source, err) &&
               delta_read_index(&stored->source, page_size, &stored->index, err));
    source_close(&stored->source);
    if (!ok)
        stored_close(stored);
    return ok || error_is_damage(err);
}

void stored_close(struct stored *stored)
{
    source_close(&stored->source);
    delta_index_free(&stored->index);
    *stored = (struct stored){0};
}

uint32_t stored_end(const struct stored *stored)
{
    if (stored->copy && stored->copy->kind == COPY_WHOLE)
        return (uint32_t)min_u64(stored->copy->size / stored->page_size, PAGE_NONE);
    return stored->index.count ? stored->index.pages[stored->index.count - 1] + 1 : 0;
}

uint32_t stored_next(const struct stored *stored, uint32_t number)
{
    if (number >= stored_end(stored))
        return PAGE_NONE;
    return stored->index.count ? stored->index.pages[delta_seek(&stored->index, number)] : number;
}

bool stored_has(const struct stored *stored, uint32_t number)
{
    return number != PAGE_NONE && stored_next(stored, number) == number;
}

bool stored_read(struct stored *stored, uint32_t number, uint8_t *page, struct error *err)
{
    if (!stored_has(stored, number)) {
        memset(page, 0, stored->page_size);
        return true;
    }
    uint64_t offset = stored->index.count
                          ? delta_offset(stored->page_size, delta_seek(&stored->index, number))
                          : (uint64_t)number * stored->page_size;
    return (stored->source.size ||
            store_open_entry(&stored->backup->store, stored->copy->entry, &stored->source, err)) &&
           source_read(&stored->source, page, stored->page_size, offset, err);
}

/* In a delta the first page follows a list that is as long as a page, so each size is tried. */
bool stored_read_format(const struct backup *backup, const struct space_copy *copy, uint32_t id,
                        bool sizes_are_known, struct space_format *out, struct error *err)
{
    *out = (struct space_format){.id = id};
    if (!copy || !copy->entry)
        return true;
    uint32_t logical_size = sizes_are_known ? backup->config.page_size : 0;
    struct source source;
    uint8_t page[PAGE_SIZE_MAX];
    bool ok = store_open_entry(&backup->store, copy->entry, &source, err);
    for (uint32_t size = PAGE_SIZE_MIN; ok && !out->physical_size && size <= PAGE_SIZE_MAX;
         size *= 2) {
        uint64_t offset = copy->kind == COPY_DELTA ? size : 0;
        struct space_format format = {.id = id};
        if (offset + size > source.size)
            break;
        if (sizes_are_known && copy->kind == COPY_DELTA && size != copy->page_size)
            continue;
        ok = source_read(&source, page, size, offset, err);
        /* A page 0 that gives no size is a stub, whose flags need not be the table's. */
        if (!ok || !get_be32(page + FSP_AT_SIZE))
            continue;
        enum dialect dialect = backup->store.kind == STORE_FILE
                                   ? space_format_guess_dialect(page, size)
                                   : backup->producer.dialect;
        ok = page_decode_format(page, size, dialect, logical_size, &format, err);
        if (format.physical_size == size)
            *out = format;
    }
    source_close(&source);
    return ok;
}
