/* Holds sealed backups against their manifests. Call it after the other checks: what they have
 * read is not read again, and a file that they have blamed is not named twice. */
#pragma once

#include "view/view.h"

struct manifest_check {
    bool reads_all; /* else a file that was not read whole is judged by its size alone */
    /* May be NULL, for all files. `space` is the live one that the file is a part of, or NULL. */
    bool (*is_wanted)(void *context, const char *path, const struct space *space);
    void *context;
};

/* Both fail only if the surroundings do. */
bool check_manifests(const struct view *view, const struct manifest_check *how, struct error *err);
/* For a backup outside any chain, all of whose files count. */
bool check_manifest_alone(const struct backup *backup, struct report *report, struct error *err);
