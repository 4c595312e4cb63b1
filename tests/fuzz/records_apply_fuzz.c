/* The input is a byte of options, the two-byte size of an image, the image, and records. The image
 * is laid over an empty index page, so that even a short input reaches the code for rows. */
#include <stdlib.h>

#include "innodb/record/zip.h"
#include "redo/records.h"

enum { OPTION_LEGACY = 1, OPTION_MYSQL = 2, OPTION_ZIP = 4, OPTION_REDUNDANT = 64 };
enum { OPTION_MYSQL_8 = 128 };
enum { OPTION_SIZE_SHIFT = 3, OPTION_SIZE_MASK = 7 };
enum { INPUT_AT_IMAGE_SIZE = 1, INPUT_AT_IMAGE = 3, PAGE_NUMBER = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct space_format format_of(uint8_t options)
{
    bool zip = options & OPTION_ZIP;
    uint32_t size = PAGE_SIZE_MIN << (options >> OPTION_SIZE_SHIFT & OPTION_SIZE_MASK);
    size = (uint32_t)min_u64(size, zip ? ZIP_FRAME_MAX : PAGE_SIZE_MAX);
    return (struct space_format){
        .id = 1,
        .logical_size = zip ? ZIP_FRAME_MAX : size,
        .physical_size = size,
        .dialect = options & OPTION_MYSQL ? DIALECT_MYSQL : DIALECT_MARIADB,
        .zip = zip,
    };
}

/* A key, the system columns, and a field that may hold a BLOB. */
static void create_zip_page(uint8_t *page, uint32_t size)
{
    static const uint8_t codes[] = {0x80, 0x01, 0x80, 0x06, 0x80, 0x07, 0x7F, 0xFF};
    struct rec_layout layout = {.codes = codes, .count = 4, .core_count = 4, .key_count = 1};
    struct zip_page *zip = calloc(1, sizeof *zip);
    if (!zip)
        abort();
    zip->frame_size = ZIP_FRAME_MAX;
    index_create(zip->frame, zip->frame_size, true, PAGE_TYPE_BTREE);
    if (!zip_describe(zip, &layout) || !zip_compress(zip, 0) || !zip_pack(zip, page, size))
        abort();
    free(zip);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < INPUT_AT_IMAGE)
        return 0;
    struct space_format format = format_of(data[0]);
    size_t image_size = get_be16(data + INPUT_AT_IMAGE_SIZE);
    if (image_size > format.physical_size || image_size > size - INPUT_AT_IMAGE)
        return 0;

    uint8_t *page = calloc(1, format.physical_size);
    if (!page)
        abort();
    if (format.zip)
        create_zip_page(page, format.physical_size);
    else
        index_create(page, format.physical_size, !(data[0] & OPTION_REDUNDANT), PAGE_TYPE_BTREE);
    memcpy(page, data + INPUT_AT_IMAGE, image_size);

    struct redo_piece piece = {.bytes = data + INPUT_AT_IMAGE + image_size,
                               .size = (uint32_t)(size - INPUT_AT_IMAGE - image_size)};
    const struct record_format *records =
        data[0] & OPTION_LEGACY ? records_legacy() : records_physical();
    if (data[0] & OPTION_MYSQL_8)
        records = records_mysql8();
    struct replay_scratch scratch = {0};
    struct error err;
    if (!records->apply(&scratch, &format, PAGE_NUMBER, (struct redo_selection){&piece, 1}, page,
                        &err) &&
        err.code != CODE_REDO_MISMATCH)
        abort();
    replay_scratch_free(&scratch);
    free(page);
    return 0;
}
