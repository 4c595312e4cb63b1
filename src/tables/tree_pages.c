#include "tables/tree_pages.h"

static int compare_parts(const void *left, const void *right)
{
    const struct tree_part *a = left;
    const struct tree_part *b = right;
    return a->space != b->space ? compare_u64(a->space, b->space)
                                : compare_u64(a->number, b->number);
}

static bool add_segment(struct tree_pages *pages, struct view_reader *reader,
                        const struct space *space, uint32_t root, const uint8_t *header,
                        struct error *err)
{
    PINNED_PAGE(page);
    struct segment_inode inode;
    if (!page_get(reader, space, get_be32(header + 4), &page, err))
        return false;
    if (!page->plain ||
        !space_read_inode(&space->format, page->plain, get_be16(header + 8), &inode))
        return true;

    bool ok = vec_push(&pages->segments, (struct tree_part){space->id, inode.id});
    for (size_t i = 0; ok && i < inode.fragment_count; i++) {
        uint32_t number = get_be32(inode.fragments + 4 * i);
        ok = number == PAGE_NONE || number == root ||
             vec_push(&pages->fragments, (struct tree_part){space->id, number});
    }
    return ok || error_no_memory(err);
}

bool tree_pages_add(struct tree_pages *pages, struct view_reader *reader, const struct space *space,
                    uint64_t index, uint32_t root, struct error *err)
{
    PINNED_PAGE(page);
    if (root >= space->size)
        return true;
    if (!page_get(reader, space, root, &page, err))
        return false;
    return !page->plain || get_be64(page->plain + INDEX_AT_ID) != index ||
           (add_segment(pages, reader, space, root, page->plain + INDEX_AT_LEAF_SEGMENT, err) &&
            add_segment(pages, reader, space, root, page->plain + INDEX_AT_TOP_SEGMENT, err));
}

void tree_pages_sort(struct tree_pages *pages)
{
    vec_sort(&pages->segments, compare_parts);
    vec_sort(&pages->fragments, compare_parts);
}

void tree_pages_free(struct tree_pages *pages)
{
    vec_free(&pages->segments);
    vec_free(&pages->fragments);
}

bool tree_pages_have(const struct tree_pages *pages, struct view_reader *reader,
                     const struct space *space, uint32_t number, bool *out, struct error *err)
{
    *out = false;
    if (!pages->segments.count)
        return true;
    PINNED_PAGE(descriptors);
    if (!page_get(reader, space, space_descriptor_page(&space->format, number), &descriptors, err))
        return false;
    if (!descriptors->plain)
        return true;
    struct tree_part page = {space->id, number};
    struct tree_part segment = {
        space->id, space_descriptor_segment(&space->format, descriptors->plain, number)};
    *out = vec_search(&pages->segments, &segment, compare_parts) ||
           vec_search(&pages->fragments, &page, compare_parts);
    return true;
}
