/* The database as it was at the end of a chain's last backup: which tablespaces exist, what they
 * are called, and where each page comes from. It is read-only, and every command is a reader of it.
 *
 * A page's image is its copy in the newest delta that has it, or else in the space's newest whole
 * file. Its records are those from the checkpoint of the image's backup on, from whichever log.
 *
 * The LSN bounds, for a base and two incrementals whose logs cover these LSNs:
 *
 *              log         floor_lsn   end_lsn   unbroken_lsn
 *     base     100..150       100        150         100
 *     inc1     300..380       300        380         300     no log has 150..300
 *     inc2     350..420       350        420         300     its log overlaps that of inc1
 *
 * - A page that is in inc1's delta gets the records from 300 on. Older changes were on the disk
 *   before inc1 began, so they are in the image; records that its own LSN covers are skipped.
 * - A page that is in no delta gets those from 100 on. The gap is harmless: had the page changed in
 *   it, inc1 would have a copy.
 * - A page with no image must be initialised by a record, and no later change may be missing. So
 *   its records begin at its space's `absent_lsn`. With a whole file in the base that is 100, as
 * the deltas vouch for the gap. If inc2 is the first to know of the space, it is inc2's
 *   `unbroken_lsn`, 300: a page that the base's log initialised could have changed in the gap
 * unseen.
 * - If the space was truncated at 360, that is its own `floor_lsn`, and no older record counts.
 * - The view's `end_lsn` is 420. A page with a higher LSN is from a time that no backup covers. */
#pragma once

#include <stdatomic.h>

#include "chain/chain.h"
#include "delta/delta.h"
#include "meta/catalog.h"
#include "view/kept_logs.h"

/* How far a server grows a file ahead of its use, generously. */
#define GROWTH_MAX (2 * GIB)

/* One backup's copy of one file. */
struct space_layer {
    const struct space_copy *copy;
    uint32_t backup;          /* in the view */
    struct delta_index index; /* of a delta */
};

struct space_file {
    const char *name;
    struct space_layer whole;   /* `copy` is NULL if no backup has the whole file */
    struct space_layer *deltas; /* newest first */
    uint32_t delta_count;
    uint32_t first_page; /* of the space; 0 except in a system tablespace of several files */
    uint32_t page_count; /* in the result */
    uint32_t number;     /* among all the files of the view */
};

enum space_state {
    SPACE_READABLE,
    SPACE_BROKEN,  /* an error says why none of its pages can be read */
    SPACE_PENDING, /* its page 0 is in a log that was not replayed */
    SPACE_SETTLED, /* another check has read these very pages: see check/settled.h */
};

struct space {
    uint32_t id;
    enum space_state state;
    struct space_file *files;
    uint32_t file_count;
    uint32_t first_backup; /* the oldest that its pages come from */
    uint32_t size;         /* FSP_SIZE */
    uint32_t free_limit;
    struct space_format format;
    uint64_t floor_lsn;   /* its older records are void: it was truncated or discarded */
    uint64_t absent_lsn;  /* the oldest records that are safe for a page with no image */
    bool shrunk;          /* its files end at `size`, however long they were */
    bool partly_unlogged; /* an index was built without logging its pages */
};

/* The tablespaces of the tables that an ALTER was building when a backup ended, which is one reason
 * why the backup may lack a space. A zeroed one is not listed yet. */
struct work_spaces {
    bool listed;
    VEC(uint32_t) ids;
};

struct view_backup {
    const struct backup *backup;
    struct log_summary log; /* zero if the log was not read */
    struct catalog catalog;
    uint64_t end_lsn;
    uint64_t floor_lsn;     /* its images lack the records from here on */
    uint64_t unbroken_lsn;  /* from here to `end_lsn` the logs leave no gap */
    bool has_counters;      /* the next two could be read */
    uint32_t highest_space; /* that the server had given out by `end_lsn` */
    uint64_t highest_table;
    struct work_spaces work_spaces; /* listed only if a live space begins too late */
};

struct key_proof {
    uint32_t id;
    bool proven;
    bool encrypts; /* replay must encrypt pages with it */
    unsigned failures;
    const struct space *failed_on;
};

/* Pages of the system tablespace that the usual rules do not hold for. */
struct doublewrite {
    uint32_t blocks[2]; /* hold copies of other pages; PAGE_NONE if there is none */
    uint32_t block_pages;
    VEC(uint32_t) blank; /* in use, and yet all zero */
};

/* Where servers put it: in the second and third extent. For when no header says. */
static inline struct doublewrite doublewrite_as_usual(const struct space_format *format)
{
    uint32_t extent = space_extent_pages(format);
    return (struct doublewrite){{extent, 2 * extent}, extent, {0}};
}

static inline bool doublewrite_has(const struct doublewrite *area, uint32_t space, uint32_t number)
{
    return space == SPACE_SYSTEM && (number - area->blocks[0] < area->block_pages ||
                                     number - area->blocks[1] < area->block_pages);
}

/* What it means that a log cannot be replayed, for want of a key or of its format. */
enum replay_need {
    REPLAY_NEEDED,       /* an error, and there is no view */
    REPLAY_JUDGED,       /* an error, but the stored pages can still be checked */
    REPLAY_WITHOUT_KEYS, /* the same, except that a missing key is only a warning */
    REPLAY_OPTIONAL,     /* a warning */
};

struct view_options {
    size_t members; /* how many of the chain's to use; 0 for all */
    enum replay_need need;
    /* dictionary_list_work_spaces(): the dictionary is read through the view, so it lies above. */
    bool (*list_work_spaces)(const struct view *view, size_t backup, struct work_spaces *out,
                             struct error *err);
};

struct view {
    const struct chain *chain;
    const struct context *context;
    struct report *report;

    struct view_backup *backups; /* the base first */
    size_t backup_count;
    size_t member_count;    /* of the chain, from which they were picked */
    size_t settled_backups; /* so many are known to restore: see check/settled.h */
    struct kept_logs kept;
    struct redo_index *redo;
    const struct record_format *records;     /* NULL if there is no log to replay */
    const struct record_format *old_records; /* and this: see `struct replayer` */
    uint64_t upgrade_lsn;
    enum replay_need need;
    bool lacks_log_key;
    bool replayed;    /* false if the pages are as they were copied, and so of different ages */
    uint64_t end_lsn; /* no page is newer; UINT64_MAX if that is not known */
    enum dialect dialect;
    uint32_t page_size; /* logical */

    VEC(struct space) spaces; /* the live ones, by id */
    uint32_t file_count;
    struct doublewrite doublewrite;
    struct key_source keys; /* the chain's, with the mode that decrypts */
    VEC(struct key_proof) key_proofs;
    struct arena arena;
};

/* Reports what it finds wrong on the way. False if there is no view; `backups` may then be filled
 * in part. It must be closed in any case, before the chain is. */
bool view_open(struct view *view, const struct chain *chain, const struct view_options *options,
               struct report *report);
void view_close(struct view *view);

/* NULL if it is not alive. */
const struct space *view_find_space(const struct view *view, uint32_t id);

static inline const struct backup *view_base(const struct view *view)
{
    return view->backups[0].backup;
}

static inline const struct backup *view_last(const struct view *view)
{
    return view->backups[view->backup_count - 1].backup;
}

/* Whether there is nothing to do, because the base is the result already. */
static inline bool view_is_prepared(const struct view *view)
{
    return !backup_is_unprepared(view_last(view));
}

/* The code of the finding that a log cannot be replayed, where `cause` is the code of the error. */
enum code view_replay_code(const struct view *view, enum code cause);

/* Whether it holds user tables, as opposed to the system, dictionary and undo tablespaces. */
bool space_is_table(const struct space *space);

/* Whether the file can stay where it is, and have only its changed pages written. */
bool view_file_is_in_base(const struct view *view, const struct space_file *file);

/* Whether its whole copy is still in a compressed stream, and can be read only as that passes. */
bool view_file_is_taped(const struct space_file *file);

/* For a finding about a space. `layer` may be NULL. */
struct place view_place(const struct view *view, const struct space *space,
                        const struct space_layer *layer);
