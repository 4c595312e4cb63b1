#include "redo/scan/notes.h"

static bool add_copy(struct note_list *list, struct log_note note)
{
    if (note.bytes) {
        uint8_t *copy = arena_alloc(&list->bytes, KEY_INFO_SIZE);
        if (!copy)
            return false;
        note.bytes = memcpy(copy, note.bytes, KEY_INFO_SIZE);
    }
    return vec_push(&list->of[note.kind], note);
}

bool note_list_add(struct note_list *list, const struct log_note *note)
{
    enum note_kind kind = note->kind;
    if (kind == NOTE_CORRUPT_INDEX || kind == NOTE_KEY_INFO)
        return add_copy(list, *note);

    uint32_t number;
    uint64_t subject = kind == NOTE_COUNTER ? note->table : note->space;
    if (!key_set_number(&list->subjects[kind], subject, &number))
        return false;
    if (number == list->of[kind].count)
        return add_copy(list, *note);

    /* Sessions log their counters in any order, so the last is not always the highest. */
    struct log_note *kept = &list->of[kind].items[number];
    if (note->table_version > kept->table_version ||
        (note->table_version == kept->table_version && note->value > kept->value))
        *kept = *note;
    return true;
}

bool note_list_append(struct note_list *list, const struct note_list *later)
{
    for (size_t kind = 0; kind < NOTE_KINDS; kind++)
        vec_each (note, &later->of[kind])
            if (!note_list_add(list, note))
                return false;
    return true;
}

void note_list_free(struct note_list *list)
{
    for (size_t kind = 0; kind < NOTE_KINDS; kind++) {
        vec_free(&list->of[kind]);
        key_set_free(&list->subjects[kind]);
    }
    arena_free(&list->bytes);
}
