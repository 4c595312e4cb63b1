/* A log's header, and its scan and index. The first byte of the input picks a container, into which
 * the rest is put under good checksums; or it says that the rest is the file itself. */
#include <stdlib.h>

#include "crypto/key_file.h"
#include "innodb/page/page.h"
#include "redo/container/layout.h"
#include "redo/index/index.h"
#include "support/bytes.h"
#include "support/crc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    CHECKPOINT = 20 * BLOCK_SIZE + BLOCK_PAYLOAD,
    INPUT_MAX = 64 * KIB,
    REPEATED_SIZE = 600 * KIB, /* several segments */
    FILE_MAX = 2 * MIB,
    SPACES_READ = 16,

    PICK_FORM = 0x07,
    PICK_LAST_LSN = 0x08,
    PICK_MYSQL_8 = 0x10, /* in place of MariaDB 10.4 */
    PICK_REPEAT = 0xE0,
};

struct memory_file {
    struct fs fs;
    uint8_t *bytes;
    size_t size;
};

static int64_t read_memory(const struct fs *fs, const struct fs_call *call)
{
    const struct memory_file *file = (const struct memory_file *)fs;
    if (call->op != FS_READ)
        abort();
    memcpy(call->buffer, file->bytes + call->offset, call->size);
    return (int64_t)call->size;
}

static void seal(uint8_t *bytes, size_t size)
{
    put_be32(bytes + size - LOG_CRC_SIZE, crc32c(0, bytes, size - LOG_CRC_SIZE));
}

/* Each mtr is a byte for its size, and then its records. */
static void add_mtrs(struct memory_file *file, const uint8_t *data, size_t size, size_t nonce_size)
{
    for (size_t at = 1, length; at <= size; at += length + 1) {
        length = min_u64(data[at - 1], size - at);
        uint8_t *mtr = file->bytes + file->size;
        uint8_t *nonce = mtr + length + 1;
        memcpy(mtr, data + at, length);
        mtr[length] = STREAM_TERMINATOR;
        memset(nonce, 0, nonce_size);
        put_be32(nonce + nonce_size, crc32c(crc32c(0, mtr, length), nonce, nonce_size));
        file->size += length + 1 + nonce_size + LOG_CRC_SIZE;
    }
}

/* The input gives all of each block but its number and checksum. */
static void add_blocks(struct memory_file *file, const uint8_t *data, size_t size)
{
    for (size_t at = 0; at < size; at += BLOCK_CRC - BLOCK_USED) {
        uint8_t *block = memset(file->bytes + file->size, 0, BLOCK_SIZE);
        put_be32(block, (CHECKPOINT + file->size - BLOCKS_START) / BLOCK_SIZE + 1);
        memcpy(block + BLOCK_USED, data + at, min_u64(size - at, BLOCK_CRC - BLOCK_USED));
        seal(block, BLOCK_SIZE);
        file->size += BLOCK_SIZE;
    }
}

static void make_file(struct memory_file *file, uint8_t pick, const uint8_t *data, size_t size)
{
    static const struct {
        uint32_t code;
        bool stream;
        bool encrypted;
    } forms[PICK_FORM] = {
        {FORMAT_10_8, true, false},
        {FORMAT_10_8, true, true},
        {FORMAT_10_8_SEALED, true, true},
        {FORMAT_10_5, false, false},
        {FORMAT_10_5 | FORMAT_ENCRYPTED, false, true},
        {FORMAT_10_4, false, false},
        {FORMAT_10_3 | FORMAT_ENCRYPTED, false, true},
    };
    size_t form = pick & PICK_FORM;
    uint8_t *start = file->bytes;
    if (form == COUNT_OF(forms)) {
        memcpy(start, data, size);
        file->size = size;
        return;
    }
    log_make_prepared(start, "Backup 1", CHECKPOINT + LOG_PREPARED_SIZE - STREAM_START);
    bool is_mysql_8 = forms[form].code == FORMAT_10_4 && pick & PICK_MYSQL_8;
    put_be32(start, is_mysql_8 ? 6 : forms[form].code);
    put_be32(start + HEADER_KEY_ID, forms[form].encrypted);
    put_be32(start + HEADER_KEY_VERSION, 1);
    seal(start, HEADER_SIZE);
    put_be64(start + BLOCKS_SLOT_1 + BLOCKS_SLOT_LSN, CHECKPOINT);
    put_be32(start + BLOCKS_SLOT_1 + BLOCKS_SLOT_KEY_VERSION, 1);
    seal(start + BLOCKS_SLOT_1, BLOCK_SIZE);

    file->size = forms[form].stream ? STREAM_START : BLOCKS_START;
    do {
        if (forms[form].stream)
            add_mtrs(file, data, size, forms[form].encrypted ? STREAM_NONCE_SIZE : 0);
        else
            add_blocks(file, data, size);
    } while ((pick & PICK_REPEAT) == PICK_REPEAT && file->size < REPEATED_SIZE);
}

/* Every listed page has pieces, in log order and within the log. */
static void check_index(const struct redo_index *index, uint64_t end_lsn)
{
    struct redo_cursor cursor = {0};
    struct error err;
    for (uint32_t space = 0; space < SPACES_READ; space++) {
        for (uint32_t page = 0; (page = redo_index_next_page(index, space, page)) != PAGE_NONE;
             page++) {
            if (!redo_index_read(index, &cursor, space, page, 0, UINT64_MAX, &err) ||
                cursor.pieces.count == 0)
                abort();
            uint64_t lsn = 0;
            vec_each (piece, &cursor.pieces) {
                if (piece->start_lsn < lsn || piece->end_lsn <= piece->start_lsn ||
                    piece->end_lsn > end_lsn)
                    abort();
                lsn = piece->start_lsn;
            }
        }
    }
    redo_cursor_free(&cursor);
}

/* The log is added twice, as its own successor, with which it must agree. */
static void scan(const struct context *context, const struct log_input *input)
{
    static const char key_text[] = "1;000102030405060708090a0b0c0d0e0f";
    struct key_source keys = {0};
    struct log_summary summary;
    struct error err;
    struct redo_index *index = redo_index_new(context);
    if (!index || !key_file_parse((const uint8_t *)key_text, sizeof key_text - 1,
                                  &(struct key_password){0}, &keys.file, &err))
        abort();

    bool first = redo_index_add(index, input, &keys, &summary, &err);
    if (redo_index_add(index, input, &keys, &summary, &err) != first || summary.diverges ||
        !redo_index_finish(index, &err))
        abort();
    check_index(index, summary.end_lsn);
    if (!redo_check_locked(context, input, &err) && first)
        abort();
    redo_index_free(index);
    key_file_free(keys.file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2 || size > INPUT_MAX)
        return 0;
    struct memory_file file = {{read_memory}, malloc(FILE_MAX), 0};
    if (!file.bytes)
        abort();
    make_file(&file, data[0], data + 1, size - 1);

    char name[] = "log";
    struct source source = {.file = {.fs = &file.fs, .path = name}, .size = file.size};
    struct spool spool;
    spool_init(&spool, fs_system(), "/tmp");
    struct context context = {.fs = &file.fs, .threads = 1, .memory = GIB, .spool = &spool};
    struct log_header header;
    struct error err;
    if (log_read_header(&source, &header, &err)) {
        uint64_t last_lsn = data[0] & PICK_LAST_LSN ? header.size_lsn : 0;
        scan(&context, &(struct log_input){&source, &header, last_lsn, header.checkpoint_lsn, 0});
    }
    spool_close(&spool);
    free(file.bytes);
    return 0;
}
