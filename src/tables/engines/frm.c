#include "tables/engines/frm.h"

#include "tables/engines/text_definition.h"

enum {
    AT_FORMAT = 2,
    AT_ENGINE = 3,
    AT_TAGS_SIZE = 4,
    AT_KEYS = 6,
    AT_FILE_SIZE = 10,
    AT_ROW_SIZE = 16,
    AT_TRANSACTIONAL = 39, /* in the low two bits */
    AT_ROW_FORMAT = 40,
    AT_TAGS = 64,
    CHOICE_NO = 1,
    CHOICE_YES = 2,
    ROW_FORMAT_FIXED = 1,
    ROW_FORMAT_DYNAMIC = 2,
    FORMAT_MYSQL_4_1 = 9, /* older ones describe a column in another way */

    /* The form says how large the parts are that follow it. */
    FORM_COLUMN_COUNT = 258,
    FORM_SCREENS_SIZE = 260,
    FORM_NAMES_SIZE = 268,
    FORM_LIST_COUNT = 270,
    FORM_LISTS_SIZE = 274,
    FORM_COMMENTS_SIZE = 284,
    FORM_EXPRESSIONS_SIZE = 286,
    FORM_SIZE = 288,

    COLUMN_ROW_OFFSET = 5, /* counted from 1 */
    COLUMN_LIST = 12,
    COLUMN_SIZE = 17,

    KEYS_HEADER_SIZE = 6,
    KEY_PART_COUNT = 4,
    KEY_SIZE = 8,
    KEY_PART_SIZE = 9,
    KEY_PART_COLUMN_MASK = 0x3FFF,

    PAR_WORD = 4,
    PAR_WORDS_MIN = 4,
};

struct frm {
    struct table_file *file;
    uint32_t row_size;
    uint32_t column_count;
    uint32_t list_count;
};

/* Names are a separator, each name followed by that separator, and a NUL. */
static bool check_names(struct table_file *file, uint64_t at, uint32_t count, const char *what,
                        struct error *err)
{
    const uint8_t *byte = table_file_at(file, at, 1, err);
    uint8_t separator = byte ? *byte : 0;
    uint32_t found = 0;
    while (byte && *byte && found < count) {
        byte = table_file_at(file, ++at, 1, err);
        found += byte && *byte && *byte == separator;
    }
    return byte && (found == count ||
                    table_file_damaged(err, "it names %u of its %u %s", found, count, what));
}

static bool check_columns(const struct frm *frm, uint64_t at, struct error *err)
{
    for (uint32_t i = 0; i < frm->column_count; i++, at += COLUMN_SIZE) {
        const uint8_t *column = table_file_at(frm->file, at, COLUMN_SIZE, err);
        if (!column)
            return false;
        uint32_t offset = get_le32(column + COLUMN_ROW_OFFSET) & 0xFFFFFF;
        if (offset == 0 || offset > frm->row_size + 1 || column[COLUMN_LIST] > frm->list_count)
            return table_file_damaged(err, "its column %u does not fit the table", i + 1);
    }
    return check_names(frm->file, at, frm->column_count, "columns", err);
}

static bool check_keys(const struct frm *frm, uint64_t at, struct error *err)
{
    const uint8_t *bytes = table_file_at(frm->file, at, KEYS_HEADER_SIZE, err);
    if (!bytes)
        return false;
    uint32_t count = bytes[0] < 128 ? bytes[0] : bytes[0] - 128U + 128U * bytes[1];
    at += KEYS_HEADER_SIZE;
    for (uint32_t key = 0; key < count; key++) {
        if (!(bytes = table_file_at(frm->file, at, KEY_SIZE, err)))
            return false;
        at += KEY_SIZE;
        for (unsigned parts = bytes[KEY_PART_COUNT]; parts > 0; parts--, at += KEY_PART_SIZE) {
            if (!(bytes = table_file_at(frm->file, at, KEY_PART_SIZE, err)))
                return false;
            uint32_t column = get_le16(bytes) & KEY_PART_COLUMN_MASK;
            if (column == 0 || column > frm->column_count)
                return table_file_damaged(err, "its index %u is on a column that it lacks",
                                          key + 1);
        }
    }
    return check_names(frm->file, at, count, "indexes", err);
}

static bool check_parts(struct table_file *file, const uint8_t *head, uint64_t form_at,
                        struct error *err)
{
    const uint8_t *form = table_file_at(file, form_at, FORM_SIZE, err);
    if (!form)
        return false;
    struct frm frm = {file, get_le16(head + AT_ROW_SIZE), get_le16(form + FORM_COLUMN_COUNT),
                      get_le16(form + FORM_LIST_COUNT)};
    if (frm.column_count == 0)
        return table_file_damaged(err, "it defines no column");
    uint64_t columns_at = form_at + FORM_SIZE + get_le16(form + FORM_SCREENS_SIZE);
    uint64_t end = columns_at + (uint64_t)frm.column_count * COLUMN_SIZE +
                   get_le16(form + FORM_NAMES_SIZE) + get_le16(form + FORM_LISTS_SIZE) +
                   get_le16(form + FORM_COMMENTS_SIZE) + get_le16(form + FORM_EXPRESSIONS_SIZE);
    return table_file_need_size(file, end, err) && check_columns(&frm, columns_at, err) &&
           check_keys(&frm, get_le16(head + AT_KEYS), err);
}

bool frm_check(struct table_file *file, uint8_t *engine, struct error *err)
{
    *engine = 0;
    const uint8_t *bytes = table_file_at(file, 0, 1, err);
    if (bytes && *bytes == 'T')
        return view_definition_check(file, err);
    uint8_t head[AT_TAGS + 1];
    if (!(bytes = table_file_head(file, "\xFE\x01", sizeof head, err)))
        return false;
    memcpy(head, bytes, sizeof head);
    *engine = head[AT_ENGINE];

    /* MySQL rounds the file's size up, and has "//" where MariaDB 10 has its tags. The server
     * version in the header does not tell them apart, since CHECK TABLE rewrites it. */
    bool states_size = get_le16(head + AT_TAGS_SIZE) > sizeof "//" && head[AT_TAGS] != '/';
    if (states_size && !table_file_need_size(file, get_le32(head + AT_FILE_SIZE), err))
        return false;
    if (!(bytes = table_file_at(file, AT_TAGS + get_le16(head + AT_TAGS_SIZE), 4, err)))
        return false;
    uint64_t form_at = get_le32(bytes);
    if (head[AT_FORMAT] >= FORMAT_MYSQL_4_1)
        return check_parts(file, head, form_at, err);
    return (bytes = table_file_at(file, form_at, 2, err)) &&
           table_file_need_size(file, form_at + get_le16(bytes), err);
}

bool frm_is_aria_without_log(struct table_file *file)
{
    struct error ignored = {0};
    const uint8_t *head = table_file_head(file, "\xFE\x01", AT_TAGS, &ignored);
    if (!head || head[AT_ENGINE] != FRM_ARIA)
        return false;
    unsigned transactional = head[AT_TRANSACTIONAL] & 3;
    bool in_pages =
        head[AT_ROW_FORMAT] != ROW_FORMAT_FIXED && head[AT_ROW_FORMAT] != ROW_FORMAT_DYNAMIC;
    return transactional == CHOICE_NO || (transactional != CHOICE_YES && !in_pages);
}

/* It begins with its length in words, and the XOR of those words is 0. */
bool par_check(struct table_file *file, struct error *err)
{
    const uint8_t *word = table_file_at(file, 0, PAR_WORD, err);
    if (!word)
        return false;
    uint64_t count = get_le32(word);
    if (count < PAR_WORDS_MIN)
        return table_file_damaged(err, "it lists no partition");
    if (!table_file_need_size(file, count * PAR_WORD, err))
        return false;
    uint32_t sum = 0;
    for (uint64_t i = 0; i < count; i++) {
        if (!(word = table_file_at(file, i * PAR_WORD, PAR_WORD, err)))
            return false;
        sum ^= get_le32(word);
    }
    return sum == 0 || table_file_damaged(err, "it fails its checksum");
}
