/* Cuts an mtr of legacy records into pieces and file records. */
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

/* False if memory ran out. */
static bool add_record(const struct mtr_builder *builder, const struct legacy_record *record,
                       uint32_t offset, uint32_t size)
{
    enum record_action action = record->type->action;
    if (action == ACTION_END || action == ACTION_DUMMY)
        return true;
    if (action < ACTION_FIRST_ON_PAGE)
        return vec_push(&builder->parts->file_ops, file_op_of(record));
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
        if (start == mtr ? action == ACTION_END : alone)
            return mtr_bad_record(err, mtr, start);
        if (!add_record(builder, &record, (uint32_t)(start - mtr), (uint32_t)(in->at - start)))
            return mtr_no_memory(err);
        if (alone || action == ACTION_END)
            return MTR_WHOLE;
    }
}

enum mtr_status legacy_split(const uint8_t *bytes, size_t available, struct mtr_parts *out,
                             size_t *size, struct error *err)
{
    if (available == 0)
        return MTR_INCOMPLETE;
    struct mtr_builder builder = mtr_builder_start(out);
    struct record_parser in = parser_of(bytes, min_u64(available, UINT32_MAX));
    enum mtr_status status = add_records(&builder, &in, err);
    if (status == MTR_WHOLE)
        *size = (size_t)(in.at - bytes);
    return mtr_builder_finish(&builder, status);
}
