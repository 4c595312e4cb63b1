/* Where a server keeps its files, by its option file. */
#pragma once

#include "meta/producer/server_version.h"
#include "meta/settings.h"

enum server_folder {
    FOLDER_DATA,
    FOLDER_SYSTEM,
    FOLDER_UNDO,
    FOLDER_LOG,
    FOLDER_ARIA,
    FOLDER_ROCKSDB,
    FOLDER_ROCKSDB_WAL,
    FOLDER_KINDS
};

/* A zeroed one has no setting. */
struct server_folders {
    const char *folders[FOLDER_KINDS]; /* as set: NULL, absolute, or relative to the data's */
    const char *data_file_path;
    const char *base_folder; /* basedir, from which a relative datadir starts */
    const char *binlog;      /* log_bin: a path, to which the server adds a number */
    const char *binlog_index;
    bool is_guess; /* a server of some version would choose other settings */

    VEC(struct folder_setting) settings; /* of all groups, in the order of the file */
    struct arena arena;
};

/* Picks out the settings that are about folders, and chooses none yet. It keeps pointers to them.
 */
bool server_folders_take(struct server_folders *server, const struct settings *settings,
                         struct error *err);
void server_folders_free(struct server_folders *server);

/* Whether all groups that name a datadir name the same, and by an absolute path. */
bool server_folders_agree_on_data(const struct server_folders *server);

/* Takes the settings that such a server would take, in place of any that were chosen before. */
void server_folders_choose(struct server_folders *server, struct server_version version);

/* The path for a file of a backup; NULL if memory ran out. The data's folder must be set. */
const char *server_folders_place(struct server_folders *server, enum server_folder kind,
                                 const char *name);
/* The same for a binlog, or for its index. */
const char *server_folders_place_binlog(struct server_folders *server, const char *name,
                                        bool is_index);
