#include "meta/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "innodb/page/page.h"

struct file_name file_name_of(const char *path, size_t length, const char *suffix)
{
    struct file_name name;
    length = strnlen(path, min_u64(length, NAME_STEM_MAX));
    memcpy(name.text, path, length);
    snprintf(name.text + length, sizeof name.text - length, "%s", suffix);
    return name;
}

struct file_name with_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return file_name_of(path, dot ? (size_t)(dot - path) : strlen(path), extension);
}

struct file_name table_file(const char *path, const char *extension)
{
    return file_name_of(path, table_name_length(path), extension);
}

struct file_name metadata_name(const char *prefix, const char *name)
{
    struct file_name file;
    snprintf(file.text, sizeof file.text, "%s_%s", prefix, name);
    return file;
}

struct file_name aria_log_name(uint32_t number)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, ARIA_LOG ".%08" PRIu32, number);
    return name;
}

struct file_name parked_name(const char *path, uint32_t space)
{
    char name[64];
    snprintf(name, sizeof name, PARKED_PREFIX "%" PRIu32 ".ibd", space);
    return file_name_of(path, (size_t)(path_name(path) - path), name);
}

uint32_t parked_space(const char *name)
{
    name = path_name(name);
    if (!starts_with(name, PARKED_PREFIX) && !starts_with(name, "xtrabackup_tmp_#"))
        return SPACE_NONE;
    return (uint32_t)min_u64(strtoull(strchr(name, '#') + 1, NULL, 10), SPACE_NONE);
}

/* A server writes a dot in a table's name as "@002e", so the first dot begins the extensions. */
size_t table_name_length(const char *path)
{
    return strcspn(path, ".");
}

/* "#i#" marks the table of a vector index. */
size_t table_stem_length(const char *path)
{
    size_t length = table_name_length(path);
    for (size_t at = 0; at + 3 < length; at++)
        if (path[at] == '#' && path[at + 2] == '#' && strchr("Ppi", path[at + 1]))
            return at;
    return length;
}

bool is_ibd(const char *path)
{
    return ends_with(path, ".ibd");
}

/* Some servers write the mark in lower case. */
bool is_partition(const char *name)
{
    return strcasestr(name, PARTITION_MARK);
}

bool is_fulltext_table(const char *name)
{
    name = path_name(name);
    return starts_with(name, "FTS_") && strspn(name + strlen("FTS_"), "0123456789abcdef") == 16;
}

bool is_work_table(const char *name)
{
    return starts_with(path_name(name), "#sql");
}
