#include "redo/index/index.h"

#include "innodb/page/page.h"
#include "redo/scan/scan.h"

enum { PREFETCH_AHEAD = 4 };

/* The end of the last log added, which the next one should repeat. */
struct log_tail {
    uint64_t next_checkpoint_lsn; /* as was announced */
    struct lsn_range range;
    uint64_t digest;
    bool maybe_made_up; /* a prepare writes a checkpoint record where the server had others */
};

struct redo_index {
    const struct context *context;
    struct record_store store;
    VEC(struct file_op_list) file_ops; /* of each log */
    uint64_t end_lsn;                  /* the highest so far */
    struct log_tail tail;
    struct page_map page_map;
};

struct redo_index *redo_index_new(const struct context *context)
{
    struct redo_index *index = calloc(1, sizeof *index);
    if (index) {
        index->context = context;
        record_store_init(&index->store, context, scan_run_allowance(context));
    }
    return index;
}

void redo_index_free(struct redo_index *index)
{
    if (!index)
        return;
    vec_each (list, &index->file_ops)
        file_op_list_free(list);
    vec_free(&index->file_ops);
    page_map_free(&index->page_map);
    record_store_free(&index->store);
    free(index);
}

static bool begin_scan(struct scan *scan, const struct context *context,
                       const struct log_input *input, struct error *err)
{
    const struct log_header *header = input->header;
    bool goes_on = header->format.runs_past_last_lsn && input->next_from_lsn > input->last_lsn;
    *scan = (struct scan){.context = context,
                          .last_lsn = goes_on ? input->next_from_lsn : input->last_lsn,
                          .may_end_inside_mtr = goes_on};
    if (header->state == LOG_SPENT)
        return error_set(err, CODE_REDO_MISSING, "was used up by a prepare");
    if (header->state == LOG_FOREIGN)
        return error_set(err, CODE_REDO_FORMAT, "is a log of %s", header->description);
    if (!header->from_backup)
        return error_set(err, CODE_REDO_FORMAT, "was written by \"%s\", not by a backup program",
                         header->creator);
    log_file_init(&scan->log, input->source, header);
    scan_restart(scan);
    return true;
}

/* The log does not say its cipher mode, so the other one is tried if the first gives nonsense. */
static bool scan_encrypted(struct scan *scan, struct key_source *keys, struct error *err)
{
    struct record_store *store = scan->store;
    const struct log_header *header = scan->log.header;
    if (header->format.uses_keyring && log_is_locked(header, keys))
        return error_set(err, CODE_KEY_MISSING, "is encrypted, and its master key was not given");
    if (!header->format.uses_keyring && (!keys || !keys->file))
        return error_set(err, CODE_KEY_MISSING, "is encrypted with key %d, and no keys were given",
                         LOG_KEY_ID);
    if (store &&
        (!scan_make_room(scan, scan->log.first, err) || !spool_seal(store->context->spool, err)))
        return false;
    size_t runs_before = store ? store->runs.count : 0;
    size_t spills_before = store ? store->spooled_runs : 0;
    if (keys)
        scan->log.keys = *keys;
    if (header->format.uses_keyring) /* one mode, and a key that its checksum has proven */
        return scan_log(scan, err);

    for (int attempt = 0; attempt < 2; attempt++) {
        if (scan_log(scan, err)) {
            keys->mode = scan->log.keys.mode;
            return true;
        }
        if (!scan->doubts_key)
            return false;
        /* A spill comes only after whole segments made sense, which they do in one mode alone. */
        if (store && store->spooled_runs != spills_before)
            break;
        if (store)
            record_store_drop(store, runs_before);
        scan_restart(scan);
        scan->log.keys.mode = other_cipher_mode(scan->log.keys.mode);
    }
    return error_set(err, CODE_KEY_WRONG,
                     "has good checksums, but key %d decrypts it to nonsense in both cipher modes",
                     LOG_KEY_ID);
}

static void plan_filter(struct redo_index *index, const struct log_input *input,
                        struct scan_filter *out)
{
    *out = (struct scan_filter){.slabs = &index->store.slabs, .keep_from_lsn = index->end_lsn};
    if (index->tail.next_checkpoint_lsn == input->header->checkpoint_lsn)
        out->shared[SHARED_WITH_PREVIOUS] = index->tail.range;
    if (input->next_checkpoint_lsn)
        out->shared[SHARED_WITH_NEXT] = (struct lsn_range){
            max_u64(input->next_checkpoint_lsn, input->header->checkpoint_lsn), UINT64_MAX};
}

/* The previous log's digest is of its whole tail, so it says nothing to a log that ends sooner. */
static void compare_with_tail(const struct log_tail *tail, const struct scan *scan,
                              struct log_summary *out)
{
    struct lsn_range shared = scan->filter.shared[SHARED_WITH_PREVIOUS];
    if (shared.from_lsn >= shared.end_lsn || scan->end_lsn < shared.end_lsn)
        return;
    bool same = scan->tally.digests[SHARED_WITH_PREVIOUS] == tail->digest;
    out->overlaps = same || !tail->maybe_made_up;
    out->diverges = out->overlaps && !same;
}

static struct log_summary summarize(const struct scan *scan)
{
    struct log_summary summary = {.end_lsn = scan->end_lsn,
                                  .scanned_lsn = scan->scanned_lsn,
                                  .mtr_count = scan->tally.mtr_count,
                                  .unverified = scan->tally.unverified,
                                  .file_ops = scan->file_ops.ops.items,
                                  .file_op_count = scan->file_ops.ops.count};
    const struct note_list *notes = &scan->file_ops.notes;
    for (size_t kind = 0; kind < NOTE_KINDS; kind++)
        summary.notes[kind] = (struct log_notes){notes->of[kind].items, notes->of[kind].count};
    return summary;
}

static void conclude(struct redo_index *index, const struct log_input *input,
                     const struct scan *scan, struct log_summary *out)
{
    *out = summarize(scan);
    compare_with_tail(&index->tail, scan, out);

    index->file_ops.items[index->file_ops.count++] = scan->file_ops;
    if (scan->tally.mtr_count)
        index->end_lsn = max_u64(index->end_lsn, scan->end_lsn);
    index->tail = (struct log_tail){
        .next_checkpoint_lsn = input->next_checkpoint_lsn,
        .range = {scan->filter.shared[SHARED_WITH_NEXT].from_lsn,
                  input->next_checkpoint_lsn ? scan->end_lsn : 0},
        .digest = scan->tally.digests[SHARED_WITH_NEXT],
        .maybe_made_up = input->header->only_checkpoint,
    };
}

bool redo_index_add(struct redo_index *index, const struct log_input *input,
                    struct key_source *keys, struct log_summary *out, struct error *err)
{
    *out = (struct log_summary){0};
    if (!vec_reserve(&index->file_ops, index->file_ops.count + 1))
        return error_no_memory(err);

    struct scan scan;
    bool ok = begin_scan(&scan, index->context, input, err);
    if (ok) {
        scan.store = &index->store;
        plan_filter(index, input, &scan.filter);
        ok = input->header->encrypted ? scan_encrypted(&scan, keys, err) : scan_log(&scan, err);
    }
    conclude(index, input, &scan, out);
    scan_report(&scan, input->source->size);
    return ok;
}

bool redo_scan(const struct context *context, const struct log_input *input,
               struct key_source *keys, struct file_op_list *file_ops, struct log_summary *out,
               struct error *err)
{
    struct scan scan;
    bool ok = begin_scan(&scan, context, input, err);
    scan.filter.keep_from_lsn = UINT64_MAX;
    if (ok)
        ok = input->header->encrypted ? scan_encrypted(&scan, keys, err) : scan_log(&scan, err);
    *file_ops = scan.file_ops;
    *out = summarize(&scan);
    scan_report(&scan, input->source->size);
    return ok;
}

bool redo_check_locked(const struct context *context, const struct log_input *input,
                       struct error *err)
{
    struct scan scan;
    bool ok = begin_scan(&scan, context, input, err);
    scan.log.locked = true;
    ok = ok && scan_log(&scan, err);
    scan_report(&scan, input->source->size);
    return ok;
}

bool redo_index_finish(struct redo_index *index, struct error *err)
{
    return record_store_finish(&index->store, &index->page_map, err);
}

uint32_t redo_index_next_space(const struct redo_index *index, uint32_t space)
{
    const struct page_map *page_map = &index->page_map;
    size_t at = page_map_find(page_map, page_key(space, 0));
    return at == page_map->page_count ? SPACE_NONE : (uint32_t)(page_map->pages[at].key >> 32);
}

uint32_t redo_index_next_page(const struct redo_index *index, uint32_t space, uint32_t page)
{
    const struct page_map *page_map = &index->page_map;
    size_t at = page_map_find(page_map, page_key(space, page));
    if (at == page_map->page_count || page_map->pages[at].key > page_key(space, PAGE_NONE))
        return PAGE_NONE;
    return (uint32_t)page_map->pages[at].key;
}

uint64_t redo_index_count_pages(const struct redo_index *index, uint32_t space, uint32_t first,
                                uint32_t end)
{
    if (first >= end)
        return 0;
    return page_map_find(&index->page_map, page_key(space, end)) -
           page_map_find(&index->page_map, page_key(space, first));
}

static bool read_chunks(const struct redo_index *index, struct redo_cursor *cursor,
                        const struct record_chunk *chunks, size_t count, uint64_t from_lsn,
                        uint64_t to_lsn, struct error *err)
{
    /* Pieces will point into the buffer, so it cannot grow later. */
    size_t spooled_size = 0;
    for (size_t i = 0; i < count && chunks[i].is_spooled; i++)
        spooled_size += chunks[i].size;
    if (!vec_reserve(&cursor->bytes, spooled_size))
        return error_no_memory(err);

    for (size_t i = 0; i < count; i++) {
        const uint8_t *bytes = chunks[i].bytes;
        if (chunks[i].is_spooled) {
            uint8_t *buffer = cursor->bytes.items + cursor->bytes.count;
            if (!file_read(&index->store.context->spool->file, buffer, chunks[i].size,
                           chunks[i].offset, err))
                return false;
            cursor->bytes.count += chunks[i].size;
            bytes = buffer;
        } else if (i + PREFETCH_AHEAD < count) {
            __builtin_prefetch(chunks[i + PREFETCH_AHEAD].bytes);
        }
        if (!chunk_read(bytes, chunks[i].size, from_lsn, to_lsn, cursor, err))
            return false;
    }
    return true;
}

bool redo_index_read(const struct redo_index *index, struct redo_cursor *cursor, uint32_t space,
                     uint32_t page, uint64_t from_lsn, uint64_t to_lsn, struct error *err)
{
    const struct page_map *page_map = &index->page_map;
    cursor->pieces.count = 0;
    cursor->bytes.count = 0;
    size_t at = page_map_find(page_map, page_key(space, page));
    if (at == page_map->page_count || page_map->pages[at].key != page_key(space, page))
        return true;
    size_t first = page_map->pages[at].first_chunk;
    return read_chunks(index, cursor, page_map->chunks + first,
                       page_map->pages[at + 1].first_chunk - first, from_lsn, to_lsn, err);
}

void redo_cursor_free(struct redo_cursor *cursor)
{
    vec_free(&cursor->pieces);
    vec_free(&cursor->bytes);
}
