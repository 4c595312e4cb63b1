#include "support/printable.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The length of the UTF-8 sequence at `at`, or 0 if it is not one. */
static size_t decode(const uint8_t *at, uint32_t *character)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    *character = at[0];
    if (at[0] < 0x80)
        return 1;
    if (at[0] < 0xC0 || at[0] >= 0xF8)
        return 0;
    size_t length = at[0] < 0xE0 ? 2 : at[0] < 0xF0 ? 3 : 4;
    uint32_t value = at[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        value = value << 6 | (at[i] & 0x3F);
    }
    bool surrogate = value >= 0xD800 && value <= 0xDFFF;
    *character = value;
    return value < lowest[length] || value > 0x10FFFF || surrogate ? 0 : length;
}

static bool steers_a_terminal(uint32_t c)
{
    return c < 0x20 || (c >= 0x7F && c < 0xA0) || c == 0x61C || c == 0x200E || c == 0x200F ||
           (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

/* How many bytes at the start of `text` need no escape. */
static size_t safe_length(const char *text, bool for_terminal)
{
    size_t at = 0;
    while (text[at]) {
        uint32_t character;
        size_t length = decode((const uint8_t *)text + at, &character);
        if (!length || (for_terminal && steers_a_terminal(character)))
            break;
        at += length;
    }
    return at;
}

void printable_put(const char *text, FILE *out)
{
    while (*text) {
        size_t length = safe_length(text, true);
        fwrite(text, 1, length, out);
        text += length;
        if (*text)
            fprintf(out, "\\x%02x", (uint8_t)*text++);
    }
}

json_t *printable_json(const char *text)
{
    if (!text)
        return json_null();
    if (!text[safe_length(text, false)])
        return json_string_nocheck(text);

    char *copy = malloc(4 * strlen(text) + 1);
    if (!copy)
        return NULL;
    size_t size = 0;
    while (*text) {
        size_t length = safe_length(text, false);
        memcpy(copy + size, text, length);
        size += length;
        text += length;
        if (*text)
            size += (size_t)snprintf(copy + size, sizeof "\\xNN", "\\x%02x", (uint8_t)*text++);
    }
    json_t *string = json_stringn_nocheck(copy, size);
    free(copy);
    return string;
}
