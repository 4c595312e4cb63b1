/* Growing arrays. A zeroed VEC is empty. The macros evaluate `vec` more than once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define VEC(type)        \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* `items` is the address of the array's pointer. */
bool vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* These two are false if memory ran out, and leave the array as it was. */
#define vec_reserve(vec, wanted)    \
    ((wanted) <= (vec)->capacity || \
     vec_grow(&(vec)->items, &(vec)->capacity, wanted, sizeof *(vec)->items))
#define vec_push(vec, ...) \
    (vec_reserve(vec, (vec)->count + 1) && ((vec)->items[(vec)->count++] = (__VA_ARGS__), true))

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* `item` points to each element in turn. */
#define vec_each(item, vec)                                           \
    for (__typeof__(&*(vec)->items) item = (vec)->items; /* NOLINT */ \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_sort(vec, compare) \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

/* Also drops each element that equals the one before it. */
#define vec_sort_unique(vec, compare)                                                 \
    do {                                                                              \
        size_t kept_ = 0;                                                             \
        vec_sort(vec, compare);                                                       \
        for (size_t at_ = 0; at_ < (vec)->count; at_++)                               \
            if (!kept_ || compare(&(vec)->items[kept_ - 1], &(vec)->items[at_]) != 0) \
                (vec)->items[kept_++] = (vec)->items[at_];                            \
        (vec)->count = kept_;                                                         \
    } while (0)

/* `key` points to an element with the fields that `compare` reads. NULL if there is none. */
#define vec_search(vec, key, compare) \
    ((vec)->count ? bsearch(key, (vec)->items, (vec)->count, sizeof *(vec)->items, compare) : NULL)

/* Sets `first` to the lowest index `at` for which `is_before` is false, or to the count. */
#define vec_lower_bound(first, vec, at, is_before)                   \
    do {                                                             \
        size_t end_ = (vec)->count;                                  \
        for ((first) = 0; (first) < end_;) {                         \
            size_t at = (first) + (end_ - (first)) / 2; /* NOLINT */ \
            if (is_before)                                           \
                (first) = (at) + 1;                                  \
            else                                                     \
                end_ = (at);                                         \
        }                                                            \
    } while (0)
