#include "tables/engines/routine_list.h"

#include "meta/names.h"
#include "tables/definition/sql_text.h"
#include "tables/engines/aria_table.h"

enum {
    AT_HEADER_SIZE = 6, /* of an index file; the descriptions of the columns end it */
    AT_BASE = 12,
    NAME_SIZE_MAX = 255,
    COLUMNS_MAX = 64,
};

/* How a column is kept in a row. */
enum packing { PACK_NONE, PACK_END_SPACES, PACK_BLOB = 4, PACK_VARCHAR = 8 };

/* What is left of a row. */
struct row {
    const uint8_t *bytes;
    size_t size;
    bool cut;
};

static const uint8_t *take(struct row *row, size_t size)
{
    static const uint8_t zeros[NAME_SIZE_MAX];
    if ((row->cut |= size > row->size))
        return zeros;
    row->bytes += size;
    row->size -= size;
    return row->bytes - size;
}

static void take_name(struct row *row, size_t size, char name[NAME_SIZE_MAX + 1])
{
    row->cut |= size > NAME_SIZE_MAX;
    const uint8_t *bytes = take(row, size);
    size = row->cut ? 0 : size;
    while (size > 0 && bytes[size - 1] == ' ')
        size--;
    memcpy(name, bytes, size);
    name[size] = '\0';
    /* A row that is misread would otherwise pass for one of another database. */
    row->cut |= !size || !sql_is_utf8(name, size);
}

static bool unknown_layout(struct error *err)
{
    return error_set(err, CODE_UNSUPPORTED, "its rows are not laid out as expected");
}

/* MyISAM */

enum {
    MYISAM_BASE_COLUMN_COUNT = 64,
    MYISAM_BASE_PACK_BYTES = 76,
    MYISAM_BASE_SIZE = 78,
    MYISAM_COLUMN_SIZE = 7,
    MYISAM_START_SIZE = 2 * NAME_SIZE_MAX + 64,
};

/* Gathers the start of a row from its blocks. */
static bool read_row_start(struct table_file *data, uint64_t at, uint8_t *out, size_t *size,
                           struct error *err)
{
    *size = 0;
    for (bool goes_on = true; goes_on && *size < MYISAM_START_SIZE;) {
        const uint8_t *bytes = table_file_at(data, at, MYISAM_BLOCK_SIZE_MIN, err);
        if (!bytes)
            return false;
        struct myisam_block block = myisam_block_at(bytes);
        size_t part = min_u64(block.data_size, MYISAM_START_SIZE - *size);
        if (!block.size || !part)
            return table_file_damaged(err, "the blocks of a row are not linked");
        if (!(bytes = table_file_at(data, at + block.header_size, part, err)))
            return false;
        memcpy(out + *size, bytes, part);
        *size += part;
        goes_on = block.goes_on;
        at = block.next;
    }
    return true;
}

/* A row has a bit for each column that is packed, the NULL bits as a column, and then the names. */
bool routines_list_myisam(struct routine_table *table, struct error *err)
{
    struct myisam_header header;
    const uint8_t *bytes;
    if (!myisam_read_header(&table->index, &header, err) ||
        !(bytes = table_file_at(&table->index, 0, AT_BASE + 2, err)))
        return false;
    uint64_t end = get_be16(bytes + AT_HEADER_SIZE);
    if (!(bytes = table_file_at(&table->index, get_be16(bytes + AT_BASE), MYISAM_BASE_SIZE, err)))
        return false;
    size_t pack_bytes = get_be16(bytes + MYISAM_BASE_PACK_BYTES);
    uint64_t columns_size =
        (uint64_t)get_be32(bytes + MYISAM_BASE_COLUMN_COUNT) * MYISAM_COLUMN_SIZE;
    if (header.rows.format != ROWS_DYNAMIC || columns_size > end || !pack_bytes)
        return unknown_layout(err);
    size_t sizes[3];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (!(bytes = table_file_at(&table->index, end - columns_size + i * MYISAM_COLUMN_SIZE,
                                    MYISAM_COLUMN_SIZE, err)))
            return false;
        if (get_be16(bytes) != (i ? PACK_END_SPACES : PACK_NONE))
            return unknown_layout(err);
        sizes[i] = get_be16(bytes + 2);
    }

    struct myisam_block block;
    for (uint64_t at = 0; at < table->data.source.size; at += block.size) {
        if (!(bytes = table_file_at(&table->data, at, MYISAM_BLOCK_SIZE_MIN, err)))
            return false;
        if (!(block = myisam_block_at(bytes)).size)
            return table_file_damaged(err, "it holds something that is not a row");
        if (!block.starts_row)
            continue;
        uint8_t start[MYISAM_START_SIZE];
        struct row row = {.bytes = start};
        if (!read_row_start(&table->data, at, start, &row.size, err))
            return false;
        unsigned packed = *take(&row, pack_bytes);
        take(&row, sizes[0]);
        char names[2][NAME_SIZE_MAX + 1];
        for (unsigned i = 0; i < 2; i++)
            take_name(&row, packed >> i & 1 ? *take(&row, 1) : sizes[1 + i], names[i]);
        if (row.cut)
            return unknown_layout(err);
        if (!table->visit(table->context, table->is_event, names[0], names[1], err))
            return false;
    }
    return true;
}

/* Aria */

enum {
    ARIA_BASE_COLUMN_COUNT = 80,
    ARIA_BASE_FIXED_COUNT = 82,
    ARIA_BASE_FIXED_SIZE = 84,
    ARIA_BASE_NULL_BYTES = 92,
    ARIA_BASE_EMPTY_BYTES = 108,
    ARIA_BASE_SIZE = 110,
    ARIA_OPTION_ROW_SUMS = 0x20,

    COLUMN_AT_PACKING = 4,
    COLUMN_AT_SIZE = 6,
    COLUMN_AT_LENGTH_SIZE = 8,
    COLUMN_AT_NULL_BYTE = 10,
    COLUMN_AT_EMPTY_BYTE = 12,
    COLUMN_AT_NULL_BIT = 14,
    COLUMN_AT_EMPTY_BIT = 15,
    ARIA_COLUMN_SIZE = 20,

    ARIA_PAGE_AT_TYPE = 7,
    ARIA_PAGE_AT_ROW_COUNT = 8,
    PAGE_OF_HEADS = 1,
    SLOT_SIZE = 4, /* the slots lie backwards from the checksum, which has this size too */

    ROW_HAS_TRANSACTION = 1,
    ROW_HAS_EXTENTS = 0x80,
    TRANSACTION_SIZE = 6,
    EXTENT_SIZE = 7,
};

struct aria_layout {
    uint8_t base[ARIA_BASE_SIZE];
    uint8_t columns[COLUMNS_MAX][ARIA_COLUMN_SIZE]; /* in the order of a row */
    size_t column_count;
    bool row_sums;
};

static size_t take_length(struct row *row)
{
    size_t first = *take(row, 1);
    return first == UINT8_MAX ? get_be16(take(row, 2)) : first;
}

static bool has_bit(struct row bits, const uint8_t *column, size_t byte_at, size_t bit_at)
{
    size_t byte = get_be16(column + byte_at);
    return byte < bits.size && bits.bytes[byte] & column[bit_at];
}

static struct row take_part(struct row *row, size_t size)
{
    const uint8_t *bytes = take(row, size);
    return (struct row){bytes, row->cut ? 0 : size, false};
}

static bool read_aria_names(const struct aria_layout *layout, struct row row,
                            char names[2][NAME_SIZE_MAX + 1])
{
    unsigned flags = *take(&row, 1);
    take(&row, flags & ROW_HAS_TRANSACTION ? TRANSACTION_SIZE : 0);
    size_t extents = flags & ROW_HAS_EXTENTS ? take_length(&row) : 0;
    take(&row, extents ? EXTENT_SIZE : 0); /* the others follow the bits */
    size_t lengths_size = take_length(&row);
    take(&row, layout->row_sums);
    struct row nulls = take_part(&row, get_be16(layout->base + ARIA_BASE_NULL_BYTES));
    struct row empties = take_part(&row, get_be16(layout->base + ARIA_BASE_EMPTY_BYTES));
    take(&row, extents ? (extents - 1) * EXTENT_SIZE : 0);
    take(&row, get_be16(layout->base + ARIA_BASE_FIXED_SIZE));
    struct row lengths = take_part(&row, lengths_size);

    unsigned found = 0;
    for (size_t i = get_be16(layout->base + ARIA_BASE_FIXED_COUNT);
         i < layout->column_count && found != 3; i++) {
        const uint8_t *column = layout->columns[i];
        unsigned packing = get_be16(column + COLUMN_AT_PACKING);
        size_t size = get_be16(column + COLUMN_AT_SIZE);
        if (has_bit(nulls, column, COLUMN_AT_NULL_BYTE, COLUMN_AT_NULL_BIT) ||
            has_bit(empties, column, COLUMN_AT_EMPTY_BYTE, COLUMN_AT_EMPTY_BIT))
            size = 0;
        else if (packing == PACK_END_SPACES || packing == PACK_VARCHAR)
            size = (packing == PACK_VARCHAR ? get_be16(column + COLUMN_AT_LENGTH_SIZE) > 1
                                            : size > UINT8_MAX)
                       ? get_le16(take(&lengths, 2))
                       : *take(&lengths, 1);
        unsigned number = get_be16(column);
        if (packing == PACK_BLOB)
            break;
        if (number < 2) {
            take_name(&row, size, names[number]);
            found |= 1U << number;
        } else {
            take(&row, size);
        }
    }
    return found == 3 && !row.cut && !lengths.cut &&
           !(flags & ~(unsigned)(ROW_HAS_TRANSACTION | ROW_HAS_EXTENTS));
}

static bool read_aria_layout(struct table_file *index, struct aria_layout *layout,
                             struct error *err)
{
    enum { AT_OPTIONS = 4, NUMBER_SIZE = 2 };
    const uint8_t *bytes = table_file_at(index, 0, AT_BASE + 2, err);
    if (!bytes)
        return false;
    size_t end = get_be16(bytes + AT_HEADER_SIZE);
    layout->row_sums = get_be16(bytes + AT_OPTIONS) & ARIA_OPTION_ROW_SUMS;
    if (!(bytes = table_file_at(index, get_be16(bytes + AT_BASE), ARIA_BASE_SIZE, err)))
        return false;
    memcpy(layout->base, bytes, ARIA_BASE_SIZE);
    size_t count = layout->column_count = get_be16(bytes + ARIA_BASE_COLUMN_COUNT);
    size_t size = count * (ARIA_COLUMN_SIZE + NUMBER_SIZE);
    if (count > COLUMNS_MAX || size > end)
        return unknown_layout(err);
    if (!(bytes = table_file_at(index, end - size, size, err)))
        return false;
    memcpy(layout->columns, bytes, count * ARIA_COLUMN_SIZE);
    return true;
}

static bool list_page(struct routine_table *table, const struct aria_layout *layout,
                      const uint8_t *page, size_t size, struct error *err)
{
    size_t count =
        (page[ARIA_PAGE_AT_TYPE] & 0x7F) == PAGE_OF_HEADS ? page[ARIA_PAGE_AT_ROW_COUNT] : 0;
    for (size_t i = 0; i < count && (i + 2) * SLOT_SIZE < size; i++) {
        const uint8_t *slot = page + size - (i + 2) * SLOT_SIZE;
        size_t start = get_le16(slot), length = get_le16(slot + 2);
        char names[2][NAME_SIZE_MAX + 1];
        if (!start || !length)
            continue;
        if (start + length > size ||
            !read_aria_names(layout, (struct row){page + start, length, false}, names))
            return unknown_layout(err);
        if (!table->visit(table->context, table->is_event, names[0], names[1], err))
            return false;
    }
    return true;
}

bool routines_list_aria(struct routine_table *table, struct error *err)
{
    struct aria_header header;
    struct aria_layout layout;
    if (!aria_read_header(&table->index, &header, err))
        return false;
    if (header.encrypted)
        return error_set(err, CODE_UNSUPPORTED, "it is encrypted");
    if (header.rows.format != ROWS_PAGE)
        return unknown_layout(err);
    /* With no log to go by, the check passes pages that are blank or missing if the table was open.
     */
    if (!read_aria_layout(&table->index, &layout, err) ||
        !aria_check_data(&table->data, &header, &(struct aria_log){0}, NULL, err))
        return false;
    uint64_t size = header.page_size;
    for (uint64_t number = 0; number < table->data.source.size / size; number++) {
        if (number % aria_bitmap_distance(header.page_size) == 0)
            continue;
        const uint8_t *page = table_file_at(&table->data, number * size, size, err);
        if (!page || !list_page(table, &layout, page, size, err))
            return false;
    }
    return true;
}

/* The backup */

static bool open_file(const struct backup *backup, const char *path, struct source *source,
                      struct error *err)
{
    const struct store_entry *entry = store_find(&backup->store, path);
    return entry ? store_open_entry(&backup->store, entry, source, err)
                 : error_set(err, CODE_TABLE_FILE_MISSING, "the backup has no %s", path);
}

static bool open_log(void *context, uint32_t number, struct source *source, struct error *err)
{
    return open_file(*(const struct backup **)context, aria_log_name(number).text, source, err);
}

/* A table that was copied open may lack what a starting server would redo. */
static bool check_pages_current(struct routine_table *table, const struct backup *backup,
                                const char *name, struct error *err)
{
    struct aria_header header;
    if (!aria_read_header(&table->index, &header, err))
        return false;
    if (!backup->has_aria || !backup->aria.last_log)
        return true;
    struct aria_log log;
    bool ok = aria_log_read(&log, &backup->aria, &(struct aria_log_files){open_log, &backup}, err);
    const struct aria_changes *changes = ok ? aria_log_changes(&log, name) : NULL;
    bool current = !changes || changes->pages.unlisted_lsn <= header.synced_lsn || header.current;
    for (size_t i = 0; ok && changes && current && i < changes->pages.list.count; i++) {
        const struct aria_page_change *change = &changes->pages.list.items[i];
        if (change->file != ARIA_DATA || change->lsn <= header.synced_lsn)
            continue;
        current = change->page < table->data.source.size / header.page_size;
        const uint8_t *page =
            current ? table_file_at(&table->data, change->page * header.page_size, 8, err) : NULL;
        ok = page || !current;
        current = page && get_aria_lsn(page) >= change->lsn;
    }
    aria_log_free(&log);
    return ok && (current ||
                  error_set(err, CODE_UNSUPPORTED, "its last changes are only in the Aria log"));
}

static bool list_table(struct routine_table *table, const struct backup *backup, const char *name,
                       struct error *err)
{
    bool is_aria = store_find(&backup->store, with_extension(name, ".MAI").text);
    table_file_init(&table->index, true);
    table_file_init(&table->data, true);
    bool ok =
        open_file(backup, with_extension(name, is_aria ? ".MAI" : ".MYI").text,
                  &table->index.source, err) &&
        open_file(backup, with_extension(name, is_aria ? ".MAD" : ".MYD").text, &table->data.source,
                  err) &&
        (is_aria ? routines_list_aria(table, err) && check_pages_current(table, backup, name, err)
                 : routines_list_myisam(table, err));
    source_close(&table->index.source);
    source_close(&table->data.source);
    return ok || error_wrap(err, "%s", name);
}

bool routines_list(const struct backup *backup, routine_visit *visit, void *context,
                   struct error *err)
{
    struct routine_table *table = calloc(1, sizeof *table);
    if (!table)
        return error_no_memory(err);
    table->visit = visit;
    table->context = context;
    bool ok = list_table(table, backup, "mysql/proc", err);
    table->is_event = true;
    ok = ok && list_table(table, backup, "mysql/event", err);
    free(table);
    return ok;
}
