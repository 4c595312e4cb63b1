/* Numbers distinct keys 0, 1, 2... in the order of their first appearance. A zeroed set is empty.
 */
#pragma once

#include "support/bytes.h"
#include "support/vec.h"

struct key_set {
    VEC(uint64_t) keys; /* by number */
    uint32_t *slots;    /* a number plus one, or 0 */
    size_t slot_count;  /* a power of two */
};

bool key_set_grow(struct key_set *set);
void key_set_clear(struct key_set *set);
void key_set_free(struct key_set *set);

/* The slot that has the key, or else the one for it. The table's address salts the hash, so that a
 * log cannot be made of keys that collide. */
static inline uint32_t *key_set_slot(const struct key_set *set, uint64_t key)
{
    for (size_t at = mix_u64(key + (uintptr_t)set->slots);; at++) {
        uint32_t *slot = &set->slots[at & (set->slot_count - 1)];
        if (*slot == 0 || set->keys.items[*slot - 1] == key)
            return slot;
    }
}

/* Adds the key if it is new. False if memory ran out. */
static inline bool key_set_number(struct key_set *set, uint64_t key, uint32_t *number)
{
    if (set->keys.count * 4 >= set->slot_count && !key_set_grow(set))
        return false;
    uint32_t *slot = key_set_slot(set, key);
    if (*slot == 0) {
        if (!vec_push(&set->keys, key))
            return false;
        *slot = (uint32_t)set->keys.count;
    }
    *number = *slot - 1;
    return true;
}
