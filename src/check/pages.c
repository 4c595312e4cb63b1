/* The pass over the pages. One that is not right matters only if a server will read it: if it is
 * in use after replay, and no leftover of an unfinished statement. */
#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>

#include "check/checking.h"
#include "check/history.h"
#include "check/rows.h"
#include "crypto/keyring.h"
#include "view/page_fault.h"
#include "view/sweep.h"

/* One thread's counts, on a cache line of their own. */
struct tally {
    alignas(64) uint64_t checked;
    uint64_t replayed;
    uint64_t unverified;
    struct levels levels;
};

struct pass {
    struct checking *checking;
    const struct page_sink *sink;
    struct tally *tallies;
    struct history *history;
    atomic_bool lacks_key; /* some page could not be replayed or sealed */
};

static enum read_scope choose_scope(void *context, const struct space *space,
                                    const struct space_file *file)
{
    const struct pass *pass = context;
    const struct checking *checking = pass->checking;
    bool from_base = file->whole.copy && file->whole.backup == 0;
    if (checking->full || !from_base || vec_search(&checking->suspects, &space->id, compare_ids))
        return READ_ALL;
    return pass->sink ? pass->sink->scope(pass->sink->context, space, file) : READ_CHANGED;
}

static bool is_blank_by_design(const struct view *view, const struct space *space, uint32_t number)
{
    vec_each (blank, &view->doublewrite.blank)
        if (space->id == SPACE_SYSTEM && *blank == number)
            return true;
    return view_is_doublewrite(view, space, number);
}

static bool judge_fault(const struct checking *checking, struct view_reader *reader,
                        const struct space *space, struct page *page, struct error *err)
{
    const struct view *view = checking->view;
    uint32_t number = page->image.number;
    bool blank = page_is_blank(page->state);
    /* Before replay, a page in use may well be only in the log. */
    if (blank && !view->replayed)
        return true;

    if (page->state == PAGE_MISFILED && !page->has_records &&
        report_wrong_entry(checking, space, &page->image, page_number(page->bytes)))
        return true;

    /* An unfinished statement explains a page that was not written yet, but no bad checksum. */
    enum page_use use;
    if (!(blank || page->state == PAGE_MISMATCH
              ? leftovers_page_use(&checking->leftovers, reader, space, number, &use, err)
              : view_page_use(reader, space, number, &use, err)))
        return false;
    bool excused = use != USE_FREE && is_blank_by_design(view, space, number);
    if (use == USE_FREE || excused) {
        page->discard = !blank;
    } else if (!blank || use == USE_IN_USE ||
               (use == USE_UNKNOWN && number == space_descriptor_page(&space->format, number))) {
        view_report_page(view, space, page);
        marks_of(checking, space)->damaged = true;
    }

    /* The older log does not say that it frees a page, so records for it need not fit. */
    if (page->discard && page->state != PAGE_MISMATCH) {
        struct place place = view_place(view, space, page->image.layer);
        place.has_page = true;
        place.page = number;
        report_add(view->report, CODE_PAGE_UNUSED_DAMAGED, &place, "page %" PRIu32 " is free: %s",
                   number, page->why);
    }
    return true;
}

/* A delta holds the pages that changed after its from_lsn, so one with an older page is another
 * backup's. Some producers copy all of an undo tablespace, or of a file that they copy late. */
static bool check_age(const struct checking *checking, struct view_reader *reader,
                      const struct space *space, const struct page *page, struct error *err)
{
    const struct view *view = checking->view;
    const struct space_layer *layer = page->image.layer;
    uint64_t from_lsn = view->backups[layer->backup].backup->checkpoints.from_lsn;
    if (!page->image_lsn || page->image_lsn >= from_lsn || layer->copy->is_new_file ||
        !space_is_table(space) || vec_search(&checking->suspects, &space->id, compare_ids) ||
        !view_find_image(space, page->image.number, layer->backup - 1).layer)
        return true;

    struct page_result image;
    if (!view_decode_image(reader, space, &page->image, page->image.number, &image, err))
        return false;
    struct place place = view_place(view, space, layer);
    place.has_page = true;
    place.page = page->image.number;
    if (page_is_intact(image.state))
        report_add(view->report, CODE_DELTA_DAMAGED, &place,
                   "page %" PRIu32 " has LSN %" PRIu64
                   ", but the backup holds changes since %" PRIu64 ": it is from an older one",
                   place.page, page->image_lsn, from_lsn);
    return true;
}

/* A page that a load has taken but not yet written may still look like one of another index. */
static bool note_index_page(const struct checking *checking, struct tally *tally,
                            struct view_reader *reader, const struct space *space,
                            const struct page *page, struct error *err)
{
    enum page_use use = USE_FREE;
    if (page_is_index(page->head, space->id) &&
        !leftovers_page_use(&checking->leftovers, reader, space, page->image.number, &use, err))
        return false;
    return use != USE_IN_USE || levels_add_page(&tally->levels, space->id, page->head) ||
           error_no_memory(err);
}

static bool visit_batch(void *context, unsigned worker, struct view_reader *reader,
                        struct batch *batch, struct error *err)
{
    struct pass *pass = context;
    const struct view *view = pass->checking->view;
    const struct space *space = batch->space;
    const struct space_layer *whole = &batch->file->whole;
    struct space_marks *marks = marks_of(pass->checking, space);
    struct tally *tally = &pass->tallies[worker];
    bool trees = checks_trees(pass->checking);

    for (struct page *page = batch->pages; page < batch->pages + batch->count; page++) {
        if (page->state == PAGE_UNREAD)
            continue;
        tally->checked += page->state != PAGE_ABSENT;
        tally->replayed += page->replayed;
        tally->unverified += page->unverified && page->state == PAGE_SOUND;
        if ((page->state == PAGE_LOCKED || page->needs_key) && !marks->has_locked)
            marks->has_locked = true;
        if (page->needs_key && !marks->needs_key)
            marks->needs_key = pass->lacks_key = true;
        if (page->state >= PAGE_ABSENT && !judge_fault(pass->checking, reader, space, page, err))
            return false;
        if (page->image.layer && page->image.layer != whole &&
            !check_age(pass->checking, reader, space, page, err))
            return false;
        if (checks_replaced(pass->checking) && page->image.layer && page->image.layer != whole) {
            struct image replaced = view_layer_image(space, batch->file, whole, page->image.number);
            if (!check_replaced(reader, space, &replaced, err))
                return false;
        }
        if (!history_weigh_page(pass->history, reader, batch, page, err))
            return false;
        if (trees && page->state == PAGE_SOUND &&
            !note_index_page(pass->checking, tally, reader, space, page, err))
            return false;
    }
    if (pass->checking->rows && !row_check_batch(pass->checking->rows, worker, reader, batch, err))
        return false;
    return !pass->sink || pass->lacks_key ||
           report_refuses(view->report, pass->checking->options->salvage) ||
           pass->sink->take(pass->sink->context, worker, batch, err);
}

/* The spaces that lacked a key, for a message. */
struct keyless {
    size_t count;
    const char *first;
    bool keyring;
    bool unsupported; /* no key would help */
    char ids[320];
};

/* Lists the master key that a space lacks, if there is room. */
static void list_master_key(struct keyless *list, const struct space_format *format,
                            const struct key_source *keys)
{
    list->keyring = true;
    if (!key_info_is_known(format->key_info) || space_has_key(format, keys)) {
        list->unsupported = true;
        return;
    }
    char name[MASTER_KEY_NAME_SIZE];
    char item[MASTER_KEY_NAME_SIZE + 2];
    key_info_master_name(format->key_info, name);
    snprintf(item, sizeof item, "%s, ", name);
    size_t length = strlen(list->ids);
    if (!strstr(list->ids, item) && length + strlen(item) < sizeof list->ids)
        memcpy(list->ids + length, item, strlen(item) + 1);
}

static struct keyless list_keyless(const struct checking *checking, bool needed)
{
    enum { SHOWN = 12 };
    struct keyless list = {0};
    uint32_t seen[SHOWN];
    size_t shown = 0;
    vec_each (space, &checking->view->spaces) {
        const struct space_marks *marks = marks_of(checking, space);
        if (!(needed ? marks->needs_key : marks->has_locked))
            continue;
        if (!list.count++)
            list.first = space->files[0].name;
        if (space->format.crypt == CRYPT_KEYRING) {
            list_master_key(&list, &space->format, &checking->view->keys);
            continue;
        }
        size_t at = 0;
        while (at < shown && seen[at] != space->format.key_id)
            at++;
        if (at < shown || shown == SHOWN)
            continue;
        seen[shown++] = space->format.key_id;
        size_t length = strlen(list.ids);
        snprintf(list.ids + length, sizeof list.ids - length, "%s%" PRIu32, length ? ", " : "",
                 space->format.key_id);
    }
    return list;
}

static void report_keyless(const struct checking *checking, bool needed)
{
    const struct chain *chain = checking->view->chain;
    struct keyless list = list_keyless(checking, needed);
    if (!list.count)
        return;

    char others[48] = "";
    if (list.count > 1)
        snprintf(others, sizeof others, " and %zu more", list.count - 1);
    enum code cause = list.unsupported ? CODE_UNSUPPORTED : CODE_KEY_MISSING;
    enum code code = needed ? view_replay_code(checking->view, cause) : CODE_NOT_CHECKED;
    bool refused = code != CODE_NOT_CHECKED;
    const char *result = refused  ? "the log cannot be replayed on the pages"
                         : needed ? "the log could not be tried on the pages, and apply needs that"
                                  : "the pages were checked only as far as they are in clear";
    if (list.unsupported)
        report_add(checking->report, code, NULL,
                   "%s%s: encrypted with a keyring in a way that this release cannot read (by "
                   "MySQL 5.7.11 or by Percona's own scheme, in an early form of COMPRESSION=, or "
                   "during ALTER "
                   "TABLESPACE ... ENCRYPTION); %s",
                   list.first, others, result);
    else if (list.keyring)
        report_add(checking->report, code, NULL, "%s%s: encrypted with master key %sand %s; %s",
                   list.first, others, list.ids, chain->no_keys, result);
    else
        report_add(checking->report, code, NULL, "%s%s: encrypted with key id %s, and %s; %s",
                   list.first, others, list.ids, chain->no_keys, result);
}

static void sum_up(const struct pass *pass)
{
    struct checking *checking = pass->checking;
    uint64_t unverified = 0;
    for (unsigned i = 0; i < checking->view->context->threads; i++) {
        checking->checked->pages_checked += pass->tallies[i].checked;
        checking->checked->pages_replayed += pass->tallies[i].replayed;
        unverified += pass->tallies[i].unverified;
    }
    report_keyless(checking, pass->lacks_key);
    checking->checked->lacked_keys = pass->lacks_key || checking->view->lacks_log_key;
    if (unverified)
        report_add(checking->report, CODE_NOT_CHECKED, NULL,
                   "%" PRIu64 " pages were written without a checksum", unverified);
}

bool check_pages(struct checking *checking, struct error *err)
{
    size_t size = checking->view->context->threads * sizeof(struct tally);
    bool refused = report_refuses(checking->report, checking->options->salvage);
    struct pass pass = {
        .checking = checking,
        .sink = refused ? NULL : checking->options->sink,
        .tallies = aligned_alloc(alignof(struct tally), size),
    };
    if (!pass.tallies)
        return error_no_memory(err);
    memset(pass.tallies, 0, size);

    struct sweep sweep = {"checking pages", pass.sink, choose_scope, visit_batch, &pass, NULL};
    pass.history = history_new(&checking->reader, err);
    bool ok = pass.history && view_sweep(checking->view, &sweep, err) &&
              history_conclude(pass.history, &checking->reader, err);
    history_free(pass.history);
    if (ok)
        sum_up(&pass);
    for (unsigned i = 0; i < checking->view->context->threads; i++)
        if (!levels_take(&checking->levels, &pass.tallies[i].levels) && ok)
            ok = error_no_memory(err);
    free(pass.tallies);
    return ok;
}
