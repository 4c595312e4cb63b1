#include "tables/engines/aria_table.h"

#include <inttypes.h>

#include "support/crc.h"

enum {
    AT_OPTIONS = 4,
    AT_BASE = 12,
    AT_ROW_FORMAT = 22,
    AT_OPEN_COUNT = 24,
    AT_STATE = 26,
    AT_CREATED_LSN = 28,
    AT_STATE_LSN = 35,
    AT_REPAIRED_LSN = 42,
    AT_ROW_COUNT = 49,
    AT_INDEX_SIZE = 89,
    AT_DATA_SIZE = 97,
    HEADER_SIZE = 128,
    OPTION_PAGE_CHECKSUM = 0x800,
    STATE_CRASHED = 2 | 4,

    BASE_INDEX_START = 16,
    BASE_ROW_SIZE = 64,
    BASE_OPTIONS = 90,
    BASE_PAGE_SIZE = 100,
    BASE_TRANSACTIONAL = 106,
    BASE_SIZE = 107,
    BASE_OPTION_ENCRYPTED = 1,

    PAGE_SIZE_LOWEST = 1024,
    PAGE_SIZE_HIGHEST = 32 * KIB,
    LSN_SIZE = 7,
    SUM_SIZE = 4,
    INDEX_AT_USED = 2,
    INDEX_AT_USED_TRANSACTIONAL = 15,

    /* A bitmap has 3 bits for each page that follows it, which are 0 if the page is empty. */
    BITMAP_GROUP_SIZE = 6,
    BITMAP_GROUP_PAGES = 16,
    BITMAP_BITS = 3,
};

/* The two values above it say that a page has no checksum. */
#define SUM_HIGHEST UINT32_C(0xFFFFFFFD)

enum page_kind { PAGE_OF_INDEX, PAGE_OF_ROWS, PAGE_OF_BITMAP };

struct paged_file {
    struct table_file *file;
    const struct aria_header *header;
    bool may_lack_any;
    const struct aria_new_pages *may_lack; /* NULL if there are none */
    uint64_t log_end;                      /* no page may be newer than this */
};

bool aria_read_header(struct table_file *index, struct aria_header *out, struct error *err)
{
    const uint8_t *head = table_file_head(index, "\xFE\xFE\x09", HEADER_SIZE, err);
    if (!head)
        return false;
    uint64_t synced =
        max_u64(get_aria_lsn(head + AT_CREATED_LSN), get_aria_lsn(head + AT_REPAIRED_LSN));
    bool crashed = get_be16(head + AT_STATE) & STATE_CRASHED;
    *out = (struct aria_header){
        .current = !get_be16(head + AT_OPEN_COUNT) && !crashed,
        .crashed = crashed,
        .summed = get_be16(head + AT_OPTIONS) & OPTION_PAGE_CHECKSUM,
        .index_size = get_be64(head + AT_INDEX_SIZE),
        .synced_lsn = synced,
        .state_lsn = max_u64(synced, get_aria_lsn(head + AT_STATE_LSN)),
        .rows.format = head[AT_ROW_FORMAT],
        .rows.count = get_be64(head + AT_ROW_COUNT),
        .rows.file_size = get_be64(head + AT_DATA_SIZE),
    };
    const uint8_t *base = table_file_at(index, get_be16(head + AT_BASE), BASE_SIZE, err);
    if (!base)
        return false;
    out->index_start = get_be64(base + BASE_INDEX_START);
    out->rows.row_size = get_be32(base + BASE_ROW_SIZE);
    out->encrypted = get_be16(base + BASE_OPTIONS) & BASE_OPTION_ENCRYPTED;
    out->page_size = get_be16(base + BASE_PAGE_SIZE);
    out->transactional = base[BASE_TRANSACTIONAL];
    return (out->page_size >= PAGE_SIZE_LOWEST && out->page_size <= PAGE_SIZE_HIGHEST &&
            out->index_start % out->page_size == 0 && out->rows.format <= ROWS_PAGE) ||
           table_file_damaged(err, "its header is damaged");
}

uint64_t aria_bitmap_distance(uint32_t page_size)
{
    return (uint64_t)(page_size - SUM_SIZE) / BITMAP_GROUP_SIZE * BITMAP_GROUP_PAGES + 1;
}

static struct paged_file paged_file(struct table_file *file, enum aria_file which,
                                    const struct aria_header *header, const struct aria_log *log,
                                    const struct aria_changes *changes)
{
    struct paged_file paged = {file, header, !header->current, NULL, UINT64_MAX};
    if (!header->transactional || header->crashed)
        return paged;
    if (log->known || changes)
        paged.may_lack_any =
            !log->known || (changes && changes->new_pages[which].any_lsn > header->synced_lsn);
    if (changes && changes->new_pages[which].numbers.count)
        paged.may_lack = &changes->new_pages[which];
    /* A table that this log does not name may have LSNs of a log that was deleted since. */
    if (changes)
        paged.log_end = log->end_lsn;
    return paged;
}

/* An encrypted page was summed before it was encrypted. */
static bool has_right_sum(const struct aria_header *header, const uint8_t *page, uint64_t number,
                          enum page_kind kind)
{
    size_t size = header->page_size - SUM_SIZE;
    uint32_t stored = get_le32(page + size);
    if (!header->summed || stored > SUM_HIGHEST || (header->encrypted && kind != PAGE_OF_BITMAP))
        return true;
    size_t used = kind != PAGE_OF_INDEX   ? size
                  : header->transactional ? get_be16(page + INDEX_AT_USED_TRANSACTIONAL)
                                          : get_be16(page + INDEX_AT_USED);
    return used <= size && stored == min_u64(crc32_zlib((uint32_t)number, page, used), SUM_HIGHEST);
}

/* `needed` says whether the table is known to use the page. */
static bool check_page(const struct paged_file *paged, uint64_t number, enum page_kind kind,
                       bool needed, struct error *err)
{
    uint32_t size = paged->header->page_size;
    needed = needed && !paged->may_lack_any &&
             !(paged->may_lack && aria_lists_page(paged->may_lack, number));
    if (!needed && number >= paged->file->source.size / size)
        return true;
    const uint8_t *page = table_file_at(paged->file, number * size, size, err);
    if (!page)
        return false;
    if (all_zero(page, size))
        return !needed || table_file_damaged(err, "its page %" PRIu64 " is blank", number);
    if (!has_right_sum(paged->header, page, number, kind))
        return table_file_damaged(err, "its page %" PRIu64 " fails its checksum", number);
    return kind == PAGE_OF_BITMAP || get_aria_lsn(page) < paged->log_end ||
           error_set(err, CODE_ARIA_RECOVERY,
                     "its page %" PRIu64 " is newer than the end of the Aria log, which is cut",
                     number);
}

static bool check_length(const struct paged_file *paged, uint64_t lowest, uint64_t stated,
                         struct error *err)
{
    uint64_t size = paged->file->source.size;
    uint32_t page_size = paged->header->page_size;
    bool whole = !paged->may_lack_any && !paged->may_lack;
    return table_file_need_size(paged->file, max_u64(lowest, whole ? stated : 0), err) &&
           (size % page_size == 0 ||
            error_set(err, CODE_TABLE_FILE_MISSING,
                      "it is cut: its %" PRIu64 " bytes are not whole pages", size));
}

/* mariadb-backup ends by repeating each RENAME on its copies, even on those that it made after the
 * RENAME. Only names in a RENAME are suspect, since people also copy a table's files by hand. */
static bool is_another_table(const struct aria_header *header, const struct aria_log *log,
                             const struct aria_changes *changes)
{
    if (!changes || !changes->in_rename)
        return false;
    /* The log has only transactional tables. */
    if (!header->transactional)
        return changes->exists;
    uint64_t identity = aria_log_identity(log, header->synced_lsn);
    return identity && identity != changes->identity;
}

/* An empty copy does as well as the empty files that TRUNCATE made, if recovery adds no old rows.
 */
static bool keeps_old_rows(const struct aria_header *header, const struct aria_changes *changes)
{
    bool empty = header->current && header->rows.count == 0 &&
                 header->rows.file_size == header->page_size &&
                 header->index_size == header->index_start;
    return changes->created_lsn > header->state_lsn &&
           (!empty || changes->replaced_lsn > header->synced_lsn);
}

/* Recovery looks for a table under the name that it had at the time of each change. */
static bool was_changed_under_other_name(const struct aria_header *header,
                                         const struct aria_changes *changes)
{
    return changes->former && changes->renamed_lsn > header->state_lsn;
}

#define LOSES_CHANGES \
    "the table was changed and renamed during the backup, and recovery would lose those changes"

/* After most statements that replace a table's files, mariadb-backup copies them again. It does
 * not after these, nor after any on a table that was renamed. Recovery skips TRUNCATE and RENAME,
 * and repeats OPTIMIZE without its sorting of the index pages, and then applies the later records
 * to whatever is in those pages. */
static const char *find_misfit(const struct aria_header *header, const struct aria_log *log,
                               const struct aria_changes *changes)
{
    if (is_another_table(header, log, changes))
        return "tables changed names during the backup, and this is the copy of another table";
    if (!header->transactional)
        return NULL;
    if (log->left_out && !header->current && !header->crashed)
        return "the table was copied while it was open, and the backup has no Aria log";
    if (!changes)
        return NULL;
    /* A table is marked as crashed while OPTIMIZE runs, and recovery passes over such a one. */
    if (header->crashed &&
        max_u64(changes->changed_lsn, changes->former_changed_lsn) > header->state_lsn)
        return "the table was copied in the middle of an OPTIMIZE or a repair, and recovery would "
               "lose the changes that followed";
    if (keeps_old_rows(header, changes))
        return "the table was truncated or rebuilt after it was copied, and recovery would keep "
               "its old rows";
    if (changes->loaded_lsn > header->state_lsn)
        return "the table was filled in bulk after it was copied, and the log lacks those rows";
    if (changes->optimized_then_changed_lsn > header->state_lsn)
        return "the table was optimized and changed after it was copied, and recovery would "
               "crash or corrupt it";
    if (was_changed_under_other_name(header, changes) &&
        (changes->former_changed_lsn > header->state_lsn ||
         (!header->current && changes->pages.unlisted_lsn > header->synced_lsn)))
        return LOSES_CHANGES;
    return NULL;
}

/* The header of an open table can be newer than its pages. So each change that recovery will skip
 * must be found in its page. */
static bool check_skipped_changes(struct table_file *file, enum aria_file which,
                                  const struct aria_header *header, const struct aria_log *log,
                                  const struct aria_changes *changes, struct error *err)
{
    if (!changes || !header->transactional || header->crashed || header->current ||
        !was_changed_under_other_name(header, changes) || find_misfit(header, log, changes))
        return true;
    for (size_t i = 0; i < changes->pages.list.count; i++) {
        const struct aria_page_change *change = &changes->pages.list.items[i];
        if (change->file != which || change->lsn <= header->synced_lsn ||
            change->lsn > changes->former_changed_lsn)
            continue;
        if (change->page >= file->source.size / header->page_size)
            return error_set(err, CODE_ARIA_RECOVERY, LOSES_CHANGES);
        const uint8_t *lsn = table_file_at(file, change->page * header->page_size, LSN_SIZE, err);
        if (!lsn)
            return false;
        if (get_aria_lsn(lsn) < change->lsn)
            return error_set(err, CODE_ARIA_RECOVERY, LOSES_CHANGES);
    }
    return true;
}

bool aria_check_index(struct table_file *index, const struct aria_header *header,
                      const struct aria_log *log, const struct aria_changes *changes,
                      struct error *err)
{
    const char *misfit = find_misfit(header, log, changes);
    if (misfit)
        return error_set(err, CODE_ARIA_RECOVERY, "%s", misfit);

    struct paged_file paged = paged_file(index, ARIA_INDEX, header, log, changes);
    bool ok = check_skipped_changes(index, ARIA_INDEX, header, log, changes, err) &&
              check_length(&paged, header->index_start, header->index_size, err);
    uint64_t stated = header->index_size / header->page_size;
    uint64_t end = max_u64(paged.may_lack_any ? 0 : stated, index->source.size / header->page_size);
    for (uint64_t page = header->index_start / header->page_size; ok && index->full && page < end;
         page++)
        ok = check_page(&paged, page, PAGE_OF_INDEX, page < stated, err);
    return ok;
}

/* Checks a bitmap and the `count` pages that it describes. */
static bool check_bitmap(const struct paged_file *paged, uint64_t first, uint64_t count,
                         struct error *err)
{
    uint32_t size = paged->header->page_size;
    const uint8_t *page = table_file_at(paged->file, first * size, size, err);
    if (!page)
        return false;
    uint8_t bitmap[PAGE_SIZE_HIGHEST];
    memcpy(bitmap, page, size);
    bool ok = check_page(paged, first, PAGE_OF_BITMAP, first == 0, err);

    uint64_t present = paged->file->source.size / size;
    uint64_t end = max_u64(present, paged->header->rows.file_size / size);
    for (uint64_t i = 0; ok && i < count && first + 1 + i < end; i++) {
        uint64_t bit = i * BITMAP_BITS;
        bool in_use = get_le16(bitmap + bit / 8) >> (bit % 8) & ((1 << BITMAP_BITS) - 1);
        ok = check_page(paged, first + 1 + i, PAGE_OF_ROWS, in_use, err);
    }
    return ok;
}

bool aria_check_data(struct table_file *data, const struct aria_header *header,
                     const struct aria_log *log, const struct aria_changes *changes,
                     struct error *err)
{
    if (header->rows.format != ROWS_PAGE)
        return !header->current || myisam_check_rows(data, &header->rows, err);

    struct paged_file paged = paged_file(data, ARIA_DATA, header, log, changes);
    bool ok = check_skipped_changes(data, ARIA_DATA, header, log, changes, err) &&
              check_length(&paged, header->page_size, header->rows.file_size, err);
    uint64_t count = aria_bitmap_distance(header->page_size) - 1;
    for (uint64_t page = 0; ok && data->full && page < data->source.size / header->page_size;
         page += count + 1)
        ok = check_bitmap(&paged, page, count, err);
    return ok;
}
