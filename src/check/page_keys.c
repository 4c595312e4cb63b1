#include "check/page_keys.h"

#include <inttypes.h>

/* A field is its size and its bytes. */
enum { SIZE_BYTES = 2, SIZE_OF_NULL = 0xFFFF, KEPT_FIELDS_MAX = 8 };

struct unpacked {
    struct stored_value fields[KEPT_FIELDS_MAX];
    uint32_t child;
};

/* From the first text on, a key tells next to nothing without the collation. */
static uint32_t kept_fields(const struct stored_index *index)
{
    uint32_t count = 0;
    while (count < index->key_count && count < KEPT_FIELDS_MAX &&
           column_has_known_order(index->fields[count].column))
        count++;
    return count;
}

bool key_packer_begin(struct key_packer *packer, const struct stored_index *index,
                      const uint8_t *page, struct error *err)
{
    struct page_keys head = {.index = index,
                             .previous = get_be32(page + PAGE_AT_PREVIOUS),
                             .level = get_be16(page + INDEX_AT_LEVEL)};
    if (!vec_reserve(&packer->bytes, sizeof head))
        return error_no_memory(err);
    memcpy(packer->bytes.items, &head, sizeof head);
    packer->bytes.count = offsetof(struct page_keys, keys);
    packer->field_count = kept_fields(index);
    return true;
}

bool key_packer_add(struct key_packer *packer, const struct stored_value *fields, struct error *err)
{
    size_t size = packer->bytes.count + CHILD_POINTER_SIZE;
    for (uint32_t i = 0; i < packer->field_count; i++)
        size += SIZE_BYTES + fields[i].size;
    if (!vec_reserve(&packer->bytes, size))
        return error_no_memory(err);
    struct page_keys *page = (void *)packer->bytes.items;
    uint8_t *at = packer->bytes.items + packer->bytes.count;
    page->last = (uint32_t)(at - page->keys);
    page->count++;
    for (uint32_t i = 0; i < packer->field_count; i++) {
        put_le16(at, fields[i].null ? SIZE_OF_NULL : fields[i].size);
        at = mempcpy(at + SIZE_BYTES, fields[i].bytes, fields[i].size);
    }
    if (page->level)
        at = mempcpy(at, fields[page->index->key_count].bytes, CHILD_POINTER_SIZE);
    packer->bytes.count = (size_t)(at - packer->bytes.items);
    return true;
}

/* One index, as far as its keys are kept. */
struct tree_keys {
    const struct page_keys *const *all;
    uint32_t page_count;
    const struct stored_index *index;
    struct stored_index kept; /* the same, with a key of the kept fields */
};

/* Returns where the next key starts. */
static uint32_t unpack(const struct tree_keys *tree, const struct page_keys *page, uint32_t at,
                       struct unpacked *out)
{
    for (uint32_t i = 0; i < tree->kept.key_count; i++) {
        uint32_t size = get_le16(page->keys + at);
        bool null = size == SIZE_OF_NULL;
        out->fields[i] =
            (struct stored_value){page->keys + at + SIZE_BYTES, null ? 0 : size, null, NULL, NULL};
        at += SIZE_BYTES + out->fields[i].size;
    }
    out->child = page->level ? get_be32(page->keys + at) : PAGE_NONE;
    return at + CHILD_POINTER_SIZE;
}

static const struct page_keys *find_page(const struct tree_keys *tree, uint32_t number,
                                         unsigned level)
{
    const struct page_keys *page = number < tree->page_count ? tree->all[number] : NULL;
    return page && page->index == tree->index && page->level == level ? page : NULL;
}

/* The very first record of a level above the leaves counts as the lowest, whatever its key. */
static bool starts_with_minimum(const struct page_keys *page)
{
    return page->level && page->previous == PAGE_NONE;
}

/* False only if the page surely ends with this key or a higher one. */
static bool ends_before(const struct tree_keys *tree, const struct page_keys *page,
                        const struct unpacked *key)
{
    struct unpacked last;
    if (!page || page->count <= starts_with_minimum(page))
        return true;
    unpack(tree, page, page->last, &last);
    int order = compare_keys(&tree->kept, last.fields, key->fields);
    return order != 1 && (order != 0 || tree->kept.key_count < tree->index->key_count);
}

/* A child has the keys from that of its pointer on, and the page before it only lower ones. */
static bool divides(const struct tree_keys *tree, const struct page_keys *child,
                    const struct unpacked *pointer)
{
    struct unpacked first;
    if (child->count)
        unpack(tree, child, 0, &first);
    return (!child->count || compare_keys(&tree->kept, pointer->fields, first.fields) != 1) &&
           ends_before(tree, find_page(tree, child->previous, child->level), pointer);
}

static bool check_children(const struct tree_keys *tree, uint32_t number, struct error *err)
{
    const struct page_keys *page = tree->all[number];
    const struct page_keys *before = find_page(tree, page->previous, page->level);
    struct unpacked pointer = {.child = PAGE_NONE};
    if (before && before->count)
        unpack(tree, before, before->last, &pointer);
    for (uint32_t i = 0, at = 0; i < page->count; i++) {
        uint32_t previous = pointer.child;
        at = unpack(tree, page, at, &pointer);
        const struct page_keys *child = find_page(tree, pointer.child, page->level - 1u);
        if (!child || child->previous != previous)
            return error_set(err, CODE_ROWS_DAMAGED,
                             "page %" PRIu32 " leads to page %" PRIu32 ", which belongs elsewhere",
                             number, pointer.child);
        if (previous != PAGE_NONE && !divides(tree, child, &pointer))
            return error_set(err, CODE_ROWS_DAMAGED,
                             "page %" PRIu32 " has a wrong key for page %" PRIu32, number,
                             pointer.child);
    }
    return true;
}

bool page_keys_check(const struct page_keys *const *all, uint32_t page_count, uint32_t number,
                     struct error *err)
{
    const struct page_keys *page = all[number];
    struct tree_keys tree = {all, page_count, page->index, *page->index};
    struct unpacked first;
    tree.kept.key_count = kept_fields(page->index);
    if (!page->count)
        return true;
    unpack(&tree, page, 0, &first);
    if (!ends_before(&tree, find_page(&tree, page->previous, page->level), &first))
        return error_set(err, CODE_ROWS_DAMAGED,
                         "the keys of page %" PRIu32 " do not follow those of page %" PRIu32,
                         number, page->previous);
    return !page->level || check_children(&tree, number, err);
}
