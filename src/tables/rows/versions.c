#include "tables/rows/versions.h"

#include <inttypes.h>

#include "innodb/undo/undo_record.h"
#include "tables/rows/source.h"

/* A roll pointer: whether it is an insert's, the rollback segment, a page and an offset. */
enum { ROLL_INSERT_SHIFT = 55, ROLL_SEGMENT_SHIFT = 48, ROLL_PAGE_SHIFT = 16 };

/* A copy, as a row may have more versions than pages can be pinned. */
struct old_value {
    VEC(uint8_t) bytes;
    struct value_patch *patches;
    struct value_patch *last_patch;
};

static void drop_patches(struct old_value *old)
{
    for (struct value_patch *next; old->patches; old->patches = next) {
        next = old->patches->next;
        free(old->patches);
    }
    old->last_patch = NULL;
}

void row_version_free(struct row_version *version)
{
    vec_each (old, &version->old) {
        vec_free(&old->bytes);
        drop_patches(old);
    }
    vec_free(&version->old);
}

static bool is_open(const struct stored_table *table, uint64_t transaction)
{
    const struct transactions *transactions = table->source->transactions;
    return transactions && transactions->open.count &&
           transaction_is_open(transactions, transaction);
}

void row_version_begin(struct row_version *version, const struct stored_table *table,
                       struct page_records *records)
{
    version->fields = records->fields;
    version->exists = !records->record.deleted;
    version->transaction = fields_transaction(table->indexes, records->fields);
    version->unfinished = is_open(table, version->transaction);
    if (!version->unfinished)
        return;
    /* The byte before it is the transaction id's last. */
    version->roll_pointer =
        get_be64(records->fields[table->indexes->key_count + 1].bytes - 1) << 8 >> 8;
    version->serial = UINT64_MAX;
    version->transactions_met = 0;
}

static bool unreadable(struct error *err)
{
    return error_set(err, CODE_UNDO_DAMAGED, "it cannot be read");
}

/* Patches to the newer version hold for the older one only if that lies on the same pages. */
static bool restore(struct row_version *version, size_t position, const struct undo_value *from,
                    struct error *err)
{
    struct stored_value *value = &version->fields[position];
    struct old_value *old = &version->old.items[position];
    if (!value->patches || !value->pointer || !from->pointer ||
        get_be32(from->pointer + BLOB_POINTER_AT_PAGE) !=
            get_be32(value->pointer + BLOB_POINTER_AT_PAGE))
        drop_patches(old);
    if (!vec_reserve(&old->bytes, (size_t)from->size + BLOB_POINTER_SIZE))
        return error_no_memory(err);
    uint8_t *end = mempcpy(old->bytes.items, from->bytes, from->size);
    if (from->pointer)
        memcpy(end, from->pointer, BLOB_POINTER_SIZE);
    *value = (struct stored_value){old->bytes.items, from->size, from->null,
                                   from->pointer ? end : NULL, old->patches};
    return true;
}

static bool add_patch(struct row_version *version, size_t position, struct undo_record *record,
                      struct error *err)
{
    struct stored_value *value = &version->fields[position];
    struct old_value *old = &version->old.items[position];
    struct undo_patch found;
    if (!value->pointer || !undo_take_patch(record, &found) ||
        found.offset + found.size > stored_value_size(value))
        return unreadable(err);
    struct value_patch *patch = malloc(sizeof *patch + found.size);
    if (!patch)
        return error_no_memory(err);
    *patch = (struct value_patch){.version = get_be32(value->pointer + BLOB_POINTER_AT_VERSION),
                                  .offset = (uint32_t)found.offset,
                                  .size = (uint32_t)found.size};
    memcpy(patch->bytes, found.bytes, found.size);
    *(old->last_patch ? &old->last_patch->next : &old->patches) = patch;
    old->last_patch = patch;
    value->patches = old->patches;
    return true;
}

static bool restore_fields(struct row_version *version, const struct stored_index *index,
                           struct undo_record *record, struct error *err)
{
    while (version->old.count < index->field_count)
        if (!vec_push(&version->old, (struct old_value){0}))
            return error_no_memory(err);
    struct undo_field field;
    for (uint32_t i = 0; i < index->key_count; i++) {
        if (!undo_take_value(record, &field.value) || field.value.pointer)
            return unreadable(err);
        if (!restore(version, i, &field.value, err))
            return false;
    }
    uint64_t count;
    if (!undo_take_field_count(record, &count))
        return unreadable(err);
    while (count--) {
        if (!undo_take_field(record, &field))
            return unreadable(err);
        if (field.is_virtual)
            continue;
        if (field.position >= index->field_count ||
            (field.value.pointer && field.position < index->key_count))
            return unreadable(err);
        bool ok = restore(version, field.position, &field.value, err);
        while (ok && field.patch_count--)
            ok = add_patch(version, field.position, record, err);
        if (!ok)
            return false;
    }
    return true;
}

/* Serial numbers fall within a transaction, so its records cannot lead in a circle. */
static bool apply(struct row_version *version, const struct stored_table *table,
                  struct undo_record *record, struct error *err)
{
    struct undo_version before;
    if (record->table != table->id || record->serial >= version->serial ||
        version->transactions_met > table->source->transactions->open.count ||
        !undo_take_version(record, &before))
        return error_set(err, CODE_UNDO_DAMAGED, "it is not that of an earlier version of the row");
    bool same = before.transaction == version->transaction;
    version->serial = same ? record->serial : UINT64_MAX;
    version->transactions_met += !same;
    version->transaction = before.transaction;
    version->roll_pointer = before.roll_pointer;
    version->exists = !before.deleted;
    version->unfinished = is_open(table, before.transaction);
    return restore_fields(version, table->indexes, record, err);
}

bool row_version_back(struct row_version *version, const struct stored_table *table,
                      struct view_reader *reader, struct error *err)
{
    uint64_t pointer = version->roll_pointer;
    if (pointer >> ROLL_INSERT_SHIFT & 1) {
        version->exists = version->unfinished = false;
        return true;
    }
    uint32_t id = table->source->transactions
                      ->segment_spaces[(pointer >> ROLL_SEGMENT_SHIFT) % TRX_SYS_SEGMENTS];
    uint32_t number = (uint32_t)(pointer >> ROLL_PAGE_SHIFT);
    const struct space *space = view_find_space(reader->view, id);
    struct undo_record record;
    PINNED_PAGE(page);
    bool ok = space && space->state == SPACE_READABLE
                  ? rows_need_page(reader, space, number, &page, err)
                  : error_set(err, CODE_UNDO_DAMAGED, "that tablespace cannot be read");
    if (ok &&
        (page_type(page->plain) != PAGE_TYPE_UNDO ||
         !undo_record_open(&record, page->plain, space->format.physical_size, (uint16_t)pointer)))
        ok = unreadable(err);
    if (ok && apply(version, table, &record, err))
        return true;
    if (err->code == CODE_ROWS_DAMAGED)
        err->code = CODE_UNDO_DAMAGED;
    return error_wrap(err, "the undo record at byte %u of page %" PRIu32 " of space %" PRIu32,
                      (uint16_t)pointer, number, id);
}
