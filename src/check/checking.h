/* What the checks of one view share. For this folder only.
 *
 * A check reports what is wrong with the backups and goes on. It fails only if the surroundings do.
 */
#pragma once

#include "check/check.h"
#include "check/levels.h"
#include "meta/filter.h"
#include "tables/leftovers.h"

/* What the checks met in one space. Many threads set these. */
struct space_marks {
    atomic_bool damaged; /* a page in use is not right */
    atomic_bool broken_tree;
    atomic_bool has_locked; /* there is no key for some page */
    atomic_bool needs_key;  /* and the log has records for such a page */
};

struct checking {
    const struct view *view;
    struct report *report;
    const struct check_options *options;
    struct check_summary *checked;
    bool full;
    struct view_reader reader; /* for the main thread */
    struct space_marks *marks; /* in the order of the view's spaces */
    VEC(uint32_t) suspects;    /* sorted ids of the spaces that even a quick check reads whole */

    struct filter filter; /* of the last backup */
    struct {
        size_t count;
        const char *first;
    } filtered;                      /* the tables of the dictionary that it left out */
    struct work_spaces *work_spaces; /* by backup; listed when a table's file is missing */

    struct transactions transactions;
    struct dictionary dictionary;
    bool has_dictionary; /* it could be read */
    struct leftovers leftovers;
    struct levels levels;   /* of the index pages in use, if the trees are checked */
    struct row_check *rows; /* NULL unless they are checked */
};

static inline struct space_marks *marks_of(const struct checking *checking,
                                           const struct space *space)
{
    return &checking->marks[space - checking->view->spaces.items];
}

/* The dictionary against the tablespaces and the .frm files. */
bool check_tables(struct checking *checking, struct error *err);

void check_copies(const struct checking *checking);

/* The tables that a log of MySQL 8 says too little about. */
bool check_unsafe_replay(struct checking *checking, struct error *err);

/* The last backup's files that are not InnoDB's. */
bool check_table_files(struct checking *checking, struct error *err);

/* Whether the last backup's filter is the cause that it lacks `path`. `taken` says that other
 * evidence shows the filter to let the table through, and decides where the filter is not known. */
static inline bool is_filtered_out(const struct checking *checking, const char *path, bool taken)
{
    enum filtering filtering = filter_judge(&checking->filter, path);
    return filtering == FILTER_LEAVES_OUT || (filtering == FILTER_UNKNOWN && !taken);
}

/* The backup before the last, or NULL. */
static inline const struct view_backup *previous_backup(const struct view *view)
{
    return view->backup_count > 1 ? &view->backups[view->backup_count - 2] : NULL;
}

/* Fills `suspects`. */
bool read_known_faults(struct checking *checking, struct error *err);

/* What the pass over the pages does not see of the deltas. */
bool check_deltas(struct checking *checking, struct error *err);

/* A page that a later backup replaces says something about the storage, but nothing about the
 * result. In a sealed backup, though, its damage is what excuses a wrong hash. */
static inline bool checks_replaced(const struct checking *checking)
{
    return checking->full && (!checking->options->skips_replaced || checking->checked->sealed);
}

/* Tells if an image is damaged that a later backup replaces. It may have no layer. */
bool check_replaced(struct view_reader *reader, const struct space *space,
                    const struct image *image, struct error *err);

/* Reports the page list if it is the reason why `image`, a sound page `actual`, is misfiled. */
bool report_wrong_entry(const struct checking *checking, const struct space *space,
                        const struct image *image, uint32_t actual);

/* The one pass over the pages, which also feeds the sink. */
bool check_pages(struct checking *checking, struct error *err);

/* Before the log is replayed, the pages of a tree are of different ages. And where there
 * is a dictionary, only that tells which trees are half built. */
static inline bool checks_trees(const struct checking *checking)
{
    return checking->full && checking->view->replayed &&
           (checking->has_dictionary || !view_has_dictionary(checking->view));
}

/* For a fault that a stale page explains. Any of the backups may hold that page. */
static inline struct place place_of_stale_page(const struct view *view, const struct space *space)
{
    struct place place =
        view_place(view, space, view->backup_count == 1 ? &space->files->whole : NULL);
    if (space->id == SPACE_SYSTEM || space->format.shared)
        place.table = NULL;
    return place;
}

/* From `levels`, which that pass fills. */
bool check_trees(struct checking *checking, struct error *err);
