/* Plain writes, and the records for undo pages and for new pages. */
#include <limits.h>

#include "innodb/undo/undo_changes.h"
#include "redo/logical/logical.h"

enum { UNDO_ERASED = 0xFF };
enum { BITMAP_START = 94, BITMAP_BITS_PER_PAGE = 4 };

static bool can_hold_log(uint32_t size, uint32_t log)
{
    return log >= UNDO_SEGMENT_HEADER_END && log + LOG_HEADER_SIZE <= size - PAGE_TRAILER_SIZE;
}

static void start_log(uint8_t *page, uint32_t log, uint64_t transaction)
{
    uint32_t end = log + LOG_HEADER_SIZE;
    put_be64(page + log + LOG_AT_TRANSACTION, transaction);
    put_be16(page + log + LOG_AT_FIRST_RECORD, end);
    put_be16(page + log + LOG_AT_FLAGS, 0);
    put_be16(page + UNDO_AT_START, end);
    put_be16(page + UNDO_AT_END, end);
    put_be16(page + UNDO_AT_STATE, UNDO_STATE_ACTIVE);
}

static bool create_log(uint8_t *page, uint32_t size, uint64_t transaction)
{
    uint32_t log = get_be16(page + UNDO_AT_END);
    uint32_t previous = get_be16(page + UNDO_AT_LAST_LOG);
    if (!can_hold_log(size, log) || (previous && !can_hold_log(size, previous)))
        return false;
    start_log(page, log, transaction);
    put_be16(page + log + LOG_AT_NEEDS_PURGE, 1);
    put_be16(page + log + LOG_AT_NEXT, 0);
    put_be16(page + log + LOG_AT_PREVIOUS, previous);
    put_be16(page + UNDO_AT_LAST_LOG, log);
    if (previous)
        put_be16(page + previous + LOG_AT_NEXT, log);
    return true;
}

static bool discard_log(uint8_t *page, uint32_t size)
{
    uint32_t log = get_be16(page + UNDO_AT_LAST_LOG);
    if (!can_hold_log(size, log))
        return false;
    uint32_t previous = get_be16(page + log + LOG_AT_PREVIOUS);
    if (previous) {
        if (!can_hold_log(size, previous))
            return false;
        put_be16(page + previous + LOG_AT_NEXT, 0);
        put_be16(page + UNDO_AT_START, get_be16(page + previous + LOG_AT_FIRST_RECORD));
    }
    put_be16(page + UNDO_AT_END, log);
    put_be16(page + UNDO_AT_STATE, UNDO_STATE_CACHED);
    put_be16(page + UNDO_AT_LAST_LOG, previous);
    return true;
}

static bool erase_undo_end(uint8_t *page, uint32_t size)
{
    uint32_t end = get_be16(page + UNDO_AT_END);
    if (end < UNDO_HEADER_END || end > size - PAGE_TRAILER_SIZE)
        return false;
    memset(page + end, UNDO_ERASED, size - PAGE_TRAILER_SIZE - end);
    return true;
}

static void write_number(uint8_t *target, uint32_t size, uint64_t value)
{
    for (; size > 0; value >>= CHAR_BIT)
        target[--size] = (uint8_t)value;
}

bool legacy_change_bytes(uint8_t *page, uint32_t size, const struct legacy_record *record)
{
    if (record->offset + record->length > size)
        return false;
    switch (record->type->action) {
    case ACTION_WRITE_NUMBER:
        write_number(page + record->offset, record->length, record->value);
        return true;
    case ACTION_WRITE_STRING:
    case ACTION_ZIP_WRITE_HEADER:
        memcpy(page + record->offset, record->bytes.at, record->length);
        return true;
    case ACTION_MEMSET:
        memset(page + record->offset, (int)record->value, record->length);
        return true;
    case ACTION_BITMAP_INIT:
        put_be16(page + PAGE_AT_TYPE, PAGE_TYPE_BITMAP);
        memset(page + BITMAP_START, 0, size * BITMAP_BITS_PER_PAGE / CHAR_BIT);
        return true;
    case ACTION_CRYPT_DATA:
        return true; /* ordinary writes in the same mtr store it */
    case ACTION_UNDO_INIT:
        undo_page_init(page, (unsigned)record->value);
        return true;
    case ACTION_UNDO_APPEND:
        return undo_page_append(page, size, record->bytes.at, record->bytes.size);
    case ACTION_UNDO_ERASE_END:
        return erase_undo_end(page, size);
    case ACTION_UNDO_LOG_CREATE:
        return create_log(page, size, record->value);
    case ACTION_UNDO_LOG_REUSE:
        start_log(page, UNDO_SEGMENT_HEADER_END, record->value);
        return true;
    case ACTION_UNDO_LOG_DISCARD:
        return discard_log(page, size);
    case ACTION_CREATE_INDEX_PAGE:
        index_create(page, size, record->compact, record->type->creates);
        return true;
    default:
        return false;
    }
}
