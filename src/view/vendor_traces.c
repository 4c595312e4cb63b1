#include "view/vendor_traces.h"

#include "meta/traces.h"

void view_report_vendor_traces(const struct view *view)
{
    /* An incremental that is still whole claims a parked file by its id, and all is well. */
    bool refused = report_refuses(view->report, false);
    if (!view->backup_count || (!refused && view->backup_count > 1) ||
        report_has(view->report, CODE_UNFINISHED) ||
        report_has(view->report, CODE_VENDOR_UNFINISHED))
        return;

    const struct backup *base = view_base(view);
    const char *parked = vendor_traces_find(base).first_parked;
    if (parked) {
        report_add(view->report, CODE_VENDOR_UNFINISHED,
                   &(struct place){.backup = base->name, .file = parked},
                   "a prepare gave the file this name in passing, and did not finish");
    } else if (base->checkpoints.type == BACKUP_FULL && base->log.only_checkpoint &&
               base->log.checkpoint_lsn > base->checkpoints.to_lsn) {
        report_add(view->report, CODE_VENDOR_UNFINISHED, &(struct place){.backup = base->name},
                   "a prepare has replayed its log, but has not marked it as log-applied");
    } else if (view->backup_count > 1 && !backup_is_unprepared(base)) {
        /* One missing delta is more likely a bad copy. */
        const struct backup *next = view->backups[1].backup;
        size_t used = vendor_traces_find(next).used_deltas;
        if (used > 1)
            report_add(view->report, CODE_VENDOR_UNFINISHED, &(struct place){.backup = next->name},
                       "%zu of its .meta files have no .delta: a prepare has used them up, but %s "
                       "is not at this backup",
                       used, base->name);
    }
}
