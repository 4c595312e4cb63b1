/* The names of the routines and events of MariaDB and MySQL 5.7. They are the first two columns of
 * mysql.proc and mysql.event, which are Aria or MyISAM tables. */
#pragma once

#include "meta/backup.h"
#include "tables/engines/table_file.h"

/* The names are in UTF-8, and untrusted. */
typedef bool routine_visit(void *context, bool is_event, const char *database, const char *name,
                           struct error *err);

/* Fails with an error of damage if the backup lacks these tables, or if they are encrypted or have
 * changes that are only in the Aria log: the list may then be incomplete. */
bool routines_list(const struct backup *backup, routine_visit *visit, void *context,
                   struct error *err);

/* One of the tables, from its two files. */
struct routine_table {
    struct table_file index;
    struct table_file data;
    bool is_event;
    routine_visit *visit;
    void *context;
};

bool routines_list_myisam(struct routine_table *table, struct error *err);
bool routines_list_aria(struct routine_table *table, struct error *err);
