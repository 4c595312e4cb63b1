/* A fresh tablespace: a file that is written once, for IMPORT TABLESPACE.
 *
 * This part hands out its pages as InnoDB does, and at the end writes the pages that tell which
 * are in use. It keeps 16 bytes for each extent. tree.h fills the other pages. */
#pragma once

#include "innodb/page/codec.h"
#include "support/fs.h"
#include "support/vec.h"

/* Each index has two segments. The clustered one is index 0. */
static inline unsigned top_segment(unsigned index)
{
    return 2 * index;
}

static inline unsigned leaf_segment(unsigned index)
{
    return 2 * index + 1;
}

/* Without a .cfg, a server takes the roots to follow each other from here. */
static inline uint32_t fresh_root(unsigned index)
{
    return PAGE_FIRST_INODES + 1 + index;
}

enum { FRESH_INDEXES_MAX = 200 }; /* a server allows 65 or, if it was built so, 129 */

/* Its pages are handed out in order, so a count tells which are in use. */
struct fresh_extent {
    uint32_t previous; /* in its list; known at the end */
    uint32_t next;
    uint16_t used;
    uint16_t segment; /* its owner's id, or 0 for an extent of fragments */
};

struct fresh_space {
    const struct file *file;
    struct space_format format;
    struct page_codec *codec;
    uint32_t extent_pages;
    uint8_t *first_page; /* page 0, which has only the crypt data until the end */
    uint8_t *scratch;    /* one page */

    VEC(struct fresh_extent) extents;
    uint32_t fragment_extent; /* those before it have no fragment left */
    struct fresh_segment *segments;
    unsigned segment_count;
    VEC(uint32_t) inode_pages;
    uint64_t bytes_written;
};

/* `file` must be empty. `format` is one of space_format_new(). Must be closed in any case. */
bool fresh_space_open(struct fresh_space *space, const struct file *file,
                      const struct space_format *format, unsigned index_count, struct error *err);

/* Before any page is written: encrypts the file with the key of the MariaDB tablespace that has
 * this page 0. */
bool fresh_space_encrypt(struct fresh_space *space, const uint8_t *like_page0,
                         const struct key_source *keys, struct error *err);

/* After each index is finished. Does not sync. */
bool fresh_space_finish(struct fresh_space *space, struct error *err);
void fresh_space_close(struct fresh_space *space);

bool fresh_page_take(struct fresh_space *space, unsigned segment, uint32_t *number,
                     struct error *err);

/* Fills in the page's number, LSN and space id, and seals it in place. */
bool fresh_page_write(struct fresh_space *space, uint32_t number, uint8_t *page, struct error *err);

/* Writes into a root where the inodes of its two segments are. */
void fresh_name_segments(const struct fresh_space *space, unsigned index, uint8_t *root);
