/* Where extent descriptors, segment inodes and the lists that join them lie in their pages. */
#pragma once

#include "innodb/page/format.h"

enum {
    /* A list's base has a length, and the addresses of its first and last node. A node has those
     * of its neighbours. An address is a page number and an offset. */
    ADDRESS_SIZE = 6,
    LIST_AT_FIRST = 4,
    LIST_AT_LAST = LIST_AT_FIRST + ADDRESS_SIZE,

    /* Page 0 */
    FSP_AT_FRAGMENTS_USED = 58,
    FSP_AT_FREE_LIST = 62,
    FSP_AT_FREE_FRAGMENTS_LIST = 78,
    FSP_AT_FULL_FRAGMENTS_LIST = 94,
    FSP_AT_NEXT_SEGMENT = 110,
    FSP_AT_FULL_INODES_LIST = 118,
    FSP_AT_FREE_INODES_LIST = 134,

    DESCRIPTORS_AT = 150,
    DESCRIPTOR_AT_NODE = 8,
    DESCRIPTOR_AT_STATE = 20,
    DESCRIPTOR_AT_BITMAP = 24,
    BITS_PER_PAGE = 2,
    PAGES_PER_BYTE = 4,
    STATE_FREE_FRAGMENTS = 2,
    STATE_FULL_FRAGMENTS = 3,
    STATE_OF_SEGMENT = 4,

    INODES_AT = 50,
    INODES_MARGIN = 10, /* at the end of their page */
    INODE_AT_PARTLY_USED = 8,
    INODE_AT_FREE_EXTENTS = 12,
    INODE_AT_PARTLY_USED_EXTENTS = 28,
    INODE_AT_FULL_EXTENTS = 44,
    INODE_AT_MAGIC = 60,
    INODE_AT_FRAGMENTS = 64,
};
#define INODE_MAGIC UINT32_C(0x05D669D2)
#define INODE_MAGIC_FREED UINT32_C(0xFA051CE3)

static inline uint32_t descriptor_offset(uint32_t extent_pages, uint32_t index)
{
    return DESCRIPTORS_AT + index * (DESCRIPTOR_AT_BITMAP + extent_pages / PAGES_PER_BYTE);
}

static inline uint32_t inode_size(uint32_t extent_pages)
{
    return INODE_AT_FRAGMENTS + extent_pages / 2 * (uint32_t)sizeof(uint32_t);
}
