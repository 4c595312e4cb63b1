/* Makes logs in every container, and reads them back through the index. */
#pragma once

#include <criterion/criterion.h>

#include "crypto/cipher.h"
#include "crypto/key_file.h"
#include "helpers/scratch.h"
#include "innodb/page/page.h"
#include "redo/index/index.h"
#include "support/bytes.h"
#include "support/crc.h"

/* Making logs */

enum family { LOG_LEGACY, LOG_BLOCKS, LOG_STREAM };

struct form {
    const char *name;
    uint32_t code;
    enum family family;
    unsigned payload; /* of a block */
    bool encrypted;
};

enum { STREAM, STREAM_JOINED, STREAM_EACH, BLOCKS, BLOCKS_KEYED, LEGACY, LEGACY_10_3, LEGACY_10_4 };

static const struct form forms[] = {
    [STREAM] = {"10.8", 0x50687973, LOG_STREAM, 0, false},
    [STREAM_JOINED] = {"10.8 encrypted by mtr", 0xF09F979D, LOG_STREAM, 0, true},
    [STREAM_EACH] = {"10.8 encrypted by record", 0x50687973, LOG_STREAM, 0, true},
    [BLOCKS] = {"10.5", 0x50485953, LOG_BLOCKS, 496, false},
    [BLOCKS_KEYED] = {"10.5 encrypted", 0xD0485953, LOG_BLOCKS, 492, true},
    [LEGACY] = {"5.7", 1, LOG_LEGACY, 496, false},
    [LEGACY_10_3] = {"10.3 encrypted", 0x80000067, LOG_LEGACY, 496, true},
    [LEGACY_10_4] = {"10.4 encrypted", 0x80000068, LOG_LEGACY, 492, true},
};

#define EACH_FORM(name) \
    for (const struct form *(name) = forms; (name) < forms + COUNT_OF(forms); (name)++)

#define KEY_FILE "1;000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
#define OTHER_KEY_FILE "1;ff0102030405060708090a0b0c0d0e0f"
#define SEED "\x18\x2b\xe6\x53\x7d\x7c\x5f\x34\x36\xf0\x0b\x71\xe6\x75\xa4\x06"
#define LOG_KEY "\xb1\x15\x9f\x76\x20\x25\x72\x3d\x37\x4c\x7f\x0c\xe5\xeb\xc0\x31"
#define MARK "a secret that fills the pages... "

enum { FIRST_LSN = 1024 * 512 + 12, SPACES = 5, PAGES = 100, SEGMENT = 256 * KIB };

struct written_piece {
    uint64_t key;
    uint64_t start_lsn;
    uint64_t end_lsn;
    size_t order;
    uint32_t crc;
};

/* The history of a server from FIRST_LSN on, of which a backup copies a part. */
struct history {
    const struct form *form;
    struct cipher *cipher;
    VEC(uint8_t) data;  /* a stream as it is stored, or the plain payloads of blocks */
    VEC(size_t) starts; /* of the mtrs */
    VEC(struct written_piece) pieces;
    size_t mtr_start;
    size_t mtr_first_piece;
    uint64_t random;
};

static inline struct history history_new(const struct form *form, enum cipher_mode mode)
{
    struct history history = {.form = form, .cipher = cipher_new()};
    cr_assert(history.cipher && cipher_set_key(history.cipher, (const uint8_t *)LOG_KEY, mode));
    return history;
}

static inline void history_free(struct history *history)
{
    cipher_free(history->cipher);
    vec_free(&history->data);
    vec_free(&history->starts);
    vec_free(&history->pieces);
}

/* Criterion's assertions are too slow to run for each record. */
static inline void require(bool condition)
{
    if (!condition)
        cr_assert_fail("a log could not be made");
}

static inline uint64_t lsn_at(const struct history *history, size_t position)
{
    unsigned payload = history->form->payload;
    return FIRST_LSN + (payload ? position / payload * 512 + position % payload : position);
}

static inline uint64_t lsn_now(const struct history *history)
{
    return lsn_at(history, history->data.count);
}

static inline void append(struct history *history, const void *bytes, size_t size)
{
    require(vec_reserve(&history->data, history->data.count + size));
    memcpy(history->data.items + history->data.count, bytes, size);
    history->data.count += size;
}

/* The size of a physical record with a length of at most two bytes; `*head` is that of its start.
 */
static inline size_t record_size(const uint8_t *record, size_t *head)
{
    *head = record[0] & 15 ? 1 : record[1] < 128 ? 2 : 3;
    if (*head == 1)
        return 1 + (record[0] & 15);
    return 16 + (*head == 2 ? record[1] : 128 + (get_be16(record + 1) & 0x3FFF));
}

static inline void encrypt_joined(struct history *history, uint8_t *mtr, size_t size,
                                  uint8_t iv[16])
{
    uint8_t *message = malloc(size);
    size_t head;
    size_t length = 0;
    require(message);
    record_size(mtr, &head);
    memcpy(iv + 8, mtr, head);
    for (size_t at = 0, whole; at < size; at += whole, length += whole - head) {
        whole = record_size(mtr + at, &head);
        memcpy(message + length, mtr + at + head, whole - head);
    }
    require(cipher_encrypt(history->cipher, iv, message, length));
    length = 0;
    for (size_t at = 0, whole; at < size; at += whole, length += whole - head) {
        whole = record_size(mtr + at, &head);
        memcpy(mtr + at + head, message + length, whole - head);
    }
    free(message);
}

static inline void encrypt_each(struct history *history, uint8_t *mtr, size_t size, uint8_t iv[16])
{
    bool has_page = false;
    for (size_t at = 0, whole, head; at < size; at += whole) {
        whole = record_size(mtr + at, &head);
        if (!(mtr[at] & 0x80)) {
            put_be32(iv + 8, mtr[at + head]);
            put_be32(iv + 12, mtr[at + head + 1]);
            head += 2;
            has_page = true;
        }
        require(!has_page || cipher_encrypt(history->cipher, iv, mtr + at + head, whole - head));
    }
}

static inline void append_stream_trailer(struct history *history)
{
    uint8_t *mtr = history->data.items + history->mtr_start;
    size_t size = history->data.count - history->mtr_start;
    size_t nonce_size = history->form->encrypted ? 8 : 0;
    uint8_t iv[16] = {0};
    put_be64(iv, lsn_now(history));
    if (history->form == &forms[STREAM_JOINED])
        encrypt_joined(history, mtr, size, iv);
    else if (history->form == &forms[STREAM_EACH])
        encrypt_each(history, mtr, size, iv);

    uint8_t crc[4];
    put_be32(crc, crc32c(crc32c(0, mtr, size), iv, nonce_size));
    append(history, "\1", 1);
    append(history, iv, nonce_size);
    append(history, crc, sizeof crc);
}

/* Ends an mtr whose bytes are all there. */
static inline void note_mtr(struct history *history)
{
    for (; history->mtr_first_piece < history->pieces.count; history->mtr_first_piece++)
        history->pieces.items[history->mtr_first_piece].end_lsn = lsn_now(history);
    require(vec_push(&history->starts, history->mtr_start));
    history->mtr_start = history->data.count;
}

static inline void commit(struct history *history)
{
    if (history->form->family == LOG_STREAM)
        append_stream_trailer(history);
    else
        append(history, history->form->family == LOG_LEGACY ? "\x1f" : "\0", 1);
    note_mtr(history);
}

/* Returns the position, from which a backup can start. */
static inline size_t add_checkpoint(struct history *history)
{
    size_t position = history->data.count;
    uint8_t lsn[8];
    put_be64(lsn, lsn_now(history));
    bool legacy = history->form->family == LOG_LEGACY;
    append(history, legacy ? "\x38" : "\xfa\0\0", legacy ? 1 : 3);
    append(history, lsn, sizeof lsn);
    (legacy ? note_mtr : commit)(history);
    return position;
}

static inline void append_physical_head(struct history *history, uint8_t type, size_t body)
{
    uint8_t head[3] = {type};
    size_t size = 1;
    if (body <= 15) {
        head[0] |= (uint8_t)body;
    } else if (body + 1 - 15 < 128) {
        head[size++] = (uint8_t)(body + 1 - 15);
    } else {
        put_be16(head + 1, 0x8000 | (body + 2 - 15 - 128));
        size = 3;
    }
    append(history, head, size);
}

/* One piece: a write of up to 16000 bytes, and for physical records a second to the same page. */
static inline void add_write(struct history *history, uint8_t space, uint8_t page,
                             const void *bytes, size_t size)
{
    size_t start = history->data.count;
    if (history->form->family == LOG_LEGACY) {
        append(history, (uint8_t[]){30, space, page, 0, 100, size >> 8, size & 255}, 7);
        append(history, bytes, size);
    } else {
        append_physical_head(history, 0x30, 3 + size);
        append(history, (uint8_t[]){space, page, 100}, 3);
        append(history, bytes, size);
        append(history, "\xb2\x05z", 3);
    }
    struct written_piece piece = {
        .key = (uint64_t)space << 32 | page,
        .start_lsn = lsn_at(history, history->mtr_start),
        .order = history->pieces.count,
        .crc = crc32c(0, history->data.items + start, history->data.count - start)};
    require(vec_push(&history->pieces, piece));
}

/* An mtr of `count` pieces, each for another page than the one before. */
static inline void add_mtr(struct history *history, size_t count, size_t size_max)
{
    uint8_t bytes[16000];
    uint64_t page = mix_u64(++history->random) >> 8;
    for (size_t i = 0; i < count; i++) {
        uint64_t random = mix_u64(++history->random);
        size_t size = 1 + random % size_max;
        for (size_t j = 0; j < size; j++)
            bytes[j] = (uint8_t)MARK[j % (sizeof MARK - 1)];
        add_write(history, 1 + (random >> 32) % SPACES, 3 + (page + i) % PAGES, bytes, size);
    }
    commit(history);
}

static inline void add_traffic(struct history *history, size_t size)
{
    for (size_t end = history->data.count + size; history->data.count < end;)
        add_mtr(history, 1 + history->random % 3, 200);
}

static inline void add_file_record(struct history *history, uint8_t type, uint8_t space,
                                   const char *path, size_t size)
{
    append_physical_head(history, type, 2 + size);
    append(history, (uint8_t[]){space, 0}, 2);
    append(history, path, size);
    commit(history);
}

static inline void seal(uint8_t *bytes, size_t size)
{
    put_be32(bytes + size - 4, crc32c(0, bytes, size - 4));
}

static inline void fill_block(const struct history *history, size_t begin, size_t end,
                              uint8_t *block)
{
    const struct form *form = history->form;
    uint64_t lsn = lsn_at(history, begin) - 12;
    size_t size = min_u64(end - begin, form->payload);
    put_be32(block, (lsn >> 9) + 1);
    put_be16(block + 4, size == form->payload ? 512 : 12 + size);
    for (size_t i = history->starts.count; i-- > 0 && history->starts.items[i] >= begin;)
        if (history->starts.items[i] < begin + size)
            put_be16(block + 6, 12 + history->starts.items[i] - begin);
    memcpy(block + 12, history->data.items + begin, size);
    if (form->encrypted) {
        uint8_t iv[16] = "....once";
        memcpy(iv, block, 4);
        put_be64(iv + 8, lsn);
        require(cipher_encrypt(history->cipher, iv, block + 4, 8 + form->payload));
    }
    if (form->payload == 492)
        put_be32(block + 504, 1);
    block[0] |= lsn % 2048 ? 0 : 0x80;
    seal(block, 512);
}

/* A log file, and what its checkpoints file would say. */
struct made_log {
    const char *path;
    uint64_t checkpoint_lsn;
    uint64_t last_lsn;
};

static inline size_t fill_blocks(const struct history *history, size_t from, size_t to,
                                 uint8_t *file)
{
    unsigned payload = history->form->payload;
    put_be64(file + 512 + 8, lsn_at(history, from));
    if (history->form->encrypted)
        memcpy(file + 512 + 32, "\0\0\0\1once" SEED, 24);
    seal(file + 512, 512);
    size_t size = 2048;
    for (size_t begin = from - from % payload; begin <= to; begin += payload, size += 512)
        fill_block(history, begin, to, file + size);
    return size;
}

static inline size_t fill_stream(const struct history *history, size_t from, size_t to,
                                 uint8_t *file)
{
    put_be64(file + 8, lsn_at(history, from));
    if (history->form->encrypted)
        memcpy(file + 48, "\0\0\0\1\0\0\0\1" SEED, 24);
    put_be64(file + 4096, lsn_at(history, from));
    seal(file + 4096, 64);
    memcpy(file + 12288, history->data.items + from, to - from);
    return 12288 + to - from;
}

static inline struct made_log copy_part(const struct history *history, const char *name,
                                        size_t from, size_t to)
{
    struct made_log log = {scratch_path("%s", name), lsn_at(history, from), lsn_at(history, to)};
    uint8_t *file = calloc(1, 12288 + 2 * (to - from));
    require(file);
    size_t size = (history->form->payload ? fill_blocks : fill_stream)(history, from, to, file);
    put_be32(file, history->form->code);
    memcpy(file + 16, "Backup 1", 8);
    seal(file, 512);
    disk_write(log.path, file, size);
    free(file);
    return log;
}

static inline struct made_log copy_all(const struct history *history)
{
    return copy_part(history, "log", 0, history->data.count);
}

/* A checkpoint, and this much traffic. */
static inline struct history history_of(const struct form *form, size_t size)
{
    struct history history = history_new(form, CIPHER_CBC);
    add_checkpoint(&history);
    add_traffic(&history, size);
    return history;
}

/* Reading them */

struct reading {
    struct redo_index *index;
    struct key_source keys;
    struct log_summary summary;
    struct error err;
};

static inline struct reading reading_new(const char *key_file)
{
    struct reading reading = {.index = redo_index_new(scratch_context())};
    cr_assert(reading.index);
    cr_assert(!key_file ||
              key_file_parse((const uint8_t *)key_file, strlen(key_file), &(struct key_password){0},
                             &reading.keys.file, &reading.err));
    return reading;
}

static inline void reading_free(struct reading *reading)
{
    redo_index_free(reading->index);
    key_file_free(reading->keys.file);
}

/* With no index, only checks the log as one whose key is absent. */
static inline bool add_log(struct reading *reading, struct made_log log,
                           uint64_t next_checkpoint_lsn)
{
    struct source source;
    struct log_header header;
    cr_assert(source_open_file(&source, scratch_context()->fs, log.path, FILE_READ, &reading->err));
    cr_assert(log_read_header(&source, &header, &reading->err), "%s", reading->err.text);
    struct log_input input = {&source, &header, log.last_lsn, next_checkpoint_lsn, 0};
    bool ok = reading->index ? redo_index_add(reading->index, &input, &reading->keys,
                                              &reading->summary, &reading->err)
                             : redo_check_locked(scratch_context(), &input, &reading->err);
    source_close(&source);
    return ok;
}

static inline int compare_written(const void *a, const void *b)
{
    const struct written_piece *x = a;
    const struct written_piece *y = b;
    return x->key != y->key ? compare_u64(x->key, y->key) : compare_u64(x->order, y->order);
}

/* The index must hold the history's pieces, and no others. */
static inline void expect_pieces(struct reading *reading, struct history *history)
{
    const struct redo_index *index = reading->index;
    struct redo_cursor cursor = {0};
    size_t seen = 0;
    size_t wrong = 0;
    cr_assert(redo_index_finish(reading->index, &reading->err));
    vec_sort(&history->pieces, compare_written);

    for (uint32_t space = 0; space <= SPACES + 1; space++) {
        for (uint32_t page = 0; (page = redo_index_next_page(index, space, page)) != PAGE_NONE;
             page++) {
            require(redo_index_read(index, &cursor, space, page, 0, UINT64_MAX, &reading->err));
            for (size_t i = 0; i < cursor.pieces.count; i++) {
                const struct redo_piece *got = &cursor.pieces.items[i];
                const struct written_piece *want =
                    &history->pieces.items[seen++ % history->pieces.count];
                wrong += want->key != ((uint64_t)space << 32 | page) ||
                         want->start_lsn != got->start_lsn || want->end_lsn != got->end_lsn ||
                         want->crc != crc32c(0, got->bytes, got->size);
            }
        }
    }
    cr_expect_eq(seen, history->pieces.count, "%s", history->form->name);
    cr_expect_eq(wrong, 0, "%s", history->form->name);
    redo_cursor_free(&cursor);
}

/* Frees the history. */
static inline void expect_read_back(struct history *history, struct made_log log)
{
    struct reading reading = reading_new(KEY_FILE);
    cr_assert(add_log(&reading, log, 0), "%s: %s", history->form->name, reading.err.text);
    cr_expect_eq(reading.summary.end_lsn, lsn_at(history, history->mtr_start));
    cr_expect_eq(reading.summary.scanned_lsn, lsn_now(history));
    cr_expect_eq(reading.summary.mtr_count, history->starts.count, "%s", history->form->name);
    cr_expect_not(reading.summary.overlaps || reading.summary.unverified);
    expect_pieces(&reading, history);
    reading_free(&reading);
    history_free(history);
}

/* Returns the LSN that the summary ends at. */
static inline uint64_t expect_refusal(struct made_log log, const char *key_file, enum code code,
                                      const char *text)
{
    struct reading reading = reading_new(key_file);
    cr_assert_not(add_log(&reading, log, 0), "expected: %s", text);
    cr_expect_eq(reading.err.code, code, "%s", reading.err.text);
    cr_expect_str_eq(reading.err.text, text);
    reading_free(&reading);
    return reading.summary.end_lsn;
}
