/* The input is read as counters, which must give a start log that passes its check. Then it is laid
 * over the blocks of that log, and over the whole of it. */
#include "redo/container/start_log.h"
#include "store_support.h"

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

    size_t laid = min_u64(size, log_size - FIRST_BLOCK);
    memcpy(log + FIRST_BLOCK, data, laid);
    passes(log, log_size);
    memcpy(log, data, laid);
    passes(log, log_size);
    passes(data, size);
    free(log);
    return 0;
}
