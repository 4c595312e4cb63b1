/* How the pages of one tablespace are stored, as its page 0 tells. */
#pragma once

#include "crypto/key_source.h"
#include "innodb/page/page.h"

enum crypt_kind {
    CRYPT_NONE,
    CRYPT_MARIADB,
    CRYPT_KEYRING, /* MySQL's or Percona's keyring */
};

struct space_format {
    uint32_t id;
    uint32_t flags;
    uint32_t logical_size;
    uint32_t physical_size;
    enum dialect dialect;
    bool full_crc32;
    bool zip;             /* ROW_FORMAT=COMPRESSED */
    bool page_compressed; /* MariaDB's PAGE_COMPRESSED */
    bool shared;          /* a general tablespace of MySQL */
    enum crypt_kind crypt;
    bool encrypts; /* changed pages must be encrypted */
    uint32_t key_id;
    uint8_t salt[KEY_SEED_SIZE];
    uint8_t key_info[KEY_INFO_SIZE]; /* under a keyring; zeros if its pages cannot be read */
};

/* Whether `keys` have the key that changed pages are encrypted with. */
bool space_has_key(const struct space_format *format, const struct key_source *keys);

/* Takes key info that page 0 once had. If that is another key, the space was decrypted since, and
 * its pages count as unreadable. */
void space_format_check_earlier_key(struct space_format *format, const uint8_t *info);

/* Fills in all but the crypt data, from the first PAGE_SIZE_MIN bytes of page 0. `logical_size` is
 * the server's, or 0 if it is not known. False if the flags are invalid or contradict it. */
bool space_format_parse(const uint8_t *page0, enum dialect dialect, uint32_t logical_size,
                        struct space_format *out);

/* Adds the crypt data, from the whole of page 0. */
void space_format_read_crypt(struct space_format *format, const uint8_t *page0);

/* For a file with no backup around it. `size` bytes of page 0 are there, PAGE_SIZE_MIN at least. */
enum dialect space_format_guess_dialect(const uint8_t *page0, size_t size);

/* The formats to try on a file whose page 0 is of no use, for each size of page. */
enum { FORMAT_CANDIDATES = 10 };
struct space_format space_format_candidate(unsigned layout, uint32_t size, enum dialect dialect);

/* The `enum compression` that changed pages get. */
unsigned space_compression(const struct space_format *format);

/* Pages in an extent. */
uint32_t space_extent_pages(const struct space_format *format);

/* Where the extent descriptors of a page end. On page 0, crypt data and the SDI root follow. */
uint32_t space_descriptors_end(const struct space_format *format);

/* The page that holds the extent descriptor of page `number`. */
static inline uint32_t space_descriptor_page(const struct space_format *format, uint32_t number)
{
    return number - number % format->physical_size;
}

/* Whether that page, decoded, marks `number` as used. Valid only below FSP_SIZE and FREE_LIMIT. */
bool space_descriptor_in_use(const struct space_format *format, const uint8_t *descriptors,
                             uint32_t number);

/* The id of the segment that owns the whole extent of that page, or 0. */
uint64_t space_descriptor_segment(const struct space_format *format, const uint8_t *descriptors,
                                  uint32_t number);

/* The inode of a file segment, inside a page. */
struct segment_inode {
    uint64_t id;
    uint64_t used_pages;
    const uint8_t *fragments; /* big-endian page numbers, or PAGE_NONE */
    uint32_t fragment_count;
};

/* False if no inode in use is at `offset` of the decoded page. */
bool space_read_inode(const struct space_format *format, const uint8_t *page, uint32_t offset,
                      struct segment_inode *out);

/* Whether the first inode of a decoded page has the magic number of a used or a freed one. */
bool space_has_first_inode(const uint8_t *page);
