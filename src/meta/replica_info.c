#include "meta/replica_info.h"

#include <string.h>

#include "meta/text.h"

/* What follows "NAME =" in the line, or NULL. */
static char *value_of(char *line, const char *name)
{
    char *at = strcasestr(line, name);
    if (!at)
        return NULL;
    at += strlen(name);
    at += strspn(at, " \t");
    return *at == '=' ? at + 1 + strspn(at + 1, " \t") : NULL;
}

/* Appends the text up to a quote, without the blanks that MySQL puts into a GTID set. */
static bool append_gtid(char *gtid, const char *text)
{
    size_t length = strlen(gtid);
    for (; *text && *text != '\'' && length < GTID_TEXT_MAX; text++)
        if (*text != ' ')
            gtid[length++] = *text;
    bool fits = length < GTID_TEXT_MAX;
    gtid[fits ? length : 0] = '\0';
    return fits;
}

/* A set may go on over further lines. */
static void read_gtid(const char *value, char **cursor, struct source_position *out)
{
    *out->gtid = '\0';
    const char *part = *value == '\'' ? value + 1 : NULL;
    while (part && append_gtid(out->gtid, part) && !strchr(part, '\''))
        part = text_next_line(cursor);
    if (!part)
        *out->gtid = '\0';
}

static void read_file_position(char *line, struct source_position *out)
{
    char *file = value_of(line, "_LOG_FILE");
    char *position = value_of(line, "_LOG_POS");
    char *end = file && *file == '\'' ? strchr(++file, '\'') : NULL;
    if (!end || !position || end - file >= BINLOG_NAME_MAX)
        return;
    *end = '\0';
    position[strcspn(position, " ,;")] = '\0';
    if (text_to_u64(position, &out->position))
        memcpy(out->file, file, strlen(file) + 1);
}

void replica_info_parse(char *text, struct source_position *out)
{
    *out = (struct source_position){0};
    bool has_statement = false;
    for (char *line; (line = text_next_line(&text));) {
        const char *gtid = value_of(line, "gtid_slave_pos");
        gtid = gtid ? gtid : value_of(line, "gtid_purged");
        if (*line == '#')
            continue;
        has_statement = true;
        if (gtid) {
            read_gtid(gtid, &text, out);
        } else if (strncasecmp(line, "CHANGE ", strlen("CHANGE ")) == 0) {
            out->count++;
            read_file_position(line, out);
        }
    }
    if (out->count != 1)
        *out = (struct source_position){.count = out->count ? out->count : has_statement};
}
