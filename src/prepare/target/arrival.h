/* A base that has to be unpacked lands in the destination, and is finished there.
 *
 * That begins before anything is known of the chain. So the files have numbers for names, in a
 * folder of their own that the next run removes, and the fence names no chain yet. They get their
 * names when all else is done and durable. Until then a rerun needs no room beside them. */
#pragma once

#include "prepare/target/destination.h"
#include "store/landing.h"

/* A zeroed one is not in use. */
struct arrival {
    struct landing landing;
    const struct run *run;
    struct layout *layout;
    struct destination claim; /* what was made and locked for the first file */
    bool has_failed;
    struct error failure;
};

/* The place for the base's files, or NULL if the destination cannot take them yet. Writes nothing.
 */
struct landing *arrival_offer(struct arrival *arrival, const struct run *run,
                              struct layout *layout);

static inline bool arrival_has_begun(const struct arrival *arrival)
{
    return *arrival->landing.folder.text;
}

/* Gives a landed file its name, or copies it if that is on another file system. Thread-safe. */
bool arrival_name_file(const struct arrival *arrival, const struct store_entry *entry,
                       const char *path, struct error *err);

/* Removes what has landed and got no name, in this run or an earlier one. Needs the lock. */
bool arrival_clear(struct layout *layout, const struct fs *fs, struct error *err);

/* After a run that failed: leaves the destination as it was before the first file landed. */
bool arrival_abandon(struct arrival *arrival, struct error *err);
void arrival_close(struct arrival *arrival);
