/* Fresh tablespaces of each size and format, read back with the decoders that read servers' files.
 * The drill's modes `ibd` and `export` give them to real servers. */
#include <criterion/criterion.h>

#include "helpers/scratch.h"
#include "innodb/page/new_format.h"
#include "innodb/record/zip.h"
#include "tables/fresh/tree.h"

TestSuite(fresh, .fini = scratch_remove);

enum { INDEXES = 4, VALUE_MAX = 70000 };

/* A key, the system columns, and a value that may be NULL. */
static const uint8_t codes[] = {0x80, 4, 0x80, 6, 0x80, 7, 0x7F, 0xFF};
static const struct rec_layout layout = {codes, 4, 4, .key_count = 1};

struct sample {
    uint32_t page_size;
    uint32_t zip_size;
    bool compact;
    uint32_t local_size;
    uint32_t rows; /* of the first index; the others are empty */
};

static uint32_t value_size(uint32_t row)
{
    return row % 1000 == 7 ? VALUE_MAX : row % 300;
}

static void fill_value(uint8_t *bytes, uint32_t row)
{
    for (uint32_t i = 0; i < value_size(row); i++)
        bytes[i] = (uint8_t)(mix_u64(row + i) % 64);
}

static void write_sample(const char *path, const struct sample *sample,
                         const struct space_format *format)
{
    static uint8_t value[VALUE_MAX];
    struct file file;
    struct fresh_space space;
    struct error err;
    cr_assert(file_create(&file, fs_system(), path, NULL, &err), "%s", err.text);
    cr_assert(fresh_space_open(&space, &file, format, INDEXES, &err), "%s", err.text);
    for (unsigned index = 0; index < INDEXES; index++) {
        struct fresh_tree tree = {&space, index, index + 1,
                                  .style = {&layout, sample->compact, sample->local_size}};
        for (uint32_t row = 0; row < sample->rows && index == 0; row++) {
            uint8_t key[4], system[SYSTEM_COLUMNS_SIZE] = {0};
            put_be32(key, row);
            fill_value(value, row);
            struct fresh_value values[] = {{key, .size = 4},
                                           {system, .size = 6},
                                           {system, .size = 7},
                                           {value, .size = value_size(row), .null = row % 9 == 0}};
            cr_assert(fresh_tree_add(&tree, values, &err), "%s", err.text);
        }
        cr_assert(fresh_tree_finish(&tree, &err), "%s", err.text);
        fresh_tree_close(&tree);
    }
    cr_assert(fresh_space_finish(&space, &err), "%s", err.text);
    fresh_space_close(&space);
    file_close(&file);
}

struct reading {
    const struct sample *sample;
    struct space_format format;
    uint8_t *bytes;
    uint32_t next_row;
};

static uint8_t *page_at(const struct reading *reading, uint32_t number)
{
    return reading->bytes + (size_t)number * reading->format.physical_size;
}

static void expect_row(struct reading *reading, const uint8_t *origin, const struct field *field)
{
    static uint8_t wanted[VALUE_MAX];
    uint32_t row = reading->next_row++;
    cr_assert_eq(get_be32(origin), row);
    cr_assert_eq(field->null, row % 9 == 0);
    if (field->null)
        return;
    fill_value(wanted, row);
    uint32_t local = field->size;
    if (value_size(row) == VALUE_MAX) {
        local -= BLOB_POINTER_SIZE;
        cr_assert_eq(local, reading->sample->local_size);
        cr_assert_eq(get_be32(origin + field->start + field->size - 4), VALUE_MAX - local);
    } else {
        cr_assert_eq(local, value_size(row));
    }
    cr_assert_arr_eq(origin + field->start, wanted, local);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void read_tree(struct reading *reading, uint32_t number)
{
    const struct sample *sample = reading->sample;
    struct zip_page *zip = calloc(1, sizeof *zip);
    struct rec_fields *fields = malloc(sizeof *fields);
    uint8_t *bytes = page_at(reading, number);
    struct index_page page;
    if (sample->zip_size) {
        cr_assert(zip_unpack(zip, bytes, sample->zip_size, sample->page_size));
        bytes = zip->frame;
    }
    cr_assert(index_open(&page, bytes, sample->page_size, sample->compact));
    for (uint32_t rec = rec_next(&page, page.infimum); rec != page.supremum;
         rec = rec_next(&page, rec)) {
        cr_assert(fields_of_rec(&page, &layout, rec, fields));
        if (index_get(&page, INDEX_AT_LEVEL) == 0) {
            expect_row(reading, bytes + rec, &fields->fields[3]);
        } else {
            cr_assert_eq(get_be32(bytes + rec), reading->next_row);
            read_tree(reading, get_be32(bytes + rec + 4));
        }
    }
    free(fields);
    free(zip);
}

/* The pages that are marked as used are sound, and are those that the segments count. */
static void expect_allocation(const struct reading *reading, uint32_t size)
{
    const struct space_format *format = &reading->format;
    struct page_codec *codec = page_codec_new(NULL);
    uint64_t owned = 0;
    for (uint32_t number = 0; number < size; number++) {
        const uint8_t *page = page_at(reading, number);
        const uint8_t *descriptors = page_at(reading, space_descriptor_page(format, number));
        struct page_result result;
        struct error err;
        bool is_used = space_descriptor_in_use(format, descriptors, number);
        cr_assert(page_decode(codec, format, number, page, &result, &err));
        cr_assert_eq(result.state, is_used ? PAGE_SOUND : PAGE_EMPTY, "page %u", number);
        owned +=
            is_used && number % format->physical_size > 1 && page_type(page) != PAGE_TYPE_INODES;
    }
    for (unsigned i = 0; i < 2 * INDEXES; i++) {
        const uint8_t *header = page_at(reading, fresh_root(i / 2)) +
                                (i % 2 ? INDEX_AT_LEAF_SEGMENT : INDEX_AT_TOP_SEGMENT);
        struct segment_inode inode;
        cr_assert(space_read_inode(format, page_at(reading, get_be32(header + 4)),
                                   get_be16(header + 8), &inode));
        owned -= inode.used_pages;
    }
    cr_assert_eq(owned, 0);
    page_codec_free(codec);
}

Test(fresh, every_format_reads_back_as_it_was_written)
{
    /* The small pages reach a second page of descriptors, and need several pages of inodes. */
    static const struct sample samples[] = {
        {16384, 0, true, 0, 0},        {16384, 0, true, 0, 9000},  {4096, 0, false, 768, 70000},
        {8192, 0, true, 768, 5000},    {65536, 0, true, 0, 5000},  {32768, 0, false, 768, 3000},
        {16384, 1024, true, 0, 9000},  {4096, 1024, true, 0, 900}, {16384, 8192, true, 0, 5000},
        {16384, 16384, true, 0, 1000},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const struct sample *sample = &samples[i];
        struct space_format like = {9, .logical_size = sample->page_size, .full_crc32 = i % 2};
        struct space_format format =
            space_format_new(&like, sample->zip_size, !sample->local_size, false);
        const char *path = scratch_path("%zu.ibd", i);
        write_sample(path, sample, &format);

        struct reading reading = {sample, .bytes = disk_read(path, NULL)};
        cr_assert(
            space_format_parse(reading.bytes, DIALECT_MARIADB, sample->page_size, &reading.format));
        cr_assert_eq(reading.format.zip, sample->zip_size != 0);
        expect_allocation(&reading, get_be32(reading.bytes + FSP_AT_SIZE));
        read_tree(&reading, fresh_root(0));
        cr_assert_eq(reading.next_row, sample->rows);
    }
}

Test(fresh, refuses_a_value_that_its_field_cannot_hold)
{
    struct fresh_record record = {.count = 4};
    struct record_style style = {&layout, .compact = true};
    struct error err;
    const struct fresh_value wrong[][4] = {
        {{.size = 3}, {.size = 6}, {.size = 7}, {.size = 1}},
        {{.null = true}, {.size = 6}, {.size = 7}, {.size = 1}},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        record.values = wrong[i];
        cr_assert_not(fresh_record_plan(&record, &style, 8000, &err));
    }
}
