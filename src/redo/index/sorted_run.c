#include "redo/index/sorted_run.h"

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
        group->headers_size += header_size(header);
        group->pieces_size += piece->size;
        builder->staged.items[builder->staged.count++] =
            (struct staged_piece){header, start_lsn, (uint32_t)offset + piece->offset, number};
    }
    return true;
}

static uint32_t chunk_size(const struct piece_group *group)
{
    return sizeof group->headers_size + group->headers_size + group->pieces_size;
}

/* The entries come first, and the chunks behind them. */
static bool lay_out(struct run_builder *builder, struct slabs *slabs, struct sorted_run *out)
{
    size_t count = builder->groups.count;
    size_t size = count * sizeof *out->entries;
    vec_each (group, &builder->groups)
        size += chunk_size(group);
    struct run_entry *entries = slabs_take(slabs, size);
    if (!entries)
        return false;

    uint8_t *next = (uint8_t *)(entries + count);
    for (size_t i = 0; i < count; i++) {
        struct piece_group *group = &builder->groups.items[i];
        entries[i] = (struct run_entry){builder->pages.keys.items[i],
                                        {.bytes = next, .size = chunk_size(group)}};
        group->next_header = mempcpy(next, &group->headers_size, sizeof group->headers_size);
        group->next_piece = group->next_header + group->headers_size;
        next += chunk_size(group);
    }
    *out = (struct sorted_run){entries, count};
    return true;
}

static void copy_pieces(struct run_builder *builder, const uint8_t *stretch)
{
    vec_each (piece, &builder->staged) {
        struct piece_group *group = &builder->groups.items[piece->group];
        memcpy(group->next_header, &piece->header, WORD);
        if (piece->header & LONG_FORM)
            memcpy(group->next_header + WORD, &piece->start_lsn, WORD);
        group->next_header += header_size(piece->header);
        group->next_piece =
            mempcpy(group->next_piece, stretch + piece->offset, piece_size(piece->header));
    }
}

bool run_builder_finish(struct run_builder *builder, const uint8_t *stretch, struct slabs *slabs,
                        struct sorted_run *out)
{
    *out = (struct sorted_run){0};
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

static bool garbled(struct error *err)
{
    return error_set(err, CODE_IO, "temporary space did not give back what it got");
}

/* Makes `piece` the one after it, but for its bytes. */
static void follow_header(struct redo_piece *piece, uint64_t header, const uint8_t *rest)
{
    if (header & LONG_FORM) {
        memcpy(&piece->start_lsn, rest, WORD);
        piece->end_lsn = piece->start_lsn + (header >> LONG_LENGTH_SHIFT);
    } else {
        piece->start_lsn += header >> SHORT_STEP_SHIFT;
        piece->end_lsn = piece->start_lsn + bits(header, SHORT_LENGTH_SHIFT, SHORT_STEP_SHIFT);
    }
    piece->size = piece_size(header);
    piece->kind = (enum piece_kind)bits(header, KIND_SHIFT, SIZE_SHIFT);
}

bool chunk_read(const uint8_t *bytes, size_t size, uint64_t from_lsn, uint64_t to_lsn,
                struct redo_cursor *cursor, struct error *err)
{
    for (const uint8_t *end = bytes + size; bytes < end;) {
        uint32_t headers_size;
        if ((size_t)(end - bytes) < sizeof headers_size)
            return garbled(err);
        memcpy(&headers_size, bytes, sizeof headers_size);
        const uint8_t *at = bytes + sizeof headers_size;
        if (headers_size > (size_t)(end - at) || headers_size % WORD)
            return garbled(err);

        const uint8_t *headers_end = bytes = at + headers_size;
        struct redo_piece piece = {0};
        for (uint64_t header; at < headers_end; at += header_size(header)) {
            memcpy(&header, at, WORD);
            if (header_size(header) > (size_t)(headers_end - at))
                return garbled(err);
            follow_header(&piece, header, at + WORD);
            if (piece.size > (size_t)(end - bytes))
                return garbled(err);
            piece.bytes = bytes;
            bytes += piece.size;
            if (piece.start_lsn >= from_lsn && piece.end_lsn <= to_lsn &&
                !vec_push(&cursor->pieces, piece))
                return error_no_memory(err);
        }
    }
    return true;
}
