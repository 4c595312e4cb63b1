#include "store/content.h"

#include <inttypes.h>

#include "store/tape.h"
#include "support/crc.h"

enum {
    ZERO_BLOCK = 64 * KIB, /* smaller gaps would save little and cost a piece each */
    WRITE_MAX = MIB,
    SPACE_KEPT_FREE_MAX = 64 * MIB,
    SPACE_KEPT_FREE_SHARE = 8,
    LANDED_WEIGHT = 8, /* what lands is the result, for which a disk may have just enough room */
    SPACE_TEST_INTERVAL = 4 * MIB,
    SUM_BUFFER = 256 * KIB,
};

void content_free(struct store_content *content)
{
    vec_free(&content->pieces);
    vec_free(&content->sums);
    vec_free(&content->head);
    vec_free(&content->retained);
}

bool content_extend(struct store_content *content, uint64_t size, struct error *err)
{
    if (size > CONTENT_SIZE_MAX)
        return error_set(err, CODE_LIMIT, "a file would have %" PRIu64 " bytes", size);
    content->size = max_u64(content->size, size);
    return true;
}

static uint64_t piece_end(const struct source_piece *piece)
{
    return piece->start + piece->size;
}

static bool append_piece(struct store_content *content, struct source_piece piece)
{
    if (content->pieces.count > 0) {
        struct source_piece *last = &content->pieces.items[content->pieces.count - 1];
        if (piece_end(last) == piece.start && last->at + last->size == piece.at) {
            last->size += piece.size;
            return true;
        }
    }
    return vec_push(&content->pieces, piece);
}

/* Builds the list anew: what lies before the patch, the patch, and what lies after it. */
static bool patch_pieces(struct store_content *content, struct source_piece patch)
{
    struct store_content patched = {0};
    bool ok = true;
    vec_each (old, &content->pieces) {
        uint64_t end = min_u64(piece_end(old), patch.start);
        if (ok && old->start < end)
            ok = append_piece(&patched,
                              (struct source_piece){old->start, old->at, end - old->start});
    }
    ok = ok && append_piece(&patched, patch);
    vec_each (old, &content->pieces) {
        uint64_t start = max_u64(old->start, piece_end(&patch));
        if (ok && start < piece_end(old))
            ok = append_piece(&patched, (struct source_piece){start, old->at + (start - old->start),
                                                              piece_end(old) - start});
    }
    if (ok) {
        vec_free(&content->pieces);
        content->pieces = patched.pieces;
    } else {
        content_free(&patched);
    }
    return ok;
}

bool content_put(struct store_content *content, struct source_piece piece, struct error *err)
{
    if (piece.size == 0)
        return true;
    bool is_patch = piece.start < content->size;
    return content_extend(content, piece_end(&piece), err) &&
           ((is_patch ? patch_pieces(content, piece) : append_piece(content, piece)) ||
            error_no_memory(err));
}

/* A server may be using the same disk, so some of it is kept free: a share of what is spooled, so
 * that a small backup needs only a small disk. */
static uint64_t space_kept_free(uint64_t spooled)
{
    return min_u64(spooled / SPACE_KEPT_FREE_SHARE, SPACE_KEPT_FREE_MAX);
}

/* Whoever writes across a multiple of the interval tests the space. */
static bool test_space(const struct spool *spool, const struct source_piece *written,
                       struct error *err)
{
    if (written->at / SPACE_TEST_INTERVAL == (written->at + written->size) / SPACE_TEST_INTERVAL)
        return true;
    uint64_t free_bytes;
    if (!fs_free_space(spool->fs, spool->folder, &free_bytes, err))
        return false;
    return free_bytes >= space_kept_free(written->at) ||
           error_set(err, CODE_NO_SPACE, "unpacking would fill %s (--tmpdir moves it)",
                     spool->folder);
}

bool content_append(struct spool *spool, const uint8_t *bytes, struct source_piece *piece,
                    struct error *err)
{
    return spool_append(spool, bytes, piece->size, &piece->at, err) &&
           test_space(spool, piece, err);
}

void content_release(const struct store_content *content, const struct spool *spool, uint64_t start,
                     uint64_t end)
{
    const struct source_piece *pieces = content->pieces.items;
    struct error ignored;
    size_t next;
    vec_lower_bound(next, &content->pieces, i, piece_end(&pieces[i]) <= start);
    for (; next < content->pieces.count && pieces[next].start < end; next++) {
        uint64_t from = max_u64(start, pieces[next].start);
        file_punch(&spool->file, min_u64(end, piece_end(&pieces[next])) - from,
                   pieces[next].at + (from - pieces[next].start), &ignored);
    }
}

void content_tell_space(const struct spool *spool, const struct unpacked_share *share,
                        struct error *err)
{
    if (err->code != CODE_NO_SPACE)
        return;
    double growth = share->read ? (double)share->kept / (double)share->read : 1;
    uint64_t unread = share->total - min_u64(share->read, share->total);
    /* Too little may have been written to tell by, and files seldom shrink when unpacked. */
    double rest = (double)unread * (growth > 1 ? growth : 1);
    uint64_t needed = spool->size + spool->landed +
                      (rest < (double)CONTENT_SIZE_MAX ? (uint64_t)rest : CONTENT_SIZE_MAX);
    error_append(err, "; the backups up to this one need %s %" PRIu64 " MiB there",
                 share->total ? "about" : "more than",
                 (needed + space_kept_free(needed)) / MIB + 1);
}

/* The length of the leading blocks that are all zero, or of those that are not. */
static size_t run_length(const uint8_t *bytes, size_t size, bool zero)
{
    size_t length = 0;
    while (length < size && all_zero(bytes + length, min_u64(ZERO_BLOCK, size - length)) == zero)
        length += min_u64(ZERO_BLOCK, size - length);
    return length;
}

/* The head ends at the first hole. */
static bool keep_head(struct store_content *content, uint64_t start, const uint8_t *bytes,
                      size_t size, struct error *err)
{
    size_t end = min_u64(start + size, content->head_max);
    if (start < end && start <= content->head.count) {
        if (!vec_reserve(&content->head, end))
            return error_no_memory(err);
        memcpy(content->head.items + start, bytes, end - start);
        content->head.count = max_u64(content->head.count, end);
    }
    return content_extend(content, start + size, err);
}

static bool spool_bytes(struct store_content *content, struct intake *intake, uint64_t start,
                        const uint8_t *bytes, size_t size, struct error *err)
{
    /* Zeros that replace earlier bytes cannot be left as a gap. */
    bool is_patch = start < content->size;
    for (size_t done = 0; done < size;) {
        if (!is_patch)
            done += run_length(bytes + done, size - done, true);
        struct source_piece piece = {.start = start + done,
                                     .size = min_u64(size - done, WRITE_MAX)};
        if (!is_patch)
            piece.size = run_length(bytes + done, piece.size, false);
        if (piece.size > 0 && !(content_append(intake->spool, bytes + done, &piece, err) &&
                                content_put(content, piece, err)))
            return false;
        done += piece.size;
        intake->kept += piece.size;
    }
    return content_extend(content, start + size, err);
}

static bool land_bytes(struct store_content *content, struct intake *intake, uint64_t start,
                       const uint8_t *bytes, size_t size, struct error *err)
{
    const struct landing *landing = content->landing;
    uint64_t before = atomic_fetch_add(&intake->spool->landed, size);
    uint64_t free_bytes;
    intake->kept += size;
    if (!content_extend(content, start + size, err) ||
        !lander_write(&intake->lander, content, start, bytes, size, err))
        return false;
    if (before / SPACE_TEST_INTERVAL == (before + size) / SPACE_TEST_INTERVAL || !content->number)
        return true;
    return fs_free_space(landing->fs, landing->folder.text, &free_bytes, err) &&
           (free_bytes >= space_kept_free(before / LANDED_WEIGHT) ||
            error_set(err, CODE_NO_SPACE, "unpacking would fill the destination's disk"));
}

bool content_take(struct store_content *content, struct intake *intake, uint64_t start,
                  const uint8_t *bytes, size_t size, struct error *err)
{
    intake->spool->unpacked += size;
    if (content->has_digest)
        digest_add(&content->digest, start, bytes, size);
    if (content->tap && !content->tap->take(content->tap, &content->tap_state, content->tap_path,
                                            start, bytes, size, err))
        return false;
    if (content->head_only)
        return keep_head(content, start, bytes, size, err);
    if (content->place == CONTENT_TAPE)
        return tape_note(content, (struct source_piece){start, intake->position, size}, bytes, err);
    if (content->place == CONTENT_SPOOL)
        return spool_bytes(content, intake, start, bytes, size, err);
    return land_bytes(content, intake, start, bytes, size, err);
}

bool content_finish(struct store_content *content, struct intake *intake, struct error *err)
{
    if (content->tap && !content->tap->end(content->tap, &content->tap_state, content->size, err))
        return false;
    return content->place != CONTENT_LANDED || lander_finish(&intake->lander, content, err);
}

static bool test_sum(const struct content_sum *sum, const struct file *stream, uint8_t *buffer,
                     struct error *err)
{
    uint32_t crc = 0;
    for (uint64_t done = 0; done < sum->size; done += SUM_BUFFER) {
        size_t size = min_u64(sum->size - done, SUM_BUFFER);
        if (!file_read(stream, buffer, size, sum->at + done, err))
            return false;
        crc = crc32_zlib(crc, buffer, size);
    }
    return crc == sum->crc || error_set(err, CODE_STREAM_DAMAGED,
                                        "the data at byte %" PRIu64 " of the stream has checksum "
                                        "%08" PRIx32 ", not %08" PRIx32,
                                        sum->at, crc, sum->crc);
}

bool content_test_sums(const struct store_content *content, const struct file *stream,
                       struct error *err)
{
    if (content->sums.count == 0)
        return true;
    uint8_t *buffer = malloc(SUM_BUFFER);
    bool ok = buffer || error_no_memory(err);
    for (size_t i = 0; ok && i < content->sums.count; i++)
        ok = test_sum(&content->sums.items[i], stream, buffer, err);
    free(buffer);
    return ok;
}
