#include "tables/engines/rocksdb.h"

#include <inttypes.h>

#include "support/crc.h"

enum {
    /* A record is cut into pieces so that none crosses a block. */
    BLOCK_SIZE = 32 * KIB,
    PIECE_AT_LENGTH = 4,
    PIECE_AT_KIND = 6,
    PIECE_HEADER_SIZE = 7,
    PIECE_WHOLE = 1,
    PIECE_LAST = 4,
    RECORD_MAX = 64 * MIB,

    TAG_COMPARATOR = 1,
    TAG_LOG_NUMBER = 2,
    TAG_NEXT_FILE = 3,
    TAG_LAST_SEQUENCE = 4,
    TAG_DROP_FILE = 6,
    TAG_PREVIOUS_LOG = 9,
    TAG_OLDEST_LOG = 10,
    TAG_ADD_FILE = 103,
    TAG_FAMILY = 200,
    TAG_ADD_FAMILY = 201,
    TAG_DROP_FAMILY = 202,
    TAG_LAST_FAMILY = 203,
    TAG_ATOMIC_GROUP = 300,
    TAG_BIT_OPTIONAL = 1 << 13,
    FILE_FIELDS_END = 1,
};

struct manifest {
    VEC(struct sst) changes;
    VEC(uint64_t) dropped_families;
    VEC(uint8_t) record;
    size_t at;    /* in the record */
    bool unknown; /* something could not be followed */
};

static uint64_t take_number(struct manifest *manifest)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && manifest->at < manifest->record.count; shift += 7) {
        uint8_t byte = manifest->record.items[manifest->at++];
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return number;
    }
    manifest->unknown = true;
    return 0;
}

static void skip_string(struct manifest *manifest)
{
    uint64_t size = take_number(manifest);
    manifest->unknown |= size > manifest->record.count - manifest->at;
    manifest->at += manifest->unknown ? 0 : size;
}

static struct sst take_file(struct manifest *manifest, bool dropped)
{
    struct sst sst = {.sequence = manifest->changes.count, .dropped = dropped};
    take_number(manifest); /* its level */
    sst.number = take_number(manifest);
    if (dropped)
        return sst;
    sst.size = take_number(manifest);
    skip_string(manifest); /* its range of keys, and of sequence numbers */
    skip_string(manifest);
    take_number(manifest);
    take_number(manifest);
    while (take_number(manifest) != FILE_FIELDS_END && !manifest->unknown)
        skip_string(manifest);
    return sst;
}

/* False if memory ran out. */
static bool read_record(struct manifest *manifest)
{
    size_t first = manifest->changes.count;
    uint64_t family = 0;
    bool drops_family = false;
    for (manifest->at = 0; manifest->at < manifest->record.count && !manifest->unknown;) {
        uint64_t tag = take_number(manifest);
        switch (tag) {
        case TAG_ADD_FILE:
        case TAG_DROP_FILE: {
            struct sst sst = take_file(manifest, tag == TAG_DROP_FILE);
            if (!vec_push(&manifest->changes, sst))
                return false;
            break;
        }
        case TAG_FAMILY:
            family = take_number(manifest);
            break;
        case TAG_DROP_FAMILY:
            drops_family = true;
            break;
        case TAG_LOG_NUMBER:
        case TAG_NEXT_FILE:
        case TAG_LAST_SEQUENCE:
        case TAG_PREVIOUS_LOG:
        case TAG_OLDEST_LOG:
        case TAG_LAST_FAMILY:
        case TAG_ATOMIC_GROUP:
            take_number(manifest);
            break;
        default:
            manifest->unknown =
                tag != TAG_COMPARATOR && tag != TAG_ADD_FAMILY && !(tag & TAG_BIT_OPTIONAL);
            skip_string(manifest);
        }
    }
    for (size_t i = first; i < manifest->changes.count; i++)
        manifest->changes.items[i].family = family;
    manifest->record.count = 0;
    return !drops_family || vec_push(&manifest->dropped_families, family);
}

static uint32_t piece_checksum(const uint8_t *piece, size_t length)
{
    uint32_t crc = crc32c(0, piece + PIECE_AT_KIND, length + 1);
    return (crc >> 15 | crc << 17) + UINT32_C(0xA282EAD8);
}

static bool read_piece(struct manifest *manifest, struct table_file *file, uint64_t *at,
                       struct error *err)
{
    const uint8_t *piece = table_file_at(file, *at, PIECE_HEADER_SIZE, err);
    if (!piece)
        return false;
    size_t length = get_le16(piece + PIECE_AT_LENGTH);
    bool fits = PIECE_HEADER_SIZE + length <= BLOCK_SIZE - *at % BLOCK_SIZE;
    if (fits && !(piece = table_file_at(file, *at, PIECE_HEADER_SIZE + length, err)))
        return false;
    if (!fits || get_le32(piece) != piece_checksum(piece, length))
        return table_file_damaged(err, "its record at byte %" PRIu64 " fails its checksum", *at);

    *at += PIECE_HEADER_SIZE + length;
    if (BLOCK_SIZE - *at % BLOCK_SIZE < PIECE_HEADER_SIZE)
        *at += BLOCK_SIZE - *at % BLOCK_SIZE;
    manifest->unknown |= manifest->record.count + length > RECORD_MAX;
    if (manifest->unknown)
        return true;
    if (!vec_reserve(&manifest->record, manifest->record.count + length + 1))
        return error_no_memory(err);
    memcpy(manifest->record.items + manifest->record.count, piece + PIECE_HEADER_SIZE, length);
    manifest->record.count += length;
    return (piece[PIECE_AT_KIND] != PIECE_WHOLE && piece[PIECE_AT_KIND] != PIECE_LAST) ||
           read_record(manifest) || error_no_memory(err);
}

static int compare_changes(const void *left, const void *right)
{
    const struct sst *a = left, *b = right;
    return a->number != b->number ? compare_u64(a->number, b->number)
                                  : compare_u64(a->sequence, b->sequence);
}

bool rocksdb_read_manifest(struct table_file *file, struct ssts *out, struct error *err)
{
    struct manifest manifest = {0};
    bool ok = table_file_need_size(file, PIECE_HEADER_SIZE, err);
    for (uint64_t at = 0; ok && at < file->source.size;)
        ok = read_piece(&manifest, file, &at, err);

    /* The last change to each file counts. */
    vec_sort(&manifest.changes, compare_changes);
    vec_sort(&manifest.dropped_families, compare_numbers);
    for (size_t i = 0; ok && !manifest.unknown && i < manifest.changes.count; i++) {
        const struct sst *sst = &manifest.changes.items[i];
        if ((i + 1 == manifest.changes.count || sst[1].number != sst->number) && !sst->dropped &&
            !vec_search(&manifest.dropped_families, &sst->family, compare_numbers))
            ok = vec_push(&out->live, *sst) || error_no_memory(err);
    }
    vec_free(&manifest.changes);
    vec_free(&manifest.dropped_families);
    vec_free(&manifest.record);
    return ok;
}
