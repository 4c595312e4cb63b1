#include "support/path.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

bool path_format(struct path *out, struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(out->text, sizeof out->text, format, args);
    va_end(args);
    if (length < 0 || (size_t)length >= sizeof out->text)
        return error_os(err, ENAMETOOLONG, "%.200s...", out->text);
    return true;
}

bool path_join(struct path *out, const char *folder, const char *name, struct error *err)
{
    return path_format(out, err, "%s/%s", folder, name);
}

void path_parent(struct path *out, const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    while (length > 0 && path[length - 1] != '/')
        length--;
    if (length == 0)
        strcpy(out->text, ".");
    else
        snprintf(out->text, sizeof out->text, "%.*s", (int)(length > 1 ? length - 1 : 1), path);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_is_safe(const char *path)
{
    if (strnlen(path, PATH_IN_BACKUP_MAX) == PATH_IN_BACKUP_MAX)
        return false;
    for (const char *part = path;; part++) {
        size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") == length)
            return false;
        part += length;
        if (*part == '\0')
            return true;
    }
}

int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int compare_texts_caseless(const void *a, const void *b)
{
    return strcasecmp(*(const char *const *)a, *(const char *const *)b);
}
