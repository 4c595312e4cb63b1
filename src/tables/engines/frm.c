#include "tables/engines/frm.h"

#include "tables/engines/text_definition.h"

enum {
    CHOICE_NO = 1,
    CHOICE_YES = 2,
    ROW_FORMAT_FIXED = 1,
    ROW_FORMAT_DYNAMIC = 2,
    PAR_WORDS_MIN = 4,

    /* The form says how large the parts are that follow it. */
    FORM_COLUMN_COUNT = 258,
    FORM_SCREENS_SIZE = 260,
    FORM_NAMES_SIZE = 268,
    FORM_LIST_COUNT = 270,
    FORM_LISTS_SIZE = 274,
    FORM_COMMENTS_SIZE = 284,
    FORM_EXPRESSIONS_SIZE = 286,
    FORM_SIZE = 288,
    KEYS_HEADER_SIZE = 6,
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

static bool check_columns(struct table_file *file, const struct frm_layout *layout,
                          struct error *err)
{
    uint64_t at = layout->columns;
    for (uint32_t i = 0; i < layout->column_count; i++, at += FRM_COLUMN_SIZE) {
        const uint8_t *column = table_file_at(file, at, FRM_COLUMN_SIZE, err);
        if (!column)
            return false;
        uint32_t offset = get_le32(column + FRM_COLUMN_ROW_OFFSET) & 0xFFFFFF;
        bool has_list = column[FRM_COLUMN_TYPE] != FRM_TYPE_OLD_GENERATED;
        if (offset == 0 || offset > layout->row_size + 1 ||
            (has_list && column[FRM_COLUMN_LIST] > layout->list_count))
            return table_file_damaged(err, "its column %u does not fit the table", i + 1);
    }
    return check_names(file, at, layout->column_count, "columns", err);
}

static bool check_keys(struct table_file *file, struct frm_layout *layout, struct error *err)
{
    uint64_t at = get_le16(layout->head + FRM_AT_KEYS);
    const uint8_t *bytes = table_file_at(file, at, KEYS_HEADER_SIZE, err);
    if (!bytes)
        return false;
    layout->key_count = bytes[0] < 128 ? bytes[0] : bytes[0] - 128U + 128U * bytes[1];
    layout->keys = at += KEYS_HEADER_SIZE;
    for (uint32_t key = 0; key < layout->key_count; key++) {
        if (!(bytes = table_file_at(file, at, FRM_KEY_SIZE, err)))
            return false;
        at += FRM_KEY_SIZE;
        for (unsigned parts = bytes[FRM_KEY_PART_COUNT]; parts > 0; parts--, at += FRM_PART_SIZE) {
            if (!(bytes = table_file_at(file, at, FRM_PART_SIZE, err)))
                return false;
            uint32_t column = get_le16(bytes) & FRM_PART_COLUMN_MASK;
            if (column == 0 || column > layout->column_count)
                return table_file_damaged(err, "its index %u is on a column that it lacks",
                                          key + 1);
        }
    }
    layout->key_names = at;
    return check_names(file, at, layout->key_count, "indexes", err);
}

static bool locate_parts(struct table_file *file, struct frm_layout *layout, struct error *err)
{
    const uint8_t *form = table_file_at(file, layout->form, FORM_SIZE, err);
    if (!form)
        return false;
    layout->row_size = get_le16(layout->head + FRM_AT_ROW_SIZE);
    layout->column_count = get_le16(form + FORM_COLUMN_COUNT);
    layout->list_count = get_le16(form + FORM_LIST_COUNT);
    if (layout->column_count == 0)
        return table_file_damaged(err, "it defines no column");
    layout->columns = layout->form + FORM_SIZE + get_le16(form + FORM_SCREENS_SIZE);
    layout->names = layout->columns + (uint64_t)layout->column_count * FRM_COLUMN_SIZE;
    layout->lists = layout->names + get_le16(form + FORM_NAMES_SIZE);
    layout->comments = layout->lists + get_le16(form + FORM_LISTS_SIZE);
    layout->expressions = layout->comments + get_le16(form + FORM_COMMENTS_SIZE);
    layout->end = layout->expressions + get_le16(form + FORM_EXPRESSIONS_SIZE);
    return table_file_need_size(file, layout->end, err) && check_columns(file, layout, err) &&
           check_keys(file, layout, err);
}

bool frm_locate(struct table_file *file, struct frm_layout *layout, struct error *err)
{
    *layout = (struct frm_layout){0};
    uint8_t *head = layout->head;
    const uint8_t *bytes = table_file_head(file, "\xFE\x01", sizeof layout->head, err);
    if (!bytes)
        return false;
    memcpy(head, bytes, sizeof layout->head);

    /* MySQL rounds the file's size up, and has "//" where MariaDB 10 has its tags. The server
     * version in the header does not tell them apart, since CHECK TABLE rewrites it. */
    uint32_t tags_size = get_le16(head + FRM_AT_TAGS_SIZE);
    if (tags_size > sizeof "//" && head[FRM_AT_TAGS] != '/')
        layout->tags_size = tags_size;
    if (layout->tags_size && !table_file_need_size(file, get_le32(head + FRM_AT_FILE_SIZE), err))
        return false;
    if (!(bytes = table_file_at(file, FRM_AT_TAGS + tags_size, 4, err)))
        return false;
    layout->form = get_le32(bytes);
    if (head[FRM_AT_FORMAT] >= FRM_FORMAT_MYSQL_4_1)
        return locate_parts(file, layout, err);
    return (bytes = table_file_at(file, layout->form, 2, err)) &&
           table_file_need_size(file, layout->form + get_le16(bytes), err);
}

bool frm_check(struct table_file *file, uint8_t *engine, struct error *err)
{
    *engine = 0;
    const uint8_t *bytes = table_file_at(file, 0, 1, err);
    if (bytes && *bytes == 'T')
        return view_definition_check(file, err);
    struct frm_layout layout;
    bool ok = frm_locate(file, &layout, err);
    *engine = layout.head[FRM_AT_ENGINE];
    return ok;
}

bool frm_is_aria_without_log(struct table_file *file)
{
    struct error ignored = {0};
    const uint8_t *head = table_file_head(file, "\xFE\x01", FRM_AT_TAGS, &ignored);
    if (!head || head[FRM_AT_ENGINE] != FRM_ARIA)
        return false;
    unsigned transactional = head[FRM_AT_CHOICES] & 3;
    bool in_pages = head[FRM_AT_ROW_FORMAT] != ROW_FORMAT_FIXED &&
                    head[FRM_AT_ROW_FORMAT] != ROW_FORMAT_DYNAMIC;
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
