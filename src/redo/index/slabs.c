#include "redo/index/slabs.h"

#include "support/bytes.h"

enum { SLAB_SIZE_MAX = 16 * MIB };

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

void slabs_init(struct slabs *slabs)
{
    *slabs = (struct slabs){.lock = PTHREAD_MUTEX_INITIALIZER};
}

static struct slab *find_room(struct slabs *slabs, size_t size)
{
    for (; slabs->current < slabs->all.count; slabs->current++) {
        struct slab *slab = &slabs->all.items[slabs->current];
        if (size <= slab->size - slab->used)
            return slab;
        slabs->used += slab->size - slab->used;
    }
    /* Slabs grow with what is in use, so that a small log takes little. */
    struct slab slab = {.size = max_u64(size, min_u64(2 * slabs->used, SLAB_SIZE_MAX))};
    slab.bytes = malloc(slab.size);
    if (slab.bytes && vec_push(&slabs->all, slab))
        return &slabs->all.items[slabs->current];
    free(slab.bytes);
    return NULL;
}

void *slabs_take(struct slabs *slabs, size_t size)
{
    void *bytes = NULL;
    size = round_up(size, sizeof(uint64_t));
    pthread_mutex_lock(&slabs->lock);
    struct slab *slab = find_room(slabs, size);
    if (slab) {
        bytes = slab->bytes + slab->used;
        slab->used += size;
        slabs->used += size;
    }
    pthread_mutex_unlock(&slabs->lock);
    return bytes;
}

void slabs_reset(struct slabs *slabs)
{
    vec_each (slab, &slabs->all)
        slab->used = 0;
    slabs->current = 0;
    slabs->used = 0;
}

void slabs_trim(struct slabs *slabs)
{
    while (slabs->all.count && slabs->all.items[slabs->all.count - 1].used == 0)
        free(slabs->all.items[--slabs->all.count].bytes);
    slabs->current = min_u64(slabs->current, slabs->all.count);
}

void slabs_free(struct slabs *slabs)
{
    slabs_reset(slabs);
    slabs_trim(slabs);
    vec_free(&slabs->all);
}
