#include "support/codes.h"

#include <string.h>

static const struct code_info codes[CODE_COUNT] = {
#define CODE(name, text, severity, kind, meaning, hint) \
    [CODE_##name] = {text, SEVERITY_##severity, KIND_##kind, meaning, hint},
#include "support/codes.def"
#undef CODE
};

const struct code_info *code_info(enum code code)
{
    return &codes[code];
}

bool code_parse(const char *text, enum code *out)
{
    for (enum code code = 0; code < CODE_COUNT; code++) {
        if (strcmp(codes[code].text, text) == 0) {
            *out = code;
            return true;
        }
    }
    return false;
}

bool code_can_be_accepted(enum code code)
{
    return codes[code].kind == KIND_CHAIN || codes[code].kind == KIND_TABLE;
}

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {"error", "warning", "note"};
    return names[severity];
}
