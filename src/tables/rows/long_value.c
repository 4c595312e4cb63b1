#include "tables/rows/long_value.h"

#include <inttypes.h>
#include <zlib.h>

#include "tables/rows/leaf.h"

enum long_page_type {
    PAGE_TYPE_SDI_BLOB = 18,
    PAGE_TYPE_SDI_ZIP_BLOB = 19,
    /* MySQL 8's indexed values */
    PAGE_TYPE_LOB_INDEX = 22,
    PAGE_TYPE_LOB_DATA = 23,
    PAGE_TYPE_LOB_FIRST = 24,
    PAGE_TYPE_ZIP_LOB_FIRST = 25,
    PAGE_TYPE_ZIP_LOB_DATA = 26,
    PAGE_TYPE_ZIP_LOB_INDEX = 27,
    PAGE_TYPE_ZIP_LOB_FRAGMENTS = 28,
};

enum {
    BLOB_AT_SIZE = 38,
    BLOB_AT_NEXT = 42,
    BLOB_AT_BYTES = 46,

    FIRST_AT_SIZE = 54,
    FIRST_AT_ENTRIES = 68,
    FIRST_AT_BYTES = 696,
    ZIP_FIRST_AT_ENTRIES = 92,
    DATA_AT_SIZE = 39,
    DATA_AT_BYTES = 49,

    ENTRY_AT_NEXT = 6,
    ENTRY_AT_OLDER = 16,
    ENTRY_AT_PAGE = 48,
    ENTRY_AT_FRAGMENT = 52,
    ENTRY_AT_VERSION = 56,
    ZIP_ENTRY_AT_VERSION = 62,

    FRAGMENT_NONE = 0xFFFF,
    FRAGMENT_SLOTS_FROM_END = 12,
    FRAGMENT_AT_SIZE = 4,
    FRAGMENT_AT_BYTES = 8,

    PIECE_SIZE = 16384,
};

/* The reading of the part of one value that lies outside its record. */
struct stream {
    struct view_reader *reader;
    const struct space *space;
    const struct value_patch *patches;
    const struct long_part *parts;
    value_piece_visit *visit;
    void *context;
    uint32_t first_page;
    uint64_t size;
    uint64_t done;
    uint64_t enough;      /* reading stops once it has this much */
    uint64_t steps_left;  /* so that pages that lead in a circle come to an end */
    uint64_t replaced_in; /* the first version of the value that no longer has the current page */
    z_stream zlib;
    bool inflating;
    bool zlib_ended;
};

/* One part of an indexed value, in one of its versions. */
struct entry {
    uint32_t next_page, older_page, page, version;
    uint16_t next_offset, older_offset, fragment;
};

static bool damaged(uint32_t page, const char *what, struct error *err)
{
    return error_set(err, CODE_ROWS_DAMAGED, "page %" PRIu32 " %s", page, what);
}

static bool has_enough(const struct stream *stream)
{
    return stream->done >= stream->enough;
}

static bool enter(struct stream *stream, uint32_t number, const struct page **page,
                  struct error *err)
{
    if (!stream->steps_left--)
        return damaged(number, "leads in a circle", err);
    return rows_need_page(stream->reader, stream->space, number, page, err);
}

static const struct long_part *known_part(const struct stream *stream, uint32_t number,
                                          unsigned type)
{
    return stream->parts && !stream->visit && number < stream->space->size &&
                   stream->parts[number].type == type
               ? &stream->parts[number]
               : NULL;
}

struct long_part long_part_of(const struct space_format *format, const uint8_t *head,
                              bool *needs_page)
{
    unsigned type = page_type(head);
    bool is_chain = type == PAGE_TYPE_BLOB;
    uint32_t size = get_be32(head + (is_chain ? BLOB_AT_SIZE : DATA_AT_SIZE));
    *needs_page = type == PAGE_TYPE_ZIP_BLOB_FIRST || type == PAGE_TYPE_ZIP_BLOB ||
                  (type >= PAGE_TYPE_LOB_INDEX && type <= PAGE_TYPE_ZIP_LOB_FRAGMENTS &&
                   type != PAGE_TYPE_LOB_DATA);
    if (format->zip || (!is_chain && type != PAGE_TYPE_LOB_DATA) || !size ||
        size > format->physical_size - (is_chain ? BLOB_AT_BYTES : DATA_AT_BYTES))
        return (struct long_part){0};
    return (struct long_part){get_be32(head + BLOB_AT_NEXT), (uint16_t)size, (uint16_t)type};
}

/* Pieces */

/* A patch to a later copy of the page says nothing about this one. */
static bool give_patched(struct stream *stream, const uint8_t *bytes, size_t size,
                         struct error *err)
{
    uint8_t piece[PIECE_SIZE];
    for (size_t at = 0, part; at < size; at += part) {
        part = min_u64(size - at, sizeof piece);
        uint64_t start = stream->done + at;
        memcpy(piece, bytes + at, part);
        for (const struct value_patch *patch = stream->patches; patch; patch = patch->next) {
            uint64_t from = max_u64(start, patch->offset);
            uint64_t to = min_u64(start + part, (uint64_t)patch->offset + patch->size);
            if (from < to && patch->version < stream->replaced_in)
                memcpy(piece + (from - start), patch->bytes + (from - patch->offset), to - from);
        }
        if (!stream->visit(stream->context, piece, part, err))
            return false;
    }
    return true;
}

static bool give(struct stream *stream, const uint8_t *bytes, size_t size, struct error *err)
{
    if (size > stream->size - stream->done)
        return error_set(err, CODE_ROWS_DAMAGED, "its pages hold more than its %" PRIu64 " bytes",
                         stream->size);
    bool ok = !stream->visit || !size ||
              (stream->patches ? give_patched(stream, bytes, size, err)
                               : stream->visit(stream->context, bytes, size, err));
    stream->done += size;
    return ok;
}

static bool begin_inflating(struct stream *stream, struct error *err)
{
    int result = stream->inflating ? inflateReset(&stream->zlib) : inflateInit(&stream->zlib);
    stream->inflating |= result == Z_OK;
    stream->zlib_ended = false;
    return result == Z_OK || error_no_memory(err);
}

static bool give_inflated(struct stream *stream, const uint8_t *bytes, size_t size,
                          struct error *err)
{
    uint8_t piece[PIECE_SIZE];
    z_stream *zlib = &stream->zlib;
    zlib->next_in = library_input(bytes);
    zlib->avail_in = (uInt)size;
    do {
        zlib->next_out = piece;
        zlib->avail_out = sizeof piece;
        int result = inflate(zlib, Z_NO_FLUSH);
        if (result == Z_MEM_ERROR)
            return error_no_memory(err);
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
            return error_set(err, CODE_ROWS_DAMAGED, "it does not decompress");
        stream->zlib_ended = result == Z_STREAM_END;
        if (!give(stream, piece, sizeof piece - zlib->avail_out, err))
            return false;
    } while (!stream->zlib_ended && !zlib->avail_out && !has_enough(stream));
    return true;
}

/* The bytes from `start` on, as many as the page states at `size_at`. */
static bool give_part(struct stream *stream, const struct page *page, uint32_t size_at,
                      uint32_t start, struct error *err)
{
    uint32_t size = get_be32(page->plain + size_at);
    if ((uint64_t)start + size > stream->space->format.physical_size)
        return damaged(page->image.number, "claims more bytes than fit in it", err);
    return (stream->space->format.zip ? give_inflated : give)(stream, page->plain + start, size,
                                                              err);
}

/* Chains */

static bool is_chain_page(const struct stream *stream, const struct page *page)
{
    unsigned type = page_type(page->plain);
    if (stream->space->format.zip)
        return type == PAGE_TYPE_SDI_ZIP_BLOB ||
               type == (page->image.number == stream->first_page ? PAGE_TYPE_ZIP_BLOB_FIRST
                                                                 : PAGE_TYPE_ZIP_BLOB);
    return type == PAGE_TYPE_BLOB || type == PAGE_TYPE_SDI_BLOB;
}

static bool read_chain(struct stream *stream, struct error *err)
{
    const struct space_format *format = &stream->space->format;
    PINNED_PAGE(page);
    bool ok = !format->zip || begin_inflating(stream, err);
    for (uint32_t number = stream->first_page; ok && number != PAGE_NONE && !has_enough(stream);) {
        const struct long_part *part = known_part(stream, number, PAGE_TYPE_BLOB);
        if (part && stream->steps_left) {
            stream->steps_left--;
            number = part->next;
            ok = give(stream, NULL, part->size, err);
            continue;
        }
        if (!enter(stream, number, &page, err))
            return false;
        if (!is_chain_page(stream, page) || stream->zlib_ended)
            return damaged(number, "is not a part of it", err);
        number = get_be32(page->plain + (format->zip ? PAGE_AT_NEXT : BLOB_AT_NEXT));
        ok = format->zip ? give_inflated(stream, page->plain + PAGE_AT_BODY,
                                         format->physical_size - PAGE_AT_BODY, err)
                         : give_part(stream, page, BLOB_AT_SIZE, BLOB_AT_BYTES, err);
    }
    return ok;
}

/* Indexed values */

static bool read_entry(struct stream *stream, uint32_t number, uint32_t offset, struct entry *out,
                       struct error *err)
{
    bool zip = stream->space->format.zip;
    uint32_t version_at = zip ? ZIP_ENTRY_AT_VERSION : ENTRY_AT_VERSION;
    PINNED_PAGE(page);
    if (!enter(stream, number, &page, err))
        return false;
    if (offset + version_at + sizeof(uint32_t) > stream->space->format.physical_size ||
        (number != stream->first_page &&
         page_type(page->plain) != (zip ? PAGE_TYPE_ZIP_LOB_INDEX : PAGE_TYPE_LOB_INDEX)))
        return damaged(number, "does not list its parts", err);
    const uint8_t *at = page->plain + offset;
    *out = (struct entry){
        .next_page = get_be32(at + ENTRY_AT_NEXT),
        .next_offset = get_be16(at + ENTRY_AT_NEXT + 4),
        .older_page = get_be32(at + ENTRY_AT_OLDER),
        .older_offset = get_be16(at + ENTRY_AT_OLDER + 4),
        .page = get_be32(at + ENTRY_AT_PAGE),
        .fragment = zip ? get_be16(at + ENTRY_AT_FRAGMENT) : FRAGMENT_NONE,
        .version = get_be32(at + version_at),
    };
    return true;
}

/* An entry that is too new lists those that it replaced, the newest first. */
static bool find_version(struct stream *stream, uint32_t version, struct entry *entry,
                         struct error *err)
{
    uint32_t number = entry->older_page;
    uint32_t offset = entry->older_offset;
    stream->replaced_in = UINT64_MAX;
    while (entry->version > version) {
        if (number == PAGE_NONE)
            return error_set(err, CODE_ROWS_DAMAGED, "a part lacks version %" PRIu32, version);
        stream->replaced_in = entry->version;
        if (!read_entry(stream, number, offset, entry, err))
            return false;
        number = entry->next_page;
        offset = entry->next_offset;
    }
    return true;
}

/* The first page keeps room for entries, the more the larger it is. */
static uint32_t first_page_start(const struct space_format *format)
{
    static const uint16_t zip_starts[] = {586, 1936, 3736, 7816, 11536};
    size_t step = (size_t)__builtin_ctz(format->physical_size / PAGE_SIZE_MIN);
    return format->zip && step < COUNT_OF(zip_starts) ? zip_starts[step] : FIRST_AT_BYTES;
}

static bool give_fragment(struct stream *stream, const struct page *page, uint32_t fragment,
                          struct error *err)
{
    uint32_t size = stream->space->format.physical_size;
    uint32_t from_end = FRAGMENT_SLOTS_FROM_END + 2 * fragment;
    uint32_t start = from_end < size ? get_be16(page->plain + size - from_end) : size;
    uint32_t length =
        start + FRAGMENT_AT_BYTES <= size ? get_be16(page->plain + start + FRAGMENT_AT_SIZE) : 0;
    if (length < FRAGMENT_AT_BYTES || start + length > size)
        return damaged(page->image.number, "lacks a fragment of it", err);
    return give_inflated(stream, page->plain + start + FRAGMENT_AT_BYTES,
                         length - FRAGMENT_AT_BYTES, err);
}

/* In a zip tablespace an entry has a zlib stream, whose tail may share a page with others. */
static bool give_entry(struct stream *stream, const struct entry *entry, struct error *err)
{
    const struct space_format *format = &stream->space->format;
    const struct long_part *part = known_part(stream, entry->page, PAGE_TYPE_LOB_DATA);
    if (part)
        return give(stream, NULL, part->size, err);
    PINNED_PAGE(page);
    bool ok = !format->zip || begin_inflating(stream, err);
    for (uint32_t number = entry->page; ok;) {
        if (!enter(stream, number, &page, err))
            return false;
        unsigned type = page_type(page->plain);
        if (number == stream->first_page)
            ok = give_part(stream, page, FIRST_AT_SIZE, first_page_start(format), err);
        else if (type == (format->zip ? PAGE_TYPE_ZIP_LOB_DATA : PAGE_TYPE_LOB_DATA))
            ok = give_part(stream, page, DATA_AT_SIZE, DATA_AT_BYTES, err);
        else if (format->zip && type == PAGE_TYPE_ZIP_LOB_FRAGMENTS)
            ok = give_fragment(stream, page, entry->fragment, err);
        else
            return damaged(number, "is not a part of it", err);
        if (!format->zip || stream->zlib_ended || has_enough(stream))
            break;
        number = get_be32(page->plain + PAGE_AT_NEXT);
    }
    return ok;
}

static bool read_indexed(struct stream *stream, const uint8_t *first, uint32_t version,
                         struct error *err)
{
    const uint8_t *list =
        first + (stream->space->format.zip ? ZIP_FIRST_AT_ENTRIES : FIRST_AT_ENTRIES);
    struct entry entry = {.next_page = get_be32(list), .next_offset = get_be16(list + 4)};
    while (entry.next_page != PAGE_NONE && !has_enough(stream)) {
        if (!read_entry(stream, entry.next_page, entry.next_offset, &entry, err))
            return false;
        struct entry wanted = entry;
        if (!find_version(stream, version, &wanted, err) || !give_entry(stream, &wanted, err))
            return false;
    }
    return true;
}

/* Values */

static bool read_rest(struct stream *stream, const uint8_t *pointer, struct error *err)
{
    bool zip = stream->space->format.zip;
    PINNED_PAGE(first);
    if (!known_part(stream, stream->first_page, PAGE_TYPE_BLOB) &&
        !enter(stream, stream->first_page, &first, err))
        return false;
    bool indexed =
        first && page_type(first->plain) == (zip ? PAGE_TYPE_ZIP_LOB_FIRST : PAGE_TYPE_LOB_FIRST);
    if (!(indexed
              ? read_indexed(stream, first->plain, get_be32(pointer + BLOB_POINTER_AT_VERSION), err)
              : read_chain(stream, err)))
        return false;
    return has_enough(stream) ||
           (stream->size && stream->done == stream->size && (!zip || stream->zlib_ended)) ||
           error_set(err, CODE_ROWS_DAMAGED, "its pages end after %" PRIu64 " of %" PRIu64 " bytes",
                     stream->done, stream->size);
}

static bool read_value(struct stream *stream, const struct stored_value *value, struct error *err)
{
    /* A page gives at most a few steps: its entry, its data, and the fragments of others. */
    enum { STEPS_PER_PAGE = 16 };
    if (value->size && stream->visit &&
        !stream->visit(stream->context, value->bytes, value->size, err))
        return false;
    if (!value->pointer || !stream->enough)
        return true;
    stream->patches = value->patches;
    stream->first_page = get_be32(value->pointer + BLOB_POINTER_AT_PAGE);
    stream->size = get_be32(value->pointer + BLOB_POINTER_AT_LENGTH);
    stream->steps_left = (uint64_t)stream->space->size * STEPS_PER_PAGE;
    stream->replaced_in = UINT64_MAX;
    bool ok = read_rest(stream, value->pointer, err);
    if (stream->inflating)
        inflateEnd(&stream->zlib);
    if (!ok && err->code == CODE_ROWS_DAMAGED)
        return error_wrap(err, "the long value at page %" PRIu32, stream->first_page);
    return ok;
}

bool stored_value_read(struct view_reader *reader, const struct space *space,
                       const struct stored_value *value, value_piece_visit *visit, void *context,
                       struct error *err)
{
    if (!value->pointer)
        return !value->size || !visit || visit(context, value->bytes, value->size, err);
    struct stream stream = {
        .reader = reader, .space = space, .visit = visit, .context = context, .enough = UINT64_MAX};
    return read_value(&stream, value, err);
}

bool long_value_test(struct view_reader *reader, const struct space *space, const uint8_t *pointer,
                     const struct long_part *parts, struct error *err)
{
    struct stream stream = {.reader = reader, .space = space, .parts = parts, .enough = UINT64_MAX};
    return read_value(&stream, &(struct stored_value){.bytes = pointer, .pointer = pointer}, err);
}

struct copy {
    uint8_t *out;
    size_t left;
};

static bool copy_piece(void *context, const uint8_t *bytes, size_t size, struct error *err)
{
    (void)err;
    struct copy *copy = context;
    size = min_u64(size, copy->left);
    copy->out = mempcpy(copy->out, bytes, size);
    copy->left -= size;
    return true;
}

bool stored_value_copy(struct view_reader *reader, const struct space *space,
                       const struct stored_value *value, uint8_t *out, size_t size,
                       struct error *err)
{
    struct copy copy = {.left = size};
    copy.out = out;
    struct stream stream = {.reader = reader,
                            .space = space,
                            .visit = copy_piece,
                            .context = &copy,
                            .enough = size - min_u64(size, value->size)};
    return read_value(&stream, value, err);
}
