/* The input is the start of a .delta. It is read at each page size, cut or padded to whole pages,
 * and once more as it is. */
#include "delta/delta.h"
#include "innodb/page/page.h"
#include "store_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_as(const uint8_t *data, size_t size, uint64_t file_size, uint32_t page_size)
{
    struct memory_fs memory = {.fs = {memory_call}, .bytes = data, .size = size};
    struct source_piece piece = {.size = min_u64(size, file_size)};
    struct source source = {.file = {&memory.fs, INPUT_FD, .path = "input"},
                            .pieces = &piece,
                            .piece_count = piece.size > 0,
                            .in_pieces = true,
                            .size = file_size};
    struct delta_index index;
    struct error err;
    if (!delta_read_index(&source, page_size, &index, &err)) {
        if (err.code != CODE_DELTA_DAMAGED)
            abort();
        return;
    }
    for (uint32_t i = 0; i < index.count; i++)
        if (delta_seek(&index, index.pages[i]) != i || index.pages[i] == PAGE_NONE ||
            delta_offset(page_size, i) + page_size > file_size)
            abort();
    delta_index_free(&index);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (uint32_t page_size = PAGE_SIZE_MIN; page_size <= PAGE_SIZE_MAX; page_size *= 4) {
        read_as(data, size, size, page_size);
        /* One page for each four bytes, so that a short input can fill a cluster. */
        read_as(data, size, size / 4 * page_size, page_size);
        read_as(data, size, size / page_size * page_size, page_size);
    }
    return 0;
}
