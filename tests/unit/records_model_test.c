/* Random inserts and deletes, in every format, against a plain list of rows. After each one the
 * page must hold that list, with a valid directory and every byte of its heap accounted for. */
#include "innodb/record/page_directory.h"
#include "innodb/record/zip.h"
#include "unit/records_support.h"

/* A row is a key, the system columns, and a text whose length is its one byte of header. */
#define LAYOUT "0004 0001 8004 8006 8007 8000"
enum { FIELDS = 4, KEY_SIZE = 4, FIXED_DATA = KEY_SIZE + SYSTEM_COLUMNS_SIZE, TEXT_MAX = 12 };
enum { RECS_MAX = 150, STEPS = 3000, STEPS_PER_TREND = 500, ZIP_SIZE = 8192 };

struct model {
    bool legacy;
    bool compact;
    struct space_format format;
    uint64_t random;
    uint8_t stored[PAGE_SIZE_DEFAULT];
    struct zip_page zip;
    struct index_page page; /* the stored page, or its frame */
    uint32_t count;
    uint32_t keys[RECS_MAX];
    uint32_t origins[RECS_MAX];
};

static uint32_t random_below(struct model *model, uint32_t limit)
{
    return (uint32_t)(mix_u64(++model->random) % limit);
}

static uint32_t data_size(uint32_t key)
{
    return FIXED_DATA + key % TEXT_MAX;
}

static uint32_t header_size(const struct model *model)
{
    return model->compact ? COMPACT_FIXED_SIZE + 1 : REDUNDANT_FIXED_SIZE + FIELDS;
}

static uint8_t data_byte(uint32_t key, uint32_t index)
{
    return (uint8_t)(key >> index % KEY_SIZE * 8);
}

static void add_hex(struct log_bytes *log, const char *text)
{
    struct log_bytes more = hex(text);
    for (size_t i = 0; i < more.size; i++)
        add_byte(log, more.at[i]);
}

static void add_u16(struct log_bytes *log, uint32_t value)
{
    add_byte(log, value >> 8);
    add_byte(log, value);
}

static void add_varint(struct log_bytes *log, uint32_t value)
{
    if (value < 0x80)
        add_byte(log, value);
    else
        add_u16(log, 0x8000 + value - 0x80);
}

static void add_variable_header(struct log_bytes *log, const struct model *model, uint32_t key)
{
    add_byte(log, data_size(key) - (model->compact ? FIXED_DATA : 0));
    if (!model->compact)
        add_hex(log, "11 0a 04");
}

static void add_data(struct log_bytes *log, uint32_t key)
{
    for (uint32_t i = 0; i < data_size(key); i++)
        add_byte(log, data_byte(key, i));
}

static struct log_bytes legacy_start(const struct model *model, unsigned redundant_type,
                                     unsigned compact_type)
{
    struct log_bytes log = {0};
    add_byte(&log, model->compact ? compact_type : redundant_type);
    add_hex(&log, model->compact ? "09 04" LAYOUT : "09 04");
    return log;
}

static uint32_t origin_before(const struct model *model, uint32_t position)
{
    return position ? model->origins[position - 1] : model->page.infimum;
}

static struct log_bytes legacy_insert(const struct model *model, uint32_t position, uint32_t key)
{
    struct log_bytes log = legacy_start(model, 9, 38);
    add_u16(&log, origin_before(model, position));
    add_byte(&log, (header_size(model) + data_size(key)) << 1 | 1);
    add_byte(&log, 0);
    add_byte(&log, header_size(model));
    add_byte(&log, 0);
    add_variable_header(&log, model, key);
    add_hex(&log, model->compact ? "00 0000 0000" : "00 000009 0000");
    add_data(&log, key);
    return log;
}

static bool free_rec_fits(const struct model *model, uint32_t key)
{
    uint32_t row = index_get(&model->page, INDEX_AT_FREE);
    if (row == REC_NONE)
        return false;
    uint32_t stated = model->page.bytes[row - header_size(model)];
    return stated + (model->compact ? FIXED_DATA : 0) >= data_size(key);
}

static struct log_bytes physical_insert(const struct model *model, uint32_t position, uint32_t key)
{
    bool reuse = free_rec_fits(model, key);
    struct log_bytes log = hex("20 00 09 04");
    add_byte(&log, (model->compact ? 6 : 4) + reuse);
    add_varint(&log, origin_before(model, position) - model->page.infimum);
    if (model->compact)
        add_hex(&log, reuse ? "00 08 00 00" : "08 00 00");
    else
        add_hex(&log, "1c 00 00");
    add_variable_header(&log, model, key);
    add_data(&log, key);
    log.at[1] = (uint8_t)(log.size - 16);
    return log;
}

static struct log_bytes physical_delete(const struct model *model, uint32_t position)
{
    struct log_bytes log = hex(model->compact ? "20 09 04 09" : "20 09 04 08");
    add_varint(&log, origin_before(model, position) - model->page.infimum);
    if (model->compact) {
        add_varint(&log, 1);
        add_varint(&log, data_size(model->keys[position]));
    }
    log.at[0] |= (uint8_t)(log.size - 1);
    return log;
}

static struct log_bytes insert_one(struct model *model)
{
    uint32_t position = random_below(model, model->count + 1);
    uint32_t key = random_below(model, UINT32_MAX);
    memmove(&model->keys[position + 1], &model->keys[position],
            (model->count++ - position) * sizeof key);
    model->keys[position] = key;
    return (model->legacy ? legacy_insert : physical_insert)(model, position, key);
}

/* The legacy format can also delete all rows from one on, or all before it. */
static struct log_bytes delete_some(struct model *model)
{
    uint32_t first = random_below(model, model->count);
    uint32_t end = first + 1;
    struct log_bytes log = physical_delete(model, first);
    if (model->legacy) {
        uint32_t choice = random_below(model, 100);
        unsigned kind = choice < 3 ? choice : 0;
        log = legacy_start(model, 14 + kind, 42 + kind);
        add_u16(&log, model->origins[first]);
        if (kind == 1) {
            end = model->count;
        } else if (kind == 2) {
            end = first;
            first = 0;
        }
    }
    memmove(&model->keys[first], &model->keys[end], (model->count - end) * sizeof *model->keys);
    model->count -= end - first;
    return log;
}

static struct log_bytes reorganize(const struct model *model)
{
    struct log_bytes log = legacy_start(model, 18, model->format.zip ? 53 : 46);
    if (model->format.zip)
        add_byte(&log, 1);
    return log;
}

static void check_directory(const struct model *model)
{
    const struct index_page *page = &model->page;
    bool valid = slot_rec(page, 0) == page->infimum && rec_owned(page, page->infimum) == 1;
    uint32_t slot = 1, group = 0;
    for (uint32_t i = 0; valid && i <= model->count; i++) {
        uint32_t row = i < model->count ? model->origins[i] : page->supremum;
        group++;
        if (rec_owned(page, row) == 0)
            continue;
        valid = rec_owned(page, row) == group && group <= GROUP_MAX &&
                (group >= GROUP_MIN || row == page->supremum) && slot_rec(page, slot++) == row;
        group = 0;
    }
    cr_assert(valid && group == 0 && slot == page->slot_count);
}

static void check_recs(struct model *model)
{
    const struct index_page *page = &model->page;
    uint32_t row = page->infimum, used = 0;
    bool same = true;
    for (uint32_t i = 0; same && i < model->count; i++) {
        row = model->origins[i] = rec_next(page, row);
        same = index_has_user_rec(page, row);
        for (uint32_t k = 0; same && k < data_size(model->keys[i]); k++)
            same = page->bytes[row + k] == data_byte(model->keys[i], k);
        used += header_size(model) + data_size(model->keys[i]);
    }
    cr_assert(same && rec_next(page, row) == page->supremum);
    cr_assert_eq(index_get(page, INDEX_AT_REC_COUNT), model->count);
    cr_assert_eq(page->heap_top - page->heap_start, used + index_get(page, INDEX_AT_GARBAGE));

    uint32_t free_recs = 0;
    for (row = index_get(page, INDEX_AT_FREE); row != REC_NONE; row = rec_link(page, row))
        free_recs++;
    cr_assert_eq(index_heap_count(page), HEAP_FIRST_REC + model->count + free_recs);
}

static void check(struct model *model)
{
    if (model->format.zip)
        cr_assert(zip_unpack(&model->zip, model->stored, ZIP_SIZE, PAGE_SIZE_DEFAULT));
    cr_assert(index_open(&model->page, model->format.zip ? model->zip.frame : model->stored,
                         PAGE_SIZE_DEFAULT, model->compact));
    check_recs(model);
    check_directory(model);
}

static void create(struct model *model)
{
    if (!model->format.zip) {
        index_create(model->stored, PAGE_SIZE_DEFAULT, model->compact, PAGE_TYPE_BTREE);
        return;
    }
    struct log_bytes codes = hex(LAYOUT);
    struct rec_layout layout = {
        .codes = codes.at + 4, .count = FIELDS, .core_count = FIELDS, .key_count = 1};
    model->format.physical_size = ZIP_SIZE;
    model->zip.frame_size = PAGE_SIZE_DEFAULT;
    index_create(model->zip.frame, PAGE_SIZE_DEFAULT, true, PAGE_TYPE_BTREE);
    cr_assert(zip_describe(&model->zip, &layout) && zip_compress(&model->zip, 6) &&
              zip_pack(&model->zip, model->stored, ZIP_SIZE));
}

/* The page grows and shrinks in turn. Before it could be full, it is reorganized or made anew. */
static void run(bool legacy, bool compact, bool zip)
{
    struct model *model = calloc(1, sizeof *model);
    cr_assert(model);
    model->legacy = legacy;
    model->compact = compact;
    model->format = plain_format();
    model->format.zip = zip;
    create(model);

    for (unsigned step = 0; step < STEPS; step++) {
        check(model);
        bool crowded = index_heap_count(&model->page) > RECS_MAX + RECS_MAX / 4;
        if (crowded && !legacy) {
            model->count = 0;
            create(model);
            continue;
        }
        bool grows = random_below(model, 10) < (step / STEPS_PER_TREND % 2 ? 3 : 7);
        bool inserts = model->count == 0 || (grows && model->count < RECS_MAX);
        struct log_bytes log = crowded   ? reorganize(model)
                               : inserts ? insert_one(model)
                                         : delete_some(model);
        cr_assert(apply_log(legacy ? records_legacy() : records_physical(), &model->format,
                            model->stored, log),
                  "step %u", step);
    }
    check(model);
    free(model);
}

Test(records_model, physical_compact)
{
    run(false, true, false);
}

Test(records_model, physical_redundant)
{
    run(false, false, false);
}

Test(records_model, legacy_compact)
{
    run(true, true, false);
}

Test(records_model, legacy_redundant)
{
    run(true, false, false);
}

Test(records_model, legacy_compressed)
{
    run(true, true, true);
}
