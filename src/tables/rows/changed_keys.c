#include "tables/rows/changed_keys.h"

/* With 64 bits for each record, about one other row in 64 is taken for changed. */
enum { BITS_PER_RECORD = 64, BITS_MIN = 1 << 18 };

struct reading {
    struct changed_keys *keys;
    key_recipe_finder *find;
    void *context;
    struct stored_value fields[REC_FIELDS_MAX];
};

static bool note_key(void *context, struct undo_record *record, struct error *err)
{
    struct reading *reading = context;
    if (record->type < UNDO_INSERT || record->type > UNDO_DELETE_MARK)
        return true;
    const struct entry_recipe *key = reading->find(reading->context, record->table);
    struct undo_version version;
    if (!key)
        return true;
    bool ok = record->type == UNDO_INSERT || undo_take_version(record, &version);
    for (uint32_t i = 0; ok && i < key->count; i++) {
        struct undo_value value;
        ok = undo_take_value(record, &value);
        reading->fields[i] = (struct stored_value){value.bytes, value.size, value.null, NULL, NULL};
    }
    if (!ok)
        return error_set(err, CODE_UNDO_DAMAGED, "an undo record has no key of its table");
    uint64_t bit =
        changed_keys_bit(reading->keys, record->table, short_entry_hash(key, reading->fields));
    reading->keys->bits[bit / 64] |= UINT64_C(1) << bit % 64;
    return true;
}

bool changed_keys_read(struct changed_keys *keys, const struct transactions *transactions,
                       struct view_reader *reader, uint64_t memory, key_recipe_finder *find,
                       void *context, struct error *err)
{
    uint64_t bits = BITS_MIN;
    while (bits < transactions->record_count * BITS_PER_RECORD && 2 * bits / CHAR_BIT <= memory)
        bits *= 2;
    *keys = (struct changed_keys){calloc(bits / CHAR_BIT, 1), bits - 1};
    struct reading reading = {.keys = keys, .find = find, .context = context};
    return keys->bits ? transactions_each_record(transactions, reader, note_key, &reading, err)
                      : error_no_memory(err);
}
