/* Where a server keeps its files, by its option file. */
#pragma once

#include "support/arena.h"
#include "support/fs.h"

enum server_folder {
    FOLDER_DATA,
    FOLDER_SYSTEM,
    FOLDER_UNDO,
    FOLDER_LOG,
    FOLDER_ARIA,
    FOLDER_ROCKSDB,
    FOLDER_KINDS
};

/* A zeroed one has no setting. */
struct server_folders {
    const char *folders[FOLDER_KINDS]; /* as set: NULL, absolute, or relative to the data's */
    const char *data_file_path;
    struct arena arena;
};

/* Reads the server's and the backup programs' groups, and `group` unless it is NULL. Follows
 * !include and !includedir. */
bool server_folders_read(struct server_folders *server, const struct fs *fs, const char *path,
                         const char *group, struct error *err);

/* The path for a file of a backup; NULL if memory ran out. The data's folder must be set. */
const char *server_folders_place(struct server_folders *server, enum server_folder kind,
                                 const char *name);
