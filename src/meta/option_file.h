/* A server's option file, read as the server reads it. */
#pragma once

#include "findings/report.h"
#include "support/fs.h"

enum option_line_kind {
    OPTION_LINE_EMPTY, /* or a comment, or a directive that no server knows */
    OPTION_LINE_GROUP,
    OPTION_LINE_OPEN_GROUP, /* it lacks its "]" */
    OPTION_LINE_INCLUDE,
    OPTION_LINE_INCLUDE_FOLDER,
    OPTION_LINE_SETTING,
};

struct option_line {
    enum option_line_kind kind;
    char *name;  /* of the group, the file, the folder or the setting, as it is written */
    char *value; /* without quotes, escapes and comment; NULL if the line has no "=" */
};

/* Cuts up one line, which has no newline. */
struct option_line option_line_parse(char *line);

/* The texts last only for the call. `value` may be NULL. */
typedef bool option_visitor(void *context, const char *group, const char *name, const char *value,
                            struct error *err);

/* Visits each setting, in every group and in the server's order. What would keep a
 * server from starting fails with CODE_USAGE; what it would pass over is reported. */
bool option_file_read(const struct fs *fs, const char *path, option_visitor *visit, void *context,
                      struct report *report, struct error *err);
