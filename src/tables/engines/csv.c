#include "tables/engines/csv.h"

#include <inttypes.h>

enum { AT_ROW_COUNT = 2, AT_OPEN = 34, META_SIZE = 35 };

bool csv_read_count(struct table_file *meta, uint64_t *rows, struct error *err)
{
    const uint8_t *head = table_file_head(meta, "\xFE", META_SIZE, err);
    *rows = head && !head[AT_OPEN] ? get_le64(head + AT_ROW_COUNT) : 0;
    return head != NULL;
}

/* More lines are no fault: people add them to the file by hand, and the server reads them. */
bool csv_check_rows(struct table_file *data, uint64_t rows, struct error *err)
{
    if (!data->full)
        return table_file_need_size(data, rows, err);
    uint64_t lines = 0;
    size_t size;
    for (uint64_t at = 0; at < data->source.size && lines < rows; at += size) {
        const uint8_t *bytes = table_file_from(data, at, &size, err);
        if (!bytes)
            return false;
        for (size_t i = 0; i < size; i++)
            lines += bytes[i] == '\n';
    }
    return lines >= rows ||
           table_file_damaged(err, "it holds %" PRIu64 " rows, but its .CSM counts %" PRIu64, lines,
                              rows);
}
