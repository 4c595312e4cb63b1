#include "check/history.h"

#include <inttypes.h>
#include <stdio.h>

#include "chain/history.h"
#include "check/stored.h"
#include "innodb/undo/undo_page.h"

/* A page that cannot be as it is, if the backups before and after a link are of one history. */
struct conflict {
    const struct space *space;
    const struct space_layer *layer; /* the copy that is out of date, if only one file is */
    size_t backup;                   /* the later of the two */
    uint32_t page;
    uint64_t lsn; /* by which the two had parted */
    const char *what;
};

/* Between a backup and the one before it. */
struct link {
    bool proven;                 /* without a look at the pages */
    uint64_t transactions;       /* the highest number by the end of this backup; 0 if not known */
    atomic_uint_least64_t agree; /* the highest LSN of a page that both have */
};

struct history {
    const struct view *view;
    struct link *links;    /* by backup */
    atomic_bool *disputed; /* by space: one conflict is enough */
    pthread_mutex_t lock;
    VEC(struct conflict) conflicts;
};

/* Pins a page as it was at the end of an earlier backup. `*out` is NULL if that is not known. */
static bool read_earlier(struct view_reader *reader, size_t backup, const struct space *space,
                         uint32_t number, const struct page **out, struct error *err)
{
    size_t last_backup = reader->last_backup;
    reader->last_backup = backup;
    bool ok = page_get(reader, space, number, out, err);
    reader->last_backup = last_backup;
    const struct page *page = *out;
    if (ok && (page->state != PAGE_SOUND || page->unverified || space->first_backup > backup ||
               (page->image.layer && page->image.layer->backup > backup)))
        page_put(out);
    return ok || error_is_damage(err);
}

/* Since MariaDB 10.3, each rollback segment keeps the number of a recent commit. It never falls. */
static bool read_transactions(struct view_reader *reader, size_t backup, uint64_t *highest,
                              struct error *err)
{
    const struct view *view = reader->view;
    PINNED_PAGE(trx_sys);
    *highest = 0;
    if (!read_earlier(reader, backup, view->spaces.items, PAGE_TRX_SYS, &trx_sys, err))
        return false;

    for (size_t slot = 0; trx_sys && slot < TRX_SYS_SEGMENTS; slot++) {
        const uint8_t *entry = trx_sys->plain + TRX_SYS_AT_SEGMENTS + TRX_SYS_ENTRY_SIZE * slot;
        const struct space *space = view_find_space(view, get_be32(entry));
        PINNED_PAGE(header);
        if (get_be32(entry + 4) == PAGE_NONE)
            continue;
        if (space && space->state == SPACE_READABLE &&
            space->format.physical_size == view->page_size &&
            !read_earlier(reader, backup, space, get_be32(entry + 4), &header, err))
            return false;
        if (!header) { /* the highest number may be in this very segment */
            *highest = 0;
            break;
        }
        const uint8_t *after_slots = header->plain + SEGMENT_AT_SLOTS + view->page_size / 4;
        if (get_be32(header->plain + SEGMENT_AT_FORMAT) == 0)
            *highest = max_u64(*highest, get_be64(after_slots));
    }
    return true;
}

struct history *history_new(struct view_reader *reader, struct error *err)
{
    const struct view *view = reader->view;
    struct history *history = malloc(sizeof *history);
    if (!history && !error_no_memory(err))
        return NULL;
    *history = (struct history){view, calloc(view->backup_count + 1, sizeof *history->links),
                                calloc(view->spaces.count + 1, sizeof *history->disputed),
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    bool ok = (history->links && history->disputed) || error_no_memory(err);

    for (size_t i = 1; ok && i < view->backup_count; i++) {
        const struct view_backup *child = &view->backups[i];
        struct link *link = &history->links[i];
        link->proven = child->log.overlaps || backup_same_run(child[-1].backup, child->backup);
        if (link->proven || !child->has_counters ||
            !child[-1].backup->producer.segments_have_counter)
            continue;
        ok = read_transactions(reader, i - 1, &link[-1].transactions, err) &&
             read_transactions(reader, i, &link->transactions, err);
    }
    if (!ok)
        history_free(history);
    return ok ? history : NULL;
}

void history_free(struct history *history)
{
    if (!history)
        return;
    free(history->links);
    free(history->disputed);
    vec_free(&history->conflicts);
    free(history);
}

/* Pages */

/* A server does not write a page that it has freed, so such a page can be of any age. So can one
 * that it has just taken into use again, and not filled yet. */
static bool age_counts(struct view_reader *reader, const struct space *space, uint32_t number,
                       bool *counts, struct error *err)
{
    const struct view *view = reader->view;
    enum page_use use;
    PINNED_PAGE(descriptors);
    *counts = false;
    if (!view_page_use(reader, space, number, &use, err))
        return false;
    if (use != USE_IN_USE)
        return true;
    if (!page_get(reader, space, space_descriptor_page(&space->format, number), &descriptors, err))
        return false;
    *counts = descriptors->plain &&
              page_lsn(descriptors->plain) <= view->backups[view->backup_count - 1].floor_lsn;
    return true;
}

static bool add_conflict(struct history *history, struct view_reader *reader,
                         struct conflict conflict, struct error *err)
{
    atomic_bool *disputed = &history->disputed[conflict.space - history->view->spaces.items];
    bool counts = !*disputed;
    if (counts && conflict.layer &&
        !age_counts(reader, conflict.space, conflict.page, &counts, err))
        return false;
    if (!counts || atomic_exchange(disputed, true))
        return true;
    pthread_mutex_lock(&history->lock);
    bool ok = vec_push(&history->conflicts, conflict);
    pthread_mutex_unlock(&history->lock);
    return ok || error_no_memory(err);
}

/* A change between a backup's from_lsn and its log's checkpoint was on the disk before the copy
 * began, so that backup has the page. */
static bool weigh_absence(struct history *history, struct view_reader *reader,
                          const struct batch *batch, const struct page *page, struct error *err)
{
    uint64_t lsn = page_lsn(page->head);
    for (uint32_t i = 0; i < batch->file->delta_count; i++) {
        const struct space_layer *delta = &batch->file->deltas[i];
        const struct view_backup *member = &history->view->backups[delta->backup];
        if (delta == page->image.layer)
            break;
        if (lsn > member->backup->checkpoints.from_lsn && lsn <= member->floor_lsn &&
            lsn <= member[-1].end_lsn)
            return add_conflict(history, reader,
                                (struct conflict){batch->space, delta, delta->backup,
                                                  page->image.number, lsn,
                                                  "lacks a change that the earlier one has"},
                                err);
    }
    return true;
}

static bool same_body(const struct space *space, const uint8_t *a, const uint8_t *b)
{
    return memcmp(a + PAGE_AT_BODY, b + PAGE_AT_BODY,
                  space->format.physical_size - PAGE_AT_BODY - PAGE_TRAILER_SIZE) == 0;
}

/* A page that has not changed since the parent ended is as the parent left it. */
static bool weigh_shared_page(struct history *history, struct view_reader *reader,
                              const struct space *space, const struct page *page, struct error *err)
{
    const struct space_layer *layer = page->image.layer;
    const struct view_backup *member = &history->view->backups[layer->backup];
    struct conflict conflict = {space, .backup = layer->backup, .page = page->image.number};
    PINNED_PAGE(earlier);
    if (!read_earlier(reader, layer->backup - 1, space, conflict.page, &earlier, err))
        return false;
    if (!earlier)
        return true;

    uint64_t lsn = page_lsn(earlier->plain);
    conflict.lsn = max_u64(lsn, page->image_lsn);
    if (lsn == page->image_lsn) {
        atomic_uint_least64_t *agree = &history->links[layer->backup].agree;
        for (uint_least64_t seen = *agree; seen < lsn;)
            if (atomic_compare_exchange_weak(agree, &seen, lsn))
                break;
    } else if (lsn > page->image_lsn && lsn <= min_u64(member->floor_lsn, member[-1].end_lsn)) {
        conflict.layer = layer;
        conflict.what = "lacks a change that the earlier one has";
    } else if (lsn < page->image_lsn && history->view->replayed &&
               !view_last(history->view)->log.format.has_unlogged_changes &&
               member[-1].backup->producer.logs_every_change) {
        /* Older servers give a page a new LSN without logging a change to it. */
        PINNED_PAGE(later);
        if (!read_earlier(reader, layer->backup, space, conflict.page, &later, err))
            return false;
        if (later && !same_body(space, earlier->plain, later->plain))
            conflict.layer = earlier->image.layer;
        conflict.what = "has a change from the earlier one's time, which that one lacks";
    }
    return !conflict.layer || add_conflict(history, reader, conflict, err);
}

/* Whether `later` holds the undo log of a commit before number `limit` that `earlier` does not;
 * that is NULL if the page was free. A server only adds logs to such a page, until it frees it
 * whole. The records are not compared, since purge edits those that point to long values. */
static bool undo_logs_differ(const uint8_t *earlier, const uint8_t *later, uint32_t size,
                             uint64_t limit)
{
    if (page_type(later) != PAGE_TYPE_UNDO || get_be32(later + UNDO_AT_PREVIOUS) != PAGE_NONE)
        return false;
    for (uint32_t at = UNDO_SEGMENT_HEADER_END; at + LOG_HEADER_SIZE <= size;) {
        uint64_t id = get_be64(later + at);
        uint64_t commit = get_be64(later + at + LOG_AT_COMMIT_NUMBER);
        uint32_t next = get_be16(later + at + LOG_AT_NEXT);
        if (!id || commit <= id || commit >= limit)
            return false;
        if (!earlier || get_be64(earlier + at) != id)
            return true;
        if (next <= at)
            break;
        at = next;
    }
    return false;
}

static bool weigh_undo_page(struct history *history, struct view_reader *reader,
                            const struct space *space, const struct page *page, struct error *err)
{
    size_t backup = page->image.layer->backup;
    uint32_t number = page->image.number;
    PINNED_PAGE(later);
    PINNED_PAGE(descriptors);
    PINNED_PAGE(earlier);
    if (!read_earlier(reader, backup, space, number, &later, err))
        return false;
    if (!later)
        return true;
    if (!read_earlier(reader, backup - 1, space, space_descriptor_page(&space->format, number),
                      &descriptors, err) ||
        !read_earlier(reader, backup - 1, space, number, &earlier, err))
        return false;
    bool was_free =
        descriptors && !space_descriptor_in_use(&space->format, descriptors->plain, number);
    bool differ =
        (was_free || earlier) &&
        undo_logs_differ(was_free ? NULL : earlier->plain, later->plain,
                         space->format.physical_size, history->links[backup - 1].transactions);
    struct conflict conflict = {
        space,  NULL,       backup,
        number, UINT64_MAX, "has a transaction from the earlier one's time, which that one lacks"};
    return !differ || add_conflict(history, reader, conflict, err);
}

bool history_weigh_page(struct history *history, struct view_reader *reader,
                        const struct batch *batch, const struct page *page, struct error *err)
{
    const struct view *view = history->view;
    const struct space *space = batch->space;
    const struct space_layer *layer = page->image.layer;
    if (!batch->file->delta_count || !view->replayed || page->state != PAGE_SOUND ||
        page->unverified || space->partly_unlogged || space->floor_lsn)
        return true;
    if (!weigh_absence(history, reader, batch, page, err))
        return false;
    if (!layer || layer == &batch->file->whole)
        return true;

    const struct view_backup *member = &view->backups[layer->backup];
    if (page->image_lsn <= member->backup->checkpoints.from_lsn)
        return true;
    if (page->image_lsn <= member[-1].end_lsn && page_lsn(page->head) == page->image_lsn)
        return weigh_shared_page(history, reader, space, page, err);
    return history->links[layer->backup].proven ||
           !history->links[layer->backup - 1].transactions ||
           page_type(page->head) != PAGE_TYPE_UNDO ||
           weigh_undo_page(history, reader, space, page, err);
}

/* Links */

static const char *counter_gone_back(const struct history *history, size_t backup)
{
    const struct view_backup *child = &history->view->backups[backup];
    const struct link *link = &history->links[backup];
    if (link->transactions && link->transactions < link[-1].transactions)
        return "transaction";
    if (!child->has_counters || !child[-1].has_counters)
        return NULL;
    return child->highest_table < child[-1].highest_table   ? "table"
           : child->highest_space < child[-1].highest_space ? "tablespace"
                                                            : NULL;
}

/* Where the link is proven beyond a conflict, one file is from another backup. Returns the first
 * conflict that is not explained so. */
static const struct conflict *report_stale_files(const struct history *history, size_t backup)
{
    const struct view *view = history->view;
    const struct link *link = &history->links[backup];
    vec_each (conflict, &history->conflicts) {
        if (conflict->backup != backup)
            continue;
        if (!link->proven && link->agree < conflict->lsn)
            return conflict;
        struct place place = view_place(view, conflict->space, conflict->layer);
        report_add(view->report, CODE_FILE_STALE, &place,
                   "%s and %s disagree on page %" PRIu32 " at LSN %" PRIu64 ": the later one %s",
                   view->backups[backup - 1].backup->name, view->backups[backup].backup->name,
                   conflict->page, conflict->lsn, conflict->what);
    }
    return NULL;
}

#define PARTED "it does not continue %s, as after a restore from an older backup: "

static void judge_link(const struct history *history, size_t backup)
{
    const struct view *view = history->view;
    const struct backup *parent = view->backups[backup - 1].backup;
    const struct backup *child = view->backups[backup].backup;
    const struct place *place = &(struct place){.backup = child->name};
    if (view->backups[backup].log.diverges || backup_foreign_sign(parent, child))
        return; /* view_open() has said so */
    const struct conflict *conflict = report_stale_files(history, backup);
    if (conflict)
        report_add(view->report, CODE_CHAIN_FOREIGN, place,
                   PARTED "on page %" PRIu32 " of %s, the later backup %s", parent->name,
                   conflict->page, view_file_of_page(conflict->space, conflict->page)->name,
                   conflict->what);
    if (conflict || history->links[backup].proven || history->links[backup].agree)
        return;

    const char *counter = counter_gone_back(history, backup);
    enum binlog_course binlog = backup_binlog_course(parent, child);
    if (counter)
        report_add(view->report, CODE_CHAIN_FOREIGN, place,
                   PARTED "the server's highest %s id went back", parent->name, counter);
    else if (binlog == BINLOG_BEGAN_ANEW)
        report_add(view->report, CODE_CHAIN_FOREIGN, place,
                   PARTED "the server was started again and its binlog began anew (%s:%" PRIu64
                          " '%s', then %s:%" PRIu64 " '%s'). If it only had a restart and RESET "
                          "MASTER, or was restored from that very backup, --accept chain-foreign",
                   parent->name, parent->info.binlog_file, parent->info.binlog_position,
                   parent->info.gtid, child->info.binlog_file, child->info.binlog_position,
                   child->info.gtid);
    else if (binlog == BINLOG_UNKNOWN && !backup_same_origin(parent, child) &&
             !report_has(view->report, CODE_ANCESTRY_UNPROVEN))
        report_add(view->report, CODE_ANCESTRY_UNPROVEN, place,
                   "its LSNs follow those of %s, but they share no server id, binlog, log record "
                   "or page: a clone of the server would look the same",
                   parent->name);
}

/* Backups that are left out */

struct tally {
    uint64_t agree; /* the highest LSN of a page that the view has too */
    bool conflict;
};

/* In one history, the view has each page of an older backup, or a newer state of it. */
static bool compare_delta(struct view_reader *reader, const struct space *space,
                          struct stored *stored, struct tally *tally, struct error *err)
{
    uint32_t first_page = 0;
    for (uint32_t i = 0; i < space->file_count; i++)
        if (strcmp(space->files[i].name, stored->copy->name) == 0)
            first_page = space->files[i].first_page;

    for (uint32_t at = 0; !tally->conflict && (at = stored_next(stored, at)) != PAGE_NONE; at++) {
        uint32_t number = first_page + at;
        PINNED_PAGE(page);
        if (!stored_read(stored, at, reader->image_bytes, err))
            return false;
        uint64_t theirs = page_lsn(reader->image_bytes);
        if (!page_get(reader, space, number, &page, err))
            return false;
        if (page->state != PAGE_SOUND)
            continue;
        uint64_t ours = page_lsn(page->plain);
        if (ours == theirs)
            tally->agree = max_u64(tally->agree, ours);
        else if (ours < theirs && !age_counts(reader, space, number, &tally->conflict, err))
            return false;
    }
    return true;
}

static bool compare_set(struct view_reader *reader, const struct backup *backup,
                        struct tally *tally, struct error *err)
{
    struct catalog catalog;
    bool ok = catalog_read(&catalog, backup, NULL, err);
    vec_each (copy, &catalog.copies) {
        const struct space *space = view_find_space(reader->view, copy->space);
        struct stored stored;
        if (!ok || copy->kind != COPY_DELTA || !space || space->state != SPACE_READABLE)
            continue;
        ok = stored_open(&stored, backup, copy, space->format.physical_size, err) &&
             (!stored.copy || compare_delta(reader, space, &stored, tally, err));
        stored_close(&stored);
    }
    catalog_free(&catalog);
    return ok || error_is_damage(err);
}

/* Pages up to here may be from before the server of `backup` went its own way. */
static uint64_t older_members_end(const struct view *view, const struct backup *backup)
{
    uint64_t end = backup->checkpoints.from_lsn;
    for (size_t i = 0; i < view->member_count; i++) {
        const struct backup *other = &view->chain->members[i].backup;
        if (other->has_lsns && backup_end_lsn(other) < backup_end_lsn(backup))
            end = max_u64(end, backup_end_lsn(other));
    }
    return end;
}

/* A backup is left out if the chain goes beyond its LSNs. If it is the newer one by the clock,
 * either the clock was set back, or the server was, and then the chain is the abandoned history. */
static bool judge_skipped(struct view_reader *reader, const struct backup *backup,
                          struct error *err)
{
    const struct view *view = reader->view;
    const struct backup *last = view_last(view);
    const struct place *place = &(struct place){.backup = backup->name};
    struct tally tally = {0};
    const char *sign = backup->has_lsns ? backup_foreign_sign(backup, last) : NULL;
    if (sign)
        report_add(view->report, CODE_CHAIN_FOREIGN, place, "it is not from the server of %s: %s",
                   last->name, sign);
    if (!backup->has_lsns || sign || backup_same_run(backup, last) ||
        backup_compare_time(backup, last) <= 0)
        return true;
    if (!compare_set(reader, backup, &tally, err))
        return error_wrap(err, "%s", backup->name);
    if (tally.conflict || tally.agree <= older_members_end(view, backup))
        report_add(view->report, CODE_CHAIN_FOREIGN, place,
                   "it is newer (%s) than %s (%s) and yet has lower LSNs, as after a restore from "
                   "an older backup, and %s. Name only the backups of the history that you want",
                   backup->info.end_time, last->name, last->info.end_time,
                   tally.conflict ? "it has changes that the chain lacks"
                                  : "no page shows that the chain has its changes");
    return true;
}

/* The threads met them in no order. */
static int compare_conflicts(const void *a, const void *b)
{
    return compare_u64(((const struct conflict *)b)->space->id,
                       ((const struct conflict *)a)->space->id);
}

bool history_conclude(struct history *history, struct view_reader *reader, struct error *err)
{
    const struct view *view = history->view;
    vec_sort(&history->conflicts, compare_conflicts);
    for (size_t backup = 1; backup < view->backup_count; backup++)
        judge_link(history, backup);

    for (size_t i = 0, used = 0; i < view->member_count; i++) {
        const struct backup *backup = &view->chain->members[i].backup;
        if (used < view->backup_count && view->backups[used].backup == backup)
            used++;
        else if (!judge_skipped(reader, backup, err))
            return false;
    }
    return true;
}
