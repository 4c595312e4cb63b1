/* From a stored page to a verdict and the plain page: check what can be checked without a key,
 * decrypt, decompress, and check the result.
 *
 * Each step returns whether to go on. One that stops has set the verdict, or else `failed`. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "innodb/page/workspace.h"

/* The first record of every index page, in the two row formats. */
#define INFIMUM "infimum"
enum { INFIMUM_AT_COMPACT = 99, INFIMUM_AT_REDUNDANT = 101 };
/* In ROW_FORMAT=COMPRESSED, a zlib stream (RFC 1950) takes the place of the records. */
enum { ZIP_AT_STREAM = 94, ZLIB_METHOD_DEFLATE = 8, ZLIB_HEADER_DIVISOR = 31 };
enum { INDEX_LEVEL_LIMIT = 256 };

struct decoding {
    struct page_codec *codec;
    const struct space_format *format;
    uint32_t number;
    const uint8_t *stored;
    struct stored_shape shape;
    const uint8_t *page;   /* as far as it is decoded */
    enum page_state blame; /* the verdict if a check fails now */
    struct page_result *out;
    struct error *err;
    bool failed;
};

PRINTF_LIKE(2) static bool reject(struct decoding *d, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(d->out->why, sizeof d->out->why, format, arguments);
    va_end(arguments);
    d->out->state = d->blame;
    return false;
}

static bool reject_sum(struct decoding *d, const char *which, uint32_t expected, uint32_t found)
{
    return reject(d, "%s: expected %08" PRIx32 ", found %08" PRIx32, which, expected, found);
}

static bool fail(struct decoding *d)
{
    d->failed = true;
    return false;
}

static bool lock(struct decoding *d)
{
    d->out->state = PAGE_LOCKED;
    return false;
}

/* Only a page that a checksum vouches for is known to belong somewhere else. */
static bool check_place(struct decoding *d, const char *what, uint32_t expected, uint32_t found)
{
    if (found == expected)
        return true;
    d->blame = d->out->unverified ? PAGE_DAMAGED : PAGE_MISFILED;
    return reject(d, "expected %s %" PRIu32 ", found %" PRIu32, what, expected, found);
}

static bool check_number(struct decoding *d)
{
    return check_place(d, "page number", d->number, page_number(d->page));
}

static bool check_space_id(struct decoding *d)
{
    /* Servers before MySQL 4.1 left other data in this field, and later ones never clear it. */
    if (d->format->id == SPACE_SYSTEM && !d->format->full_crc32)
        return true;
    return check_place(d, "space id", d->format->id, get_be32(d->page + PAGE_AT_SPACE));
}

static bool check_lsn_copy(struct decoding *d)
{
    uint32_t expected = get_be32(d->page + PAGE_AT_LSN_LOW);
    uint32_t found = get_be32(d->page + stored_lsn_copy_at(d->format));
    return found == expected || reject_sum(d, "LSN in the trailer", expected, found);
}

/* Stops with PAGE_LOCKED if the key is absent. */
static bool decrypt(struct decoding *d)
{
    bool found = false;
    if (!codec_select_key(d->codec, d->format, d->shape.key_version, &found, d->err))
        return fail(d);
    if (!found)
        return lock(d);
    uint8_t *page = memcpy(d->codec->scratch, d->stored, d->shape.size);
    if (!codec_decrypt(d->codec, d->format, &d->shape, page, d->err))
        return fail(d);
    if (d->format->full_crc32)
        put_be32(page + FULL_AT_KEY_VERSION, 0);
    else
        memset(page + OLD_AT_KEY_VERSION, 0, FLUSH_LSN_SIZE);
    d->page = page;
    return true;
}

/* Fills the codec's buffer from byte `from` on. */
static bool unpack(struct decoding *d, uint32_t payload_size, uint32_t from)
{
    if (d->shape.algorithm == COMPRESSION_NONE || d->shape.algorithm > COMPRESSION_LAST)
        return reject(d, "unknown compression algorithm %" PRIu64, d->shape.algorithm);
    enum compression algorithm = (enum compression)d->shape.algorithm;
    uint32_t size = d->format->physical_size - from;
    bool intact = false;
    if (!compression_unpack(algorithm, d->page + d->shape.start, payload_size,
                            d->codec->unpacked + from, size, &intact, d->err))
        return fail(d);
    d->page = d->codec->unpacked;
    return intact || reject(d, "the %s payload does not decompress to %" PRIu32 " bytes",
                            compression_name(algorithm), size);
}

/* MariaDB compresses the whole page, and repeats its header outside. */
static bool unpack_page(struct decoding *d, uint32_t payload_size)
{
    if (!unpack(d, payload_size, 0))
        return false;
    size_t size = PAGE_AT_TYPE - PAGE_AT_NUMBER;
    bool same = memcmp(d->page + PAGE_AT_NUMBER, d->stored + PAGE_AT_NUMBER, size) == 0 &&
                (d->format->full_crc32 ||
                 get_be32(d->page + PAGE_AT_SPACE) == get_be32(d->stored + PAGE_AT_SPACE));
    return same || reject(d, "the header differs from that of the compressed page inside");
}

/* The full_crc32 layout */

static bool unpack_full(struct decoding *d)
{
    uint32_t size = d->shape.end - d->shape.start;
    if (compression_needs_length((enum compression)d->shape.algorithm)) {
        /* The last byte holds the low bits of the size that the page has without padding. */
        uint32_t padding = (uint8_t)(FULL_SIZE_UNIT - d->page[d->shape.end - 1]);
        if (padding + 1 >= size)
            return reject(d, "%" PRIu32 " bytes of padding leave no payload", padding);
        size -= padding + 1;
    }
    return unpack_page(d, size);
}

static bool decode_full(struct decoding *d)
{
    uint32_t expected = checksum_full(d->stored, d->shape.size);
    uint32_t found = get_be32(d->stored + d->shape.end);
    if (found != expected)
        return reject_sum(d, "checksum", expected, found);
    if (!check_number(d))
        return false;

    if (d->shape.key_version) {
        d->out->encrypted = true;
        d->blame = PAGE_UNDECIPHERABLE;
        if (!decrypt(d))
            return false;
    }
    if (d->shape.wrapping == WRAPPING_FULL && !unpack_full(d))
        return false;
    return check_lsn_copy(d) && check_space_id(d);
}

/* The older layout, in which a page may carry the sum of any algorithm */

static bool sum_is_crc32(const struct decoding *d, uint32_t sum)
{
    return sum == checksum_crc32(d->page, d->format->physical_size, d->format->zip);
}

static bool sum_is_big_endian(const struct decoding *d, uint32_t sum)
{
    return sum == checksum_crc32_big_endian(d->page, d->format->physical_size, d->format->zip);
}

static bool sum_is_innodb(const struct decoding *d, uint32_t sum)
{
    return sum == checksum_innodb(d->page, d->format->physical_size, d->format->zip);
}

static uint32_t trailer_sum(const struct decoding *d)
{
    return get_be32(d->page + d->format->physical_size - PAGE_TRAILER_SIZE);
}

/* The CRCs are stored twice. The other sums go with any of three values in the trailer. */
static bool trailer_fits_crc32(const struct decoding *d)
{
    return d->format->zip || trailer_sum(d) == get_be32(d->page + OLD_AT_CHECKSUM);
}

static bool trailer_fits_innodb(const struct decoding *d)
{
    uint32_t sum = trailer_sum(d);
    return d->format->zip || sum == checksum_innodb_trailer(d->page) ||
           sum == get_be32(d->page + PAGE_AT_LSN) || sum == CHECKSUM_NONE;
}

/* Needs no key, since neither the header nor the trailer is encrypted. */
static bool check_old_trailer(struct decoding *d)
{
    if (d->format->zip)
        return true;
    if (!check_lsn_copy(d))
        return false;
    return trailer_fits_crc32(d) || trailer_fits_innodb(d) ||
           reject_sum(d, "checksum in the trailer", get_be32(d->page + OLD_AT_CHECKSUM),
                      trailer_sum(d));
}

static bool check_old_sum(struct decoding *d)
{
    uint32_t sum = get_be32(d->page + OLD_AT_CHECKSUM);
    d->out->unverified = false;
    if (trailer_fits_crc32(d) && sum_is_crc32(d, sum))
        return true;
    if (trailer_fits_innodb(d)) {
        /* Without an LSN, a sum of 0 is a wiped header and not the work of a very old server. */
        d->out->unverified =
            sum == CHECKSUM_NONE || (sum == 0 && !d->format->zip && page_lsn(d->page) != 0);
        if (d->out->unverified || sum_is_innodb(d, sum))
            return true;
    }
    return (trailer_fits_crc32(d) && sum_is_big_endian(d, sum)) ||
           reject_sum(d, "checksum",
                      checksum_crc32(d->page, d->format->physical_size, d->format->zip), sum);
}

static bool check_old_plain(struct decoding *d)
{
    return check_old_trailer(d) && check_old_sum(d) && check_number(d) && check_space_id(d);
}

static bool is_zlib_header(const uint8_t *at)
{
    return (at[0] & 0xF) == ZLIB_METHOD_DEFLATE && get_be16(at) % ZLIB_HEADER_DIVISOR == 0;
}

/* A page with no checksum passes with any key, so look for bytes whose value is known. */
static bool check_known_bytes(struct decoding *d)
{
    if (d->number == PAGE_FIRST_INODES)
        return space_has_first_inode(d->page) || reject(d, "the first inode has no magic number");
    if (page_type(d->page) != PAGE_TYPE_BTREE)
        return true;
    if (d->format->zip)
        return (is_zlib_header(d->page + ZIP_AT_STREAM) &&
                get_be16(d->page + INDEX_AT_LEVEL) < INDEX_LEVEL_LIMIT) ||
               reject(d, "the index page has no valid level and zlib header");
    return memcmp(d->page + INFIMUM_AT_COMPACT, INFIMUM, sizeof INFIMUM) == 0 ||
           memcmp(d->page + INFIMUM_AT_REDUNDANT, INFIMUM, sizeof INFIMUM) == 0 ||
           reject(d, "the index page has no infimum record");
}

static bool decode_old_encrypted(struct decoding *d)
{
    uint32_t sum = get_be32(d->stored + OLD_AT_CRYPT_CHECKSUM);
    if (sum != CHECKSUM_NONE && !sum_is_crc32(d, sum) && !sum_is_innodb(d, sum)) {
        /* Very old clear pages have other data where the key version is now. */
        d->out->encrypted = !check_old_plain(d) && d->out->state == PAGE_DAMAGED;
        if (!d->out->encrypted)
            return d->out->state == PAGE_SOUND;
        return reject_sum(d, "checksum of the encrypted page",
                          checksum_crc32(d->stored, d->format->physical_size, d->format->zip), sum);
    }
    d->out->encrypted = true;
    d->out->unverified = sum == CHECKSUM_NONE;
    if (!check_old_trailer(d) || !check_number(d) || !check_space_id(d))
        return false;
    d->blame = PAGE_UNDECIPHERABLE;
    return decrypt(d) && check_old_sum(d) && (!d->out->unverified || check_known_bytes(d));
}

/* The sum was taken over the whole slot, whose end need not have been stored. No server tests it,
 * so a mismatch alone is not damage. */
static bool wrapped_sum_matches(const struct decoding *d)
{
    uint8_t *slot = memcpy(d->codec->scratch, d->stored, d->shape.size);
    memset(slot + d->shape.size, 0, d->format->physical_size - d->shape.size);
    return get_be32(slot + OLD_AT_CRYPT_CHECKSUM) ==
           checksum_crc32(slot, d->format->physical_size, false);
}

static bool decode_old_wrapped(struct decoding *d)
{
    uint32_t sum = get_be32(d->stored + OLD_AT_CHECKSUM);
    if (sum != CHECKSUM_NONE)
        return reject_sum(d, "mark of a compressed page", CHECKSUM_NONE, sum);
    if (d->shape.key_version) {
        d->out->encrypted = true;
        d->out->unverified = !wrapped_sum_matches(d);
        d->blame = d->out->unverified ? PAGE_DAMAGED : PAGE_UNDECIPHERABLE;
        if (!check_number(d) || !check_space_id(d) || !decrypt(d))
            return false;
    }
    return unpack_page(d, d->shape.end - d->shape.start) && check_old_plain(d);
}

/* MySQL's additions to the older layout */

static bool decode_mysql_wrapped(struct decoding *d)
{
    uint8_t *header = memcpy(d->codec->unpacked, d->stored, PAGE_AT_BODY);
    put_be16(header + PAGE_AT_TYPE, get_be16(d->stored + MYSQL_AT_PLAIN_TYPE));
    memset(header + PAGE_AT_FLUSH_LSN, 0, FLUSH_LSN_SIZE);
    return unpack(d, d->shape.end - d->shape.start, PAGE_AT_BODY) && check_old_plain(d);
}

static bool is_keyring_encrypted(const struct decoding *d)
{
    unsigned type = page_type(d->stored);
    return d->format->crypt == CRYPT_KEYRING && d->number != 0 && type >= STORED_MYSQL_ENCRYPTED &&
           type <= STORED_MYSQL_ENCRYPTED_RTREE;
}

/* With the selected key. Decoding then goes on as if the decrypted page had been stored. */
static bool decode_under_key(struct decoding *d)
{
    uint32_t size = d->format->physical_size - PAGE_AT_BODY;
    uint8_t *page = memcpy(d->codec->scratch, d->stored, d->format->physical_size);
    if (page_type(page) == STORED_MYSQL_COMPRESSED_ENCRYPTED) {
        size = min_u64(size, max_u64(get_be16(page + MYSQL_AT_PAYLOAD_SIZE), KEYRING_CIPHER_MIN));
        put_be16(page + PAGE_AT_TYPE, STORED_MYSQL_COMPRESSED);
    } else if (page_type(page) == STORED_MYSQL_ENCRYPTED_RTREE) {
        put_be16(page + PAGE_AT_TYPE, PAGE_TYPE_RTREE);
    } else {
        put_be16(page + PAGE_AT_TYPE, get_be16(page + MYSQL_AT_PLAIN_TYPE));
        put_be16(page + MYSQL_AT_PLAIN_TYPE, 0);
    }
    if (!keyring_decrypt(&d->codec->keyring_cipher, page + PAGE_AT_BODY, size)) {
        (void)codec_cipher_failed(d->err);
        return fail(d);
    }
    d->stored = d->page = page;
    if (!stored_shape_read(d->format, d->number, page, &d->shape))
        return reject(d, "a compressed size of %" PRIu32 " does not fit", d->shape.size);
    return d->shape.wrapping == WRAPPING_MYSQL ? decode_mysql_wrapped(d) : check_old_plain(d);
}

static bool decode_keyring_encrypted(struct decoding *d)
{
    d->out->encrypted = true;
    d->out->unverified = true;
    if (!check_number(d) || !check_space_id(d))
        return false;
    /* Version 1 encrypts up to a block size of the source's disk, which is not recorded. */
    bool unknown_form = page_type(d->stored) == STORED_MYSQL_COMPRESSED_ENCRYPTED &&
                        d->stored[MYSQL_AT_VERSION] == 1;
    if (unknown_form || !keyring_cipher_select(&d->codec->keyring_cipher, d->codec->keys,
                                               d->format->id, d->format->key_info))
        return lock(d);
    d->out->unverified = false;
    return decode_under_key(d);
}

static bool decode(struct decoding *d)
{
    if (!stored_shape_read(d->format, d->number, d->stored, &d->shape))
        return reject(d, "a compressed size of %" PRIu32 " does not fit a page of %" PRIu32,
                      d->shape.size, d->format->physical_size);
    if (d->format->full_crc32)
        return decode_full(d);
    if (d->shape.wrapping == WRAPPING_OLD)
        return decode_old_wrapped(d);
    if (d->shape.wrapping == WRAPPING_MYSQL)
        return decode_mysql_wrapped(d);
    if (is_keyring_encrypted(d))
        return decode_keyring_encrypted(d);
    return d->shape.key_version ? decode_old_encrypted(d) : check_old_plain(d);
}

bool page_decode(struct page_codec *codec, const struct space_format *format, uint32_t number,
                 const uint8_t *stored, struct page_result *out, struct error *err)
{
    *out = (struct page_result){.state = PAGE_SOUND};
    if (all_zero(stored, format->physical_size)) {
        out->state = PAGE_EMPTY;
        return true;
    }
    struct decoding d = {.codec = codec,
                         .format = format,
                         .number = number,
                         .stored = stored,
                         .page = stored,
                         .blame = PAGE_DAMAGED,
                         .out = out,
                         .err = err};
    if (decode(&d))
        out->plain = d.page;
    else if (out->state != PAGE_LOCKED)
        out->unverified = false;
    return !d.failed;
}

bool page_decode_format(const uint8_t *page0, size_t size, enum dialect dialect,
                        uint32_t logical_size, struct space_format *out, struct error *err)
{
    struct space_format format;
    struct page_result result;
    if (size < PAGE_SIZE_MIN || !space_format_parse(page0, dialect, logical_size, &format) ||
        format.physical_size > size)
        return true;
    format.id = out->id == SPACE_NONE ? format.id : out->id;
    struct page_codec *codec = page_codec_new(NULL); /* page 0 is never encrypted */
    bool ok = codec ? page_decode(codec, &format, 0, page0, &result, err) : error_no_memory(err);
    if (ok && result.state == PAGE_SOUND) {
        space_format_read_crypt(&format, result.plain);
        *out = format;
    }
    page_codec_free(codec);
    return ok;
}
