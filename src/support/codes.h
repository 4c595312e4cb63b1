/* The table of finding codes. */
#pragma once

#include <stdbool.h>

enum code {
#define CODE(name, ...) CODE_##name,
#include "support/codes.def"
#undef CODE
    CODE_COUNT
};

enum severity { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE };

/* What an error with this code leaves the user able to do. */
enum code_kind {
    KIND_USAGE,        /* exit 2 */
    KIND_SURROUNDINGS, /* exit 3: the backups may well be good */
    KIND_FATAL,        /* exit 1: there is no way to go on */
    KIND_CHAIN,        /* exit 1: --accept goes on */
    KIND_TABLE,        /* exit 1: --accept goes on, and --salvage does if only tables are hit */
    KIND_ADVICE,       /* never an error */
};

struct code_info {
    const char *text;
    enum severity severity;
    enum code_kind kind;
    const char *meaning;
    const char *hint; /* may be empty */
};

const struct code_info *code_info(enum code code);
bool code_parse(const char *text, enum code *out);
bool code_can_be_accepted(enum code code);
const char *severity_name(enum severity severity);
