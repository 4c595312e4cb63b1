/* Strings as SQL literals. A quoted one is converted by the server from UTF-8 to the column's
 * character set, so it is used only where that is sure to give the stored bytes again. */
#include "support/utf8.h"
#include "tables/definition/formats.h"
#include "tables/definition/sql_text.h"

static bool has_escape(uint32_t character)
{
    return character == '\n' || character == '\r' || character == '\t';
}

/* How many bytes at the start are printable ASCII, or have an escape. */
static size_t ascii_size(const uint8_t *bytes, size_t size)
{
    static const uint64_t ones = UINT64_MAX / 255;
    size_t at = 0;
    while (at < size) {
        /* A top bit comes up in a word that has a byte below 0x20 or above 0x7E. */
        uint64_t word = size - at >= sizeof word ? get_le64(bytes + at) : 0;
        if (!(((word - ones * ' ') | (word + ones) | word) & ones * 0x80))
            at += sizeof word;
        else if ((bytes[at] >= ' ' && bytes[at] <= '~') || has_escape(bytes[at]))
            at++;
        else
            break;
    }
    return at;
}

enum literal_form literal_form_of(const struct charset *charset, const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return LITERAL_QUOTED;
    if (charset->shortest > 1)
        return LITERAL_HEX;
    bool is_utf8 = charset->form == FORM_UTF8 || charset->form == FORM_BINARY;
    bool is_latin1 = !is_utf8 && strcmp(charset->name, "latin1") == 0;
    size_t at = ascii_size(bytes, size);
    if (at == size)
        return is_utf8 || is_latin1 ? LITERAL_QUOTED : LITERAL_INTRODUCED;
    if (!is_utf8 && !is_latin1)
        return LITERAL_HEX;
    for (; at < size; at += ascii_size(bytes + at, size - at)) {
        uint32_t character = bytes[at];
        size_t length = is_utf8 ? utf8_decode(bytes + at, size - at, &character) : 1;
        if (!length || steers_a_terminal(character) ||
            (charset->form == FORM_UTF8 && length > charset->longest))
            return LITERAL_HEX;
        at += length;
    }
    return is_utf8 ? LITERAL_QUOTED : LITERAL_LATIN1;
}

void literal_put_start(struct text *out, const struct charset *charset, enum literal_form form)
{
    if (form >= LITERAL_INTRODUCED && charset->form != FORM_BINARY) {
        text_char(out, '_');
        text_put(out, charset->name);
        text_char(out, ' ');
    }
    if (form == LITERAL_HEX)
        text_char(out, 'x');
    text_char(out, '\'');
}

void literal_put_piece(struct text *out, enum literal_form form, const uint8_t *bytes, size_t size)
{
    if (form == LITERAL_HEX) {
        text_hex(out, bytes, size);
        return;
    }
    size_t done = 0;
    for (size_t at = 0; form == LITERAL_LATIN1 && at < size; at++) {
        if (bytes[at] < 0x80)
            continue;
        char pair[UTF8_SIZE_MAX];
        sql_put_escaped(out, bytes + done, at - done);
        text_add(out, pair, (size_t)(utf8_put(pair, bytes[at]) - pair));
        done = at + 1;
    }
    if (done < size)
        sql_put_escaped(out, bytes + done, size - done);
}

/* Letters and digits are the same in every character set that has characters of one byte. */
static bool is_word(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (!((bytes[i] | 32) >= 'a' && (bytes[i] | 32) <= 'z') &&
            !(bytes[i] >= '0' && bytes[i] <= '9') && bytes[i] != '_' && bytes[i] != ' ')
            return false;
    return true;
}

void string_put_sql(struct text *out, const struct charset *charset, const uint8_t *bytes,
                    size_t size, bool may_name_charset)
{
    enum literal_form form = literal_form_of(charset, bytes, size);
    if (form == LITERAL_INTRODUCED && is_word(bytes, size))
        form = LITERAL_QUOTED;
    if (form >= LITERAL_INTRODUCED && !may_name_charset) {
        form = LITERAL_HEX;
        charset = collation_charset(COLLATION_BINARY);
    }
    literal_put_start(out, charset, form);
    literal_put_piece(out, form, bytes, size);
    text_char(out, '\'');
}

bool items_join(struct text *out, const struct column *column, uint64_t number)
{
    if (column->type == COLUMN_ENUM) {
        if (number && number <= column->item_count)
            text_add(out, column->items[number - 1].bytes, column->items[number - 1].size);
        return number <= column->item_count;
    }
    uint8_t comma[sizeof(uint32_t)] = {0};
    comma[column->charset->form == FORM_UTF16LE ? 0 : column->charset->shortest - 1] = ',';
    for (uint32_t i = 0; i < column->item_count && number; i++, number >>= 1) {
        if (!(number & 1))
            continue;
        text_add(out, column->items[i].bytes, column->items[i].size);
        if (number > 1)
            text_add(out, comma, column->charset->shortest);
    }
    return number == 0;
}
