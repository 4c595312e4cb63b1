/* The commands and their options, as data. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum command {
    COMMAND_APPLY,
    COMMAND_VERIFY,
    COMMAND_RESTORE,
    COMMAND_EXTRACT,
    COMMAND_INSPECT,
    COMMAND_REPAIR,
    COMMAND_SEAL,
    COMMAND_VENDOR, /* not a word: a command line of mariadb-backup or xtrabackup */
    COMMAND_NONE,
};

enum { EXAMPLES_MAX = 4 };

struct example {
    const char *about;
    const char *line; /* without the program's name */
};

struct command_info {
    const char *name;
    const char *operands;
    const char *summary;
    const char *description; /* paragraphs, with a newline between them */
    struct example examples[EXAMPLES_MAX];
};

enum option {
#define OPTION(name, ...) OPTION_##name,
#include "cli/args/options.def"
#undef OPTION
    OPTION_COUNT
};

enum value_kind { VALUE_NONE, VALUE_TEXT, VALUE_FILE, VALUE_FOLDER, VALUE_CODE };

struct option_info {
    const char *name; /* without the dashes */
    const char *value_name;
    const char *help;
    enum value_kind value;
    unsigned commands; /* a bit for each that takes it */
    bool repeats;
    bool action; /* it says what a vendor's command line does */
};

enum exit_code {
    EXIT_OK,
    EXIT_DAMAGED,
    EXIT_USAGE,
    EXIT_SURROUNDINGS,
    EXIT_SALVAGED,
    EXIT_CODE_COUNT,
};

struct exit_info {
    const char *verdict; /* for scripts */
    const char *meaning;
};

const struct command_info *command_info(enum command command);
const struct option_info *option_info(enum option option);
const struct exit_info *exit_info(enum exit_code code);

bool command_takes(enum command command, enum option option);
bool option_is_common(enum option option);
