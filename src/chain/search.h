/* Looks through folders for what may be backups, going by names and first bytes alone. */
#pragma once

#include <time.h>

#include "support/arena.h"
#include "support/context.h"
#include "support/vec.h"

struct sighting {
    const char *path;
    bool is_costly; /* it has to be read through to learn which backup it is */
    bool is_read;   /* for the search's user to set */
    /* It cannot have ended later: copying a file, or setting its time, only moves this on. */
    time_t written;
};

/* A zeroed one is empty. */
struct search {
    const char *excluded; /* a folder to stay out of, such as the destination; may be NULL */
    bool sifts;           /* a path that was named may be something else too, as a glob's are */

    VEC(struct sighting) sightings; /* sorted by path, if `went_below` or `sifts` */
    bool went_below;                /* some of them were not named, but found in a folder */
    struct arena texts;
};

bool search_paths(struct search *search, const struct context *context, const char *const *paths,
                  size_t count, struct error *err);
void search_free(struct search *search);

/* Whether `path` is a folder of backups, rather than one backup or nothing of the kind. */
bool holds_backups(const struct context *context, const char *path);

/* Whether both lead to the same file or folder. */
bool is_same_path(const struct fs *fs, const char *a, const char *b);
