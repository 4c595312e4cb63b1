#include "commands/folder/fallback.h"

#include "commands/folder/judging.h"

/* Each try is a whole check. */
enum { TRIES_MAX = 12 };

struct fallback_search {
    struct pick *pick;
    struct judging judging;
    VEC(const char *) faulty; /* the backups that errors have named */
    unsigned tries;
};

static bool note_faulty(struct fallback_search *search, const struct found_backup *last,
                        const struct report *report)
{
    /* Two codes can name a backup that is sound, and only lacks what a later one relies on. */
    const char *oldest = last->member.path;
    for (const struct found_backup *found = last; found; found = found->parent)
        fault_each (fault, report)
            if (fault->is_error && fault->place.backup && fault->code != CODE_ALTER_SPANNED &&
                fault->code != CODE_TABLE_IMPORTED &&
                same_text(fault->place.backup, found->member.backup.name))
                oldest = found->member.path;
    return vec_push(&search->faulty, oldest);
}

static bool needs_faulty(const struct fallback_search *search, const struct found_backup *found)
{
    for (; found; found = found->parent)
        vec_each (path, &search->faulty)
            if (*path == found->member.path)
                return true;
    return false;
}

static bool is_worth_trying(const struct fallback_search *search, const struct dated_backup *dated)
{
    struct pick *pick = search->pick;
    unsigned history = pick->last->history;
    return dated->found->has_base && dated != pick->last &&
           (history == NO_HISTORY ? pick->timeline.histories == 1 : dated->history == history) &&
           (!dated->backup->info.partial || pick->last->backup->info.partial ||
            history == NO_HISTORY) &&
           !needs_faulty(search, dated->found) && pick_suits(pick, dated);
}

/* Whether the search is over. */
static bool try_older(struct fallback_search *search, const struct report *like,
                      struct restore_point *fallback)
{
    const struct pick *pick = search->pick;
    /* A copy of the same backup may be whole. */
    const struct dated_backup *dated = pick->last;
    while (dated->is_copy)
        dated++;
    for (dated++; dated > pick->timeline.backups.items;) {
        if (same_text((--dated)->backup->name, fallback->backup) || search->tries == TRIES_MAX)
            return true;
        if (!is_worth_trying(search, dated))
            continue;
        struct report trial;
        struct check_summary tried;
        report_init(&trial, like);
        search->tries++;
        bool restores = judging_check(&search->judging, dated->found, false, &trial, &tried);
        bool is_over = restores || !note_faulty(search, dated->found, &trial);
        report_free(&trial);
        if (restores)
            *fallback = tried.point;
        if (is_over)
            return true;
    }
    return false;
}

void folder_find_fallback(struct pick *pick, const struct verify_request *request,
                          struct report *report, struct check_summary *checked)
{
    const struct context *context = pick->timeline.discovery->context;
    struct fallback_search search = {.pick = pick};
    if (context->listener)
        context->listener->refused(context->listener, report);
    judging_begin(&search.judging, context, request);
    if (note_faulty(&search, pick->last->found, report) &&
        !try_older(&search, report, &checked->fallback) && pick->timeline.discovery->unread) {
        search.judging.root = NULL;
        if (pick_read_rest(pick, report))
            try_older(&search, report, &checked->fallback);
    }
    judging_end(&search.judging);
    vec_free(&search.faulty);
}
