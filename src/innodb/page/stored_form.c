#include "innodb/page/stored_form.h"

#include "innodb/page/codec.h"

enum { MYSQL_VERSION_LAST = 2 };

static bool read_full_shape(const struct space_format *format, const uint8_t *stored,
                            struct stored_shape *shape)
{
    unsigned type = page_type(stored);
    if (format->page_compressed && (type & STORED_FULL_COMPRESSED)) {
        shape->wrapping = WRAPPING_FULL;
        shape->algorithm = space_compression(format);
        shape->size = (type - STORED_FULL_COMPRESSED) * FULL_SIZE_UNIT;
        if (shape->size == 0 || shape->size >= format->physical_size)
            return false;
    }
    shape->key_version = get_be32(stored + FULL_AT_KEY_VERSION);
    shape->start = FULL_AT_PAYLOAD;
    shape->end = shape->size - CHECKSUM_SIZE;
    return true;
}

static void set_payload(struct stored_shape *shape, enum wrapping wrapping, uint64_t algorithm,
                        uint32_t start, uint32_t size)
{
    shape->wrapping = wrapping;
    shape->algorithm = algorithm;
    shape->start = start;
    shape->end = shape->size = start + size;
}

/* In either dialect, since nothing on page 0 shows that MySQL 5.7 wrote a file. The type alone
 * proves little: very old servers left it unset on some pages. */
static bool has_mysql_wrapping(const struct space_format *format, const uint8_t *stored)
{
    unsigned version = stored[MYSQL_AT_VERSION];
    return page_type(stored) == STORED_MYSQL_COMPRESSED && !format->zip && version >= 1 &&
           version <= MYSQL_VERSION_LAST && stored[MYSQL_AT_ALGORITHM] <= COMPRESSION_LZ4 &&
           get_be16(stored + MYSQL_AT_PLAIN_SIZE) == format->physical_size - PAGE_AT_BODY;
}

static bool read_old_shape(const struct space_format *format, const uint8_t *stored,
                           struct stored_shape *shape)
{
    unsigned type = page_type(stored);
    if (format->page_compressed && type == STORED_OLD_COMPRESSED) {
        set_payload(shape, WRAPPING_OLD, get_be64(stored + OLD_AT_ALGORITHM), OLD_AT_PAYLOAD,
                    get_be16(stored + OLD_AT_PAYLOAD_SIZE));
    } else if (format->page_compressed && type == STORED_OLD_COMPRESSED_ENCRYPTED) {
        set_payload(shape, WRAPPING_OLD, get_be16(stored + OLD_ENCRYPTED_AT_ALGORITHM),
                    OLD_ENCRYPTED_AT_PAYLOAD, get_be16(stored + OLD_AT_PAYLOAD_SIZE));
        shape->key_version = get_be32(stored + OLD_AT_KEY_VERSION);
    } else if (has_mysql_wrapping(format, stored)) {
        set_payload(shape, WRAPPING_MYSQL, stored[MYSQL_AT_ALGORITHM], PAGE_AT_BODY,
                    get_be16(stored + MYSQL_AT_PAYLOAD_SIZE));
    } else {
        shape->start = PAGE_AT_BODY;
        shape->end = shape->size - PAGE_TRAILER_SIZE;
        shape->key_version = get_be32(stored + OLD_AT_KEY_VERSION);
    }
    return shape->size <= format->physical_size;
}

bool stored_shape_read(const struct space_format *format, uint32_t number, const uint8_t *stored,
                       struct stored_shape *out)
{
    *out = (struct stored_shape){.size = format->physical_size};
    bool fits = format->full_crc32 ? read_full_shape(format, stored, out)
                                   : read_old_shape(format, stored, out);
    if (format->crypt != CRYPT_MARIADB || stored_always_plain(format, number))
        out->key_version = 0;
    return fits;
}

uint32_t page_stored_size(const struct space_format *format, const uint8_t *stored)
{
    struct stored_shape shape;
    bool fits = stored_shape_read(format, page_number(stored), stored, &shape);
    return fits ? shape.size : format->physical_size;
}

bool page_hides_id(const struct space_format *format, const uint8_t *stored)
{
    /* The older layout has a checksum in place of the key version, and that is seldom so small. */
    uint32_t version = page_number(stored) ? get_be32(stored + FULL_AT_KEY_VERSION) : 0;
    bool encrypted = version && (format || version <= UINT8_MAX);
    return (!format || format->full_crc32) &&
           (encrypted || page_type(stored) & STORED_FULL_COMPRESSED);
}
