#include "check/verify.h"

#include "check/check.h"
#include "support/bytes.h"
#include "tables/dictionary.h"

/* Each try is a whole check. A fault usually names its backup, and then the first try passes. */
enum { FALLBACK_TRIES = 6 };

static void check_members(const struct chain *chain, size_t members, bool full,
                          enum replay_need need, struct settled *settled, struct report *report,
                          struct check_summary *checked)
{
    struct view view;
    struct view_options options = {members, need, .list_work_spaces = dictionary_list_work_spaces};
    if (view_open(&view, chain, &options, report)) {
        if (settled)
            settled_mark(settled, &view);
        check_view(&view, &(struct check_options){.full = full}, checked);
        if (settled && full && view.replayed && !report_count(report, SEVERITY_ERROR))
            settled_note(settled, &view);
    } else {
        checked->backups = view.backup_count;
    }
    view_close(&view);
}

void verify_members(const struct chain *chain, size_t members, bool full, enum replay_need need,
                    struct report *report, struct check_summary *checked)
{
    check_members(chain, members, full, need, NULL, report, checked);
}

/* How many members are worth trying once the first `count` have failed. */
static size_t members_before_fault(const struct chain *chain, size_t count,
                                   const struct report *report)
{
    size_t lowest = count - 1;
    fault_each (fault, report) {
        if (!fault->is_error)
            continue;
        /* These can name a backup that is sound, and only lacks what a later one relies on. */
        bool later = fault->code == CODE_ALTER_SPANNED || fault->code == CODE_TABLE_IMPORTED;
        for (size_t i = 0; i < lowest; i++)
            if (fault_is_in(fault, &chain->members[i].backup))
                lowest = i + later;
    }
    return lowest;
}

void verify_find_fallback(const struct chain *chain, const struct report *report, bool full,
                          enum replay_need need, struct check_summary *checked)
{
    struct restore_point *out = &checked->fallback;
    *out = (struct restore_point){0};
    if (!chain->count || report_has_error_of(report, KIND_SURROUNDINGS) ||
        report_has_error_of(report, KIND_USAGE))
        return;

    size_t count = members_before_fault(chain, chain->count, report);
    struct listener *listener = chain->context->listener;
    if (count && listener)
        listener->refused(listener, report);
    for (unsigned tries = 1; count && tries <= FALLBACK_TRIES && !*out->backup; tries++) {
        struct report trial;
        struct check_summary tried = {0};
        report_init(&trial, report);
        verify_members(chain, count, full, need, &trial, &tried);
        if (!report_count(&trial, SEVERITY_ERROR))
            *out = tried.point;
        count = members_before_fault(chain, count, &trial);
        if (tries + 1 == FALLBACK_TRIES)
            count = min_u64(count, 1);
        report_free(&trial);
    }
}

static bool has_later_full(const struct chain *chain)
{
    bool found = false;
    for (size_t i = 0; i < chain->count; i++) {
        const struct backup *backup = &chain->members[i].backup;
        if (same_text(backup->name, "-"))
            return false;
        found |= backup_has_checkpoints(backup) && backup->checkpoints.type != BACKUP_INCREMENTAL &&
                 backup->config_entry && !backup_is_same(backup, &chain->members[0].backup);
    }
    return found;
}

void verify_chain(const struct context *context, const struct verify_request *request,
                  struct report *report, struct check_summary *checked)
{
    enum replay_need need = request->without_keys ? REPLAY_WITHOUT_KEYS : REPLAY_JUDGED;
    struct chain chain = {0};
    *checked = (struct check_summary){0};
    bool is_open =
        chain_open(&chain, context, request->paths, request->count, &request->chain, report);
    if (is_open && request->is_several && has_later_full(&chain)) {
        *request->is_several = true;
    } else if (is_open) {
        check_members(&chain, chain.count, !request->quick, need, request->settled, report,
                      checked);
        if (report_count(report, SEVERITY_ERROR) && !request->seeks_no_fallback)
            verify_find_fallback(&chain, report, !request->quick, need, checked);
    }
    chain_close(&chain);
}
