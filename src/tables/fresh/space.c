#include "tables/fresh/space.h"

#include <openssl/rand.h>

#include "innodb/page/extent.h"
#include "innodb/page/new_format.h"

/* Some servers refuse a file that is newer than their own log. None is older than this. */
enum { FRESH_LSN = 1 };
enum { EXTENT_PAGES_MAX = 256, DESCRIPTOR_PAGES = 2 /* with the change buffer's bitmap */ };
enum { PAGE_BIT_FREE = 1, PAGE_BIT_CLEAN = 2 };

#define NO_EXTENT UINT32_MAX

struct extent_list {
    uint32_t length;
    uint32_t first;
    uint32_t last;
};

/* It gets single pages until it has half an extent of them, and whole extents from then on. */
struct fresh_segment {
    uint32_t fragments[EXTENT_PAGES_MAX / 2];
    uint32_t fragment_count;
    uint32_t extent; /* its newest; 0 if it has none */
    struct extent_list partly_used;
    struct extent_list full;
};

struct address {
    uint32_t page;
    uint32_t offset;
};

static const struct address nowhere = {PAGE_NONE, 0};

static bool starts_with_descriptors(const struct fresh_space *space, size_t extent)
{
    return extent * space->extent_pages % space->format.physical_size == 0;
}

/* An extent that begins with descriptors can only be one of fragments, and is added on the way. */
static bool add_extent(struct fresh_space *space, unsigned segment_id, struct error *err)
{
    if ((space->extents.count + 2) * space->extent_pages >= PAGE_NONE)
        return error_set(err, CODE_LIMIT, "the table is too large for one tablespace");
    if (starts_with_descriptors(space, space->extents.count)) {
        if (!vec_push(&space->extents, (struct fresh_extent){.used = DESCRIPTOR_PAGES}))
            return error_no_memory(err);
        if (!segment_id)
            return true;
    }
    return vec_push(&space->extents, (struct fresh_extent){.segment = (uint16_t)segment_id}) ||
           error_no_memory(err);
}

static uint32_t take_from(struct fresh_space *space, uint32_t extent)
{
    return extent * space->extent_pages + space->extents.items[extent].used++;
}

static bool take_fragment(struct fresh_space *space, uint32_t *number, struct error *err)
{
    for (;; space->fragment_extent++) {
        if (space->fragment_extent == space->extents.count && !add_extent(space, 0, err))
            return false;
        const struct fresh_extent *extent = &space->extents.items[space->fragment_extent];
        if (!extent->segment && extent->used < space->extent_pages)
            break;
    }
    *number = take_from(space, space->fragment_extent);
    return true;
}

bool fresh_page_take(struct fresh_space *space, unsigned segment, uint32_t *number,
                     struct error *err)
{
    struct fresh_segment *owner = &space->segments[segment];
    if (owner->fragment_count < space->extent_pages / 2) {
        if (!take_fragment(space, number, err))
            return false;
        owner->fragments[owner->fragment_count++] = *number;
        return true;
    }
    if (!owner->extent || space->extents.items[owner->extent].used == space->extent_pages) {
        if (!add_extent(space, segment + 1, err))
            return false;
        owner->extent = (uint32_t)space->extents.count - 1;
    }
    *number = take_from(space, owner->extent);
    return true;
}

static uint32_t inodes_per_page(const struct fresh_space *space)
{
    return (space->format.physical_size - INODES_AT - INODES_MARGIN) /
           inode_size(space->extent_pages);
}

static bool take_inode_page(struct fresh_space *space, struct error *err)
{
    uint32_t number;
    return take_fragment(space, &number, err) &&
           (vec_push(&space->inode_pages, number) || error_no_memory(err));
}

bool fresh_space_open(struct fresh_space *space, const struct file *file,
                      const struct space_format *format, unsigned index_count, struct error *err)
{
    *space = (struct fresh_space){.file = file, .format = *format};
    if (!format->physical_size || !index_count || index_count > FRESH_INDEXES_MAX)
        return error_set(err, CODE_UNSUPPORTED,
                         "no tablespace has this page size or number of indexes");
    space->extent_pages = space_extent_pages(format);
    space->segment_count = top_segment(index_count);
    space->segments = calloc(space->segment_count, sizeof *space->segments);
    space->first_page = calloc(1, format->physical_size);
    space->scratch = malloc(format->physical_size);
    space->codec = page_codec_new(NULL);
    if (!space->segments || !space->first_page || !space->scratch || !space->codec)
        return error_no_memory(err);

    bool ok = take_inode_page(space, err);
    uint32_t root;
    for (unsigned index = 0; ok && index < index_count; index++)
        ok = fresh_page_take(space, top_segment(index), &root, err);
    while (ok && space->inode_pages.count * inodes_per_page(space) < space->segment_count)
        ok = take_inode_page(space, err);
    return ok;
}

bool fresh_space_encrypt(struct fresh_space *space, const uint8_t *like_page0,
                         const struct key_source *keys, struct error *err)
{
    /* With the salt of another file, two different pages could get the same key stream. */
    uint8_t salt[KEY_SEED_SIZE];
    if (RAND_bytes(salt, sizeof salt) != 1)
        return error_set(err, CODE_IO, "the system gives no random numbers");
    space_format_copy_crypt(&space->format, space->first_page, like_page0, salt);
    page_codec_free(space->codec);
    space->codec = page_codec_new(keys);
    return space->codec || error_no_memory(err);
}

void fresh_space_close(struct fresh_space *space)
{
    page_codec_free(space->codec);
    free(space->first_page);
    free(space->scratch);
    free(space->segments);
    vec_free(&space->extents);
    vec_free(&space->inode_pages);
    *space = (struct fresh_space){0};
}

bool fresh_page_write(struct fresh_space *space, uint32_t number, uint8_t *page, struct error *err)
{
    const struct space_format *format = &space->format;
    put_be32(page + PAGE_AT_NUMBER, number);
    put_be64(page + PAGE_AT_LSN, FRESH_LSN);
    put_be32(page + PAGE_AT_SPACE, format->id);
    if (!page_seal(space->codec, format, number, page, err))
        return false;
    uint32_t size = page_stored_size(format, page);
    space->bytes_written += size;
    return file_write(space->file, page, size, (uint64_t)number * format->physical_size, err);
}

static void put_address(uint8_t *at, struct address address)
{
    put_be32(at, address.page);
    put_be16(at + sizeof(uint32_t), address.offset);
}

static void put_node(uint8_t *at, struct address previous, struct address next)
{
    put_address(at, previous);
    put_address(at + ADDRESS_SIZE, next);
}

static void put_base(uint8_t *at, uint32_t length, struct address first, struct address last)
{
    put_be32(at, length);
    put_address(at + LIST_AT_FIRST, length ? first : nowhere);
    put_address(at + LIST_AT_LAST, length ? last : nowhere);
}

void fresh_name_segments(const struct fresh_space *space, unsigned index, uint8_t *root)
{
    for (unsigned segment = top_segment(index); segment <= leaf_segment(index); segment++) {
        uint8_t *at =
            root + (segment == top_segment(index) ? INDEX_AT_TOP_SEGMENT : INDEX_AT_LEAF_SEGMENT);
        uint32_t slot = segment % inodes_per_page(space);
        put_be32(at, space->format.id);
        put_address(at + sizeof(uint32_t),
                    (struct address){space->inode_pages.items[segment / inodes_per_page(space)],
                                     INODES_AT + slot * inode_size(space->extent_pages)});
    }
}

static struct address extent_node(const struct fresh_space *space, uint32_t extent)
{
    if (extent == NO_EXTENT)
        return nowhere;
    uint32_t per_page = space->format.physical_size / space->extent_pages;
    return (struct address){space_descriptor_page(&space->format, extent * space->extent_pages),
                            descriptor_offset(space->extent_pages, extent % per_page) +
                                DESCRIPTOR_AT_NODE};
}

static void put_list(const struct fresh_space *space, uint8_t *at, struct extent_list list)
{
    put_base(at, list.length, extent_node(space, list.first), extent_node(space, list.last));
}

/* Puts each extent into the list where it belongs, and the space's own lists into page 0. */
static void link_extents(struct fresh_space *space)
{
    struct fresh_segment of_fragments = {0};
    uint32_t fragments_used = 0;
    for (uint32_t i = 0; i < space->extents.count; i++) {
        struct fresh_extent *extent = &space->extents.items[i];
        struct fresh_segment *owner =
            extent->segment ? &space->segments[extent->segment - 1] : &of_fragments;
        bool is_full = extent->used == space->extent_pages;
        struct extent_list *list = is_full ? &owner->full : &owner->partly_used;
        extent->previous = list->length ? list->last : NO_EXTENT;
        extent->next = NO_EXTENT;
        *(list->length++ ? &space->extents.items[list->last].next : &list->first) = i;
        list->last = i;
        if (!extent->segment && !is_full)
            fragments_used += extent->used;
    }
    uint8_t *page = space->first_page;
    put_be32(page + FSP_AT_FRAGMENTS_USED, fragments_used);
    put_list(space, page + FSP_AT_FREE_LIST, (struct extent_list){0});
    put_list(space, page + FSP_AT_FREE_FRAGMENTS_LIST, of_fragments.partly_used);
    put_list(space, page + FSP_AT_FULL_FRAGMENTS_LIST, of_fragments.full);
}

static void put_inode(const struct fresh_space *space, unsigned number, uint8_t *inode)
{
    const struct fresh_segment *segment = &space->segments[number];
    put_be64(inode, number + 1);
    if (segment->partly_used.length)
        put_be32(inode + INODE_AT_PARTLY_USED, space->extents.items[segment->extent].used);
    put_list(space, inode + INODE_AT_FREE_EXTENTS, (struct extent_list){0});
    put_list(space, inode + INODE_AT_PARTLY_USED_EXTENTS, segment->partly_used);
    put_list(space, inode + INODE_AT_FULL_EXTENTS, segment->full);
    put_be32(inode + INODE_AT_MAGIC, INODE_MAGIC);
    for (uint32_t i = 0; i < space->extent_pages / 2; i++)
        put_be32(inode + INODE_AT_FRAGMENTS + i * sizeof(uint32_t),
                 i < segment->fragment_count ? segment->fragments[i] : PAGE_NONE);
}

static uint8_t *blank_page(const struct fresh_space *space, enum page_type type)
{
    memset(space->scratch, 0, space->format.physical_size);
    put_be16(space->scratch + PAGE_AT_TYPE, type);
    return space->scratch;
}

/* Nowhere, unless the page is among the first `count`. */
static struct address inodes_node(const struct fresh_space *space, uint32_t page, uint32_t count)
{
    return page < count ? (struct address){space->inode_pages.items[page], PAGE_AT_BODY} : nowhere;
}

/* The full pages form one list. The last page may have room left, and is then the other list. */
static bool write_inodes(struct fresh_space *space, struct error *err)
{
    uint32_t per_page = inodes_per_page(space);
    uint32_t count = (uint32_t)space->inode_pages.count;
    uint32_t full = space->segment_count / per_page;
    put_base(space->first_page + FSP_AT_FULL_INODES_LIST, full, inodes_node(space, 0, full),
             inodes_node(space, full - 1, full));
    put_base(space->first_page + FSP_AT_FREE_INODES_LIST, count - full,
             inodes_node(space, full, count), inodes_node(space, full, count));

    for (uint32_t i = 0; i < count; i++) {
        uint8_t *page = blank_page(space, PAGE_TYPE_INODES);
        put_node(page + PAGE_AT_BODY, inodes_node(space, i - 1, i < full ? full : 0),
                 inodes_node(space, i + 1, full));
        for (uint32_t slot = 0; slot < per_page && i * per_page + slot < space->segment_count;
             slot++)
            put_inode(space, i * per_page + slot,
                      page + INODES_AT + (size_t)slot * inode_size(space->extent_pages));
        if (!fresh_page_write(space, space->inode_pages.items[i], page, err))
            return false;
    }
    return true;
}

static void put_descriptor(const struct fresh_space *space, const struct fresh_extent *extent,
                           uint8_t *at)
{
    unsigned of_fragments =
        extent->used == space->extent_pages ? STATE_FULL_FRAGMENTS : STATE_FREE_FRAGMENTS;
    put_be64(at, extent->segment);
    put_node(at + DESCRIPTOR_AT_NODE, extent_node(space, extent->previous),
             extent_node(space, extent->next));
    put_be32(at + DESCRIPTOR_AT_STATE, extent->segment ? STATE_OF_SEGMENT : of_fragments);
    for (uint32_t page = 0; page < space->extent_pages; page++) {
        unsigned bits = PAGE_BIT_CLEAN | (page < extent->used ? 0 : PAGE_BIT_FREE);
        at[DESCRIPTOR_AT_BITMAP + page / PAGES_PER_BYTE] |=
            (uint8_t)(bits << (page % PAGES_PER_BYTE * BITS_PER_PAGE));
    }
}

static bool write_descriptors(struct fresh_space *space, struct error *err)
{
    uint32_t per_page = space->format.physical_size / space->extent_pages;
    for (uint32_t first = 0; first < space->extents.count; first += per_page) {
        uint8_t *page = first ? blank_page(space, PAGE_TYPE_DESCRIPTORS) : space->first_page;
        for (uint32_t i = 0; i < per_page && first + i < space->extents.count; i++)
            put_descriptor(space, &space->extents.items[first + i],
                           page + descriptor_offset(space->extent_pages, i));
        uint32_t number = first * space->extent_pages;
        if (!fresh_page_write(space, number, page, err) ||
            !fresh_page_write(space, number + 1, blank_page(space, PAGE_TYPE_BITMAP), err))
            return false;
    }
    return true;
}

bool fresh_space_finish(struct fresh_space *space, struct error *err)
{
    uint64_t limit = space->extents.count * space->extent_pages;
    /* A small table ends with its last page, as a server's own does. */
    uint64_t size = space->extents.count == 1 ? space->extents.items[0].used : limit;
    uint8_t *page = space->first_page;
    put_be16(page + PAGE_AT_TYPE, PAGE_TYPE_HEADER);
    put_be32(page + FSP_AT_SPACE, space->format.id);
    put_be32(page + FSP_AT_SIZE, size);
    put_be32(page + FSP_AT_FREE_LIMIT, limit);
    put_be32(page + FSP_AT_FLAGS, space->format.flags);
    put_be64(page + FSP_AT_NEXT_SEGMENT, space->segment_count + 1);
    link_extents(space);
    /* A server refuses a file of less than four uncompressed pages. */
    uint64_t bytes = max_u64(size * space->format.physical_size,
                             (uint64_t)fresh_root(1) * space->format.logical_size);
    return write_inodes(space, err) && write_descriptors(space, err) &&
           file_resize(space->file, bytes, err);
}
