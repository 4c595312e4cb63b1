#include "redo/run.h"

enum {
    LONG_FORM = 1,
    KIND_SHIFT = 1,
    SIZE_SHIFT = 3,
    SHORT_LENGTH_SHIFT = 20,
    SHORT_STEP_SHIFT = 40,
    LONG_LENGTH_SHIFT = 32,
    WORD = sizeof(uint64_t),
};

static uint64_t bits(uint64_t word, unsigned from, unsigned to)
{
    return word << (64 - to) >> (64 - to + from);
}

static uint64_t make_header(const struct mtr_piece *piece, uint64_t length, uint64_t step,
                            bool first)
{
    uint64_t header = (uint64_t)piece->kind << KIND_SHIFT | (uint64_t)piece->size << SIZE_SHIFT;
    if (first || header >> SHORT_LENGTH_SHIFT ||
        length >> (SHORT_STEP_SHIFT - SHORT_LENGTH_SHIFT) || step >> (64 - SHORT_STEP_SHIFT))
        return header | LONG_FORM | length << LONG_LENGTH_SHIFT;
    return header | length << SHORT_LENGTH_SHIFT | step << SHORT_STEP_SHIFT;
}

static size_t header_size(uint64_t header)
{
    return WORD + WORD * (header & LONG_FORM);
}

static uint32_t piece_size(uint64_t header)
{
    return (uint32_t)bits(header, SIZE_SHIFT,
                          header & LONG_FORM ? LONG_LENGTH_SHIFT : SHORT_LENGTH_SHIFT);
}

bool run_builder_add(struct run_builder *builder, const struct mtr_parts *parts, size_t offset,
                     uint64_t start_lsn, uint64_t end_lsn)
{
    if (!vec_reserve(&builder->staged, builder->staged.count + parts->pieces.count))
        return false;
    for (size_t i = 0; i < parts->pieces.count; i++) {
        const struct mtr_piece *piece = &parts->pieces.items[i];
        uint32_t number;
        if (!key_set_number(&builder->pages, page_key(piece->space, piece->page), &number))
            return false;
        bool first = number == builder->groups.count;
        if (first && !vec_push(&builder->groups, (struct piece_group){0}))
            return false;

        struct piece_group *group = &builder->groups.items[number];
        uint64_t header =
            make_header(piece, end_lsn - start_lsn, start_lsn - group->last_lsn, first);
        group->last_lsn = start_lsn;
        group->size += header_size(header) + piece->size;
        builder->staged.items[builder->staged.count++] =
            (struct staged_piece){header, start_lsn, (uint32_t)offset + piece->offset, number};
    }
    return true;
}

/* The entries come first, and the chunks behind them. */
static bool lay_out(struct run_builder *builder, struct slabs *slabs, struct run *out)
{
    size_t count = builder->groups.count;
    size_t size = count * sizeof *out->entries;
    vec_each (group, &builder->groups)
        size += group->size;
    struct run_entry *entries = slabs_take(slabs, size);
    if (!entries)
        return false;

    uint8_t *next = (uint8_t *)(entries + count);
    for (size_t i = 0; i < count; i++) {
        struct piece_group *group = &builder->groups.items[i];
        entries[i] = (struct run_entry){builder->pages.keys.items[i],
                                        {.bytes = next, .size = (uint32_t)group->size}};
        group->next = next;
        next += group->size;
    }
    *out = (struct run){entries, count};
    return true;
}

static void copy_pieces(struct run_builder *builder, const uint8_t *stretch)
{
    vec_each (piece, &builder->staged) {
        struct piece_group *group = &builder->groups.items[piece->group];
        uint8_t *to = group->next;
        size_t size = piece_size(piece->header);
        memcpy(to, &piece->header, WORD);
        if (piece->header & LONG_FORM)
            memcpy(to + WORD, &piece->start_lsn, WORD);
        to += header_size(piece->header);
        group->next = to + size;
        memcpy(to, stretch + piece->offset, size);
    }
}

bool run_builder_finish(struct run_builder *builder, const uint8_t *stretch, struct slabs *slabs,
                        struct run *out)
{
    *out = (struct run){0};
    bool ok = builder->groups.count == 0 || lay_out(builder, slabs, out);
    if (ok)
        copy_pieces(builder, stretch);
    key_set_clear(&builder->pages);
    builder->groups.count = 0;
    builder->staged.count = 0;
    return ok;
}

void run_builder_free(struct run_builder *builder)
{
    key_set_free(&builder->pages);
    vec_free(&builder->groups);
    vec_free(&builder->staged);
}

bool chunk_read(const uint8_t *bytes, size_t size, uint64_t from_lsn, uint64_t to_lsn,
                struct redo_cursor *cursor, struct error *err)
{
    struct redo_piece piece = {0};
    while (size >= WORD) {
        uint64_t header;
        memcpy(&header, bytes, WORD);
        piece.size = piece_size(header);
        size_t whole = header_size(header) + piece.size;
        if (whole > size)
            break;
        if (header & LONG_FORM) {
            memcpy(&piece.start_lsn, bytes + WORD, WORD);
            piece.end_lsn = piece.start_lsn + (header >> LONG_LENGTH_SHIFT);
        } else {
            piece.start_lsn += header >> SHORT_STEP_SHIFT;
            piece.end_lsn = piece.start_lsn + bits(header, SHORT_LENGTH_SHIFT, SHORT_STEP_SHIFT);
        }
        piece.kind = (enum piece_kind)bits(header, KIND_SHIFT, SIZE_SHIFT);
        piece.bytes = bytes + header_size(header);
        if (piece.start_lsn >= from_lsn && piece.end_lsn <= to_lsn &&
            !vec_push(&cursor->pieces, piece))
            return error_no_memory(err);
        bytes += whole;
        size -= whole;
    }
    return size == 0 || error_set(err, CODE_IO, "temporary space did not give back what it got");
}
