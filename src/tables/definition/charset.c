#include "tables/definition/charset.h"

static bool is_high_surrogate(uint8_t high_byte)
{
    return (high_byte & 0xFC) == 0xD8;
}

size_t charset_character_size(const struct charset *charset, const uint8_t *bytes, size_t size)
{
    uint8_t lead = bytes[0];
    uint8_t second = size > 1 ? bytes[1] : 0;
    switch (charset->form) {
    case FORM_UTF8:
        return lead < 0xC2 ? 1 : 2 + (size_t)(lead >= 0xE0) + (lead >= 0xF0);
    case FORM_UTF16:
        return is_high_surrogate(lead) ? 4 : 2;
    case FORM_UTF16LE:
        return is_high_surrogate(second) ? 4 : 2;
    case FORM_TWO_BYTES:
        return lead > 0x80 ? 2 : 1;
    case FORM_SJIS: /* between the two ranges lie the half-width kana */
        return (lead > 0x80 && lead < 0xA0) || lead >= 0xE0 ? 2 : 1;
    case FORM_EUC_JP:
        if (lead == 0x8F)
            return 3;
        return lead == 0x8E || lead > 0xA0 ? 2 : 1;
    case FORM_GB18030:
        if (lead <= 0x80)
            return 1;
        return second >= '0' && second <= '9' ? 4 : 2;
    default:
        return charset->shortest;
    }
}

size_t charset_prefix_size(const struct charset *charset, const uint8_t *bytes, size_t size,
                           size_t characters)
{
    if (characters >= size || charset->shortest == charset->longest)
        return min_u64(size, characters * charset->shortest);
    size_t at = 0;
    for (; characters > 0 && at < size; characters--)
        at += charset_character_size(charset, bytes + at, size - at);
    return min_u64(at, size);
}

const uint8_t *charset_pad(const struct charset *charset)
{
    static const uint8_t bytes[] = {0, 0, 0, ' ', 0};
    if (charset->form == FORM_BINARY)
        return bytes;
    return charset->form == FORM_UTF16LE ? bytes + 3 : bytes + 4 - charset->shortest;
}

size_t charset_trimmed_size(const struct charset *charset, const uint8_t *bytes, size_t size)
{
    size_t unit = charset->shortest;
    if (charset->form == FORM_BINARY || size % unit)
        return size;
    if (unit == 1) {
        while (size > 0 && bytes[size - 1] == ' ')
            size--;
        return size;
    }
    while (size > 0 && memcmp(bytes + size - unit, charset_pad(charset), unit) == 0)
        size -= unit;
    return size;
}
