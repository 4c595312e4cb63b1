/* MySQL 8 can add and drop columns anywhere in a table without touching its rows. Records keep the
 * fields in the order in which they came to be, while the log lists them in the table's order. */
#include "redo/logical/logical.h"

enum { POSITION_OPEN = UINT16_MAX };

static bool place_entries(const struct legacy_record *record, bool *taken,
                          struct stored_layout *out)
{
    struct bytes entries = record->history.entries;
    struct record_parser in = parser_of(record->syntax, entries.at, entries.size);
    struct history_entry entry;
    while (in.at < in.end) {
        if (!read_history_entry(&in, true, &entry) || taken[entry.position] ||
            out->positions[entry.field] != POSITION_OPEN)
            return false;
        taken[entry.position] = true;
        out->positions[entry.field] = (uint16_t)entry.position;
        out->lives[entry.position] = entry.life;
    }
    return true;
}

bool stored_layout_of(const struct legacy_record *record, struct stored_layout *out)
{
    unsigned count = record->layout.count;
    bool taken[REC_FIELDS_MAX];
    for (unsigned i = 0; i < count; i++) {
        taken[i] = false;
        out->positions[i] = POSITION_OPEN;
        out->lives[i] = (struct field_life){0};
    }
    if (record->history.unnumbered || !place_entries(record, taken, out))
        return false;

    /* The fields without an entry keep their order. There are as many as positions are left. */
    for (unsigned field = 0, next = 0; field < count; field++) {
        if (out->positions[field] == POSITION_OPEN) {
            while (taken[next])
                next++;
            out->positions[field] = (uint16_t)next++;
        }
        if (record->compact)
            put_be16(out->codes + (size_t)out->positions[field] * FIELD_CODE_SIZE,
                     layout_code(&record->layout, field));
    }
    out->layout = record->layout;
    out->layout.codes = out->codes;
    out->layout.lives = out->lives;
    return true;
}
