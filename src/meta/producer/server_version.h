/* How the server that a backup is of reads an option file. */
#pragma once

#include "meta/info.h"
#include "meta/producer/producer.h"

/* Which server reads the option file. A zeroed one stands for any. */
struct server_version {
    bool known;
    bool mariadb;
    unsigned major; /* 0 if only the vendor is known */
    unsigned minor;
};

/* `producer` is NULL if only the info file has been read. */
struct server_version server_version_of(const struct info *info, const struct producer *producer);

bool server_reads_group(struct server_version version, const char *group);
/* Whether it knows an option whose name is cut short, or has capitals. */
bool server_knows_spelling(struct server_version version, bool shortened, bool has_capitals);
