/* How a tablespace records which pages are in use: extent descriptors and segment inodes. */
#include "innodb/page/extent.h"

enum { EXTENT_PAGES_MIN = 64 };

uint32_t space_extent_pages(const struct space_format *format)
{
    return (uint32_t)max_u64(MIB / format->logical_size, EXTENT_PAGES_MIN);
}

uint32_t space_descriptors_end(const struct space_format *format)
{
    uint32_t extent_pages = space_extent_pages(format);
    return descriptor_offset(extent_pages, format->physical_size / extent_pages);
}

bool space_descriptor_in_use(const struct space_format *format, const uint8_t *descriptors,
                             uint32_t number)
{
    uint32_t extent_pages = space_extent_pages(format);
    uint32_t extent = number % format->physical_size / extent_pages;
    uint32_t page = number % extent_pages;
    const uint8_t *bitmap =
        descriptors + descriptor_offset(extent_pages, extent) + DESCRIPTOR_AT_BITMAP;
    bool is_free = bitmap[page / PAGES_PER_BYTE] >> (page % PAGES_PER_BYTE * BITS_PER_PAGE) & 1;
    return !is_free;
}

uint64_t space_descriptor_segment(const struct space_format *format, const uint8_t *descriptors,
                                  uint32_t number)
{
    uint32_t extent_pages = space_extent_pages(format);
    const uint8_t *descriptor =
        descriptors +
        descriptor_offset(extent_pages, number % format->physical_size / extent_pages);
    return get_be32(descriptor + DESCRIPTOR_AT_STATE) == STATE_OF_SEGMENT ? get_be64(descriptor)
                                                                          : 0;
}

bool space_read_inode(const struct space_format *format, const uint8_t *page, uint32_t offset,
                      struct segment_inode *out)
{
    uint32_t extent_pages = space_extent_pages(format);
    uint32_t fragment_count = extent_pages / 2;
    uint32_t size = inode_size(extent_pages);
    if (offset < INODES_AT || offset > format->physical_size - size ||
        (offset - INODES_AT) % size != 0)
        return false;
    const uint8_t *inode = page + offset;
    if (get_be64(inode) == 0 || get_be32(inode + INODE_AT_MAGIC) != INODE_MAGIC)
        return false;

    out->id = get_be64(inode);
    out->fragments = inode + INODE_AT_FRAGMENTS;
    out->fragment_count = fragment_count;
    out->used_pages = get_be32(inode + INODE_AT_PARTLY_USED) +
                      (uint64_t)extent_pages * get_be32(inode + INODE_AT_FULL_EXTENTS);
    for (uint32_t i = 0; i < fragment_count; i++)
        out->used_pages += get_be32(out->fragments + i * sizeof(uint32_t)) != PAGE_NONE;
    return true;
}

bool space_has_first_inode(const uint8_t *page)
{
    uint32_t magic = get_be32(page + INODES_AT + INODE_AT_MAGIC);
    return magic == INODE_MAGIC || magic == INODE_MAGIC_FREED;
}
