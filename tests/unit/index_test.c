/* Scanning and indexing, on logs that are made here in every container. */
#include <criterion/criterion.h>
#include <inttypes.h>

#include "crypto/cipher.h"
#include "helpers/scratch.h"
#include "page/page.h"
#include "redo/index.h"
#include "support/bytes.h"
#include "support/crc.h"

TestSuite(redo_index, .fini = scratch_remove);

/* Making logs */

struct form {
    const char *name;
    uint32_t code;
    enum log_family family;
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

static struct history history_new(const struct form *form, enum cipher_mode mode)
{
    struct history history = {.form = form, .cipher = cipher_new()};
    cr_assert(history.cipher && cipher_set_key(history.cipher, (const uint8_t *)LOG_KEY, mode));
    return history;
}

static void history_free(struct history *history)
{
    cipher_free(history->cipher);
    vec_free(&history->data);
    vec_free(&history->starts);
    vec_free(&history->pieces);
}

/* Criterion's assertions are too slow to run for each record. */
static void require(bool condition)
{
    if (!condition)
        cr_assert_fail("a log could not be made");
}

static uint64_t lsn_at(const struct history *history, size_t position)
{
    unsigned payload = history->form->payload;
    return FIRST_LSN + (payload ? position / payload * 512 + position % payload : position);
}

static uint64_t lsn_now(const struct history *history)
{
    return lsn_at(history, history->data.count);
}

static void append(struct history *history, const void *bytes, size_t size)
{
    require(vec_reserve(&history->data, history->data.count + size));
    memcpy(history->data.items + history->data.count, bytes, size);
    history->data.count += size;
}

/* The size of a physical record with a length of at most two bytes; `*head` is that of its start.
 */
static size_t record_size(const uint8_t *record, size_t *head)
{
    *head = record[0] & 15 ? 1 : record[1] < 128 ? 2 : 3;
    if (*head == 1)
        return 1 + (record[0] & 15);
    return 16 + (*head == 2 ? record[1] : 128 + (get_be16(record + 1) & 0x3FFF));
}

static void encrypt_joined(struct history *history, uint8_t *mtr, size_t size, uint8_t iv[16])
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

static void encrypt_each(struct history *history, uint8_t *mtr, size_t size, uint8_t iv[16])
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

static void append_stream_trailer(struct history *history)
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
static void note_mtr(struct history *history)
{
    for (; history->mtr_first_piece < history->pieces.count; history->mtr_first_piece++)
        history->pieces.items[history->mtr_first_piece].end_lsn = lsn_now(history);
    require(vec_push(&history->starts, history->mtr_start));
    history->mtr_start = history->data.count;
}

static void commit(struct history *history)
{
    if (history->form->family == LOG_STREAM)
        append_stream_trailer(history);
    else
        append(history, history->form->family == LOG_LEGACY ? "\x1f" : "\0", 1);
    note_mtr(history);
}

/* Returns the position, from which a backup can start. */
static size_t add_checkpoint(struct history *history)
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

static void append_physical_head(struct history *history, uint8_t type, size_t body)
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
static void add_write(struct history *history, uint8_t space, uint8_t page, const void *bytes,
                      size_t size)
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
static void add_mtr(struct history *history, size_t count, size_t size_max)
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

static void add_traffic(struct history *history, size_t size)
{
    for (size_t end = history->data.count + size; history->data.count < end;)
        add_mtr(history, 1 + history->random % 3, 200);
}

static void add_file_record(struct history *history, uint8_t type, uint8_t space, const char *path,
                            size_t size)
{
    append_physical_head(history, type, 2 + size);
    append(history, (uint8_t[]){space, 0}, 2);
    append(history, path, size);
    commit(history);
}

static void seal(uint8_t *bytes, size_t size)
{
    put_be32(bytes + size - 4, crc32c(0, bytes, size - 4));
}

static void fill_block(const struct history *history, size_t begin, size_t end, uint8_t *block)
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

static size_t fill_blocks(const struct history *history, size_t from, size_t to, uint8_t *file)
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

static size_t fill_stream(const struct history *history, size_t from, size_t to, uint8_t *file)
{
    put_be64(file + 8, lsn_at(history, from));
    if (history->form->encrypted)
        memcpy(file + 48, "\0\0\0\1\0\0\0\1" SEED, 24);
    put_be64(file + 4096, lsn_at(history, from));
    seal(file + 4096, 64);
    memcpy(file + 12288, history->data.items + from, to - from);
    return 12288 + to - from;
}

static struct made_log copy_part(const struct history *history, const char *name, size_t from,
                                 size_t to)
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

static struct made_log copy_all(const struct history *history)
{
    return copy_part(history, "log", 0, history->data.count);
}

/* A checkpoint, and this much traffic. */
static struct history history_of(const struct form *form, size_t size)
{
    struct history history = history_new(form, CIPHER_CBC);
    add_checkpoint(&history);
    add_traffic(&history, size);
    return history;
}

/* Reading them */

struct reading {
    struct redo_index *index;
    struct keyring *keys;
    struct log_summary summary;
    struct error err;
};

static struct reading reading_new(const char *key_file)
{
    struct reading reading = {.index = redo_index_new(scratch_context())};
    cr_assert(reading.index);
    cr_assert(!key_file || keyring_parse((const uint8_t *)key_file, strlen(key_file),
                                         &(struct key_password){0}, &reading.keys, &reading.err));
    return reading;
}

static void reading_free(struct reading *reading)
{
    redo_index_free(reading->index);
    keyring_free(reading->keys);
}

/* With no index, only checks the log as one whose key is absent. */
static bool add_log(struct reading *reading, struct made_log log, uint64_t next_checkpoint_lsn)
{
    struct source source;
    struct log_header header;
    cr_assert(source_open_file(&source, fs_system(), log.path, FILE_READ, &reading->err));
    cr_assert(log_read_header(&source, &header, &reading->err), "%s", reading->err.text);
    struct log_input input = {&source, &header, log.last_lsn, next_checkpoint_lsn};
    bool ok = reading->index ? redo_index_add(reading->index, &input, reading->keys,
                                              &reading->summary, &reading->err)
                             : redo_check_locked(scratch_context(), &input, &reading->err);
    source_close(&source);
    return ok;
}

static int compare_written(const void *a, const void *b)
{
    const struct written_piece *x = a;
    const struct written_piece *y = b;
    return x->key != y->key ? compare_u64(x->key, y->key) : compare_u64(x->order, y->order);
}

/* The index must hold the history's pieces, and no others. */
static void expect_pieces(struct reading *reading, struct history *history)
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
static void expect_read_back(struct history *history, struct made_log log)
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
static uint64_t expect_refusal(struct made_log log, const char *key_file, enum code code,
                               const char *text)
{
    struct reading reading = reading_new(key_file);
    cr_assert_not(add_log(&reading, log, 0), "expected: %s", text);
    cr_expect_eq(reading.err.code, code, "%s", reading.err.text);
    cr_expect_str_eq(reading.err.text, text);
    reading_free(&reading);
    return reading.summary.end_lsn;
}

/* One log */

Test(redo_index, gives_back_every_piece_in_every_container)
{
    scratch_context()->threads = 3;
    EACH_FORM(form)
    {
        struct history history = history_of(form, 3 * SEGMENT);
        expect_read_back(&history, copy_all(&history));
    }
}

Test(redo_index, takes_mtrs_that_span_several_segments)
{
    EACH_FORM(form)
    {
        struct history history = history_of(form, SEGMENT + 5000);
        add_mtr(&history, 180, 16000);
        add_traffic(&history, SEGMENT);
        add_mtr(&history, 40, 16000);
        expect_read_back(&history, copy_all(&history));
    }
}

Test(redo_index, keeps_the_lsns_of_pieces_that_are_far_apart)
{
    struct history history = history_of(&forms[STREAM], 1000);
    add_write(&history, 1, 0, "first", 5);
    commit(&history);
    add_write(&history, 1, 0, "second", 6);
    add_mtr(&history, 2400, 16000);
    add_write(&history, 1, 0, "third", 5);
    commit(&history);
    expect_read_back(&history, copy_all(&history));
}

Test(redo_index, is_not_misled_by_a_log_that_is_stored_in_a_table)
{
    struct history inner = history_of(&forms[STREAM], 12000);
    struct history history = history_of(&forms[STREAM], SEGMENT - 3000);
    for (int i = 0; i < 60; i++) {
        add_write(&history, 1, 3, inner.data.items, inner.data.count);
        commit(&history);
    }
    history_free(&inner);
    expect_read_back(&history, copy_all(&history));
}

Test(redo_index, ends_at_any_byte_of_a_block)
{
    for (size_t size = 440; size < 500; size++) {
        struct history history = history_of(&forms[BLOCKS], 0);
        add_write(&history, 1, 3, (uint8_t[500]){0}, size);
        commit(&history);
        expect_read_back(&history, copy_all(&history));
    }
}

Test(redo_index, drops_the_unfinished_mtr_at_the_end_of_blocks)
{
    struct history history = history_of(&forms[BLOCKS], 2000);
    append(&history, "\x3f\x01\x03", 3);
    expect_read_back(&history, copy_all(&history));
}

Test(redo_index, takes_the_empty_mtr_that_follows_a_rename_in_10_5)
{
    struct history history = history_of(&forms[BLOCKS], 100);
    commit(&history);
    add_traffic(&history, 100);
    expect_read_back(&history, copy_all(&history));
}

Test(redo_index, keeps_mtrs_beyond_the_backups_end_and_ignores_garbage_there)
{
    EACH_FORM(form)
    {
        struct history history = history_of(form, 3000);
        uint64_t last_lsn = lsn_now(&history);
        add_traffic(&history, 3000);
        struct made_log log = copy_all(&history);
        log.last_lsn = last_lsn;
        disk_write_at(log.path, disk_size(log.path) + 2 * SEGMENT, MARK, sizeof MARK);
        expect_read_back(&history, log);
    }
}

static void expect_piece(const struct reading *reading, uint32_t space, uint32_t page,
                         const char *bytes, size_t size, uint64_t length)
{
    struct redo_cursor cursor = {0};
    struct error err;
    cr_assert(redo_index_read(reading->index, &cursor, space, page, 0, UINT64_MAX, &err));
    cr_assert_eq(cursor.pieces.count, 1);
    cr_assert_eq(cursor.pieces.items->size, size);
    cr_expect_arr_eq(cursor.pieces.items->bytes, bytes, size);
    cr_expect_eq(cursor.pieces.items->end_lsn - cursor.pieces.items->start_lsn, length);
    redo_cursor_free(&cursor);
}

Test(redo_index, reads_mtrs_that_servers_wrote)
{
#define PLAIN "\x34\x09\x04\x3f\x4f\xad\x07\xa1\x19\x00\x08\x00\x03\x00\xaf\x80\x00\x04\x92"
    static const struct {
        int form;
        const char *stored;
        size_t stored_size;
        uint32_t space;
        uint32_t page;
        const char *plain;
        size_t plain_size;
    } cases[] = {
        {STREAM, PLAIN "\x01\xab\x30\x76\x75", 24, 9, 4, PLAIN, 19},
        {STREAM_JOINED,
         "\x34\x35\x47\x04\xb7\xa0\x06\xd8\x76\x24\x4a\xa2\xe4\x7a\x17\x5e\x6e\xfd\x1d\xc3"
         "\x82\xc4\x50\x8f\x3a\x96\x7b\x01\x00\x00\x00\x00\x00\xf8\x0f\xbf\x8b\x5d\xaa\x36",
         40, 5, 19,
         "\x34\x05\x13\x3f\x60\xa0\x06\x04\x8c\xd8\x0c\x00\x20\x2c\x28\x35\x61\x30\x31\x66"
         "\x30\x35\x39\x80\x00\x0b\xc4",
         27},
        {BLOCKS, "\x25\x0b\x0e\x08\xb3\xa8\x00", 7, 11, 14, "\x25\x0b\x0e\x08\xb3\xa8", 6},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct history history = history_of(&forms[cases[i].form], 0);
        /* Empty mtrs put the one in blocks at byte 507, so that it crosses the framing. */
        size_t framing = history.form->payload ? 16 : 0;
        while (framing && lsn_now(&history) % 512 != 507)
            commit(&history);
        append(&history, cases[i].stored, cases[i].stored_size);

        struct reading reading = reading_new(KEY_FILE);
        cr_assert(add_log(&reading, copy_all(&history), 0), "%s", reading.err.text);
        cr_assert(redo_index_finish(reading.index, &reading.err));
        expect_piece(&reading, cases[i].space, cases[i].page, cases[i].plain, cases[i].plain_size,
                     cases[i].stored_size + framing);
        reading_free(&reading);
        history_free(&history);
    }
}

Test(redo_index, finds_pages_and_selects_by_lsn)
{
    struct history history = history_of(&forms[STREAM], 0);
    uint64_t lsns[4];
    for (size_t i = 0; i < 4; i++) {
        lsns[i] = lsn_now(&history);
        add_write(&history, 2, 7, "x", 1);
        add_write(&history, 2 + i % 2 * 2, 20 + i, "y", 1);
        commit(&history);
    }
    append(&history, "\x12\x05\x09\x02\x05\x0a", 6);
    commit(&history);
    struct reading reading = reading_new(NULL);
    cr_assert(add_log(&reading, copy_all(&history), 0), "%s", reading.err.text);
    cr_assert(redo_index_finish(reading.index, &reading.err));

    const struct redo_index *index = reading.index;
    cr_expect_eq(redo_index_next_page(index, 2, 8), 20);
    cr_expect_eq(redo_index_next_page(index, 2, 23), PAGE_NONE);
    cr_expect_eq(redo_index_next_page(index, 3, 0), PAGE_NONE);
    cr_expect_eq(redo_index_count_pages(index, 2, 0, PAGE_NONE), 3);
    cr_expect_eq(redo_index_count_pages(index, 2, 7, 22), 2);
    cr_expect_eq(redo_index_count_pages(index, 2, 22, 7), 0);

    struct redo_cursor cursor = {0};
    cr_assert(redo_index_read(index, &cursor, 2, 7, lsns[1], lsns[3], &reading.err));
    cr_assert_eq(cursor.pieces.count, 2);
    cr_expect_eq(cursor.pieces.items[0].start_lsn, lsns[1]);
    cr_assert(redo_index_read(index, &cursor, 5, 9, 0, UINT64_MAX, &reading.err));
    cr_expect(cursor.pieces.count == 1 && cursor.pieces.items[0].kind == PIECE_INIT);
    cr_assert(redo_index_read(index, &cursor, 5, 10, 0, UINT64_MAX, &reading.err));
    cr_expect(cursor.pieces.count == 1 && cursor.pieces.items[0].kind == PIECE_FREE);
    cr_assert(redo_index_read(index, &cursor, 2, 8, 0, UINT64_MAX, &reading.err));
    cr_expect_eq(cursor.pieces.count, 0);
    redo_cursor_free(&cursor);
    reading_free(&reading);
    history_free(&history);
}

Test(redo_index, spools_what_does_not_fit_and_never_in_the_clear)
{
    struct context *context = scratch_context();
    context->memory = 4 * MIB;
    EACH_FORM(form)
    {
        uint64_t before = context->spool->size;
        struct history history = history_of(form, 6 * SEGMENT);
        expect_read_back(&history, copy_all(&history));

        uint8_t spooled[SEGMENT];
        struct error err;
        cr_assert_gt(context->spool->size, before + sizeof spooled, "%s", form->name);
        cr_assert(file_read(&context->spool->file, spooled, sizeof spooled, before, &err));
        bool readable = memmem(spooled, sizeof spooled, MARK, sizeof MARK - 1);
        cr_expect_eq(readable, !form->encrypted, "%s", form->name);
    }
}

/* Faults */

Test(redo_index, tells_where_a_cut_log_ends)
{
    EACH_FORM(form)
    {
        struct history history = history_of(form, 2 * SEGMENT);
        uint64_t whole_lsn = lsn_now(&history);
        add_mtr(&history, 20, 1000);
        struct made_log log = copy_all(&history);
        disk_cut(log.path, disk_size(log.path) - 1);

        uint64_t scanned_lsn = form->payload ? log.last_lsn / 512 * 512 : whole_lsn;
        const char *text = scratch_text("ends at LSN %" PRIu64 ", but the backup ran to %" PRIu64,
                                        scanned_lsn, log.last_lsn);
        cr_expect_eq(expect_refusal(log, KEY_FILE, CODE_REDO_CUT, text), whole_lsn);
        struct reading locked = {0};
        cr_expect(!add_log(&locked, log, 0) && locked.err.code == CODE_REDO_CUT, "%s", form->name);

        struct reading lenient = reading_new(KEY_FILE);
        log.last_lsn = 0;
        cr_expect(add_log(&lenient, log, 0) && lenient.summary.end_lsn == whole_lsn);
        reading_free(&lenient);
        history_free(&history);
    }
}

Test(redo_index, tells_where_a_log_is_damaged_with_or_without_its_key)
{
    EACH_FORM(form)
    {
        struct history history = history_of(form, SEGMENT + 9000);
        uint64_t lsn = lsn_now(&history);
        add_write(&history, 1, 3, MARK, sizeof MARK);
        commit(&history);
        add_traffic(&history, SEGMENT);
        struct made_log log = copy_all(&history);
        struct reading locked = {0};
        cr_expect(add_log(&locked, log, 0), "%s: %s", form->name, locked.err.text);

        disk_flip(log.path, lsn - FIRST_LSN + (form->payload ? 2048 + 12 : 12288 + 20));
        const char *text = scratch_text("fails a checksum in the %s at LSN %" PRIu64,
                                        form->payload ? "block" : "mini-transaction",
                                        form->payload ? lsn / 512 * 512 : lsn);
        uint64_t end_lsn = expect_refusal(log, KEY_FILE, CODE_REDO_DAMAGED, text);
        cr_expect(end_lsn <= lsn && end_lsn > lsn - 2000);
        cr_assert_not(add_log(&locked, log, 0));
        cr_expect_str_eq(locked.err.text, text);
        history_free(&history);
    }
}

Test(redo_index, notices_a_change_to_any_byte_of_a_stream)
{
    struct history history = history_of(&forms[STREAM], 300);
    struct made_log log = copy_all(&history);
    for (size_t at = 12288; at < 12288 + history.data.count; at++) {
        struct reading reading = reading_new(NULL);
        disk_flip(log.path, at);
        cr_expect(!add_log(&reading, log, 0) && reading.err.code == CODE_REDO_DAMAGED, "%zu", at);
        disk_flip(log.path, at);
        reading_free(&reading);
    }
    history_free(&history);
}

Test(redo_index, refuses_a_sound_block_in_the_wrong_place)
{
    struct history history = history_of(&forms[BLOCKS], 3000);
    struct made_log log = copy_all(&history);
    uint8_t block[512];
    disk_read_at(log.path, 2048 + 512, block, sizeof block);
    disk_write_at(log.path, 2048 + 1024, block, sizeof block);
    expect_refusal(log, NULL, CODE_REDO_DAMAGED, "has a block from another place at LSN 525312");
    history_free(&history);
}

Test(redo_index, accepts_blocks_without_checksums_only_from_older_servers)
{
    for (int form = BLOCKS; form <= LEGACY; form += LEGACY - BLOCKS) {
        struct history history = history_of(&forms[form], 3000);
        struct made_log log = copy_all(&history);
        disk_write_at(log.path, 2048 + 1020, "\xde\xad\xbe\xef", 4);
        struct reading reading = reading_new(NULL);
        cr_expect_eq(add_log(&reading, log, 0), form == LEGACY);
        cr_expect_eq(reading.summary.unverified, form == LEGACY);
        reading_free(&reading);
        history_free(&history);
    }
}

Test(redo_index, needs_the_record_of_its_own_checkpoint)
{
    struct history history = history_of(&forms[STREAM], 1000);
    add_checkpoint(&history);
    expect_refusal(copy_part(&history, "log", 16, history.data.count), NULL, CODE_REDO_DAMAGED,
                   "has no record of its checkpoint at LSN 524316");
    history_free(&history);
}

Test(redo_index, refuses_bad_records_under_a_good_checksum)
{
    struct history history = history_of(&forms[STREAM], 0);
    append(&history, "\x63\x01\x03\x00", 4);
    commit(&history);
    expect_refusal(copy_all(&history), NULL, CODE_REDO_DAMAGED,
                   "has a bad record in the mini-transaction at LSN 524316: "
                   "invalid record at byte 0 of a mini-transaction");
    history_free(&history);
}

Test(redo_index, names_the_records_of_a_binary_log_in_innodb)
{
    struct history history = history_of(&forms[STREAM], 0);
    append(&history, "\x38\xf0", 2);
    uint8_t space[4];
    put_be32(space, 0xFFFFFFF1 - 270549120);
    append(&history, space, sizeof space);
    append(&history, "\x03\x40x", 3);
    commit(&history);
    expect_refusal(copy_all(&history), NULL, CODE_UNSUPPORTED,
                   "has a record at LSN 524316 for the reserved space id 4294967281, as MariaDB "
                   "12.3 and later write for a binary log kept in InnoDB");
    history_free(&history);
}

Test(redo_index, finds_the_cipher_mode_and_tells_a_wrong_key_from_a_missing_one)
{
    EACH_FORM(form)
    {
        if (!form->encrypted)
            continue;
        struct history history = history_new(form, CIPHER_CTR);
        add_checkpoint(&history);
        add_traffic(&history, 2 * SEGMENT);
        struct made_log log = copy_all(&history);

        struct reading reading = reading_new(KEY_FILE);
        cr_assert(add_log(&reading, log, 0), "%s: %s", form->name, reading.err.text);
        cr_expect_eq(keyring_mode(reading.keys), CIPHER_CTR);
        expect_pieces(&reading, &history);
        reading_free(&reading);

        expect_refusal(
            log, OTHER_KEY_FILE, CODE_KEY_WRONG,
            "has good checksums, but key 1 decrypts it to nonsense in both cipher modes");
        expect_refusal(log, "2;ff0102030405060708090a0b0c0d0e0f", CODE_KEY_MISSING,
                       "is encrypted with version 1 of key 1, which was not given");
        expect_refusal(log, NULL, CODE_KEY_MISSING,
                       "is encrypted with key 1, and no keys were given");
        history_free(&history);
    }
}

/* File records */

#define TEXT(text) (text), sizeof(text) - 1

Test(redo_index, lists_file_records_with_paths_inside_the_backup)
{
    struct history history = history_of(&forms[STREAM], 0);
    add_file_record(&history, 0x80, 7, TEXT("/mnt/fast/shop/t.ibd"));
    add_file_record(&history, 0xB0, 7, TEXT("./shop/t.ibd"));
    add_file_record(&history, 0xB0, 8, TEXT("./general.ibd"));
    uint64_t rename_lsn = lsn_now(&history);
    add_file_record(&history, 0xA0, 7, TEXT("./shop/t.ibd\0.\\shop\\u.ibd"));
    add_file_record(&history, 0xB0, 7, TEXT("./shop/u.ibd"));
    add_file_record(&history, 0x90, 7, TEXT("./shop/u.ibd"));

    struct reading reading = reading_new(NULL);
    cr_assert(add_log(&reading, copy_all(&history), 0), "%s", reading.err.text);
    const struct file_op *ops = reading.summary.file_ops;
    cr_assert_eq(reading.summary.file_op_count, 4);
    cr_expect(ops[0].kind == FILE_OP_CREATE && ops[0].space == 7);
    cr_expect_str_eq(ops[0].path, "shop/t.ibd");
    cr_expect_str_eq(ops[1].path, "general.ibd");
    cr_expect(ops[2].kind == FILE_OP_RENAME && ops[2].lsn == rename_lsn);
    cr_expect_str_eq(ops[2].new_path, "shop/u.ibd");
    cr_expect_eq(ops[3].kind, FILE_OP_DELETE);
    reading_free(&reading);
    history_free(&history);
}

Test(redo_index, refuses_a_path_that_leaves_the_backup)
{
    struct history history = history_of(&forms[STREAM], 0);
    add_file_record(&history, 0x80, 7, TEXT("./../t.ibd"));
    expect_refusal(copy_all(&history), NULL, CODE_UNSAFE_PATH,
                   "names a file at LSN 524316 that cannot be inside a backup");
    history_free(&history);
}

/* Chains */

enum { MARKS = 5 };

/* Checkpoints at marks 0 to 3, and the end at mark 4. Two salts give histories that differ in one
 * byte, between marks 1 and 2. */
static struct history marked_history(const struct form *form, uint8_t salt, size_t marks[MARKS])
{
    struct history history = history_new(form, CIPHER_CBC);
    for (size_t i = 0; i + 1 < MARKS; i++) {
        marks[i] = add_checkpoint(&history);
        add_write(&history, 1, 3, &(uint8_t){i == 1 ? salt : 0}, 1);
        commit(&history);
        add_traffic(&history, i == 1 ? SEGMENT + 5000 : 5000);
    }
    marks[MARKS - 1] = history.data.count;
    return history;
}

static void add_pair(struct reading *reading, struct made_log first, struct made_log second)
{
    cr_assert(add_log(reading, first, second.checkpoint_lsn), "%s", reading->err.text);
    cr_assert(add_log(reading, second, 0), "%s", reading->err.text);
}

Test(redo_index, takes_each_lsn_of_overlapping_logs_once)
{
    static const struct {
        int from[2];
        int to[2];
        bool overlaps;
    } cases[] = {
        {{0, 1}, {3, 4}, true},  {{0, 0}, {2, 4}, true},  {{0, 1}, {4, 4}, true},
        {{0, 2}, {2, 4}, false}, {{0, 1}, {4, 3}, false},
    };
    EACH_FORM(form)
    {
        size_t marks[MARKS];
        struct history history = marked_history(form, 0, marks);
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            struct reading reading = reading_new(KEY_FILE);
            add_pair(&reading,
                     copy_part(&history, "a", marks[cases[i].from[0]], marks[cases[i].to[0]]),
                     copy_part(&history, "b", marks[cases[i].from[1]], marks[cases[i].to[1]]));
            cr_expect_eq(reading.summary.overlaps, cases[i].overlaps, "%s, %zu", form->name, i);
            cr_expect_not(reading.summary.diverges, "%s, %zu", form->name, i);
            expect_pieces(&reading, &history);
            reading_free(&reading);
        }
        history_free(&history);
    }
}

Test(redo_index, sees_logs_diverge_only_in_the_range_that_both_have)
{
    EACH_FORM(form)
    {
        size_t marks[MARKS];
        struct history ours = marked_history(form, 0, marks);
        struct history theirs = marked_history(form, 1, marks);
        for (size_t first = 0; first <= 2; first++) {
            for (size_t second = 0; second <= 2; second++) {
                struct reading reading = reading_new(KEY_FILE);
                add_pair(&reading, copy_part(&ours, "a", marks[first], marks[3]),
                         copy_part(&theirs, "b", marks[second], marks[4]));
                cr_expect(reading.summary.overlaps);
                cr_expect_eq(reading.summary.diverges, first < 2 && second < 2, "%s", form->name);
                reading_free(&reading);
            }
        }
        history_free(&ours);
        history_free(&theirs);
    }
}

Test(redo_index, the_log_of_a_prepared_base_does_not_diverge_from_the_next)
{
    size_t marks[MARKS];
    struct history history = marked_history(&forms[STREAM], 0, marks);
    struct made_log base = {scratch_path("base"), .last_lsn = lsn_at(&history, marks[2])};
    uint8_t bytes[LOG_PREPARED_SIZE];
    log_make_prepared(bytes, "Backup 10.11.18", base.last_lsn);
    disk_write(base.path, bytes, sizeof bytes);

    struct reading reading = reading_new(NULL);
    add_pair(&reading, base, copy_all(&history));
    cr_expect_not(reading.summary.diverges);
    reading_free(&reading);
    history_free(&history);
}
