/* Whether a backup has a table, of any engine, going by the names of its files. So it works on a
 * backup that was only probed. */
#pragma once

#include "meta/backup.h"

enum presence { PRESENCE_NO, PRESENCE_YES, PRESENCE_UNKNOWN };

/* Whether the file `path` is of `table`, which is named as in SQL or by a file. The name of a table
 * stands for each of its partitions too. */
bool file_is_of_table(const char *path, const char *table);
bool file_is_of_database(const char *path, const char *database);

/* MySQL 8 has no file for a view, or for a table in a shared tablespace, so those are not seen. */
bool backup_has_table(const struct backup *backup, const char *table);
bool backup_has_database(const struct backup *backup, const char *database);
