#include "meta/text.h"

#include <strings.h>

#include "support/path.h"

static char *trim(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && (text[length - 1] == ' ' || text[length - 1] == '\t'))
        text[--length] = '\0';
    return text;
}

char *text_next_line(char **cursor)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    while (*cursor) {
        char *line = strsep(cursor, "\r\n");
        line = trim(starts_with(line, byte_order_mark) ? line + strlen(byte_order_mark) : line);
        if (*line)
            return line;
    }
    return NULL;
}

void text_split_pair(char *line, char **key, char **value)
{
    *key = trim(strsep(&line, "="));
    *value = line ? trim(line) : *key + strlen(*key);
}

/* Returns what follows the digits, or NULL if there are none or too many. */
static const char *read_number(const char *text, uint64_t *out)
{
    const char *at = text;
    for (*out = 0; *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, (unsigned)(*at - '0'), out))
            return NULL;
    return at == text ? NULL : at;
}

bool text_to_u64(const char *text, uint64_t *out)
{
    const char *rest = read_number(text, out);
    return rest && !*rest;
}

bool text_to_size(const char *text, uint64_t *out)
{
    static const char units[] = "KkMmGgTt";
    const char *rest = read_number(text, out);
    if (!rest || !*rest)
        return rest;
    const char *unit = strchr(units, *rest++);
    return unit && (!*rest || !strcasecmp(rest, "B") || !strcasecmp(rest, "iB")) &&
           !__builtin_mul_overflow(*out, UINT64_C(1024) << (10 * ((unit - units) / 2)), out);
}
