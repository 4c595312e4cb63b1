#include "support/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static enum code code_of_errno(int os_code)
{
    switch (os_code) {
    case ENOSPC:
    case EDQUOT:
        return CODE_NO_SPACE;
    case EACCES:
    case EPERM:
    case EROFS:
        return CODE_PERMISSION;
    case ENOMEM:
        return CODE_NO_MEMORY;
    default:
        return CODE_IO;
    }
}

static void append(struct error *err, const char *text)
{
    size_t used = strlen(err->text);
    snprintf(err->text + used, sizeof err->text - used, ": %.*s", (int)sizeof err->text - 3, text);
}

void error_format(struct error *err, enum code code, int os_code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    err->code = os_code ? code_of_errno(os_code) : code;
    err->os_code = os_code;
    err->bad_sector = false;
    err->hint = NULL;
    if (os_code) {
        char buffer[128];
        append(err, strerror_r(os_code, buffer, sizeof buffer));
    }
}

void error_prefix(struct error *err, const char *format, ...)
{
    char cause[sizeof err->text];
    memcpy(cause, err->text, sizeof cause);
    va_list args;
    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    append(err, cause);
}

void error_append(struct error *err, const char *format, ...)
{
    size_t used = strlen(err->text);
    va_list args;
    va_start(args, format);
    vsnprintf(err->text + used, sizeof err->text - used, format, args);
    va_end(args);
}

bool error_is_damage(const struct error *err)
{
    enum code_kind kind = code_info(err->code)->kind;
    return kind != KIND_SURROUNDINGS && kind != KIND_USAGE;
}

bool error_is_local_damage(struct error *err)
{
    if (err->bad_sector)
        err->code = CODE_PAGE_UNREADABLE;
    return error_is_damage(err);
}
