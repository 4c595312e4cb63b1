#include "meta/identify.h"

#include "delta/delta.h"
#include "innodb/page/codec.h"
#include "meta/delta_meta.h"
#include "support/path.h"

enum { HEAD_SIZE = 64 };

/* Page 0 has the id twice, so one damaged copy of it gives no id rather than a wrong one. */
static bool identify_whole(const struct backup *backup, const struct source *source,
                           struct space_copy *copy, struct error *err)
{
    uint8_t head[HEAD_SIZE];
    copy->size = source->size;
    if (copy->space != SPACE_NONE || source->size < sizeof head)
        return true;
    if (!source_read(source, head, sizeof head, 0, err))
        return false;
    uint32_t id = get_be32(head + FSP_AT_SPACE);
    bool agrees = id == get_be32(head + PAGE_AT_SPACE) && page_number(head) == 0;
    if (agrees && (id != SPACE_SYSTEM || backup->store.kind == STORE_FILE))
        copy->space = id;
    return true;
}

/* Takes what a .meta should have said from the delta's first page. Its page size is the first at
 * which the page list fits the file. */
static bool identify_by_pages(const struct source *source, struct space_copy *copy,
                              struct error *err)
{
    struct delta_index index = {0};
    for (uint32_t size = PAGE_SIZE_MIN; !copy->page_size && size <= PAGE_SIZE_MAX; size *= 2) {
        if (delta_read_index(source, size, &index, err))
            copy->page_size = size;
        else if (!error_is_damage(err))
            return false;
        delta_index_free(&index);
    }

    uint8_t head[HEAD_SIZE];
    if (copy->space != SPACE_NONE || !copy->page_size ||
        source->size < copy->page_size + sizeof head)
        return true;
    if (!source_read(source, head, sizeof head, copy->page_size, err))
        return false;
    if (!page_hides_id(NULL, head) && get_be32(head + PAGE_AT_SPACE) != SPACE_SYSTEM)
        copy->space = get_be32(head + PAGE_AT_SPACE);
    return true;
}

static bool read_meta(const struct backup *backup, struct space_copy *copy, struct error *err)
{
    const struct store_entry *entry = backup_find_twin(backup, copy->path, ".meta");
    char *text;
    if (!backup_read_text(backup, entry, &text, err))
        return false;
    struct delta_meta meta = delta_meta_parse(text);
    free(text);

    copy->page_size = meta.page_size;
    if (copy->space == SPACE_NONE && meta.space != SPACE_SYSTEM)
        copy->space = meta.space;
    copy->meta_missing = !meta.page_size || meta.space != copy->space || meta.space == SPACE_NONE;
    return true;
}

bool identify_copy(const struct backup *backup, struct space_copy *copy, struct error *err)
{
    /* A copy that a bad sector leaves without an id is reported as any other such copy is. */
    copy->meta_missing = copy->kind == COPY_DELTA;
    if (copy->kind == COPY_DELTA && !read_meta(backup, copy, err) && !err->bad_sector)
        return false;
    if (!copy->entry || (copy->kind == COPY_DELTA && !copy->meta_missing))
        return true;

    struct source source;
    if (!store_open_entry(&backup->store, copy->entry, &source, err))
        return false;
    bool ok = copy->kind == COPY_WHOLE ? identify_whole(backup, &source, copy, err)
                                       : identify_by_pages(&source, copy, err);
    source_close(&source);
    return ok || err->bad_sector;
}
