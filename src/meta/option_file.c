#include "meta/option_file.h"

#include "meta/text.h"
#include "support/path.h"

static char *unquote(char *value)
{
    char *close = *value == '"' || *value == '\'' ? strrchr(value + 1, *value) : NULL;
    if (close) {
        *close = '\0';
        return value + 1;
    }
    /* Only a "#" after a blank starts a comment: a backup stores passwords without quotes. */
    char *end = value;
    for (char *at = value; *at && !(*at == '#' && at > end); at++)
        if (*at != ' ' && *at != '\t')
            end = at + 1;
    *end = '\0';
    return value;
}

bool option_file_next(struct option_reader *reader, const char **key, const char **value)
{
    for (char *line; (line = text_next_line(&reader->cursor));) {
        if (*line == '#' || *line == ';')
            continue;
        if (*line == '[') {
            line += 1 + strspn(line + 1, " \t");
            line[strcspn(line, " \t]")] = '\0';
            reader->group = line;
            continue;
        }
        char *blank = *line == '!' ? strpbrk(line, " \t") : NULL;
        if (blank)
            *blank = '=';

        char *name;
        char *text;
        text_split_pair(line, &name, &text);
        for (char *dash = name; (dash = strchr(dash, '-'));)
            *dash = '_';
        *key = starts_with(name, "loose_") ? name + strlen("loose_") : name;
        *value = unquote(text);
        return true;
    }
    return false;
}
