/* The input is a stream of mtrs, and is split in each format. Whatever is accepted must lie inside
 * its mtr, and must be incomplete without its last byte. */
#include <stdlib.h>

#include "redo/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_inside(const uint8_t *mtr, size_t size, const uint8_t *part, size_t part_size)
{
    return !part || (part >= mtr && part + part_size <= mtr + size);
}

static void check_parts(const struct record_format *records, const struct mtr_parts *parts,
                        const uint8_t *mtr, size_t size)
{
    vec_each (piece, &parts->pieces) {
        if (!is_inside(mtr, size, mtr + piece->offset, piece->size))
            abort();
        char names[64];
        records->describe(&(struct redo_piece){.bytes = mtr + piece->offset, .size = piece->size},
                          names, sizeof names);
        if (names[0] == '\0')
            abort();
    }
    vec_each (note, &parts->notes) {
        if (!is_inside(mtr, size, note->bytes, KEY_INFO_SIZE))
            abort();
    }
    vec_each (op, &parts->file_ops) {
        if (!is_inside(mtr, size, op->path, op->path_size) ||
            !is_inside(mtr, size, op->new_path, op->new_path_size))
            abort();
    }
}

static void split_all(const struct record_format *records, const uint8_t *data, size_t left)
{
    struct mtr_parts parts = {0};
    struct error err;
    size_t size, ignored;
    while (records->split(data, left, &parts, &size, &err) == MTR_WHOLE) {
        if (size == 0 || size > left)
            abort();
        check_parts(records, &parts, data, size);
        mtr_parts_clear(&parts);
        if (records->split(data, size - 1, &parts, &ignored, &err) != MTR_INCOMPLETE)
            abort();
        data += size;
        left -= size;
    }
    if (parts.pieces.count != 0 || parts.file_ops.count != 0 || parts.notes.count != 0)
        abort();
    mtr_parts_free(&parts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    split_all(records_physical(), data, size);
    split_all(records_legacy(), data, size);
    split_all(records_mysql8(), data, size);
    return 0;
}
