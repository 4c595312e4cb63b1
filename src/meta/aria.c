#include "meta/aria.h"

#include <inttypes.h>

#include "support/bytes.h"
#include "support/crc.h"

/* The file is a fixed part that ends in its CRC, then a changing part that begins with one. */
enum {
    AT_UUID = 4,
    AT_FIXED_SIZE = 20,
    AT_CHANGING_SIZE = 22,
    FIXED_SIZE_MIN = 30,
    CRC_SIZE = 4,
    CHANGING_CHECKPOINT_LOG = 4,
    CHANGING_CHECKPOINT_OFFSET = 7,
    CHANGING_LAST_LOG = 11,
    CHANGING_SIZE_MIN = 15,
};

#define LOG_MAGIC "\xFE\xFE\x0B\x01MARIALOG"
enum { LOG_AT_CREATED = 12, LOG_AT_LAST_LSN = 37, LOG_HEAD_SIZE = 44 };

bool aria_control_parse(const uint8_t *bytes, size_t size, struct aria_control *out,
                        struct error *err)
{
    if (size < FIXED_SIZE_MIN || size > ARIA_CONTROL_MAX || memcmp(bytes, "\xFE\xFE\x0C", 3) != 0)
        return error_set(err, CODE_ARIA_LOG, "it is not an Aria control file");
    size_t fixed = get_le16(bytes + AT_FIXED_SIZE);
    size_t changing = get_le16(bytes + AT_CHANGING_SIZE);
    if (fixed < FIXED_SIZE_MIN || changing < CHANGING_SIZE_MIN || fixed + changing > size)
        return error_set(err, CODE_ARIA_LOG, "it is cut");

    const uint8_t *part = bytes + fixed;
    if (get_le32(part - CRC_SIZE) != crc32_zlib(0, bytes, fixed - CRC_SIZE) ||
        get_le32(part) != crc32_zlib(0, part + CRC_SIZE, changing - CRC_SIZE))
        return error_set(err, CODE_ARIA_LOG, "it fails its checksum");

    *out = (struct aria_control){
        .size = size,
        .checkpoint_log = get_le32(part + CHANGING_CHECKPOINT_LOG) & 0xFFFFFF,
        .checkpoint_offset = get_le32(part + CHANGING_CHECKPOINT_OFFSET),
        .last_log = get_le32(part + CHANGING_LAST_LOG),
    };
    memcpy(out->bytes, bytes, size);
    memcpy(out->uuid, bytes + AT_UUID, ARIA_UUID_SIZE);
    return true;
}

void aria_control_set_last_log(struct aria_control *control, uint32_t number)
{
    uint8_t *part = control->bytes + get_le16(control->bytes + AT_FIXED_SIZE);
    size_t changing = get_le16(control->bytes + AT_CHANGING_SIZE);
    control->last_log = number;
    put_le32(part + CHANGING_LAST_LOG, number);
    put_le32(part, crc32_zlib(0, part + CRC_SIZE, changing - CRC_SIZE));
}

bool aria_log_read_head(const struct source *source, struct aria_log_head *out, struct error *err)
{
    uint8_t head[LOG_HEAD_SIZE] = {0};
    *out = (struct aria_log_head){0};
    if (source->size >= sizeof head && !source_read(source, head, sizeof head, 0, err))
        return false;
    if (memcmp(head, LOG_MAGIC, strlen(LOG_MAGIC)) == 0) {
        out->created = get_le64(head + LOG_AT_CREATED);
        out->finished = !all_zero(head + LOG_AT_LAST_LSN, LOG_HEAD_SIZE - LOG_AT_LAST_LSN) ||
                        source->size % ARIA_PAGE_SIZE == ARIA_STRAY_BYTES;
    }
    return true;
}

static bool find_head(const struct store *store, uint32_t number, struct aria_log_head *out,
                      struct error *err)
{
    const struct store_entry *entry = store_find(store, aria_log_name(number).text);
    struct source source = {0};
    bool ok = (!entry || store_open_entry(store, entry, &source, err)) &&
              aria_log_read_head(&source, out, err);
    source_close(&source);
    return ok;
}

bool aria_log_is_later(const struct store *store, uint32_t number, uint32_t later, bool *out,
                       struct error *err)
{
    struct aria_log_head first, second;
    *out = store_find(store, aria_log_name(later).text);
    if (!*out)
        return true;
    if (!find_head(store, number, &first, err) || !find_head(store, later, &second, err))
        return false;
    *out = second.created >= first.created || (first.finished && later == number + 1);
    return true;
}
