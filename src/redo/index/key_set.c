#include "redo/index/key_set.h"

enum { FIRST_SLOT_COUNT = 256 };

bool key_set_grow(struct key_set *set)
{
    size_t count = set->slot_count ? set->slot_count * 2 : FIRST_SLOT_COUNT;
    uint32_t *slots = set->keys.count <= INT32_MAX ? calloc(count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    free(set->slots);
    set->slots = slots;
    set->slot_count = count;
    for (size_t i = 0; i < set->keys.count; i++)
        *key_set_slot(set, set->keys.items[i]) = (uint32_t)i + 1;
    return true;
}

void key_set_clear(struct key_set *set)
{
    if (set->keys.count)
        memset(set->slots, 0, set->slot_count * sizeof *set->slots);
    set->keys.count = 0;
}

void key_set_free(struct key_set *set)
{
    vec_free(&set->keys);
    free(set->slots);
    *set = (struct key_set){0};
}
