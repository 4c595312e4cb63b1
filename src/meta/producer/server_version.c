#include "meta/producer/server_version.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/path.h"

struct server_version server_version_of(const struct info *info, const struct producer *producer)
{
    char *end;
    struct server_version version = {
        .known = producer || *info->server_version,
        .mariadb = strstr(info->server_version, "MariaDB") ||
                   strstr(info->tool_version, "MariaDB") ||
                   (producer && producer->dialect == DIALECT_MARIADB),
        .major = (unsigned)strtoul(info->server_version, &end, 10),
    };
    version.minor = *end == '.' ? (unsigned)strtoul(end + 1, NULL, 10) : 0;
    return version;
}

static bool is_since(struct server_version version, unsigned major, unsigned minor)
{
    return !version.major || version.major > major ||
           (version.major == major && version.minor >= minor);
}

/* Whether the group is [`stem`], or that with the server's version. */
static bool is_of_family(const char *group, const char *stem, struct server_version version)
{
    if (strncasecmp(group, stem, strlen(stem)) != 0)
        return false;
    const char *suffix = group + strlen(stem);
    char series[32];
    char major[32];
    snprintf(series, sizeof series, "-%u.%u", version.major, version.minor);
    snprintf(major, sizeof major, "-%u", version.major);
    if (!version.known && *suffix == '-')
        return isdigit((unsigned char)suffix[1]);
    return !*suffix || same_text(suffix, series) ||
           (version.major >= 11 && starts_with(stem, "mariadb") && same_text(suffix, major));
}

bool server_reads_group(struct server_version version, const char *group)
{
    if (is_of_family(group, "mysqld", version))
        return true;
    if (version.known && !version.mariadb)
        return false;
    return is_of_family(group, "mariadb", version) ||
           (is_since(version, 10, 4) && is_of_family(group, "mariadbd", version)) ||
           strcasecmp(group, "client-server") == 0 || strcasecmp(group, "galera") == 0;
}

bool server_knows_spelling(struct server_version version, bool shortened, bool has_capitals)
{
    return !version.known || ((!shortened || version.mariadb || !is_since(version, 5, 7)) &&
                              (!has_capitals || (version.mariadb && is_since(version, 10, 11))));
}
