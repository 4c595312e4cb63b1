#include "tables/fresh/tree.h"

#include <zlib.h>

#include "innodb/record/zip.h"

/* A server leaves this share of a page free when rows come in order, for later updates. */
enum { RESERVE_SHARE = 16 };
enum { ZIP_ENTRY_SIZE = 2, ZIP_LOG_HEAD_SIZE = 2 };

/* The page that is being filled on one level. */
struct fresh_level {
    struct index_page page;
    uint32_t number; /* PAGE_NONE while it is the level's only page, and so may become the root */
    uint32_t previous;
    uint32_t last_rec;

    struct zip_page *zip; /* has the page as its frame; NULL unless ROW_FORMAT=COMPRESSED */
    uint32_t trailer_size;
    bool has_log;

    struct fresh_record record;
    struct rec_fields first_fields; /* these three make the page's node pointer */
    struct fresh_value key[REC_FIELDS_MAX + 1];
    uint8_t child[CHILD_POINTER_SIZE];
    uint8_t bytes[PAGE_SIZE_MAX]; /* the page, or room for its compressed form */
};

static bool fail_page(const struct fresh_level *level, struct error *err)
{
    return level->zip && level->zip->out_of_memory
               ? error_no_memory(err)
               : error_set(err, CODE_LIMIT, "a record does not fit into a page of its index");
}

static uint32_t rec_count(const struct fresh_level *level)
{
    return index_get(&level->page, INDEX_AT_REC_COUNT);
}

static bool start_page(const struct fresh_tree *tree, unsigned height, struct error *err)
{
    struct fresh_level *level = tree->levels[height];
    uint32_t size = tree->space->format.logical_size;
    uint8_t *bytes = level->zip ? level->zip->frame : level->bytes;
    memset(bytes, 0, INDEX_HEADER_END);
    index_create(bytes, size, tree->style.compact, PAGE_TYPE_BTREE);
    put_be16(bytes + INDEX_AT_LEVEL, height);
    put_be64(bytes + INDEX_AT_ID, tree->id);
    /* A secondary leaf must name a transaction. IMPORT puts its own there. */
    put_be64(bytes + INDEX_AT_MAX_TRANSACTION, tree->index != 0 && height == 0);
    index_open(&level->page, bytes, size, tree->style.compact);
    level->last_rec = level->page.infimum;
    level->trailer_size = 0;
    level->has_log = false;
    return !level->zip ||
           (zip_describe(level->zip, tree->style.layout) &&
            zip_compress(level->zip, Z_DEFAULT_COMPRESSION)) ||
           fail_page(level, err);
}

static bool need_level(struct fresh_tree *tree, unsigned height, struct error *err)
{
    if (height == FRESH_LEVELS_MAX)
        return fail_page(tree->levels[0], err);
    if (tree->levels[height])
        return true;
    struct fresh_level *level = tree->levels[height] = calloc(1, sizeof *level);
    if (!level)
        return error_no_memory(err);
    level->number = level->previous = PAGE_NONE;
    if (tree->space->format.zip) {
        level->zip = calloc(1, sizeof *level->zip);
        if (!level->zip)
            return error_no_memory(err);
        level->zip->frame_size = tree->space->format.logical_size;
    }
    return start_page(tree, height, err);
}

/* The size from which a server moves values out of a record: two must fit into a page, and one
 * into a compressed page even if it does not shrink. */
static uint32_t size_limit(const struct fresh_tree *tree)
{
    const struct space_format *format = &tree->space->format;
    uint32_t heap_start = tree->style.compact ? COMPACT_HEAP_START : REDUNDANT_HEAP_START;
    uint64_t limit = (format->logical_size - heap_start - PAGE_TRAILER_SIZE - 2 * SLOT_SIZE) / 2;
    if (format->zip) {
        uint64_t taken = INDEX_HEADER_END + ZIP_ENTRY_SIZE + SYSTEM_COLUMNS_SIZE +
                         compressBound(2 * ((uLong)tree->style.layout->count + 1));
        limit = min_u64(limit, format->physical_size - min_u64(taken, format->physical_size));
    }
    return (uint32_t)min_u64(limit, REDUNDANT_LONG_END_MASK);
}

/* What a record adds to the trailer of a compressed page, and so not to its log. */
static uint32_t cut_out_size(const struct fresh_level *level)
{
    return level->zip->column_size + level->record.external_count * BLOB_POINTER_SIZE;
}

static bool log_has_room(const struct fresh_level *level, uint32_t page_size)
{
    struct rec_size size = level->record.size;
    return INDEX_HEADER_END + level->zip->body_size + ZIP_LOG_HEAD_SIZE + size.header -
               COMPACT_FIXED_SIZE + size.data + ZIP_ENTRY_SIZE + level->trailer_size <
           page_size;
}

/* A compressed page is filled as a server fills it: records go to its log, and it is compressed
 * anew when that is full. */
static bool find_room(struct fresh_level *level, uint32_t page_size, bool *fits, struct error *err)
{
    const struct index_page *page = &level->page;
    uint32_t reserve = rec_count(level) < 2 ? 0 : page->size / RESERVE_SHARE;
    *fits = index_heap_count(page) < HEAP_NUMBER_MAX &&
            index_has_room(page, level->record.size.header + level->record.size.data + reserve);
    struct zip_page *zip = level->zip;
    if (!*fits || !zip || log_has_room(level, page_size))
        return true;
    if (level->has_log) {
        uint32_t logged_size = zip->body_size;
        memcpy(level->bytes, zip->body, logged_size);
        if (!zip_compress(zip, Z_DEFAULT_COMPRESSION))
            return fail_page(level, err);
        if (zip->body_size > logged_size) {
            memcpy(zip->body, level->bytes, logged_size);
            zip->body_size = logged_size;
        }
    }
    *fits = log_has_room(level, page_size);
    return true;
}

/* Takes a value's bytes: the first into the record, the rest into BLOB pages. */
struct placing {
    uint8_t *at;
    uint32_t local_left;
    uint32_t left;
    struct blob_writer *blob;
};

static bool fail_length(struct error *err)
{
    return error_set(err, CODE_ROWS_DAMAGED, "a long value does not have its stated length");
}

static bool place_piece(void *taker, const uint8_t *bytes, size_t size, struct error *err)
{
    struct placing *placing = taker;
    if (size > placing->left)
        return fail_length(err);
    uint32_t local = (uint32_t)min_u64(size, placing->local_left);
    if (local)
        memcpy(placing->at, bytes, local);
    placing->at += local;
    placing->local_left -= local;
    placing->left -= (uint32_t)size;
    return size == local || blob_add(placing->blob, bytes + local, (uint32_t)size - local, err);
}

static bool place_value(struct fresh_tree *tree, const struct fresh_value *value, bool external,
                        uint8_t *at, struct error *err)
{
    struct placing placing = {.local_left = external ? tree->style.local_size : value->size,
                              .left = value->size,
                              .blob = &tree->blob};
    placing.at = at;
    tree->blob.space = tree->space;
    return (!external || blob_begin(&tree->blob, err)) &&
           (value->source ? tree->read(tree->context, value->source, place_piece, &placing, err)
                          : place_piece(&placing, value->bytes, value->size, err)) &&
           (!placing.left || fail_length(err)) &&
           (!external || blob_end(&tree->blob, placing.at, err));
}

static bool append(struct fresh_tree *tree, struct fresh_level *level, struct error *err)
{
    const struct fresh_record *record = &level->record;
    struct index_page *page = &level->page;
    uint32_t rec, heap_number;
    if (!index_take_heap(page, record->size, &rec, &heap_number))
        return fail_page(level, err);
    fresh_record_put_header(record, &tree->style, page, rec, heap_number);
    if (record->is_node && level->previous == PAGE_NONE && !rec_count(level))
        *rec_flags(page, rec) |= REC_INFO_MINIMUM;

    uint8_t *at = page->bytes + rec;
    for (unsigned i = 0; i < record->count; i++) {
        if (!record->values[i].null &&
            !place_value(tree, &record->values[i], record->external[i], at, err))
            return false;
        at += fresh_field_size(record, &tree->style, i);
    }
    if (!index_link(page, level->last_rec, rec, page->supremum, false) ||
        (level->zip && !zip_log_rec(level->zip, rec)))
        return fail_page(level, err);
    level->last_rec = rec;
    if (level->zip) {
        level->trailer_size += ZIP_ENTRY_SIZE + cut_out_size(level);
        level->has_log = true;
    }
    return true;
}

static bool write_page(const struct fresh_tree *tree, struct fresh_level *level, uint32_t next,
                       struct error *err)
{
    put_be32(level->page.bytes + PAGE_AT_PREVIOUS, level->previous);
    put_be32(level->page.bytes + PAGE_AT_NEXT, next);
    if (level->zip && !zip_pack(level->zip, level->bytes, tree->space->format.physical_size))
        return fail_page(level, err);
    return fresh_page_write(tree->space, level->number, level->bytes, err);
}

static bool add_record(struct fresh_tree *tree, unsigned height, const struct fresh_value *values,
                       struct error *err);

/* Enters the page in the level above. */
// NOLINTNEXTLINE(misc-no-recursion): FRESH_LEVELS_MAX bounds it
static bool add_pointer(struct fresh_tree *tree, unsigned height, struct error *err)
{
    struct fresh_level *level = tree->levels[height];
    const struct rec_layout *layout = tree->style.layout;
    uint32_t first = rec_next(&level->page, level->page.infimum);
    if (!fields_of_rec(&level->page, layout, first, &level->first_fields))
        return fail_page(level, err);
    for (unsigned i = 0; i < layout->key_count; i++) {
        const struct field *field = &level->first_fields.fields[i];
        level->key[i] = (struct fresh_value){.bytes = level->page.bytes + first + field->start,
                                             .size = field->size,
                                             .null = field->null};
    }
    put_be32(level->child, level->number);
    level->key[layout->key_count] =
        (struct fresh_value){.bytes = level->child, .size = CHILD_POINTER_SIZE};
    return add_record(tree, height + 1, level->key, err);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool turn_page(struct fresh_tree *tree, unsigned height, struct error *err)
{
    struct fresh_level *level = tree->levels[height];
    unsigned segment = height ? top_segment(tree->index) : leaf_segment(tree->index);
    uint32_t next;
    if ((level->number == PAGE_NONE &&
         !fresh_page_take(tree->space, segment, &level->number, err)) ||
        !fresh_page_take(tree->space, segment, &next, err) || !add_pointer(tree, height, err) ||
        !write_page(tree, level, next, err))
        return false;
    level->previous = level->number;
    level->number = next;
    return start_page(tree, height, err);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool add_record(struct fresh_tree *tree, unsigned height, const struct fresh_value *values,
                       struct error *err)
{
    if (!need_level(tree, height, err))
        return false;
    const struct rec_layout *layout = tree->style.layout;
    struct fresh_level *level = tree->levels[height];
    struct fresh_record *record = &level->record;
    record->values = values;
    record->is_node = height > 0;
    record->count = height ? layout->key_count + 1 : layout->count;

    uint32_t page_size = tree->space->format.physical_size;
    uint32_t limit = size_limit(tree);
    bool fits;
    if (!fresh_record_plan(record, &tree->style, limit, err) ||
        !find_room(level, page_size, &fits, err))
        return false;
    if (!fits && rec_count(level) &&
        (!turn_page(tree, height, err) || !find_room(level, page_size, &fits, err)))
        return false;
    /* An instant ALTER can add more to a row than a server would ever put into one record. */
    bool is_too_big = !level->zip && record->size.header + record->size.data >= limit;
    return fits && !is_too_big ? append(tree, level, err) : fail_page(level, err);
}

bool fresh_tree_add(struct fresh_tree *tree, const struct fresh_value *values, struct error *err)
{
    return add_record(tree, 0, values, err);
}

bool fresh_tree_finish(struct fresh_tree *tree, struct error *err)
{
    if (!need_level(tree, 0, err))
        return false;
    unsigned height = 0;
    for (; tree->levels[height]->number != PAGE_NONE; height++)
        if (!add_pointer(tree, height, err) ||
            !write_page(tree, tree->levels[height], PAGE_NONE, err))
            return false;

    struct fresh_level *root = tree->levels[height];
    root->number = fresh_root(tree->index);
    fresh_name_segments(tree->space, tree->index, root->page.bytes);
    if (tree->index == 0)
        put_be64(root->page.bytes + INDEX_AT_MAX_TRANSACTION, tree->auto_increment);
    return write_page(tree, root, PAGE_NONE, err);
}

void fresh_tree_close(struct fresh_tree *tree)
{
    for (unsigned height = 0; height < FRESH_LEVELS_MAX && tree->levels[height]; height++) {
        free(tree->levels[height]->zip);
        free(tree->levels[height]);
        tree->levels[height] = NULL;
    }
    blob_close(&tree->blob);
}
