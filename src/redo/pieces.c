#include "redo/pieces.h"

#include <inttypes.h>
#include <stdio.h>

enum mtr_status mtr_bad_record(struct error *err, const uint8_t *mtr, const uint8_t *record)
{
    error_format(err, CODE_REDO_DAMAGED, 0, "invalid record at byte %td of a mini-transaction",
                 record - mtr);
    return MTR_FAILED;
}

enum mtr_status mtr_no_memory(struct error *err)
{
    (void)error_no_memory(err);
    return MTR_FAILED;
}

bool is_tablespace_path(const uint8_t *path, size_t size)
{
    static const char suffix[] = ".ibd";
    size_t suffix_size = sizeof suffix - 1;
    return size > suffix_size && memcmp(path + size - suffix_size, suffix, suffix_size) == 0 &&
           !memchr(path, 0, size);
}

struct redo_selection selection_after(struct redo_selection selection, uint64_t image_lsn)
{
    while (selection.count > 0 && selection.pieces->start_lsn < image_lsn) {
        selection.pieces++;
        selection.count--;
    }
    return selection;
}

struct redo_selection selection_since_init(struct redo_selection selection)
{
    for (size_t i = selection.count; i-- > 0;) {
        if (selection.pieces[i].kind == PIECE_FREE)
            return (struct redo_selection){0};
        if (selection.pieces[i].kind == PIECE_INIT)
            return (struct redo_selection){selection.pieces + i, selection.count - i};
    }
    return selection;
}

void page_reset(uint8_t *page, uint32_t size, uint32_t space, uint32_t number)
{
    memset(page, 0, size);
    put_be32(page + PAGE_AT_NUMBER, number);
    put_be32(page + PAGE_AT_SPACE, space);
}

bool piece_mismatch(struct error *err, const struct redo_piece *piece, const char *record_name)
{
    return error_set(err, CODE_REDO_MISMATCH,
                     "the log record %s at LSN %" PRIu64 " does not fit the page", record_name,
                     piece->start_lsn);
}

void describe_append(char *text, size_t size, const char *record_name)
{
    size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s", used ? ", " : "", record_name);
}
