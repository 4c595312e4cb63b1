/* From a plain page to its stored form: stamp, compress, encrypt, and sum up the result. */
#include <inttypes.h>

#include "innodb/page/workspace.h"

static void put_full_checksum(uint8_t *page, uint32_t size)
{
    put_be32(page + size - CHECKSUM_SIZE, checksum_full(page, size));
}

/* Completes the plain page. The checksum of the full_crc32 layout comes later. */
static void stamp(const struct space_format *format, uint32_t number, uint8_t *page)
{
    bool has_key_version =
        format->dialect == DIALECT_MARIADB && !stored_always_plain(format, number);
    if (!format->zip)
        put_be32(page + stored_lsn_copy_at(format), page_lsn(page));
    if (format->full_crc32) {
        if (has_key_version)
            put_be32(page + FULL_AT_KEY_VERSION, 0);
        return;
    }
    /* An R-tree page counts its splits there, and keeps the count where the vendor's does. */
    if (has_key_version && (page_type(page) != PAGE_TYPE_RTREE || !format->encrypts))
        memset(page + OLD_AT_KEY_VERSION, 0, FLUSH_LSN_SIZE);
    uint32_t sum = checksum_crc32(page, format->physical_size, format->zip);
    put_be32(page + OLD_AT_CHECKSUM, sum);
    if (!format->zip)
        put_be32(page + format->physical_size - PAGE_TRAILER_SIZE, sum);
}

static bool may_transform(const struct space_format *format, uint32_t number, const uint8_t *page)
{
    return !stored_always_plain(format, number) && page_type(page) != PAGE_TYPE_HEADER &&
           page_type(page) != PAGE_TYPE_DESCRIPTORS;
}

static void put_payload(const struct space_format *format, uint8_t *page, uint32_t start,
                        const uint8_t *payload, size_t size)
{
    memcpy(page + start, payload, size);
    memset(page + start + size, 0, format->physical_size - start - size);
}

static void wrap_full(const struct space_format *format, uint8_t *page, const uint8_t *payload,
                      size_t payload_size)
{
    bool has_length = compression_needs_length(space_compression(format));
    size_t used = FULL_AT_PAYLOAD + payload_size + has_length + CHECKSUM_SIZE;
    size_t units = (used + FULL_SIZE_UNIT - 1) / FULL_SIZE_UNIT;
    if (units * FULL_SIZE_UNIT >= format->physical_size)
        return;
    put_be16(page + PAGE_AT_TYPE, STORED_FULL_COMPRESSED | units);
    put_payload(format, page, FULL_AT_PAYLOAD, payload, payload_size);
    if (has_length)
        page[units * FULL_SIZE_UNIT - CHECKSUM_SIZE - 1] = (uint8_t)used;
}

static void wrap_old(const struct space_format *format, uint8_t *page, const uint8_t *payload,
                     size_t payload_size)
{
    uint32_t start = format->encrypts ? OLD_ENCRYPTED_AT_PAYLOAD : OLD_AT_PAYLOAD;
    if (start + payload_size > format->physical_size - PAGE_TRAILER_SIZE)
        return;
    put_be32(page + OLD_AT_CHECKSUM, CHECKSUM_NONE);
    put_be16(page + OLD_AT_PAYLOAD_SIZE, payload_size);
    if (format->encrypts) {
        put_be16(page + PAGE_AT_TYPE, STORED_OLD_COMPRESSED_ENCRYPTED);
        put_be16(page + OLD_ENCRYPTED_AT_ALGORITHM, space_compression(format));
    } else {
        put_be16(page + PAGE_AT_TYPE, STORED_OLD_COMPRESSED);
        put_be64(page + OLD_AT_ALGORITHM, space_compression(format));
    }
    put_payload(format, page, start, payload, payload_size);
}

/* Leaves the page as it is unless it shrinks. */
static void compress_page(struct page_codec *codec, const struct space_format *format,
                          uint8_t *page)
{
    size_t size =
        compression_pack(space_compression(format), page, format->physical_size, codec->scratch);
    if (size == 0)
        return;
    if (format->full_crc32)
        wrap_full(format, page, codec->scratch, size);
    else
        wrap_old(format, page, codec->scratch, size);
}

static bool encrypt_page(struct page_codec *codec, const struct space_format *format,
                         const struct stored_shape *shape, uint8_t *page, struct error *err)
{
    uint32_t version = key_newest_version(codec->keys, format->key_id);
    bool found = false;
    if (!codec_select_key(codec, format, version, &found, err))
        return false;
    if (!found)
        return error_set(err, CODE_KEY_MISSING,
                         "key %" PRIu32 " is needed to encrypt a page of space %" PRIu32,
                         format->key_id, format->id);
    if (!codec_encrypt(codec, format, shape, page, err))
        return false;
    if (format->full_crc32) {
        put_be32(page + FULL_AT_KEY_VERSION, version);
    } else {
        put_be32(page + OLD_AT_KEY_VERSION, version);
        put_be32(page + OLD_AT_CRYPT_CHECKSUM,
                 checksum_crc32(page, format->physical_size, format->zip));
    }
    return true;
}

/* With the key that page_can_seal() selected. */
static bool encrypt_under_keyring(struct page_codec *codec, const struct space_format *format,
                                  uint8_t *page, struct error *err)
{
    /* An R-tree page counts its splits where the others keep their plain type. */
    if (page_type(page) == PAGE_TYPE_RTREE) {
        put_be16(page + PAGE_AT_TYPE, STORED_MYSQL_ENCRYPTED_RTREE);
    } else {
        put_be16(page + MYSQL_AT_PLAIN_TYPE, page_type(page));
        put_be16(page + PAGE_AT_TYPE, STORED_MYSQL_ENCRYPTED);
    }
    return keyring_encrypt(&codec->keyring_cipher, page + PAGE_AT_BODY,
                           format->physical_size - PAGE_AT_BODY) ||
           codec_cipher_failed(err);
}

bool page_can_seal(struct page_codec *codec, const struct space_format *format, uint32_t number)
{
    if (format->crypt != CRYPT_KEYRING)
        return !format->encrypts || space_has_key(format, codec->keys);
    if (number == 0)
        return key_info_is_known(format->key_info);
    return keyring_cipher_select(&codec->keyring_cipher, codec->keys, format->id, format->key_info);
}

bool page_seal(struct page_codec *codec, const struct space_format *format, uint32_t number,
               uint8_t *page, struct error *err)
{
    if (format->crypt == CRYPT_KEYRING && !page_can_seal(codec, format, number))
        return error_set(
            err, CODE_KEY_MISSING,
            "a master key of MySQL's keyring is needed to write a page of space %" PRIu32,
            format->id);
    struct stored_shape shape;
    if (!stored_shape_read(format, number, page, &shape) || shape.wrapping != WRAPPING_NONE)
        return error_set(err, CODE_PAGE_DAMAGED,
                         "page %" PRIu32 " of space %" PRIu32
                         " has type %u, which no plain page has",
                         number, format->id, page_type(page));

    stamp(format, number, page);
    if (format->crypt == CRYPT_KEYRING)
        return number == 0 || encrypt_under_keyring(codec, format, page, err);
    bool transform = may_transform(format, number, page);
    if (transform && format->page_compressed && page_type(page) != PAGE_TYPE_ALLOCATED) {
        compress_page(codec, format, page);
        stored_shape_read(format, number, page, &shape);
    }
    /* In the older layout, an R-tree page has no room for a key version. */
    bool has_room = format->full_crc32 || page_type(page) != PAGE_TYPE_RTREE;
    if (transform && format->encrypts && has_room &&
        !encrypt_page(codec, format, &shape, page, err))
        return false;
    if (format->full_crc32)
        put_full_checksum(page, shape.size);
    return true;
}

void page_stamp_flush_lsn(const struct space_format *format, uint8_t *page0, uint64_t lsn)
{
    put_be64(page0 + PAGE_AT_FLUSH_LSN, lsn);
    if (format->full_crc32) /* the older sums skip this field */
        put_full_checksum(page0, format->physical_size);
}
