/* The server's option files: backup-my.cnf, and my.cnf itself. */
#pragma once

#include <stdbool.h>

struct option_reader {
    char *cursor;      /* the text, which gets cut up */
    const char *group; /* NULL before the first */
};

/* The next option. The key has "_" for "-" and no "loose_"; the value has no quotes or comment. A
 * directive comes as the key "!include" or "!includedir". */
bool option_file_next(struct option_reader *reader, const char **key, const char **value);
