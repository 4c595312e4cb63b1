/* Where each file of a copy goes: in a new backup folder, or among a server's folders. */
#pragma once

#include "prepare/result.h"
#include "prepare/run.h"
#include "prepare/target/server_folders.h"

struct layout {
    const struct restore_request *restore; /* NULL for a backup folder */
    struct server_folders server;
    const char **space_paths;   /* by file number; NULL for a space that cannot be read */
    VEC(const char *) unlinked; /* the .isl files of tables that go into the data directory */
    const char *binlog; /* the one that a server needs at its start, and its index; or NULL */
    const char *binlog_index;
    struct owner file_owner;
    struct owner folder_owner;
};

/* The first of these is `output`. The layout must be freed in any case. */
bool layout_for_backup(struct layout *layout, const char *output, struct error *err);
/* The option file's groups depend on the server's version. Until layout_place_spaces() has taken
 * that from the chain, the folders may be a guess, as `server.is_guess` tells. */
bool layout_for_server(struct layout *layout, const struct context *context,
                       const struct restore_request *request, struct error *err);
void layout_free(struct layout *layout);

static inline const char *layout_folder(const struct layout *layout)
{
    return layout->server.folders[FOLDER_DATA];
}

/* Gives the same owner before the backups are opened as the next function does after. */
bool layout_choose_owner(struct layout *layout, const struct context *context, const char *base,
                         struct error *err);

/* Fills in the rest, and reports each DATA DIRECTORY table that may not go where it was. */
bool layout_place_spaces(struct layout *layout, const struct run *run, struct error *err);

/* Tells the run's outcome which folders the copy goes to. */
bool layout_name_folders(struct layout *layout, const struct run *run, const struct result *result,
                         struct error *err);

/* Whether the copy has this file of the result. */
bool layout_takes(const struct layout *layout, const struct result_file *file);

/* For a file that is no tablespace. NULL if memory ran out. */
const char *layout_path(struct layout *layout, const char *name);
