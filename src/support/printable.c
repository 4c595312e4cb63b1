#include "support/printable.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "support/utf8.h"

/* How many bytes at the start of `text` need no escape. */
static size_t safe_length(const char *text, bool for_terminal)
{
    size_t at = 0;
    while (text[at]) {
        uint32_t character;
        size_t length = utf8_decode((const uint8_t *)text + at, UTF8_SIZE_MAX, &character);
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
