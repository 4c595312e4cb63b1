/* How servers and backup programs name their files. */
#pragma once

#include <stdint.h>

#include "support/path.h"

#define CONFIG_FILE "backup-my.cnf"
#define LOG_FILE "ib_logfile0"
#define XTRABACKUP_LOG_FILE "xtrabackup_logfile"
#define CORRUPTED_PAGES_FILE "innodb_corrupted_pages"
#define XTRABACKUP_CHECKPOINTS "xtrabackup_checkpoints"
#define XTRABACKUP_INFO "xtrabackup_info"
#define MARIADB_CHECKPOINTS "mariadb_backup_checkpoints"
#define MARIADB_INFO "mariadb_backup_info"
#define ARIA_LOG "aria_log"
#define ARIA_CONTROL ARIA_LOG "_control"
#define PARTITION_MARK "#P#"
#define PARKED_PREFIX "xtrabackup_tmp#"

/* Has room for a suffix after any path of a backup, even one that its last part makes too long. */
enum { NAME_STEM_MAX = PATH_IN_BACKUP_MAX + NAME_MAX + 1 };
struct file_name {
    char text[NAME_STEM_MAX + 64];
};

/* The first `length` bytes of `path`, and then `suffix`. */
struct file_name file_name_of(const char *path, size_t length, const char *suffix);
/* Replaces the last extension: "db/t.ibd.delta" and ".meta" give "db/t.ibd.meta". */
struct file_name with_extension(const char *path, const char *extension);
/* Replaces all of them: "db/t.ibd.delta" and ".frm" give "db/t.frm". */
struct file_name table_file(const char *path, const char *extension);
/* As "xtrabackup_info", for the prefix "xtrabackup". */
struct file_name metadata_name(const char *prefix, const char *name);
struct file_name aria_log_name(uint32_t number);

/* The name that a prepare gives the file `path` in passing, and the space id in such a name:
 * SPACE_NONE if it is no such name. */
struct file_name parked_name(const char *path, uint32_t space);
uint32_t parked_space(const char *name);

/* How much of "db/t#P#p0.ibd" is its name in the dictionary, "db/t#P#p0", and its table, "db/t". */
size_t table_name_length(const char *path);
size_t table_stem_length(const char *path);

bool is_ibd(const char *path);
bool is_partition(const char *name);
bool is_fulltext_table(const char *name);
/* Whether this is a work table of an ALTER, which MariaDB's backups leave out. */
bool is_work_table(const char *name);
