#include "tables/engines/text_definition.h"

#include <stdio.h>

/* The server writes line ends and NULs in a value as escapes, and ends each line. */
static bool check_lines(struct table_file *file, struct error *err)
{
    size_t size;
    for (uint64_t at = 0; at < file->source.size; at += size) {
        const uint8_t *bytes = table_file_from(file, at, &size, err);
        if (!bytes)
            return false;
        if (memchr(bytes, 0, size))
            return table_file_damaged(err, "it is not text");
        if (at + size == file->source.size && bytes[size - 1] != '\n')
            return error_set(err, CODE_TABLE_FILE_MISSING, "it is cut in the middle of a line");
    }
    return true;
}

/* Finds where the value of `key` begins. */
static bool find_key(struct table_file *file, const char *key, uint64_t *value, struct error *err)
{
    char start[32];
    size_t length = (size_t)snprintf(start, sizeof start, "\n%s=", key);
    size_t size;
    for (uint64_t at = 0; at + length <= file->source.size; at += size - length + 1) {
        const uint8_t *bytes = table_file_from(file, at, &size, err);
        if (!bytes)
            return false;
        const uint8_t *found = memmem(bytes, size, start, length);
        if (found) {
            *value = at + (size_t)(found - bytes) + length;
            return true;
        }
    }
    return table_file_damaged(err, "it has no line for \"%s\"", key);
}

static bool check_text(struct table_file *file, const char *first_line, const char *key,
                       uint64_t *value, struct error *err)
{
    return table_file_head(file, first_line, strlen(first_line), err) && check_lines(file, err) &&
           find_key(file, key, value, err);
}

bool view_definition_check(struct table_file *file, struct error *err)
{
    uint64_t value;
    return check_text(file, "TYPE=VIEW\n", "query", &value, err) &&
           find_key(file, "source", &value, err);
}

bool triggers_check(struct table_file *file, struct error *err)
{
    uint64_t value;
    return check_text(file, "TYPE=TRIGGERS\n", "triggers", &value, err);
}

bool trigger_name_check(struct table_file *file, char table[TRIGGER_TABLE_SIZE], struct error *err)
{
    uint64_t at;
    if (!check_text(file, "TYPE=TRIGGERNAME\n", "trigger_table", &at, err))
        return false;
    for (size_t length = 0; length < TRIGGER_TABLE_SIZE; length++) {
        const uint8_t *byte = table_file_at(file, at + length, 1, err);
        if (!byte)
            return false;
        table[length] = (char)(*byte == '\n' ? 0 : *byte);
        if (*byte == '\n')
            return true;
    }
    return table_file_damaged(err, "the name of its table is too long");
}
