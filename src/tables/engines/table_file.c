#include "tables/engines/table_file.h"

#include <inttypes.h>

/* Enough for most headers, so that a look at one does not read a whole window. */
enum { FIRST_READ_SIZE = 4 * KIB };

void table_file_init(struct table_file *file, bool full)
{
    file->source = (struct source){0};
    file->full = full;
    file->window_start = 0;
    file->window_size = 0;
}

void table_file_over(struct table_file *file, const uint8_t *bytes, size_t size)
{
    table_file_init(file, true);
    file->source =
        (struct source){.head_only = true, .head = bytes, .head_size = size, .size = size};
}

bool table_file_need_size(const struct table_file *file, uint64_t size, struct error *err)
{
    return file->source.size >= size ||
           error_set(err, CODE_TABLE_FILE_MISSING,
                     "it is cut: it has %" PRIu64 " bytes, and should have %" PRIu64 " at least",
                     file->source.size, size);
}

const uint8_t *table_file_at(struct table_file *file, uint64_t offset, size_t size,
                             struct error *err)
{
    if (!table_file_need_size(file, offset, err) || !table_file_need_size(file, offset + size, err))
        return NULL;
    if (offset < file->window_start || offset + size > file->window_start + file->window_size) {
        size_t wanted = offset ? TABLE_WINDOW_SIZE : max_u64(size, FIRST_READ_SIZE);
        wanted = min_u64(wanted, file->source.size - offset);
        file->window_start = offset;
        file->window_size = 0;
        if (!source_read(&file->source, file->window, wanted, offset, err))
            return NULL;
        file->window_size = wanted;
    }
    return file->window + (offset - file->window_start);
}

const uint8_t *table_file_from(struct table_file *file, uint64_t offset, size_t *size,
                               struct error *err)
{
    *size = min_u64(TABLE_WINDOW_SIZE, file->source.size - offset);
    return table_file_at(file, offset, *size, err);
}

const uint8_t *table_file_head(struct table_file *file, const char *magic, size_t size,
                               struct error *err)
{
    const uint8_t *head = table_file_at(file, 0, size, err);
    if (!head || memcmp(head, magic, strlen(magic)) == 0)
        return head;
    error_format(err, CODE_TABLE_FILE_MISSING, 0, "it does not begin as such a file does");
    return NULL;
}
