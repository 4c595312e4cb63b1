/* The input is a byte of options, four of tablespace flags, and the start of a page. The page is
 * read as page 0, decoded, and also sealed as if it were plain: that must give a sound page. */
#include <stdlib.h>

#include "crypto/key_file.h"
#include "innodb/page/codec.h"
#include "innodb/page/stored_form.h"

enum { OPTION_MYSQL = 1, OPTION_ENCRYPTED = 2, OPTION_CTR = 4, OPTION_FIX_SUM = 8 };
enum { INPUT_AT_FLAGS = 1, INPUT_AT_PAGE = 5 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_as_page0(struct space_format format, const uint8_t *page)
{
    struct segment_inode inode;
    space_format_guess_dialect(page, format.physical_size);
    space_format_read_crypt(&format, page);
    space_descriptor_in_use(&format, page, page_number(page));
    space_read_inode(&format, page, get_be16(page), &inode);
}

/* Lets the input past the checksum, to the ciphers and decompressors. */
static void fix_sum(const struct space_format *format, uint8_t *page)
{
    uint32_t size = page_stored_size(format, page);
    if (format->full_crc32)
        put_be32(page + size - CHECKSUM_SIZE, checksum_full(page, size));
    else
        put_be32(page + OLD_AT_CRYPT_CHECKSUM,
                 checksum_crc32(page, format->physical_size, format->zip));
}

static void exercise(struct page_codec *codec, const struct space_format *format, uint8_t *page)
{
    uint32_t number = page_number(page);
    struct page_result result;
    struct error err;
    page_decode(codec, format, number, page, &result, &err);

    put_be32(page + PAGE_AT_SPACE, format->id);
    if (page_seal(codec, format, number, page, &err) &&
        (!page_decode(codec, format, number, page, &result, &err) || result.state != PAGE_SOUND))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < INPUT_AT_PAGE)
        return 0;
    uint8_t page0[PAGE_SIZE_MIN] = {0};
    put_be32(page0 + FSP_AT_SPACE, 1);
    put_be32(page0 + FSP_AT_FLAGS, get_be32(data + INPUT_AT_FLAGS));
    enum dialect dialect = data[0] & OPTION_MYSQL ? DIALECT_MYSQL : DIALECT_MARIADB;
    struct space_format format;
    if (!space_format_parse(page0, dialect, 0, &format))
        return 0;
    if (dialect == DIALECT_MARIADB && (data[0] & OPTION_ENCRYPTED)) {
        format.crypt = CRYPT_MARIADB;
        format.encrypts = true;
        format.key_id = 1;
    }

    static const uint8_t key_text[] = "1;000102030405060708090a0b0c0d0e0f";
    struct key_source keys = {0};
    struct error err;
    if (!key_file_parse(key_text, sizeof key_text - 1, NULL, &keys.file, &err))
        abort();
    keys.mode = data[0] & OPTION_CTR ? CIPHER_CTR : CIPHER_CBC;
    struct page_codec *codec = page_codec_new(&keys);
    uint8_t *page = calloc(1, format.physical_size);
    if (!codec || !page)
        abort();

    memcpy(page, data + INPUT_AT_PAGE, min_u64(size - INPUT_AT_PAGE, format.physical_size));
    read_as_page0(format, page);
    if (data[0] & OPTION_FIX_SUM)
        fix_sum(&format, page);
    exercise(codec, &format, page);
    free(page);
    page_codec_free(codec);
    key_file_free(keys.file);
    return 0;
}
