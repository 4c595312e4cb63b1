/* Changes to an index record that leave it where it is. */
#include "redo/logical/logical.h"

static void set_bits(uint8_t *byte, unsigned mask, unsigned bits)
{
    *byte = (uint8_t)((*byte & ~mask) | (bits & mask));
}

static bool write_system_columns(uint8_t *origin, const struct rec_fields *fields,
                                 const struct system_columns *system)
{
    if (system->keep)
        return true;
    if (system->field >= fields->count)
        return false;
    uint32_t start = fields->fields[system->field].start;
    if (start + SYSTEM_COLUMNS_SIZE > fields->size.data)
        return false;
    put_be16(origin + start, system->transaction >> 32);
    put_be32(origin + start + sizeof(uint16_t), system->transaction);
    memcpy(origin + start + TRANSACTION_ID_SIZE, system->roll_pointer, ROLL_POINTER_SIZE);
    return true;
}

static bool change_field(struct index_page *page, uint32_t rec, struct rec_fields *fields,
                         const struct field_change *change)
{
    if (change->field >= fields->count)
        return false;
    struct field *field = &fields->fields[change->field];
    if (change->null && field->null)
        return true;

    /* Only in a redundant index record does a NULL keep its space. */
    if (change->null != field->null) {
        if (page->compact)
            return false;
        field->null = change->null;
        set_bits(page->bytes + redundant_entry(page, rec, change->field), REDUNDANT_NULL,
                 change->null ? REDUNDANT_NULL : 0);
    }
    uint8_t *target = page->bytes + rec + field->start;
    if (change->null)
        memset(target, 0, field->size);
    else if (change->bytes.size == field->size)
        memcpy(target, change->bytes.at, field->size);
    else
        return false;
    return true;
}

/* Turns the log's number of a field into its place in this index record. */
static bool find_field(const struct rec_editor *editor, uint32_t rec, uint32_t *field)
{
    return !editor->positions ||
           (*field < editor->layout->count &&
            stored_field_of(&editor->page, editor->layout, rec, editor->positions[*field], field));
}

static bool change_fields(struct rec_editor *editor, const struct legacy_record *record,
                          struct rec_fields *fields)
{
    /* Only a secondary index stores virtual columns, and only it has no system columns. A
     * recovering server skips these changes even there, and so keeps an outdated spelling. */
    bool stores_virtual = record->system.field == 0;
    struct record_parser in = parser_of(record->syntax, record->bytes.at, record->bytes.size);
    while (in.at < in.end) {
        struct field_change change;
        if (!read_change(&in, &change))
            return false;
        if (change.field >= REC_FIELDS_MAX) {
            if (!stores_virtual)
                continue;
            change.field -= REC_FIELDS_MAX;
        }
        if (!find_field(editor, record->offset, &change.field) ||
            !change_field(&editor->page, record->offset, fields, &change))
            return false;
    }
    return true;
}

bool legacy_update(struct rec_editor *editor, const struct legacy_record *record)
{
    struct index_page *page = &editor->page;
    enum record_action action = record->type->action;
    uint32_t rec = record->offset;
    if (!index_has_user_rec(page, rec))
        return false;

    struct rec_fields fields;
    if ((action == ACTION_UPDATE || action == ACTION_MARK_CLUSTERED) &&
        (!fields_of_rec(page, editor->layout, rec, &fields) ||
         !write_system_columns(page->bytes + rec, &fields, &record->system)))
        return false;

    uint8_t *flags = rec_flags(page, rec);
    if (action == ACTION_UPDATE) {
        /* The index record keeps its shape, and so the bits that tell it. */
        unsigned kept = record->layout.by_info_bits ? REC_INFO_VERSIONED | REC_INFO_COUNTED : 0;
        set_bits(flags, REC_INFO_MASK & ~kept, (unsigned)record->value);
        return change_fields(editor, record, &fields) &&
               (!editor->zip || zip_log_rec(editor->zip, rec));
    }
    if (action == ACTION_MARK_MINIMUM)
        *flags |= REC_INFO_MINIMUM;
    else
        set_bits(flags, REC_INFO_DELETED, record->value ? REC_INFO_DELETED : 0);
    return true;
}
