#include "tables/engines/aria_log.h"

#include <inttypes.h>
#include <search.h>

#include "meta/names.h"
#include "support/path.h"
#include "support/vec.h"

enum {
    PAGE_AT_LOG = 3,
    PAGE_AT_FLAGS = 6, /* for checksums, which no server turns on */
    PAGE_HEADER_SIZE = 7,
    FILLER = 0xFF,

    /* A chunk's first byte has its kind in the top two bits, and then a record's type. */
    CHUNK_HEAD = 0,
    CHUNK_FIXED = 1,
    CHUNK_REST_OF_PAGE = 2,
    CHUNK_TYPE_MASK = 0x3F,
    CHUNK_HEADER_SIZE = 3,
    LENGTH_IN_2_BYTES = 251, /* and the next two values for 3 and 4 bytes */

    NEW_ROW_HEAD = 3,
    NEW_ROW_TAIL = 4,
    INSERT_BLOBS = 5,
    FREE_BLOCKS = 8, /* changes only a bitmap */
    CHANGE_INDEX_PAGE = 12,
    NEW_INDEX_PAGE = 13,
    FREE_INDEX_PAGE = 14,
    COMMIT = 27,
    CHECKPOINT = 29,
    CREATE_TABLE = 30,
    RENAME_TABLE = 31,
    DROP_TABLE = 32,
    DELETE_ALL = 33,
    REPAIR_TABLE = 34,
    FILE_ID = 35,
    UNLOGGED_ROWS = 37,

    NEW_PAGES_MAX = 1 << 20,    /* that are listed for one file */
    PAGE_CHANGES_MAX = 1 << 19, /* that are listed in all */

    ID_SIZE = 2,
    ID_COUNT = 1 << 16,
    PAGE_NUMBER_SIZE = 5,
    LSN_SIZE = 7,
    REPAIR_SORTS_INDEX = 1 << 23, /* a flag that only OPTIMIZE sets */
    KEPT_OF_RECORD = ID_SIZE + PAGE_NUMBER_SIZE,
    KEPT_OF_NAMES = 2 * PATH_MAX,
    KEPT_OF_CHECKPOINT = 2 * MIB, /* a longer record is always written in groups */

    CHECKPOINT_AT_ACTIVE_COUNT = 7,
    CHECKPOINT_AT_ACTIVE_LSN = 9,
    CHECKPOINT_HEADER_SIZE = 22,
    ACTIVE_TRANSACTION_SIZE = 22,
    COMMITTED_TRANSACTION_SIZE = 13,
    DIRTY_AT_IS_INDEX = 2,
    DIRTY_AT_PAGE = 3,
    DIRTY_AT_LSN = 8,
    DIRTY_PAGE_SIZE = 15,
};

/* By type, the size of a record of fixed size with its header. Servers write no others. */
static const uint8_t fixed_sizes[CHUNK_TYPE_MASK + 1] = {
    [6] = 11,  [7] = 11, [9] = 10, [14] = 15, [27] = 3,  [33] = 5,
    [34] = 21, [36] = 9, [37] = 5, [38] = 3,  [40] = 15,
};

struct load {
    struct aria_changes *table;
    uint64_t lsn;
};

struct scan {
    struct aria_log *log;
    const struct aria_log_files *files;
    uint64_t checkpoint_lsn;
    uint64_t redo_lsn;    /* where recovery begins */
    uint64_t mapping_lsn; /* from here on, the ids of tables mean what `tables` says */
    bool has_checkpoint;
    bool is_settled; /* the checkpoint lists no transaction, whose undo could lead further back */
    bool following;  /* the checkpoint is read, and the records are now taken in order */

    /* The record that is being put together. */
    uint64_t lsn;
    unsigned type;
    uint16_t transaction;
    uint64_t missing;
    VEC(uint8_t) kept;

    struct aria_changes *tables[ID_COUNT];
    struct load loads[ID_COUNT]; /* by transaction, the bulk load that it has not yet committed */
    size_t page_changes;
    struct table_file file;
};

/* Tables */

static uint64_t get_page_number(const uint8_t *at)
{
    return get_le32(at) | (uint64_t)at[4] << 32;
}

const struct aria_changes *aria_log_changes(const struct aria_log *log, const char *table)
{
    struct aria_changes **node = tfind(&table, &log->by_name, compare_texts);
    return node ? *node : NULL;
}

/* `path` is as the server opened the table, such as "./db/t". NULL if memory ran out. */
static struct aria_changes *table_at(struct aria_log *log, const char *path)
{
    const char *name = path_name(path);
    name -= name > path;
    while (name > path && name[-1] != '/')
        name--;
    size_t length = table_name_length(name);
    struct aria_changes *fresh = calloc(1, sizeof *fresh + length + 1);
    if (!fresh)
        return NULL;
    *fresh = (struct aria_changes){memcpy(fresh + 1, name, length), .next = log->tables};
    struct aria_changes **node = tsearch(fresh, &log->by_name, compare_texts);
    if (node && *node == fresh)
        log->tables = fresh;
    else
        free(fresh);
    return node ? *node : NULL;
}

bool aria_lists_page(const struct aria_new_pages *pages, uint64_t number)
{
    return vec_search(&pages->numbers, &number, compare_numbers);
}

static int compare_stamps(const void *a, const void *b)
{
    return compare_u64(((const struct aria_stamp *)a)->lsn, ((const struct aria_stamp *)b)->lsn);
}

uint64_t aria_log_identity(const struct aria_log *log, uint64_t lsn)
{
    const struct aria_stamp *stamp =
        vec_search(&log->stamps, &(struct aria_stamp){.lsn = lsn}, compare_stamps);
    return stamp ? stamp->identity : 0;
}

static bool stamp_table(const struct scan *scan, struct aria_changes *table, struct error *err)
{
    if (!table->identity)
        table->identity = scan->lsn;
    struct aria_stamp stamp = {scan->lsn, table->identity};
    return vec_push(&scan->log->stamps, stamp) || error_no_memory(err);
}

static void may_create(struct aria_changes *table, enum aria_file file, uint64_t page)
{
    struct aria_new_pages *pages = &table->new_pages[file];
    if (pages->numbers.count == NEW_PAGES_MAX || !vec_push(&pages->numbers, page))
        pages->any_lsn = UINT64_MAX;
}

static void list_change(struct scan *scan, struct aria_changes *table,
                        struct aria_page_change change)
{
    if (scan->page_changes++ >= PAGE_CHANGES_MAX || !vec_push(&table->pages.list, change))
        table->pages.unlisted_lsn = scan->lsn;
}

static void replace_pages(struct aria_changes *table, uint64_t lsn)
{
    for (size_t i = 0; i < COUNT_OF(table->new_pages); i++)
        table->new_pages[i].any_lsn = max_u64(table->new_pages[i].any_lsn, lsn);
}

/* The record that gives a table its id. False if memory ran out. */
static bool open_table(struct scan *scan, const uint8_t *id, const char *path)
{
    struct aria_changes *table = scan->tables[get_le16(id)] = table_at(scan->log, path);
    if (table)
        table->exists = true;
    return table != NULL;
}

static void forget_table(struct aria_changes *table, uint64_t lsn)
{
    vec_free(&table->new_pages[ARIA_DATA].numbers);
    vec_free(&table->new_pages[ARIA_INDEX].numbers);
    vec_free(&table->pages.list);
    *table = (struct aria_changes){table->table, .in_rename = table->in_rename, .replaced_lsn = lsn,
                                   .next = table->next};
    replace_pages(table, lsn);
}

/* TRUNCATE is logged as a CREATE with no DROP before it. */
static void create_table(struct aria_changes *table, uint64_t lsn)
{
    struct aria_changes was = *table;
    forget_table(table, lsn);
    table->exists = true;
    table->identity = was.identity;
    table->created_lsn = lsn;
    table->replaced_lsn = max_u64(was.replaced_lsn, was.changed_lsn);
}

static void rename_table(struct aria_changes *from, struct aria_changes *to, uint64_t lsn)
{
    struct aria_changes was = *from;
    from->pages = (struct aria_page_changes){0};
    forget_table(from, lsn);
    forget_table(to, lsn);
    from->in_rename = to->in_rename = true;
    to->exists = true;
    to->identity = was.identity;
    to->pages = was.pages;
    to->loaded_lsn = was.loaded_lsn;
    to->renamed_lsn = lsn;
    to->created_lsn = was.created_lsn;
    to->optimized_lsn = was.optimized_lsn;
    to->optimized_then_changed_lsn = was.optimized_then_changed_lsn;
    if (was.former == to)
        to->changed_lsn = was.former_changed_lsn;
    if (was.changed_lsn || was.former != to) {
        to->former = was.changed_lsn ? from : was.former;
        to->former_changed_lsn = was.changed_lsn ? was.changed_lsn : was.former_changed_lsn;
    }
}

/* Records */

struct cursor {
    const uint8_t *at;
    size_t left;
};

/* NULL if there are too few bytes, and from then on. */
static const uint8_t *take(struct cursor *cursor, uint64_t size)
{
    const uint8_t *at = size <= cursor->left ? cursor->at : NULL;
    *cursor = at ? (struct cursor){at + size, cursor->left - size} : (struct cursor){0};
    return at;
}

static uint32_t take_count(struct cursor *cursor, size_t size)
{
    const uint8_t *at = take(cursor, size);
    return at ? get_le32(at) : 0;
}

static const char *take_text(struct cursor *cursor)
{
    size_t length = cursor->at ? strnlen((const char *)cursor->at, cursor->left) : 0;
    return (const char *)take(cursor, length + 1);
}

static bool bad_record(const struct scan *scan, struct error *err)
{
    return error_set(err, CODE_ARIA_LOG, "its record at byte %" PRIu32 " is damaged",
                     (uint32_t)scan->lsn);
}

/* It lists the open tables, and the pages that had changes which were not yet in their files. */
static bool read_checkpoint(struct scan *scan, struct cursor record, struct error *err)
{
    const uint8_t *head = take(&record, CHECKPOINT_HEADER_SIZE);
    if (!head)
        return bad_record(scan, err);
    scan->mapping_lsn = min_u64(get_aria_lsn(head), get_aria_lsn(head + CHECKPOINT_AT_ACTIVE_LSN));
    scan->redo_lsn = scan->mapping_lsn;
    uint64_t active = get_le16(head + CHECKPOINT_AT_ACTIVE_COUNT);
    take(&record, active * ACTIVE_TRANSACTION_SIZE);
    uint64_t committed = take_count(&record, 4);
    take(&record, committed * COMMITTED_TRANSACTION_SIZE);
    scan->is_settled = !active && !committed;

    for (uint32_t count = take_count(&record, 4); count > 0; count--) {
        const uint8_t *id = take(&record, ID_SIZE + LSN_SIZE);
        const char *path = take_text(&record);
        if (!id || !path)
            return bad_record(scan, err);
        if (!open_table(scan, id, path))
            return error_no_memory(err);
    }
    for (uint32_t count = take_count(&record, 8); count > 0; count--) {
        const uint8_t *page = take(&record, DIRTY_PAGE_SIZE);
        if (!page)
            return bad_record(scan, err);
        scan->redo_lsn = min_u64(scan->redo_lsn, get_aria_lsn(page + DIRTY_AT_LSN));
        struct aria_changes *table = scan->tables[get_le16(page)];
        if (!table)
            continue;
        struct aria_page_change change = {get_aria_lsn(page + DIRTY_AT_LSN),
                                          get_page_number(page + DIRTY_AT_PAGE),
                                          page[DIRTY_AT_IS_INDEX] ? ARIA_INDEX : ARIA_DATA};
        table->changed_lsn = max_u64(table->changed_lsn, change.lsn);
        list_change(scan, table, change);
        may_create(table, change.file, change.page);
    }
    scan->has_checkpoint = true;
    return (record.at && !record.left && scan->redo_lsn <= scan->lsn) || bad_record(scan, err);
}

/* `page` is what follows the table's id: mostly a page's number, but the flags of a repair. */
static void note_change(struct scan *scan, struct aria_changes *table, const uint8_t *page)
{
    enum aria_file file = scan->type >= CHANGE_INDEX_PAGE ? ARIA_INDEX : ARIA_DATA;
    if (scan->type == INSERT_BLOBS)
        table->pages.unlisted_lsn = scan->lsn;
    else if (page && scan->type <= FREE_INDEX_PAGE && scan->type != FREE_BLOCKS)
        list_change(scan, table, (struct aria_page_change){scan->lsn, get_page_number(page), file});
    else if (scan->type == DELETE_ALL)
        table->emptied_by = scan->transaction;
    else if (scan->type == UNLOGGED_ROWS)
        scan->loads[table->emptied_by] = (struct load){table, scan->lsn};

    if (scan->type <= FREE_INDEX_PAGE || scan->type == DELETE_ALL)
        table->changed_lsn = scan->lsn;
    if (scan->type == DELETE_ALL)
        table->optimized_lsn = 0;
    else if (scan->type <= FREE_INDEX_PAGE && table->optimized_lsn)
        table->optimized_then_changed_lsn = table->optimized_lsn;
    else if (scan->type == REPAIR_TABLE && page && get_le32(page) & REPAIR_SORTS_INDEX)
        table->optimized_lsn = scan->lsn;

    if (scan->type == DELETE_ALL || scan->type == REPAIR_TABLE || scan->type == UNLOGGED_ROWS)
        replace_pages(table, scan->lsn);
    else if (scan->type == INSERT_BLOBS)
        table->new_pages[ARIA_DATA].any_lsn = UINT64_MAX;
    else if (page && (scan->type == NEW_ROW_HEAD || scan->type == NEW_ROW_TAIL))
        may_create(table, ARIA_DATA, get_page_number(page));
    else if (page && (scan->type == NEW_INDEX_PAGE || scan->type == FREE_INDEX_PAGE))
        may_create(table, ARIA_INDEX, get_page_number(page));
}

static bool read_statement(struct scan *scan, struct cursor record, struct error *err)
{
    const char *path = take_text(&record);
    const char *new_path = scan->type == RENAME_TABLE ? take_text(&record) : path;
    if (!path || !new_path)
        return bad_record(scan, err);
    struct aria_changes *table = table_at(scan->log, path);
    struct aria_changes *renamed = table_at(scan->log, new_path);
    if (!table || !renamed)
        return error_no_memory(err);
    if (scan->type == RENAME_TABLE)
        rename_table(table, renamed, scan->lsn);
    else if (scan->type == CREATE_TABLE)
        create_table(table, scan->lsn);
    else
        forget_table(table, scan->lsn);
    if (scan->type != DROP_TABLE)
        return stamp_table(scan, renamed, err);
    scan->log->dropped_lsn = scan->lsn;
    return true;
}

static bool read_record(struct scan *scan, struct error *err)
{
    struct cursor record = {scan->kept.items, scan->kept.count};
    if (!scan->has_checkpoint && scan->lsn == scan->checkpoint_lsn)
        return scan->type == CHECKPOINT ? read_checkpoint(scan, record, err)
                                        : bad_record(scan, err);
    if (!scan->following || scan->lsn < scan->mapping_lsn)
        return true;

    if (scan->type >= CREATE_TABLE && scan->type <= DROP_TABLE)
        return read_statement(scan, record, err);
    struct load *load = &scan->loads[scan->transaction];
    if (scan->type == COMMIT && load->table) {
        load->table->loaded_lsn = load->lsn;
        load->table = NULL;
    }
    const uint8_t *id = take(&record, ID_SIZE);
    if (scan->type == FILE_ID) {
        const char *path = take_text(&record);
        if (!id || !path)
            return bad_record(scan, err);
        return open_table(scan, id, path) || error_no_memory(err);
    }
    bool names_table = scan->type <= FREE_INDEX_PAGE || scan->type == DELETE_ALL ||
                       scan->type == REPAIR_TABLE || scan->type == UNLOGGED_ROWS;
    struct aria_changes *table = names_table && id ? scan->tables[get_le16(id)] : NULL;
    if (!table)
        return true;
    note_change(scan, table, take(&record, PAGE_NUMBER_SIZE));
    return scan->type != REPAIR_TABLE || stamp_table(scan, table, err);
}

/* Chunks */

static bool add_to_record(struct scan *scan, const uint8_t *bytes, size_t size, struct error *err)
{
    size_t limit = scan->type == CHECKPOINT     ? KEPT_OF_CHECKPOINT
                   : scan->type >= CREATE_TABLE ? KEPT_OF_NAMES
                                                : KEPT_OF_RECORD;
    size_t kept = min_u64(size, limit - scan->kept.count);
    if (!vec_reserve(&scan->kept, scan->kept.count + kept + 1))
        return error_no_memory(err);
    memcpy(scan->kept.items + scan->kept.count, bytes, kept);
    scan->kept.count += kept;
    scan->missing -= min_u64(size, scan->missing);
    return scan->missing || read_record(scan, err);
}

struct chunk {
    size_t size; /* 0 if it is none */
    size_t header_size;
    bool starts_record;
    uint64_t record_size;
    bool in_groups; /* it heads a record of a megabyte or so, whose bytes came before it */
};

static struct chunk parse_head(const uint8_t *bytes, size_t room)
{
    struct chunk chunk = {.header_size = CHUNK_HEADER_SIZE + 1, .starts_record = true};
    if (room < chunk.header_size + 2 || bytes[CHUNK_HEADER_SIZE] > LENGTH_IN_2_BYTES + 2)
        return chunk;
    chunk.record_size = bytes[CHUNK_HEADER_SIZE];
    if (chunk.record_size >= LENGTH_IN_2_BYTES) {
        size_t width = chunk.record_size - LENGTH_IN_2_BYTES + 2;
        if (room < chunk.header_size + width + 2)
            return chunk;
        chunk.record_size = get_le32(bytes + chunk.header_size) & (UINT32_MAX >> (32 - 8 * width));
        chunk.header_size += width;
    }
    size_t own_size = get_le16(bytes + chunk.header_size);
    chunk.header_size += 2;
    chunk.in_groups = own_size != 0;
    chunk.size = own_size ? chunk.header_size + own_size
                          : min_u64(room, chunk.header_size + chunk.record_size);
    return chunk;
}

static struct chunk parse_chunk(const uint8_t *bytes, size_t room)
{
    unsigned type = bytes[0] & CHUNK_TYPE_MASK;
    size_t size = fixed_sizes[type];
    switch (bytes[0] >> 6) {
    case CHUNK_HEAD:
        return type && !size ? parse_head(bytes, room) : (struct chunk){0};
    case CHUNK_FIXED:
        return (struct chunk){size, CHUNK_HEADER_SIZE, true, size - CHUNK_HEADER_SIZE, false};
    case CHUNK_REST_OF_PAGE:
        return (struct chunk){.size = room, .header_size = 1};
    default:
        size = room < CHUNK_HEADER_SIZE ? 0 : CHUNK_HEADER_SIZE + (size_t)get_le16(bytes + 1);
        return (struct chunk){.size = size, .header_size = CHUNK_HEADER_SIZE};
    }
}

static bool read_chunk(struct scan *scan, const struct chunk *chunk, const uint8_t *bytes,
                       uint64_t lsn, struct error *err)
{
    /* A record that another interrupts is what a crash left, and recovery ignores it. */
    if (chunk->starts_record) {
        scan->lsn = lsn;
        scan->type = bytes[0] & CHUNK_TYPE_MASK;
        scan->transaction = get_le16(bytes + 1);
        scan->missing = chunk->in_groups ? 0 : chunk->record_size;
        scan->kept.count = 0;
    }
    if (chunk->in_groups) {
        scan->log->known = false;
        scan->has_checkpoint |= lsn == scan->checkpoint_lsn && scan->type == CHECKPOINT;
        return true;
    }
    return (!chunk->starts_record && !scan->missing) ||
           add_to_record(scan, bytes + chunk->header_size, chunk->size - chunk->header_size, err);
}

static bool read_page(struct scan *scan, uint64_t lsn, struct error *err)
{
    uint32_t number = (uint32_t)lsn / ARIA_PAGE_SIZE;
    const uint8_t *page = table_file_at(&scan->file, (uint32_t)lsn, ARIA_PAGE_SIZE, err);
    if (!page)
        return false;
    bool sound = (get_le32(page) & 0xFFFFFF) == number &&
                 (get_le32(page + PAGE_AT_LOG) & 0xFFFFFF) == lsn >> 32 && !page[PAGE_AT_FLAGS];

    size_t at = PAGE_HEADER_SIZE;
    while (sound && at < ARIA_PAGE_SIZE && page[at] != FILLER) {
        struct chunk chunk = parse_chunk(page + at, ARIA_PAGE_SIZE - at);
        sound = chunk.size && chunk.size <= ARIA_PAGE_SIZE - at;
        if (sound && !read_chunk(scan, &chunk, page + at, lsn + at, err))
            return false;
        at += chunk.size;
    }
    for (; sound && at < ARIA_PAGE_SIZE; at++)
        sound = page[at] == FILLER;
    return sound || error_set(err, CODE_ARIA_LOG, "its page %" PRIu32 " is damaged", number);
}

/* Every page begins with a chunk, so reading can start at any. The first of a log is its header. */
static bool read_from(struct scan *scan, uint64_t lsn, uint32_t last, struct error *err)
{
    struct aria_log *log = scan->log;
    scan->following = scan->has_checkpoint;
    uint64_t at = max_u64((uint32_t)lsn / ARIA_PAGE_SIZE, 1) * ARIA_PAGE_SIZE;
    bool ok = true;
    scan->missing = 0;
    for (uint64_t number = lsn >> 32; ok && number <= last; number++, at = ARIA_PAGE_SIZE) {
        log->number = (uint32_t)number;
        table_file_init(&scan->file, true);
        ok = scan->files->open(scan->files->context, log->number, &scan->file.source, err);
        uint64_t size = min_u64(scan->file.source.size, UINT32_MAX);
        for (; ok && at + ARIA_PAGE_SIZE <= size; at += ARIA_PAGE_SIZE) {
            ok = read_page(scan, aria_lsn(log->number, at), err);
            if (!scan->following && (scan->has_checkpoint || !scan->missing))
                size = last = 0;
        }
        source_close(&scan->file.source);
        log->end_lsn = aria_lsn(log->number, at);
    }
    return ok;
}

static bool lacks_checkpoint(struct error *err)
{
    error_format(err, CODE_ARIA_LOG, 0, "it lacks the checkpoint that " ARIA_CONTROL " names");
    err->hint = "take a new backup, or restore another one; mariadb-backup 10.5 causes this if the "
                "server makes a checkpoint between its copies of the two files";
    return false;
}

bool aria_log_read(struct aria_log *log, const struct aria_control *control,
                   const struct aria_log_files *files, struct error *err)
{
    *log = (struct aria_log){.known = true};
    struct scan *scan = calloc(1, sizeof *scan);
    if (!scan)
        return error_no_memory(err);
    scan->log = log;
    scan->files = files;
    scan->checkpoint_lsn = aria_lsn(control->checkpoint_log, control->checkpoint_offset);
    scan->redo_lsn = scan->mapping_lsn = scan->checkpoint_lsn;

    /* Without a checkpoint, recovery reads whichever logs are there. */
    if (!control->checkpoint_log) {
        scan->has_checkpoint = true;
        scan->redo_lsn = aria_lsn(control->last_log, 0);
        log->known = control->last_log == 1;
    }
    bool ok =
        (scan->has_checkpoint || read_from(scan, scan->checkpoint_lsn, control->last_log, err)) &&
        (scan->has_checkpoint || lacks_checkpoint(err)) &&
        read_from(scan, scan->redo_lsn, control->last_log, err);
    log->ends_in_record = scan->missing != 0;
    log->known &= ok;
    log->first_needed = ok && scan->is_settled ? (uint32_t)(scan->redo_lsn >> 32) : 0;
    for (struct aria_changes *table = log->tables; table; table = table->next)
        for (size_t i = 0; i < COUNT_OF(table->new_pages); i++)
            vec_sort(&table->new_pages[i].numbers, compare_numbers);
    vec_free(&scan->kept);
    free(scan);
    return ok;
}

void aria_log_free(struct aria_log *log)
{
    for (struct aria_changes *table = log->tables; table; table = table->next)
        forget_table(table, 0);
    vec_free(&log->stamps);
    tdestroy(log->by_name, free);
    *log = (struct aria_log){0};
}
