#include "innodb/page/format.h"

#include "crypto/keyring.h"
#include "innodb/page/compress.h"
#include "innodb/page/new_format.h"

enum flag {
    FLAG_NOT_REDUNDANT = 1 << 0,
    FLAG_FULL_CRC32 = 1 << 4,
    FLAG_ATOMIC_BLOBS = 1 << 5,
    FLAG_EARLY_PAGE_COMPRESSED = 1 << 6,
    FLAG_DATA_DIRECTORY = 1 << 10,
    FLAG_MYSQL_SHARED = 1 << 11,
    FLAG_MYSQL_TEMPORARY = 1 << 12,
    FLAG_MYSQL_ENCRYPTED = 1 << 13,
    FLAG_MYSQL_SDI = 1 << 14,
    FLAG_PAGE_COMPRESSED = 1 << 16,

    FLAGS_FULL_CRC32 = (1 << 8) - 1,
    FLAGS_OLD_COMMON = (FLAG_DATA_DIRECTORY << 1) - 1,
    FLAGS_MYSQL_ONLY =
        FLAG_MYSQL_SHARED | FLAG_MYSQL_TEMPORARY | FLAG_MYSQL_ENCRYPTED | FLAG_MYSQL_SDI,
    FLAGS_EARLY = (1 << 18) - 1,
};

/* The lowest bit of each four-bit field. */
enum flag_field {
    FIELD_FULL_SIZE = 0,
    FIELD_ZIP_SIZE = 1,
    FIELD_FULL_ALGORITHM = 5,
    FIELD_OLD_SIZE = 6,
    FIELD_EARLY_LEVEL = 7,
    FIELD_EARLY_SIZE = 13,
};

/* A size is stored as a shift of this. */
enum { SIZE_UNIT = 512, SHIFT_4K = 3, SHIFT_16K = 5, SHIFT_64K = 7 };
enum { COMPRESSION_LEVEL_MAX = 9 };

/* MariaDB's crypt data, counted from the end of the extent descriptors. */
enum {
    CRYPT_AT_MAGIC = 38,
    CRYPT_AT_SCHEME = 44,
    CRYPT_AT_SALT = 46,
    CRYPT_AT_KEY_ID = 66,
    CRYPT_AT_OPTION = 70,
    CRYPT_END = 71,
    CRYPT_OPTION_NEVER = 2,
    KEYRING_AT_STATE = 123, /* not 0 while ALTER TABLESPACE encrypts or decrypts */
};

/* MySQL 8.0 and later write their version, as in 80033, where other pages have a neighbour. */
enum { MYSQL_VERSION_MIN = 80000, MYSQL_VERSION_LIMIT = 1000000 };

static unsigned field(uint32_t flags, enum flag_field at)
{
    return flags >> at & 0xF;
}

static bool parse_full_flags(struct space_format *format)
{
    unsigned shift = field(format->flags, FIELD_FULL_SIZE);
    unsigned algorithm = field(format->flags, FIELD_FULL_ALGORITHM);
    if ((format->flags & ~(uint32_t)FLAGS_FULL_CRC32) || shift < SHIFT_4K || shift > SHIFT_64K ||
        algorithm > COMPRESSION_LAST)
        return false;
    format->full_crc32 = true;
    format->page_compressed = algorithm != COMPRESSION_NONE;
    format->logical_size = format->physical_size = (uint32_t)SIZE_UNIT << shift;
    return true;
}

static bool parse_old_sizes(struct space_format *format, enum flag_field size_field)
{
    uint32_t flags = format->flags;
    unsigned shift = field(flags, size_field);
    if (shift == 0)
        shift = SHIFT_16K;
    else if (shift < SHIFT_4K || shift == SHIFT_16K || shift > SHIFT_64K)
        return false;
    if ((flags & FLAG_ATOMIC_BLOBS) && !(flags & FLAG_NOT_REDUNDANT))
        return false;
    unsigned zip_shift = field(flags, FIELD_ZIP_SIZE);
    if (zip_shift && (!(flags & FLAG_ATOMIC_BLOBS) || zip_shift > shift || shift > SHIFT_16K))
        return false;
    format->zip = zip_shift != 0;
    format->logical_size = (uint32_t)SIZE_UNIT << shift;
    format->physical_size = (uint32_t)SIZE_UNIT << (format->zip ? zip_shift : shift);
    return true;
}

static bool parse_mysql_flags(struct space_format *format)
{
    format->shared = format->flags & FLAG_MYSQL_SHARED;
    format->encrypts = format->flags & FLAG_MYSQL_ENCRYPTED;
    format->crypt = format->encrypts ? CRYPT_KEYRING : CRYPT_NONE;
    return !(format->flags & ~(uint32_t)(FLAGS_OLD_COMMON | FLAGS_MYSQL_ONLY)) &&
           parse_old_sizes(format, FIELD_OLD_SIZE);
}

static bool parse_mariadb_flags(struct space_format *format)
{
    if (format->flags & FLAG_FULL_CRC32)
        return parse_full_flags(format);
    if ((format->flags & ~(uint32_t)(FLAGS_OLD_COMMON | FLAG_PAGE_COMPRESSED)) ||
        !parse_old_sizes(format, FIELD_OLD_SIZE))
        return false;
    format->page_compressed = (format->flags & FLAG_PAGE_COMPRESSED) && !format->zip;
    return true;
}

/* MariaDB 10.1.0 to 10.1.20 put their own fields where the page size belongs. */
static bool parse_early_flags(struct space_format *format)
{
    bool compressed = format->flags & FLAG_EARLY_PAGE_COMPRESSED;
    unsigned level = field(format->flags, FIELD_EARLY_LEVEL);
    if ((format->flags & ~(uint32_t)FLAGS_EARLY) || compressed != (level != 0) ||
        level > COMPRESSION_LEVEL_MAX || !parse_old_sizes(format, FIELD_EARLY_SIZE))
        return false;
    format->page_compressed = compressed && !format->zip;
    return true;
}

static bool try_flags(bool (*parse)(struct space_format *), struct space_format format,
                      uint32_t logical_size, struct space_format *out)
{
    if (!parse(&format) || (logical_size && format.logical_size != logical_size))
        return false;
    *out = format;
    return true;
}

bool space_format_parse(const uint8_t *page0, enum dialect dialect, uint32_t logical_size,
                        struct space_format *out)
{
    /* Of the two copies of the id, this is the one that every checksum covers. */
    struct space_format format = {.id = get_be32(page0 + FSP_AT_SPACE),
                                  .flags = get_be32(page0 + FSP_AT_FLAGS),
                                  .dialect = dialect};
    if (dialect == DIALECT_MYSQL)
        return try_flags(parse_mysql_flags, format, logical_size, out);
    return try_flags(parse_mariadb_flags, format, logical_size, out) ||
           try_flags(parse_early_flags, format, logical_size, out);
}

unsigned space_compression(const struct space_format *format)
{
    if (!format->page_compressed)
        return COMPRESSION_NONE;
    return format->full_crc32 ? field(format->flags, FIELD_FULL_ALGORITHM) : COMPRESSION_ZLIB;
}

static bool has_mariadb_magic(const uint8_t *info)
{
    static const uint8_t magic[] = {0x73, 0x0E, 0x0C, 0x52, 0x45, 0x74};
    return memcmp(info + CRYPT_AT_MAGIC, magic, sizeof magic) == 0;
}

/* Two letters, then a version from 'A' to 'C'. */
static bool has_lettered_magic(const uint8_t *at, const char letters[2])
{
    return memcmp(at, letters, 2) == 0 && at[2] >= 'A' && at[2] <= 'C';
}

/* Percona's format descends from MariaDB's, so its magic is looked for at both places. */
static bool has_keyring_magic(const uint8_t *info)
{
    return has_lettered_magic(info, "lC") || has_lettered_magic(info, "PS") ||
           has_lettered_magic(info + CRYPT_AT_MAGIC, "PS");
}

void space_format_read_crypt(struct space_format *format, const uint8_t *page0)
{
    const uint8_t *info = page0 + space_descriptors_end(format);
    format->crypt = CRYPT_NONE;
    format->encrypts = false;
    memset(format->key_info, 0, sizeof format->key_info);
    if (format->dialect == DIALECT_MYSQL) {
        if ((format->flags & FLAG_MYSQL_ENCRYPTED) || has_keyring_magic(info)) {
            format->crypt = CRYPT_KEYRING;
            format->encrypts = true;
        }
        /* Only Percona encrypts the system tablespace, by rules of its own. */
        if ((format->flags & FLAG_MYSQL_ENCRYPTED) && format->id != SPACE_SYSTEM &&
            !info[KEYRING_AT_STATE])
            key_info_read(info, format->key_info);
    } else if (has_mariadb_magic(info)) {
        format->crypt = CRYPT_MARIADB;
        format->encrypts =
            info[CRYPT_AT_SCHEME] != 0 && info[CRYPT_AT_OPTION] != CRYPT_OPTION_NEVER;
        format->key_id = get_be32(info + CRYPT_AT_KEY_ID);
        memcpy(format->salt, info + CRYPT_AT_SALT, sizeof format->salt);
    }
}

void space_format_check_earlier_key(struct space_format *format, const uint8_t *info)
{
    if (!key_info_is_known(info) || key_info_same_key(format->key_info, info))
        return;
    format->crypt = CRYPT_KEYRING;
    format->encrypts = true;
    memset(format->key_info, 0, sizeof format->key_info);
}

bool space_has_key(const struct space_format *format, const struct key_source *keys)
{
    if (format->crypt == CRYPT_KEYRING)
        return key_info_opens(keys, format->id, format->key_info);
    return key_newest_version(keys, format->key_id);
}

/* A file with no mark of either line counts as MariaDB's, which reads such files of MySQL too. */
enum dialect space_format_guess_dialect(const uint8_t *page0, size_t size)
{
    struct space_format format;
    if (!space_format_parse(page0, DIALECT_MYSQL, 0, &format))
        return DIALECT_MARIADB;
    if (size >= format.physical_size) {
        const uint8_t *info = page0 + space_descriptors_end(&format);
        if (has_mariadb_magic(info))
            return DIALECT_MARIADB;
        if (has_keyring_magic(info))
            return DIALECT_MYSQL;
    }
    uint32_t version = get_be32(page0 + PAGE_AT_PREVIOUS);
    if (version >= MYSQL_VERSION_MIN && version < MYSQL_VERSION_LIMIT)
        return DIALECT_MYSQL;
    /* With no version, the SDI bit is part of a page size in the flags of early MariaDB 10.1. */
    bool marked = (format.flags & FLAGS_MYSQL_ONLY) && !(format.flags & FLAG_MYSQL_SDI);
    return marked ? DIALECT_MYSQL : DIALECT_MARIADB;
}

/* The plain layouts come first. From FULL_COMPRESSED on, there is one for each algorithm. */
struct space_format space_format_candidate(unsigned layout, uint32_t size, enum dialect dialect)
{
    enum { FULL, CLASSIC, ZIP, CLASSIC_COMPRESSED, FULL_COMPRESSED };
    return (struct space_format){
        .flags =
            layout < FULL_COMPRESSED ? 0 : (layout - FULL_COMPRESSED + 1) << FIELD_FULL_ALGORITHM,
        .logical_size = layout == ZIP ? PAGE_SIZE_DEFAULT : size,
        .physical_size = size,
        .dialect = layout == CLASSIC || layout == ZIP ? dialect : DIALECT_MARIADB,
        .full_crc32 = layout == FULL || layout >= FULL_COMPRESSED,
        .zip = layout == ZIP,
        .page_compressed = layout >= CLASSIC_COMPRESSED,
        .crypt = CRYPT_MARIADB,
    };
}

static uint32_t shift_of(uint32_t size)
{
    return (uint32_t)__builtin_ctz(size / SIZE_UNIT);
}

struct space_format space_format_new(const struct space_format *like, uint32_t zip_size,
                                     bool atomic_blobs, bool page_compressed)
{
    struct space_format format = {.id = like->id, .dialect = like->dialect};
    uint32_t shift = shift_of(like->logical_size);
    if (like->full_crc32 && !zip_size) {
        unsigned algorithm = page_compressed ? space_compression(like) : COMPRESSION_NONE;
        format.flags = FLAG_FULL_CRC32 | shift | algorithm << FIELD_FULL_ALGORITHM;
    } else {
        format.flags = (atomic_blobs ? FLAG_NOT_REDUNDANT | FLAG_ATOMIC_BLOBS : 0) |
                       (zip_size ? shift_of(zip_size) << FIELD_ZIP_SIZE : 0) |
                       (shift == SHIFT_16K ? 0 : shift << FIELD_OLD_SIZE) |
                       (page_compressed && like->page_compressed ? FLAG_PAGE_COMPRESSED : 0);
    }
    parse_mariadb_flags(&format); /* MySQL reads these flags alike */
    return format;
}

void space_format_copy_crypt(struct space_format *format, uint8_t *page0, const uint8_t *like_page0,
                             const uint8_t salt[KEY_SEED_SIZE])
{
    uint32_t at = space_descriptors_end(format);
    memcpy(page0 + at + CRYPT_AT_MAGIC, like_page0 + at + CRYPT_AT_MAGIC,
           CRYPT_END - CRYPT_AT_MAGIC);
    memcpy(page0 + at + CRYPT_AT_SALT, salt, KEY_SEED_SIZE);
    space_format_read_crypt(format, page0);
}
