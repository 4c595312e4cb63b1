#include "check/levels.h"

enum { RECENT_LEVELS = 16, MERGE_SLACK = 4096 };

static int compare_levels(const void *left, const void *right)
{
    const struct level *a = left;
    const struct level *b = right;
    int order = compare_u64(a->space, b->space);
    order = order ? order : compare_u64(a->index, b->index);
    return order ? order : compare_u64(a->height, b->height);
}

static void add_up(struct level *sum, const struct level *part)
{
    if (part->heads && (!sum->heads || part->head < sum->head)) {
        sum->head = part->head;
        memcpy(sum->segments, part->segments, sizeof sum->segments);
    }
    sum->rows += part->rows;
    sum->links += part->links;
    sum->pages += part->pages;
    sum->heads += part->heads;
}

void levels_merge(struct levels *levels)
{
    size_t kept = 0;
    vec_sort(&levels->all, compare_levels);
    vec_each (level, &levels->all) {
        if (kept && compare_levels(&levels->all.items[kept - 1], level) == 0)
            add_up(&levels->all.items[kept - 1], level);
        else
            levels->all.items[kept++] = *level;
    }
    levels->merged = levels->all.count = kept;
}

static uint64_t link_digest(uint32_t from, uint32_t to)
{
    return from == PAGE_NONE || to == PAGE_NONE ? 0 : mix_u64(((uint64_t)from << 32 | to) + 1);
}

bool levels_add_page(struct levels *levels, uint32_t space, const uint8_t *head)
{
    uint32_t number = page_number(head);
    uint32_t previous = get_be32(head + PAGE_AT_PREVIOUS);
    struct level part = {
        .index = get_be64(head + INDEX_AT_ID),
        .space = space,
        .height = get_be16(head + INDEX_AT_LEVEL),
        .rows = get_be16(head + INDEX_AT_REC_COUNT),
        .links = link_digest(number, get_be32(head + PAGE_AT_NEXT)) - link_digest(previous, number),
        .pages = 1,
        .heads = previous == PAGE_NONE,
        .head = number,
    };
    memcpy(part.segments, head + INDEX_AT_LEAF_SEGMENT, sizeof part.segments);

    for (size_t back = 1; back <= min_u64(levels->all.count, RECENT_LEVELS); back++) {
        struct level *level = &levels->all.items[levels->all.count - back];
        if (compare_levels(level, &part) == 0) {
            add_up(level, &part);
            return true;
        }
    }
    if (levels->all.count > 2 * levels->merged + MERGE_SLACK)
        levels_merge(levels);
    return vec_push(&levels->all, part);
}

bool levels_take(struct levels *levels, struct levels *from)
{
    bool ok = vec_reserve(&levels->all, levels->all.count + from->all.count);
    for (size_t i = 0; ok && i < from->all.count; i++)
        levels->all.items[levels->all.count++] = from->all.items[i];
    vec_free(&from->all);
    from->merged = 0;
    return ok;
}
