/* The input is the start of a page of the dictionary, a rollback segment or an undo log.
 * It is also read as the private data of a row of MySQL 8's dictionary. */
#include <stdlib.h>

#include "innodb/undo/undo_log.h"
#include "innodb/undo/undo_page.h"
#include "tables/btree.h"
#include "tables/data_dictionary.h"

enum { SIZE = 4096 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_rows(uint8_t *page, const struct rec_layout *layout, struct error *err)
{
    struct record row;
    bool ok = record_first(&row, page, SIZE, layout, err);
    for (; ok && !record_is_end(&row); ok = record_next(&row, err))
        for (unsigned i = 0; i <= row.fields.count; i++) {
            struct record_field field = record_field(&row, i);
            uint64_t number;
            if (field.bytes < page || field.bytes + field.size > page + SIZE)
                abort();
            record_number(&row, i, 8, &number);
            data_dictionary_number(field.bytes, field.size, "id", &number);
        }
    return ok;
}

static bool count_change(void *context, struct undo_record *record, struct error *err)
{
    (void)record;
    (void)err;
    if (++*(size_t *)context > SIZE)
        abort();
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t root;
    if (data_dictionary_number(data, size, "root", &root) && !memmem(data, size, "root=", 5))
        abort();

    uint8_t *page = calloc(1, SIZE);
    if (!page)
        return 0;
    memcpy(page, data, min_u64(size, SIZE));

    struct error err;
    static const uint8_t codes[] = {0x80, 4, 0x80, 6, 0x80, 7, 0, 0, 0x7F, 0xFF};
    struct rec_layout layout = {.codes = codes, .count = 5, .core_count = 5, .key_count = 1};
    /* A layout of MySQL 8's dictionary lists only the leading fields. */
    layout.unlisted_nullable = page[SIZE - 1] % 16;
    if (!read_rows(page, index_is_compact(page) ? &layout : NULL, &err) &&
        err.code != CODE_DICTIONARY_DAMAGED)
        abort();

    struct commit_search search = {0};
    uint64_t transaction;
    commit_search_trx_sys(&search, page, SIZE);
    commit_search_segment(&search, page, SIZE);
    undo_log_state(page, SIZE, &transaction);

    size_t changes = 0;
    uint32_t next;
    uint32_t previous = get_be32(page + UNDO_AT_PREVIOUS);
    if (!undo_page_records(page, SIZE, previous, &next, count_change, &changes, &err) &&
        err.code != CODE_UNDO_DAMAGED)
        abort();
    free(page);
    return 0;
}
