/* Every backup that can tell something about a page: the view's backups, the backups that were
 * given and are not needed, and the donors. */
#pragma once

#include "commands/repair/pass.h"

struct page_source {
    const struct backup *backup;
    const struct catalog *catalog;
    const struct redo_index *redo; /* has its log; NULL if that cannot be used */
    uint64_t current_lsn;          /* its pages lack no change before this; 0 if not known */
    uint64_t end_lsn;

    /* Up to here its history is proven to be the chain's. A clone of the server shares pages, ids
     * and LSNs with it, so nothing that it says of a later time counts. */
    uint64_t shared_lsn;
    char kinship[160]; /* how that is known, or what speaks against it */
    bool foreign;

    struct outsider *outsider; /* what it owns, if it is not in the view */
};

/* Fills `pass->page_sources`, the view's backups first, unless that is done. Needs a traced view.
 */
bool page_sources_read(struct repair_pass *pass, struct error *err);
void page_sources_free(struct repair_pass *pass);

/* Until this has run, only a copy of one of the view's backups has a `shared_lsn`. It reads all the
 * pages of the others. */
bool page_sources_trace_history(struct repair_pass *pass, struct error *err);

/* Its one live copy of a space, or NULL. `name` picks a file of the system tablespace. */
const struct space_copy *page_source_copy(const struct page_source *page_source, uint32_t space,
                                          const char *name);

/* The view's format of a space, or failing that the one on the newest page 0 of a source.
 * `out->physical_size` is 0 if there is none. */
bool page_sources_find_format(struct repair_pass *pass, uint32_t space, const char *name,
                              struct space_format *out, struct error *err);
