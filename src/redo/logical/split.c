/* Cuts an mtr of legacy records into pieces, file records and notes. */
#include "redo/logical/logical.h"
#include "redo/pieces.h"

static struct mtr_file_op file_op_of(const struct legacy_record *record)
{
    static const enum file_op_kind kinds[ACTION_FIRST_ON_PAGE] = {
        [ACTION_CHECKPOINT] = FILE_OP_CHECKPOINT, [ACTION_FILE_NAME] = FILE_OP_NAME,
        [ACTION_FILE_CREATE] = FILE_OP_CREATE,    [ACTION_FILE_RENAME] = FILE_OP_RENAME,
        [ACTION_FILE_DELETE] = FILE_OP_DELETE,    [ACTION_TRUNCATE] = FILE_OP_TRUNCATE,
        [ACTION_INDEX_LOAD] = FILE_OP_INDEX_LOAD,
    };
    struct mtr_file_op op = {.kind = kinds[record->type->action], .space = record->space};
    if (op.kind == FILE_OP_CREATE && record->page != 0) {
        op.kind = FILE_OP_SHRINK;
        op.value = record->page;
        return op;
    }
    op.value = record->value;
    op.path = record->bytes.at;
    op.path_size = record->bytes.size;
    op.new_path = record->more.at;
    op.new_path_size = record->more.size;
    return op;
}

static enum piece_kind piece_kind_of(enum record_action action)
{
    if (action == ACTION_INIT || action == ACTION_INIT_ALWAYS)
        return PIECE_INIT;
    return action == ACTION_FREE ? PIECE_FREE : PIECE_CHANGE;
}

static bool note_metadata(struct mtr_parts *parts, const struct legacy_record *record)
{
    struct record_parser in = parser_of(record->syntax, record->bytes.at, record->bytes.size);
    struct table_metadata metadata;
    read_table_metadata(&in, &metadata);
    struct log_note note = {.kind = NOTE_COUNTER,
                            .table = metadata.table,
                            .table_version = metadata.version,
                            .value = metadata.counter};
    if (!metadata.corrupt_indexes.at)
        return vec_push(&parts->notes, note);

    note.kind = NOTE_CORRUPT_INDEX;
    for (uint32_t at = 0; at < metadata.corrupt_indexes.size; at += CORRUPT_INDEX_SIZE) {
        note.space = get_be32(metadata.corrupt_indexes.at + at);
        note.value = get_be64(metadata.corrupt_indexes.at + at + sizeof note.space);
        if (!vec_push(&parts->notes, note))
            return false;
    }
    return true;
}

static bool writes_key_info(const struct legacy_record *record)
{
    static const char magic[] = "lCC";
    return record->page == 0 && record->type->action == ACTION_WRITE_STRING &&
           record->length >= KEY_INFO_SIZE &&
           memcmp(record->bytes.at, magic, sizeof magic - 1) == 0;
}

static bool note_page_record(struct mtr_parts *parts, const struct legacy_record *record)
{
    struct log_note note = {.space = record->space};
    if (writes_key_info(record)) {
        note.kind = NOTE_KEY_INFO;
        note.bytes = record->bytes.at;
    } else if (record->history.unnumbered) {
        note.kind = NOTE_FIELDS_UNNUMBERED;
    } else if (record->history.present && !record->history.has_move) {
        note.kind = NOTE_FIELDS_UNMOVED;
    } else {
        return true;
    }
    return vec_push(&parts->notes, note);
}

/* False if memory ran out. */
static bool add_record(const struct mtr_builder *builder, const struct legacy_record *record,
                       uint32_t offset, uint32_t size)
{
    enum record_action action = record->type->action;
    /* A file gets the size that its page 0 states, so its growth on the way does not matter. */
    if (action == ACTION_END || action == ACTION_DUMMY || action == ACTION_FILE_EXTEND)
        return true;
    if (action == ACTION_TABLE_METADATA)
        return note_metadata(builder->parts, record);
    if (action < ACTION_FIRST_ON_PAGE)
        return vec_push(&builder->parts->file_ops, file_op_of(record));
    if (record->syntax == SYNTAX_8 && !note_page_record(builder->parts, record))
        return false;
    struct mtr_piece piece = {record->space, record->page, offset, size, piece_kind_of(action)};
    return mtr_builder_add(builder, piece);
}

static enum mtr_status add_records(const struct mtr_builder *builder, struct record_parser *in,
                                   struct error *err)
{
    const uint8_t *mtr = in->at;
    for (;;) {
        const uint8_t *start = in->at;
        struct legacy_record record;
        if (!read_legacy_record(in, &record))
            return in->status == MTR_FAILED ? mtr_bad_record(err, mtr, start) : in->status;

        enum record_action action = record.type->action;
        bool alone =
            *start & LEGACY_SINGLE || action == ACTION_DUMMY || action == ACTION_CHECKPOINT;
        /* MySQL 8 closes a run of padding with an end mark of its own. */
        bool ends_nothing = action == ACTION_END && in->syntax != SYNTAX_8;
        if (start == mtr ? ends_nothing : alone)
            return mtr_bad_record(err, mtr, start);
        if (!add_record(builder, &record, (uint32_t)(start - mtr), (uint32_t)(in->at - start)))
            return mtr_no_memory(err);
        if (alone || action == ACTION_END)
            return MTR_WHOLE;
    }
}

enum mtr_status legacy_split(enum record_syntax syntax, const uint8_t *bytes, size_t available,
                             struct mtr_parts *out, size_t *size, struct error *err)
{
    if (available == 0)
        return MTR_INCOMPLETE;
    struct mtr_builder builder = mtr_builder_start(out);
    struct record_parser in = parser_of(syntax, bytes, min_u64(available, UINT32_MAX));
    enum mtr_status status = add_records(&builder, &in, err);
    if (status == MTR_WHOLE)
        *size = (size_t)(in.at - bytes);
    return mtr_builder_finish(&builder, status);
}
