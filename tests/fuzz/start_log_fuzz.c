/* The input is read as counters, which must give a start log that passes its check. Then it is laid
 * over the blocks of that log, and over the whole of it. The counters also go into a page, which
 * the input then damages. */
#include "innodb/record/index_page.h"
#include "redo/container/start_log.h"
#include "redo/logical/counter_row.h"
#include "store_support.h"
#include "support/crc.h"
#include "view/source_pages.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { END_LSN = 1 << 24, FIRST_BLOCK = 2048, NOTE_SIZE = 24, NOTES_MAX = 200 };

static bool passes(const uint8_t *bytes, size_t size)
{
    struct memory_fs memory = {.fs = {memory_call}, .bytes = bytes, .size = size};
    struct source source = {.file = {&memory.fs, INPUT_FD, .path = "input"}, .size = size};
    struct error err;
    bool is_unused = false;
    start_log_has_label(&source, END_LSN);
    if (start_log_check(&source, END_LSN, &is_unused, &err))
        return is_unused && start_log_is_ours(&source);
    if (err.code != CODE_REDO_DAMAGED)
        abort();
    return false;
}

static void fill_leaf(const struct log_note *notes, size_t count, const uint8_t *data, size_t size)
{
    uint8_t *page = calloc(1, PAGE_SIZE_MIN);
    uint8_t *spare = malloc(2 * (size_t)PAGE_SIZE_MIN);
    index_create(page, PAGE_SIZE_MIN, true, PAGE_TYPE_BTREE);
    for (size_t i = 0; i < count; i++) {
        struct log_note read = {NOTE_COUNTER, .table = notes[i].table};
        if (counter_page_raise(page, PAGE_SIZE_MIN, &notes[i], spare) &&
            (!counter_page_read(page, PAGE_SIZE_MIN, &read) || read.value != notes[i].value))
            abort();
    }
    for (size_t i = 0; i + 3 <= size && i < 12; i += 3)
        page[get_be16(data + i) % PAGE_SIZE_MIN] ^= data[i + 2];
    for (size_t i = 0; i < count; i++) {
        struct log_note higher = notes[i];
        higher.value = ~higher.value;
        counter_page_child(page, PAGE_SIZE_MIN, higher.table);
        counter_page_raise(page, PAGE_SIZE_MIN, &higher, spare);
        counter_page_read(page, PAGE_SIZE_MIN, &higher);
    }
    free(page);
    free(spare);
}

/* The input becomes the page size and the pages of a file with a right checksum. */
static void keep_pages(const uint8_t *data, size_t size)
{
    struct source_pages pages = {library_input(data), 1, (uint32_t)size};
    struct arena arena = {0};
    struct error err;
    size_t file_size;
    uint8_t *file = source_pages_format(&pages, END_LSN, &file_size);
    memcpy(file + 4, data, min_u64(size, 4));
    put_be32(file, crc32c(0, file + 4, file_size - 4));
    if (source_pages_parse(file, file_size, END_LSN, &arena, &pages, &err))
        source_pages_find(&pages, COUNTERS_ROOT);
    arena_free(&arena);
    free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct log_note notes[NOTES_MAX];
    size_t count = min_u64(size / NOTE_SIZE, NOTES_MAX);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *at = data + i * NOTE_SIZE;
        notes[i] = (struct log_note){i % 2 ? NOTE_CORRUPT_INDEX : NOTE_COUNTER, get_be32(at),
                                     get_le64(at), get_le64(at + 8), .value = get_le64(at + 16)};
    }
    struct log_header format = {.code = 3 + size % 4};
    size_t log_size;
    uint8_t *log =
        start_log_make(&(struct start_log){&format, END_LSN, notes, count, NULL, 0}, &log_size);
    if (!log || !passes(log, log_size))
        abort();
    fill_leaf(notes, count, data, size);
    keep_pages(data, size);

    size_t laid = min_u64(size, log_size - FIRST_BLOCK);
    memcpy(log + FIRST_BLOCK, data, laid);
    passes(log, log_size);
    memcpy(log, data, laid);
    passes(log, log_size);
    struct mtr_parts parts = {0};
    struct error err;
    start_log_split(log, log_size, &parts, &err);
    mtr_parts_free(&parts);
    passes(data, size);
    free(log);
    return 0;
}
