/* xtrabackup_tablespaces: where the source had the tablespaces that were outside its data
 * directory. */
#pragma once

#include "meta/backup.h"

struct space_path {
    const char *name; /* in the backup: "db/t.ibd", or "general.ibd" */
    const char *path; /* on the source; untrusted */
};

/* A zeroed one is empty. Undo tablespaces are left out: the server's options place them. */
struct space_paths {
    VEC(struct space_path) list; /* by name */
    struct arena texts;
};

/* A file that is missing or is no such list gives no paths: the tablespaces are in the backup. */
bool space_paths_read(struct space_paths *paths, const struct backup *backup, struct error *err);
/* The same, from the file's bytes. False if memory ran out. */
bool space_paths_parse(struct space_paths *paths, const uint8_t *bytes, size_t size);
void space_paths_free(struct space_paths *paths);

/* NULL if the tablespace was in the data directory. */
const char *space_paths_find(const struct space_paths *paths, const char *name);
