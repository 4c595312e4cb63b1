/* Table names as SQL has them, from the encoding that the server uses for file names. */
#pragma once

#include "support/path.h"

struct sql_name {
    char text[4 * PATH_IN_BACKUP_MAX];
};

/* "shop/na@0vve@0020@8868.ibd" gives "shop.naïve 表". A partition keeps its "#P#" part. What is not
 * valid in the encoding stays as it is. */
struct sql_name sql_name(const char *path);

/* The table that a file belongs to, for a statement: "`shop`.`naïve 表`", with no partition. */
struct sql_name sql_name_quoted(const char *path);

/* The partition of such a file, as "`p0`". Empty if it is none, or is a subpartition. */
struct sql_name sql_partition_quoted(const char *path);
