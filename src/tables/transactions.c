#include "tables/transactions.h"

#include <inttypes.h>
#include <stdio.h>

#include "support/path.h"
#include "view/page_fault.h"

/* MySQL 5.7 lists the segments of its temporary tablespace in this many slots, from 1 on. */
enum { TEMPORARY_SEGMENTS = 32 };

struct scan {
    struct transactions *out;
    struct view_reader *reader;
    struct commit_search commit;
    const struct transaction *transaction; /* whose undo log is being read */
};

static bool read_used_page(struct scan *scan, const struct space *space, uint32_t number,
                           const struct page **page, struct error *err)
{
    enum page_use use;
    page_put(page);
    bool ok = view_page_use(scan->reader, space, number, &use, err) &&
              view_need_page(scan->reader, space, number, CODE_UNDO_DAMAGED, page, err);
    scan->out->fault = view_place(scan->reader->view, space, *page ? (*page)->image.layer : NULL);
    return ok && (use != USE_FREE ||
                  error_set(err, CODE_UNDO_DAMAGED, "page %" PRIu32 " is marked as free", number));
}

static int compare_changes(const void *left, const void *right)
{
    const struct undo_change *a = left;
    const struct undo_change *b = right;
    return a->table != b->table ? compare_u64(a->table, b->table) : a->empties - b->empties;
}

static int compare_touches(const void *left, const void *right)
{
    const struct table_change *a = left;
    const struct table_change *b = right;
    if (a->table != b->table)
        return compare_u64(a->table, b->table);
    return a->transaction != b->transaction ? compare_u64(a->transaction, b->transaction)
                                            : a->empties - b->empties;
}

/* Repeats go whenever the list is full, so that it grows with the tables and not with the rows. */
static bool add_change(void *context, struct undo_record *record, struct error *err)
{
    const struct scan *scan = context;
    struct transactions *out = scan->out;
    struct table_change touch = {record->table, scan->transaction->id, record->type == UNDO_EMPTY};
    out->record_count++;
    if (out->touches.count && !compare_touches(&out->touches.items[out->touches.count - 1], &touch))
        return true;
    if (out->touches.count == out->touches.capacity) {
        vec_sort_unique(&out->touches, compare_touches);
        if (!vec_reserve(&out->touches, 2 * out->touches.count))
            return error_no_memory(err);
    }
    return vec_push(&out->touches, touch) || error_no_memory(err);
}

/* Each page must point back, so none comes twice. */
static bool read_records(struct scan *scan, const struct space *space, uint32_t number,
                         undo_record_visit *visit, void *context, struct error *err)
{
    for (uint32_t previous = PAGE_NONE, next; number != PAGE_NONE; number = next) {
        PINNED_PAGE(page);
        if (!read_used_page(scan, space, number, &page, err))
            return false;
        if (!undo_page_records(page->plain, space->format.physical_size, previous, &next, visit,
                               context, err))
            return error_wrap(err, "page %" PRIu32, number);
        previous = number;
    }
    return true;
}

/* It stays empty if the log has none. */
static void describe_xid(const uint8_t *page, uint32_t size, char *out)
{
    enum { HAS_XID = 1, AT_LENGTHS = 4, AT_DATA = 12, PART_MAX = 64 };
    uint32_t log = get_be16(page + UNDO_AT_LAST_LOG);
    if (log + LOG_HEADER_SIZE + AT_DATA + 2 * PART_MAX > size ||
        !(page[log + LOG_AT_FLAGS] & HAS_XID))
        return;
    const uint8_t *xid = page + log + LOG_HEADER_SIZE;
    const uint8_t *data = xid + AT_DATA;
    char *end = out + XID_TEXT_SIZE;
    for (size_t part = 0; part < 2; part++) {
        out = stpcpy(out, "X'");
        for (uint64_t left = min_u64(get_be32(xid + AT_LENGTHS + 4 * part), PART_MAX); left--;)
            out += snprintf(out, (size_t)(end - out), "%02x", *data++);
        out = stpcpy(out, "',");
    }
    snprintf(out, (size_t)(end - out), "%" PRId32, (int32_t)get_be32(xid));
}

static bool read_undo_log(struct scan *scan, const struct space *space, uint32_t number,
                          struct error *err)
{
    PINNED_PAGE(page);
    uint64_t id;
    if (!read_used_page(scan, space, number, &page, err))
        return false;
    enum undo_state state = undo_log_state(page->plain, space->format.physical_size, &id);
    if (state == UNDO_INVALID)
        return error_set(err, CODE_UNDO_DAMAGED, "page %" PRIu32 " does not begin an undo log",
                         number);
    if (state == UNDO_FINISHED)
        return true;
    struct transaction transaction = {.id = id, .prepared = state == UNDO_PREPARED};
    if (transaction.prepared)
        describe_xid(page->plain, space->format.physical_size, transaction.xid);
    if (!vec_push(&scan->out->open, transaction) ||
        !vec_push(&scan->out->logs, (struct undo_log_start){space, number}))
        return error_no_memory(err);
    scan->transaction = &scan->out->open.items[scan->out->open.count - 1];
    return read_records(scan, space, number, add_change, scan, err);
}

/* The history lists the undo logs that wait for purge. A server reads its two ends first. */
static bool check_history(struct scan *scan, const struct space *space, const uint8_t *header,
                          struct error *err)
{
    uint32_t ends[] = {get_be32(header + SEGMENT_AT_HISTORY_FIRST),
                       get_be32(header + SEGMENT_AT_HISTORY_LAST)};
    size_t count = !get_be32(header + SEGMENT_AT_HISTORY_LENGTH) ? 0 : ends[0] == ends[1] ? 1 : 2;
    for (size_t i = 0; i < count; i++) {
        PINNED_PAGE(page);
        if (!read_used_page(scan, space, ends[i], &page, err))
            return error_wrap(err, "its history");
        if (page_type(page->plain) != PAGE_TYPE_UNDO)
            return error_set(err, CODE_UNDO_DAMAGED,
                             "its history leads to page %" PRIu32 ", which is no undo page",
                             ends[i]);
    }
    return true;
}

static bool read_segment(struct scan *scan, const struct space *space, uint32_t number,
                         struct error *err)
{
    uint32_t size = space->format.physical_size;
    PINNED_PAGE(page);
    if (!read_used_page(scan, space, number, &page, err))
        return false;
    /* Very old servers left the type unset. */
    if (size != scan->reader->view->page_size ||
        get_be32(page->plain + SEGMENT_AT_SPACE) != space->id ||
        (space->id != SPACE_SYSTEM && page_type(page->plain) != PAGE_TYPE_SYSTEM))
        return error_set(err, CODE_UNDO_DAMAGED, "page %" PRIu32 " is not its header", number);
    if (view_last(scan->reader->view)->producer.segments_have_position)
        commit_search_segment(&scan->commit, page->plain, size);

    for (size_t slot = 0; slot < size / 16; slot++) {
        uint32_t first = get_be32(page->plain + SEGMENT_AT_SLOTS + 4 * slot);
        if (first != PAGE_NONE && !read_undo_log(scan, space, first, err))
            return false;
    }
    return check_history(scan, space, page->plain, err);
}

static bool read_segments(struct scan *scan, struct error *err)
{
    const struct view *view = scan->reader->view;
    PINNED_PAGE(page);
    if (!read_used_page(scan, view->spaces.items, PAGE_TRX_SYS, &page, err))
        return false;

    for (size_t slot = 0; slot < TRX_SYS_SEGMENTS; slot++) {
        const uint8_t *entry = page->plain + TRX_SYS_AT_SEGMENTS + TRX_SYS_ENTRY_SIZE * slot;
        uint32_t id = get_be32(entry);
        uint32_t number = get_be32(entry + 4);
        const struct space *space = view_find_space(view, id);
        if (view_last(view)->producer.has_sys_tables)
            scan->out->segment_spaces[slot] = id;
        bool usable = space && space->state == SPACE_READABLE && !space_is_table(space);
        /* MySQL 8 has no use for what an older server has left in these slots. */
        bool needed =
            view_last(view)->producer.has_sys_tables && (slot == 0 || slot > TEMPORARY_SEGMENTS);
        if (number == PAGE_NONE || (!usable && !needed))
            continue;
        if (!usable) {
            scan->out->fault = (struct place){.has_space = true, .space = id};
            return error_set(err, CODE_FILE_MISSING,
                             "rollback segment %zu is in the undo tablespace with id %" PRIu32,
                             slot, id);
        }
        if (!read_segment(scan, space, number, err))
            return error_wrap(err, "rollback segment %zu", slot);
    }
    commit_search_trx_sys(&scan->commit, page->plain, view->page_size);
    return true;
}

static bool read_segment_array(struct scan *scan, const struct space *space, struct error *err)
{
    PINNED_PAGE(page);
    if (!read_used_page(scan, space, PAGE_SEGMENT_ARRAY, &page, err))
        return false;
    if (page_type(page->plain) != PAGE_TYPE_SEGMENT_ARRAY)
        return error_set(err, CODE_UNDO_DAMAGED, "page %d is not its list of rollback segments",
                         PAGE_SEGMENT_ARRAY);
    scan->out->segment_spaces[(SPACE_UNDO_END_8 - 1 - space->id) % UNDO_NUMBERS_8 + 1] = space->id;
    for (size_t slot = 0; slot < TRX_SYS_SEGMENTS; slot++) {
        uint32_t number = get_be32(page->plain + ARRAY_AT_SEGMENTS + 4 * slot);
        if (number != PAGE_NONE && !read_segment(scan, space, number, err))
            return error_wrap(err, "rollback segment %zu", slot);
    }
    return true;
}

static int compare_transactions(const void *a, const void *b)
{
    return compare_u64(((const struct transaction *)a)->id, ((const struct transaction *)b)->id);
}

bool transactions_read(struct transactions *out, struct view_reader *reader, struct error *err)
{
    *out = (struct transactions){0};
    struct scan scan = {.out = out, .reader = reader};
    bool ok = read_segments(&scan, err);
    /* Only the dictionary tells which undo tablespaces MySQL 8 should have. */
    vec_each (space, &reader->view->spaces)
        if (!view_last(reader->view)->producer.has_sys_tables && is_undo_space_8(space->id) &&
            space->state == SPACE_READABLE)
            ok = ok && read_segment_array(&scan, space, err);
    /* Older servers keep two undo logs for a transaction. */
    vec_sort_unique(&out->open, compare_transactions);
    vec_sort_unique(&out->touches, compare_touches);
    /* A prepared transaction may yet be committed, and then its load stays. */
    vec_each (touch, &out->touches) {
        bool empties = touch->empties && transaction_is_active(out, touch->transaction);
        if (ok && !vec_push(&out->changes, (struct undo_change){touch->table, empties}))
            ok = error_no_memory(err);
    }
    vec_sort_unique(&out->changes, compare_changes);
    if (ok) {
        out->commit = scan.commit.position;
        out->commit.known = true;
    }
    return ok;
}

void transactions_free(struct transactions *transactions)
{
    vec_free(&transactions->open);
    vec_free(&transactions->changes);
    vec_free(&transactions->touches);
    vec_free(&transactions->logs);
}

bool transactions_each_record(const struct transactions *transactions, struct view_reader *reader,
                              undo_record_visit *visit, void *context, struct error *err)
{
    struct transactions for_the_fault = {0};
    struct scan scan = {.out = &for_the_fault, .reader = reader};
    vec_each (log, &transactions->logs)
        if (!read_records(&scan, log->space, log->page, visit, context, err))
            return false;
    return true;
}

const struct transaction *transaction_find(const struct transactions *transactions, uint64_t id)
{
    const struct transaction *open = transactions->open.items;
    size_t first;
    vec_lower_bound(first, &transactions->open, at, open[at].id < id);
    return id && first < transactions->open.count && open[first].id == id ? &open[first] : NULL;
}

bool transaction_is_open(const struct transactions *transactions, uint64_t id)
{
    return transaction_find(transactions, id);
}

bool transaction_is_xa(const struct transaction *transaction)
{
    /* "MySQLXid", 16 more bytes, and no second part. */
    static const char own[] = "X'4d7953514c586964";
    return transaction->prepared &&
           !(starts_with(transaction->xid, own) &&
             strstr(transaction->xid, "',X'',") == transaction->xid + strlen(own) + 2 * 16);
}

bool transaction_is_active(const struct transactions *transactions, uint64_t id)
{
    const struct transaction *transaction = transaction_find(transactions, id);
    return transaction && !transaction->prepared;
}

bool transactions_have_change(const struct transactions *transactions, struct undo_change change)
{
    return vec_search(&transactions->changes, &change, compare_changes);
}

const struct table_change *transactions_touches(const struct transactions *transactions,
                                                uint64_t table, size_t *count)
{
    const struct table_change *all = transactions->touches.items;
    size_t first;
    vec_lower_bound(first, &transactions->touches, at, all[at].table < table);
    *count = 0;
    while (first + *count < transactions->touches.count && all[first + *count].table == table)
        ++*count;
    return *count ? &all[first] : NULL;
}
