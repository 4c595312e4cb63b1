#include "innodb/undo/undo_log.h"

#include <inttypes.h>
#include <stdio.h>

#include "innodb/undo/undo_page.h"

enum {
    /* From the end of the slots */
    SEGMENT_BINLOG = 8,
    SEGMENT_GALERA = 528,

    OLD_BINLOG_FROM_END = 962,
    OLD_BINLOG_MAGIC = 0x340F5E08,
    OLD_GALERA_FROM_END = 3462,
    OLD_GALERA_LOWEST = 1634,
    OLD_GALERA_MAGIC = 0x77737265,

    XID_AT_DATA = 12,
    GALERA_AT_UUID = 8,
    GALERA_AT_NUMBER = 24,
    GALERA_AT_DOMAIN = 32,
    GALERA_AT_VERSION = 7,
    GALERA_VERSION_WITH_DOMAIN = 'f',
};

/* An offset, then a name. */
static void take_binlog(struct commit_position *position, const uint8_t *at)
{
    char name[BINLOG_NAME_MAX];
    snprintf(name, sizeof name, "%.*s", BINLOG_NAME_MAX - 1, (const char *)at + 8);
    int order = strverscmp(name, position->binlog_file);
    if (*name && (order > 0 || (order == 0 && get_be64(at) > position->binlog_position))) {
        memcpy(position->binlog_file, name, strlen(name) + 1);
        position->binlog_position = get_be64(at);
    }
}

static void take_galera(struct commit_search *search, const uint8_t *xid)
{
    const uint8_t *data = xid + XID_AT_DATA;
    const uint8_t *uuid = data + GALERA_AT_UUID;
    int64_t number = (int64_t)get_le64(data + GALERA_AT_NUMBER);
    if (get_be32(xid) != 1 || memcmp(data, "WSREPXi", strlen("WSREPXi")) != 0 ||
        (*search->position.galera && number <= search->galera_number))
        return;
    search->galera_number = number;
    snprintf(search->position.galera, sizeof search->position.galera,
             "%08" PRIx32 "-%04x-%04x-%04x-%04x%08" PRIx32 ":%" PRId64, get_be32(uuid),
             get_be16(uuid + 4), get_be16(uuid + 6), get_be16(uuid + 8), get_be16(uuid + 10),
             get_be32(uuid + 12), number);
    *search->position.galera_domain = '\0';
    if (data[GALERA_AT_VERSION] == GALERA_VERSION_WITH_DOMAIN)
        snprintf(search->position.galera_domain, sizeof search->position.galera_domain, "%" PRIu32,
                 get_le32(data + GALERA_AT_DOMAIN));
}

void commit_search_segment(struct commit_search *search, const uint8_t *header, uint32_t size)
{
    if (get_be32(header + SEGMENT_AT_FORMAT) != 0)
        return;
    const uint8_t *after_slots = header + SEGMENT_AT_SLOTS + size / 4;
    take_binlog(&search->position, after_slots + SEGMENT_BINLOG);
    take_galera(search, after_slots + SEGMENT_GALERA);
}

void commit_search_trx_sys(struct commit_search *search, const uint8_t *page, uint32_t size)
{
    const uint8_t *binlog = page + size - OLD_BINLOG_FROM_END;
    const uint8_t *galera = page + max_u64(size - OLD_GALERA_FROM_END, OLD_GALERA_LOWEST);
    if (!*search->position.binlog_file && get_be32(binlog) == OLD_BINLOG_MAGIC)
        take_binlog(&search->position, binlog + 4);
    if (!*search->position.galera && get_be32(galera) == OLD_GALERA_MAGIC)
        take_galera(search, galera + 4);
}

enum undo_state undo_log_state(const uint8_t *page, uint32_t size, uint64_t *transaction)
{
    unsigned state = get_be16(page + UNDO_AT_STATE);
    uint32_t log = get_be16(page + UNDO_AT_LAST_LOG);
    if (page_type(page) != PAGE_TYPE_UNDO || state < UNDO_STATE_ACTIVE ||
        state > UNDO_STATE_LAST_PREPARED)
        return UNDO_INVALID;
    if (state != UNDO_STATE_ACTIVE && state < UNDO_STATE_PREPARED)
        return UNDO_FINISHED;
    if (log < UNDO_SEGMENT_HEADER_END || log > size - sizeof *transaction)
        return UNDO_INVALID;
    *transaction = get_be64(page + log);
    return state == UNDO_STATE_ACTIVE ? UNDO_ACTIVE : UNDO_PREPARED;
}

bool undo_page_records(const uint8_t *page, uint32_t size, uint32_t previous, uint32_t *next,
                       undo_record_visit *visit, void *context, struct error *err)
{
    uint32_t end = get_be16(page + UNDO_AT_END);
    uint32_t start = UNDO_HEADER_END;
    if (previous == PAGE_NONE) {
        uint32_t field = get_be16(page + UNDO_AT_LAST_LOG) + (uint32_t)LOG_AT_FIRST_RECORD;
        start = field + 2 <= size ? get_be16(page + field) : UINT32_MAX;
    }
    if (page_type(page) != PAGE_TYPE_UNDO || get_be32(page + UNDO_AT_PREVIOUS) != previous ||
        start > end || end > size - PAGE_TRAILER_SIZE)
        return error_set(err, CODE_UNDO_DAMAGED, "it is not the next page of its undo log");

    while (start < end) {
        struct undo_record record;
        if (!undo_record_open(&record, page, size, start))
            return error_set(err, CODE_UNDO_DAMAGED,
                             "the undo record at byte %" PRIu32 " cannot be read", start);
        start = (uint32_t)(record.end - page);
        if (!visit(context, &record, err))
            return false;
    }
    *next = get_be32(page + UNDO_AT_NEXT);
    return true;
}
