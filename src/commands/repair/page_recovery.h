/* Finds the version of a page that belongs in one backup's copy of a file, and proves it.
 *
 * The view replays the log on that copy from the backup's checkpoint on, so the page must have
 * every change before that, and none from after the backup's end. One of three things shows it:
 *
 * 1. The damaged page still has its header and trailer, with its LSN and checksum, and they match.
 * 2. Every LSN from the donor's time to the checkpoint is accounted for: by a log, whose records
 *    are then applied, or by an incremental that lacks the page, which so did not change.
 * 3. The damaged page still gives its LSN twice, and the logs lead to a page with just that LSN.
 *
 * The last two count only within the history that a source shares with the chain. */
#pragma once

#include "check/stored.h"
#include "commands/repair/page_source.h"

/* What one source has of the file. */
struct source_file {
    const struct page_source *page_source;
    struct stored stored;
    bool lists_changes; /* it is a delta as the backup program wrote it */
    bool in_stub;       /* the vendor's prepare wrote its delta into the stub, and deleted it */
    bool logs_changes;
};

struct page_recovery {
    struct repair_pass *pass;
    uint32_t space;
    struct space_format format; /* of no size if no page 0 is to be had; all else is void then */
    uint32_t first_page;        /* of the file */
    size_t backup;
    uint64_t needed_lsn;
    uint64_t limit_lsn;
    uint64_t flushed_lsn; /* the last checkpoint of the server up to `needed_lsn` */
    VEC(struct source_file) source_files;
    struct stored remains; /* see recovery_use_remains() */

    struct page_codec *codec;
    struct replayer replayer;

    /* The outcome of the last recovery_page() */
    bool found;
    bool seen;       /* some source has a version of it */
    char text[1024]; /* the evidence, or why there is none */
    uint8_t page[PAGE_SIZE_MAX];
    uint8_t descriptors[PAGE_SIZE_MAX];
};

/* For a file in backup `backup` of the view. `file` is NULL if the view lacks the space. The supply
 * must be closed in any case. */
bool recovery_open(struct page_recovery *recovery, struct repair_pass *pass, uint32_t space,
                   const struct space_file *file, size_t backup, struct error *err);
void recovery_close(struct page_recovery *recovery);

/* Lets what is left of the file in a prepared base count too. If that is the stub of MDEV-31042, it
 * stands in for the deltas that the vendor's prepare wrote into it. */
bool recovery_use_remains(struct page_recovery *recovery, const struct space_copy *copy,
                          struct error *err);

/* The prepare of MariaDB 10.5 gives a file that it creates a page 0 with only the id. */
static inline bool is_made_up_header(const uint8_t *page0)
{
    return page_lsn(page0) == 0 && get_be32(page0 + FSP_AT_SIZE) == 0;
}

/* `damaged` is what is stored for the page now, or NULL. */
bool recovery_page(struct page_recovery *recovery, uint32_t number, const uint8_t *damaged,
                   struct error *err);

/* Whether a source proves that the page was in use at its `current_lsn`. */
bool recovery_was_in_use(struct page_recovery *recovery, struct source_file *source_file,
                         uint32_t number, bool *in_use, struct error *err);

/* One more than the highest page of the file that any source stores. */
uint32_t recovery_end(const struct page_recovery *recovery);
