/* Byte order, and other small arithmetic. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/* get_be16(), put_be16(), get_le16() and so on up to 64 bits, at any alignment. */
#define DEFINE_ACCESSORS(order, bits)                                    \
    static inline uint##bits##_t get_##order##bits(const uint8_t *at)    \
    {                                                                    \
        uint##bits##_t value;                                            \
        memcpy(&value, at, sizeof value);                                \
        return order##bits##toh(value);                                  \
    }                                                                    \
    static inline void put_##order##bits(uint8_t *at, uint64_t value)    \
    {                                                                    \
        uint##bits##_t stored = hto##order##bits((uint##bits##_t)value); \
        memcpy(at, &stored, sizeof stored);                              \
    }
DEFINE_ACCESSORS(be, 16)
DEFINE_ACCESSORS(be, 32)
DEFINE_ACCESSORS(be, 64)
DEFINE_ACCESSORS(le, 16)
DEFINE_ACCESSORS(le, 32)
DEFINE_ACCESSORS(le, 64)
#undef DEFINE_ACCESSORS

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Negative, zero or positive, for sorting. */
static inline int compare_u64(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* For sorting and searching an array of uint32_t. */
static inline int compare_ids(const void *a, const void *b)
{
    return compare_u64(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* The same for uint64_t. */
static inline int compare_numbers(const void *a, const void *b)
{
    return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

static inline bool all_zero(const uint8_t *bytes, size_t size)
{
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* Spreads the bits of a number, for hash tables and order-free digests. */
static inline uint64_t mix_u64(uint64_t value)
{
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

/* For another library's function that only reads a buffer, but does not declare it const. */
static inline void *library_input(const void *bytes)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wcast-qual"
    return (void *)bytes;
#pragma GCC diagnostic pop
}
