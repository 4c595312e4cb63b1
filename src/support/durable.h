/* Stands between the program and a file system, and makes file_sync_file_system() true everywhere.
 *
 * syncfs(2) alone is enough on a local disk under Linux 5.8 or later. An older kernel hides the
 * errors of writes from it, and a FUSE daemon or a file server may never hear of it. There, each
 * changed file is synced before it is closed, and the open files and the folders at each sync.
 *
 * A network mount may refuse a write only when the file is closed. After such a late failure every
 * sync fails too, and every change but a removal. Whoever removes a file of the user's syncs first,
 * and so never gets that far. */
#pragma once

#include <pthread.h>

#include "support/arena.h"
#include "support/fs.h"
#include "support/vec.h"

struct written_file {
    int fd;
    char *name;
    bool is_temporary;
    bool is_synced;
};

struct used_folder {
    const char *path;
    bool is_synced;
    bool was_changed; /* by this run, which otherwise has only looked into it */
};

struct durable_fs {
    struct fs fs;
    struct durable_fs *self; /* a call gets a const `fs`, and changes what follows */
    const struct fs *real;
    pthread_mutex_t lock;
    VEC(struct written_file) files;  /* those that are open */
    VEC(struct used_folder) folders; /* by path */
    struct arena arena;
    struct error failure; /* the first late one, if its `os_code` is not 0 */
};

void durable_fs_open(struct durable_fs *durable, const struct fs *real);
/* Fails if there was a late failure, and names its file. */
bool durable_fs_close(struct durable_fs *durable, struct error *err);
